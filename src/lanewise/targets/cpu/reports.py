"""What a running kernel tells the host: text to print, and errors."""

from __future__ import annotations

import ctypes
import struct
import sys
from typing import NamedTuple

from lanewise.errors import Location
from lanewise.ir.interpreter import decode
from lanewise.ir.memory import WORD_BYTES, Slot
from lanewise.ir.messages import Message
from lanewise.types.scalars import Scalar

# A record starts with the number of its site and a bit for each lane that reports. Each number follows as a vector.
_HEADER = struct.Struct("=QQ")


class Site(NamedTuple):
    """An ASSERT or a PRINT in generated code."""

    message: Message
    location: Location | None
    dtypes: tuple[Scalar, ...]
    width: int

    def offset(self, position: int) -> int:
        """Of one of the numbers in a record."""
        return _HEADER.size + position * WORD_BYTES * self.width

    @property
    def record_bytes(self) -> int:
        return self.offset(len(self.dtypes))


def report(sites: list[Site], table_address: int, record_address: int) -> Exception | None:
    """Print for each lane, or return the error of the first."""
    number, lanes = _HEADER.unpack(ctypes.string_at(record_address, _HEADER.size))
    site: Site = sites[number]
    record = ctypes.string_at(record_address, site.record_bytes)
    words = max((piece.index + 1 for piece in site.message.pieces if isinstance(piece, Slot)), default=0)
    table = ctypes.string_at(table_address, words * WORD_BYTES)
    for lane in (lane for lane in range(site.width) if lanes >> lane & 1):
        numbers = [decode(dtype, record, site.offset(i) + lane * dtype.nbytes) for i, dtype in enumerate(site.dtypes)]
        if site.message.error:
            return site.message.exception(numbers, table, site.location)
        sys.stdout.write(site.message.text(numbers, table))
    return None
