"""Arrays as NumPy has them: a row or a slice is a view, a loop gives the items, and a thread can have its own."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lanewise.errors import KernelIndexError, KernelTypeError, OutOfBoundsError
from lanewise.frontend import conversions, host, indexing, places
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    Item,
    LocalArray,
    TensorValue,
    View,
    Window,
    describe,
    is_number,
    is_passed_tensor,
    is_sequence,
)
from lanewise.ir import ops
from lanewise.ir.builder import extent_value
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Value, constant
from lanewise.types import i32, i64


def as_view(tracer: Tracer, item: Item) -> View | None:
    """`item` as a view, if it is one or if the current rules take a tensor for one."""
    if isinstance(item, View):
        loaded: View = tracer.load(item)
        return loaded
    tensor = host.as_tensor(tracer, item) if tracer.frame.rules.numpy_arrays else None
    return None if tensor is None else View(tensor, (None,) * len(tensor.shape))


def is_array(item: Item) -> bool:
    return isinstance(item, View) or is_passed_tensor(item)


def shape(tracer: Tracer, view: View) -> tuple[Item, ...]:
    """The extents as 64-bit integers. Those that the array's type fixes are static."""
    return tuple(_extent(tracer, view, axis) for axis in view.free_axes)


def _extent(tracer: Tracer, view: View, axis: int) -> Item:
    if isinstance(window := view.axes[axis], Window):
        return window.extent
    extent, array = view.base.shape[axis], view.base.array
    if isinstance(extent, int) and (array.is_field or isinstance(view.base, LocalArray)):
        return extent
    return tracer.builder.cast(extent_value(extent, i64 if array.wide else i32), i64)


def subscript(tracer: Tracer, view: View, indices: Sequence[Item]) -> Item:
    """The place of an element, or a smaller view if some axes are sliced or left out."""
    free = view.free_axes
    if ellipses := [position for position, index in enumerate(indices) if index is Ellipsis]:
        skipped = [slice(None)] * (len(free) - len(indices) + 1)
        indices = [*indices[: ellipses[0]], *skipped, *indices[ellipses[0] + 1 :]]
    if len(indices) > len(free):
        raise KernelIndexError(f"`{view.base.name}` takes {len(free)} indices here, but it is given {len(indices)}")
    axes = list(view.axes)
    for axis, index in zip(free, indices, strict=False):
        axes[axis] = (_sliced if isinstance(index, slice) else _fixed)(tracer, view, axis, index)
    found = dataclasses.replace(view, axes=tuple(axes))
    if found.free_axes:
        return found
    if isinstance(view.base, TensorValue):
        return indexing.place_at(view.base, tuple(axes))
    return view.base.variable.at(*axes)


def fill(tracer: Tracer, view: View, item: Item) -> None:
    """Store one value to every element."""
    if is_array(item) or is_sequence(item):
        raise KernelTypeError(f"a slice can be filled with one value, not with {describe(item)}. Copy in a loop")

    def at(index: Value) -> None:
        part = subscript(tracer, view, [index])
        (fill if isinstance(part, View) else places.store)(tracer, part, item)

    tracer.builder.count(constant(i64, 0), conversions.scalar(tracer, shape(tracer, view)[0], i64), at)


def _fixed(tracer: Tracer, view: View, axis: int, index: Item) -> Value:
    builder, base, window = tracer.builder, view.base, view.axes[axis]
    origin = base.array.origin
    if is_number(index) and not origin[axis] and host.truth(tracer, host.step(tracer, "{0} < 0", _is_negative, index)):
        extent = conversions.scalar(tracer, _extent(tracer, view, axis), i64)
        index = builder.apply(ops.ADD, extent, builder.cast(indexing.integer_index(tracer, index), i64))
    if window is None:
        return indexing.checked_index(tracer, index, f"`{base.name}`", base.shape, axis, origin, base.array.wide)
    position = builder.cast(indexing.integer_index(tracer, index), i64)
    if tracer.options.check_out_of_bound:
        pieces = "index ", Hole(), f" is out of range for a slice of axis {axis} of `{base.name}`, of length ", Hole()
        in_range = builder.apply(ops.IN_RANGE, position, window.extent)
        builder.emit(ops.ASSERT, (in_range, position, window.extent), attribute=Message(pieces, OutOfBoundsError))
    return _within(tracer, window, position)


def _is_negative(number: int) -> bool:
    return number < 0


def _within(tracer: Tracer, window: Window, position: Value) -> Value:
    builder = tracer.builder
    return builder.apply(ops.ADD, window.start, builder.apply(ops.MUL, position, window.step))


def _sliced(tracer: Tracer, view: View, axis: int, part: slice) -> Item:
    """Python's meaning: negative ends count from the back, and all are clamped."""
    builder, outer = tracer.builder, view.axes[axis]
    if part.start is None and part.stop is None and part.step is None:
        return outer
    if view.base.array.origin[axis]:
        raise KernelIndexError(f"`{view.base.name}` has an offset, so it cannot be sliced")
    step = 1 if part.step is None else host.pin_integer(tracer, part.step, "the step of a slice")
    if step == 0:
        raise KernelTypeError("the step of a slice must not be zero")
    length = conversions.scalar(tracer, _extent(tracer, view, axis), i64)
    low, high = constant(i64, -(step < 0)), builder.apply(ops.SUB, length, step < 0)

    def clamped(end: Item, default: Value) -> Value:
        if end is None:
            return default
        given = builder.cast(indexing.integer_index(tracer, end), i64)
        is_negative, from_back = builder.apply(ops.LT, given, 0), builder.apply(ops.ADD, given, length)
        position = builder.apply(ops.SELECT, is_negative, from_back, given)
        return builder.apply(ops.MIN, builder.apply(ops.MAX, position, low), high)

    start, stop = clamped(part.start, low if step > 0 else high), clamped(part.stop, high if step > 0 else low)
    span = builder.apply(ops.SUB, stop, start) if step > 0 else builder.apply(ops.SUB, start, stop)
    steps = builder.apply(ops.FLOOR_DIV, builder.apply(ops.ADD, span, abs(step) - 1), abs(step))
    extent = builder.apply(ops.MAX, steps, 0)
    if outer is None:
        return Window(start, constant(i64, step), extent)
    return Window(_within(tracer, outer, start), builder.apply(ops.MUL, outer.step, step), extent)
