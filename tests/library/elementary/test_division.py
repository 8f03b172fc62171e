import math
from fractions import Fraction

import numpy as np
import pytest

import lanewise as lw
from tests.library.elementary.harness import all_pairs, any_floats, assert_close, compiled, special_values

DTYPES = [np.float16, np.float32, np.float64]


def operands(dtype):
    """Special values, floats of any size, and dividends that are nearly multiples of their divisors."""
    rng = np.random.default_rng(0)
    special_x, special_y = all_pairs(special_values(dtype))
    divisors = rng.normal(size=2000).astype(dtype)
    x = np.concatenate([special_x, any_floats(rng, dtype, 2000), divisors * rng.integers(-99, 99, 2000)], dtype=dtype)
    return x, np.concatenate([special_y, any_floats(rng, dtype, 2000), divisors])


@pytest.mark.parametrize("dtype", DTYPES)
def test_modulo_is_exactly_that_of_python(dtype):
    @lw.func
    def modulo(x, y):
        return x % y

    x, y = operands(dtype)
    with np.errstate(all="ignore"):
        expected = np.mod(x, y).astype(np.float64)
    assert_close(compiled(modulo, x, y), expected, 0, x, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floor_division_rounds_the_true_quotient_down(dtype):
    @lw.func
    def floor_divide(x, y):
        return x // y

    x, y = operands(dtype)
    with np.errstate(all="ignore"):
        expected = np.floor_divide(x, y)
        for i in np.flatnonzero((abs(expected) > 1000) & (abs(expected) < 2.0 ** (np.finfo(dtype).nmant + 1))):
            expected[i] = math.floor(Fraction(float(x[i])) / Fraction(float(y[i])))  # NumPy can be off by one
        is_beyond_integers = abs(expected) >= 2.0 ** (np.finfo(dtype).nmant + 1)
        expected = np.where(np.isinf(x), np.nan, np.where(is_beyond_integers, x / y, expected))
    assert_close(compiled(floor_divide, x, y), expected.astype(np.float64), 0, x, y)


@pytest.mark.parametrize("dtype", DTYPES)
def test_round_takes_ties_away_from_zero(dtype):
    last_fraction = 2.0 ** np.finfo(dtype).nmant - 0.5
    ties = np.array([0.5, 1.5, 2.5, last_fraction, last_fraction + 1.5], dtype)
    x = np.concatenate([ties, np.nextafter(ties, dtype(0)), np.nextafter(ties, dtype(np.inf))])
    expected = np.array([math.floor(Fraction(float(value)) + Fraction(1, 2)) for value in x], np.float64)
    special = np.array([0, np.inf, np.nan], dtype)
    x, expected = np.concatenate([x, special]), np.concatenate([expected, special])
    assert_close(compiled(lw.round, np.concatenate([x, -x])), np.concatenate([expected, -expected]), 0)


def test_round_converts_to_a_dtype():
    @lw.kernel
    def nearest(x: lw.f32) -> lw.math.ivec2:
        return lw.round(lw.Vector([x, -x]), lw.i32) >> 1

    assert nearest(2.5).to_list() == [1, -2]
