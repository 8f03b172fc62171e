"""The base of the passes. A pass builds a new function and leaves the old one as it was."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dataflow import bounds_of
from lanewise.ir.nodes import Elementwise, Function, Label, Op, Region, Value


class Rewriter(Builder):
    """Copies a function. A pass overrides `rewrite` for the ops that it changes."""

    def __init__(self) -> None:
        super().__init__(Region())
        self.mapping: dict[Value, Value] = {}  # from old values to new ones
        self.labels: dict[Label, Label] = {}

    def run(self, function: Function) -> Function:
        return Function(function.name, self.copy_region(function.body))

    def rewrite(self, op: Op) -> Sequence[Value]:
        """Emit what stands for the old `op`, and return what stands for its results."""
        return self.copy(op)

    def lookup(self, value: Value) -> Value:
        return self.mapping.get(value, value)

    def lookup_all(self, values: Iterable[Value]) -> list[Value]:
        return [self.lookup(value) for value in values]

    def lookup_bounds(self, loop: Op) -> list[tuple[Value, Value]]:
        return [(self.lookup(lower), self.lookup(upper)) for lower, upper in bounds_of(loop).values()]

    def copy(self, op: Op) -> Sequence[Value]:
        kind, attribute, operands = op.kind, op.attribute, self.lookup_all(op.operands)
        if isinstance(kind, Elementwise):
            return (self.compute(kind, operands, op.results[0].dtype, attribute),)
        if kind is ops.SCOPE:
            attribute = self.labels[op.attribute] = Label()
        elif kind is ops.EXIT:
            attribute = self.labels.get(attribute, attribute)
        regions = [self.copy_region(region, op) for region in op.regions]
        return self.emit(kind, operands, [result.type for result in op.results], attribute, regions).results

    def copy_region(self, region: Region, owner: Op | None = None) -> Region:
        return self.build([value.type for value in region.arguments], lambda *values: self.splice(region, values))

    def splice_in_order(self, loop: Op, *indices: Value) -> None:
        """Run the body of a PARALLEL without results in serial loops, one for each axis after these indices."""
        if bounds := self.lookup_bounds(loop)[len(indices) :]:
            self.count(*bounds[0], lambda index: self.splice_in_order(loop, *indices, index))
        else:
            self.splice(loop.body, indices)

    def splice(self, region: Region, arguments: Sequence[Value] = ()) -> list[Value]:
        """Rewrite the ops of `region` into the current region, and return what it yields.

        If control does not get that far, the current region is closed instead.
        """
        mapping, location, yielded = self.mapping, self.location, []
        mapping.update(zip(region.arguments, arguments, strict=True))
        for op in region.ops:
            if op.kind is ops.YIELD:
                yielded = self.lookup_all(op.operands)
                break
            self.location = op.location
            results = self.rewrite(op)
            if self.region.is_closed:
                break
            mapping.update(zip(op.results, results, strict=True))
        self.location = location
        return yielded
