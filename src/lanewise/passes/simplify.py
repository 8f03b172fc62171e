"""The main optimiser: one walk that folds ops, checks and branches, unrolls small loops and forwards loads."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence

from lanewise.ir import ops
from lanewise.ir.dataflow import control_operands, may_wait
from lanewise.ir.nodes import Constant, Elementwise, Function, Label, Op, Region, Value
from lanewise.passes.aliasing import Access, Aliasing
from lanewise.passes.folding import Folder
from lanewise.passes.unrolling import should_unroll

_MAX_SPECULATED_COST = 10  # of the two arms of a branch that becomes selects
_MAX_FINGERPRINT = 600
_MAX_WRITES_PASSED = 64  # by a forwarded load, which keeps the pass linear


def simplify(function: Function, aliasing: Aliasing) -> Function:
    return Simplifier(aliasing).run(function)


class Simplifier(Folder):
    def __init__(self, aliasing: Aliasing) -> None:
        super().__init__()
        self.aliasing = aliasing
        self.writes: list[Access] = []
        self.contents: dict[Hashable, tuple[Value, int]] = {}  # what a cell held after that many writes
        self.pure_branches: dict[Hashable, Op] = {}
        self.last_wait = 0  # other threads may have changed what was loaded before this many writes
        self.exited: dict[Label, int] = {}  # how many EXITs name each new label

    def rewrite(self, op: Op) -> Sequence[Value]:
        kind = op.kind
        if isinstance(kind, Elementwise):
            return (self.compute(kind, self.lookup_all(op.operands), op.results[0].dtype, op.attribute),)
        if kind is ops.LOAD:
            return (self.forward_load(op),)
        if kind is ops.ASSERT:
            return self.check(op)
        if kind is ops.IF:
            return self.simplify_branch(op)
        if kind is ops.SCOPE:
            return self.simplify_scope(op)
        if kind in ops.LOOPS:
            return self.simplify_loop(op)
        if kind is ops.EXIT:
            label = self.labels.get(op.attribute, op.attribute)
            self.exited[label] = self.exited.get(label, 0) + 1
        results = self.copy(op)
        if kind.writes:
            self.note_write(self.region.ops[-1])
        return results

    def copy_region(self, region: Region, owner: Op | None = None) -> Region:
        def body(*arguments: Value) -> list[Value]:
            self.define(arguments)
            return self.splice(region, arguments)

        return self.build([value.type for value in region.arguments], body)

    def check(self, op: Op) -> Sequence[Value]:
        condition = self.lookup(op.operands[0])
        if not (isinstance(condition, Constant) and condition.number):
            self.copy(op)
            self.assume(condition)
        return ()

    # Memory.

    def forward_load(self, op: Op) -> Value:
        memref, *indices = self.lookup_all(op.operands)
        cell = Access(memref, tuple(indices))
        value, writes_before = self.contents.get(cell, (None, 0))
        if (
            value is None
            or writes_before < self.last_wait
            or len(self.writes) - writes_before > _MAX_WRITES_PASSED
            or not all(self.aliasing.apart(cell, write) for write in self.writes[writes_before:])
        ):
            value = self.load(memref, indices)
        self.frame.remember(self.contents, cell, (value, len(self.writes)))
        return value

    def note_write(self, op: Op) -> None:
        cell = Access.of(op)
        self.writes.append(cell)
        if op.kind is ops.STORE:
            self.frame.remember(self.contents, cell, (op.operands[-1], len(self.writes)))

    def note_writes_of_later_iterations(self, loop: Op) -> None:
        written = {self.lookup(op.operands[0]): None for op in loop.walk() if op.kind.writes}
        self.writes += [Access(memref, None) for memref in written]
        if may_wait(loop):
            self.last_wait = len(self.writes)

    # Control.

    def simplify_branch(self, op: Op) -> Sequence[Value]:
        condition = self.lookup(op.operands[0])
        if isinstance(condition, Constant):
            return self.splice(op.regions[0 if condition.number else 1])

        def arm(region: Region, taken: bool) -> list[Value]:
            self.assume(condition, taken)
            return self.splice(region)

        # An arm that leaves needs no join: the other one simply goes on.
        for taken, (leaving, staying) in ((True, op.regions), (False, op.regions[::-1])):
            if leaving.terminator.kind is not ops.YIELD:
                return self.leave_if(condition if taken else self.logical_not(condition), leaving, staying)

        then, otherwise = (
            self.build((), lambda: arm(op.regions[0], True)),
            self.build((), lambda: arm(op.regions[1], False)),
        )
        if not ops.is_rare(op) and _speculation_cost(then) + _speculation_cost(otherwise) <= _MAX_SPECULATED_COST:
            pairs = zip(self.splice(then), self.splice(otherwise), strict=True)
            return [self.apply(ops.SELECT, condition, yes, no) for yes, no in pairs]
        # An equal branch without effects can be reused, as when `sin(x)` and `cos(x)` both reduce `x`.
        key = _fingerprint(condition, then, otherwise)
        if (branch := self.pure_branches.get(key)) is None:
            branch = self.emit(ops.IF, (condition,), [result.type for result in op.results], regions=(then, otherwise))
            if key is not None:
                self.frame.remember(self.pure_branches, key, branch)
        return branch.results

    def leave_if(self, condition: Value, leaving: Region, staying: Region) -> Sequence[Value]:
        def leave() -> None:
            self.assume(condition)
            self.splice(leaving)

        self.branch(condition, leave)
        self.assume(condition, False)
        return self.splice(staying)

    def simplify_scope(self, op: Op) -> Sequence[Value]:
        label = self.labels[op.attribute] = Label()
        body = self.copy_region(op.body)
        last = body.terminator
        ends_in_own_exit = last.kind is ops.EXIT and last.attribute is label
        if self.exited.get(label, 0) > ends_in_own_exit:
            return self.emit(ops.SCOPE, (), [result.type for result in op.results], label, (body,)).results
        if ends_in_own_exit or last.kind is ops.YIELD:
            body.ops.pop()
        self.region.ops += body.ops
        return last.operands

    def simplify_loop(self, op: Op) -> Sequence[Value]:
        operands = self.lookup_all(op.operands)
        carried = operands[len(control_operands(op)) :]
        bounds = self.lookup_bounds(op)
        if op.kind is ops.FOR and (indices := should_unroll(op, *bounds[0])) is not None:
            for index in indices:
                carried = self.splice(op.body, [index, *carried])
                if self.region.is_closed:
                    break
            return carried
        self.note_writes_of_later_iterations(op)
        body = self.loop_body(bounds, carried, lambda *arguments: self.splice(op.body, arguments))
        return self.emit(op.kind, operands, [result.type for result in op.results], op.attribute, (body,)).results


def _fingerprint(condition: Value, *arms: Region) -> Hashable | None:
    """What equal branches have in common, if they are small and have no effect."""
    numbers: dict[Value, int] = {}
    parts: list[Hashable] = [condition]
    for op in itertools.chain.from_iterable(arm.walk() for arm in arms):
        if (op.kind.effects and op.kind is not ops.YIELD) or len(parts) > _MAX_FINGERPRINT:
            return None
        defined = [*op.results, *(value for region in op.regions for value in region.arguments)]
        parts.append((op.kind, op.attribute, *(numbers.get(value, value) for value in op.operands)))
        parts.append(tuple(value.type for value in defined))
        numbers.update((value, len(numbers)) for value in defined)
    return tuple(parts)


def _speculation_cost(arm: Region) -> float:
    *body, last = arm.ops
    if last.kind is not ops.YIELD:
        return float("inf")
    return sum(op.kind.cost if isinstance(op.kind, Elementwise) else float("inf") for op in body)
