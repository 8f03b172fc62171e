"""`//` and `%` of floats with Python's meaning."""

from __future__ import annotations

import operator
from typing import Any

from lanewise.extending import overload
from lanewise.library.core import floor, select, static
from lanewise.library.elementary.formats import FORMATS
from lanewise.library.elementary.primitives import (
    Function,
    copysign,
    exact,
    flip_sign,
    fma,
    in_precision,
    rarely,
    to_bits,
    trunc,
)
from lanewise.types.scalars import Float


@overload(operator.floordiv)
def _float_floor_division(x1: Any, x2: Any) -> Function | None:
    return in_precision(x1, _floor_divide, arity=2) if isinstance(x1, Float) else None


@overload(operator.mod)
def _float_modulo(x1: Any, x2: Any) -> Function | None:
    return in_precision(x1, _modulo, arity=2) if isinstance(x1, Float) else None


@exact
def _floor_divide(x: Any, y: Any) -> Any:
    quotient, _, overshoots = _divide(x, y)
    has_integer_below = abs(quotient) <= 2.0 ** (FORMATS[x.dtype].mantissa_bits + 1)
    return quotient - select(overshoots & has_integer_below, 1, x - x)  # an infinite dividend gives NaN


@exact
def _modulo(x: Any, y: Any) -> Any:
    safe_quotient = static(2.0 ** FORMATS[x.dtype].mantissa_bits)
    if rarely((abs(x) > abs(y) * safe_quotient) & (y != 0)):
        # Long division, in digits that fit a float. Each step takes off a multiple of y, exactly.
        step = abs(y)
        while step * safe_quotient < abs(x):
            step *= safe_quotient
        while step > abs(y):
            x = fma(-trunc(x / step), step, x)
            step /= safe_quotient
    _, remainder, overshoots = _divide(x, y)
    return copysign(select(overshoots, remainder + y, remainder), y)


@exact
def _divide(x: Any, y: Any) -> Any:
    """A whole quotient, its remainder, and whether it is one too large because x / y rounded up to an integer."""
    quotient = floor(x / y)
    remainder = select(quotient == 0, x, fma(-quotient, y, x))  # y may be infinite
    return quotient, remainder, flip_sign(remainder, to_bits(y)) < 0
