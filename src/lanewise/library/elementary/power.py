"""Powers of floats, with C's special cases. A static exponent takes the cheapest form that is accurate enough."""

from __future__ import annotations

import operator
from math import inf, nan
from typing import Any

import numpy as np

from lanewise.extending import Literal, overload, register_jitable
from lanewise.library.core import cast, floor, select, sqrt, static
from lanewise.library.elementary.exponential import EXP_LIMIT, exp_of_sum
from lanewise.library.elementary.logarithm import extended_log
from lanewise.library.elementary.primitives import Function, copysign, elementary, exact, fma, in_precision, rarely
from lanewise.types.scalars import Float

_PLAIN_EXPONENTS = range(-3, 7)  # for others, the roundings of the products add up to more than 4 ulp
_CORRECTED_EXPONENTS = range(-64, 65)  # for others, the general form is about as short
_ROOT_EXPONENTS = (-1.5, -0.5, 0.5, 1.5, 2.5, 3.5)


@elementary(lambda x: 1 / np.sqrt(x))
def rsqrt(x: Any) -> Any:
    """The reciprocal of the square root."""
    return 1 / sqrt(x)


@overload(operator.pow, prefer_literal=True)
def _float_power(x1: Any, x2: Any) -> Function | None:
    if not isinstance(x1, Float):
        return None
    return in_precision(x1, _static_power(x2.literal_value) if isinstance(x2, Literal) else _power, arity=2)


def _static_power(exponent: float) -> Function:
    if exponent in _PLAIN_EXPONENTS:
        return exact(lambda x, _: _plain_power(x, int(exponent)))
    if exponent in _CORRECTED_EXPONENTS:
        return exact(lambda x, _: _corrected_power(x, int(exponent)))
    if exponent in _ROOT_EXPONENTS:
        return exact(lambda x, _: _root_power(x, exponent))
    return _power


@exact
def _power(x: Any, y: Any) -> Any:
    log_high, log_low = extended_log(abs(x))
    tail = y * log_low
    product = fma(y, log_high, tail)
    error = fma(y, log_high, -product) + tail
    result = exp_of_sum(product, select(abs(product) < EXP_LIMIT[x.dtype], error, 0))
    if rarely(not ((x > 0) & (x < inf) & (abs(y) < inf))):
        result = _special_power(x, y, result)
    return result


@register_jitable(fastmath=False, inline="always")  # zero bases are too common to go a lane at a time
def _special_power(x: Any, y: Any, magnitude: Any) -> Any:
    """x^y, given a magnitude that is right if both are finite and x is not zero."""
    base = abs(x)
    is_ordinary = (base > 0) & (base < inf)
    growth = (base - 1) * y
    limit = select(growth < 0, 0, growth * inf)
    result = select(is_ordinary & (abs(y) < inf), magnitude, limit)
    result = select((y == 0) | (base == 1), 1, result)
    is_whole = floor(y) == y
    is_odd = is_whole & (2 * floor(0.5 * y) != y)
    return select(is_odd, copysign(result, x), select(is_ordinary & (x < 0) & (not is_whole), nan, result))


@exact
def _plain_power(x: Any, n: Any) -> Any:
    if static(n < 0):
        return _plain_power(1 / x, -n)
    if static(n == 0):
        return cast(1, x.dtype)
    result = x
    for squares in static(_steps(n)):
        result *= result if static(squares) else x
    return result


@exact
def _corrected_power(x: Any, n: Any) -> Any:
    """Repeated squaring that carries the rounding errors along. The power so far is always a * b + error."""
    base = 1 / x if static(n < 0) else x
    a, b, error = base, base, cast(-0.0, x.dtype)
    for squares in static(_steps(abs(n))[1:]):
        high = a * b
        low = fma(a, b, -high) + error
        a, b = high, high if static(squares) else base
        error = low * (high + high if static(squares) else base)
    if static(n < 0):
        error = fma(a * (fma(base, x, -1) * n), b, error)
    result = fma(a, b, select(abs(error) < inf, error, 0))
    return copysign(result, x) if static(n % 2) else result


def _steps(n: int) -> tuple[bool, ...]:
    """How to get from x to x^n: True squares, and False multiplies by x."""
    if n == 1:
        return ()
    return (*_steps(n - 1), False) if n % 2 else (*_steps(n // 2), True)


@exact
def _root_power(x: Any, exponent: Any) -> Any:
    base = abs(x)
    root = select(x == -inf, inf, abs(sqrt(x)))
    if static(exponent > 0):
        return root * _plain_power(base, int(exponent))
    if static(exponent == -0.5):
        return 1 / root
    # Scaled towards 1, the divisor is a normal number whenever the quotient is finite and not zero.
    scale = select(base > 1, cast(2.0**-64, x.dtype), 2.0**64)
    return scale / (scale * base * root)
