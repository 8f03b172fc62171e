from functools import partial

import numpy as np
import pytest

import lanewise as lw
from lanewise.dialects import arith, math
from lanewise.dialects import types as T
from tests.dialects.building import run, run_all

EDGES = np.array([-128, -7, -1, 1, 2, 5, 127], np.int8)
A, B = (grid.ravel() for grid in np.meshgrid(EDGES, EDGES))
UA, UB = A.view(np.uint8), B.view(np.uint8)
FLOATS = np.array([-np.inf, -1.5, 0.5, 2, np.nan], np.float32)
X, Y = (grid.ravel() for grid in np.meshgrid(FLOATS, FLOATS))


def check(expected, result, *arrays):
    for (build, wanted), got in zip(expected.items(), run_all(list(expected), result, *arrays), strict=True):
        np.testing.assert_array_equal(got, np.asarray(wanted).astype(result.numpy), err_msg=str(build))


@pytest.mark.parametrize("dtype", [lw.i8, lw.u8])
def test_the_name_of_an_op_decides_the_sign(dtype):
    wide, count = A.astype(int), B & 7
    expected = {
        arith.addi: A + B,
        arith.subi: A - B,
        arith.muli: A * B,
        arith.divsi: np.trunc(wide / B).astype(int),
        arith.divui: UA // UB,
        arith.floordivsi: wide // B,
        arith.remsi: np.fmod(wide, B),
        arith.remui: UA % UB,
        arith.minsi: np.minimum(A, B),
        arith.minui: np.minimum(UA, UB),
        arith.maxsi: np.maximum(A, B),
        arith.maxui: np.maximum(UA, UB),
        arith.andi: A & B,
        arith.ori: A | B,
        arith.xori: A ^ B,
        lambda a, b: math.absi(a): np.abs(wide),
        lambda a, b: math.ctpop(a): np.bitwise_count(UA),
        lambda a, b: math.ctlz(a): [8 - int(a).bit_length() for a in UA],
        lambda a, b: math.cttz(a): [(int(a) & -int(a)).bit_length() - 1 for a in UA],
    }
    check(expected, dtype, A.view(dtype.numpy), B.view(dtype.numpy))
    shifts = {arith.shli: A << count, arith.shrsi: A >> count, arith.shrui: UA >> count.view(np.uint8)}
    check(shifts, dtype, A.view(dtype.numpy), count.view(dtype.numpy))


def test_comparisons():
    relations = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
    integers = {"eq": A == B, "ne": A != B}
    for name, relation in relations.items():
        integers |= {f"s{name}": relation(A, B), f"u{name}": relation(UA, UB)}
    check({partial(arith.cmpi, arith.CmpIPredicate[name]): want for name, want in integers.items()}, lw.u1, A, B)

    unordered = np.isnan(X) | np.isnan(Y)
    floats = {"ORD": ~unordered, "UNO": unordered}
    for name, relation in (relations | {"eq": np.equal, "ne": np.not_equal}).items():
        floats |= {f"O{name.upper()}": relation(X, Y) & ~unordered, f"U{name.upper()}": relation(X, Y) | unordered}
    check({partial(arith.cmpf, arith.CmpFPredicate[name]): want for name, want in floats.items()}, lw.u1, X, Y)


@np.errstate(invalid="ignore")
def test_floats():
    expected = {
        arith.addf: X + Y,
        arith.subf: X - Y,
        arith.mulf: X * Y,
        arith.divf: X / Y,
        arith.minnumf: np.fmin(X, Y),
        arith.maxnumf: np.fmax(X, Y),
        arith.minimumf: np.minimum(X, Y),
        arith.maximumf: np.maximum(X, Y),
        lambda x, y: arith.select(arith.cmpf("olt", x, y), arith.negf(x), y): np.where(X < Y, -X, Y),
        lambda x, y: math.fma(x, y, x): X * Y + X,
    }
    check(expected, lw.f32, X, Y)


def test_elementary_functions():
    x = np.linspace(0.05, 0.95, 19, dtype=np.float32)
    names = ["acos", "asin", "ceil", "cos", "exp", "floor", "log", "log2", "sin", "sqrt", "tan", "tanh", "trunc"]
    builds = [
        *(getattr(math, name) for name in names),
        math.rsqrt,
        lambda x: math.powf(x, x),
        lambda x: math.atan2(x, x),
    ]
    expected = [*(getattr(np, name)(x) for name in names), x**-0.5, x**x, np.atan2(x, x)]
    np.testing.assert_allclose(run_all(builds, lw.f32, x), expected, rtol=1e-6)


def test_conversions():
    expected = {
        partial(arith.extsi, T.i32()): A,
        partial(arith.extui, T.i32()): UA,
        lambda a: arith.extui(T.i32(), arith.trunci(T.bool(), a)): A & 1,
        lambda a: arith.extsi(T.i32(), arith.trunci(T.bool(), a)): -(A & 1),
        lambda a: arith.fptosi(T.i32(), arith.sitofp(T.f32(), a)): A,
        lambda a: arith.fptoui(T.i32(), arith.extf(T.f64(), arith.uitofp(T.f32(), a))): UA,
        lambda a: arith.bitcast(T.i32(), arith.sitofp(T.f32(), a)): A.astype(np.float32).view(np.int32),
    }
    check(expected, lw.i32, A)


def test_division_by_zero_raises():
    with pytest.raises(ZeroDivisionError):
        run(arith.divsi, lw.i8, A, B - 1)
