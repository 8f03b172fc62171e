"""Tests, at launch, the assumptions that `Aliasing` has recorded."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from lanewise.ir import ops
from lanewise.ir.builder import Builder, extent_value
from lanewise.ir.memory import Buffer
from lanewise.ir.nodes import Function, Region, Value, argument, constant
from lanewise.passes.folding import Folder
from lanewise.types.scalars import i64, u1


def overlap_test(pairs: Iterable[tuple[Buffer, Buffer]]) -> Function:
    """A kernel that yields whether any of the pairs overlaps, and then whether each does."""
    b = Folder()

    def overlaps(first: Buffer, second: Buffer) -> Value:
        (first_start, first_end), (second_start, second_end) = _span(b, first), _span(b, second)
        return b.apply(ops.AND, b.apply(ops.LT, first_start, second_end), b.apply(ops.LT, second_start, first_end))

    with b.inside(Region()) as body:
        flags = [overlaps(*pair) for pair in pairs]
        none: Value = constant(u1, 0)
        b.emit(ops.YIELD, [reduce(lambda x, y: b.apply(ops.OR, x, y), flags, none), *flags])
    return Function("overlap", body)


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
