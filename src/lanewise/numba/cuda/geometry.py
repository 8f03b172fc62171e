"""The shape of a launch, checked against the limits that every CUDA device has."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

from lanewise.types import i32

MAX_BLOCK_THREADS = 1024
_MAX_GRID = (i32.max, 65535, 65535)
_MAX_BLOCK = (MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, 64)


class Geometry(NamedTuple):
    extents: tuple[int, ...]  # as for the op GRID
    baked: int  # bit k says that extent k is 1, and that the kernel is compiled for that


def geometry(grid: Any, block: Any) -> Geometry:
    blocks, threads = _extents("grid", grid, _MAX_GRID), _extents("block", block, _MAX_BLOCK)
    if math.prod(threads) > MAX_BLOCK_THREADS:
        raise ValueError(f"a block has at most {MAX_BLOCK_THREADS} threads, but {block} makes {math.prod(threads)}")
    if (longest := max(map(operator.mul, blocks, threads))) > i32.max:
        raise ValueError(f"a position must fit an int32, but this grid is {longest} threads long. Give each a loop")
    # Launches that differ only in size share their code, unless one leaves out an axis or has blocks of one thread.
    is_unused = [axis > 0 and blocks[axis] == threads[axis] == 1 for axis in range(3)]
    baked = [*is_unused, threads[0] == 1, *is_unused[1:]]
    return Geometry((*blocks, *threads), sum(is_baked << position for position, is_baked in enumerate(baked)))


def _extents(role: str, given: Any, limits: tuple[int, ...]) -> tuple[int, ...]:
    try:
        extents = [operator.index(extent) for extent in (given if isinstance(given, tuple | list) else [given])]
    except TypeError:
        raise TypeError(f"the {role} must be an integer or a tuple of integers, not {given!r}") from None
    if not 1 <= len(extents) <= 3 or not all(1 <= n <= limit for n, limit in zip(extents, limits, strict=False)):
        raise ValueError(f"the {role} must have up to three extents, each from 1 to {limits}, but it is {given}")
    return (*extents, 1, 1)[:3]
