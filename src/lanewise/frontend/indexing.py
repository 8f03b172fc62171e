"""Subscripts of tensors, matrices and static containers, with their bounds checks."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence

import numpy as np

from lanewise.errors import KernelIndexError, KernelTypeError, OutOfBoundsError
from lanewise.frontend import calls, containers, conversions, host, overloads, places, views
from lanewise.frontend.diagnostics import ConstantIndexError, on_host
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    RUN_TIME,
    Host,
    Item,
    Local,
    MatrixValue,
    Reference,
    StructValue,
    TensorValue,
    describe,
    is_number,
    is_scalar,
    is_sequence,
    is_static,
    number_of,
    unwrap,
)
from lanewise.ir import ops
from lanewise.ir.builder import extent_value
from lanewise.ir.memory import Extent, Slot
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Value, constant, tensor
from lanewise.types import Float, StructType, ValueType, i32, i64, u32
from lanewise.types.promotion import fits


def subscript(tracer: Tracer, owner: Item, index: Item, writing: bool = False) -> Item:
    """`owner[index]`, as a place if it is one."""
    if isinstance(owner, MatrixValue) or (isinstance(owner, Reference) and owner.shape):
        return _matrix_part(tracer, owner, index)
    if not _holds_constants(tracer, owner, index, writing):
        if view := views.as_view(tracer, owner):
            return views.subscript(tracer, view, _flatten(tracer, index))
        if found := host.as_tensor(tracer, owner):
            return element(tracer, found, _flatten(tracer, index))
    if isinstance(owner, StructValue) and isinstance(unwrap(index), str):
        owner = owner.members
    if method := containers.special_method(tracer, owner, "__getitem__"):
        return calls.call(tracer, method, index)
    if isinstance(owner, RUN_TIME):
        return overloads.resolve(tracer, operator.getitem, owner, index)
    if tracer.rules.python_control and isinstance(index, Value) and is_sequence(owner):
        items = host.elements(tracer, tracer.load(owner))
        if items and all(map(is_scalar, items)):
            return _matrix_part(tracer, conversions.make_matrix(tracer, (len(items),), items), index)
    if not is_static(index):
        raise KernelTypeError(
            f"{describe(owner)} needs a static index, but this one is known only at run time. "
            "Loop with `static(range(...))`, or hold the items in a vector or a field"
        )
    if isinstance(owner, list | tuple) and isinstance(index, Host) and not is_number(index):
        index = index if isinstance(index.value, slice) else host.apply(tracer, operator.index, index)
    if isinstance(owner, list | tuple | dict):
        return containers.adopt(tracer, on_host(operator.getitem, owner, host.pin(tracer, index)))
    return containers.adopt(tracer, host.subscript(tracer, owner, index))


def _holds_constants(tracer: Tracer, owner: Item, index: Item, writing: bool) -> bool:
    """A NumPy array that was captured, and not passed as a tensor, is a table of constants where it can be."""
    if not isinstance(unwrap(owner), np.ndarray) or writing or not is_static(index):
        return False
    return not isinstance(owner, Host) or (owner.declared is None and owner.path not in tracer.written_arrays)


def _flatten(tracer: Tracer, index: Item) -> list[Item]:
    if index is None:
        return []
    if isinstance(index, MatrixValue):
        return index.entries
    if is_sequence(index):
        return [entry for part in host.elements(tracer, index) for entry in _flatten(tracer, part)]
    return [index]


def element(tracer: Tracer, owner: TensorValue, indices: Sequence[Item]) -> Item:
    """The place of one element of a tensor."""
    array = owner.array
    if any(isinstance(index, slice) for index in indices):
        raise KernelIndexError(f"`{owner.name}` cannot be sliced in a kernel. Loop over the indices instead")
    if len(indices) != array.ndim:
        hint = ", as in `x[None]`" if array.ndim == 0 else ""
        raise KernelIndexError(f"`{owner.name}` takes {array.ndim} indices{hint}, but it is given {len(indices)}")
    checked = tuple(
        checked_index(tracer, index, f"`{owner.name}`", owner.shape, axis, array.origin, array.wide)
        for axis, index in enumerate(indices)
    )
    return place_at(owner, checked)


def place_at(owner: TensorValue, checked: tuple[Value, ...]) -> Item:
    def place(value_type: ValueType, path: tuple[str, ...]) -> Item:
        if isinstance(value_type, StructType):
            members = {name: place(member, (*path, name)) for name, member in value_type.members.items()}
            return StructValue(value_type, members)
        return Reference(tensor(owner.views[path]), checked, owner)

    return place(owner.element, ())


def checked_index(
    tracer: Tracer,
    index: Item,
    name: str,
    shape: tuple[Extent, ...],
    axis: int,
    origin: tuple[int, ...] = (),
    wide: bool = False,
) -> Value:
    """An index as the IR wants it: counted from zero, 32 or 64 bits wide, and known to be in range."""
    builder = tracer.builder
    given = integer_index(tracer, index)
    first = origin[axis] if origin else 0
    needs_64_bits = wide or given.dtype.bitwidth == 64 or (given.dtype is u32 and first != 0)
    value = builder.cast(given, i64 if needs_64_bits else i32)
    if first:
        value = builder.apply(ops.SUB, value, first)
    if tracer.options.check_out_of_bound:
        pieces: list[str | Hole | Slot] = ["index ", Hole(), f" is out of range for axis {axis} of {name}, of shape ("]
        for position, extent in enumerate(shape):
            pieces += [", " * (position > 0), extent if isinstance(extent, Slot) else str(extent)]
        pieces.append("," * (len(shape) == 1) + ")" + f" and offset {origin}" * any(origin))
        in_range = builder.apply(ops.IN_RANGE, value, extent_value(shape[axis], value.dtype))
        builder.emit(ops.ASSERT, (in_range, given), attribute=Message(tuple(pieces), OutOfBoundsError))
    return value


def integer_index(tracer: Tracer, index: Item) -> Value:
    if isinstance(index, Value) and not isinstance(index.type, Float):
        return index
    if is_number(index) and isinstance(number := number_of(index), int):
        host.dtype_of(tracer, index)
        return conversions.scalar(tracer, index, i32 if fits(number, i32) else i64, wraps=True)
    raise KernelTypeError(f"an index must be an integer, not {describe(index)}. Convert a float with int(...)")


def _matrix_part(tracer: Tracer, matrix: MatrixValue | Reference, index: Item) -> Item:
    indices = _flatten(tracer, index)
    shape = matrix.shape
    if not 0 < len(indices) <= len(shape):
        raise KernelIndexError(f"a {matrix.type} takes {len(shape)} indices, but it is given {len(indices)}")
    if isinstance(matrix, MatrixValue) and not is_static(indices):
        return tracer.load(_matrix_part(tracer, _in_memory(tracer, matrix), index))
    choices, kept = [], []
    for axis, given in enumerate([*indices, *[slice(None)] * (len(shape) - len(indices))]):
        if isinstance(given, slice):
            choices.append(list[Item](_static_slice(given, shape[axis])))
            kept.append(len(choices[-1]))
        elif is_static(given):
            choices.append([_static_index(tracer, given, matrix, axis)])
        else:
            assert isinstance(matrix, Reference)
            name = (
                f"`{matrix.owner.name}`" if isinstance(matrix.owner, Local) else f"an element of `{matrix.owner.name}`"
            )
            choices.append([checked_index(tracer, given, name, shape, axis)])
    if isinstance(matrix, Reference) and len(indices) < len(shape) and not isinstance(indices[0], slice):
        return matrix.at(_as_value(choices[0][0]))
    entries = [entry(matrix, *position) for position in itertools.product(*choices)]
    return MatrixValue(tuple(kept), matrix.dtype, entries) if kept else entries[0]


def entry(matrix: MatrixValue | Reference, *position: Item) -> Item:
    if isinstance(matrix, Reference):
        return matrix.at(*map(_as_value, position))
    return matrix.entries[position[0] * matrix.shape[1] + position[1] if len(position) == 2 else position[0]]


def _as_value(index: int | Value) -> Value:
    return index if isinstance(index, Value) else constant(i32, index)


def _in_memory(tracer: Tracer, matrix: MatrixValue) -> Reference:
    value = conversions.materialise(tracer, tracer.load(matrix))
    variable: Reference = places.declare(tracer, str(matrix.type), value)
    return variable


def _static_index(tracer: Tracer, index: Item, matrix: MatrixValue | Reference, axis: int) -> int:
    position = host.pin_integer(tracer, index, "an index")
    if not 0 <= position < matrix.shape[axis]:
        hint = ". Negative indices do not count from the end" if position < 0 else ""
        raise ConstantIndexError(f"index {position} is out of range for axis {axis} of a {matrix.type}{hint}")
    return position


def _static_slice(part: slice, extent: int) -> range:
    chosen: range = on_host(operator.getitem, range(extent), part)
    if not chosen:
        raise ConstantIndexError(f"this slice of an axis of extent {extent} is empty")
    return chosen
