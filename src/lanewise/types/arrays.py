"""The type of a tensor as a kernel sees it: all that is baked into the code, and nothing else."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.types.base import Type, ValueType, interned
from lanewise.types.structs import Path

Baked = int | None  # None stands for a number that arrives at launch


class Member(NamedTuple):
    """Where a scalar, vector or matrix lies in each item of a block."""

    path: Path
    offset: int


class Block(NamedTuple):
    """One piece of strided memory. The flags mean what they do on `ir.memory.Buffer`.

    Its items are whole structs, or else scalars, and then the axes of the element follow those of the tensor.
    """

    shape: tuple[Baked, ...]
    strides: tuple[Baked, ...]
    itemsize: int
    members: tuple[Member, ...]
    dense: bool
    wide: bool
    padded: bool
    aligned: bool


class Array(Type):
    """Made by `array_type`."""

    def __init__(
        self, element: ValueType, origin: tuple[int, ...], blocks: tuple[Block, ...], is_field: bool, writable: bool
    ) -> None:
        self.element = element
        self.origin = origin  # the lowest index on each axis, which is a field's `offset`
        self.blocks = blocks  # one, or one for each member of a struct of arrays
        self.is_field = is_field  # only then is the shape static in the language, whatever is baked
        self.writable = writable
        self.ndim = len(origin)
        self.shape = blocks[0].shape[: self.ndim]
        self.wide = any(block.wide for block in blocks)  # otherwise every extent fits an i32
        extents = ", ".join("?" if extent is None else str(extent) for extent in self.shape)
        self.name = f"{'' if writable else 'read-only '}{'field' if is_field else 'ndarray'}({element}, [{extents}])"


def array_type(
    element: ValueType, origin: tuple[int, ...], blocks: tuple[Block, ...], *, is_field: bool, writable: bool
) -> Array:
    return interned(Array, element, origin, blocks, is_field, writable)
