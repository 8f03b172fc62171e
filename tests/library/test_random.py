import math

import numpy as np
import pytest

import lanewise as lw

COUNT = 100_000
MARGIN = 2.5 / math.sqrt(COUNT)  # a true sample's distribution strays further once in 100,000 seeds


def draw(generate, dtype):
    @lw.kernel
    def fill(pairs: lw.types.ndarray()):
        for i in range(COUNT // 2):
            pairs[i, 0] = generate(dtype)
            pairs[i, 1] = generate(dtype)

    pairs = np.empty((COUNT // 2, 2), dtype.numpy)
    fill(pairs)
    assert abs(np.corrcoef(pairs.T)[0, 1]) < 3 * MARGIN
    return pairs.ravel()


def assert_uniform(fractions):
    assert abs(np.sort(fractions) - np.linspace(0, 1, COUNT)).max() < MARGIN


@pytest.mark.parametrize("dtype", [lw.f16, lw.f32, lw.f64])
def test_floats_are_uniform_below_one_and_use_every_bit(dtype):
    x = draw(lw.random, dtype).astype(np.float64)
    assert x.min() >= 0
    assert x.max() < 1
    assert_uniform(x)
    last_bit = np.ldexp(x, np.finfo(dtype.numpy).nmant + 1) % 2
    assert abs(last_bit.mean() - 0.5) < MARGIN


@pytest.mark.parametrize("dtype", [lw.u1, lw.i8, lw.u16, lw.i32, lw.u32, lw.i64, lw.u64])
def test_every_bit_of_an_integer_is_even(dtype):
    bits = np.unpackbits(draw(lw.random, dtype).view(np.uint8), bitorder="little").reshape(COUNT, -1)
    assert abs(bits[:, : dtype.bitwidth].mean(axis=0) - 0.5).max() < MARGIN


@pytest.mark.parametrize("dtype", [lw.f16, lw.f32, lw.f64])
def test_randn_is_normal(dtype):
    assert_uniform([(1 + math.erf(x / math.sqrt(2))) / 2 for x in draw(lw.randn, dtype).tolist()])


def test_the_default_is_the_default_float():
    @lw.kernel
    def dtypes_are_default() -> bool:
        return lw.random().dtype == lw.f32 and lw.randn().dtype == lw.f32 and lw.random(int).dtype == lw.i32

    assert dtypes_are_default()


def test_randn_refuses_integers():
    @lw.kernel
    def normal_integer():
        lw.randn(lw.i32)

    with pytest.raises(lw.QuadrantsTypeError, match="float dtype"):
        normal_integer()
