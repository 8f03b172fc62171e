"""Chooses which loop runs in lanes, and in how many. Costs are rough counts of issue slots."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.dataflow import bounds_of, may_wait
from lanewise.ir.nodes import Constant, Elementwise, Op, Region, Value
from lanewise.options import CpuOptions
from lanewise.passes.affine import linear
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.independence import as_reductions
from lanewise.passes.unrolling import constant_trips
from lanewise.targets.cpu.lanes import UNIFORM, VARYING, Lanes
from lanewise.targets.cpu.machine import CACHE_LINE, Machine
from lanewise.targets.cpu.runs import Run, find_runs
from lanewise.targets.cpu.short_integers import loads_short_integer
from lanewise.targets.llvm.addressing import Address

MAX_REGISTERS = 4  # for each value of a gang

_UNKNOWN_TRIPS = 64
_RAGGED_TRIPS = 12  # of a loop whose bounds come from memory, as over a row of a sparse matrix
_SLOWEST_LANE = 2.5  # a divergent loop runs this much longer than its average lane
_MISPREDICTION = 50
_BRANCH = 6  # in scalar code, where some are mispredicted
_SMALL_BODY = 32
_ATOMIC = 20
_MAX_PRIVATE_BYTES = 1 << 17  # of stack, for the copies that the lanes have of local arrays


class Choice(NamedTuple):
    axis: int  # the index that differs between lanes
    width: int
    cost: float  # of one iteration


class CostModel:
    def __init__(self, machine: Machine, aliasing: Aliasing, options: CpuOptions) -> None:
        self.machine = machine
        self.aliasing = aliasing
        self.options = options
        self._serial: dict[Op, tuple[Choice, tuple[Elementwise, ...]]] = {}

    def for_parallel(self, loop: Op) -> Choice:
        rank = len(loop.body.arguments)
        scalar = Choice(rank - 1, 1, self.scalar_cost(loop.body))
        if may_wait(loop):  # a lane that waits for another in its gang would wait for ever
            return scalar
        best = min((self.in_lanes(loop, axis) for axis in reversed(range(rank))), key=lambda choice: choice.cost)
        return best if self.options.cpu_lanes or best.cost < 1.15 * scalar.cost else scalar

    def for_serial(self, loop: Op) -> tuple[Choice, tuple[Elementwise, ...]]:
        """How a FOR in scalar code should run and, if in lanes, the reduction of each carried value."""
        if loop not in self._serial:
            scalar = Choice(0, 1, self.scalar_cost(loop.body) + 1)
            self._serial[loop] = scalar, ()
            if (reductions := as_reductions(loop, self.aliasing, fast_math=self.options.fast_math)) is not None:
                choice = self.in_lanes(loop, 0)
                if self.options.cpu_lanes or choice.cost < scalar.cost:
                    self._serial[loop] = choice, reductions
        return self._serial[loop]

    def scalar_cost(self, region: Region) -> float:
        return sum(map(self._scalar_cost, region.ops))

    def _scalar_cost(self, op: Op) -> float:
        if op.kind is ops.FOR:
            return expected_trips(op) * self.for_serial(op)[0].cost + _MISPREDICTION * is_ragged(op)
        inside = sum(map(self.scalar_cost, usual_regions(op)))
        if op.kind is ops.IF:
            return _BRANCH + inside / 2
        return inside * expected_trips(op) + _own_cost(op)

    def in_lanes(self, loop: Op, axis: int) -> Choice:
        index, native = loop.body.arguments[axis], self.machine.native_lanes
        lanes = Lanes(loop.body, index)
        trips = constant_trips(*bounds_of(loop)[index]) or (_RAGGED_TRIPS if is_ragged(loop) else math.inf)
        runs = find_runs(loop.body, lanes, Aliasing(self.aliasing.overlapping), ())
        cost = _GangCost(self.machine, lanes, runs).of_region(loop.body) + 2
        if trips < math.inf:  # the last gang is partly idle, and the totals must be combined
            cost = (cost * (math.ceil(trips / native) + is_ragged(loop) / 2) + 8 * len(loop.results)) / trips * native
        width = self.options.cpu_lanes or native
        return Choice(axis, width, cost / native) if _fits_stack(loop.body, width) else Choice(axis, 1, math.inf)

    def interior_width(self, body: Region, width: int, trips: float) -> int:
        """Gangs of several registers overlap their chains of dependent ops, at the price of spills and code."""
        if self.options.cpu_lanes or width == 1:
            return width
        lanes = Lanes(body, *body.arguments)
        inside = list(usual_ops(body))
        varying = [op for op in inside if op.results and lanes.is_varying(op.results[0])]
        loops = [op for op in inside if op.kind in ops.LOOPS]
        carried = [value for op in loops for value in op.body.arguments if lanes.is_varying(value)]
        strides = [lanes.byte_stride(Address.of(op)) for op in inside if op.kind.accesses]
        is_small = len(varying) <= _SMALL_BODY
        if VARYING in strides:  # the accesses of the lanes already overlap
            registers = 2 if loops or is_small else 1
        else:
            is_light = is_small and len(carried) <= 1 and all(abs(stride or 0) <= 8 for stride in strides)
            registers = MAX_REGISTERS if is_light or any(map(loads_short_integer, varying)) else 2
        if 2 * sum(op.results[0].dtype.nbytes == 8 for op in varying) > len(varying):  # these take two registers
            registers = max(registers // 2, 1)
        while registers > 1 and (trips < 2 * registers * width or not _fits_stack(body, registers * width)):
            registers //= 2
        return registers * width


def needs_prefetch(body: Region) -> bool:
    """Whether a gang's accesses come in bursts, too far apart for the processor to see the streams in them."""
    inside = list(usual_ops(body))
    return len(inside) > 2 * _SMALL_BODY or any(op.kind in ops.LOOPS for op in inside)


