"""Reduces an angle to whole quarter turns and a remainder, which stays accurate however nearly they cancel."""

from __future__ import annotations

import math
from typing import Any

from lanewise.library.core import bit_cast, cast, select, static
from lanewise.library.elementary.formats import FORMATS, HALF_PI
from lanewise.library.elementary.primitives import exact, fma, rarely, to_bits
from lanewise.types.scalars import f32, f64, i32, u64

# Up to here, three floats hold enough of pi / 2.
_MODERATE = {f32: 2.0**20, f64: 2.0**45}

# 2 / pi in hexadecimal, 16 digits to a word, with the point after the first word.
_TWO_OVER_PI = (
    0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561,
    0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484, 0xE99C7026B45F7E41,
    0x3991D639835339F4, 0x9C845F8BBDF9283B, 0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7,
    0x4F463F669E5FEA2D, 0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB,
)  # fmt: skip
_WORDS = {f32: _TWO_OVER_PI[:5], f64: _TWO_OVER_PI}  # those that the largest float needs


@exact
def reduce_angle(x: Any) -> Any:
    """For x >= 0, an integer whose two low bits count quarter turns, and what is left: at most 0.83 either way."""
    quarters, r = reduce_moderate_angle(x)
    if rarely(x > _MODERATE[x.dtype]):
        quarters, r = _reduce_huge_angle(x)
    return quarters, r


@exact
def reduce_moderate_angle(x: Any) -> Any:
    """Cody and Waite's reduction."""
    shifter = static(FORMATS[x.dtype].shifter)
    shifted = fma(x, 2 / math.pi, shifter)
    quarters = shifted - shifter
    for part in static(HALF_PI[x.dtype]):
        x = fma(quarters, -part, x)
    return to_bits(shifted), x


@exact
def _reduce_huge_angle(x: Any) -> Any:
    """Payne and Hanek's reduction. It rarely runs, so it is written to be short."""
    width = static(x.dtype.bitwidth)
    size = static(FORMATS[x.dtype].mantissa_bits)
    high, low = _quarter_turns(x)
    high += 1 << width - 3  # half a quarter turn, so that the integer part is the nearest one

    # The fraction, a mantissa at a time.
    first = _fraction(high << 2, x.dtype) - 0.5
    second = _fraction((high << size + 2) | (low >> width - size - 2), x.dtype) * 2.0**-size
    third = _fraction(low << 2 * size + 2 - width, x.dtype) * 4.0**-size
    head = first + second
    tail = (first - head) + second + third + (x - x)  # an infinity gives NaN
    half_pi = static(HALF_PI[x.dtype])
    return high >> width - 2, fma(head, half_pi[0], fma(head, half_pi[1], tail * half_pi[0]))


@exact
def _quarter_turns(x: Any) -> Any:
    """x * 2 / pi modulo 4, in two words of fixed point.

    This is long multiplication by the hexadecimal digits of 2 / pi, from the right. Only a window of them matters:
    those before it contribute whole turns, and those after it too little.
    """
    form = static(FORMATS[x.dtype])
    width = static(x.dtype.bitwidth)
    count = static(3 * width // 4)
    # 4x = mantissa * 16^(window - 15), so the digit at `window` gives the leading digit of the result.
    exponent = (to_bits(x) >> form.mantissa_bits) - (form.bias + form.mantissa_bits - 2 - 4 * 15)
    mantissa = ((to_bits(x) & form.mantissa_mask) | (1 << form.mantissa_bits)) << (exponent & 3)
    window = cast(exponent >> 2, i32)
    high = low = carry = cast(0, form.unsigned)
    for step in range(count):
        carry += mantissa * cast(_digit(window + (count - 1) - step, _WORDS[x.dtype]), form.unsigned)
        high, low = (high >> 4) | (carry << width - 4), (low >> 4) | (high << width - 4)
        carry >>= 4
    return high, low


@exact
def _digit(position: Any, words: Any) -> Any:
    word = cast(0, u64)
    for index, candidate in static(enumerate(words)):
        word = select(position >> 4 == index, candidate, word)
    return (word >> 4 * (~position & 15)) & 15


@exact
def _fraction(bits: Any, dtype: Any) -> Any:
    """The number in [0, 1) whose binary digits are the leading ones of `bits`, as many as a mantissa holds."""
    leading = bits >> dtype.bitwidth - FORMATS[dtype].mantissa_bits
    return bit_cast(leading | to_bits(cast(1, dtype)), dtype) - 1
