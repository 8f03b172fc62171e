"""Proves that the iterations of a serial loop could as well run together."""

from __future__ import annotations

from collections import defaultdict

from lanewise.ir import ops
from lanewise.ir.dataflow import control_operands, escapes, flows, may_wait
from lanewise.ir.nodes import Elementwise, Op, Value
from lanewise.passes.aliasing import Access, Aliasing
from lanewise.passes.atomics import is_accumulation
from lanewise.passes.ownership import Ownership
from lanewise.types.scalars import Float


def as_reductions(loop: Op, aliasing: Aliasing, *, fast_math: bool) -> tuple[Elementwise, ...] | None:
    """If a FOR's iterations depend on each other only through reductions: the kind of each carried value."""
    if any(op.kind in (ops.PRINT, ops.FOREIGN, ops.PARALLEL) for op in loop.body.walk()):
        return None
    if loop.body.terminator.kind is not ops.YIELD or escapes(loop) or may_wait(loop):
        return None
    chains = _Chains(loop)
    kinds = []
    for carried, yielded in zip(loop.body.arguments[1:], loop.body.terminator.operands, strict=True):
        kind = chains.reduction(carried, yielded)
        if kind is None or (isinstance(carried.type, Float) and kind in (ops.ADD, ops.MUL) and not fast_math):
            return None
        kinds.append(kind)
    return tuple(kinds) if _shares_no_cell(loop, aliasing) else None


def _shares_no_cell(loop: Op, aliasing: Aliasing) -> bool:
    accesses, used = [op for op in loop.body.walk() if op.kind.accesses], loop.body.uses()
    ownership = Ownership(loop, aliasing)
    for memref, kind in {(op.operands[0], op.attribute) for op in accesses if op.kind.writes}:
        commuting = [
            op for op in accesses if op.operands[0] is memref and op.attribute is kind and is_accumulation(op, used)
        ]
        others = [Access.of(op) for op in accesses if op not in commuting]
        if commuting:
            if not all(aliasing.separate(memref, other.memref) for other in others):
                return False
        elif not ownership.is_owned(memref, others):
            return False
    return True


class _Chains:
    """Follows a carried value through the body of its loop."""

    def __init__(self, loop: Op) -> None:
        self.yielded = loop.body.terminator.operands
        self.sources = flows(loop.body)
        self.users: defaultdict[Value, list[Op | Value]] = defaultdict(list)
        for target, sources in self.sources.items():
            for source in sources:
                self.users[source].append(target)
        for op in loop.body.walk():
            for operand in control_operands(op):
                self.users[operand].append(op)

    def reduction(self, carried: Value, yielded: Value) -> Elementwise | None:
        """The one kind of op by which terms are combined into `carried`, if nothing else looks at it."""
        chain, steps, pending = {carried}, set(), [carried]
        while pending:
            for user in self.users[pending.pop()]:
                if isinstance(user, Op):
                    if not isinstance(user.kind, Elementwise):
                        return None
                    steps.add(user)
                    user = user.result
                if user not in chain:
                    chain.add(user)
                    pending.append(user)
        if [value for value in self.yielded if value in chain] != [yielded]:
            return None
        if not all(chain.issuperset(self.sources.get(value, ())) for value in chain):
            return None
        kinds = set()
        for op in steps:
            pattern = [operand in chain for operand in op.operands]
            if op.kind is ops.SUB and pattern == [True, False]:
                kinds.add(ops.ADD)
            elif op.kind in ops.REDUCTIONS and isinstance(op.kind, Elementwise) and sum(pattern) == 1:
                kinds.add(op.kind)
            elif op.kind is not ops.SELECT or pattern != [False, True, True]:
                return None
        return kinds.pop() if len(kinds) == 1 else None
