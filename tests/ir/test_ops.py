"""The meaning of each elementwise op, against NumPy."""

import numpy as np
import pytest

from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise
from lanewise.types.scalars import SCALARS, Float, Integer, f32, f64, i64, u1
from tests.samples import combinations, differences, edge_cases, fits

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def nonzero(b):
    return np.where(b == 0, b.dtype.type(1), b)


def unsigned(a):
    return a.view(f"u{a.itemsize}")


REFERENCES = {
    ops.ADD: np.add,
    ops.SUB: np.subtract,
    ops.MUL: np.multiply,
    ops.NEG: np.negative,
    ops.ABS: np.abs,
    ops.MIN: np.fmin,
    ops.MAX: np.fmax,
    ops.DIV: np.divide,
    ops.SQRT: np.sqrt,
    ops.COPYSIGN: np.copysign,
    ops.FLOOR: np.floor,
    ops.CEIL: np.ceil,
    ops.TRUNC: np.trunc,
    ops.ROUND_EVEN: np.rint,
    ops.FLOOR_DIV: lambda a, b: a // nonzero(b),
    ops.FLOOR_MOD: lambda a, b: a % nonzero(b),
    ops.TRUNC_DIV: lambda a, b: (a - np.fmod(a, nonzero(b))) // nonzero(b),
    ops.TRUNC_MOD: lambda a, b: np.fmod(a, nonzero(b)),
    ops.AND: np.bitwise_and,
    ops.OR: np.bitwise_or,
    ops.XOR: np.bitwise_xor,
    ops.SHL: np.left_shift,
    ops.SHR: np.right_shift,
    ops.POPCOUNT: lambda a: np.bitwise_count(unsigned(a)).astype(a.dtype),
    ops.LEADING_ZEROS: lambda a: sum(unsigned(a) >> n == 0 for n in range(8 * a.itemsize)).astype(a.dtype),
    ops.RARELY: np.copy,
    ops.EQ: np.equal,
    ops.NE: np.not_equal,
    ops.LT: np.less,
    ops.LE: np.less_equal,
    ops.IN_RANGE: lambda a, b: unsigned(a) < unsigned(b),
}
ON_BOOLEANS = (ops.AND, ops.OR, ops.XOR, ops.EQ, ops.NE, ops.LT, ops.LE, ops.RARELY)


def evaluate(kind, result_type, operand_type, *operands):
    rows = zip(*(operand.tolist() for operand in operands), strict=True)
    return np.array([ops.evaluate(kind, operand_type, result_type, list(row)) for row in rows], result_type.numpy)


def assert_same(actual, expected, *operands):
    assert actual.dtype == expected.dtype
    wrong = differences(actual, expected)
    assert not wrong.any(), [array[wrong] for array in (*operands, actual, expected)]


def test_every_elementwise_op_is_tested():
    kinds = {kind for kind in vars(ops).values() if isinstance(kind, Elementwise)}
    assert kinds == {*REFERENCES, ops.FMA, ops.SELECT, ops.CAST, ops.BITCAST}


@pytest.mark.parametrize("kind", REFERENCES, ids=str)
def test_against_numpy(kind):
    for dtype in SCALARS:
        if not isinstance(dtype, kind.accepts) or (dtype is u1 and kind not in ON_BOOLEANS):
            continue
        operands = combinations(*[edge_cases(dtype.numpy)] * kind.arity)
        actual, expected = evaluate(kind, u1 if kind.compares else dtype, dtype, *operands), REFERENCES[kind](*operands)
        if kind in (ops.MIN, ops.MAX):  # the sign of a zero is unspecified
            actual, expected = actual + 0, expected + 0
        assert_same(actual, expected, *operands)
        if kind.commutative:
            swapped = evaluate(kind, u1 if kind.compares else dtype, dtype, *operands[::-1])
            np.testing.assert_array_equal(swapped, actual)


def test_select():
    operands = combinations(edge_cases(bool), *[edge_cases(np.float32)] * 2)
    assert_same(evaluate(ops.SELECT, f32, f32, *operands), np.where(*operands), *operands)


def test_fma_at_the_edges():
    a, b, c = combinations(*[np.array([0, -0.0, 1.5, -3, np.finfo("f4").max, np.inf, -np.inf, np.nan], "f4")] * 3)
    assert_same(evaluate(ops.FMA, f32, f32, a, b, c), (a.astype("f8") * b + c).astype("f4"), a, b, c)


@pytest.mark.parametrize("dtype", [f32, f64])
def test_fma_keeps_the_low_bits_of_the_product(dtype):
    eps = float(np.finfo(dtype.numpy).eps)
    assert ops.evaluate(ops.FMA, dtype, dtype, [1 + eps, 1 - eps, -1.0]) == -eps * eps


def test_results_round_once():
    # Each lies just above a tie between two f32s, and rounding to f64 first would land on the tie.
    assert ops.evaluate(ops.FMA, f32, f32, [1 + 2**-12, 1 + 2**-12, 2.0**-100]) == 1 + 2**-11 + 2**-23
    assert ops.evaluate(ops.CAST, i64, f32, [2**60 + 2**36 + 1]) == 2**60 + 2**37


@pytest.mark.parametrize("source", SCALARS, ids=str)
def test_casts(source):
    for target in SCALARS:
        numbers = edge_cases(source.numpy)
        if isinstance(source, Float) and isinstance(target, Integer) and target is not u1:
            numbers = numbers[fits(numbers, target.numpy)]
        expected = numbers.astype(target.numpy)
        assert_same(evaluate(ops.CAST, target, source, numbers), expected, numbers)
        if source.bitwidth == target.bitwidth:
            assert_same(evaluate(ops.BITCAST, target, source, numbers), numbers.view(target.numpy), numbers)


@pytest.mark.parametrize("reduction", ops.REDUCTIONS, ids=str)
def test_identities(reduction):
    for dtype in SCALARS:
        if isinstance(dtype, reduction.accepts) and (dtype is not u1 or reduction in ON_BOOLEANS):
            numbers = edge_cases(dtype.numpy)
            identities = np.full_like(numbers, ops.identity(reduction, dtype))
            assert_same(evaluate(reduction, dtype, dtype, identities, numbers), numbers, numbers)
