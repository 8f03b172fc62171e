"""The operators and functors of packed arrays. They work element by element on one type, and never promote."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

from lanewise.errors import KernelTypeError
from lanewise.frontend import conversions, host, packed, places
from lanewise.frontend.overloads import Decline, lowers
from lanewise.frontend.packed import is_packed
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import RUN_TIME, Item, describe, is_number, is_scalar
from lanewise.ir import functors
from lanewise.ir.functors import Functor
from lanewise.ir.nodes import Value
from lanewise.library import core
from lanewise.library.elementary import rsqrt
from lanewise.library.packed.registering import Function, for_arrays
from lanewise.tensors import packed as on_host
from lanewise.types import Integer, ValueType
from lanewise.types.packed import PackedArray, check_literal, element_of, operands_type


def plus(a: Any, b: Any) -> Any:
    return on_host.apply(functors.plus, a, b)


def minus(a: Any, b: Any) -> Any:
    return on_host.apply(functors.minus, a, b)


def multiplies(a: Any, b: Any) -> Any:
    return on_host.apply(functors.multiplies, a, b)


def divides(a: Any, b: Any) -> Any:
    """A quotient of integers is truncated, as in C++."""
    return on_host.apply(functors.divides, a, b)


def negate(a: Any) -> Any:
    return on_host.apply(functors.negate, a)


def absolute_value(a: Any) -> Any:
    return on_host.apply(functors.absolute_value, a)


def maximum(a: Any, b: Any, propagate_nan: bool = False) -> Any:
    """A NaN loses to a number, unless it is to propagate. Zero is above minus zero."""
    return on_host.apply(functors.maximum, a, b, propagate_nan=propagate_nan)


def minimum(a: Any, b: Any, propagate_nan: bool = False) -> Any:
    """A NaN loses to a number, unless it is to propagate. Minus zero is below zero."""
    return on_host.apply(functors.minimum, a, b, propagate_nan=propagate_nan)


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return on_host.apply(functors.multiply_add, a, b, c)


def multiply_add_relu0(a: Any, b: Any, c: Any) -> Any:
    """`multiply_add`, or zero where that is negative. A NaN stays."""
    return on_host.apply(functors.multiply_add_relu0, a, b, c)


def inverse_square_root(a: Any) -> Any:
    return on_host.apply(functors.inverse_square_root, a)


def reciprocal_approximate(a: Any) -> Any:
    """`1 / a`, which a target may approximate."""
    return on_host.apply(functors.reciprocal_approximate, a)


def typed_operands(tracer: Tracer, operands: Sequence[Item]) -> tuple[ValueType, list[Item]]:
    """The type that arrays and scalars have in common, and the operands with literals converted to it."""
    for operand in operands:
        if not (is_scalar(operand) or isinstance(operand, RUN_TIME)):
            raise KernelTypeError(f"expected an Array or a number, not {describe(operand)}")
    types = [operand.type for operand in operands if not is_number(operand)]
    common = operands_type(types or [conversions.operand_type(tracer, operands)])
    dtype = element_of(common)

    def typed(literal: Item) -> Value:
        checked = host.apply(tracer, check_literal, literal, common) if isinstance(dtype, Integer) else literal
        return conversions.scalar(tracer, checked, dtype)

    return common, [typed(operand) if is_number(operand) else operand for operand in operands]


def _apply(functor: Functor, tracer: Tracer, *operands: Item, **options: bool) -> Item:
    builder = tracer.builder
    common, typed = typed_operands(tracer, operands)
    functors.check_accepts(functor, element_of(common))
    if not isinstance(common, PackedArray):
        return functor(builder, *typed, **options)
    columns = [packed.unpack(builder, x) if is_packed(x) else [x] * common.n for x in typed]
    return packed.pack(builder, common, [functor(builder, *row, **options) for row in zip(*columns, strict=True)])


def _lower(function: Function, functor: Functor, *aliases: Function) -> None:
    """The aliases mean the functor only where an array is involved."""

    def unary(tracer: Tracer, a: Item) -> Item:
        return _apply(functor, tracer, a)

    def binary(tracer: Tracer, a: Item, b: Item) -> Item:
        return _apply(functor, tracer, a, b)

    def ternary(tracer: Tracer, a: Item, b: Item, c: Item) -> Item:
        return _apply(functor, tracer, a, b, c)

    def extremum(tracer: Tracer, a: Item, b: Item, propagate_nan: Item = False) -> Item:
        return _apply(functor, tracer, a, b, propagate_nan=host.truth(tracer, propagate_nan))

    def of_several(tracer: Tracer, a: Item, b: Item, *more: Item) -> Item:
        return functools.reduce(functools.partial(binary, tracer), (a, b, *more))

    lowering = (
        extremum if function in (maximum, minimum) else (unary, binary, ternary)[function.__code__.co_argcount - 1]
    )
    lowers(function)(lowering)
    for_arrays(*aliases)(of_several if lowering is extremum else lowering)


def _update(functor: Functor, tracer: Tracer, place: Item, operand: Item) -> Decline | None:
    """An augmented assignment, which is atomic word by word."""
    if not is_packed(place):
        return Decline()
    builder, layout = tracer.builder, place.type
    _, (_, typed) = typed_operands(tracer, (place, operand))
    others = packed.unpack(builder, typed) if is_packed(typed) else [typed] * layout.n

    def updated(at: int, word: Value) -> Value:
        pairs = zip(packed.unpack_word(builder, layout, word, at), others[at * layout.per_word :], strict=False)
        return packed.pack_word(builder, layout, [functor(builder, *pair) for pair in pairs])

    for at, cell in enumerate(places.scalar_places(packed.words_of(place))):
        places.admit(tracer, cell, Value(cell.dtype))
        cell.update(builder, functools.partial(updated, at), places.is_shared(tracer, cell))
    return None


_lower(plus, functors.plus, operator.add)
_lower(minus, functors.minus, operator.sub)
_lower(multiplies, functors.multiplies, operator.mul)
_lower(divides, functors.divides, operator.truediv)
_lower(negate, functors.negate, operator.neg)
_lower(absolute_value, functors.absolute_value, abs, core.absolute)
_lower(maximum, functors.maximum, max, core.maximum)
_lower(minimum, functors.minimum, min, core.minimum)
_lower(multiply_add, functors.multiply_add)
_lower(multiply_add_relu0, functors.multiply_add_relu0)
_lower(inverse_square_root, functors.inverse_square_root, rsqrt)
_lower(reciprocal_approximate, functors.reciprocal_approximate)

for_arrays(operator.iadd)(functools.partial(_update, functors.plus))
for_arrays(operator.isub)(functools.partial(_update, functors.minus))
for_arrays(operator.imul)(functools.partial(_update, functors.multiplies))
for_arrays(operator.itruediv)(functools.partial(_update, functors.divides))
