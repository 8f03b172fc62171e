"""Where a thread is in its block and in the grid. Each of these is an i32."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import host
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, Reading
from lanewise.ir import ops
from lanewise.ir.nodes import OpKind, Value, constant
from lanewise.numba.cuda.stubs import kernel_scope
from lanewise.types import i32

WARP_SIZE = 32


class Dim3(NamedTuple):
    x: Reading
    y: Reading
    z: Reading


def _position(tracer: Tracer, kind: OpKind, axis: str) -> Value:
    if not tracer.in_grid:
        raise KernelSyntaxError("only the threads of a `@cuda.jit` kernel have a position. Use the index of the loop")
    return tracer.builder.emit(kind, (), (i32,), axis).result


def _lane(tracer: Tracer) -> Value:
    builder = tracer.builder
    in_block = _position(tracer, ops.THREAD_ID, "z")
    for axis in "y", "x":
        rows = builder.apply(ops.MUL, in_block, _position(tracer, ops.BLOCK_DIM, axis))
        in_block = builder.apply(ops.ADD, rows, _position(tracer, ops.THREAD_ID, axis))
    return builder.apply(ops.AND, in_block, WARP_SIZE - 1)


def _warp_size(tracer: Tracer) -> Value:
    return constant(i32, WARP_SIZE)


threadIdx, blockIdx, blockDim, gridDim = (
    Dim3(*(Reading(_position, (kind, axis)) for axis in ops.AXES))
    for kind in (ops.THREAD_ID, ops.BLOCK_ID, ops.BLOCK_DIM, ops.GRID_DIM)
)
laneid = Reading(_lane)
warpsize = Reading(_warp_size)


@kernel_scope
def grid(tracer: Tracer, ndim: Item) -> Item:
    """The position of this thread in the whole grid: x alone, or a tuple in the order x, y, z."""
    found = [
        tracer.builder.apply(ops.ADD, _in_threads(tracer, ops.BLOCK_ID, axis), _position(tracer, ops.THREAD_ID, axis))
        for axis in _axes(tracer, ndim)
    ]
    return found[0] if len(found) == 1 else tuple(found)


@kernel_scope
def gridsize(tracer: Tracer, ndim: Item) -> Item:
    """The number of threads along x, or along each of the first `ndim` axes."""
    found = [_in_threads(tracer, ops.GRID_DIM, axis) for axis in _axes(tracer, ndim)]
    return found[0] if len(found) == 1 else tuple(found)


def _in_threads(tracer: Tracer, blocks: OpKind, axis: str) -> Value:
    return tracer.builder.apply(ops.MUL, _position(tracer, blocks, axis), _position(tracer, ops.BLOCK_DIM, axis))


def _axes(tracer: Tracer, ndim: Item) -> tuple[str, ...]:
    count = host.pin_integer(tracer, ndim, "the number of axes")
    if not 1 <= count <= len(ops.AXES):
        raise KernelTypeError(f"a grid has 1, 2 or 3 axes, not {count}")
    return ops.AXES[:count]
