"""Emits loops whose iterations run in SIMD lanes, with branches, loops and exits under masks.

Control flow on uniform values stays real control flow, so a loop of one lane is plain scalar code.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise, Label, Op, Region, Value
from lanewise.passes.aliasing import Aliasing, Storage, storage
from lanewise.targets.cpu.gang import Gang
from lanewise.targets.cpu.gang_memory import GangMemory
from lanewise.targets.cpu.lanes import UNIFORM, Lanes
from lanewise.targets.cpu.machine import Machine
from lanewise.targets.cpu.runs import find_runs
from lanewise.targets.llvm.arithmetic import Arithmetic
from lanewise.targets.llvm.emitter import Emitter, OnYield
from lanewise.targets.llvm.text import FunctionText, Operand, Variable, word
from lanewise.types.scalars import u1

_LONG_ROW = 8  # gangs
_MAX_UNGUARDED_COST = 24  # a cheaper arm runs even if no lane takes it, which saves a branch that may be mispredicted


class Vectoriser(Emitter):
    memory: GangMemory

    def __init__(self, code: FunctionText, table: Operand, machine: Machine, aliasing: Aliasing) -> None:
        super().__init__(code, table)
        self.machine = machine
        self.aliasing = aliasing
        self.gang: Gang | None = None
        self.exclusive: dict[Storage, Operand] = {}  # whether this thread has an accumulated storage to itself
        self.arrivals: dict[Label, Variable | None] = {}  # for each divergent scope, the lanes that are at its end

    def emit_lanes(self, op: Op) -> None:
        """A PARALLEL that stays on this thread."""
        code, schedule, (index,) = self.code, op.attribute, op.body.arguments
        lower, upper = map(self.widened, op.operands)
        gang = self.gang = (
            Gang(self, self.machine, Lanes(op.body, index), schedule.lanes) if schedule.lanes > 1 else None
        )
        if gang:
            runs = find_runs(op.body, gang.lanes, self.aliasing, self.exclusive)
            self.memory = GangMemory(gang, runs, self.exclusive, op)
        arithmetic = gang.arithmetic if gang else self.scalars
        reductions = [(kind, result.dtype) for kind, result in zip(schedule.reductions, op.results, strict=True)]
        totals = [code.variable(arithmetic.identity(*reduction)) for reduction in reductions]

        def accumulate(values: Sequence[Value]) -> None:
            for (kind, dtype), total, value in zip(reductions, totals, values, strict=True):
                term = gang.with_idle_as_identity(value, kind) if gang else self.operand(value)
                fusable = value.op.attribute if value.op and value.op.kind is ops.MUL else None
                code.write(total, arithmetic.apply(kind, dtype, code.read(total), term, attribute=fusable))

        repeats = schedule.tail is ops.Tail.REPEATED
        first = self.aligned_start(lower, upper, schedule.lanes) if repeats else lower
        with code.counting(first, upper, schedule.lanes) as counter:
            if repeats:
                counter = code.call("i64", "llvm.smax", counter, lower)
                counter = code.call("i64", "llvm.smin", counter, code.binary("sub", upper, schedule.lanes))
            self.set_index(index, counter)
            if gang and schedule.tail is not ops.Tail.MASKED:
                gang.set_mask(gang.mask, is_full=True)
            elif gang:
                remaining = code.call("i64", "llvm.smin", code.binary("sub", upper, counter), word(gang.width))
                limit = code.splat(code.convert("trunc", remaining, "i32"), gang.width)
                gang.set_mask(
                    arithmetic.from_bits(code.compare("icmp slt", gang.steps("i32"), limit)), has_first_lane=True
                )
            self.emit_region(op.body, accumulate)
        self.gang = None
        for result, kind, total in zip(op.results, schedule.reductions, totals, strict=True):
            self.define_total(result, kind, arithmetic, code.read(total))

    def aligned_start(self, lower: Operand, upper: Operand, width: int) -> Operand:
        """Gangs that start on a multiple of their width tend to be aligned in memory, but may be one more."""
        code = self.code
        aligned = code.binary("and", lower, -width)
        needed, with_alignment = (
            code.binary("and", code.binary("sub", start, upper), -width) for start in (lower, aligned)
        )
        is_free = code.compare("icmp eq", needed, with_alignment)
        is_long = code.compare("icmp sge", code.binary("sub", upper, lower), _LONG_ROW * width)
        return code.select(code.binary("or", is_free, is_long), aligned, lower)

    def define_total(self, value: Value, kind: Elementwise, arithmetic: Arithmetic, vector: Operand) -> None:
        self.values[value] = arithmetic.reduce(kind, value.dtype, vector)

    def emit_region(self, region: Region, on_yield: OnYield) -> None:
        if (gang := self.gang) is None:
            return super().emit_region(region, on_yield)
        gang.forget()  # a loop may come back here with another mask
        super().emit_region(region, on_yield)
        gang.forget()

    # Values.

    def emit_elementwise(self, op: Op, kind: Elementwise) -> None:
        gang = self.gang
        if gang is None or not gang.lanes.is_varying(op.results[0]):
            return super().emit_elementwise(op, kind)
        self.values[op.results[0]] = gang.arithmetic.compute(op, [gang.vector(value) for value in op.operands])

    def operand_for(self, target: Value, value: Value) -> Operand:
        return self.gang.vector(value) if self.gang and self.gang.lanes.is_varying(target) else self.operand(value)

    def blank(self, value: Value) -> Operand:
        if self.gang and self.gang.lanes.is_varying(value):
            return self.gang.arithmetic.constant(value.dtype, 0)
        return super().blank(value)

    # Memory.

    def emit_alloca(self, op: Op) -> None:
        (self.memory.allocate if self.gang else super().emit_alloca)(op)

    def emit_load(self, op: Op) -> None:
        (self.memory.load if self.gang and self.gang.lanes.stride(op.result) != UNIFORM else super().emit_load)(op)

    def emit_store(self, op: Op) -> None:
        (self.memory.store if self.gang else super().emit_store)(op)

    def emit_atomic(self, op: Op) -> None:
        (self.memory.atomic if self.gang else super().emit_atomic)(op)

    def atomic(self, op: Op, pointer: Operand, *operands: Operand) -> Operand:
        if (exclusive := self.exclusive.get(storage(op.operands[0]))) is None:
            return self.shared_atomic(op, pointer, *operands)
        dtype = op.result.dtype
        for is_exclusive in self.code.cases(exclusive, likely=True):
            if is_exclusive:
                self.store(
                    dtype, self.scalars.apply(op.attribute, dtype, self.load(dtype, pointer), *operands), pointer
                )
            else:
                self.shared_atomic(op, pointer, *operands)
        return self.scalars.constant(dtype, 0)  # nothing uses the result of an accumulation

    # Control.

    def gang_if_divergent(self, op: Op) -> Gang | None:
        if (gang := self.gang) is None:
            return None
        if op in gang.lanes.leaky and op not in gang.lanes.divergent:
            gang.set_mask(gang.mask)
        return gang if op in gang.lanes.divergent else None

    @contextmanager
    def reconverging(self, gang: Gang, op: Op) -> Iterator[Variable | None]:
        """After a divergent op, go on with the lanes that entered it and did not leave by an EXIT.

        If some can, this gives a variable to collect the others in.
        """
        entry, drained, was_full, had_first_lane = gang.mask, gang.drained, gang.is_full, gang.has_first_lane
        arrived = self.code.variable(gang.arithmetic.constant(u1, 0)) if op in gang.lanes.leaky else None
        yield arrived
        gang.drained = drained
        if arrived:
            gang.set_mask(self.code.read(arrived))
            gang.skip_if_drained()
        else:
            gang.set_mask(entry, is_full=was_full, has_first_lane=had_first_lane)

    @contextmanager
    def until_drained(self, gang: Gang) -> Iterator[str]:
        end = gang.drained = self.code.label()
        yield end
        self.code.start(end)

    def arrive(self, arrived: Variable | None, lanes: Operand) -> None:
        if arrived:
            self.code.write(arrived, self.code.binary("or", self.code.read(arrived), lanes))

    def merge(self, gang: Gang, variables: Sequence[Variable], values: Sequence[Value]) -> None:
        for variable, value in zip(variables, values, strict=True):
            self.code.write(variable, gang.blend(gang.vector(value), self.code.read(variable)))

    def emit_if(self, op: Op) -> None:
        if (gang := self.gang_if_divergent(op)) is None:
            return super().emit_if(op)
        results, entry, condition = self.declare(op.results), gang.mask, gang.vector(op.operands[0])
        arms = [(op.regions[0], condition), (op.regions[1], gang.arithmetic.logical_not(condition))]
        arms.sort(key=lambda arm: len(arm[0].ops) > 1)  # the first to yield needs no blend, so an empty arm is free
        with self.reconverging(gang, op) as arrived:

            def on_yield(values: Sequence[Value]) -> None:
                if arm is arms[0][0]:
                    self.assign(op.results, results, values)
                else:
                    self.merge(gang, results, values)
                self.arrive(arrived, gang.mask)

            for arm, lanes in arms:
                with self.until_drained(gang):
                    gang.set_mask(entry if self.is_plain_exit(op, arm) else self.code.binary("and", entry, lanes))
                    if ops.is_rare(op) and arm is op.regions[0]:
                        gang.skip_if_drained(likely_active=False)
                    elif not _is_harmless(arm):
                        gang.skip_if_drained()
                    self.emit_region(arm, on_yield)
        self.bind(op.results, results)

    def is_plain_exit(self, branch: Op, arm: Region) -> bool:
        """Whether `arm` only sets the results of a scope that all lanes will reach. It may then set them for all."""
        last, other = arm.terminator, branch.regions[arm is branch.regions[0]]
        is_alone = other.ops[0].kind is ops.YIELD and _is_harmless(arm)
        return is_alone and last.kind is ops.EXIT and self.arrivals[last.attribute] is None

    def emit_for(self, op: Op) -> None:
        if (gang := self.gang_if_divergent(op)) is None:
            return super().emit_for(op)
        code, (lower, upper, *initial), (index, *carried) = self.code, op.operands, op.body.arguments
        (counter,), variables = self.declare([index], [lower]), self.declare(carried, initial)
        # A lane that has finished keeps its results, while its carried values go on as garbage.
        results = [
            variable if gang.lanes.is_varying(value) else code.variable(gang.vector(start))
            for value, variable, start in zip(carried, variables, initial, strict=True)
        ]

        def on_yield(values: Sequence[Value]) -> None:
            self.merge(gang, results, values)
            for variable, result, value in zip(variables, results, values, strict=True):
                if variable is not result:
                    code.write(variable, self.operand(value))
            code.write(counter, code.binary("add", self.operand(index), 1))
            code.jump(top)

        with self.reconverging(gang, op) as arrived, self.until_drained(gang):
            gang.set_mask(gang.mask)
            top = code.start()
            self.bind([index, *carried], [counter, *variables])
            running, inside = (
                gang.mask,
                gang.arithmetic.apply(ops.LT, index.dtype, gang.vector(index), gang.vector(upper)),
            )
            self.arrive(arrived, code.binary("and", running, gang.arithmetic.logical_not(inside)))
            gang.set_mask(code.binary("and", running, inside))
            gang.skip_if_drained()
            self.emit_region(op.body, on_yield)
        self.bind(op.results, results)

    def emit_loop(self, op: Op) -> None:
        self.gang_if_divergent(op)
        super().emit_loop(op)

    def emit_scope(self, op: Op) -> None:
        if (gang := self.gang_if_divergent(op)) is None:
            return super().emit_scope(op)
        results = self.declare(op.results)
        with self.reconverging(gang, op) as arrived, self.until_drained(gang) as end:
            self.scopes[op.attribute], self.arrivals[op.attribute] = (op, results, end), arrived
            self.emit_region(op.body, lambda values: self.reach_end(gang, op.attribute, values))
        self.bind(op.results, results)

    def emit_exit(self, op: Op) -> None:
        if self.gang is None or op.attribute not in self.arrivals:
            return super().emit_exit(op)
        self.reach_end(self.gang, op.attribute, op.operands)
        self.code.jump(self.gang.drained)

    def reach_end(self, gang: Gang, label: Label, values: Sequence[Value]) -> None:
        self.merge(gang, self.scopes[label][1], values)
        self.arrive(self.arrivals[label], gang.mask)


def _is_harmless(arm: Region) -> bool:
    """Whether an arm is safe and cheap to run with no active lane."""
    costs = [op.kind.cost if isinstance(op.kind, Elementwise) else _MAX_UNGUARDED_COST for op in arm.ops[:-1]]
    return arm.terminator.kind is not ops.LOOP and sum(costs) < _MAX_UNGUARDED_COST
