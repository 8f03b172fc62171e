"""Logarithms, by x = 2^k (1 + f) with 1 + f within a factor sqrt(2) of 1.

With s = f / (2 + f), log(1 + f) = 2 atanh(s) = 2s + 2s^3 / 3 + ..., and s^2 <= 0.0295.
"""

from __future__ import annotations

import math
from math import inf, nan
from typing import Any

import numpy as np

from lanewise.library.core import bit_cast, cast, select, static
from lanewise.library.elementary.exponential import LOG2_E
from lanewise.library.elementary.formats import FORMATS, LN_2, TWO_THIRDS
from lanewise.library.elementary.primitives import elementary, exact, fma, polynomial, rarely, to_bits
from lanewise.types.scalars import f32, f64

_SQRT_HALF = math.sqrt(0.5)

# (2 atanh(s) - 2s) / s^3, in s^2 <= 0.0295
_FROM_CUBE = {
    f32: (0.66666776, 0.3997758, 0.29870927),
    f64: (
        0.6666666666666734, 0.39999999999416525, 0.2857142874207113, 0.22222198599292817, 0.18183563209927112,
        0.153140743374729, 0.14795750397565718,
    ),
}  # fmt: skip

# (2 atanh(s) - 2s - 2s^3 / 3) / s^5, in s^2 <= 0.0295
_FROM_FIFTH_POWER = {
    f32: (0.40000153, 0.2854709, 0.23419634),
    f64: (
        0.40000000000002256, 0.28571428570099594, 0.2222222251992005, 0.1818178436735253, 0.15386757321167824,
        0.1325681796683723, 0.13196326849570228,
    ),
}  # fmt: skip


@elementary(np.log)
def log(x: Any) -> Any:
    """The natural logarithm."""
    k, f = _reduce(x)
    return fma(k, LN_2[x.dtype][0], _log1p(f))


@elementary(np.log2)
def log2(x: Any) -> Any:
    """The logarithm to base 2, which is exact for powers of two."""
    k, f = _reduce(x)
    return fma(_log1p(f), LOG2_E, k)


@exact
def extended_log(x: Any) -> Any:
    """log(x) as the sum of two floats, for a finite positive `x`.

    A power magnifies the error by up to the logarithm of the largest float, so this is good to 12 more bits than `log`.
    """
    ln_2 = static(LN_2[x.dtype])
    two_thirds = static(TWO_THIRDS[x.dtype])
    k, f = _reduce(x)
    s = f / (2 + f)
    square = s * s
    cube = square * s
    cube_error = fma(fma(s, s, -square), s, fma(square, s, -cube))
    # Rounding s moves 2 atanh(s) by the remainder of the division over 1 + s.
    remainder = fma(-s, f, fma(s, -2, f))
    low = fma(-s, remainder, remainder) * fma(square, fma(s, s, 1), 1)
    low = fma(cube_error, two_thirds[0], fma(k, ln_2[1], low))
    low = fma(cube, fma(square, polynomial(square, _FROM_FIFTH_POWER[x.dtype]), two_thirds[1]), low)

    series = fma(cube, two_thirds[0], s + s)
    series_error = fma(cube, two_thirds[0], (s + s) - series)
    high = fma(k, ln_2[0], series)
    high_error = fma(k, ln_2[0], -high) + series
    return high, (high_error + series_error) + low


@exact
def _reduce(x: Any) -> Any:
    """k and f, both as floats. f is always finite. Where the logarithm is not, k is that logarithm."""
    form = static(FORMATS[x.dtype])
    k, f = _reduce_normal(x)
    if rarely(not ((x >= form.smallest_normal) & (x < inf))):
        k, f = _reduce_normal(x * 2.0**form.mantissa_bits)
        k = select((x > 0) & (x < inf), k - form.mantissa_bits, select(x == 0, -inf, select(x < 0, nan, x)))
    return k, f


@exact
def _reduce_normal(x: Any) -> Any:
    form = static(FORMATS[x.dtype])
    # Moving the bits up carries into the exponent where the mantissa passes sqrt(2).
    lowest = to_bits(cast(_SQRT_HALF, x.dtype))
    bits = to_bits(x) + (to_bits(cast(1, x.dtype)) - lowest)
    shifted = bit_cast((bits >> form.mantissa_bits) | to_bits(cast(form.shifter, x.dtype)), x.dtype)
    return shifted - (form.shifter + form.bias), bit_cast((bits & form.mantissa_mask) + lowest, x.dtype) - 1


@exact
def _log1p(f: Any) -> Any:
    # Writing 2s as f - sf keeps the rounding of s out of the leading term.
    s = f / (2 + f)
    square = s * s
    return fma(s, fma(square, polynomial(square, _FROM_CUBE[f.dtype]), -f), f)
