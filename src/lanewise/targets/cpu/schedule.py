"""Splits each parallel loop into chunks for threads, rows, and a loop in lanes along each row.

Where the chunks fall depends on the loop alone and never on the number of threads, so reductions repeat exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise, Function, Op, Region, Value, constant
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.simplify import Simplifier
from lanewise.targets.cpu.costs import MAX_REGISTERS, Choice, CostModel, expected_trips, usual_regions
from lanewise.targets.cpu.private_copies import find_accumulated
from lanewise.types.scalars import f32, i64, u64

_MIN_CHUNK_COST = 16_000  # a few microseconds: a loop with less than two such chunks stays on the calling thread
_MAX_CHUNK_COST = 1 << 24  # a few milliseconds, so that Ctrl-C is seen
_MAX_CHUNK_ITERATIONS = 1 << 15  # which bounds the rounding error of a sum
_WHILE_TRIPS = 2048  # generous, because sharing a short loop wastes less than not sharing a long one
_USUAL_CHUNKS = 256  # enough to balance 64 cores
_MAX_CHUNKS = 1 << 20


def schedule_loops(function: Function, aliasing: Aliasing, costs: CostModel) -> Function:
    return _Scheduler(aliasing, costs).run(function)


class _Grid(NamedTuple):
    """A row is cut into `parts` of `span` iterations. A chunk is `per_chunk` consecutive parts, of `units` in all."""

    span: Value
    parts: Value
    units: Value
    per_chunk: Value


class _Scheduler(Simplifier):
    def __init__(self, aliasing: Aliasing, costs: CostModel) -> None:
        super().__init__(aliasing)
        self.costs = costs
        self.in_gang = False

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.kind is ops.PARALLEL:
            self.note_writes_of_later_iterations(op)
            return self.distribute(op, self.costs.for_parallel(op))
        if op.kind is ops.FOR and not self.in_gang:
            choice, reductions = self.costs.for_serial(op)
            if choice.width > 1:
                self.note_writes_of_later_iterations(op)
                return self.vectorise_serial(op, choice.width, reductions)
        return super().rewrite(op)

    def splice_in_lanes(self, body: Region, arguments: Sequence[Value], width: int) -> list[Value]:
        self.in_gang = width > 1
        yielded = self.splice(body, arguments)
        self.in_gang = False
        return yielded

    def vectorise_serial(self, loop: Op, width: int, reductions: tuple[Elementwise, ...]) -> Sequence[Value]:
        """What an iteration makes of the identities is what it contributes."""
        lower, upper, *initial = self.lookup_all(loop.operands)
        totals = self.parallel(
            [(lower, upper)],
            ops.Schedule(reductions, lanes=width),
            lambda index: self.splice_in_lanes(loop.body, [index, *ops.identities(reductions, initial)], width),
            initial,
        )
        return self.combine_all(reductions, initial, totals)

    def distribute(self, loop: Op, choice: Choice) -> Sequence[Value]:
        bounds = self.lookup_bounds(loop)
        extents = [self.extent(*pair) for pair in bounds]
        lowers = [lower for lower, _ in bounds]
        first_column, columns = lowers.pop(choice.axis), extents.pop(choice.axis)
        rows = self.product(extents)
        iterations = self.apply(ops.MUL, rows, columns)
        grid = self.cut(rows, columns, self.chunks_wanted(loop, choice, iterations), choice.width)
        reductions = loop.attribute.reductions

        def at(lower: Value, position: Value) -> Value:
            return self.apply(ops.ADD, lower, self.cast(position, lower.dtype))

        def part_of_row(position: Sequence[Value]) -> Sequence[Value]:
            *row, part = position
            indices = list(map(at, lowers, row))
            start = self.apply(ops.MUL, part, grid.span)
            end = self.apply(ops.MIN, self.apply(ops.ADD, start, grid.span), columns)

            def iteration(column: Value) -> list[Value]:
                arguments = [*indices[: choice.axis], column, *indices[choice.axis :]]
                for index, (lower, upper) in zip(arguments, bounds, strict=True):
                    self.assume_order(lower, index, strictly=False)
                    self.assume_order(index, upper, strictly=True)
                return self.splice_in_lanes(loop.body, arguments, choice.width)

            schedule = ops.Schedule(reductions, lanes=choice.width)
            # The clamps change nothing, but they show later passes where the row starts and ends.
            lower = self.apply(ops.MAX, at(first_column, start), first_column)
            upper = self.apply(ops.MIN, at(first_column, end), bounds[choice.axis][1])
            return self.parallel([(lower, upper)], schedule, iteration, loop.results)

        def chunk(number: Value) -> Sequence[Value]:
            if not extents:
                return part_of_row([number])
            radices, count = [*extents, grid.parts], len(extents) + 1

            def step(_: Value, *carried: Value) -> list[Value]:
                position, totals = carried[:count], carried[count:]
                return self.successor(position, radices) + self.combine_all(reductions, totals, part_of_row(position))

            first = self.apply(ops.MUL, number, grid.per_chunk)
            last = self.apply(ops.MIN, self.apply(ops.ADD, first, grid.per_chunk), grid.units)
            initial = self.digits(first, radices) + ops.identities(reductions, loop.results)
            return self.count(first, last, step, initial, ops.ROLLED)[count:]

        for memref, kind, updates in find_accumulated(loop, self.aliasing):
            self.emit(ops.PRIVATIZE, (self.lookup(memref), self.apply(ops.MUL, iterations, updates)), attribute=kind)
        chunks = self.divide_up(grid.units, grid.per_chunk)
        return self.parallel([(constant(i64, 0), chunks)], replace(loop.attribute, lanes=0), chunk, loop.results)

    # The size of the chunks.

    def chunks_wanted(self, loop: Op, choice: Choice, iterations: Value) -> Value:
        count = self.cast(iterations, f32)
        cost = self.apply(ops.MUL, count, self.apply(ops.MUL, self.surprise(loop), choice.cost))
        wanted = self.apply(ops.MIN, self.apply(ops.MUL, cost, 1 / _MIN_CHUNK_COST), _USUAL_CHUNKS)
        wanted = self.apply(ops.MAX, wanted, self.apply(ops.MUL, cost, 1 / _MAX_CHUNK_COST))
        wanted = self.apply(ops.MAX, wanted, self.apply(ops.MUL, count, 1 / _MAX_CHUNK_ITERATIONS))
        return self.cast(self.apply(ops.MIN, self.apply(ops.MAX, wanted, 1), _MAX_CHUNKS), i64)

    def surprise(self, loop: Op) -> Value:
        """How much more an iteration costs than expected, now that the bounds of some inner loops are known."""
        variant = loop.body.definitions()

        def weigh(region: Region) -> tuple[float, Value]:
            """The ops that `region` runs, as expected and as known."""
            expected = float(len(region.ops))
            known: Value = constant(f32, expected)
            for op in region.ops:
                trips: Value = constant(f32, expected_trips(op))
                if op.kind is ops.FOR and op.operands[1] not in variant:
                    lower = constant(i64, 0) if op.operands[0] in variant else self.lookup(op.operands[0])
                    trips = self.cast(self.extent(lower, self.lookup(op.operands[1])), f32)
                elif op.kind is ops.LOOP:
                    trips = constant(f32, _WHILE_TRIPS)
                for inner_expected, inner_known in map(weigh, usual_regions(op)):
                    expected += expected_trips(op) * inner_expected
                    known = self.apply(ops.ADD, known, self.apply(ops.MUL, trips, inner_known))
            return expected, known

        expected, known = weigh(loop.body)
        return self.apply(ops.MUL, known, 1 / expected)

    def cut(self, rows: Value, columns: Value, chunks: Value, width: int) -> _Grid:
        span = self.divide_up(columns, self.divide_up(chunks, rows))
        # Where there are enough iterations, a span is also whole in the widest gangs that its interior may get.
        widest = constant(i64, width * MAX_REGISTERS if width > 1 else 1)
        unit = self.apply(ops.SELECT, self.apply(ops.LT, self.apply(ops.MUL, rows, columns), 64 * width), width, widest)
        span = self.apply(ops.AND, self.apply(ops.ADD, span, self.apply(ops.SUB, unit, 1)), self.apply(ops.NEG, unit))
        parts = self.divide_up(columns, span)
        units = self.apply(ops.MUL, rows, parts)
        return _Grid(span, parts, units, constant(i64, 1) if units is parts else self.divide_up(units, chunks))

    # Arithmetic on counts.

    def extent(self, lower: Value, upper: Value) -> Value:
        return self.apply(ops.MAX, self.apply(ops.SUB, self.cast(upper, i64), self.cast(lower, i64)), 0)

    def product(self, values: Sequence[Value]) -> Value:
        one: Value = constant(i64, 1)
        return reduce(lambda a, b: self.apply(ops.MUL, a, b), values, one)

    def divide_up(self, top: Value, bottom: Value) -> Value:
        if bottom is constant(i64, 1):
            return top
        top, bottom = self.cast(top, u64), self.apply(ops.MAX, self.cast(bottom, u64), 1)  # unsigned is less code
        return self.cast(
            self.apply(ops.FLOOR_DIV, self.apply(ops.ADD, top, self.apply(ops.SUB, bottom, 1)), bottom), i64
        )

    def digits(self, number: Value, radices: Sequence[Value]) -> list[Value]:
        digits, rest = [], self.cast(number, u64)
        for radix in reversed(radices[1:]):
            digits.append(self.apply(ops.FLOOR_MOD, rest, self.cast(radix, u64)))
            rest = self.apply(ops.FLOOR_DIV, rest, self.cast(radix, u64))
        return [self.cast(digit, i64) for digit in (rest, *reversed(digits))]

    def successor(self, digits: Sequence[Value], radices: Sequence[Value]) -> list[Value]:
        """Counting like an odometer saves a division for each row."""
        following, carry = [], self.product(())
        for digit, radix in zip(reversed(digits), reversed(radices), strict=True):
            digit = self.apply(ops.ADD, digit, carry)
            rolls_over = self.apply(ops.EQ, digit, radix)
            following.append(self.apply(ops.SELECT, rolls_over, 0, digit))
            carry = self.cast(rolls_over, i64)
        return following[::-1]
