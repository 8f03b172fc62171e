"""Gives each loop in lanes a fast version for its interior, where the gangs are whole and the edges are far away.

There the bounds checks pass, tests such as `j > 0` have one answer, and clamps and wrap-arounds do nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanewise.ir import ops
from lanewise.ir.nodes import Function, Op, Value, constant
from lanewise.passes.affine import Linear
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.simplify import Simplifier
from lanewise.targets.cpu.costs import is_ragged
from lanewise.targets.cpu.edges import Interior
from lanewise.types.scalars import i32, i64, u1

_MAX_COPIED_OPS = 900  # in a larger body, masks and checks cost little and a second copy costs much to compile


def split_interiors(function: Function, aliasing: Aliasing, edge_width: int) -> Function:
    return _Splitter(aliasing, edge_width).run(function)


class _Splitter(Simplifier):
    def __init__(self, aliasing: Aliasing, edge_width: int) -> None:
        super().__init__(aliasing)
        self.edge_width = edge_width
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
        edge_schedule = replace(schedule, lanes=min(schedule.lanes, self.edge_width))
        start, end = self.find_interior(interior, lower, upper, schedule.lanes, edge_schedule.lanes)

        def version(bounds: tuple[Value, Value], schedule: ops.Schedule) -> Sequence[Value]:
            def body(index: Value) -> list[Value]:
                self.assume_order(lower, index, strictly=False)
                self.assume_order(index, upper, strictly=True)
                for condition in self.interior.conditions if self.interior else ():
                    self.assume(self.lookup(condition))
                return self.splice(loop.body, [index])

            return self.parallel([bounds], schedule, body, loop.results)

        def edge(side: Value, *totals: Value) -> list[Value]:
            is_left = self.apply(ops.EQ, side, 0)
            bounds = self.apply(ops.SELECT, is_left, lower, end), self.apply(ops.SELECT, is_left, start, upper)
            return self.combine_all(reductions, totals, version(bounds, edge_schedule))

        self.interior = interior
        totals = version((start, end), replace(schedule, whole_gangs=True))
        self.interior = None
        return self.count(constant(i32, 0), constant(i32, 2), edge, totals, ops.ROLLED)

    def find_interior(
        self, interior: Interior, lower: Value, upper: Value, width: int, step: int
    ) -> tuple[Value, Value]:
        """Whole gangs of indices that meet all requirements, from a multiple of `step` past `lower`."""
        first, last = self.cast(lower, i64), self.cast(upper, i64)
        start, end = first, last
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
        skipped = self.apply(ops.AND, self.apply(ops.ADD, self.apply(ops.SUB, start, first), step - 1), -step)
        start = self.apply(ops.ADD, first, skipped)
        holds = self.apply(ops.AND, holds, self.apply(ops.LT, start, end))
        end = self.apply(ops.ADD, start, self.apply(ops.AND, self.apply(ops.SUB, end, start), -width))
        start, end = (self.cast(self.apply(ops.SELECT, holds, bound, first), lower.dtype) for bound in (start, end))
        return start, end

    def evaluate(self, form: Linear) -> Value:
        total: Value = constant(i64, form.constant)
        for value, factor in form.terms.items():
            total = self.apply(ops.ADD, total, self.apply(ops.MUL, self.cast(self.lookup(value), i64), factor))
        return total
