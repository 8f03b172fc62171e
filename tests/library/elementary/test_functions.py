"""The bounds of docs/maths.md, and C's results for special values."""

import math
from collections.abc import Callable
from typing import NamedTuple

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

NUMPY_ERROR = 4  # ulp allowed for NumPy's own error, where its f64 results are the reference for ours


class Case(NamedTuple):
    function: Callable
    numpy: Callable
    bound: float
    interval: tuple[float, float]  # where the function is most used, and its errors are largest


CASES = {
    "exp": Case(lw.exp, np.exp, 1.5, (-110, 90)),
    "log": Case(lw.log, np.log, 1.5, (0.3, 3)),
    "log2": Case(lw.math.log2, np.log2, 2, (0.3, 3)),
    "sin": Case(lw.sin, np.sin, 2, (-100, 100)),
    "cos": Case(lw.cos, np.cos, 2, (-100, 100)),
    "tan": Case(lw.tan, np.tan, 4, (-100, 100)),
    "asin": Case(lw.asin, np.arcsin, 2.5, (-1, 1)),
    "acos": Case(lw.acos, np.arccos, 1.5, (-1, 1)),
    "tanh": Case(lw.tanh, np.tanh, 3, (-3, 3)),
    "rsqrt": Case(lw.rsqrt, lambda x: 1 / np.sqrt(x), 1.5, (1, 4)),
    "atan2": Case(lw.atan2, np.arctan2, 3, (-1, 1)),
}


def arguments(name, dtype, count):
    """Shuffled, so that rare and common paths meet in one vector."""
    rng = np.random.default_rng(0)
    operands = all_pairs(special_values(dtype)) if name == "atan2" else [special_values(dtype)]
    operands = [
        np.concatenate([special, any_floats(rng, dtype, count), rng.uniform(*CASES[name].interval, count)], dtype=dtype)
        for special in operands
    ]
    order = rng.permutation(len(operands[0]))
    return [operand[order] for operand in operands]


@pytest.mark.parametrize("name", CASES)
def test_f32_is_within_its_bound(name):
    case, operands = CASES[name], arguments(name, np.float32, 100_000)
    assert_close(compiled(case.function, *operands), in_double(case.numpy, *operands), case.bound, *operands)


@pytest.mark.parametrize("name", CASES)
def test_f64_is_within_its_bound(name):
    case, operands = CASES[name], arguments(name, np.float64, 20_000)
    actual = compiled(case.function, *operands)
    assert_close(actual, in_double(case.numpy, *operands), case.bound + NUMPY_ERROR, *operands)

    sample = np.flatnonzero(np.isfinite([actual, *operands]).all(axis=0) & (actual != 0))[:600]
    assert_close_to_decimal(actual[sample], getattr(references, name), case.bound, *(x[sample] for x in operands))


@pytest.mark.parametrize("name", ["exp", "log", "sin", "atan2"])
def test_f16_is_computed_in_f32(name):
    case, operands = CASES[name], arguments(name, np.float16, 20_000)
    assert_close(compiled(case.function, *operands), in_double(case.numpy, *operands), 0.501, *operands)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
@pytest.mark.parametrize(
    ("dtype", "closest"), [(np.float32, 16367173 * 2.0**72), (np.float64, 6381956970095103 * 2.0**797)]
)
def test_angles_keep_their_digits_next_to_multiples_of_a_quarter_turn(name, dtype, closest):
    multiples = [float(references.HALF_PI * int(1.2**n)) for n in range(200)]
    x = np.array([closest, *multiples], dtype)
    actual = compiled(CASES[name].function, x)
    if dtype is np.float32:
        assert_close(actual, in_double(CASES[name].numpy, x), CASES[name].bound, x)
    else:
        assert_close_to_decimal(actual, getattr(references, name), CASES[name].bound, x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_results_that_programs_expect_to_be_exact(dtype):
    limits = np.finfo(dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    assert np.array_equal(compiled(lw.math.log2, np.ldexp(dtype(1), exponents)), exponents)
    for function, x, expected in (lw.exp, 0, 1), (lw.cos, 0, 1), (lw.sin, math.pi / 2, 1), (lw.tanh, 30, 1):
        assert compiled(function, np.array([x], dtype)) == expected


def test_integers_become_the_default_float_and_matrices_go_by_components():
    @lw.kernel
    def evaluate(n: lw.i32) -> lw.types.matrix(2, 2, lw.f32):
        return lw.atan2(lw.exp(lw.Matrix([[n, 0], [1, -n]])), n)

    assert np.allclose(evaluate(2).to_numpy(), np.arctan2(np.exp([[2, 0], [1, -2]]), 2))


def test_static_arguments_fold_in_double_precision():
    @lw.kernel
    def fold() -> lw.f64:
        return lw.static(lw.sin(1) * lw.log(3.0))

    assert fold() == pytest.approx(math.sin(1) * math.log(3), rel=1e-15)


def test_host_scope():
    assert lw.exp(1.0) == pytest.approx(math.e)
    assert type(lw.exp(1)) is float
    assert lw.log(0.0) == -math.inf
    assert math.isnan(lw.asin(2.0))
    assert lw.atan2(lw.Vector([1.0, -1.0]), 1).to_list() == pytest.approx([math.pi / 4, -math.pi / 4])


def test_special_values_are_recognised_under_fast_math():
    @lw.func
    def classify(x):
        return lw.math.isnan(x) + 2 * lw.math.isinf(x)

    for dtype in np.float16, np.float32, np.float64:
        x = special_values(dtype)
        assert np.array_equal(compiled(classify, x), np.isnan(x) + 2 * np.isinf(x))


def test_sine_and_cosine_of_one_angle_share_their_reduction():
    def products(function):
        @lw.kernel
        def apply(a: lw.types.ndarray()):
            for i in a:
                a[i] = function(a[i])

        return apply.inspect(np.zeros(4, np.float32), stage="llvm").count("@llvm.fma")

    @lw.func
    def both(x):
        return lw.sin(x) / lw.cos(x)

    assert products(both) == products(lw.sin) > 0


@pytest.mark.parametrize("options", [{"cpu_lanes": 1}, {"cpu_lanes": 16}, {"fast_math": False}])
def test_results_do_not_depend_on_options(options):
    @lw.func
    def chain(x):
        return lw.log(abs(lw.tan(x)) ** lw.tanh(x))

    x = arguments("sin", np.float32, 1000)[0]
    expected = compiled(chain, x)
    lw.init(**options)
    assert np.array_equal(compiled(chain, x), expected, equal_nan=True)
