"""Tells users, by source line, how their loops were compiled and what slow operations remain in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from lanewise.ir import ops
from lanewise.ir.nodes import Function, Op, Region
from lanewise.passes.aliasing import Storage, storage
from lanewise.targets.cpu.lanes import UNIFORM, VARYING, Lanes
from lanewise.targets.llvm.addressing import Address


def summarise(kernel: Function) -> str:
    return "\n".join(_describe(kernel.body, set(), threaded=False)) or "no loop runs in lanes or on threads"


def _describe(region: Region, private: set[Storage], *, threaded: bool) -> Iterator[str]:
    """The edges of a loop that has a version for its interior are left out."""
    for op in region.ops:
        if op.kind is ops.PRIVATIZE:
            private.add(storage(op.operands[0]))
        elif op.kind is ops.PARALLEL and op.attribute.is_edge:
            continue
        elif op.kind is ops.PARALLEL and (width := op.attribute.lanes):
            how = f"{width} lanes" if width > 1 else "scalar"
            yield f"{_place(op)}: {'parallel' if threaded else 'serial'} loop, {how}"
            remarks = Counter(_remarks(op, private))
            yield from (f"  {place}: {what} x{count}" for (place, what), count in remarks.items())
            yield from _describe(op.body, private, threaded=False)
        else:
            for inner in op.regions:
                yield from _describe(inner, private, threaded=threaded or op.kind is ops.PARALLEL)
            if op.kind is ops.PARALLEL:
                private.clear()


def _remarks(loop: Op, private: set[Storage]) -> Iterator[tuple[str, str]]:
    lanes = Lanes(loop.body, *loop.body.arguments) if loop.attribute.lanes > 1 else None
    for op in loop.body.walk():
        if op.kind is ops.ASSERT:
            yield _place(op), "check"
        elif op.kind in ops.ATOMICS:
            yield _place(op), "update of a private copy" if storage(op.operands[0]) in private else "atomic"
        elif lanes and op.kind.accesses:
            stride = lanes.byte_stride(Address.of(op))
            if stride is VARYING:
                yield _place(op), "scatter" if op.kind.writes else "gather"
            elif stride != UNIFORM and abs(stride) != op.operands[0].dtype.nbytes:
                yield _place(op), "strided store" if op.kind.writes else "strided load"


def _place(op: Op) -> str:
    location = next(op.location.chain(), op.location) if op.location else None
    return f"{location.file}:{location.line}" if location else "?"
