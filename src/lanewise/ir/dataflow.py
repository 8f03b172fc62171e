"""How values flow through the ops that have regions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lanewise.ir import ops
from lanewise.ir.nodes import Label, Op, Region, Value


def first_carried(loop: Op) -> int:
    """The position of the first carried value among the arguments of a FOR's or a LOOP's body."""
    return 1 if loop.kind is ops.FOR else 0


def control_operands(op: Op) -> Sequence[Value]:
    """The operands that `op` itself looks at, as opposed to those that it only hands on."""
    if op.kind is ops.FOR:
        return op.operands[:2]
    return () if op.kind.jumps else op.operands


def flows(region: Region) -> dict[Value, list[Value]]:
    """For each carried value, and each result of an op with regions, the values that are handed to it."""
    sources: defaultdict[Value, list[Value]] = defaultdict(list)
    scopes: dict[Label, Op] = {}

    def connect(targets: Sequence[Value], values: Iterable[Value]) -> None:
        if targets:
            for target, value in zip(targets, values, strict=True):
                sources[target].append(value)

    for op in region.walk():
        if op.kind is ops.EXIT and op.attribute in scopes:
            connect(scopes[op.attribute].results, op.operands)
        elif op.regions and op.kind is not ops.ATOMIC_UPDATE:
            handed = [inner.terminator.operands for inner in op.regions if inner.terminator.kind is ops.YIELD]
            if op.kind is ops.SCOPE:
                scopes[op.attribute] = op
            elif op.kind is ops.FOR or op.kind is ops.LOOP:
                handed.append(op.operands[len(control_operands(op)) :])
                for values in handed:
                    connect(op.body.arguments[first_carried(op) :], values)
            for values in handed:
                connect(op.results, values)
    return dict(sources)


def index_bounds(region: Region) -> dict[Value, tuple[Value, Value]]:
    """The lower and the upper bound of the index of each loop in `region`."""
    return {index: bounds for op in region.walk() for index, bounds in bounds_of(op).items()}


def bounds_of(op: Op) -> dict[Value, tuple[Value, Value]]:
    """The indices of a FOR or a PARALLEL, with their bounds. Other ops have none."""
    if op.kind is not ops.FOR and op.kind is not ops.PARALLEL:
        return {}
    rank = 1 if op.kind is ops.FOR else len(op.body.arguments)
    return {op.body.arguments[axis]: (op.operands[axis], op.operands[rank + axis]) for axis in range(rank)}


def escapes(op: Op) -> bool:
    """Whether an EXIT inside `op` leaves it."""
    labels = set()
    for inner in op.walk():
        if inner.kind is ops.SCOPE:
            labels.add(inner.attribute)
        elif inner.kind is ops.EXIT and inner.attribute not in labels:
            return True
    return False


def may_wait(op: Op) -> bool:
    """Whether `op` holds a `while` whose end may depend on an atomic, as a lock's does."""

    def waits(loop: Op) -> bool:
        results = [inner.result for inner in loop.walk() if inner.kind in ops.ATOMICS]
        return bool(results) and not loop.body.uses().isdisjoint(results)

    return any(inner.kind is ops.LOOP and waits(inner) for inner in op.walk())
