"""Python's `math` module, `round` and `divmod`, on run-time scalars."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from lanewise.extending import operation
from lanewise.frontend import calls, conversions
from lanewise.frontend.overloads import Decline, lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, is_scalar, is_static, map_leaves
from lanewise.ir import ops
from lanewise.library import core, elementary
from lanewise.library.core import cast, select, sqrt
from lanewise.library.elementary import atan2, exp, isinf, log, tanh
from lanewise.library.elementary.error_function import erf, erfc
from lanewise.library.elementary.primitives import copysign, exact, trunc
from lanewise.types import Float, f32, f64

Function = Callable[..., Any]


def _of_floats(function: Function, implementation: Function, arity: int = 1) -> None:
    @lowers(function)
    def lowering(tracer: Tracer, *args: Item, **kwargs: Item) -> Item:
        if is_static((args, kwargs)):
            return calls.call_python(tracer, function, args, kwargs)
        if kwargs or len(args) != arity or not all(map(is_scalar, args)):
            return Decline(f"at run time it takes {'one number' if arity == 1 else 'two numbers'}")
        dtype = tracer.rules.numerics.floating([conversions.operand_type(tracer, [arg]) for arg in args])
        working = f32 if dtype.bitwidth < 32 else dtype
        result = calls.call(tracer, implementation, *(conversions.scalar(tracer, arg, working) for arg in args))
        return map_leaves(result, lambda value: tracer.builder.cast(value, dtype) if value.type is working else value)


def _to_integer(function: Function, rounding: Function) -> None:
    @lowers(function)
    def lowering(tracer: Tracer, *args: Item, **kwargs: Item) -> Item:
        if is_static((args, kwargs)):
            return calls.call_python(tracer, function, args, kwargs)
        if kwargs or len(args) != 1 or not is_scalar(args[0]):
            return Decline("at run time it takes one number")
        if isinstance(args[0].type, Float):
            return calls.call(tracer, int, calls.call(tracer, rounding, *args))
        return calls.operate(tracer, operator.pos, *args)


@lowers(divmod)
def _divmod(tracer: Tracer, a: Item, b: Item) -> tuple[Item, Item]:
    return calls.operate(tracer, operator.floordiv, a, b), calls.operate(tracer, operator.mod, a, b)


@exact
def _expm1(x: Any) -> Any:
    """Near zero, exp(x) - 1 = 2t / (1 - t) with t = tanh(x / 2) cancels nothing."""
    t = tanh(x / 2)
    return select(abs(x) < 1e-20, x, select(abs(x) < 0.7, 2 * t / (1 - t), exp(x) - 1))


@exact
def _log1p(x: Any) -> Any:
    """The quotient makes up for the rounding of 1 + x."""
    u = 1 + x
    return select(u == 1 or x == math.inf, x, log(u) * (x / (u - 1)))


@exact
def _half_exp(x: Any) -> Any:
    """exp(x) / 2, which overflows later than exp(x) does."""
    root = exp(x / 2)
    return root / 2 * root


@exact
def _sinh(x: Any) -> Any:
    e = _expm1(abs(x))
    return copysign(select(abs(x) > 20, _half_exp(abs(x)), (e + e / (e + 1)) / 2), x)


@exact
def _cosh(x: Any) -> Any:
    e = exp(abs(x))
    return select(abs(x) > 20, _half_exp(abs(x)), (e + 1 / e) / 2)


@exact
def _asinh(x: Any) -> Any:
    a = abs(x)
    return copysign(select(a > 1e9, log(a) + math.log(2), _log1p(a + a * a / (1 + sqrt(1 + a * a)))), x)


@exact
def _acosh(x: Any) -> Any:
    t = x - 1
    return select(x > 1e9, log(x) + math.log(2), _log1p(t + sqrt(t) * sqrt(t + 2)))


@exact
def _atanh(x: Any) -> Any:
    return copysign(_log1p(2 * abs(x) / (1 - abs(x))) / 2, x)


@exact
def _hypot(x: Any, y: Any) -> Any:
    """The squares of f32s fit an f64. Those of f64s do after scaling by a power of two."""
    a, b = abs(cast(x, f64)), abs(cast(y, f64))
    scale = cast(1, f64)
    if core.static(x.dtype is not f32):
        scale = select(max(a, b) > 1e150, 2.0**-600 * scale, select(max(a, b) < 1e-150, 2.0**600 * scale, scale))
    length = sqrt((a * scale) ** 2 + (b * scale) ** 2) / scale
    return cast(select(isinf(x) or isinf(y), math.inf, length), x.dtype)


@exact
def _fmod(x: Any, y: Any) -> Any:
    return copysign(abs(x) % abs(y), x)


@exact
def _modf(x: Any) -> Any:
    return copysign(select(isinf(x), 0, x - trunc(x)), x), trunc(x)


@exact
def _atan(x: Any) -> Any:
    return atan2(x, 1)


@exact
def _exp2(x: Any) -> Any:
    return 2**x


@exact
def _log10(x: Any) -> Any:
    return log(x) / math.log(10)


@exact
def _degrees(x: Any) -> Any:
    return x * (180 / math.pi)


@exact
def _radians(x: Any) -> Any:
    return x * (math.pi / 180)


@exact
def _isfinite(x: Any) -> Any:
    return abs(x) < math.inf


for _name in "acos", "asin", "cos", "exp", "isinf", "isnan", "log", "log2", "sin", "tan", "tanh":
    _of_floats(getattr(math, _name), getattr(elementary, _name))
for _own in _acosh, _asinh, _atan, _atanh, _cosh, _degrees, _exp2, _expm1, _isfinite, _log1p, _log10, _radians, _sinh:
    _of_floats(getattr(math, _own.__name__.lstrip("_")), _own)
_of_floats(math.erf, erf)
_of_floats(math.erfc, erfc)
_of_floats(math.modf, _modf)
_of_floats(math.sqrt, sqrt)
_of_floats(math.fabs, abs)
_of_floats(math.atan2, atan2, arity=2)
_of_floats(math.copysign, copysign, arity=2)
_of_floats(math.fmod, _fmod, arity=2)
_of_floats(math.hypot, _hypot, arity=2)
_of_floats(math.pow, pow, arity=2)
_to_integer(math.floor, core.floor)
_to_integer(math.ceil, core.ceil)
_to_integer(math.trunc, trunc)
_to_integer(round, operation(ops.ROUND_EVEN))
