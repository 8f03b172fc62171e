"""asin, acos and atan2."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.library.core import bit_cast, cast, select, sqrt, static
from lanewise.library.elementary.formats import FORMATS, HALF_PI
from lanewise.library.elementary.primitives import copysign, elementary, exact, fma, polynomial
from lanewise.types.scalars import f32, f64

# (asin(s) - s) / s^3, in s^2 <= 1/4
_ARCSINE = {
    f32: (0.16666754, 0.07495252, 0.04547604, 0.024152096, 0.042211782),
    f64: (
        0.16666666666665383, 0.07500000000342934, 0.04464285682355729, 0.030381959328496973, 0.022371753584695345,
        0.017359770241075465, 0.013884606385415957, 0.01217323216234555, 0.006511033531459153, 0.019573485442713538,
        -0.016293538459647077, 0.031958692298859476,
    ),
}  # fmt: skip

# (atan(t) - t) / t^3, in t^2 <= 1
_ARCTANGENT = {
    f32: (-0.33333153, 0.19993767, -0.14211002, 0.10665768, -0.07551652, 0.043204583, -0.016363064, 0.002919381),
    f64: (
        -0.3333333333333307, 0.19999999999951754, -0.1428571428258824, 0.11111111007343738, -0.09090907007791266,
        0.07692279888490537, -0.06666404417730071, 0.058805297645760334, -0.052535265517659656, 0.04722347487731739,
        -0.042192410878378786, 0.036643105980675515, -0.029905657291530743, 0.021986961612014553,
        -0.01390246230774193, 0.0071977979926359245, -0.0028855611938754504, 0.0008315413098546904,
        -0.00015220692974408448, 1.3229554686753953e-05,
    ),
}  # fmt: skip


@elementary(np.arcsin)
def asin(x: Any) -> Any:
    """The angle in [-pi / 2, pi / 2] whose sine is `x`."""
    is_steep, angle = _folded_arcsine(x)
    return copysign(select(is_steep, fma(angle, -2, HALF_PI[x.dtype][0]), angle), x)


@elementary(np.arccos)
def acos(x: Any) -> Any:
    """The angle in [0, pi] whose cosine is `x`."""
    half_pi = static(HALF_PI[x.dtype][0])
    is_steep, angle = _folded_arcsine(x)
    steep = select(x < 0, fma(angle, -2, 2 * half_pi), angle + angle)
    return select(is_steep, steep, half_pi - copysign(angle, x))


@elementary(np.arctan2)
def atan2(x1: Any, x2: Any) -> Any:
    """The angle in [-pi, pi] of the point whose y is `x1` and whose x is `x2`."""
    half_pi = static(HALF_PI[x1.dtype][0])
    rise, run = abs(x1), abs(x2)
    is_steep = rise > run
    slope = select(is_steep, run, rise) / select(is_steep, rise, run)
    slope = select(rise == run, cast(run > 0, run.dtype), slope)  # for two zeros or two infinities
    square = slope * slope
    angle = fma(square * slope, polynomial(square, _ARCTANGENT[run.dtype]), slope)
    angle = select(is_steep, half_pi - angle, angle)
    points_left = bit_cast(x2, FORMATS[run.dtype].signed) < 0
    return copysign(select(points_left, 2 * half_pi - angle, angle), x1)


@exact
def _folded_arcsine(x: Any) -> Any:
    """Whether |x| > 1/2, and then acos|x| / 2, or else asin|x|. Either is the arcsine of at most 1/2."""
    size = abs(x)
    is_steep = size > 0.5
    square = select(is_steep, fma(size, -0.5, 0.5), size * size)
    sine = select(is_steep, sqrt(square), size)
    return is_steep, fma(square * sine, polynomial(square, _ARCSINE[x.dtype]), sine)
