"""What a kernel may assume about strided memory, and what it must be told at launch.

The words of an argument are the address of each block, then the extents that are not baked, then such strides.
"""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lanewise.ir.memory import NARROW_BYTES
from lanewise.tensors.conversion import Cells
from lanewise.tensors.storage import Blocks, is_whole_allocation
from lanewise.types.arrays import Array, Baked, Block, Member, array_type
from lanewise.types.base import ValueType
from lanewise.types.structs import Path

MAX_BAKED_EXTENT = 16  # a last axis this short holds components or features, as in an (N, 3) array

Steps = list[tuple[int, int]]  # the stride and extent of each axis along which the address moves, shortest stride first


def address_of(cells: Cells) -> int:
    """`cells.ctypes.data`, but quicker. NumPy's ABI fixes that pointer as the first word after the object's header."""
    return ctypes.c_int64.from_address(id(cells) + object.__basicsize__).value


def describe(
    element: ValueType,
    blocks: Blocks,
    origin: tuple[int, ...],
    *,
    is_field: bool = False,
    is_ours: bool = False,
) -> tuple[Array, bytes]:
    """The type and the launch words of a tensor whose member at each path is held by a NumPy array."""
    shape = next(iter(blocks.values())).shape[: len(origin)]
    baked_shape = shape if is_field else _bake_shape(shape)
    words = [address_of(cells) for cells in blocks.values()]
    words += _unbaked(shape, baked_shape)
    described, writable = [], True
    for path, cells in blocks.items():
        block_shape = baked_shape + cells.shape[len(shape) :]
        strides = _strides(cells)
        baked_strides = strides if is_field else _bake_strides(block_shape, strides, cells.itemsize)
        words += _unbaked(strides, baked_strides)
        members = tuple(_members(cells.dtype, path, 0))
        steps = _steps(cells)
        block = Block(
            block_shape,
            baked_strides,
            cells.itemsize,
            members,
            dense=_is_dense(cells, steps),
            wide=_is_wide(cells, steps),
            padded=is_ours and is_whole_allocation(cells),
            aligned=is_ours or (cells.flags.aligned and not cells.dtype.names),  # NumPy calls any packed struct aligned
            layout="C" if cells.flags.c_contiguous else "F" if cells.flags.f_contiguous else "A",
        )
        described.append(block)
        writable = writable and not _may_overlap_itself(cells, steps) and cells.flags.writeable
    array = array_type(element, origin, tuple(described), is_field=is_field, writable=writable)
    return array, struct.pack(f"{len(words)}q", *words)


def _unbaked(numbers: Sequence[int], baked: Sequence[Baked]) -> list[int]:
    return [number for number, known in zip(numbers, baked, strict=True) if known is None]


def _bake_shape(shape: tuple[int, ...]) -> tuple[Baked, ...]:
    baked: list[Baked] = [None] * len(shape)
    if len(shape) >= 2 and 0 < shape[-1] <= MAX_BAKED_EXTENT:
        baked[-1] = shape[-1]
    return tuple(baked)


def _strides(cells: Cells) -> tuple[int, ...]:
    """NumPy leaves the strides of empty arrays and of axes of extent 1 arbitrary, which must not change the type."""
    if not cells.flags.c_contiguous:
        return cells.strides
    extents = [max(extent, 1) for extent in cells.shape]
    return tuple(cells.itemsize * math.prod(extents[axis + 1 :]) for axis in range(cells.ndim))


def _bake_strides(shape: tuple[Baked, ...], strides: tuple[int, ...], itemsize: int) -> tuple[Baked, ...]:
    """Bake the unit stride, and each one that steps over a baked number of baked strides."""
    baked: list[Baked] = [None] * len(shape)
    expected = itemsize
    for axis in sorted(range(len(shape)), key=lambda axis: (abs(strides[axis]), -axis)):
        if strides[axis] == expected:
            baked[axis] = expected
            extent = shape[axis]
            if extent is None:
                break
            expected *= extent
    return tuple(baked)


def _members(dtype: np.dtype[Any], path: Path, offset: int) -> Iterator[Member]:
    if dtype.fields is None:
        yield Member(path, offset)
        return
    for name in dtype.names or ():
        inner, start = dtype.fields[name][:2]
        yield from _members(inner, (*path, name), offset + start)


def _steps(cells: Cells) -> Steps:
    axes = [(stride, extent) for stride, extent in zip(cells.strides, cells.shape, strict=True) if extent > 1]
    return sorted(axes, key=lambda axis: abs(axis[0])) if cells.size else []


def _is_dense(cells: Cells, steps: Steps) -> bool:
    filled = cells.itemsize
    for stride, extent in steps:
        if stride != filled:
            return False
        filled *= extent
    return True


def _is_wide(cells: Cells, steps: Steps) -> bool:
    span = cells.itemsize + sum(abs(stride) * (extent - 1) for stride, extent in steps)
    # Broadcast and empty arrays span little, yet their extents can be huge.
    return max(span, cells.nbytes, *cells.shape) >= NARROW_BYTES


def _may_overlap_itself(cells: Cells, steps: Steps) -> bool:
    """False for every array made by slicing and transposing, where each stride clears all the shorter ones."""
    span = cells.itemsize
    for stride, extent in steps:
        if abs(stride) < span:
            return True
        span += abs(stride) * (extent - 1)
    return False
