"""Decides whether two accesses can touch the same bytes."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.memory import Buffer
from lanewise.ir.nodes import Op, Value
from lanewise.passes.algebra import split_constant

Storage = int | Value  # the slot of a buffer's address, or a local
Pair = tuple[int, int]  # two buffers' slots, the lower first


def storage(memref: Value) -> Storage:
    buffer = memref.memref.buffer
    return buffer.address.index if buffer else memref


class Access(NamedTuple):
    memref: Value
    indices: tuple[Value, ...] | None  # None stands for any

    @staticmethod
    def of(op: Op) -> Access:
        return Access(op.operands[0], op.indices)


class Aliasing:
    """Takes different buffers to be disjoint unless told otherwise, and records where that was relied on.

    A launch must check the `assumed` pairs, and use other code if one of them overlaps.
    """

    def __init__(self, overlapping: frozenset[Pair] = frozenset()) -> None:
        self.overlapping = overlapping
        self.assumed: dict[Pair, tuple[Buffer, Buffer]] = {}

    def separate(self, a: Value, b: Value) -> bool:
        """Whether two memrefs have no byte in common."""
        first, second = a.memref.buffer, b.memref.buffer
        if first is None or second is None:
            return a is not b
        if first.address == second.address:
            return a.memref.offset != b.memref.offset  # different members of a struct
        if second.address.index < first.address.index:
            first, second = second, first
        pair = first.address.index, second.address.index
        if pair in self.overlapping:
            return False
        self.assumed[pair] = first, second
        return True

    def apart(self, a: Access, b: Access) -> bool:
        """Whether two accesses reach different bytes, given that equal values in their indices are equal numbers."""
        if a.memref is not b.memref:
            return self.separate(a.memref, b.memref)
        if a.indices is None or b.indices is None:
            return False
        pairs = zip(map(split_constant, a.indices), map(split_constant, b.indices), strict=True)
        return any(x is y and first != second for (x, first), (y, second) in pairs)
