import numpy as np
import pytest

import lanewise as lw
from tests.library.elementary import references
from tests.library.elementary.harness import (
    all_pairs,
    any_floats,
    assert_close,
    assert_close_to_decimal,
    compiled,
    in_double,
    special_values,
)

BOUND = 2
STATIC_BOUND = 4


@lw.func
def power(x, y):
    return x**y


def c_power(x, y):
    """With an array for the exponent, NumPy does not take shortcuts that differ from C at -0 and -inf."""
    return np.power(x, np.zeros_like(x) + y)


def bases_and_exponents(dtype, count):
    """The results cover the whole range. Bases near sqrt(2), with their large exponents, are the hardest."""
    rng = np.random.default_rng(0)
    x = np.concatenate([abs(any_floats(rng, dtype, count)), rng.uniform(0.6, 1.5, count)], dtype=dtype)
    x = rng.permutation(x[(x > 0) & (x != 1)])
    largest = 1.2 * np.finfo(dtype).maxexp
    return x, (rng.uniform(-largest, largest, len(x)) / np.log2(x)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_special_cases_are_those_of_c(dtype):
    x, y = all_pairs(special_values(dtype))
    assert_close(compiled(power, x, y), in_double(np.power, x, y), BOUND, x, y)


def test_f32_is_within_its_bound():
    x, y = bases_and_exponents(np.float32, 100_000)
    x[::7], y[::7] = -x[::7], np.round(y[::7])
    assert_close(compiled(power, x, y), in_double(np.power, x, y), BOUND, x, y)


def test_f64_is_within_its_bound():
    x, y = bases_and_exponents(np.float64, 1000)
    actual = compiled(power, x, y)
    assert np.array_equal(np.isfinite(actual), np.isfinite(in_double(np.power, x, y)))
    finite = np.isfinite(actual)
    assert_close_to_decimal(actual[finite], references.power, BOUND, x[finite], y[finite])


@pytest.mark.parametrize(
    "exponent", [0, 1, 2.0, 3, 6, 7, 12, 63, 65, -1, -2.0, -3, -4, -7, -64, 0.5, -0.5, 1.5, -1.5, 3.5, 2.25]
)
def test_static_exponents(exponent):
    @lw.func
    def static_power(x):
        return x**exponent

    rng = np.random.default_rng(0)
    reach = min(149, 160 / max(abs(exponent), 1))
    spread = np.exp2(rng.uniform(-reach, min(reach, 127), 50_000)) * rng.choice([-1, 1], 50_000)
    x = np.concatenate([special_values(np.float32), spread], dtype=np.float32)
    assert_close(compiled(static_power, x), in_double(lambda x: c_power(x, exponent), x), STATIC_BOUND, x)


@pytest.mark.parametrize("exponent", [7, -12, -1.5])
def test_static_exponents_in_f64(exponent):
    @lw.func
    def static_power(x):
        return x**exponent

    x = np.exp2(np.random.default_rng(0).uniform(-1020, 1020, 300) / abs(exponent))
    assert_close_to_decimal(compiled(static_power, x), lambda x: references.power(x, exponent), STATIC_BOUND, x)


def test_static_base_and_integer_exponent():
    @lw.kernel
    def powers(x: lw.f32, n: lw.i32) -> lw.math.vec4:
        return lw.Vector([2.0**x, 10**x, (-x) ** n, pow(x, -n)])

    assert powers(1.5, 3).to_list() == pytest.approx([2**1.5, 10**1.5, -(1.5**3), 1.5**-3], rel=3e-7)
