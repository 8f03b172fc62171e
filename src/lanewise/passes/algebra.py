"""Identities of the elementwise ops. None of them changes a result, not even the sign of a zero.

Integer constants move outward in sums, so `a[i + 1]` and `a[i + 2]` come to differ in one visible constant.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Constant, Elementwise, Op, Value, constant
from lanewise.types.scalars import Float, Integer, Scalar, u1


def simpler(b: Builder, kind: Elementwise, operands: Sequence[Value], dtype: Scalar) -> Value | None:
    """A simpler value that equals the op's result, if there is one. A commutative op has its constant last."""
    if kind is ops.CAST or kind is ops.BITCAST:
        return _convert(b, kind, operands[0], dtype)
    if kind in ops.REDUCTIONS and operands[1] is constant(dtype, ops.identity(kind, dtype)):
        return operands[0]
    rule = (_INTEGER_RULES if isinstance(operands[-1].type, Integer) else _FLOAT_RULES).get(kind)
    return rule(b, *operands) if rule else None


def number(value: Value) -> Any:
    """The number of a constant, and otherwise None."""
    return value.number if isinstance(value, Constant) else None


def split_constant(value: Value) -> tuple[Value | None, int]:
    """An integer as a variable part, if it has one, plus a constant."""
    if isinstance(value, Constant):
        return None, value.number
    match value.made_by(ops.ADD):
        case [variable, Constant(number=addend)]:
            return variable, addend
    return value, 0


class Division(NamedTuple):
    dividend: Value
    divisor: Value
    is_quotient: bool  # or else it is the remainder


def as_division(op: Op) -> Division | None:
    """What `op` is as `//` or `%`, which a power of two turns into a shift or a mask."""
    match op.operands:
        case [dividend, divisor] if op.kind is ops.FLOOR_DIV or op.kind is ops.FLOOR_MOD:
            return Division(dividend, divisor, op.kind is ops.FLOOR_DIV)
        case [dividend, Constant(number=count)] if op.kind is ops.SHR and 0 <= count < dividend.dtype.bitwidth - 1:
            return Division(dividend, constant(dividend.dtype, 1 << count), True)
        case [dividend, Constant(number=mask)] if op.kind is ops.AND and dividend.type is not u1:
            divisor = constant(dividend.dtype, mask + 1)
            return Division(dividend, divisor, False) if _is_power_of_two(divisor) else None
    return None


def _sum(kind: Elementwise, sign: int) -> Callable[[Builder, Value, Value], Value | None]:
    def rule(b: Builder, left: Value, right: Value) -> Value | None:
        (x, first), (y, second) = split_constant(left), split_constant(right)
        if x is y and kind is ops.SUB:
            return constant(left.dtype, first - second)
        if x is None:  # a constant minus something
            return b.apply(kind, first - second, y) if y and second else None
        if y is None:
            return b.apply(ops.ADD, x, first + sign * second) if first or kind is ops.SUB else None
        return b.apply(ops.ADD, b.apply(kind, x, y), first + sign * second) if first or second else None

    return rule


def _integer_product(b: Builder, left: Value, right: Value) -> Value | None:
    factor = number(right)
    if factor is None:
        return None
    if factor == 0:
        return right
    variable, addend = split_constant(left)
    if variable and addend:
        return b.apply(ops.ADD, b.apply(ops.MUL, variable, right), addend * factor)
    return None


def _is_power_of_two(value: Value) -> bool:
    return isinstance(value, Constant) and value.number > 0 and value.number.bit_count() == 1


def _floor_quotient(b: Builder, left: Value, right: Value) -> Value | None:
    return b.apply(ops.SHR, left, number(right).bit_length() - 1) if _is_power_of_two(right) else None


def _floor_remainder(b: Builder, left: Value, right: Value) -> Value | None:
    return b.apply(ops.AND, left, number(right) - 1) if _is_power_of_two(right) else None


def _shift(_: Builder, value: Value, count: Value) -> Value | None:
    return value if number(count) == 0 else None


def _idempotent(absorbing: int | None = None) -> Callable[[Builder, Value, Value], Value | None]:
    def rule(_: Builder, left: Value, right: Value) -> Value | None:
        absorbs = absorbing is not None and right is constant(right.dtype, absorbing)
        return right if absorbs or left is right else None

    return rule


