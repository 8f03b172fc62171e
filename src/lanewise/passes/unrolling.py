"""Decides which loops to unroll. Unrolling turns indices into constants, and so arrays into registers."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.nodes import Constant, Op, Region, Value, constant

_MAX_TRIPS = 16
_MAX_OPS = 600
_MAX_OPS_TO_FREE_AN_ARRAY = 3000


def should_unroll(loop: Op, lower: Value, upper: Value) -> list[Value] | None:
    """The indices of a FOR's iterations, if it should be unrolled now that it has these bounds."""
    trips = constant_trips(lower, upper)
    if trips is None or not isinstance(lower, Constant) or loop.attribute == ops.ROLLED:
        return None
    if trips > 1:
        frees_array = any(_indexes_local(op) for op in loop.body.walk())
        limit = _MAX_OPS_TO_FREE_AN_ARRAY if frees_array else _MAX_OPS
        if trips > _MAX_TRIPS or trips * _unrolled_size(loop.body, trips, {loop.body.arguments[0]}) > limit:
            return None
    return [constant(lower.dtype, lower.number + trip) for trip in range(trips)]


def constant_trips(lower: Value, upper: Value) -> int | None:
    if isinstance(lower, Constant) and isinstance(upper, Constant):
        return int(max(upper.number - lower.number, 0))
    return None


def _indexes_local(op: Op) -> bool:
    return (
        op.kind.accesses
        and op.operands[0].memref.buffer is None
        and not all(isinstance(index, Constant) for index in op.indices)
    )


def _unrolled_size(region: Region, outer_trips: int, known: set[Value]) -> float:
    """The ops that `region` will hold once the `known` values are constants: infinite if a loop will remain."""
    size = 0.0
    for op in region.ops:
        is_known = [isinstance(operand, Constant) or operand in known for operand in op.operands]
        if op.kind is ops.FOR and is_known[0] and is_known[1]:
            trips = constant_trips(*op.operands[:2])
            trips = (outer_trips + 1) // 2 if trips is None else trips  # a triangular loop
            known.add(op.body.arguments[0])
            size += max(trips, 1) * _unrolled_size(op.body, outer_trips, known)
        elif op.kind in ops.LOOPS:
            return float("inf")
        elif all(is_known) and is_known and not op.regions:
            known.update(op.results)
        else:
            size += 1 + sum(_unrolled_size(inner, outer_trips, known) for inner in op.regions)
    return size
