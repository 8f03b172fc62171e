import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw
from tests.library.packed.oracles import (
    FLOATS,
    INTEGERS,
    around_midpoints,
    assert_same,
    ladder,
    rounded,
    rounded_fraction,
)

ROUNDINGS = "nearest", "nearest_away", "toward_zero", "up", "down"
Tensor = lw.types.ndarray()


@lw.kernel
def copy(x: Tensor, y: Tensor):
    for i in x:
        y[i] = x[i]


@lw.kernel
def convert_each_way(x: Tensor, y: Tensor, ways: lw.Template):
    for i in x:
        for k, (rounding, saturate) in lw.static(enumerate(ways)):
            y[k, i] = lw.convert(x[i], y.dtype, rounding=rounding, saturate=saturate)


def cast(numbers, dtype):
    result = lw.ndarray(dtype, len(numbers))
    copy(numbers, result)
    return result.to_numpy()


@pytest.mark.parametrize("dtype", [t for t in FLOATS + INTEGERS if t is not lw.tf32], ids=str)
def test_every_bit_pattern_widens_as_in_ml_dtypes_and_comes_back(dtype):
    codes = np.arange(128 if dtype is lw.f8ue4m3 else 1 << dtype.bitwidth) - 32 * (dtype is lw.i6)
    cells = codes.astype(f"u{dtype.nbytes}").view(dtype.numpy)
    tensor = lw.ndarray(dtype, len(codes))
    tensor.to_numpy(copy=False)[...] = cells
    wide = np.empty(len(codes), np.float32)
    copy(tensor, wide)
    assert_same(wide, cells)
    finite = np.isfinite(wide)
    assert cast(wide, dtype)[finite].tobytes() == cells[finite].tobytes()


