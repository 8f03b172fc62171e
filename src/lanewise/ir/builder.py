"""Appends ops to a region, stamping each with the current source location."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lanewise.errors import Location
from lanewise.ir import ops
from lanewise.ir.memory import Extent, MemRef
from lanewise.ir.nodes import Constant, Elementwise, IRType, Op, OpKind, Region, Value, argument, constant
from lanewise.types.scalars import Scalar, i64, u1


class Builder:
    def __init__(self, region: Region, location: Location | None = None) -> None:
        self.region = region
        self.location = location

    def emit(
        self,
        kind: OpKind,
        operands: Sequence[Value] = (),
        result_types: Sequence[IRType] = (),
        attribute: Any = None,
        regions: Sequence[Region] = (),
    ) -> Op:
        op = Op(kind, operands, result_types, attribute, regions, self.location)
        self.region.ops.append(op)
        return op

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        outer, self.region = self.region, region
        try:
            yield region
        finally:
            self.region = outer

    def build(self, argument_types: Sequence[IRType], body: Callable[..., Sequence[Value] | None]) -> Region:
        """A new region that yields what `body` returns, given the region's arguments, unless `body` closes it."""
        with self.inside(Region(argument_types)) as region:
            results = body(*region.arguments)
            if not region.is_closed:
                self.emit(ops.YIELD, results or ())
        return region

    def compute(self, kind: Elementwise, operands: Sequence[Value], dtype: Scalar, attribute: Any = None) -> Value:
        """Every elementwise op is made here, so that a subclass can simplify it."""
        return self.emit(kind, operands, (dtype,), attribute).results[0]

    def apply(self, kind: Elementwise, *operands: Value | float, attribute: Any = None) -> Value:
        """An elementwise op other than a cast. A Python number takes the type of the last value."""
        dtype = next(operand for operand in reversed(operands) if isinstance(operand, Value)).dtype
        values = [operand if isinstance(operand, Value) else constant(dtype, operand) for operand in operands]
        return self.compute(kind, values, u1 if kind.compares else dtype, attribute)

    def cast(self, value: Value, dtype: Scalar) -> Value:
        return value if value.type is dtype else self.compute(ops.CAST, (value,), dtype)

    def bitcast(self, value: Value, dtype: Scalar) -> Value:
        return value if value.type is dtype else self.compute(ops.BITCAST, (value,), dtype)

    def logical_not(self, condition: Value) -> Value:
        return self.apply(ops.XOR, condition, 1)

    def alloca(self, dtype: Scalar, shape: tuple[int, ...] = ()) -> Value:
        return self.emit(ops.ALLOCA, (), (MemRef.local(dtype, shape),)).result

    def load(self, memref: Value, indices: Sequence[Value] = ()) -> Value:
        return self.emit(ops.LOAD, (memref, *indices), (memref.dtype,)).results[0]

    def store(self, memref: Value, indices: Sequence[Value], value: Value) -> None:
        self.emit(ops.STORE, (memref, *indices, value))

    def branch(
        self,
        condition: Value,
        then: Callable[[], Sequence[Value] | None],
        otherwise: Callable[[], Sequence[Value] | None] = tuple,
    ) -> list[Value]:
        arms = self.build((), then), self.build((), otherwise)
        yielded = next((arm.terminator.operands for arm in arms if arm.terminator.kind is ops.YIELD), ())
        return self.emit(ops.IF, (condition,), [value.type for value in yielded], regions=arms).results

    def count(
        self,
        lower: Value,
        upper: Value,
        body: Callable[..., Sequence[Value] | None],
        initial: Sequence[Value] = (),
        attribute: Any = None,
    ) -> list[Value]:
        """A FOR loop. `body` takes the index and the carried values, and returns the next carried values."""
        region = self.loop_body([(lower, upper)], initial, body)
        types = [value.type for value in initial]
        return self.emit(ops.FOR, (lower, upper, *initial), types, attribute, (region,)).results

    def parallel(
        self,
        bounds: Sequence[tuple[Value, Value]],
        schedule: ops.Schedule,
        body: Callable[..., Sequence[Value] | None],
        like: Sequence[Value] = (),
    ) -> list[Value]:
        """A PARALLEL loop. `body` takes the indices and returns contributions, with the types of `like`."""
        operands = [lower for lower, _ in bounds] + [upper for _, upper in bounds]
        regions = (self.loop_body(bounds, (), body),)
        return self.emit(ops.PARALLEL, operands, [value.type for value in like], schedule, regions).results

    def combine_all(self, kinds: Sequence[Elementwise], left: Sequence[Value], right: Sequence[Value]) -> list[Value]:
        return [
            self.apply(kind, a, b, attribute=ops.REORDERABLE) for kind, a, b in zip(kinds, left, right, strict=True)
        ]

    def loop_body(
        self,
        bounds: Sequence[tuple[Value, Value]],
        carried: Sequence[Value],
        body: Callable[..., Sequence[Value] | None],
    ) -> Region:
        """The region of a loop with an index for each pair of bounds, and values carried like these."""
        return self.build([lower.type for lower, _ in bounds] + [value.type for value in carried], body)

    def in_bounds(self, memref: Value, indices: Sequence[Value]) -> Value:
        buffer = memref.memref.buffer
        condition: Value = constant(u1, 1)
        for index, extent in unproven_bounds(memref, indices):
            dtype = i64 if buffer and buffer.wide else index.dtype
            in_range = self.apply(ops.IN_RANGE, self.cast(index, dtype), extent_value(extent, dtype))
            condition = self.apply(ops.AND, condition, in_range)
        return condition


def unproven_bounds(memref: Value, indices: Sequence[Value]) -> tuple[tuple[Value, Extent], ...]:
    """Each index that is not a constant in range, with its extent."""
    return tuple(
        (index, extent)
        for index, extent in zip(indices, memref.memref.shape, strict=True)
        if not (isinstance(index, Constant) and isinstance(extent, int) and 0 <= index.number < extent)
    )


def extent_value(extent: Extent, dtype: Scalar) -> Value:
    """An extent or a stride as a value. Those of a buffer that is not wide fit an i32."""
    return constant(dtype, extent) if isinstance(extent, int) else argument(dtype, extent)
