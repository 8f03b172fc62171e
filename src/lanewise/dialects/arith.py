"""MLIR's `arith` dialect, on scalars and vectors. Integers have no sign: an op's name says how it reads them."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Callable
from typing import Any

from lanewise.dialects.operands import Builder, alike, each, elementwise, numeric, numeric_type, read_as, truncated
from lanewise.extending.codegen import CodeBuilder, CodegenError, Operation, current_builder
from lanewise.frontend.values import MatrixValue
from lanewise.ir import nodes, ops
from lanewise.ir.messages import Message
from lanewise.ir.nodes import Elementwise, Value
from lanewise.types import Float, Integer, MatrixType, Scalar, u1
from lanewise.types.scalars import integer


def constant(result: Any, value: Any) -> Any:
    """A number of the type `result`. A vector takes a list, or one number for all its entries."""
    wanted = numeric_type("arith.constant", result)
    if isinstance(wanted, MatrixType):
        given = value if isinstance(value, list | tuple) else [value] * len(wanted.leaves)
        if len(given) != len(wanted.leaves):
            raise CodegenError(f"{wanted} has {len(wanted.leaves)} entries, not {len(given)}")
        return MatrixValue(wanted.shape, wanted.dtype, [constant(wanted.dtype, entry) for entry in given])
    if isinstance(wanted, Integer):
        fits = isinstance(value, numbers.Integral) and -(1 << wanted.bitwidth - 1) <= int(value) < 1 << wanted.bitwidth
    else:
        fits = isinstance(value, numbers.Real)
    if not fits:
        raise CodegenError(f"{value!r} is not a constant of type {wanted}")
    return nodes.constant(wanted, value)


def _dividing(kind: Elementwise) -> Callable[..., Value]:
    def divide(builder: CodeBuilder, a: Value, b: Value) -> Value:
        message = Message(("integer division by zero",), ZeroDivisionError)
        builder.emit(ops.ASSERT, (builder.apply(ops.NE, b, 0),), attribute=message)
        return builder.apply(kind, a, b)

    return divide


def _keeping_nan(kind: Elementwise) -> Callable[..., Value]:
    def choose(builder: CodeBuilder, a: Value, b: Value) -> Value:
        return builder.apply(
            ops.SELECT, _unordered(builder, a, b), builder.apply(ops.ADD, a, b), builder.apply(kind, a, b)
        )

    return choose


def _unordered(builder: CodeBuilder, a: Value, b: Value) -> Value:
    return builder.apply(ops.OR, builder.apply(ops.NE, a, a), builder.apply(ops.NE, b, b))


addi = elementwise("arith.addi", Integer, 2, ops.ADD)
subi = elementwise("arith.subi", Integer, 2, ops.SUB)
muli = elementwise("arith.muli", Integer, 2, ops.MUL)
divsi = elementwise("arith.divsi", Integer, 2, _dividing(ops.TRUNC_DIV), signed=True)
divui = elementwise("arith.divui", Integer, 2, _dividing(ops.TRUNC_DIV), signed=False)
floordivsi = elementwise("arith.floordivsi", Integer, 2, _dividing(ops.FLOOR_DIV), signed=True)
remsi = elementwise("arith.remsi", Integer, 2, _dividing(ops.TRUNC_MOD), signed=True)
remui = elementwise("arith.remui", Integer, 2, _dividing(ops.TRUNC_MOD), signed=False)
minsi = elementwise("arith.minsi", Integer, 2, ops.MIN, signed=True)
minui = elementwise("arith.minui", Integer, 2, ops.MIN, signed=False)
maxsi = elementwise("arith.maxsi", Integer, 2, ops.MAX, signed=True)
maxui = elementwise("arith.maxui", Integer, 2, ops.MAX, signed=False)
andi = elementwise("arith.andi", Integer, 2, ops.AND)
ori = elementwise("arith.ori", Integer, 2, ops.OR)
xori = elementwise("arith.xori", Integer, 2, ops.XOR)
shli = elementwise("arith.shli", Integer, 2, ops.SHL)
shrsi = elementwise("arith.shrsi", Integer, 2, ops.SHR, signed=True)
shrui = elementwise("arith.shrui", Integer, 2, ops.SHR, signed=False)

addf = elementwise("arith.addf", Float, 2, ops.ADD)
subf = elementwise("arith.subf", Float, 2, ops.SUB)
mulf = elementwise("arith.mulf", Float, 2, ops.MUL)
divf = elementwise("arith.divf", Float, 2, ops.DIV)
negf = elementwise("arith.negf", Float, 1, ops.NEG)
minnumf = elementwise("arith.minnumf", Float, 2, ops.MIN)
maxnumf = elementwise("arith.maxnumf", Float, 2, ops.MAX)
minimumf = elementwise("arith.minimumf", Float, 2, _keeping_nan(ops.MIN))
maximumf = elementwise("arith.maximumf", Float, 2, _keeping_nan(ops.MAX))


# Comparisons. They give an `Operation`, which refuses a Python `if`, where a bare value would always pass.

CmpIPredicate = enum.IntEnum("CmpIPredicate", "eq ne slt sle sgt sge ult ule ugt uge", start=0)
CmpFPredicate = enum.IntEnum("CmpFPredicate", "OEQ OGT OGE OLT OLE ONE ORD UEQ UGT UGE ULT ULE UNE UNO")

_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt", "no": "rd"}


def _predicate(given: Any, predicates: type[enum.IntEnum]) -> str:
    for known in predicates:
        if given is known or (type(given) is int and given == known) or str(given).lower() == known.name.lower():
            return known.name.lower()
    raise CodegenError(f"the predicate must be one of {', '.join(known.name for known in predicates)}, not {given!r}")


def _ordered(builder: CodeBuilder, relation: str, a: Value, b: Value) -> Value:
    """A comparison that is false for a NaN."""
    if relation == "rd":
        return builder.logical_not(_unordered(builder, a, b))
    if relation == "ne" and isinstance(a.type, Float):
        return builder.apply(ops.OR, builder.apply(ops.LT, a, b), builder.apply(ops.LT, b, a))
    kind = {"eq": ops.EQ, "ne": ops.NE, "lt": ops.LT, "le": ops.LE, "gt": ops.LT, "ge": ops.LE}[relation]
    return builder.apply(kind, *((b, a) if relation.startswith("g") else (a, b)))


def cmpi(predicate: Any, lhs: Any, rhs: Any) -> Any:
    builder, name = current_builder(), _predicate(predicate, CmpIPredicate)

    def compare(*pair: Value) -> Value:
        return _ordered(builder, name[-2:], *(read_as(builder, value, name.startswith("s")) for value in pair))

    return Operation([each(compare, *alike("arith.cmpi", (lhs, rhs), Integer))])


def cmpf(predicate: Any, lhs: Any, rhs: Any) -> Any:
    builder, name = current_builder(), _predicate(predicate, CmpFPredicate)

    def compare(a: Value, b: Value) -> Value:
        if name.startswith("o"):
            return _ordered(builder, name[1:], a, b)
        return builder.logical_not(_ordered(builder, _OPPOSITES[name[1:]], a, b))

    return Operation([each(compare, *alike("arith.cmpf", (lhs, rhs), Float))])


def select(condition: Any, true_value: Any, false_value: Any) -> Any:
    builder, test = current_builder(), numeric("arith.select", condition)
    a, b = alike("arith.select", (true_value, false_value))
    if test.dtype is not u1 or (isinstance(test, MatrixValue) and test.shape != getattr(a, "shape", ())):
        raise CodegenError(f"`arith.select` of {a.type} cannot take the condition {test.type}")
    if isinstance(test, MatrixValue):
        return each(lambda *operands: builder.apply(ops.SELECT, *operands), test, a, b)
    return each(lambda x, y: builder.apply(ops.SELECT, test, x, y), a, b)


# Conversions, which take the type of the result first.


def _conversion(
    name: str,
    source: type[Scalar],
    target: type[Scalar],
    signed: bool | None = None,
    allows: Callable[[int, int], bool] = lambda before, after: True,
) -> Builder:
    def build(out: Any, in_: Any) -> Any:
        builder, item, wanted = current_builder(), numeric(name, in_, source), numeric_type(name, out, target)
        dtype = wanted.leaves[0]
        if item.type.numpy.shape != wanted.numpy.shape or not allows(item.dtype.bitwidth, dtype.bitwidth):  # type: ignore[union-attr]
            raise CodegenError(f"`{name}` cannot convert {item.type} to {wanted}")

        def convert(value: Value) -> Value:
            if name == "arith.bitcast":
                return builder.bitcast(value, dtype)
            if source is Float and target is Integer:
                return truncated(builder, builder.cast(value, integer(max(dtype.bitwidth, 8), bool(signed))), dtype)
            return truncated(builder, read_as(builder, value, signed), dtype)

        return each(convert, item)

    build.__name__ = build.__qualname__ = name
    return build


extsi = _conversion("arith.extsi", Integer, Integer, True, int.__lt__)
extui = _conversion("arith.extui", Integer, Integer, False, int.__lt__)
trunci = _conversion("arith.trunci", Integer, Integer, None, int.__gt__)
extf = _conversion("arith.extf", Float, Float, None, int.__lt__)
truncf = _conversion("arith.truncf", Float, Float, None, int.__gt__)
sitofp = _conversion("arith.sitofp", Integer, Float, True)
uitofp = _conversion("arith.uitofp", Integer, Float, False)
fptosi = _conversion("arith.fptosi", Float, Integer, True)
fptoui = _conversion("arith.fptoui", Float, Integer, False)
index_cast = _conversion("arith.index_cast", Integer, Integer, True)
index_castui = _conversion("arith.index_castui", Integer, Integer, False)
bitcast = _conversion("arith.bitcast", Scalar, Scalar, None, int.__eq__)
