"""Turns locals into SSA values, which flow through the results of branches, loops and scopes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from lanewise.ir import ops
from lanewise.ir.nodes import Constant, Function, Label, Op, Region, Value, constant
from lanewise.passes.rewriter import Rewriter

_MAX_SELECTED = 9  # a local with more scalars stays in memory if it has a run-time index
_MAX_PROMOTED = 1024

_Cell = tuple[Value, tuple[int, ...]]  # a local, and the indices of one of its scalars


def promote_locals(function: Function, *, with_selects: bool = False) -> Function:
    """`with_selects` also promotes small arrays with run-time indices, so use it only after unrolling."""
    promotable = _find_promotable(function.body, _MAX_SELECTED if with_selects else 0)
    return _Promoter(promotable, function.body).run(function) if promotable else function


def _find_promotable(body: Region, max_selected: int) -> set[Value]:
    promotable: set[Value] = set()

    def visit(region: Region, private: set[Value]) -> None:
        for op in region.ops:
            if op.kind is ops.ALLOCA:
                private.add(op.result)
                if op.result.memref.size <= _MAX_PROMOTED:
                    promotable.add(op.result)
            elif op.kind is ops.LOAD or (op.kind is ops.STORE and op.operands[0] in private):
                local = op.operands[0]
                if local in promotable and local.memref.size > max_selected and not _all_constant(op.indices):
                    promotable.remove(local)
            else:
                promotable.difference_update(op.operands)
            for inner in op.regions:
                visit(inner, set() if op.kind is ops.PARALLEL else private)

    visit(body, set())
    return promotable


def _all_constant(indices: Iterable[Value]) -> bool:
    return all(isinstance(index, Constant) for index in indices)


def _cells(access: Op) -> list[_Cell]:
    """The cells that a load or a store may reach."""
    local = access.operands[0]
    choices = [
        (index.number,) if isinstance(index, Constant) else range(extent if isinstance(extent, int) else 0)
        for index, extent in zip(access.indices, local.memref.shape, strict=True)
    ]
    return [(local, position) for position in itertools.product(*choices)]


class _Promoter(Rewriter):
    def __init__(self, promotable: set[Value], body: Region) -> None:
        super().__init__()
        self.promotable = promotable
        self.contents: dict[_Cell, Value] = {}
        self.written: dict[Op, list[_Cell]] = {}  # the cells from outside that an op's regions store to
        self.scopes: dict[Label, Op] = {}
        self.find_written(body)

    def find_written(self, region: Region) -> list[_Cell]:
        written: dict[_Cell, None] = {}
        declared = set()
        for op in region.ops:
            if op.kind is ops.STORE and op.operands[0] in self.promotable:
                written.update(dict.fromkeys(_cells(op)))
            elif op.kind is ops.ALLOCA:
                declared.add(op.result)
            elif op.regions:
                nested = dict.fromkeys(cell for inner in op.regions for cell in self.find_written(inner))
                self.written[op] = list(nested)
                written.update(nested)
        return [cell for cell in written if cell[0] not in declared]

    def rewrite(self, op: Op) -> Sequence[Value]:
        kind = op.kind
        if kind is ops.LOAD and op.operands[0] in self.promotable:
            return (self.promote_load(op),)
        if kind is ops.STORE and op.operands[0] in self.promotable:
            self.promote_store(op)
            return ()
        if kind is ops.ALLOCA and op.result in self.promotable:
            return op.results
        if kind is ops.SCOPE:
            self.scopes[op.attribute] = op
        if kind is ops.EXIT:
            operands = self.lookup_all(op.operands) + self.read(self.written[self.scopes[op.attribute]])
            return self.emit(kind, operands, attribute=self.labels[op.attribute]).results
        if op.regions and self.written[op]:
            return self.thread_cells(op, self.written[op])
        return self.copy(op)

    def read(self, cells: Iterable[_Cell]) -> list[Value]:
        return [self.contents.get(cell) or constant(cell[0].dtype, 0) for cell in cells]

    def write(self, cells: Iterable[_Cell], values: Iterable[Value]) -> None:
        self.contents.update(zip(cells, values, strict=True))

    def promote_load(self, op: Op) -> Value:
        cells = _cells(op)
        result, *others = self.read(cells)
        for cell, value in zip(cells[1:], others, strict=True):
            result = self.select_at(op, cell, value, result)
        return result

    def promote_store(self, op: Op) -> None:
        cells, value = _cells(op), self.lookup(op.operands[-1])
        for cell, old in zip(cells, self.read(cells), strict=True):
            self.contents[cell] = self.select_at(op, cell, value, old)

    def select_at(self, access: Op, cell: _Cell, if_reached: Value, otherwise: Value) -> Value:
        for index, position in zip(access.indices, cell[1], strict=True):
            if not isinstance(index, Constant):
                reached = self.apply(ops.EQ, self.lookup(index), position)
                if_reached = self.apply(ops.SELECT, reached, if_reached, otherwise)
        return if_reached

    def thread_cells(self, op: Op, cells: list[_Cell]) -> Sequence[Value]:
        """Copy an op whose regions store to `cells`, with one more yielded value for each."""
        before = self.read(cells)
        types = [value.type for value in before]
        carries = op.kind in ops.LOOPS
        attribute = op.attribute
        if op.kind is ops.SCOPE:
            attribute = self.labels[op.attribute] = Label()

        def copy_region(region: Region) -> Region:
            count = len(region.arguments)

            def body(*arguments: Value) -> list[Value]:
                self.write(cells, arguments[count:] if carries else before)
                return self.splice(region, arguments[:count]) + self.read(cells)

            return self.build([value.type for value in region.arguments] + (types if carries else []), body)

        operands = self.lookup_all(op.operands) + (before if carries else [])
        regions = [copy_region(region) for region in op.regions]
        if op.kind is ops.LOOP:
            return self.emit(op.kind, operands, (), attribute, regions).results
        results = self.emit(op.kind, operands, [value.type for value in op.results] + types, attribute, regions).results
        self.write(cells, results[len(op.results) :])
        return results[: len(op.results)]
