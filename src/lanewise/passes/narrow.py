"""Replaces each narrow number with its code in an i32, and computes on it in a wider type.

This comes before every other pass, so none of them knows narrow types. It also makes the operations on f16 that
processors round twice, or have no instruction for, round once.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.errors import KernelTypeError
from lanewise.ir import ops
from lanewise.ir.calls import reachable
from lanewise.ir.memory import MemRef
from lanewise.ir.nodes import Argument, Constant, Elementwise, Function, IRType, Op, Region, Value, argument, constant
from lanewise.ir.terms import Term
from lanewise.passes.fusing import fused
from lanewise.passes.rewriter import Rewriter
from lanewise.types import encodings
from lanewise.types.narrow import Narrow, NarrowInteger, f8e8m0, format_of, tf32
from lanewise.types.scalars import Scalar, f16, f32, f64, i32, integer

_MAX_RARE_BRANCHES = 2  # one for each element of an array costs more in spills than it saves


def expand_narrow(function: Function, *, has_f16: bool = True) -> Function:
    """Unless the target `has_f16`, that is a narrow type too."""
    expander = _Expander(has_f16)
    changed = [op for reached in reachable(function) for op in reached.body.walk() if expander.changes(op)]
    expander.branches = sum(op.kind is ops.FMA for op in changed) <= _MAX_RARE_BRANCHES
    return expander.run(function) if changed else function


class _Expander(Rewriter):
    branches = False  # around the repair of a fused sum

    def __init__(self, has_f16: bool) -> None:
        super().__init__()
        self.has_f16 = has_f16
        self.functions: dict[Function, Function] = {}

    def is_coded(self, dtype: Scalar) -> bool:
        return dtype.is_narrow or (dtype is f16 and not self.has_f16)

    def changes(self, op: Op) -> bool:
        for value in (*op.operands, *op.results):
            dtype = value.dtype
            if dtype.is_narrow or (dtype is f16 and (not self.has_f16 or _rounds_twice(op))):
                return True
        return False

    def new_type(self, old: IRType) -> IRType:
        if isinstance(old, MemRef):
            return dataclasses.replace(old, dtype=_in_memory(old.dtype)) if self.is_coded(old.dtype) else old
        return i32 if self.is_coded(old) else old

    def lookup(self, value: Value) -> Value:
        dtype = value.dtype
        if not self.is_coded(dtype):
            return super().lookup(value)
        if isinstance(value, Constant):
            return constant(i32, _code_of(value))
        if not isinstance(value, Argument):
            return super().lookup(value)
        if isinstance(value.type, MemRef):
            return argument(self.new_type(value.type), value.slot)
        return self.cast(argument(_in_memory(dtype), value.slot), i32)

    def copy_region(self, region: Region, owner: Op | None = None) -> Region:
        types = [self.new_type(value.type) for value in region.arguments]
        return self.build(types, lambda *values: self.splice(region, values))

    def rewrite(self, op: Op) -> Sequence[Value]:
        kind = op.kind
        if kind is ops.CALL or kind is ops.PURE_CALL:
            if op.attribute not in self.functions:
                self.functions[op.attribute] = self.run(op.attribute)
            return self.retyped(op, self.lookup_all(op.operands), self.functions[op.attribute])
        if not self.changes(op):
            return self.copy(op)
        if isinstance(kind, Elementwise):
            return [self.elementwise(kind, op)]
        if kind is ops.PRINT or kind is ops.ASSERT:
            return self.retyped(op, [self.widen_old(operand) for operand in op.operands], op.attribute)
        if kind.accesses:
            return self.access(op)
        if kind is ops.SCOPE:
            return self.retyped(op, (), self.labels.setdefault(op.attribute, op.attribute))
        return self.copy(op) if kind is ops.EXIT else self.retyped(op, self.lookup_all(op.operands), op.attribute)

    def retyped(self, op: Op, operands: Sequence[Value], attribute: Any) -> list[Value]:
        regions = [self.copy_region(region) for region in op.regions]
        types = [self.new_type(result.type) for result in op.results]
        return self.emit(op.kind, operands, types, attribute, regions).results

    def access(self, op: Op) -> list[Value]:
        dtype, count = op.operands[0].dtype, 1 + len(op.indices)
        operands, stored = self.lookup_all(op.operands), _in_memory(dtype)
        place, values = operands[:count], operands[count:]

        def update(old: Value) -> list[Value]:
            code = self.cast(old, i32)
            if op.regions:
                return [self.cast(new, stored) for new in self.splice(op.body, [code])]
            wide = [self.widen(each, dtype) for each in (code, *values)]
            return [self.cast(self.arithmetic(op.attribute, dtype, wide), stored)]

        if op.regions or (op.kind is ops.ATOMIC and op.attribute is not None):
            mark = op.attribute if op.regions else None
            new = self.emit(ops.ATOMIC_UPDATE, place, [stored], mark, [self.build([stored], update)])
        else:
            values = [self.cast(value, stored) for value in values]
            new = self.emit(op.kind, place + values, [stored] * len(op.results), op.attribute)
        return [self.cast(result, i32) for result in new.results]

    def elementwise(self, kind: Elementwise, op: Op) -> Value:
        source, target = op.operands[-1].dtype, op.result.dtype
        if kind is ops.SELECT:
            return self.apply(kind, *self.lookup_all(op.operands))
        if kind is ops.BITCAST:
            return self.reinterpret(self.lookup(op.operands[0]), source, target)
        if kind is ops.POPCOUNT or kind is ops.LEADING_ZEROS:
            text = f"the bits of {source} cannot be counted. Cast it to a type of 8 bits or more"
            raise KernelTypeError(op.location.explain(text) if op.location else text)
        operands = [self.widen_old(operand) for operand in op.operands]
        if kind is ops.CAST:
            return self.narrow(operands[0], target)
        return self.apply(kind, *operands) if kind.compares else self.arithmetic(kind, target, operands)

    def arithmetic(self, kind: Elementwise, dtype: Scalar, operands: Sequence[Value]) -> Value:
        """A wide result rounds to the correct narrow one if it has twice the digits, subnormal ones included."""
        if dtype is tf32 or dtype is f8e8m0:
            operands = [self.cast(operand, f64) for operand in operands]
        result = (
            fused(self, dtype, *operands, branches=self.branches) if kind is ops.FMA else self.apply(kind, *operands)
        )
        return self.narrow(result, dtype, False if kind in ops.EXACT else None)

    def reinterpret(self, value: Value, source: Scalar, target: Scalar) -> Value:
        if not self.is_coded(source):
            value = self.cast(self.bitcast(value, _in_memory(source)), i32)
        if isinstance(target, NarrowInteger):
            return self.narrow(value, target)
        if target.bitwidth < 8:
            return self.apply(ops.AND, value, (1 << target.bitwidth) - 1)
        return value if self.is_coded(target) else self.bitcast(self.cast(value, _in_memory(target)), target)

    def widen_old(self, old: Value) -> Value:
        if isinstance(old, Constant):
            return constant(f32 if old.dtype is f16 else old.dtype.wide, old.number)
        return self.widen(self.lookup(old), old.dtype)

    def widen(self, value: Value, dtype: Scalar) -> Value:
        """What stands for a `dtype`, as an ordinary number."""
        if not self.is_coded(dtype):
            return self.cast(value, f32) if dtype is f16 else value
        code = Term(self, value)
        wide: Term = dtype.decode(code) if isinstance(dtype, Narrow) else encodings.decode(code, encodings.HALF)
        return wide.value

    def narrow(self, value: Value, dtype: Scalar, saturate: bool | None = None) -> Value:
        """What stands for an ordinary number once it is cast to `dtype`."""
        term, format = Term(self, value), format_of(dtype)
        if isinstance(dtype, NarrowInteger):
            term = dtype.encode(term)
        elif format and self.is_coded(dtype):
            term = encodings.encode(term, format, saturate=saturate)
        else:
            term = (encodings.rounded_to_odd(term) if dtype is f16 else term).astype(dtype)
        return term.value


def _in_memory(dtype: Scalar) -> Scalar:
    return integer(8 * dtype.nbytes, signed=False)


def _code_of(number: Constant) -> int:
    dtype = number.dtype
    return dtype.to_bits(number.number) if isinstance(dtype, Narrow) else int(np.float16(number.number).view(np.uint16))


def _rounds_twice(op: Op) -> bool:
    return op.kind is ops.FMA or (op.kind is ops.CAST and op.operands[0].dtype is f64)
