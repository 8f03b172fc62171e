"""Variables, and stores to them and to the elements of tensors."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import coercions, conversions, host, tables
from lanewise.frontend.diagnostics import compile_time
from lanewise.frontend.tracer import Tracer, cells
from lanewise.frontend.values import (
    Item,
    Local,
    LocalList,
    MatrixValue,
    Reference,
    StructValue,
    TensorValue,
    View,
    describe,
    is_literal,
    is_number,
    is_scalar,
    leaves,
    parts,
    with_parts,
)
from lanewise.ir import ops
from lanewise.ir.memory import MemRef
from lanewise.ir.nodes import Op, Value
from lanewise.types import Float, Integer, Scalar, i64
from lanewise.types.promotion import promote


def declare(tracer: Tracer, name: str, item: Item, from_literals: bool = False) -> Item:
    """New variables that hold the values in `item`. What is not a value stays as it is."""
    item = conversions.unpack_numbers(tracer, item)
    if isinstance(item, Value | MatrixValue) or is_number(item):
        return _declare_variable(tracer, name, item, from_literals or is_literal(item))
    if not isinstance(item, StructValue | View | list | tuple | dict):
        return item
    variables = with_parts(item, [declare(tracer, name, part) for part in parts(item)])
    if isinstance(variables, list):
        variables = LocalList(variables)
        variables.depth = tracer.depth
    return variables


def _declare_variable(tracer: Tracer, name: str, item: Item, from_literals: bool) -> Reference:
    frame = tracer.frame
    shape, entries = (item.shape, item.entries) if isinstance(item, MatrixValue) else ((), [item])
    dtype = host.dtype_of(tracer, item) if is_number(item) else item.dtype
    local = Local(name, tracer.parallel_loop)
    if from_literals or item in tracer.literal_choices:
        count = frame.declarations[name] = frame.declarations.get(name, 0) + 1
        literals = [entry for entry in entries if is_number(entry)]
        local.widen = functools.partial(_widen, tracer, frame.widened, (name, count), dtype, literals)
        if (name, count) in frame.widened:
            dtype = frame.widened[name, count]
        else:
            conversions.refuse_oversized(tracer, item)
    alloca = Op(ops.ALLOCA, (), (MemRef.local(dtype, shape),), location=tracer.builder.location)
    (tracer.builder.region if frame.rules.block_scope else frame.hoisted).ops.append(alloca)
    variable = Reference(alloca.result, (), local)
    for cell, entry in zip(scalar_places(variable), entries, strict=True):
        tracer.builder.store(cell.memref, cell.indices, conversions.scalar(tracer, entry, dtype))
    return variable


def _widen(
    tracer: Tracer, widened: dict[Hashable, Scalar], key: Hashable, first: Scalar, literals: list[Item], stored: Scalar
) -> None:
    """Note the dtype that the next attempt at this function gives a variable."""
    current = widened.get(key, first)
    dtype = promote(current, stored)
    is_unsigned = isinstance(dtype, Integer) and not dtype.signed
    if is_unsigned and any(host.truth(tracer, host.apply(tracer, operator.lt, x, 0)) for x in literals):
        dtype = i64  # a sentinel such as -1 stays negative
    if dtype is not current:
        widened[key] = dtype


def is_place(item: Item) -> bool:
    return all(isinstance(leaf, Reference) for leaf in leaves(item))


def scalar_places(place: Item) -> list[Reference]:
    """The scalars of a scalar, vector or matrix in memory."""
    if isinstance(place, Reference):
        return cells(place).entries if place.shape else [place]
    if isinstance(place, MatrixValue) and isinstance(place.entries[0], Reference):
        return place.entries
    if is_place(place):
        raise KernelTypeError(f"only a number, a vector or a matrix can be updated, not {describe(place)}")
    raise KernelSyntaxError(
        f"cannot assign to this {describe(place)}, which is not a variable or an element of a tensor. "
        "Copy it to a variable first"
    )


def store(tracer: Tracer, place: Item, item: Item) -> None:
    if isinstance(place, Reference | MatrixValue | StructValue):
        item = coercions.coerce(tracer, item, place.type)
    if isinstance(place, StructValue):
        members = conversions.members_for(item, place.type)
        for name, member in place.members.items():
            store(tracer, member, members[name])
    elif isinstance(place, dict):
        if not isinstance(item, dict) or item.keys() != place.keys():
            raise KernelTypeError(f"cannot assign {describe(item)} to a dict whose keys are fixed as {list(place)}")
        for key, part in place.items():
            store(tracer, part, item[key])
    elif isinstance(place, list | tuple):
        items = host.elements(tracer, item)
        if len(items) != len(place):
            raise KernelTypeError(f"cannot assign {len(items)} values to {describe(place)}, whose length is fixed")
        for part, new in zip(place, items, strict=True):
            store(tracer, part, new)
    else:
        targets = scalar_places(place)
        for cell, entry in zip(targets, conversions.entries_for(tracer, item, place.shape), strict=True):
            cell.store(tracer.builder, admit(tracer, cell, entry), is_shared(tracer, cell))


def note_compound_update(tracer: Tracer, place: Item) -> None:
    """Follows an augmented assignment that loaded and stored a whole value, so that no iteration's update is lost."""
    references = (leaf for leaf in leaves(place) if isinstance(leaf, Reference))
    cell = next((cell for reference in references for cell in scalar_places(reference)), None)
    if tracer.rules.atomic_updates and cell is not None and is_shared(tracer, cell):
        types = [cell.memref.dtype]
        unchanged = tracer.builder.build(types, lambda old: [old])
        tracer.builder.emit(ops.ATOMIC_UPDATE, (cell.memref, *cell.indices), types, ops.COMPOUND, (unchanged,))


def admit(tracer: Tracer, cell: Reference, item: Item) -> Value:
    """A scalar that is about to be written to `cell`, converted to its dtype."""
    owner, dtype = cell.owner, cell.dtype
    if not is_scalar(item):
        raise KernelTypeError(f"expected a number, not {describe(item)}")
    if isinstance(owner, TensorValue):
        _check_writable(tracer, owner)
    elif not (isinstance(item, Value) and item.type is dtype):
        stored = conversions.literal_type(tracer, item, dtype) if is_number(item) else item.dtype
        if owner.widen is not None:
            owner.widen(stored)
        elif isinstance(stored, Float) and isinstance(dtype, Integer) and not owner.is_array:
            raise KernelTypeError(
                f"`{owner.name}` is {dtype}, so storing this {stored} would lose its fraction. "
                f"Convert the value with {dtype}(...), or start `{owner.name}` as a float"
            )
    return conversions.scalar(tracer, item, dtype)


def _check_writable(tracer: Tracer, tensor: TensorValue) -> None:
    tables.note_write(tracer, tensor.host)
    if not tensor.array.writable:
        raise compile_time(ValueError)(
            f"cannot write to `{tensor.name}`, which is read-only or overlaps itself. Pass a copy of it"
        )


def is_shared(tracer: Tracer, cell: Reference) -> bool:
    """Whether other iterations of a parallel loop may be able to reach `cell`."""
    return isinstance(cell.owner, TensorValue) or cell.owner.parallel_loop is not tracer.parallel_loop
