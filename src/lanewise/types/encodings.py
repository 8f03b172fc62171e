"""Floating-point formats as data, and the one conversion to and from all of them.

The functions are branch-free NumPy. The host runs them on arrays, and kernels trace them with `ir.terms.Term`. A code
is the bits of a number, in the low end of an int32.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

ROUNDINGS = ("nearest", "nearest_away", "toward_zero", "up", "down")

# The layout of an f32.
_FRACTION_BITS = 23
_EXPONENT_BITS = 8
_BIAS = 127
_MAGNITUDE = 0x7FFFFFFF
_INFINITY = 0x7F800000
_NAN = 0x7FC00000


class Format(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    signed: bool = True
    has_infinity: bool = True
    has_nan: bool = True
    saturates: bool = False  # unless a conversion says otherwise
    roundings: tuple[str, ...] = ROUNDINGS  # the first is the default
    padding_bits: int = 0  # unused, below the fraction

    @property
    def magnitude_bits(self) -> int:
        return self.exponent_bits + self.fraction_bits

    @property
    def all_ones(self) -> int:
        """The code of a NaN, or of the largest number if there is no NaN."""
        return (1 << self.magnitude_bits) - 1

    @property
    def largest_code(self) -> int:
        return self.all_ones - (1 << self.fraction_bits if self.has_infinity else self.has_nan)

    @property
    def dropped_bits(self) -> int:
        """Of the fraction of an f32."""
        return _FRACTION_BITS - self.fraction_bits

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def rebias(self) -> int:
        """What turns the exponent of a code into that of an f32, once it is in the same place."""
        return _BIAS - self.bias << _FRACTION_BITS


HALF = Format(5, 10)


def encode(x: Any, format: Format, rounding: str | None = None, saturate: bool | None = None) -> Any:
    """The code of `x`, which has any numeric dtype, after one rounding."""
    rounding = rounding or format.roundings[0]
    saturate = format.saturates if saturate is None else saturate
    x = rounded_to_odd(x)
    bits = x.view(np.int32)
    outward = _rounds_outward(bits, rounding, format)
    if format.exponent_bits == _EXPONENT_BITS and format.signed and outward is None and not saturate:
        # The sign is in its place already, and an overflow carries into infinity.
        code = _round_bits(bits, format, rounding, outward) & (2 * format.all_ones + 1)
    else:
        round_magnitude = _round_bits if format.exponent_bits == _EXPONENT_BITS else _round_by_addition
        code = round_magnitude(_limited(bits & _MAGNITUDE, format, saturate, outward), format, rounding, outward)
        if format.signed:
            code = code | ((bits >> 31) & (1 << format.magnitude_bits))
    return np.where(x != x, format.all_ones, code) << format.padding_bits


def _limited(magnitude: Any, format: Format, saturate: bool, outward: Any) -> Any:
    """Beyond the largest number comes infinity or else NaN. Clamping to either leaves nothing to overflow."""
    largest = (format.largest_code << format.dropped_bits) + format.rebias
    if saturate or not format.has_nan:
        return np.minimum(magnitude, largest)
    limited = np.minimum(magnitude, largest + (1 << format.dropped_bits))
    if outward is None:
        return limited
    return np.where(outward | (magnitude >= _INFINITY), limited, np.minimum(magnitude, largest))


def _rounds_outward(bits: Any, rounding: str, format: Format) -> Any:
    """Where a directed rounding goes away from zero. A format without a sign rounds the magnitude."""
    if rounding.startswith("nearest"):
        return None
    if rounding == "toward_zero" or not format.signed:
        return np.bool_(rounding == "up")
    return bits >= 0 if rounding == "up" else bits < 0


def _round_bits(magnitude: Any, format: Format, rounding: str, outward: Any) -> Any:
    """For a format with the exponents of an f32, whose codes are the high bits of one."""
    dropped = format.dropped_bits
    half = 1 << dropped - 1
    increment: Any
    if outward is not None:
        increment = np.where(outward, np.int32(2 * half - 1), np.int32(0))
    else:
        increment = half - 1 + ((magnitude >> dropped) & 1) if rounding == "nearest" else half
    code = (magnitude + increment) >> dropped
    return code if format.fraction_bits else np.where(magnitude <= half, 0, code)  # whose code 0 is 2^-127


def _round_by_addition(magnitude: Any, format: Format, rounding: str, outward: Any) -> Any:
    """Adding a power of two whose last place is the format's rounds to nearest, subnormal or not."""
    smallest_normal = format.rebias + (1 << _FRACTION_BITS)
    binade = np.maximum(magnitude & _INFINITY, smallest_normal)
    # The low bits of the sum count last places. They start from an even number that also rebiases the exponent.
    start = -(smallest_normal >> format.dropped_bits) & format.all_ones
    shifter = binade + ((format.dropped_bits << _FRACTION_BITS) + start)
    total = magnitude.view(np.float32) + shifter.view(np.float32)
    code = (total.view(np.int32) + (binade >> format.dropped_bits)) & format.all_ones
    if rounding == "nearest":
        return code
    error = magnitude.view(np.float32) - (total - shifter.view(np.float32))
    if outward is None:
        return code + (error == binade.view(np.float32) * 0.5 ** (format.fraction_bits + 1)).astype(np.int32)
    return code + np.where(outward, (error > 0).astype(np.int32), -(error < 0).astype(np.int32))


