"""Gives static numbers their dtypes, converts values, and broadcasts scalars over matrices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from lanewise.errors import KernelTypeError
from lanewise.frontend import coercions, host, overloads
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    Host,
    Item,
    MatrixValue,
    StructValue,
    describe,
    is_number,
    is_passed_tensor,
    is_scalar,
    is_sequence,
    leaves,
    number_of,
)
from lanewise.ir import ops
from lanewise.ir.nodes import Value, constant
from lanewise.types import Float, Integer, MatrixType, Scalar, StructType, ValueType, f64, u1
from lanewise.types.packed import PackedArray
from lanewise.types.promotion import fits
from lanewise.types.resolution import defaults
from lanewise.types.structs import struct_type


def operand_type(tracer: Tracer, operands: Sequence[Item]) -> Scalar:
    """The dtype that scalars have in common."""
    dtypes = [operand.dtype for operand in operands if isinstance(operand, Value)]
    common_type = tracer.rules.numerics.common_type
    if len(dtypes) == len(operands):
        return common_type(dtypes)
    numbers = [_checked_number(operand) for operand in operands if not isinstance(operand, Value)]
    if not dtypes:
        return common_type(host.dtype_of(tracer, number) for number in numbers)
    beside = common_type(dtypes)
    return common_type([beside, *(literal_type(tracer, number, beside) for number in numbers)])


def literal_type(tracer: Tracer, number: Item, beside: Scalar) -> Scalar:
    """The dtype of a static number that meets a value of type `beside`."""
    if isinstance(number, Host) and isinstance(beside, Integer):
        host.dtype_of(tracer, number)
    dtype = tracer.rules.numerics.type_beside(number_of(number), beside, adapts=tracer.frame.definition.in_library)
    if dtype is None:
        return host.dtype_of(tracer, number)
    if dtype is not beside:
        refuse_oversized(tracer, number)
    return dtype


def refuse_oversized(tracer: Tracer, number: Item) -> None:
    """A literal does not widen what it meets. A number that was read from the host does."""
    if isinstance(number, int) and not tracer.rules.numerics.widens and not fits(number, defaults.ip):
        raise _does_not_fit(number, defaults.ip)


def _does_not_fit(number: Item, dtype: Scalar) -> KernelTypeError:
    wider = "u32" if 0 <= number_of(number) < 1 << 32 else "i64" if number_of(number) < 1 << 63 else "u64"
    return KernelTypeError(
        f"{describe(number)} does not fit {dtype}. Give it a dtype, as in {wider}({number_of(number)})"
    )


def _checked_number(item: Item) -> Item:
    if not is_number(item):
        raise KernelTypeError(f"expected a number, not {describe(item)}")
    return item


def scalar(tracer: Tracer, item: Item, dtype: Scalar, wraps: bool = False) -> Value:
    """A scalar as a `dtype`. An integer too large for it and for the default is an error, unless it `wraps`."""
    if isinstance(item, Value):
        if dtype is f64 and item in tracer.literal_choices:
            return tracer.literal_choices[item](dtype)
        return tracer.builder.cast(item, dtype)
    if coercions.is_opaque(item):
        return scalar(tracer, coercions.coerce(tracer, item, dtype), dtype)
    number = number_of(_checked_number(item))
    if isinstance(dtype, Integer) and dtype is not u1:
        if not math.isfinite(number):
            raise KernelTypeError(f"{describe(item)} cannot be converted to {dtype}")
        default = tracer.rules.numerics.integer
        if isinstance(number, int) and not (wraps or fits(number, dtype) or fits(number, default)):
            raise _does_not_fit(item, dtype)
    return tracer.record.number(item, dtype) if isinstance(item, Host) else constant(dtype, number)


def promoted(tracer: Tracer, operands: Sequence[Item], adjust: Callable[[Scalar], Scalar] | None = None) -> list[Value]:
    """Scalars converted to their common dtype, or to what `adjust` makes of it."""
    dtype = operand_type(tracer, operands)
    return [scalar(tracer, operand, adjust(dtype) if adjust else dtype) for operand in operands]


def condition(tracer: Tracer, item: Item) -> Value:
    """The truth of a value as a u1."""
    if isinstance(item, Value) and isinstance(item.type, tracer.rules.numerics.conditions):
        return tracer.builder.cast(item, u1)
    if isinstance(item, Value):
        raise KernelTypeError(f"a condition must be an integer, not {item.type}. Compare it, as in `x != 0`")
    if isinstance(item, StructValue) and any(candidate.is_users for candidate in overloads.candidates(bool)):
        return condition(tracer, overloads.resolve(tracer, bool, item))
    if isinstance(item, MatrixValue | StructValue):
        hint = " Reduce it with `.any()` or `.all()`" if isinstance(item, MatrixValue) else ""
        raise KernelTypeError(f"a condition must be a scalar, not {item.type}.{hint}")
    if is_passed_tensor(item):
        raise host.whole_tensor(item)
    return scalar(tracer, item if is_number(item) else host.truth(tracer, item), u1)


def choose(tracer: Tracer, test: Value, a: Item, b: Item) -> Value:
    """One of two scalars. A choice between float literals keeps all their digits for when it meets an f64."""

    def select(dtype: Scalar) -> Value:
        return tracer.builder.apply(ops.SELECT, test, scalar(tracer, a, dtype), scalar(tracer, b, dtype))

    result = select(operand_type(tracer, (a, b)))
    if isinstance(result.type, Float) and all(is_number(x) or x in tracer.literal_choices for x in (a, b)):
        tracer.literal_choices[result] = select
    return result


def make_matrix(tracer: Tracer, shape: tuple[int, ...], entries: list[Item]) -> MatrixValue:
    """A vector or matrix of the common dtype of its entries. It stays literal if they all are."""
    first = entries[0]
    if isinstance(first, Value) and all(isinstance(entry, Value) and entry.type is first.type for entry in entries):
        return MatrixValue(shape, first.dtype, entries)
    dtype = operand_type(tracer, entries)
    if any(isinstance(entry, Value) for entry in entries):
        return MatrixValue(shape, dtype, [scalar(tracer, entry, dtype) for entry in entries])
    kind = float if isinstance(dtype, Float) else bool if dtype is u1 else int
    return MatrixValue(
        shape, dtype, [x if type(number_of(x)) is kind else host.apply(tracer, kind, x) for x in entries]
    )


def nested_entries(tracer: Tracer, item: Item) -> tuple[tuple[int, ...], list[Item]]:
    """The shape and the scalars of a matrix, or of nested sequences."""
    if isinstance(item, MatrixValue):
        return item.shape, item.entries
    if not is_sequence(item):
        return (), [item]
    rows = [nested_entries(tracer, row) for row in host.elements(tracer, item)]
    if not rows:
        raise KernelTypeError("a vector or matrix cannot be empty")
    row_shape = rows[0][0]
    if any(shape != row_shape for shape, _ in rows):
        raise KernelTypeError(f"the rows of a matrix must have one length, not {[len(row) for _, row in rows]}")
    if len(row_shape) > 1:
        raise KernelTypeError("a matrix has two axes, but these sequences are nested more deeply")
    return (len(rows), *row_shape), [entry for _, row in rows for entry in row]


def unpack_numbers(tracer: Tracer, item: Item) -> Item:
    """A host list or tuple of numbers as one written in the kernel. Anything else stands for itself."""
    if not (isinstance(item, Host) and type(item.value) in (list, tuple) and all(map(is_number, leaves(item.value)))):
        return item
    tracer.record.require_class(item)
    return type(item.value)(unpack_numbers(tracer, part) for part in host.elements(tracer, item))


def as_matrix(tracer: Tracer, item: Item) -> Item:
    """A sequence as a vector or matrix. Anything else stands for itself."""
    return make_matrix(tracer, *nested_entries(tracer, item)) if is_sequence(item) else item


def broadcast(tracer: Tracer, function: Callable[..., Item], *operands: Item) -> Item:
    """`function` of scalars, applied to each entry if any operand is a vector or matrix."""
    if not any(isinstance(operand, MatrixValue) for operand in operands):
        return function(*operands)
    operands = tuple(as_matrix(tracer, operand) for operand in operands)
    matrices = [operand for operand in operands if isinstance(operand, MatrixValue)]
    shape, count = matrices[0].shape, len(matrices[0].entries)
    if any(matrix.shape != shape for matrix in matrices):
        shapes = " and ".join(str(matrix.type) for matrix in matrices)
        raise KernelTypeError(f"the operands must have one shape, but they are {shapes}")
    columns = [operand.entries if isinstance(operand, MatrixValue) else [operand] * count for operand in operands]
    return make_matrix(tracer, shape, [function(*entries) for entries in zip(*columns, strict=True)])


def is_numeric(item: Item) -> bool:
    return isinstance(item, MatrixValue) or is_scalar(item)


def entries_for(tracer: Tracer, item: Item, shape: tuple[int, ...]) -> list[Item]:
    """The scalars that fill something of this shape with `item`."""
    if is_scalar(item):
        return [item] * math.prod(shape)
    found, entries = nested_entries(tracer, item)
    if not found or [n for n in found if n > 1] != [n for n in shape if n > 1] or not shape:
        wanted = f"a {'vector' if len(shape) == 1 else 'matrix'} of shape {shape}" if shape else "a scalar"
        raise KernelTypeError(f"expected {wanted}, not {describe(item)}")
    return entries


def members_for(item: Item, wanted: StructType) -> dict[str, Item]:
    """The members that fill a struct of this type with `item`."""
    members = item.members if isinstance(item, StructValue) else item
    if not isinstance(members, dict) or members.keys() != wanted.members.keys():
        if isinstance(wanted, PackedArray):
            raise KernelTypeError(f"expected {wanted}, not {describe(item)}. Convert it with {wanted}(...)")
        raise KernelTypeError(f"expected {wanted}, with the members {', '.join(wanted.members)}, not {describe(item)}")
    return members


def convert(tracer: Tracer, item: Item, wanted: ValueType, wraps: bool = False) -> Item:
    """`item` as a run-time value of the type `wanted`."""
    item = coercions.coerce(tracer, item, wanted)
    if isinstance(wanted, StructType):
        given = members_for(item, wanted)
        return StructValue(wanted, {name: convert(tracer, given[name], t) for name, t in wanted.members.items()})
    if isinstance(wanted, MatrixType):
        entries = entries_for(tracer, item, wanted.shape)
        return MatrixValue(wanted.shape, wanted.dtype, [scalar(tracer, x, wanted.dtype, wraps) for x in entries])
    assert isinstance(wanted, Scalar)
    return scalar(tracer, entries_for(tracer, item, ())[0], wanted, wraps)


def cast(tracer: Tracer, item: Item, dtype: Scalar, wraps: bool = False) -> Item:
    """A scalar, vector or matrix with another dtype."""
    return broadcast(tracer, lambda entry: scalar(tracer, entry, dtype, wraps), as_matrix(tracer, item))


def materialise(tracer: Tracer, item: Item) -> Item:
    """A literal as a run-time value of its own dtype. Anything else stands for itself."""
    if is_number(item):
        refuse_oversized(tracer, item)
        return scalar(tracer, item, host.dtype_of(tracer, item))
    if isinstance(item, MatrixValue) and item.is_literal:
        return cast(tracer, item, item.dtype)
    return item


def make_struct(tracer: Tracer, members: dict[str, Item]) -> StructValue:
    """A struct whose type is that of its members."""
    values = {}
    for name, member in members.items():
        value = (
            make_struct(tracer, member) if isinstance(member, dict) else materialise(tracer, as_matrix(tracer, member))
        )
        if not isinstance(value, Value | MatrixValue | StructValue):
            raise KernelTypeError(f"the member `{name}` of a struct must be a value, not {describe(member)}")
        values[name] = value
    return StructValue(struct_type({name: value.type for name, value in values.items()}), values)


def zero(tracer: Tracer, wanted: ValueType) -> Item:
    if isinstance(wanted, StructType):
        return StructValue(wanted, {name: zero(tracer, member) for name, member in wanted.members.items()})
    return convert(tracer, 0, wanted)
