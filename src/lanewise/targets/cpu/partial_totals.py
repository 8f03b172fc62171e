"""Keeps the totals of loops in lanes as vectors while scalar code only combines them and hands them on.

In `for cell in ...: for j in ...: total += f(j)`, the lanes are then added up once and not once for each cell.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lanewise.ir import ops
from lanewise.ir.dataflow import flows
from lanewise.ir.nodes import Elementwise, Op, Region, Value
from lanewise.passes.aliasing import Aliasing
from lanewise.targets.cpu.machine import Machine
from lanewise.targets.cpu.vectoriser import Vectoriser
from lanewise.targets.llvm.arithmetic import Arithmetic
from lanewise.targets.llvm.text import FunctionText, Operand, Variable, word
from lanewise.types.scalars import u1


def find_partial_totals(body: Region) -> dict[Value, Elementwise]:
    """The values to hold as vectors, each with the reduction that gives its number."""
    gangs = [op for op in body.walk() if op.kind is ops.PARALLEL and op.attribute.lanes > 1 and op.results]
    if not gangs:
        return {}
    users: defaultdict[Value, list[Value]] = defaultdict(list)
    for target, sources in flows(body).items():
        for source in sources if target.op is None or target.op.kind is not ops.PARALLEL else ():
            users[source].append(target)
    in_gangs: set[Value] = set()
    for op in body.walk():
        if op.kind is ops.PARALLEL and op.attribute.lanes != 1:
            in_gangs |= op.body.definitions()
        elif op.attribute == ops.REORDERABLE:
            for operand in op.operands:
                users[operand].append(op.result)

    found: dict[Value, Elementwise] = {}
    pending = [pair for op in gangs for pair in zip(op.results, op.attribute.reductions, strict=True)]
    while pending:
        value, kind = pending.pop()
        is_other_kind = value.op and isinstance(value.op.kind, Elementwise) and value.op.kind is not kind
        if value not in found and value not in in_gangs and value.type is not u1 and not is_other_kind:
            found[value] = kind
            pending += [(user, kind) for user in users[value]]
    return found


class TotalKeeper(Vectoriser):
    """Each partial total also gets its scalar, which LLVM drops if nothing uses it."""

    def __init__(self, code: FunctionText, table: Operand, machine: Machine, aliasing: Aliasing) -> None:
        super().__init__(code, table, machine, aliasing)
        self.partial: dict[Value, Elementwise] = {}
        self.vectors: dict[Value, Operand] = {}
        self.totals = Arithmetic(code, machine.native_lanes)

    def define_total(self, value: Value, kind: Elementwise, arithmetic: Arithmetic, vector: Operand) -> None:
        if value in self.partial and vector.length >= self.totals.width:
            vector = self.vectors[value] = arithmetic.reduce(kind, value.dtype, vector, self.totals.width)
        super().define_total(value, kind, arithmetic, vector)

    def operand_for(self, target: Value, value: Value) -> Operand:
        if (kind := self.partial.get(target)) is None:
            return super().operand_for(target, value)
        if self.partial.get(value) is kind and value in self.vectors:
            return self.vectors[value]
        return self.code.insert(self.totals.identity(kind, value.dtype), self.operand(value), word(0))

    def blank(self, value: Value) -> Operand:
        return self.totals.constant(value.dtype, 0) if value in self.partial else super().blank(value)

    def bind(self, targets: Sequence[Value], variables: Iterable[Variable]) -> None:
        super().bind(targets, variables)
        for target in targets:
            if kind := self.partial.get(target):
                self.define_total(target, kind, self.totals, self.values[target])

    def emit_elementwise(self, op: Op, kind: Elementwise) -> None:
        (result,) = op.results
        if result not in self.partial:
            return super().emit_elementwise(op, kind)
        operands = [self.operand_for(result, operand) for operand in op.operands]
        self.define_total(result, kind, self.totals, self.totals.apply(kind, result.dtype, *operands))