def _fits_stack(body: Region, width: int) -> bool:
    private = sum(op.result.memref.size * op.result.dtype.nbytes for op in body.walk() if op.kind is ops.ALLOCA)
    return private * width <= _MAX_PRIVATE_BYTES


def usual_regions(op: Op) -> Sequence[Region]:
    return op.regions[1:] if ops.is_rare(op) else op.regions


def usual_ops(region: Region) -> Iterator[Op]:
    for op in region.ops:
        yield op
        for inner in usual_regions(op):
            yield from usual_ops(inner)


class _GangCost:
    """For a gang of one register."""

    def __init__(self, machine: Machine, lanes: Lanes, runs: dict[Op, Run]) -> None:
        self.width = machine.native_lanes
        self.lanes = lanes
        self.runs = runs

    def of_region(self, region: Region) -> float:
        return sum(map(self.of_op, region.ops))

    def of_op(self, op: Op) -> float:
        diverges = op in self.lanes.divergent
        if op.regions:
            inside = sum(map(self.of_region, usual_regions(op))) + diverges * (3 + len(op.results))
            if op.kind is ops.IF:
                return inside if diverges else 1 + inside / 2
            spread = _SLOWEST_LANE if op.kind is ops.FOR and diverges else 1
            return inside * expected_trips(op) * spread + _MISPREDICTION * is_ragged(op)
        if op.kind.accesses:
            return self.of_access(op)
        if op.results and self.lanes.is_varying(op.results[0]):
            return _own_cost(op) * max(1, op.results[0].dtype.nbytes / 4)
        return _own_cost(op)

    def of_access(self, op: Op) -> float:
        stride, size = self.lanes.byte_stride(Address.of(op)), op.operands[0].dtype.nbytes
        if stride == UNIFORM or (stride == size and op.kind not in ops.ATOMICS):
            return _own_cost(op) * max(1, size / 4)
        if (run := self.runs.get(op)) is None:
            return (_own_cost(op) + 2) * self.width
        terms = [size for index, size in Address.of(op).terms if not self.lanes.is_uniform(index)]
        crosses_rows = any(not isinstance(size, int) or size >= CACHE_LINE for size in terms)
        per_lane = (1.5 + 2 * (stride is VARYING) + crosses_rows + op.kind.writes) / len(run.slots)
        return per_lane * self.width + 2


def _own_cost(op: Op) -> float:
    if isinstance(op.kind, Elementwise):
        return op.kind.cost
    return _ATOMIC if op.kind in ops.ATOMICS else 0 if op.kind.jumps else 1


def expected_trips(op: Op) -> float:
    if op.kind not in ops.LOOPS:
        return 1
    known = [constant_trips(*bounds) for bounds in bounds_of(op).values()] or [None]
    guess = _RAGGED_TRIPS if is_ragged(op) else _UNKNOWN_TRIPS
    return math.prod(guess if trips is None else trips for trips in known)


def is_ragged(op: Op) -> bool:
    return op.kind in (ops.FOR, ops.PARALLEL) and any(_is_looked_up(upper) for _, upper in bounds_of(op).values())


def _is_looked_up(value: Value) -> bool:
    def looks_up(op: Op | None) -> bool:
        if op is not None and op.kind is ops.MIN:
            return any(map(_is_looked_up, op.operands))
        return op is not None and op.kind is ops.LOAD and not all(isinstance(index, Constant) for index in op.indices)

    return any(looks_up(next(iter(term.made_by(ops.CAST)), term).op) for term in linear(value).terms)
