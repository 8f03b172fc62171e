"""`lw.math`: vector types and functions with the names that shading languages give them."""

from __future__ import annotations

from collections.abc import Callable
from math import e, inf, nan, pi

from lanewise.extending import operation
from lanewise.ir import ops
from lanewise.library.core import ceil, floor, sqrt
from lanewise.library.core import maximum as max
from lanewise.library.core import minimum as min
from lanewise.library.core import power as pow
from lanewise.library.elementary import acos, asin, atan2, cos, exp, isinf, isnan, log, log2, round, sin, tan, tanh
from lanewise.library.shading import (
    clamp,
    cross,
    degrees,
    distance,
    dot,
    fract,
    length,
    mix,
    mod,
    normalize,
    radians,
    reflect,
    refract,
    sign,
    smoothstep,
    step,
)  # fmt: skip
from lanewise.types.matrices import matrix_type
from lanewise.types.resolution import DeferredType, defaults
from lanewise.types.scalars import Scalar, integer

__all__ = [
    "acos", "asin", "atan2", "ceil", "clamp", "clz", "cos", "cross", "degrees", "distance", "dot", "e", "exp", "floor",
    "fract", "inf", "isinf", "isnan", "ivec2", "ivec3", "ivec4", "length", "log", "log2", "mat2", "mat3", "mat4", "max",
    "min", "mix", "mod", "nan", "normalize", "pi", "popcnt", "pow", "radians", "reflect", "refract", "round", "sign",
    "sin", "smoothstep", "sqrt", "step", "tan", "tanh", "uvec2", "uvec3", "uvec4", "vec2", "vec3", "vec4",
]  # fmt: skip

popcnt = operation(ops.POPCOUNT)
clz = operation(ops.LEADING_ZEROS)


def _family(prefix: str, ndim: int, dtype: Callable[[], Scalar]) -> list[DeferredType]:
    """The types of sizes 2, 3 and 4. They are usually imported before `init` has set the defaults that they follow."""

    def member(size: int) -> DeferredType:
        return DeferredType(f"{prefix}{size}", lambda: matrix_type((size,) * ndim, dtype()))

    return [member(size) for size in (2, 3, 4)]


vec2, vec3, vec4 = _family("vec", 1, lambda: defaults.fp)
ivec2, ivec3, ivec4 = _family("ivec", 1, lambda: defaults.ip)
uvec2, uvec3, uvec4 = _family("uvec", 1, lambda: integer(defaults.ip.bitwidth, signed=False))
mat2, mat3, mat4 = _family("mat", 2, lambda: defaults.fp)
