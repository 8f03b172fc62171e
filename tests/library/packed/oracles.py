"""The formats as their specifications give them, and rounding by search. Every number here is exact."""

import bisect
import functools
import math
from fractions import Fraction

import numpy as np

import lanewise as lw

# Exponent bits, fraction bits, bias and largest number.
FORMATS = {
    lw.f16: (5, 10, 15, 65504),
    lw.bf16: (8, 7, 127, 255 * 2.0**120),
    lw.tf32: (8, 10, 127, 2047 * 2.0**117),
    lw.f8e4m3: (4, 3, 7, 448),
    lw.f8e5m2: (5, 2, 15, 57344),
    lw.f8ue4m3: (4, 3, 7, 448),
    lw.f8e8m0: (8, 0, 127, 2.0**127),
    lw.f6e3m2: (3, 2, 3, 28),
    lw.f6e2m3: (2, 3, 1, 7.5),
    lw.f4e2m1: (2, 1, 1, 6),
}
FLOATS = list(FORMATS)
INTEGERS = [lw.i2, lw.i4, lw.i6, lw.u2, lw.u4, lw.u6]
UNSIGNED = lw.f8ue4m3, lw.f8e8m0
UNSATURATED = lw.f16, lw.bf16, lw.tf32
WITHOUT_NAN = lw.f6e3m2, lw.f6e2m3, lw.f4e2m1


@functools.cache
def ladder(dtype):
    """The magnitudes by their codes, up to the one that would come after the largest."""
    exponent_bits, fraction_bits, bias, largest = FORMATS[dtype]
    exponent, fraction = np.divmod(np.arange((1 << exponent_bits + fraction_bits) + 1), 1 << fraction_bits)
    is_normal = (exponent > 0) | (dtype is lw.f8e8m0)
    values = np.ldexp(is_normal + fraction / 2**fraction_bits, np.where(is_normal, exponent, 1) - bias)
    return values[: np.searchsorted(values, largest) + 2]


def rounded(numbers, dtype, rounding=None, saturate=None):
    """An array of f64 after conversion to `dtype`."""
    rounding = rounding or ("up" if dtype is lw.f8e8m0 else "nearest")
    saturate = dtype in WITHOUT_NAN or (dtype not in UNSATURATED if saturate is None else saturate)
    steps, negative = ladder(dtype), np.signbit(numbers) & (dtype not in UNSIGNED)
    size = np.clip(abs(np.nan_to_num(numbers)), steps[0], steps[-1])
    below, above = np.searchsorted(steps, size, "right") - 1, np.searchsorted(steps, size, "left")
    middle = (steps[below] + steps[above]) / 2
    outward = {
        "nearest": (size > middle) | ((size == middle) & (below % 2 == 1)),
        "nearest_away": size >= middle,
        "toward_zero": np.zeros_like(negative),
        "up": ~negative,
        "down": negative,
    }[rounding]
    result = steps[np.where(outward, above, below)]
    stays_finite = saturate | (~outward & np.isfinite(numbers) & (not rounding.startswith("nearest")))
    beyond = math.inf if dtype in (*UNSATURATED, lw.f8e5m2) else math.nan
    result = np.where(result == steps[-1], np.where(stays_finite, steps[-2], beyond), result)
    return np.where(
        np.isnan(numbers), steps[-2] if dtype in WITHOUT_NAN else math.nan, np.where(negative, -1, 1) * result
    )


def rounded_fraction(exact, dtype):
    """A rational after the default conversion. A stand-in between the same two neighbours rounds alike."""
    steps = ladder(dtype)
    above = min(bisect.bisect_left(steps, abs(exact), key=Fraction), len(steps) - 1)
    low, high = Fraction(steps[max(above - 1, 0)]), Fraction(steps[above])
    middle, size = (low + high) / 2, abs(exact)
    stand_in = high if size >= high else middle if size == middle else (middle + (high if size > middle else low)) / 2
    return rounded(np.array(float(stand_in if exact > 0 else -stand_in)), dtype).item()


def around_midpoints(dtype, source):
    """Each value and each midpoint with its neighbours in `source`, in both signs, and the special numbers."""
    steps = ladder(dtype)
    with np.errstate(over="ignore"):
        points = np.concatenate([steps, (steps[1:] + steps[:-1]) / 2, [0, np.inf, np.nan, 1e-300, 1e300]]).astype(
            source
        )
        points = np.concatenate([points, np.nextafter(points, source(0)), np.nextafter(points, source(np.inf))])
    return np.concatenate([points, -points])


def assert_same(actual, expected, inputs=None):
    """NaNs are alike, and the two zeros are not."""
    with np.errstate(invalid="ignore"):
        actual, expected = np.asarray(actual).astype(np.float64), np.asarray(expected).astype(np.float64)
    assert actual.shape == expected.shape
    wrong = np.where(np.isnan(expected), ~np.isnan(actual), actual.view(np.int64) != expected.view(np.int64))
    assert not wrong.any(), (actual[wrong][:5], expected[wrong][:5], None if inputs is None else inputs[wrong][:5])
