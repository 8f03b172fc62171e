import pytest

from lanewise.errors import InternalError, KernelAssertionError, Location
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.memory import MemRef
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Elementwise, Function, Label, OpKind, Region, constant
from lanewise.ir.verifier import RULES, verify
from lanewise.types.scalars import f16, f32, f64, i8, i32, i64, u1

TRUE, BYTE, INT, LONG, HALF, FLOAT = (constant(dtype, 1) for dtype in (u1, i8, i32, i64, f16, f32))


def function(body, parameters=()):
    builder = Builder(Region(), Location("a.py", 7, 0, None, "f"))

    def without_results(*arguments):
        body(builder, *arguments)

    return Function("f", builder.build(parameters, without_results))


def parallel(b, body=tuple, reductions=(), types=()):
    b.emit(ops.PARALLEL, (INT, INT), types, ops.Schedule(reductions), [b.build([i32], lambda _: body())])


def scope(b, body, types=()):
    label = Label()
    b.emit(ops.SCOPE, (), types, label, [b.build((), lambda: body(label))])
    return label


def leave(b, label, *values):
    b.emit(ops.EXIT, values, attribute=label)


def use_after_region(b):
    hidden = []
    b.branch(TRUE, lambda: hidden.append(b.apply(ops.NEG, INT)))
    b.apply(ops.ABS, *hidden)


def use_before_definition(b):
    b.apply(ops.ABS, b.apply(ops.NEG, INT))
    b.region.ops.reverse()


def use_own_result(b):
    (result,) = b.branch(TRUE, lambda: [INT], lambda: [INT])
    result.op.regions[0].terminator.operands = (result,)


def op_listed_twice(b):
    b.region.ops.append(b.apply(ops.NEG, INT).op)


def jump_before_the_end(b):
    b.emit(ops.YIELD)
    b.apply(ops.NEG, INT)


def capture_in_callee(b):
    value = b.apply(ops.NEG, INT)
    b.emit(ops.CALL, attribute=function(lambda inner: inner.apply(ops.ABS, value)))


MALFORMED = [
    (lambda b: b.compute(ops.ADD, [INT], i32), "2 operands"),
    (lambda b: b.apply(ops.ADD, INT, LONG), r"operands must be \[i64, i64\], not \[i32, i64\]"),
    (lambda b: b.compute(ops.LT, [INT, INT], i32), r"results must be \[u1\]"),
    (lambda b: b.apply(ops.SELECT, INT, INT, INT), r"operands must be \[u1, i32, i32\]"),
    (lambda b: b.apply(ops.SQRT, INT), "not defined on i32"),
    (lambda b: b.apply(ops.ADD, TRUE, TRUE), "not defined on u1"),
    (lambda b: b.apply(ops.SHL, HALF, HALF), "not defined on f16"),
    (lambda b: b.bitcast(INT, f64), "keep the width"),
    (lambda b: b.apply(ops.NEG, b.alloca(i32)), "must be scalars"),
    (lambda b: b.load(INT), "must be a memref"),
    (lambda b: b.load(b.alloca(i32, (2,))), "1 indices"),
    (lambda b: b.load(b.alloca(i32, (2,)), [BYTE]), "indices must be i32 or i64"),
    (lambda b: b.store(b.alloca(i32), (), FLOAT), r"values must be \[i32\]"),
    (lambda b: b.emit(ops.ATOMIC, (b.alloca(i32), INT), [i32], ops.SUB), "not a reduction"),
    (lambda b: b.emit(ops.ATOMIC, (b.alloca(f32), FLOAT), [f32], ops.AND), "not defined on f32"),
    (lambda b: b.branch(INT, tuple), r"operands must be \[u1\]"),
    (lambda b: b.branch(TRUE, lambda: [INT], lambda: [FLOAT]), r"scf\.yield.*must be \[i32\]"),
    (lambda b: b.emit(ops.IF, [TRUE], regions=[b.build((), tuple)]), "2 regions"),
    (lambda b: b.emit(ops.IF, [TRUE], regions=[Region(), Region()]), "must end in a jump"),
    (lambda b: b.count(INT, LONG, lambda i: ()), r"operands must be \[i32, i32\]"),
    (lambda b: b.count(INT, INT, lambda i, x: (), [FLOAT]), r"scf\.yield.*must be \[f32\]"),
    (lambda b: scope(b, lambda _: b.emit(ops.LOOP, [INT], regions=[b.build((), tuple)])), "region arguments"),
    (lambda b: scope(b, lambda label: leave(b, label, FLOAT), [i32]), r"lw\.exit.*must be \[i32\]"),
    (lambda b: b.branch(TRUE, lambda: leave(b, scope(b, lambda _: ()))), "scope is not around it"),
    (lambda b: scope(b, lambda label: parallel(b, lambda: leave(b, label))), "beyond a parallel loop"),
    (lambda b: parallel(b, lambda: [INT], [ops.ADD]), "one result for each reduction"),
    (lambda b: parallel(b, lambda: parallel(b)), "nested in another"),
    (lambda b: parallel(b, lambda: b.emit(ops.CALL, attribute=function(parallel)).results), "nested in another"),
    (lambda b: b.emit(ops.CALL, [INT], attribute=function(lambda b: ())), r"operands must be \[\]"),
    (lambda b: b.emit(ops.PRINT, attribute=Message((Hole(),))), "1 holes for 0 numbers"),
    (lambda b: b.emit(ops.ASSERT, [TRUE], attribute=Message(())), "must name an exception"),
    (lambda b: b.emit(OpKind("lw.unknown")), "no rule"),
    (use_after_region, "from arith.neg, is not visible"),
    (use_before_definition, "not visible"),
    (use_own_result, "not visible"),
    (capture_in_callee, "not visible"),
    (op_listed_twice, "defined twice"),
    (jump_before_the_end, "a jump must end its region"),
]


@pytest.mark.parametrize(("body", "problem"), MALFORMED)
def test_malformed_ops_are_named_with_their_line(body, problem):
    with pytest.raises(InternalError, match=rf"a\.py:7, in f: invalid .*{problem}"):
        verify(function(body))


def test_recursion_is_refused():
    recursive = function(lambda b: b.emit(ops.CALL))
    recursive.body.ops[0].attribute = recursive
    with pytest.raises(InternalError, match="f reaches itself"):
        verify(recursive)


def test_a_function_must_end_in_a_yield():
    with pytest.raises(InternalError, match="invalid function f"):
        verify(Function("f", Region()))


def test_each_callee_is_checked_once():
    callee = function(lambda b, cell: b.store(cell, (), INT), [MemRef.local(i32)])
    for _ in range(60):  # 2 ** 60 paths reach the first function
        callee = function(
            lambda b, x, f=callee: [b.emit(ops.CALL, [x], attribute=f) for _ in "ab"], [MemRef.local(i32)]
        )
    assert verify(callee) is None


def test_an_arm_that_exits_need_not_yield():
    def body(b):
        b.emit(ops.ASSERT, [TRUE, INT], attribute=Message((Hole(),), KernelAssertionError))
        scope(b, lambda label: b.branch(TRUE, lambda: leave(b, label, INT), lambda: [INT]), [i32])

    assert verify(function(body)) is None


def test_every_kind_has_a_rule():
    kinds = {kind for kind in vars(ops).values() if isinstance(kind, OpKind) and not isinstance(kind, Elementwise)}
    assert kinds == set(RULES)
