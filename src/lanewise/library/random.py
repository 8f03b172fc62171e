"""Random numbers of every dtype, made from 32 random bits at a time."""

from __future__ import annotations

import math
from typing import Any

from lanewise.extending import Decline, Literal, intrinsic, overload, register_jitable, signature
from lanewise.ir import ops
from lanewise.library.core import cast, sqrt, static
from lanewise.library.elementary import log
from lanewise.library.elementary.angles import reduce_moderate_angle
from lanewise.library.elementary.trigonometric import reduced_sine
from lanewise.library.matrices import Choice
from lanewise.types.resolution import defaults
from lanewise.types.scalars import Float, Integer, f16, f32, f64, i32, u32, u64

__all__ = ["randn", "random"]


def random(dtype: Any = float) -> Any:
    """A float that is uniform in [0, 1), or an integer that is uniform over its whole type."""
    raise TypeError("random can only be called in a kernel; in host scope, use numpy.random")


def randn(dt: Any = None) -> Any:
    """A float from the normal distribution with mean 0 and variance 1."""
    raise TypeError("randn can only be called in a kernel; in host scope, use numpy.random")


@overload(random)
def _random(dtype: Any = None) -> Choice:
    wanted = _requested(dtype)
    if isinstance(wanted, Float) and wanted.is_narrow:
        return Decline(f"a uniform {wanted} would often round to 1. Draw an f32, and convert it toward zero")
    if isinstance(wanted, Float):
        return lambda dtype=None: _uniform_float(wanted)
    if isinstance(wanted, Integer):
        return lambda dtype=None: _uniform_integer(wanted)
    return Decline("it needs a scalar dtype")


@overload(randn)
def _randn(dt: Any = None) -> Choice:
    wanted = _requested(dt)
    if not isinstance(wanted, Float):
        return Decline("it needs a float dtype")
    working = f32 if wanted is f16 else wanted.wide
    return lambda dt=None: cast(_normal(working), wanted)


def _requested(dtype: Any) -> Any:
    """The static value given for a dtype parameter, or None if a run-time value was."""
    if dtype in (None, Literal(None)):
        return defaults.fp
    return dtype.literal_value if isinstance(dtype, Literal) else None


@intrinsic
def _random_word(typingctx: Any) -> Any:
    def codegen(builder: Any, target: Any, args: Any, kwargs: Any) -> None:
        builder.store_var(target, builder.emit(ops.RANDOM, (), (u32,)).result)

    return signature(u32), codegen


@register_jitable
def _uniform_integer(dtype: Any) -> Any:
    if static(dtype.bitwidth == 64):
        return cast(cast(_random_word(), u64) << 32 | cast(_random_word(), u64), dtype)
    return cast(_random_word() >> 32 - dtype.bitwidth, dtype)


@register_jitable
def _uniform_float(dtype: Any) -> Any:
    """As many bits as the significand holds, so that nothing rounds up to 1."""
    if static(dtype is f64):
        return _fraction(f64, 26) + _fraction(f64, 27) * 2.0**-26
    return cast(_fraction(f32, 11 if static(dtype is f16) else 24), dtype)


@register_jitable
def _fraction(dtype: Any, bits: Any) -> Any:
    # Of all the integers, only an i32 converts to a float in one instruction on every processor.
    return cast(cast(_random_word() >> 32 - bits, i32), dtype) * 2.0**-bits


@register_jitable
def _normal(dtype: Any) -> Any:
    """Box and Muller's transform."""
    radius = sqrt(-2 * log(1 - _uniform_float(dtype)))
    quarters, r = reduce_moderate_angle(2 * math.pi * _uniform_float(dtype))
    return radius * reduced_sine(quarters, r)
