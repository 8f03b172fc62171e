"""How the IR describes memory: the launch table, and typed views of tensors and local arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from lanewise.types.scalars import Scalar

WORD_BYTES = 8
NARROW_BYTES = 1 << 30  # a smaller tensor is addressed with 32-bit offsets


@dataclass(frozen=True)
class Slot:
    """One word of the launch table, which carries all that a kernel learns at launch.

    A narrower value sits in the word's first bytes. Addresses, extents and strides fill the word.
    """

    index: int


SEED = Slot(0)  # a u64 that differs at each launch of a kernel that draws random numbers

Extent = int | Slot


@dataclass(frozen=True)
class Buffer:
    """The memory of one tensor argument. Two buffers may overlap, unless a launch has checked that they do not."""

    address: Slot  # of the element whose indices are all zero
    shape: tuple[Extent, ...]
    strides: tuple[Extent, ...]  # in bytes; one in a slot may be negative
    itemsize: int  # bytes of one item: a scalar, or a whole struct
    dense: bool = False  # the items fill the bytes from `address` on, in some order, with no gaps
    wide: bool = False  # spans NARROW_BYTES or more
    padded: bool = False  # the 64 bytes after the last item belong to nobody, so code may read and rewrite them
    aligned: bool = False  # the address of every scalar is known to be a multiple of its size
    name: str = field(default="", compare=False)


@dataclass(frozen=True)
class MemRef:
    """The type of a strided view of scalars. The axes of vector and matrix elements are axes like any other."""

    dtype: Scalar
    shape: tuple[Extent, ...]
    strides: tuple[Extent, ...]  # in bytes
    buffer: Buffer | None = None  # None for a local
    offset: int = 0  # bytes from the buffer's address, as for a member of a struct

    @staticmethod
    def local(dtype: Scalar, shape: tuple[int, ...] = ()) -> MemRef:
        return MemRef(dtype, shape, tuple(dtype.nbytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @property
    def size(self) -> int:
        """The number of scalars in a local."""
        return math.prod(extent for extent in self.shape if isinstance(extent, int))
