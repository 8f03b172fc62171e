"""Turns a grid whose threads do not cooperate into a parallel loop, in which the threads are the iterations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise, Function, Op, OpKind, Value, constant
from lanewise.passes.affine import linear, unwidened
from lanewise.passes.dead_code import remove_dead_code
from lanewise.passes.promote import promote_locals
from lanewise.passes.rewriter import Rewriter
from lanewise.types.scalars import Scalar, i32, i64

_ZERO, _ONE = constant(i32, 0), constant(i32, 1)


def grids_to_loops(function: Function) -> Function:
    """`function` must have no calls.

    An axis gets one index over all its blocks if threads only ask where they are in the whole grid, so that gangs and
    chunks ignore the size of a block. Otherwise it gets one for the block and one for the thread.
    """
    if not any(op.kind is ops.GRID for op in function.body.ops):
        return function
    function = promote_locals(function)  # so that sums are seen through the variables that hold their terms
    fused = _Flattener(split=set())
    flat = remove_dead_code(fused.run(function))
    used = flat.body.uses()
    split = {axis for (_, axis), value in fused.derived.items() if value in used}
    return _Flattener(split).run(function) if split else flat


class _Flattener(Rewriter):
    def __init__(self, split: set[str]) -> None:
        super().__init__()
        self.split = split
        self.positions: dict[tuple[OpKind, str], Value] = {}
        self.derived: dict[tuple[OpKind, str], Value] = {}  # those that take a division
        self.overall: dict[str, Value] = {}  # for each axis, `block_id * block_dim + thread_id`

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.kind in ops.POSITIONS:
            return (self.positions[op.kind, op.attribute],)
        return self.flatten(op) if op.kind is ops.GRID else self.copy(op)

    def flatten(self, grid: Op) -> Sequence[Value]:
        extents = self.lookup_all(grid.operands)
        counts: dict[tuple[OpKind, str], Value] = {}  # of the loop's indices, from slowest to fastest
        for axis, blocks, threads in reversed(list(zip(ops.AXES, extents[:3], extents[3:], strict=True))):
            self.positions |= {(ops.GRID_DIM, axis): blocks, (ops.BLOCK_DIM, axis): threads}
            if axis in self.split or (blocks is _ONE and threads is _ONE):
                counts |= {(ops.BLOCK_ID, axis): blocks, (ops.THREAD_ID, axis): threads}
            else:
                counts[ops.GRID, axis] = self.apply(ops.MUL, blocks, threads)
        moving = [key for key, count in counts.items() if count is not _ONE] or [(ops.THREAD_ID, "x")]

        def thread(*indices: Value) -> None:
            self.positions |= dict.fromkeys(counts, _ZERO) | dict(zip(moving, indices, strict=True))
            for axis in ops.AXES:
                self.locate(axis)
            self.splice(grid.body)

        return self.parallel([(_ZERO, counts[key]) for key in moving], ops.Schedule(is_rounded_up=True), thread)

    def locate(self, axis: str) -> None:
        threads = self.positions[ops.BLOCK_DIM, axis]
        if (overall := self.positions.pop((ops.GRID, axis), None)) is not None:
            self.overall[axis] = overall
            for kind, part in (ops.BLOCK_ID, ops.TRUNC_DIV), (ops.THREAD_ID, ops.TRUNC_MOD):
                self.positions[kind, axis] = self.derived[kind, axis] = self.apply(part, overall, threads)

    def compute(self, kind: Elementwise, operands: Sequence[Value], dtype: Scalar, attribute: Any = None) -> Value:
        if kind is ops.CAST and dtype is i64 and self.is_split_position(operands[0]):
            # No position overflows an i32, so the terms can widen first, which keeps the lanes' stride in sight.
            start, thread = operands[0].made_by(ops.ADD)
            return self.apply(ops.ADD, self.cast(start, i64), self.cast(thread, i64))
        result = super().compute(kind, operands, dtype, attribute)
        if kind is ops.ADD and dtype in (i32, i64):
            for axis in self.overall:
                result = self.fuse(result, axis)
        return result

    def is_split_position(self, value: Value) -> bool:
        """Whether `value` is `block_id * block_dim + thread_id`, on an axis that has an index for each."""
        terms = value.made_by(ops.ADD) if value.type is i32 else ()
        return bool(terms) and any(
            self.is_block_start(terms[0], axis) and terms[1] is self.positions[ops.THREAD_ID, axis]
            for axis in self.split
        )

    def fuse(self, total: Value, axis: str) -> Value:
        """A sum, with the loop's index in the place of `block_id * block_dim + thread_id`."""
        form = linear(total)
        thread = next((t for t in form.terms if unwidened(t) is self.positions[ops.THREAD_ID, axis]), None)
        start = next((t for t in form.terms if self.is_block_start(t, axis)), None)
        if thread is None or start is None or form.terms[thread] != form.terms[start]:
            return total
        terms = {term: factor for term, factor in form.terms.items() if term is not thread and term is not start}
        fused: Value = constant(total.dtype, form.constant)
        for term, factor in (*terms.items(), (self.cast(self.overall[axis], total.dtype), form.terms[thread])):
            fused = super().compute(ops.ADD, (self.apply(ops.MUL, term, factor), fused), total.dtype)
        return fused

    def is_block_start(self, value: Value, axis: str) -> bool:
        factors = {unwidened(factor) for factor in value.made_by(ops.MUL)}
        return factors == {self.positions[ops.BLOCK_ID, axis], self.positions[ops.BLOCK_DIM, axis]}