@pytest.mark.parametrize("source", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_casts_round_once_around_every_midpoint(dtype, source):
    numbers = around_midpoints(dtype, source)
    assert_same(cast(numbers, dtype), rounded(numbers.astype(np.float64), dtype), numbers)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_every_rounding_around_every_midpoint(dtype):
    numbers = around_midpoints(dtype, np.float32)[:: 61 if dtype is lw.tf32 else 5 if dtype is lw.f16 else 1].copy()
    ways = tuple((r, s) for r in ROUNDINGS[2 * (dtype is lw.f8e8m0) :] for s in (False, True))
    results = lw.ndarray(dtype, (len(ways), len(numbers)))
    convert_each_way(numbers, results, ways)
    for way, result in zip(ways, results.to_numpy(), strict=True):
        assert_same(result, rounded(numbers.astype(np.float64), dtype, *way), numbers)
        assert lw.convert(numbers, dtype, *way)[~np.isnan(numbers)].tobytes() == result[~np.isnan(numbers)].tobytes()


@pytest.mark.parametrize("dtype", [lw.bf16, lw.f8e4m3, lw.f8e5m2, lw.f6e3m2, lw.f6e2m3, lw.f4e2m1], ids=str)
def test_without_saturation_the_rules_are_those_of_ml_dtypes(dtype):
    numbers = around_midpoints(dtype, np.float32)
    numbers = numbers[~np.isnan(numbers)]
    with np.errstate(all="ignore"):
        assert_same(lw.convert(numbers, dtype, saturate=False), numbers.astype(dtype.numpy), numbers)


def test_a_nan_gets_the_bits_that_ptx_gives_it():
    codes = {lw.bf16: 0x7FFF, lw.f8e4m3: 0x7F, lw.f8e5m2: 0x7F, lw.f8e8m0: 0xFF, lw.f6e2m3: 0x1F, lw.f4e2m1: 7}
    for dtype, code in codes.items():
        assert cast(np.array([np.nan, -np.nan], np.float32), dtype).view(f"u{dtype.nbytes}").tolist() == [code] * 2


@pytest.mark.parametrize("source", [np.int32, np.int64, np.uint64])
def test_integers_round_once(source):
    limit = np.iinfo(source)
    near = [(257 << shift) + step for shift in (0, 20, 50, 55) for step in (-1, 0, 1)]
    numbers = [n for n in (*near, *(-n for n in near), 259, limit.min, limit.max) if n and limit.min <= n <= limit.max]
    assert_same(cast(np.array(numbers, source), lw.bf16), [rounded_fraction(Fraction(n), lw.bf16) for n in numbers])


@pytest.mark.parametrize("dtype", [lw.u2, lw.i4, lw.i6, lw.u8, lw.i32, lw.u32, lw.i64, lw.u64], ids=str)
def test_conversion_to_integers_rounds_and_saturates(dtype):
    halves = np.arange(-40, 40, 0.25)
    numbers = np.array([*halves, 0.49999997, 255.5, 2.0**31, -(2.0**31), 2.0**63, 2.0**64, -1e30, np.inf, np.nan], "f4")
    away = lambda x: math.copysign(math.floor(abs(x) + 0.5), x)  # noqa: E731
    results = lw.ndarray(dtype, (5, len(numbers)))
    convert_each_way(numbers, results, tuple((rounding, None) for rounding in ROUNDINGS))
    exact = np.nan_to_num(numbers).tolist()
    for k, whole in enumerate([round, away, math.trunc, math.ceil, math.floor]):
        expected = [min(max(int(whole(x)), dtype.min), dtype.max) for x in exact]
        assert results.to_numpy()[k].tolist() == expected
        assert lw.convert(numbers, dtype, ROUNDINGS[k]).tolist() == expected


def test_cast_truncates_and_wraps_where_convert_rounds_and_saturates():
    @lw.kernel
    def both(x: lw.f32, n: lw.i32) -> (lw.i4, lw.i4, lw.i4, lw.i4, lw.i4):
        return (
            lw.cast(x, lw.i4),
            lw.convert(x, lw.i4),
            lw.cast(n, lw.i4),
            lw.convert(n, lw.i4),
            lw.convert(n, lw.i4, saturate=False),
        )

    assert both(-2.7, 9) == (-2, -3, -7, 7, -7)


def test_convert_keeps_the_kind_of_its_argument():
    Packed = lw.Array[lw.f4e2m1, 3]

    @lw.kernel
    def convert(a: lw.Array[lw.f32, 3]) -> (Packed, Packed, lw.types.vector(3, lw.f4e2m1), lw.f32):
        return (
            lw.convert(a, lw.f4e2m1, "up"),
            lw.convert(a, Packed, "up"),
            lw.convert(a.to_vector(), lw.f4e2m1, "up"),
            lw.convert(1e300, lw.f32, saturate=True),
        )

    a = lw.make_array(0.1, -2.9, 100)
    *results, largest = convert(a)
    results += [lw.convert(a, lw.f4e2m1, "up"), lw.convert(a.to_vector(), lw.f4e2m1, "up")]
    assert [result.to_list() for result in results] == [[0.5, -2, 6]] * 5
    assert largest == np.finfo(np.float32).max
    assert lw.convert(2.9, ml_dtypes.float4_e2m1fn, "toward_zero") == 2


@pytest.mark.parametrize(("dtype", "rounding"), [(lw.f8e8m0, "nearest"), (lw.f32, "up"), (lw.i8, "sideways")], ids=str)
def test_a_rounding_that_a_type_lacks_is_refused(dtype, rounding):
    with pytest.raises(lw.KernelTypeError, match=f"to {dtype} can round .* not '{rounding}'"):
        convert_each_way(np.ones(1), lw.ndarray(dtype, (1, 1)), ((rounding, None),))


def test_the_oracle_has_the_published_values():
    assert ladder(lw.f4e2m1).tolist() == [0, 0.5, 1, 1.5, 2, 3, 4, 6, 8]
    assert rounded(np.array([0, 1.25, -1.5, np.inf]), lw.f8e8m0).tolist() == [2.0**-127, 2, 2, 2.0**127]