def _exclusive_or(b: Builder, left: Value, right: Value) -> Value | None:
    if left.op is None or right is not constant(u1, 1):
        return None
    kind, operands = left.op.kind, left.op.operands
    if kind is ops.XOR and operands[1] is right:
        return operands[0]
    if kind is ops.EQ or kind is ops.NE:
        return b.apply(ops.NE if kind is ops.EQ else ops.EQ, *operands)
    if (kind is ops.LT or kind is ops.LE) and isinstance(operands[0].type, Integer):
        return b.apply(ops.LE if kind is ops.LT else ops.LT, operands[1], operands[0])
    return None


def _comparison(when_same: bool) -> Callable[[Builder, Value, Value], Value | None]:
    return lambda _, left, right: constant(u1, when_same) if left is right else None


def _equality(equal: bool) -> Callable[[Builder, Value, Value], Value | None]:
    def rule(b: Builder, left: Value, right: Value) -> Value | None:
        if left is right:
            return constant(u1, equal)
        (truth,) = left.made_by(ops.CAST) or (left,)
        if truth.type is u1 and number(right) in (0, 1):
            return truth if equal == number(right) else b.logical_not(truth)
        return None

    return rule


def _select(b: Builder, condition: Value, yes: Value, no: Value) -> Value | None:
    if isinstance(condition, Constant):
        return yes if condition.number else no
    if yes is no:
        return yes
    if yes.type is u1 and isinstance(no, Constant):
        return b.apply(ops.OR, b.logical_not(condition), yes) if no.number else b.apply(ops.AND, condition, yes)
    if yes.type is u1 and isinstance(yes, Constant):
        return b.apply(ops.OR, condition, no) if yes.number else b.apply(ops.AND, b.logical_not(condition), no)
    match condition.made_by(ops.XOR):
        case [opposite, Constant(number=1)]:
            return b.apply(ops.SELECT, opposite, no, yes)
    return None


def _negate(_: Builder, value: Value) -> Value | None:
    return next(iter(value.made_by(ops.NEG)), None)


def _float_difference(_: Builder, left: Value, right: Value) -> Value | None:
    return left if right is constant(right.dtype, 0.0) else None


def _float_quotient(b: Builder, left: Value, right: Value) -> Value | None:
    divisor = number(right)
    if divisor and abs(math.frexp(divisor)[0]) == 0.5 and right.dtype.wrap(1 / divisor) * divisor == 1:
        return b.apply(ops.MUL, left, 1 / divisor)
    return None


def _convert(b: Builder, kind: Elementwise, value: Value, dtype: Scalar) -> Value | None:
    if value.type is dtype:
        return value
    for source in value.made_by(kind):
        if kind is ops.BITCAST:
            return b.bitcast(source, dtype)
        if _holds_all_of(value.dtype, source.dtype) and not isinstance(dtype, Float):
            return b.cast(source, dtype)
    return None


def _holds_all_of(wide: Scalar, narrow: Scalar) -> bool:
    return isinstance(wide, Integer) and isinstance(narrow, Integer) and wide.min <= narrow.min < narrow.max <= wide.max


_Rules = dict[Elementwise, Callable[..., Value | None]]
_SHARED_RULES: _Rules = {ops.SELECT: _select, ops.NEG: _negate, ops.MIN: _idempotent(), ops.MAX: _idempotent()}
_FLOAT_RULES: _Rules = _SHARED_RULES | {ops.SUB: _float_difference, ops.DIV: _float_quotient}
_INTEGER_RULES: _Rules = _SHARED_RULES | {
    ops.ADD: _sum(ops.ADD, 1),
    ops.SUB: _sum(ops.SUB, -1),
    ops.MUL: _integer_product,
    ops.FLOOR_DIV: _floor_quotient,
    ops.FLOOR_MOD: _floor_remainder,
    ops.SHL: _shift,
    ops.SHR: _shift,
    ops.AND: _idempotent(absorbing=0),
    ops.OR: _idempotent(absorbing=-1),
    ops.XOR: _exclusive_or,
    ops.EQ: _equality(True),
    ops.NE: _equality(False),
    ops.LT: _comparison(False),
    ops.LE: _comparison(True),
}
