"""Proves that different iterations of a loop reach different cells."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import pairwise

from lanewise.ir import ops
from lanewise.ir.dataflow import bounds_of, index_bounds
from lanewise.ir.nodes import Constant, Op, Value
from lanewise.passes.affine import linear
from lanewise.passes.algebra import as_division
from lanewise.passes.aliasing import Access, Aliasing
from lanewise.passes.unrolling import constant_trips

# What an index gives away: the loop indices that can be worked out from it, and a key for how.
_Decoding = tuple[frozenset[Value], Hashable]

# A loop of unknown length is taken to be no longer than this, or else not to overflow the indices that it uses.
_USUAL_TRIPS = 1 << 24


class Ownership:
    def __init__(self, loop: Op, aliasing: Aliasing) -> None:
        self.aliasing = aliasing
        self.variant = loop.body.definitions()
        self.bounds = bounds_of(loop) | index_bounds(loop.body)
        self.indices = {index for index, bounds in bounds_of(loop).items() if constant_trips(*bounds) != 1}

    def is_owned(self, memref: Value, accesses: Iterable[Access]) -> bool:
        """Whether no cell of `memref` is reached by `accesses` in two different iterations."""
        if memref in self.variant:  # a local that each iteration has to itself
            return True
        same, others = [], set()
        for access in accesses:
            if access.memref is memref:
                same.append(access.indices or ())
            else:
                others.add(access.memref)
        known: set[Value] = set()
        for axis in zip(*same, strict=False):
            decodings = {self.decode(index) for index in set(axis)}
            if len(decodings) == 1 and (decoding := decodings.pop()):
                known |= decoding[0]
        return self.indices <= self.with_recombined(known) and all(
            self.aliasing.separate(memref, other) for other in others
        )

    def with_recombined(self, known: set[Value]) -> set[Value]:
        """Adds each `i` whose `i // n` and `i % n` are both known."""
        divisions = [division for value in known if value.op and (division := as_division(value.op))]
        fixed = [division for division in divisions if division.divisor not in self.variant]
        quotients = {(whole, divisor) for whole, divisor, is_quotient in fixed if is_quotient}
        remainders = {(whole, divisor) for whole, divisor, is_quotient in fixed if not is_quotient}
        wholes = {whole for whole, _ in quotients & remainders}
        return known if wholes <= known else self.with_recombined(known | wholes)

    def decode(self, index: Value) -> _Decoding | None:
        """Equal cells under equal keys imply equal values of what was decoded."""
        form = linear(index)
        fixed = frozenset(term for term in form.terms.items() if term[0] not in self.variant)
        varying = sorted((term for term in form.terms.items() if term not in fixed), key=lambda term: abs(term[1]))
        if not varying or self.may_wrap(*varying[-1]):
            return None
        # The terms must be the digits of a number in mixed radix, where a constant is part of the lowest digit.
        step, offset = varying[0][1], form.constant
        if product := self.row_start(varying):
            major, minor, row = product
            inner = self.decode(major)
            return inner and (inner[0] | {minor}, (inner[1], minor, row, fixed, offset))
        reach = abs(step)
        for (digit, weight), (_, next_weight) in pairwise(varying):
            trips = constant_trips(*self.bounds[digit]) if digit in self.bounds else None
            reach += abs(weight) * ((trips or 0) - 1)
            if not trips or reach > abs(next_weight):
                return None
        digits = frozenset(self.unwidened(digit) for digit, _ in varying)
        return digits, (frozenset(varying), fixed, offset // abs(step))

    def may_wrap(self, digit: Value, factor: int) -> bool:
        """Whether two multiples of `digit` may be equal because they overflow, as in a hash."""
        trips = constant_trips(*self.bounds[digit]) if digit in self.bounds else None
        return abs(factor) * (_USUAL_TRIPS if trips is None else trips) > 1 << digit.dtype.bitwidth

    def row_start(self, varying: list[tuple[Value, int]]) -> tuple[Value, Value, Value] | None:
        """Matches `major * row + minor`, where `minor` runs from 0 to a `row` that is known only at launch."""
        if [factor for _, factor in varying] != [1, 1]:
            return None
        for (start, _), (minor, _) in (varying, varying[::-1]):
            lower, row = self.bounds.get(minor, (None, None))
            factors = start.made_by(ops.MUL)
            if row and row in factors and row not in self.variant and isinstance(lower, Constant) and lower.number >= 0:
                return factors[factors[0] is row], minor, row
        return None

    @staticmethod
    def unwidened(value: Value) -> Value:
        (source,) = value.made_by(ops.CAST) or (value,)
        return source if source.op is None and source.dtype.bitwidth < value.dtype.bitwidth else value
