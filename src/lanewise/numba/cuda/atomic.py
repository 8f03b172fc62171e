"""Updates of one element that no other thread can come between. Each returns the element's previous value."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.errors import KernelTypeError
from lanewise.frontend import calls, indexing, places, views
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, Reference, describe
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.library import core
from lanewise.numba.cuda.stubs import Function, kernel_scope


def _element(tracer: Tracer, array: Item, index: Item) -> Reference:
    if not views.is_array(array):
        raise KernelTypeError(f"an atomic operation takes an array and an index, not {describe(array)}")
    found = indexing.subscript(tracer, array, index, writing=True)
    if not isinstance(found, Reference) or found.shape:
        raise KernelTypeError(f"an atomic operation updates one number, but this index gives {describe(found)}")
    if not found.has_atomics:
        raise KernelTypeError(f"`cuda.atomic` does not support arrays of {found.dtype}")
    return found


def _update(name: str, function: Function) -> Function:
    def lowering(tracer: Tracer, array: Item, idx: Item, val: Item) -> Item:
        return calls.call(tracer, function, _element(tracer, array, idx), val)

    lowering.__name__ = lowering.__qualname__ = name
    return kernel_scope(lowering)


add = _update("add", core.atomic_add)
sub = _update("sub", core.atomic_sub)
and_ = _update("and_", core.atomic_and)
or_ = _update("or_", core.atomic_or)
xor = _update("xor", core.atomic_xor)
max = nanmax = _update("max", core.atomic_max)
min = nanmin = _update("min", core.atomic_min)


@kernel_scope
def exch(tracer: Tracer, array: Item, idx: Item, val: Item) -> Value:
    """Store `val`."""
    cell = _element(tracer, array, idx)
    operands = cell.memref, *cell.indices, places.admit(tracer, cell, val)
    return tracer.builder.emit(ops.ATOMIC, operands, [cell.dtype]).result


@kernel_scope
def cas(tracer: Tracer, array: Item, idx: Item, old: Item, val: Item) -> Value:
    """Store `val` if the element holds `old`."""
    cell = _element(tracer, array, idx)
    operands = cell.memref, *cell.indices, places.admit(tracer, cell, old), places.admit(tracer, cell, val)
    return tracer.builder.emit(ops.COMPARE_EXCHANGE, operands, [cell.dtype]).result


@kernel_scope
def compare_and_swap(tracer: Tracer, array: Item, old: Item, val: Item) -> Item:
    """`cas` on the first element."""
    return calls.call(tracer, cas, array, 0, old, val)


@kernel_scope
def inc(tracer: Tracer, array: Item, idx: Item, val: Item) -> Value:
    """Add one, or start again from 0 if the element has reached `val`."""

    def counted(builder: Builder, old: Value, limit: Value) -> Value:
        return builder.apply(ops.SELECT, builder.apply(ops.LT, old, limit), builder.apply(ops.ADD, old, 1), 0)

    return _count(tracer, _element(tracer, array, idx), val, counted)


@kernel_scope
def dec(tracer: Tracer, array: Item, idx: Item, val: Item) -> Value:
    """Subtract one, or start again from `val` if the element is 0 or above `val`."""

    def counted(builder: Builder, old: Value, limit: Value) -> Value:
        previous = builder.apply(ops.SUB, old, 1)  # 0 wraps to the largest number
        return builder.apply(ops.MIN, previous, limit)

    return _count(tracer, _element(tracer, array, idx), val, counted)


def _count(tracer: Tracer, cell: Reference, val: Item, counted: Callable[[Builder, Value, Value], Value]) -> Value:
    builder, dtype = tracer.builder, cell.dtype
    if dtype.numpy.kind != "u":
        raise KernelTypeError(f"`inc` and `dec` count in an array of unsigned integers, not of {dtype}")
    limit = places.admit(tracer, cell, val)
    region = builder.build([dtype], lambda old: [counted(builder, old, limit)])
    return builder.emit(ops.ATOMIC_UPDATE, (cell.memref, *cell.indices), [dtype], regions=(region,)).result
