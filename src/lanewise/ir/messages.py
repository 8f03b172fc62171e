"""Text that a running kernel asks the host to print or raise. It never enters generated code."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from lanewise.errors import Location
from lanewise.ir.memory import WORD_BYTES, Slot


@dataclass(frozen=True)
class Hole:
    """Stands for the op's next operand."""

    spec: str = ""  # as for `format`, or as for the % operator if it starts with %

    def fill(self, number: float) -> str:
        return self.spec % number if self.spec.startswith("%") else format(number, self.spec)


@dataclass(frozen=True)
class Message:
    pieces: tuple[str | Hole | Slot, ...]  # a slot shows its word of the launch table, such as an extent
    error: type[Exception] | None = None  # None for text to print

    def text(self, numbers: Sequence[float], table: bytes) -> str:
        remaining = iter(numbers)

        def show(piece: str | Hole | Slot) -> str:
            if isinstance(piece, Slot):
                word = table[piece.index * WORD_BYTES :][:WORD_BYTES]
                return str(int.from_bytes(word, sys.byteorder, signed=True))
            return piece.fill(next(remaining)) if isinstance(piece, Hole) else piece

        return "".join(map(show, self.pieces))

    def exception(self, numbers: Sequence[float], table: bytes, location: Location | None) -> Exception:
        assert self.error is not None
        text = self.text(numbers, table)
        return self.error(location.explain(text) if location else text)
