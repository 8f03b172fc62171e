"""Recognises 32-bit words that are taken apart into 16-bit halves, or put together from them, as packed f16 is."""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.nodes import Value, constant
from lanewise.types.scalars import u16, u32

_HALF = constant(u32, 16)


class Halves(NamedTuple):
    word: Value
    low: Value
    high: Value
    glue: tuple[Value, ...]  # what is computed on the way between the word and its halves


def split_from(low: Value, high: Value) -> Halves | None:
    """If these are the two halves of one word."""
    if low.type is high.type is u16:
        match low.made_by(ops.CAST), high.made_by(ops.CAST):
            case [word], [shifted] if word.type is u32 and tuple(shifted.made_by(ops.SHR)) == (word, _HALF):
                return Halves(word, low, high, (shifted,))
    return None


def joined_in(word: Value) -> Halves | None:
    """If this word is made of two halves."""
    for wide_low, shifted in permutations(word.made_by(ops.OR), 2):
        match wide_low.made_by(ops.CAST), shifted.made_by(ops.SHL):
            case [low], [wide_high, count] if count is _HALF and (high := wide_high.made_by(ops.CAST)):
                if low.type is high[0].type is u16:
                    return Halves(word, low, high[0], (wide_low, wide_high, shifted))
    return None
