"""Branches, loops, vectors, memory and structs, and what happens when they are built wrongly."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import types
from lanewise.dialects import arith, cf, ir, llvm, memref, scf, vector
from lanewise.dialects import types as T
from tests.dialects.building import as_intrinsic, mapping, run

N = np.arange(37, dtype=np.int32)


def i32(number):
    return arith.constant(T.i32(), number)


def sum_of_odd_multiples_of_three(n):
    for i, total, result in scf.for_(i32(0), n, i32(3), [i32(0)]):  # noqa: B007 (it outlives the loop)
        branch = scf.IfOp(arith.trunci(T.bool(), i), [T.i32()], has_else=True)
        with ir.InsertionPoint(branch.then_block):
            scf.yield_([arith.addi(total, i)])
        with ir.InsertionPoint(branch.else_block):
            scf.yield_([total])
        scf.yield_([branch.result])
    return result


def test_branches_and_loops_run_in_lanes():
    lw.init(arch=lw.cpu, verify_ir=True, cpu_lanes=8)
    assert run(sum_of_odd_multiples_of_three, lw.i32, N).tolist() == [sum(range(3, n, 6)) for n in N]
    kernel = mapping(lambda n: [sum_of_odd_multiples_of_three(n)], lw.i32, 1)
    assert "<8 x i32>" in kernel.inspect(N[None], N[None].copy(), stage="llvm")


def test_vectors():
    def build(n):
        triple = T.vector(3, T.i32())
        v = arith.muli(vector.broadcast(triple, n), arith.constant(triple, [1, 10, 100]))
        v = vector.insert(i32(7), v, [arith.remui(n, i32(3))], [])
        v = vector.shuffle(v, vector.from_elements(triple, [n, n, n]), [2, 1, 0, 3])
        return vector.reduction(T.i32(), vector.CombiningKind.ADD, v, acc=vector.extract(v, [], [0]))

    def expected(n):
        v = [n, 10 * n, 100 * n]
        v[n % 3] = 7
        return sum(v) + n + v[2]

    assert run(build, lw.i32, N).tolist() == list(map(expected, N))


def test_memory():
    def build(counts, n):
        local = memref.alloca(T.memref(4, T.i32()), [], [])
        memref.store(n, local, [arith.remui(n, i32(4))])
        bin_ = arith.remui(arith.index_cast(T.index(), n), memref.dim(counts, 0))
        memref.atomic_rmw(memref.AtomicRMWKind.addi, memref.load(local, [1]), counts, [bin_])
        return memref.load(local, [arith.divsi(n, i32(10))])

    function = as_intrinsic(build, lw.i32)

    @lw.kernel
    def kernel(counts: types.ndarray(), n: int):
        for i in range(n):
            function(counts, i)

    counts = np.zeros(3, np.int32)
    kernel(counts, 37)
    assert counts.tolist() == np.bincount(N % 3, np.where(N % 4 == 1, N, 0)).tolist()
    with pytest.raises(lw.OutOfBoundsError, match="index 4 is out of range"):
        kernel(counts, 41)


def test_nested_structs():
    def build(n):
        inner = llvm.StructType.get_literal([T.f32(), T.i32()])
        outer = llvm.insertvalue(llvm.mlir_undef(llvm.StructType.get_literal([T.i8(), inner])), n, [1, 1])
        return llvm.extractvalue(T.i32(), llvm.extractvalue(inner, outer, [1]), [1])

    assert run(build, lw.i32, N).tolist() == N.tolist()


def test_an_assertion_fails_at_run_time():
    def build(n):
        cf.assert_(arith.cmpi("slt", n, i32(36)), "too large")
        return n

    assert run(build, lw.i32, N[:36]).tolist() == N[:36].tolist()
    with pytest.raises(lw.KernelAssertionError, match="too large"):
        run(build, lw.i32, N)


def escapes(n):
    for i in scf.for_(n):
        doubled = arith.addi(i, i)
    return arith.addi(doubled, n)


def comes_too_late(n):
    branch, late = scf.IfOp(arith.constant(T.bool(), 1)), arith.addi(n, n)
    with ir.InsertionPoint(branch.then_block):
        return arith.addi(late, n)


@pytest.mark.parametrize(
    ("build", "message", "line"),
    [
        (lambda n: arith.addf(n, n), "`arith.addf` takes floats, not i32", "arith.addf(n, n)"),
        (lambda n: arith.addi(n, 1), "not 1. Make one with `arith.constant`", "arith.addi(n, 1)"),
        (lambda n: arith.addi(n, arith.constant(T.i64(), 1)), "must have one type, not i32 and i64", "T.i64()"),
        (lambda n: arith.constant(T.i8(), 300), "300 is not a constant of type i8", "T.i8(), 300"),
        (lambda n: arith.extsi(T.i8(), n), "cannot convert i32 to i8", "arith.extsi"),
        (lambda n: arith.cmpi("less", n, n), "the predicate must be one of eq, ne", '"less"'),
        (lambda n: cf.assert_(n, ""), "must be an i1", "cf.assert_"),
        (lambda n: llvm.extractvalue(T.i32(), n, [0]), "i32 has no member at position 0", "llvm.extractvalue"),
        (lambda n: memref.load(n, []), "takes a tensor", "memref.load"),
        (lambda n: vector.extract(n, [], [0]), "takes a vector", "vector.extract"),
        (lambda n: scf.yield_([n]), "none is open", "scf.yield_"),
        (lambda n: scf.IfOp(arith.cmpi("eq", n, n), [T.i32()]), "does not end in `scf.yield_`", "scf.IfOp"),
        (lambda n: arith.sitofp(T.f32(), n), "expected a value of type i32, not f32", "store_var"),
        (lambda n: arith.nothing(n), "AttributeError", "arith.nothing"),
        (escapes, "not visible here", "arith.addi(doubled, n)"),
        (comes_too_late, "not visible here", "arith.addi(late, n)"),
    ],
)
def test_a_mistake_is_an_error_at_the_authors_line(build, message, line):
    with pytest.raises(lw.KernelTypeError) as caught:
        run(build, lw.i32, N)
    heading, source, _, call, *_ = str(caught.value).splitlines()
    assert message in heading
    assert line in source
    assert "called from" in call


def test_ops_need_a_code_generator():
    with pytest.raises(RuntimeError, match="only in the code generator"):
        i32(1)
