"""LLVM intrinsics and inline assembly."""

import numpy as np
import pytest

import lanewise as lw
from lanewise.dialects import arith, ir, llvm, scf
from lanewise.dialects import types as T
from tests.dialects.building import mapping, run

N = np.arange(37, dtype=np.int32) * 100_000_007


@pytest.fixture(autouse=True)
def in_lanes(session):
    lw.init(arch=lw.cpu, verify_ir=True, cpu_lanes=8)


def test_a_known_intrinsic_is_vectorised():
    kernel = mapping(lambda n: [llvm.call_intrinsic(T.i32(), "llvm.ctpop.i32", [n], [], [])], lw.i32, 1)
    assert "@llvm.ctpop.v8i32" in kernel.inspect(N[None], N[None].copy(), stage="llvm")


def test_an_unknown_intrinsic_runs_in_each_lane():
    def build(n):
        pair = llvm.call_intrinsic(llvm.StructType.get_literal([T.i32(), T.bool()]), "llvm.sadd.with.overflow", [n, n])
        return arith.select(llvm.extractvalue(T.bool(), pair, [1]), n, llvm.extractvalue(T.i32(), pair, [0]))

    assert run(build, lw.i32, N).tolist() == np.where(2 * N.astype(np.int64) == 2 * N, 2 * N, N).tolist()


def test_inline_assembly_runs_only_in_active_lanes():
    """On x86 this division would end the process in a lane whose divisor is zero."""

    def build(n):
        branch = scf.IfOp(arith.cmpi("ne", n, arith.constant(T.i32(), 0)), [T.i32()])
        with ir.InsertionPoint(branch.then_block):
            text = {"x86_64": "xorl %edx, %edx; divl $2", "aarch64": "udiv ${0:w}, ${1:w}, ${2:w}"}
            constraints = {"x86_64": "={ax},0,{cx},~{dx},~{flags}", "aarch64": "=r,r,r"}
            scf.yield_([llvm.inline_asm(T.i32(), [arith.constant(T.i32(), 60), n], text, constraints)])
        with ir.InsertionPoint(branch.else_block):
            scf.yield_([n])
        return branch.result

    divisors = np.arange(37, dtype=np.int32) % 5
    assert run(build, lw.i32, divisors).tolist() == [60 // n if n else 0 for n in divisors]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda n: llvm.call_intrinsic(T.i32(), "llvm.no.such.thing", [n]), "cannot compile `llvm.no.such.thing`"),
        (lambda n: llvm.call_intrinsic(T.i32(), "llvm.bswap", [n, n]), "cannot compile `llvm.bswap`"),
        (lambda n: llvm.call_intrinsic(T.i32(), "llvm.nvvm.read.ptx.sreg.tid.x", []), "Cannot select"),
        (lambda n: llvm.inline_asm(T.i32(), [n], "frobnicate $0", "=r,r"), "frobnicate"),
        (lambda n: llvm.inline_asm(T.i32(), [n], {"nvptx": "mov.b32 $0, $1;"}, "=r,r"), "is written for nvptx"),
    ],
)
def test_what_llvm_refuses_is_an_error_at_the_authors_line(build, message):
    with pytest.raises(lw.CompilationError, match=rf"test_foreign.py:\d+, in <lambda>: .*{message}"):
        run(build, lw.i32, N)


def test_two_calls_that_clash_are_an_error():
    def labelled(n):
        return llvm.inline_asm(T.i32(), [n], "here:", "=r,0")

    with pytest.raises(lw.CompilationError, match="'here' is already defined"):
        run(lambda n: labelled(labelled(n)), lw.i32, N)


def test_the_interpreter_refuses_them():
    lw.init(arch=lw.python)
    with pytest.raises(lw.KernelRuntimeError, match="only on a compiled target"):
        run(lambda n: llvm.call_intrinsic(T.i32(), "llvm.bswap", [n]), lw.i32, N)
