"""Turns the short last axes of a parallel loop, such as colour channels, into serial loops that can be unrolled."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from lanewise.ir import ops
from lanewise.ir.dataflow import bounds_of
from lanewise.ir.nodes import Function, Op, Value
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.rewriter import Rewriter
from lanewise.passes.simplify import simplify
from lanewise.passes.unrolling import constant_trips

_MAX_NARROW_TRIPS = 6
_MAX_SERIAL_TRIPS = 16  # of all such axes together


def serialise_narrow_axes(function: Function, aliasing: Aliasing) -> Function:
    if not any(_narrow_axes(op) for op in function.body.walk()):
        return function
    return simplify(_Serialiser().run(function), aliasing)


def _narrow_axes(op: Op) -> int:
    if op.kind is not ops.PARALLEL or op.results:
        return 0
    count, total = 0, 1
    for bounds in reversed(list(bounds_of(op).values())[1:]):
        trips = constant_trips(*bounds)
        if trips is None or trips > _MAX_NARROW_TRIPS or (total := total * trips) > _MAX_SERIAL_TRIPS:
            break
        count += 1
    return count


class _Serialiser(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        if not (narrow := _narrow_axes(op)):
            return self.copy(op)
        return self.parallel(self.lookup_bounds(op)[:-narrow], op.attribute, partial(self.splice_in_order, op))
