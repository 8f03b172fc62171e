"""The small functions of shading languages. Each body serves both kernels and host scope."""

from __future__ import annotations

from math import pi
from typing import Any

from lanewise.extending import register_jitable
from lanewise.library.core import floor, maximum, minimum, select, sqrt

__all__ = [
    "clamp", "cross", "degrees", "distance", "dot", "fract", "length", "mix", "mod", "normalize", "radians", "reflect",
    "refract", "sign", "smoothstep", "step",
]  # fmt: skip


@register_jitable
def clamp(x: Any, xmin: Any, xmax: Any) -> Any:
    """`x`, moved into [xmin, xmax]."""
    return minimum(maximum(x, xmin), xmax)


@register_jitable
def mix(x: Any, y: Any, a: Any) -> Any:
    """The point at fraction `a` of the way from `x` to `y`."""
    return x * (1.0 - a) + y * a


@register_jitable
def step(edge: Any, x: Any) -> Any:
    """1.0 from `edge` upward, and 0.0 below."""
    return (x >= edge) * 1.0


@register_jitable
def smoothstep(edge0: Any, edge1: Any, x: Any) -> Any:
    """Rises from 0.0 at `edge0` to 1.0 at `edge1`, with no slope at either."""
    t = clamp((x - edge0) / (edge1 - edge0), 0.0, 1.0)
    return t * t * (3.0 - 2.0 * t)


@register_jitable
def fract(x: Any) -> Any:
    """How far `x` is above its floor."""
    return x - floor(x)


@register_jitable
def mod(x: Any, y: Any) -> Any:
    """x - y * floor(x / y), which is cheaper than `%` but loses digits when the quotient is large."""
    return x - y * floor(x / y)


@register_jitable
def sign(x: Any) -> Any:
    """1.0 or -1.0 by the sign of `x`, and 0.0 for zero or NaN."""
    return (x > 0) * 1.0 - (x < 0)


@register_jitable
def radians(x: Any) -> Any:
    """An angle in degrees, in radians."""
    return x * (pi / 180)


@register_jitable
def degrees(x: Any) -> Any:
    """An angle in radians, in degrees."""
    return x * (180 / pi)


@register_jitable
def length(x: Any) -> Any:
    """The Euclidean length of a vector."""
    return x.norm()


@register_jitable
def distance(x: Any, y: Any) -> Any:
    """The Euclidean distance between two points."""
    return (x - y).norm()


@register_jitable
def normalize(v: Any) -> Any:
    """The unit vector along `v`."""
    return v.normalized()


@register_jitable
def dot(x: Any, y: Any) -> Any:
    """The dot product of two vectors."""
    return x.dot(y)


@register_jitable
def cross(x: Any, y: Any) -> Any:
    """The cross product, which in two dimensions is a scalar."""
    return x.cross(y)


@register_jitable
def reflect(x: Any, n: Any) -> Any:
    """The direction `x`, mirrored in a surface with the unit normal `n`."""
    return x - 2.0 * x.dot(n) * n


@register_jitable
def refract(x: Any, n: Any, eta: Any) -> Any:
    """The unit direction `x` after it crosses a surface with the unit normal `n`, or zeros if it is wholly reflected.

    `eta` is the refractive index before the surface over that behind it.
    """
    incidence = x.dot(n)
    square = 1.0 - eta * eta * (1.0 - incidence * incidence)
    return select(square < 0, 0.0, eta * x - (eta * incidence + sqrt(abs(square))) * n)
