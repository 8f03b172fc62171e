"""Gives each loop in lanes a fast version for its interior, where the gangs are whole and the edges are far away.

There the bounds checks pass, tests such as `j > 0` have one answer, and clamps and wrap-arounds do nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanewise.ir import ops
from lanewise.ir.nodes import Function, Op, Region, Value, constant
from lanewise.passes.affine import Linear
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.simplify import Simplifier
from lanewise.targets.cpu.costs import CostModel, is_ragged
from lanewise.targets.cpu.interior import Interior
from lanewise.types.scalars import i32, i64, u1

_MAX_COPIED_OPS = 900  # in a larger body, masks and checks cost little and a second copy costs much to compile


def split_interiors(function: Function, aliasing: Aliasing, costs: CostModel) -> Function:
    return _Splitter(aliasing, costs).run(function)


class _Splitter(Simplifier):
    def __init__(self, aliasing: Aliasing, costs: CostModel) -> None:
        super().__init__(aliasing)
        self.costs = costs
        self.interior: Interior | None = None  # while the fast version is being made

    def rewrite(self, op: Op) -> Sequence[Value]:
        if self.interior and (outcome := self.interior.outcomes.get(op)):
            value, minus = outcome
            return (self.apply(ops.SUB, self.lookup(value), self.lookup(minus)) if minus else self.lookup(value),)
        if op.kind is ops.PARALLEL and op.attribute.lanes and not is_ragged(op):
            kinds = [inner.kind for inner in op.body.walk()]
            if len(kinds) <= _MAX_COPIED_OPS and ops.PARALLEL not in kinds:
                interior = Interior(op, self.intervals_of)
                if op.attribute.lanes > 1 or interior.outcomes:
                    return self.split(op, interior)
        return super().rewrite(op)

    def intervals_of(self, value: Value) -> tuple[int, int]:
        return self.interval(self.lookup(value))

    def split(self, loop: Op, interior: Interior) -> Sequence[Value]:
        self.note_writes_of_later_iterations(loop)
        lower, upper = self.lookup_all(loop.operands)
        schedule, reductions = loop.attribute, loop.attribute.reductions
        types = [result.type for result in loop.results]

        def iteration(index: Value) -> list[Value]:
            for condition in self.interior.conditions if self.interior else ():
                self.assume(self.lookup(condition))
            return self.splice(loop.body, [index])

        # How wide the gangs should be depends on what is left of the body.
        self.interior = interior
        body = self.loop_body([(lower, upper)], (), iteration)
        self.interior = None
        width = self.costs.interior_width(body, schedule.lanes, interior.most_trips)
        tail = ops.Tail.REPEATED if width > 1 and not types and self.is_idempotent(body) else ops.Tail.NONE
        start, end = self.find_interior(interior, lower, upper, schedule.lanes, width, tail)
        totals = self.emit(
            ops.PARALLEL, (start, end), types, replace(schedule, lanes=width, tail=tail), (body,)
        ).results

        def edge(first: Value, last: Value, totals: Sequence[Value]) -> list[Value]:
            bounds = self.apply(ops.MAX, first, lower), self.apply(ops.MIN, last, upper)  # shows their ranges
            terms = self.parallel([bounds], replace(schedule, is_edge=True), iteration, totals)
            return self.combine_all(reductions, totals, terms)

        def either_edge(side: Value, *totals: Value) -> list[Value]:
            is_left = self.apply(ops.EQ, side, 0)
            return edge(
                self.apply(ops.SELECT, is_left, lower, end), self.apply(ops.SELECT, is_left, start, upper), totals
            )

        def edges() -> list[Value]:
            if start is lower:
                return edge(end, upper, totals)
            return self.count(constant(i32, 0), constant(i32, 2), either_edge, totals, ops.ROLLED)

        has_edges = self.apply(ops.OR, self.apply(ops.NE, start, lower), self.apply(ops.NE, end, upper))
        return self.branch(has_edges, edges, lambda: totals)

    def is_idempotent(self, body: Region) -> bool:
        """Whether running an iteration again is harmless, and cheaper than the masked gang that it saves."""
        inside = list(body.walk())
        if any(op.kind in (*ops.ATOMICS, *ops.LOOPS, ops.PRINT, ops.FOREIGN, ops.ALLOCA) for op in inside):
            return False
        loaded, stored = ({op.operands[0] for op in inside if op.kind is kind} for kind in (ops.LOAD, ops.STORE))
        return all(self.aliasing.separate(source, target) for source in loaded for target in stored)

    def find_interior(
        self, interior: Interior, lower: Value, upper: Value, edge_width: int, width: int, tail: ops.Tail
    ) -> tuple[Value, Value]:
        """The bounds of the indices that meet all requirements, cut to whole gangs unless gangs can overlap."""
        first = self.cast(lower, i64)
        start, end = first, self.cast(upper, i64)
        holds: Value = constant(u1, 1)
        for condition in interior.conditions:
            holds = self.apply(ops.AND, holds, self.lookup(condition))
        for factor, rest in interior.requirements():  # factor * index + rest >= 0
            slack = self.evaluate(rest)
            if factor > 0:
                start = self.apply(ops.MAX, start, self.apply(ops.NEG, self.apply(ops.FLOOR_DIV, slack, factor)))
            elif factor < 0:
                end = self.apply(ops.MIN, end, self.apply(ops.ADD, self.apply(ops.FLOOR_DIV, slack, -factor), 1))
            else:
                holds = self.apply(ops.AND, holds, self.apply(ops.LE, 0, slack))
        # A left edge costs a gang anyway, so let it fill one.
        skipped = self.apply(ops.ADD, self.apply(ops.SUB, start, first), edge_width - 1)
        start = self.apply(ops.ADD, first, self.apply(ops.AND, skipped, -edge_width))
        trips = self.apply(ops.SUB, end, start)
        holds = self.apply(ops.AND, holds, self.apply(ops.LE, width, trips))
        if tail is ops.Tail.NONE:
            end = self.apply(ops.ADD, start, self.apply(ops.AND, trips, -width))
        start, end = (self.apply(ops.SELECT, holds, self.cast(bound, lower.dtype), lower) for bound in (start, end))
        return start, end

    def evaluate(self, form: Linear) -> Value:
        total: Value = constant(i64, form.constant)
        for value, factor in form.terms.items():
            total = self.apply(ops.ADD, total, self.apply(ops.MUL, self.cast(self.lookup(value), i64), factor))
        return total
