"""Integers as linear combinations of other values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from lanewise.ir import ops
from lanewise.ir.nodes import Constant, Op, Value
from lanewise.types.scalars import i32, i64


@dataclass(frozen=True)
class Linear:
    """A sum in exact arithmetic. The value that it describes equals it, once it is wrapped to the value's type."""

    terms: Mapping[Value, int]  # no coefficient is zero
    constant: int = 0

    @staticmethod
    def atom(value: Value) -> Linear:
        return Linear({}, value.number) if isinstance(value, Constant) else Linear({value: 1})

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other)
        terms = {value: self.terms.get(value, 0) + other.terms.get(value, 0) for value in (*self.terms, *other.terms)}
        return Linear({value: factor for value, factor in terms.items() if factor}, self.constant + other.constant)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + other * -1

    def __mul__(self, factor: int) -> Linear:
        return Linear({value: old * factor for value, old in self.terms.items() if factor}, self.constant * factor)


def combine(op: Op, form: Callable[[Value], Linear]) -> Linear | None:
    """The form of an integer op's result, from the forms of its operands, if the op is linear."""
    match op.operands:
        case [left, right] if op.kind is ops.ADD:
            return form(left) + form(right)
        case [left, right] if op.kind is ops.SUB:
            return form(left) - form(right)
        case [operand] if op.kind is ops.NEG:
            return form(operand) * -1
        case [operand, Constant(number=factor)] if op.kind is ops.MUL:
            return form(operand) * int(factor)
        case [operand, Constant(number=count)] if op.kind is ops.SHL and 0 <= count < operand.dtype.bitwidth:
            return form(operand) * (1 << int(count))
    return None


def linear(value: Value, depth: int = 6) -> Linear:
    """The form of `value`, looking through at most `depth` ops."""
    form = combine(value.op, lambda operand: linear(operand, depth - 1)) if value.op and depth else None
    return form or Linear.atom(value)


def unwidened(value: Value) -> Value:
    """The i32 that `value` is a cast of, if it is an i64 and there is one. Anything else stands for itself."""
    (source,) = value.made_by(ops.CAST) or (value,)
    return source if value.type is i64 and source.type is i32 else value
