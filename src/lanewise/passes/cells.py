"""Keeps a cell in a register while a loop reads or updates it, as in `for j in ...: force[i] += pull(x[i], x[j])`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import unproven_bounds
from lanewise.ir.dataflow import escapes, may_wait
from lanewise.ir.memory import Extent
from lanewise.ir.nodes import Function, Op, Value, constant
from lanewise.passes.aliasing import Access, Aliasing
from lanewise.passes.rewriter import Rewriter
from lanewise.types.scalars import Scalar, i32, u1

_MAX_CELLS = 48  # for one loop; more would only move from memory to the stack


def keep_cells_in_locals(function: Function, aliasing: Aliasing) -> Function:
    """Promoting the new locals completes the job."""
    return _CellKeeper(aliasing).run(function)


class _Kept(NamedTuple):
    local: Value
    dirty: Value | None  # a local that says whether the loop has stored yet; None if it never does


class _CellKeeper(Rewriter):
    def __init__(self, aliasing: Aliasing) -> None:
        super().__init__()
        self.aliasing = aliasing
        self.kept: dict[Access, _Kept] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.kind in ops.LOOPS and not may_wait(op):
            return self.keep_across(op)
        if not op.kind.accesses or (kept := self.kept.get(Access.of(op))) is None:
            return self.copy(op)
        if kept.dirty is None or op.kind is ops.LOAD:
            return (self.load(kept.local),)
        self.store(kept.local, (), self.lookup(op.operands[-1]))
        self.store(kept.dirty, (), self.apply(ops.OR, self.load(kept.dirty), 1))  # a reduction, unlike a constant
        return ()

    def keep_across(self, loop: Op) -> Sequence[Value]:
        cells = self.fixed_cells(loop)
        # The loop may never reach a cell, so its indices may be anything. Cells that need the same test share it,
        # which lets their loads become one wide load.
        by_test: dict[tuple[tuple[Value, Extent], ...], list[Access]] = {}
        for cell, is_stored in cells.items():
            self.kept[cell] = _Kept(self.zeroed(cell.memref.dtype), self.zeroed(i32) if is_stored else None)
            by_test.setdefault(unproven_bounds(*self.place(cell)), []).append(cell)
        for group in by_test.values():
            self.fetch(group)
        results = self.copy(loop)
        for cell in cells:
            self.write_back(cell, self.kept.pop(cell))
        return results

    def fixed_cells(self, loop: Op) -> dict[Access, bool]:
        """The cells that can stay in a local throughout `loop`, and whether it stores to each."""
        variant = loop.body.definitions()
        kinds: dict[Access, set[object]] = {}
        for op in loop.walk():
            if op.kind.accesses and Access.of(op) not in self.kept:
                kinds.setdefault(Access.of(op), set()).add(op.kind)
        written = [cell for cell, used in kinds.items() if used != {ops.LOAD}]
        allowed = {ops.LOAD} if loop.kind is ops.PARALLEL or escapes(loop) else {ops.LOAD, ops.STORE}

        cells: dict[Access, bool] = {}
        for cell, used in kinds.items():
            if len(cells) < _MAX_CELLS and used <= allowed and variant.isdisjoint((cell.memref, *(cell.indices or ()))):
                rivals = kinds if ops.STORE in used else written
                if all(rival == cell or self.aliasing.apart(cell, rival) for rival in rivals):
                    cells[cell] = ops.STORE in used
        return cells

    def zeroed(self, dtype: Scalar) -> Value:
        local = self.alloca(dtype)
        self.store(local, (), constant(dtype, 0))
        return local

    def place(self, cell: Access) -> tuple[Value, list[Value]]:
        return self.lookup(cell.memref), self.lookup_all(cell.indices or ())

    def fetch(self, cells: list[Access]) -> None:
        def load_all() -> None:
            for cell in cells:
                self.store(self.kept[cell].local, (), self.load(*self.place(cell)))

        self.branch(self.in_bounds(*self.place(cells[0])), load_all)

    def write_back(self, cell: Access, kept: _Kept) -> None:
        if kept.dirty and not self.region.is_closed:
            self.branch(
                self.cast(self.load(kept.dirty), u1), lambda: self.store(*self.place(cell), self.load(kept.local))
            )
