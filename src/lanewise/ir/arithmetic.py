"""The exact meaning of the scalar operations that Python does not have as they are."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.types.scalars import Boolean, Float, Integer, Scalar, f64


def divide(_: Float, a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def truncated_quotient(_: Integer, a: int, b: int) -> int:
    size = abs(a) // (abs(b) or 1)
    return size if (a < 0) == (b < 0) else -size


def minimum(_: Scalar, a: float, b: float) -> float:
    return b if b < a or a != a else a


def maximum(_: Scalar, a: float, b: float) -> float:
    return b if b > a or a != a else a


def shift_count(dtype: Integer, count: int) -> int:
    """A negative or oversized count shifts every bit out."""
    return count if 0 <= count < dtype.bitwidth else dtype.bitwidth


def unsigned(dtype: Integer, a: int) -> int:
    return a % (1 << dtype.bitwidth)


def rounding(to_integer: Callable[[float], int]) -> Callable[[Float, float], float]:
    return lambda _, a: math.copysign(to_integer(a), a) if math.isfinite(a) else a


def fused_multiply_add(dtype: Float, a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    return _round_once(dtype, a, b, c)


def convert(source: Scalar, target: Scalar, a: Any) -> Any:
    if isinstance(target, Boolean):
        return a != 0
    if isinstance(target, Integer):
        return int(a) if math.isfinite(a) else 0
    assert isinstance(target, Float)
    return _round_once(target, a, 1, 0) if isinstance(source, Integer) else a


def reinterpret(source: Scalar, target: Scalar, a: Any) -> Any:
    return np.array(a, source.numpy).view(target.numpy).item()


def _round_once(dtype: Float, a: float, b: float, c: float) -> float:
    """A Python float that wraps to the value of `dtype` nearest to the exact `a * b + c`."""
    from fractions import Fraction  # it brings `decimal`, which a warm start does without

    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        nearest = float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
    # Rounding to the odd neighbour first makes the second, narrower rounding harmless.
    if dtype is not f64 and nearest != exact and nearest / math.ulp(nearest) % 2 == 0:
        return math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
    return nearest
