import math

import numpy as np
import pytest

import lanewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = "acosh asinh atan atanh cosh degrees exp2 expm1 fabs isfinite log1p log10 radians sinh sqrt".split()  # noqa: SIM905
BINARY = ["copysign", "fmod", "hypot", "pow"]


def samples(dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    sizes = np.exp(rng.uniform(np.log(limits.tiny) + 5, np.log(limits.max) - 5, 500))
    ordinary = [*rng.uniform(0, 2, 500), *rng.uniform(0, 90, 500), *(1 + 2.0 ** -np.arange(1, 50))]
    positive = np.array([*sizes, *ordinary, 0, 1, 0.7, 20, 89, 710, np.inf, np.nan], dtype)
    return np.concatenate([positive, -positive])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_functions_of_floats(dtype):
    unary, binary = ([getattr(math, name) for name in names] for names in (UNARY, BINARY))

    @lw.kernel
    def kernel(x: lw.types.ndarray(), y: lw.types.ndarray(), out: lw.types.ndarray()):
        for i in x:
            for k, function in lw.static(enumerate(unary)):
                out[k, i] = function(x[i])
            for k, function in lw.static(enumerate(binary, len(unary))):
                out[k, i] = function(x[i], y[i])

    x = samples(dtype)
    y, out = np.random.default_rng(1).permutation(x), np.zeros((len(UNARY + BINARY), len(x)), dtype)
    kernel(x, y, out)
    for name, found in zip(UNARY + BINARY, out, strict=True):
        operands = (operand.astype(np.longdouble) for operand in ((x,) if name in UNARY else (x, y)))
        limits, expected = np.finfo(dtype), getattr(np, name)(*operands).astype(dtype)
        np.testing.assert_allclose(found, expected, rtol=6 * limits.eps, atol=limits.tiny, err_msg=name)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_functions_that_numpy_lacks(dtype):
    @lw.kernel
    def kernel(x: lw.types.ndarray(), out: lw.types.ndarray()):
        for i in x:
            out[i, 0], out[i, 1] = math.erf(x[i]), math.erfc(x[i])
            out[i, 2], out[i, 3] = math.modf(x[i])

    x, limits = samples("f8").astype(dtype), np.finfo(dtype)
    out = np.zeros((len(x), 4), dtype)
    kernel(x, out)
    expected = np.array([(math.erf(v), math.erfc(v), *math.modf(v)) for v in x.tolist()]).astype(dtype)
    np.testing.assert_allclose(out, expected, rtol=6 * limits.eps, atol=limits.tiny)


def test_rounding_gives_integers():
    @lw.kernel
    def kernel(x: float, n: int) -> tuple[int, int, int, int, int, int]:
        return math.floor(x) << 1, math.ceil(x), math.trunc(x), round(x), math.floor(n), divmod(n, 4)[1]

    assert kernel(-2.5, -7) == (-6, -2, -2, -2, -7, 1)


def test_static_arguments_are_left_to_python():
    @lw.kernel
    def kernel() -> float:
        return math.log(8, 2) + math.hypot(1, 2, 2) + round(1.26, 1)

    assert kernel() == pytest.approx(7.3)
