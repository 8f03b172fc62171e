"""Host memory for tensors. It is a NumPy allocation, so it never moves and it goes with its last view."""

from __future__ import annotations

import enum
import itertools
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lanewise.errors import KernelRuntimeError, KernelSyntaxError
from lanewise.tensors.conversion import Cells
from lanewise.types.base import ValueType
from lanewise.types.structs import Path, flat_members

Blocks = Mapping[Path, Cells]  # the array that holds the member at each path, or all of the element at `()`

CACHE_LINE = 64
PADDING = 64  # spare bytes after the last item, so that a whole vector can be loaded there

# Large allocations all start at the same place in a page. Equal indices of several tensors would then compete for
# one cache set, and loads would wait on unrelated stores, so each starts some cache lines after the one before.
STAGGERED_BYTES = 1 << 14
STAGGER_PERIOD = 8192
_staggers = itertools.cycle([17 * CACHE_LINE * step % STAGGER_PERIOD for step in range(STAGGER_PERIOD // CACHE_LINE)])


class Layout(enum.Enum):
    """Whether the parts of one element lie together, or each part of all the elements."""

    AOS = enum.auto()
    SOA = enum.auto()


def as_shape(shape: Any) -> tuple[int, ...]:
    extents = _integers(shape, "shape")
    if any(extent < 1 for extent in extents):
        raise KernelRuntimeError(f"every extent of a tensor must be positive, but the shape is {extents}")
    return extents


def as_origin(offset: Any, ndim: int) -> tuple[int, ...]:
    origin = (0,) * ndim if offset is None else _integers(offset, "offset")
    if len(origin) != ndim:
        raise KernelSyntaxError(f"the offset {origin} must have one number for each of the {ndim} axes")
    return origin


def as_layout(order: Sequence[int] | None, ndim: int) -> tuple[int, ...] | None:
    """The axes from outermost to innermost in memory, or None if that is their own order."""
    if order is None or list(order) == list(range(ndim)):
        return None
    if sorted(order) != list(range(ndim)):
        raise ValueError(f"the layout {tuple(order)} is not a permutation of the {ndim} axes")
    return tuple(order)


def allocate(element: ValueType, shape: tuple[int, ...], layout: Sequence[int] | None, arrangement: Layout) -> Blocks:
    """Zeroed memory for a tensor. SOA splits a struct into its members, and a vector or matrix into components."""
    outer = list(layout or range(len(shape)))
    members = flat_members(element) if arrangement is Layout.SOA else {(): element}
    blocks = {}
    for path, member in members.items():
        inner = [len(shape) + axis for axis in range(member.numpy.ndim)]
        order = inner + outer if arrangement is Layout.SOA and not path else outer + inner
        blocks[path] = _zeros(member.numpy.base, shape + member.numpy.shape, order, member.alignment)
    return blocks


def duplicate(cells: Cells, alignment: int) -> Cells:
    """A copy in new storage, with its axes in the same order."""
    order = sorted(range(cells.ndim), key=lambda axis: -cells.strides[axis])
    result = _zeros(cells.dtype, cells.shape, order, alignment)
    result[...] = cells
    return result


def is_whole_allocation(cells: Cells) -> bool:
    """Whether the storage of a tensor is all that was allocated for it, and not a member or a component of that."""
    return cells.base is not None and cells.base.size == _allocated_bytes(cells.nbytes)


def _allocated_bytes(nbytes: int) -> int:
    return (STAGGER_PERIOD if nbytes >= STAGGERED_BYTES else CACHE_LINE) + nbytes + PADDING


def _zeros(dtype: np.dtype[Any], shape: tuple[int, ...], order: Sequence[int], alignment: int) -> Cells:
    """A zeroed, aligned and padded array whose axes lie in memory in `order`, outermost first."""
    nbytes = dtype.itemsize * math.prod(shape)
    period, phase = (STAGGER_PERIOD, next(_staggers)) if nbytes >= STAGGERED_BYTES else (CACHE_LINE, 0)
    size = _allocated_bytes(nbytes) + max(alignment - period, 0)
    try:
        memory = np.zeros(size, np.uint8)  # the system zeroes large ones page by page, on use
    except (MemoryError, ValueError):
        raise MemoryError(f"cannot allocate {nbytes:,} bytes for a tensor of shape {shape}") from None
    start = (phase - phase % alignment - memory.ctypes.data) % max(period, alignment)
    cells = np.ndarray([shape[axis] for axis in order], dtype, memory, start)
    return cells.transpose(np.argsort(order).tolist())


def _integers(given: Any, what: str) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, given if np.ndim(given) else [given]))
    except TypeError:
        raise TypeError(f"the {what} must be an integer or a sequence of integers, not {given!r}") from None
