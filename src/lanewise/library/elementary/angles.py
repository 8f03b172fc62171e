"""Reduces an angle to whole quarter turns and a remainder, which stays accurate however nearly they cancel."""

from __future__ import annotations

import math
from typing import Any

from lanewise.library.core import bit_cast, cast, select, static
from lanewise.library.elementary.formats import FORMATS, HALF_PI
from lanewise.library.elementary.primitives import exact, fma, to_bits
from lanewise.types.scalars import f32, f64

# Up to here, three floats hold enough of pi / 2.
_MODERATE = {f32: 2.0**20, f64: 2.0**45}

# The binary fraction of 2 / pi, as far as the largest f64 needs it.
_TWO_OVER_PI = (
    "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e006492eea09d1921c"
    "fe1deb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ffde05980f"
    "ef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d08"
    "56033046fc7b6bab"
)


def _words(width: int, count: int) -> tuple[int, ...]:
    """2 / pi in words of `width` bits. The first is its integer part."""
    digits = width // 4
    return (0, *(int(_TWO_OVER_PI[i * digits : (i + 1) * digits], 16) for i in range(count - 1)))


_WORDS = {f32: _words(32, 8), f64: _words(64, 20)}


@exact
def reduce_angle(x: Any) -> Any:
    """For x >= 0, an integer whose two low bits count quarter turns, and what is left: at most 0.83 either way."""
    quarters, r = reduce_moderate_angle(x)
    if x > _MODERATE[x.dtype]:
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
    """Payne and Hanek's reduction."""
    form = static(FORMATS[x.dtype])
    width = static(x.dtype.bitwidth)
    high, low = _quarter_turns(x)
    quarters = (high + (1 << width - 3)) >> width - 2
    left = bit_cast(high - (quarters << width - 2), form.signed)
    head = cast(left, x.dtype)
    tail = cast(left - cast(head, form.signed), x.dtype)
    tail = fma(cast(cast(low >> 1, form.signed), x.dtype), 2.0 ** (1 - width), tail)
    half_pi = static(HALF_PI[x.dtype])
    r = fma(head, half_pi[0], fma(head, half_pi[1], tail * half_pi[0]))
    return quarters, fma(r, 2.0 ** (2 - width), x - x)  # an infinity gives NaN


@exact
def _quarter_turns(x: Any) -> Any:
    """x * 2 / pi modulo 4, in two words of fixed point.

    The leading bits of 2 / pi contribute whole turns, so the mantissa is multiplied only by a window of those after.
    """
    form = static(FORMATS[x.dtype])
    width = static(x.dtype.bitwidth)
    bits = to_bits(x)
    mantissa = (bits & form.mantissa_mask) | (1 << form.mantissa_bits)
    window = (bits >> form.mantissa_bits) - (form.bias + form.mantissa_bits + 2 - width)
    index, shift = window // width + 3, window % width
    zero = cast(0, form.unsigned)
    high, low, carry, later_word = zero, zero, zero, zero
    while index + 1 > window // width:
        word = zero
        for position, candidate in static(enumerate(_WORDS[x.dtype])):
            word = select(index == position, candidate, word)
        limb = (word << shift) | (later_word >> width - shift)
        low, high = high, mantissa * limb + carry
        carry = _high_product(mantissa, limb) + (high < carry)
        index, later_word = index - 1, word
    return high, low


@exact
def _high_product(a: Any, b: Any) -> Any:
    """The upper word of the product of two unsigned words."""
    half = static(a.dtype.bitwidth // 2)
    mask = static((1 << half) - 1)
    middle = (a >> half) * (b & mask) + ((a & mask) * (b & mask) >> half)
    other_middle = (a & mask) * (b >> half) + (middle & mask)
    return (a >> half) * (b >> half) + (middle >> half) + (other_middle >> half)
