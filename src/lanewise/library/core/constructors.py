"""Calls of types: dtypes, vector, matrix and struct types, and `Vector`, `Matrix` and `Struct`."""

from __future__ import annotations

from lanewise.errors import KernelTypeError
from lanewise.frontend import conversions, host
from lanewise.frontend.calls import construct
from lanewise.frontend.definitions import ArgumentMismatchError
from lanewise.frontend.overloads import lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, MatrixValue, StructValue, describe, is_number, is_scalar, number_of
from lanewise.tensors import Matrix, Struct, Vector
from lanewise.types import Integer, MatrixType, Scalar, StructType, ValueType, u1
from lanewise.types.matrices import matrix_type
from lanewise.types.promotion import fits
from lanewise.types.resolution import resolve_scalar


@lowers(construct)
def _construct(tracer: Tracer, value_type: ValueType, /, *args: Item, **members: Item) -> Item:
    if isinstance(value_type, StructType):
        return _struct_of_type(tracer, value_type, args, members)
    if members or not args:
        raise ArgumentMismatchError(f"{value_type} takes its value by position")
    if isinstance(value_type, MatrixType):
        return _matrix_of_type(tracer, value_type, args)
    assert isinstance(value_type, Scalar)
    if len(args) > 1:
        raise ArgumentMismatchError(f"{value_type} takes one value, not {len(args)}")
    return _typed_scalar(tracer, value_type, args[0])


def _typed_scalar(tracer: Tracer, dtype: Scalar, item: Item) -> Item:
    is_integer_literal = is_number(item) and isinstance(number_of(item), int)
    if is_integer_literal and isinstance(dtype, Integer) and dtype is not u1 and not fits(number_of(item), dtype):
        raise KernelTypeError(f"{describe(item)} does not fit {dtype}. Use `cast` if it is meant to wrap")
    return conversions.cast(tracer, item, dtype)


def _matrix_of_type(tracer: Tracer, wanted: MatrixType, args: tuple[Item, ...]) -> Item:
    if len(args) == 1 and is_scalar(args[0]):
        return conversions.convert(tracer, args[0], wanted)
    entries = [entry for arg in args for entry in conversions.nested_entries(tracer, arg)[1]]
    if len(entries) != len(wanted.leaves):
        raise ArgumentMismatchError(f"{wanted} has {len(wanted.leaves)} components, but it is given {len(entries)}")
    return MatrixValue(wanted.shape, wanted.dtype, [conversions.scalar(tracer, x, wanted.dtype) for x in entries])


def _struct_of_type(tracer: Tracer, wanted: StructType, args: tuple[Item, ...], named: dict[str, Item]) -> StructValue:
    given = dict(zip(wanted.members, args, strict=False))
    if len(args) > len(given) or given.keys() & named.keys() or named.keys() - wanted.members.keys():
        raise ArgumentMismatchError(
            f"{wanted} takes each of {', '.join(wanted.members)} at most once, and nothing else"
        )
    given |= named
    members = {
        name: conversions.convert(tracer, given[name], member) if name in given else conversions.zero(tracer, member)
        for name, member in wanted.members.items()
    }
    return StructValue(wanted, members)


@lowers(Vector, Matrix)
def _matrix(tracer: Tracer, arr: Item, dt: Item = None) -> Item:
    shape, entries = conversions.nested_entries(tracer, arr)
    if not shape:
        raise KernelTypeError(f"a vector or matrix is made from a list, not from {describe(arr)}")
    if (dtype := host.pin(tracer, dt)) is None:
        return conversions.make_matrix(tracer, shape, entries)
    return _matrix_of_type(tracer, matrix_type(shape, resolve_scalar(dtype)), (entries,))


@lowers(Struct)
def _struct(tracer: Tracer, entries: dict[str, Item] | None = None, /, **members: Item) -> StructValue:
    if not isinstance(entries, dict | None):
        raise KernelTypeError(f"a struct is made from keywords or from a dict, not from {describe(entries)}")
    return conversions.make_struct(tracer, {**(entries or {}), **members})
