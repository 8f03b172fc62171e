"""Removes the ops, results and carried values that nothing depends on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

from lanewise.ir import ops
from lanewise.ir.dataflow import control_operands, first_carried, flows
from lanewise.ir.nodes import Function, Label, Op, Region, Value


def remove_dead_code(function: Function) -> Function:
    """Unlike the other passes this one works in place, so give it only a function that a pass has built."""
    _Sweeper(_find_live(function.body)).sweep(function.body, None)
    return function


def _find_live(body: Region) -> set[Op | Value]:
    sources = flows(body)
    parents: dict[Op, Op] = {}
    pending: list[Op | Value] = list(body.terminator.operands)
    for op in body.walk():
        if op.kind.matters_if_unused and op.kind is not ops.YIELD:
            pending.append(op)
        for region in op.regions:
            parents.update(dict.fromkeys(region.ops, op))

    live: set[Op | Value] = set()
    while pending:
        node = pending.pop()
        if node in live:
            continue
        live.add(node)
        if isinstance(node, Op):
            pending += control_operands(node)
            if node in parents:
                pending.append(parents[node])
            if node.kind is ops.ATOMIC_UPDATE:
                pending += node.body.terminator.operands
        else:
            pending += sources.get(node, ())
            if node.op:
                pending.append(node.op)
    return live


class _Sweeper:
    def __init__(self, live: set[Op | Value]) -> None:
        self.live = live
        self.kept_by_scope: dict[Label, list[bool]] = {}

    def sweep(self, region: Region, kept: Sequence[bool] | None) -> None:
        """`kept` says which of the yielded values stay, and None that all do."""
        last = region.terminator
        region.ops = [op for op in region.ops if op in self.live or op is last]
        if last.kind is ops.YIELD and kept is not None:
            last.operands = tuple(compress(last.operands, kept))
        elif last.kind is ops.EXIT:
            last.operands = tuple(compress(last.operands, self.kept_by_scope[last.attribute]))
        for op in region.ops:
            if op.regions:
                inner_kept = None if op.kind is ops.ATOMIC_UPDATE else self.drop_dead_values(op)
                for inner in op.regions:
                    self.sweep(inner, inner_kept)

    def drop_dead_values(self, op: Op) -> list[bool]:
        if op.kind is ops.FOR or op.kind is ops.LOOP:
            arguments, first = op.body.arguments, first_carried(op)
            kept = self.are_live(arguments[first:])
            if op.results:
                kept = [inside or after for inside, after in zip(kept, self.are_live(op.results), strict=True)]
            bounds = tuple(control_operands(op))
            op.operands = bounds + tuple(compress(op.operands[len(bounds) :], kept))
            arguments[first:] = compress(arguments[first:], kept)
        else:
            kept = self.are_live(op.results)
        op.results = list(compress(op.results, kept))
        if op.kind is ops.SCOPE:
            self.kept_by_scope[op.attribute] = kept
        elif op.kind is ops.PARALLEL:
            op.attribute = replace(op.attribute, reductions=tuple(compress(op.attribute.reductions, kept)))
        return kept

    def are_live(self, values: Iterable[Value]) -> list[bool]:
        return [value in self.live for value in values]