def decode(code: Any, format: Format) -> Any:
    """The f32 that a code stands for. Bits that are not the format's are ignored."""
    code = code >> format.padding_bits
    magnitude = code & format.all_ones
    bits = (magnitude << format.dropped_bits) + format.rebias
    if format.exponent_bits == _EXPONENT_BITS:
        if format.signed:
            return (code << format.dropped_bits).view(np.float32)
        bits = np.maximum(bits, 1 << _FRACTION_BITS - 1)
    else:  # arithmetic on a subnormal f32 would be shorter, but some processors take a hundred cycles for it
        subnormal = magnitude.astype(np.float32) * 0.5 ** (format.bias - 1 + format.fraction_bits)
        bits = np.where(magnitude < 1 << format.fraction_bits, subnormal.view(np.int32), bits)
    if format.has_nan:
        bits = np.where(magnitude > format.largest_code, bits | (_INFINITY if format.has_infinity else _NAN), bits)
    if format.signed:
        bits = bits | (code >> format.magnitude_bits << 31)
    return bits.view(np.float32)


def rounded_to_odd(x: Any) -> Any:
    """`x` as an f32 whose last bit is set if it is inexact, so that a coarser rounding of it is one of `x`."""
    if x.dtype == np.float32 or x.dtype.itemsize <= 2:
        return x.astype(np.float32)
    wide = x.astype(np.float64)
    if x.dtype.kind in "iu" and x.dtype.itemsize == 8:
        odd = np.where((x & 0x7FF) != 0, (x >> 11 | 1) << 11, x)
        wide = np.where(abs(wide) < 2.0**53, wide, odd.astype(np.float64))
    nearest = wide.astype(np.float32)
    back = nearest.astype(np.float64)
    truncated = nearest.view(np.int32) - (abs(back) > abs(wide)).astype(np.int32)
    return (truncated | (back != wide).astype(np.int32)).view(np.float32)


def rounded_to_integer(x: Any, rounding: str) -> Any:
    """A float as a whole number of the same dtype."""
    if rounding == "nearest_away":
        whole = np.trunc(x)
        return np.where(abs(x - whole) >= 0.5, whole + np.copysign(1, x), whole)
    return {"nearest": np.rint, "toward_zero": np.trunc, "up": np.ceil, "down": np.floor}[rounding](x)


def clamped(x: Any, lowest: int, highest: int, dtype: np.dtype[Any]) -> Any:
    """A whole number as an integer of `dtype` within the limits. A NaN gives 0."""
    if x.dtype.kind != "f":
        own = np.iinfo(x.dtype)
        return np.minimum(np.maximum(x, max(lowest, own.min)), min(highest, own.max)).astype(dtype)
    # A float may not hold `highest`, but it holds the power of two after it.
    overflows = x >= float(highest + 1)
    inside = np.where(overflows | (x != x), 0, np.maximum(x, float(lowest)))
    return np.where(overflows, highest, inside.astype(dtype))
