"""exp and tanh, by x = k ln 2 + r with |r| <= ln 2 / 2."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.library.core import bit_cast, static
from lanewise.library.elementary.formats import FORMATS, LN_2
from lanewise.library.elementary.primitives import (
    at_least,
    at_most,
    copysign,
    elementary,
    exact,
    fma,
    polynomial,
    to_bits,
)
from lanewise.types.scalars import f32, f64

LOG2_E = math.log2(math.e)

# (exp(r) - 1 - r) / r^2 for |r| <= ln 2 / 2
_EXPM1 = {
    f32: (0.49999997, 0.16666543, 0.0416672, 0.00836658, 0.0013882527),
    f64: (
        0.5000000000000006, 0.1666666666666669, 0.04166666666658095, 0.008333333333359842, 0.0013888888929826685,
        0.00019841269738016183, 2.480150723465185e-05, 2.7557415130356417e-06, 2.7625352183788247e-07,
        2.504656168918381e-08,
    ),
}  # fmt: skip

# Up to here, 2^k is the product of two floats. At the lower end both are zero, which spares a slow underflow.
EXP_LIMIT = {dtype: 2 * form.bias * math.log(2) for dtype, form in FORMATS.items()}

_TANH_IS_ONE = 20.0


@elementary(np.exp)
def exp(x: Any) -> Any:
    """e to the power `x`."""
    return exp_of_sum(x, -0.0)


@elementary(np.tanh)
def tanh(x: Any) -> Any:
    """The hyperbolic tangent."""
    form = static(FORMATS[x.dtype])
    exponent, r = _reduce(2 * at_most(abs(x), _TANH_IS_ONE), form.bias)
    scale = _power_of_two(exponent, x.dtype)
    expm1 = fma(scale, _expm1(r), scale - 1)
    return copysign(expm1 / (expm1 + 2), x)


@exact
def exp_of_sum(x: Any, correction: Any) -> Any:
    """exp(x + correction), for a correction of the size of a rounding error. Adding -0.0 costs nothing."""
    limit = static(EXP_LIMIT[x.dtype])
    exponents, r = _reduce(at_least(at_most(x, limit), -limit), 2 * FORMATS[x.dtype].bias)
    # Scaling in two steps lets the last product overflow, or round to a subnormal, as the true result does.
    first = exponents >> 1
    scale = _power_of_two(first, x.dtype)
    return fma(scale, _expm1(r + correction), scale) * _power_of_two(exponents - first, x.dtype)


@exact
def _reduce(x: Any, bias: Any) -> Any:
    """An integer whose low bits hold k + bias, and r."""
    shifter = static(FORMATS[x.dtype].shifter + bias)
    ln_2 = static(LN_2[x.dtype])
    shifted = fma(x, LOG2_E, shifter)
    k = shifted - shifter
    return to_bits(shifted), fma(k, -ln_2[1], fma(k, -ln_2[0], x))


@exact
def _power_of_two(biased_exponent: Any, dtype: Any) -> Any:
    return bit_cast(biased_exponent << FORMATS[dtype].mantissa_bits, dtype)


@exact
def _expm1(r: Any) -> Any:
    return fma(r * r, polynomial(r, _EXPM1[r.dtype]), r)
