"""Tests, at launch, the assumptions that `Aliasing` has recorded."""

from __future__ import annotations

from collections.abc import Collection

from lanewise.ir import ops
from lanewise.ir.builder import Builder, extent_value
from lanewise.ir.interpreter import interpret
from lanewise.ir.memory import Buffer
from lanewise.ir.nodes import Function, Region, Value, argument, constant
from lanewise.passes.aliasing import Pair
from lanewise.passes.folding import Folder
from lanewise.types.scalars import i64

Assumed = Collection[tuple[Buffer, Buffer]]


def spans(assumed: Assumed) -> tuple[Function, list[tuple[int, int]]]:
    """A kernel that yields the buffers' starts and then their ends, and the pairs as positions among the buffers."""
    buffers = {buffer.address.index: buffer for pair in assumed for buffer in pair}
    positions = {slot: position for position, slot in enumerate(sorted(buffers))}
    b = Folder()
    with b.inside(Region()) as body:
        starts, ends = zip(*(_span(b, buffers[slot]) for slot in positions), strict=True)
        b.emit(ops.YIELD, starts + ends)
    return Function("spans", body), [(positions[a.address.index], positions[b.address.index]) for a, b in assumed]


def overlapping_pairs(assumed: Assumed, table: bytes) -> list[Pair]:
    """Those of the pairs that overlap in a launch."""
    function, positions = spans(assumed)
    bounds = interpret(function, table)
    starts, ends = bounds[: len(bounds) // 2], bounds[len(bounds) // 2 :]
    return [
        (first.address.index, second.address.index)
        for (first, second), (a, b) in zip(assumed, positions, strict=True)
        if starts[a] < ends[b] and starts[b] < ends[a]
    ]


def dense_bytes(b: Builder, buffer: Buffer) -> Value:
    size: Value = constant(i64, buffer.itemsize)
    for extent in buffer.shape:
        size = b.apply(ops.MUL, size, extent_value(extent, i64))
    return size


def _span(b: Builder, buffer: Buffer) -> tuple[Value, Value]:
    """The lowest address of a buffer, and the one after its highest."""
    start: Value = argument(i64, buffer.address)
    if buffer.dense:
        return start, b.apply(ops.ADD, start, dense_bytes(b, buffer))
    end = b.apply(ops.ADD, start, buffer.itemsize)
    for extent, stride in zip(buffer.shape, buffer.strides, strict=True):
        reach = b.apply(ops.MUL, b.apply(ops.SUB, extent_value(extent, i64), 1), extent_value(stride, i64))
        start = b.apply(ops.ADD, start, b.apply(ops.MIN, reach, 0))
        end = b.apply(ops.ADD, end, b.apply(ops.MAX, reach, 0))
    return start, end
