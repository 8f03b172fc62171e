"""A rewriter that never emits an elementwise op if it can tell the result, and never emits one twice."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lanewise.ir import ops
from lanewise.ir.nodes import Constant, Elementwise, Op, OpKind, Region, Value, constant
from lanewise.passes.algebra import simpler
from lanewise.passes.intervals import FALSE, TRUE, Interval, result_interval
from lanewise.passes.rewriter import Rewriter
from lanewise.types.scalars import Integer, Scalar, u1

_DIVISIONS = (ops.FLOOR_DIV, ops.FLOOR_MOD, ops.TRUNC_DIV, ops.TRUNC_MOD)


class _Frame:
    """A region under construction, and how to forget what was learnt in it."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.undo: list[tuple[dict[Any, Any], Hashable, Any]] = []

    def remember(self, table: dict[Any, Any], key: Hashable, value: object) -> None:
        self.undo.append((table, key, table.get(key)))
        table[key] = value

    def forget(self) -> None:
        for table, key, old in reversed(self.undo):
            if old is None:
                table.pop(key, None)
            else:
                table[key] = old


class Folder(Rewriter):
    """Folds constants, applies identities, tracks integer ranges, reuses equal ops and hoists invariant ones."""

    def __init__(self) -> None:
        super().__init__()
        self.frame = _Frame(self.region)
        self.around_loops: list[_Frame] = []  # the frame that each open loop stands in, outermost first
        self.depths: dict[Value, int] = {}  # the number of loops around each value, if any
        self.computed: dict[Hashable, Value] = {}
        self.intervals: dict[Value, Interval] = {}  # these hold here, and perhaps not outside this region

    # Regions.

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        outer, self.frame = self.frame, _Frame(region)
        with super().inside(region):
            yield region
        self.frame.forget()
        self.frame = outer

    def loop_body(
        self,
        bounds: Sequence[tuple[Value, Value]],
        carried: Sequence[Value],
        body: Callable[..., Sequence[Value] | None],
    ) -> Region:
        def with_facts(*arguments: Value) -> Sequence[Value] | None:
            self.define(arguments)
            for index, (lower, upper) in zip(arguments, bounds, strict=False):
                self.assume_order(lower, index, strictly=False)
                self.assume_order(index, upper, strictly=True)
            return body(*arguments)

        self.around_loops.append(self.frame)
        region = super().loop_body(bounds, carried, with_facts)
        self.around_loops.pop()
        return region

    def define(self, values: Sequence[Value]) -> None:
        if depth := len(self.around_loops):
            for value in values:
                self.depths[value] = depth

    def emit(self, kind: OpKind, *arguments: Any, **options: Any) -> Op:
        op = super().emit(kind, *arguments, **options)
        self.define(op.results)
        return op

    # Facts.

    def lookup(self, value: Value) -> Value:
        value = self.mapping.get(value, value)
        if value.type is u1 and (known := self.intervals.get(value)):
            return constant(u1, known[0])
        return value

    def interval(self, value: Value) -> Interval:
        if isinstance(value, Constant):
            return value.number, value.number
        assert isinstance(value.type, Integer)
        return self.intervals.get(value) or (value.type.min, value.type.max)

    def restrict(self, value: Value, low: int, high: int) -> None:
        old = self.interval(value)
        new = max(old[0], low), min(old[1], high)
        if new != old and new[0] <= new[1]:  # an empty range means dead code, where any is right
            self.frame.remember(self.intervals, value, new)

    def assume(self, condition: Value, holds: bool = True) -> None:
        """Take `condition` as known for the rest of the current region."""
        if condition in self.intervals:
            return
        self.restrict(condition, *(TRUE if holds else FALSE))
        if condition.op is None or not isinstance(condition.op.kind, Elementwise):
            return
        kind, operands = condition.op.kind, condition.op.operands
        if kind is (ops.AND if holds else ops.OR):
            for operand in operands:
                self.assume(operand, holds)
        elif kind is ops.RARELY:
            self.assume(operands[0], holds)
        elif kind is ops.XOR and isinstance(operands[1], Constant):
            self.assume(operands[0], holds != operands[1].number)
        elif kind is ops.IN_RANGE and holds:
            self.restrict(operands[0], 0, self.interval(operands[1])[1] - 1)
        elif (kind is ops.LT or kind is ops.LE) and isinstance(operands[0].type, Integer):
            smaller, larger = operands if holds else reversed(operands)
            self.assume_order(smaller, larger, strictly=(kind is ops.LT) == holds)

    def assume_order(self, smaller: Value, larger: Value, *, strictly: bool) -> None:
        (low, _), (_, high) = self.interval(smaller), self.interval(larger)
        self.restrict(smaller, low, high - strictly)
        self.restrict(larger, low + strictly, high)
        self.frame.remember(self.computed, (ops.LT if strictly else ops.LE, u1, None, smaller, larger), constant(u1, 1))

    def is_less(self, smaller: Value, larger: Value) -> bool:
        known = self.computed.get((ops.LT, u1, None, smaller, larger))
        return known is constant(u1, 1) or self.interval(smaller)[1] < self.interval(larger)[0]

    # Elementwise ops.

    def compute(self, kind: Elementwise, operands: Sequence[Value], dtype: Scalar, attribute: Any = None) -> Value:
        numbers = [operand.number for operand in operands if isinstance(operand, Constant)]
        if len(numbers) == len(operands):
            return constant(dtype, ops.evaluate(kind, operands[-1].dtype, dtype, numbers))
        if kind.commutative and isinstance(operands[0], Constant):
            operands = operands[::-1]
        if result := simpler(self, kind, operands, dtype):
            return result
        if not (isinstance(dtype, Integer) and isinstance(operands[-1].type, Integer)):
            return self.reuse(kind, operands, dtype, attribute)

        intervals = [self.interval(operand) for operand in operands]
        low, high = result_interval(kind, intervals, dtype)
        if low == high:
            return constant(dtype, low)
        if result := self.simpler_in_range(kind, operands, intervals):
            return result
        if kind in _DIVISIONS:  # proved afresh by each pass, because the op may have left the branch that showed it
            attribute = ops.NATURAL if intervals[0][0] >= 0 and intervals[1][0] > 0 else None
        result = self.reuse(kind, operands, dtype, attribute)
        self.restrict(result, low, high)
        return result

    def simpler_in_range(self, kind: Elementwise, operands: Sequence[Value], ranges: list[Interval]) -> Value | None:
        if kind is ops.IN_RANGE or kind is ops.FLOOR_MOD:
            if ranges[0][0] >= 0 and self.is_less(*operands):
                return constant(u1, 1) if kind is ops.IN_RANGE else operands[0]
        elif kind is ops.MIN or kind is ops.MAX:
            for smaller, larger in ((0, 1), (1, 0)):
                if ranges[smaller][1] <= ranges[larger][0]:
                    return operands[smaller if kind is ops.MIN else larger]
        return None

    def reuse(self, kind: Elementwise, operands: Sequence[Value], dtype: Scalar, attribute: Any) -> Value:
        """The result of an equal op that is visible here, or else of a new one outside as many loops as possible."""
        key = (kind, dtype, attribute, *operands)
        result = self.computed.get(key)
        if result is None and kind.commutative:
            result = self.computed.get((kind, dtype, attribute, operands[1], operands[0]))
        if result is not None:
            return constant(u1, self.intervals[result][0]) if dtype is u1 and result in self.intervals else result
        depth = max([self.depths.get(operand, 0) for operand in operands])
        frame = self.around_loops[depth] if depth < len(self.around_loops) else self.frame
        op = Op(kind, operands, (dtype,), attribute, (), self.location)
        frame.region.ops.append(op)
        (result,) = op.results
        self.depths[result] = depth
        frame.remember(self.computed, key, result)
        return result
