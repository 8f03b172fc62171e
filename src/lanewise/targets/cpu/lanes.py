"""Finds how each value differs between the lanes of a gang, and where the lanes part."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.ir import ops
from lanewise.ir.dataflow import control_operands, first_carried, flows
from lanewise.ir.nodes import Elementwise, Op, Region, Value
from lanewise.passes.affine import Linear, combine
from lanewise.targets.llvm.addressing import MAX_INDEX_STEP, Address
from lanewise.types.scalars import Integer

MAX_LANES = 64

# What a value adds from one lane to the next.
Stride = int | None
UNIFORM = 0
VARYING = None


class Lanes:
    """The facts of a loop body whose lanes have consecutive values of `index`. They speak of active lanes only."""

    def __init__(self, body: Region, index: Value) -> None:
        self.index = index
        self.strides: dict[Value, Stride] = {index: 1}
        self.divergent: set[Op] = set()  # the IFs, FORs and SCOPEs whose lanes do not all take one path
        self.leaky: set[Op] = set()  # the ops that some lanes leave by an EXIT while others stay
        self._sources = flows(body)
        self._unvisited = body.definitions().difference(body.arguments)
        # Values only become varying and ops only divergent, so this ends.
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(body, [])

    def stride(self, value: Value) -> Stride:
        return self.strides.get(value, UNIFORM)

    def is_uniform(self, value: Value) -> bool:
        return self.strides.get(value, UNIFORM) == UNIFORM

    def is_varying(self, value: Value) -> bool:
        return self.strides.get(value, UNIFORM) is VARYING

    def byte_stride(self, address: Address) -> Stride:
        """Of an address in memory that the lanes share."""
        total = 0
        for index, size in address.terms:
            if (stride := self.stride(index)) != UNIFORM:
                if stride is VARYING or not isinstance(size, int) or abs(stride) * MAX_LANES >= MAX_INDEX_STEP:
                    return VARYING
                total += stride * size
        return total if total or all(self.is_uniform(index) for index, _ in address.terms) else VARYING

    def _visit(self, region: Region, enclosing: list[Op]) -> None:
        for op in region.ops:
            if isinstance(op.kind, Elementwise):
                self._set(op.results[0], self._computed_stride(op))
            elif op.regions:
                self._visit_control(op, enclosing)
            elif op.kind is ops.EXIT:
                self._visit_exit(op, enclosing)
            else:  # a local has a copy in each lane, and each lane gets its own answer from an atomic
                is_uniform = op.kind in (ops.LOAD, ops.PURE_CALL) and all(map(self.is_uniform, op.operands))
                for result in op.results:
                    self._set(result, UNIFORM if is_uniform else VARYING)

    def _visit_control(self, op: Op, enclosing: list[Op]) -> None:
        if not all(map(self.is_uniform, control_operands(op))):
            self._diverge(op)
        carried = op.body.arguments[first_carried(op) :] if op.kind in ops.LOOPS else []
        if op.kind is ops.FOR:
            self._set(op.body.arguments[0], self.stride(op.operands[0]))
        self._join(carried)
        for region in op.regions:
            self._visit(region, [*enclosing, op])
        self._join(carried)
        self._join(op.results)
        if op in self.divergent:
            for result in op.results:
                self._set(result, VARYING)

    def _visit_exit(self, op: Op, enclosing: list[Op]) -> None:
        position = next(i for i, outer in enumerate(enclosing) if outer.attribute is op.attribute)
        scope, *crossed = enclosing[position:]
        if scope in self.divergent or not self.divergent.isdisjoint(crossed):
            self._diverge(scope)
            self.leaky.update(crossed)

    def _diverge(self, op: Op) -> None:
        self._changed |= op not in self.divergent
        self.divergent.add(op)

    def _join(self, targets: Iterable[Value]) -> None:
        for target in targets:
            strides = {self.stride(source) for source in self._sources.get(target, ()) if source not in self._unvisited}
            self._set(target, strides.pop() if len(strides) == 1 else VARYING)

    def _set(self, value: Value, stride: Stride) -> None:
        if value in self._unvisited:
            self._unvisited.remove(value)
            self.strides[value] = stride
        elif self.strides[value] not in (stride, VARYING):
            self.strides[value] = VARYING
            self._changed = True

    def _computed_stride(self, op: Op) -> Stride:
        strides = [self.strides.get(operand, UNIFORM) for operand in op.operands]
        dtype = op.results[0].type
        if VARYING in strides:
            return VARYING
        if not any(strides):
            return UNIFORM
        if not isinstance(dtype, Integer) or dtype.bitwidth < 32:
            return VARYING
        if op.kind is ops.SELECT:
            return strides[1] if strides[1] == strides[2] else VARYING
        if op.kind is ops.CAST:  # anything but the index might wrap between two lanes before it widens
            (source,) = op.operands
            stride = strides[0] if source is self.index or source.dtype.bitwidth >= dtype.bitwidth else VARYING
        else:
            form = combine(op, lambda operand: Linear({}, self.stride(operand) or 0))
            stride = form.constant if form else VARYING
        return stride if stride is not VARYING and abs(stride) < MAX_INDEX_STEP else VARYING
