import math

import pytest

from lanewise.errors import KernelAssertionError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.memory import Buffer, MemRef, Slot
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Function, Label, Region, argument, constant, tensor
from lanewise.ir.printer import show
from lanewise.types.scalars import f16, f32, f64, i8, i32, i64, u1, u8, u32


def function(body, parameters=(), name="f"):
    builder = Builder(Region())
    return Function(name, builder.build(parameters, lambda *arguments: body(builder, *arguments)))


def sum_of_positives(b):
    buffer = Buffer(Slot(1), (Slot(2),), (4,), 4, name="x")
    x = tensor(MemRef(f32, buffer.shape, buffer.strides, buffer))

    def iteration(i):
        label = Label()

        def term():
            value = b.load(x, [i])
            b.branch(b.apply(ops.LT, value, 0), lambda: b.emit(ops.EXIT, [constant(f32, 0)], attribute=label))
            return [value]

        return b.emit(ops.SCOPE, (), [f32], label, [b.build((), term)]).results

    bounds = constant(i32, 0), argument(i32, Slot(2))
    return b.emit(ops.PARALLEL, bounds, [f32], ops.Schedule((ops.ADD,)), [b.build([i32], iteration)]).results


SUM_OF_POSITIVES = """\
"func.func"() <{sym_name = "f", function_type = () -> (f32)}> ({
  %0 = "arith.constant"() <{value = 0 : i32}> : () -> i32
  %1 = "lw.argument"() <{slot = 2}> : () -> i32
  %2 = "lw.argument"() <{slot = 1, name = "x", shape = [{slot = 2}], byte_strides = [4], byte_offset = 0}> \
: () -> memref<?xf32>
  %3 = "arith.constant"() <{value = 0.0e+00 : f32}> : () -> f32
  %4 = "scf.parallel"(%0, %1) <{reductions = ["arith.addf"]}> ({
  ^bb0(%5: i32):
    %6 = "lw.scope"() <{label = 0}> ({
      %7 = "memref.load"(%2, %5) : (memref<?xf32>, i32) -> f32
      %8 = "arith.cmpf"(%7, %3) <{predicate = 4 : i64}> : (f32, f32) -> i1
      "scf.if"(%8) ({
        "lw.exit"(%3) <{label = 0}> : (f32) -> ()
      }, {
        "scf.yield"() : () -> ()
      }) : (i1) -> ()
      "scf.yield"(%7) : (f32) -> ()
    }) : () -> f32
    "scf.yield"(%6) : (f32) -> ()
  }) : (i32, i32) -> f32
  "func.return"(%4) : (f32) -> ()
}) : () -> ()
"""


def test_a_whole_kernel():
    assert show(function(sum_of_positives)) == SUM_OF_POSITIVES


@pytest.mark.parametrize(
    ("kind", "dtype", "text"),
    [
        (ops.ADD, u8, '"arith.addi"'),
        (ops.ADD, f16, '"arith.addf"'),
        (ops.MAX, i32, '"arith.maxsi"'),
        (ops.MAX, u32, '"arith.maxui"'),
        (ops.MAX, f32, '"arith.maxnumf"'),
        (ops.SHR, u8, '"arith.shrui"'),
        (ops.FLOOR_DIV, i64, '"arith.floordivsi"'),
        (ops.LE, i32, '"arith.cmpi"(%0, %1) <{predicate = 3 : i64}>'),
        (ops.LE, u32, '"arith.cmpi"(%0, %1) <{predicate = 7 : i64}>'),
        (ops.NE, f64, '"arith.cmpf"(%0, %1) <{predicate = 13 : i64}>'),
    ],
)
def test_the_type_decides_the_name(kind, dtype, text):
    assert text in show(function(lambda b, x, y: [b.apply(kind, x, y)], [dtype, dtype]))


@pytest.mark.parametrize(
    ("source", "target", "name"),
    [
        (i8, u32, "arith.extsi"),
        (u1, i32, "arith.extui"),
        (i64, u8, "arith.trunci"),
        (i32, u32, "arith.bitcast"),
        (u8, f32, "arith.uitofp"),
        (f32, i64, "arith.fptosi"),
        (f64, f16, "arith.truncf"),
        (f32, u1, "lw.cast"),
    ],
)
def test_casts(source, target, name):
    assert f'"{name}"' in show(function(lambda b, x: [b.cast(x, target)], [source]))


@pytest.mark.parametrize(
    ("dtype", "number", "text"),
    [(u1, 1, "true"), (i8, -3, "-3 : i8"), (f32, 0.1, "1.0e-01 : f32"), (f32, -math.inf, "0xFF800000 : f32")],
)
def test_constants(dtype, number, text):
    assert f"<{{value = {text}}}>" in show(function(lambda b: [constant(dtype, number)]))


def test_callees_follow_the_caller_once_and_under_distinct_names():
    first, second = function(lambda b: (), name="g"), function(lambda b: (), name="g")

    def body(b):
        for kind, callee in ((ops.CALL, first), (ops.PURE_CALL, second), (ops.CALL, first)):
            b.emit(kind, attribute=callee)

    text = show(function(body))
    assert [line.split('"')[3] for line in text.splitlines() if "sym_name" in line] == ["f", "g", "g#1"]
    assert text.count('callee = @"g"') == 2


def test_a_loop_in_lanes_shows_its_schedule():
    def body(b, n):
        schedule = ops.Schedule(lanes=8, tail=ops.Tail.NONE)
        b.emit(ops.PARALLEL, (n, n), attribute=schedule, regions=[b.build([i32], lambda i: ())])

    assert 'lanes = 8, tail = "none"' in show(function(body, [i32]))


def test_text_is_escaped():
    message = Message(('"é\\\n', Hole(".2f"), Slot(3)), KernelAssertionError)
    text = show(function(lambda b, ok, x: b.emit(ops.ASSERT, (ok, x), attribute=message).results, [u1, f32]))
    assert r'message = ["\22\C3\A9\5C\0A", {format = ".2f"}, {slot = 3}], error = "KernelAssertionError"' in text
