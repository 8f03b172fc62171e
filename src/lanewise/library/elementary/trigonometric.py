"""sin, cos and tan. For one argument they differ only in their last few operations, and share the rest."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.library.core import select
from lanewise.library.elementary.angles import reduce_angle
from lanewise.library.elementary.primitives import elementary, exact, flip_sign, fma, polynomial, to_bits
from lanewise.types.scalars import f32, f64

# (sin(r) - r) / r^3 and (cos(r) - 1) / r^2, in r^2, for |r| <= 0.83 in f32 and 0.788 in f64
_SINE = {
    f32: (-0.1666665, 0.008331838, -0.0001947334),
    f64: (
        -0.1666666666666663, 0.00833333333332181, -0.00019841269829319055, 2.7557313521412033e-06,
        -2.5050731313800168e-08, 1.589523676245613e-10,
    ),
}  # fmt: skip
_COSINE = {
    f32: (-0.5, 0.041666638, -0.0013886951, 2.4392224e-05),
    f64: (
        -0.5, 0.04166666666666659, -0.0013888888888872186, 2.4801587288295393e-05, -2.7557314015127885e-07,
        2.0875678086437716e-09, -1.135733685785956e-11,
    ),
}  # fmt: skip


@elementary(np.sin)
def sin(x: Any) -> Any:
    """The sine of an angle in radians."""
    quarters, r = reduce_angle(abs(x))
    return flip_sign(reduced_sine(quarters, r), to_bits(x))


@elementary(np.cos)
def cos(x: Any) -> Any:
    """The cosine of an angle in radians."""
    quarters, r = reduce_angle(abs(x))
    return reduced_sine(quarters + 1, r)


@elementary(np.tan)
def tan(x: Any) -> Any:
    """The tangent of an angle in radians."""
    quarters, r = reduce_angle(abs(x))
    sine, cosine = _sine_and_cosine(r)
    is_odd = _is_odd(quarters)
    ratio = select(is_odd, cosine, sine) / select(is_odd, sine, cosine)
    return flip_sign(ratio, to_bits(x) ^ (quarters << x.dtype.bitwidth - 1))


@exact
def reduced_sine(quarters: Any, r: Any) -> Any:
    """The sine of an angle as `reduce_angle` gives it."""
    sine, cosine = _sine_and_cosine(r)
    return flip_sign(select(_is_odd(quarters), cosine, sine), quarters << r.dtype.bitwidth - 2)


@exact
def _sine_and_cosine(r: Any) -> Any:
    square = r * r
    sine = fma(square * r, polynomial(square, _SINE[r.dtype]), r)
    return sine, fma(square, polynomial(square, _COSINE[r.dtype]), 1)


@exact
def _is_odd(quarters: Any) -> Any:
    return (quarters & 1) != 0
