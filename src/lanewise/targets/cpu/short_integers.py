"""Does integer arithmetic in 16 bits where the ranges allow, which doubles the lanes of a register.

The language widens `u8 + 1` to i32, but a sum of weighted pixels rarely needs that.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise.ir import ops
from lanewise.ir.nodes import Constant, Elementwise, Function, Op, Value
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.intervals import result_interval
from lanewise.passes.simplify import Simplifier
from lanewise.types.scalars import Integer, Scalar, i16, u1, u16

_MODULAR = (ops.ADD, ops.SUB, ops.MUL, ops.NEG, ops.AND, ops.OR, ops.XOR)  # low bits depend only on low bits
_EXACT = (ops.MIN, ops.MAX, ops.ABS, ops.SHL, ops.SHR, ops.SELECT, ops.FLOOR_DIV, ops.FLOOR_MOD)


def shorten_integers(function: Function, aliasing: Aliasing) -> Function:
    return _Shortener(aliasing).run(function) if any(map(loads_short_integer, function.body.walk())) else function


def loads_short_integer(op: Op) -> bool:
    return op.kind is ops.LOAD and isinstance(op.result.type, Integer) and 1 < op.result.type.bitwidth <= 16


class _Shortener(Simplifier):
    """Each short result is widened again. The next op looks through that cast, which then dies."""

    in_gang = False

    def simplify_loop(self, op: Op) -> Sequence[Value]:
        outer = self.in_gang
        self.in_gang |= op.kind is ops.PARALLEL and op.attribute.lanes > 1
        results = super().simplify_loop(op)
        self.in_gang = outer
        return results

    def compute(self, kind: Elementwise, operands: Sequence[Value], dtype: Scalar, attribute: Any = None) -> Value:
        numbers = operands[1:] if kind is ops.SELECT else operands
        if not (self.in_gang and isinstance(dtype, Integer) and dtype.bitwidth > 16 and _are_widened(numbers)):
            return super().compute(kind, operands, dtype, attribute)
        low, high = result = result_interval(kind, [self.interval(operand) for operand in operands], dtype)
        needed = [result] if kind in _MODULAR else [result, *map(self.interval, numbers)]
        for short in (i16, u16) if kind in _MODULAR or kind in _EXACT else ():
            if all(short.min <= least and most <= short.max for least, most in needed):
                narrow = [operand if operand.type is u1 else self.cast(operand, short) for operand in operands]
                value = self.compute(kind, narrow, short)
                self.restrict(value, low, high)
                return self.cast(value, dtype)
        return super().compute(kind, operands, dtype, attribute)


def _are_widened(values: Sequence[Value]) -> bool:
    def is_widened(value: Value) -> bool:
        return isinstance(value.type, Integer) and any(
            isinstance(source.type, Integer) and source.dtype.bitwidth <= 16 for source in value.made_by(ops.CAST)
        )

    return any(map(is_widened, values)) and all(isinstance(value, Constant) or is_widened(value) for value in values)
