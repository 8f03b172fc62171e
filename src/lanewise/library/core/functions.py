"""The functions of scalars that are single ops. They also work in host scope, where static values are folded."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.frontend import calls, conversions, host
from lanewise.frontend.overloads import Decline, Operands, lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, is_number, is_scalar, is_static, leaves
from lanewise.ir import functors, ops
from lanewise.ir.nodes import Elementwise, Value
from lanewise.library.core.casts import cast
from lanewise.tensors import Matrix, Vector, packed
from lanewise.types import Float, u1
from lanewise.types.promotion import counting


def on_host(ufunc: Callable[..., Any], *operands: Any) -> Any:
    """A NumPy function of Python numbers, vectors and matrices. It gives one of these, and never warns."""
    if any(isinstance(operand, packed.Array) for operand in operands):
        raise TypeError("this function takes numbers, vectors and matrices, and not an Array: use its `to_vector()`")
    with np.errstate(all="ignore"):
        result = np.asarray(ufunc(*map(np.asarray, operands)))
    if any(isinstance(operand, Matrix) for operand in operands):
        return (Vector if result.ndim == 1 else Matrix)(result.tolist())
    return result if result.ndim else result.item()


def sqrt(x: Any) -> Any:
    """The square root."""
    return on_host(np.sqrt, x * 1.0)


def absolute(x: Any) -> Any:
    """The absolute value."""
    return abs(x)


def power(base: Any, exponent: Any) -> Any:
    """`base ** exponent`."""
    return base**exponent


def floor(x: Any, dtype: Any = None) -> Any:
    """The largest whole number that is not above `x`, as a float unless a dtype is given."""
    return on_host(np.floor, x) if dtype is None else cast(floor(x), dtype)


def ceil(x: Any, dtype: Any = None) -> Any:
    """The smallest whole number that is not below `x`, as a float unless a dtype is given."""
    return on_host(np.ceil, x) if dtype is None else cast(ceil(x), dtype)


def minimum(*values: Any) -> Any:
    """The smallest of two or more values. A NaN loses to a number."""
    return functools.reduce(functools.partial(_extremum, np.fmin, functors.minimum), values)


def maximum(*values: Any) -> Any:
    """The largest of two or more values. A NaN loses to a number."""
    return functools.reduce(functools.partial(_extremum, np.fmax, functors.maximum), values)


def _extremum(ufunc: np.ufunc, functor: functors.Functor, a: Any, b: Any) -> Any:
    is_packed = isinstance(a, packed.Array) or isinstance(b, packed.Array)
    return packed.apply(functor, a, b) if is_packed else on_host(ufunc, a, b)


def select(cond: Any, x1: Any, x2: Any) -> Any:
    """`x1` where `cond` holds and `x2` elsewhere. All three are evaluated."""
    return on_host(np.where, cond, x1, x2)


@lowers(sqrt, elementwise=Operands.FLOAT)
def _sqrt(tracer: Tracer, x: Value) -> Value:
    return tracer.builder.apply(ops.SQRT, x)


@lowers(abs, absolute, elementwise=Operands.ANY)
def _absolute(tracer: Tracer, x: Value) -> Value:
    return x if x.type is u1 else tracer.builder.apply(ops.ABS, tracer.builder.cast(x, counting(x.dtype)))


@lowers(pow, power)
def _power(tracer: Tracer, base: Item, exponent: Item) -> Item:
    return calls.operate(tracer, operator.pow, base, exponent)


@lowers(select, elementwise=Operands.ANY)
def _select(tracer: Tracer, cond: Item, x1: Item, x2: Item) -> Value:
    return conversions.choose(tracer, conversions.condition(tracer, cond), x1, x2)


def _lower_rounding(function: Callable[..., Any], kind: Elementwise) -> None:
    @lowers(function)
    def to_whole_number(tracer: Tracer, x: Item, dtype: Item = None) -> Item:
        def on_scalar(item: Item) -> Item:
            return host.apply(tracer, function, item) if is_number(item) else tracer.builder.apply(kind, item)

        if not (conversions.is_numeric(x) and (is_static(x) or isinstance(x.dtype, Float))):
            return Decline("it takes floats")
        whole = conversions.broadcast(tracer, on_scalar, x)
        return whole if host.pin(tracer, dtype) is None else calls.call(tracer, cast, whole, dtype)


def _lower_extremum(builtin: Any, function: Callable[..., Any], kind: Elementwise, on_booleans: Elementwise) -> None:
    def of_two(tracer: Tracer, a: Item, b: Item) -> Item:
        if is_number(a) and is_number(b):
            return host.apply(tracer, function, a, b)
        a, b = conversions.promoted(tracer, (a, b))
        return tracer.builder.apply(on_booleans if a.type is u1 else kind, a, b)

    @lowers(builtin, function)
    def extremum(tracer: Tracer, *values: Item, **options: Item) -> Item:
        if is_static(values) and (len(values) == 1 or options or not all(map(conversions.is_numeric, values))):
            return host.apply(tracer, builtin, *values, **options)
        if options or (len(values) == 1 and is_scalar(values[0])) or not all(map(is_scalar, leaves(values))):
            return Decline("it takes two or more numbers, vectors or matrices")
        items = host.elements(tracer, values[0]) if len(values) == 1 else values
        return functools.reduce(
            functools.partial(conversions.broadcast, tracer, functools.partial(of_two, tracer)), items
        )


_lower_rounding(floor, ops.FLOOR)
_lower_rounding(ceil, ops.CEIL)
_lower_extremum(min, minimum, ops.MIN, ops.AND)
_lower_extremum(max, maximum, ops.MAX, ops.OR)
