"""MLIR's spelling of our ops, types and attributes. MLIR puts signs in op names, where we put them in types."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from lanewise.ir import ops
from lanewise.ir.memory import Extent, MemRef
from lanewise.ir.nodes import IRType, Op, OpKind
from lanewise.types.scalars import Float, Integer, Scalar

# For signed, unsigned and float operands.
_Spellings = tuple[str, str, str]


def _by_domain(stem: str) -> _Spellings:
    return stem + "i", stem + "i", stem + "f"


def _by_sign(stem: str, on_floats: str = "") -> _Spellings:
    return stem + "si", stem + "ui", on_floats


_NAMES: dict[OpKind, _Spellings] = {
    **{kind: _by_domain(kind.name) for kind in (ops.ADD, ops.SUB, ops.MUL, ops.ABS, ops.AND, ops.OR, ops.XOR, ops.SHL)},
    ops.NEG: ("lw.negi", "lw.negi", "arith.negf"),
    ops.MIN: _by_sign("arith.min", "arith.minnumf"),
    ops.MAX: _by_sign("arith.max", "arith.maxnumf"),
    ops.DIV: _by_domain("arith.div"),
    ops.FLOOR_DIV: ("arith.floordivsi", "arith.divui", ""),
    ops.FLOOR_MOD: ("lw.floormod", "arith.remui", ""),
    ops.TRUNC_DIV: _by_sign("arith.div"),
    ops.TRUNC_MOD: _by_sign("arith.rem"),
    ops.SHR: _by_sign("arith.shr"),
}

_COMPARISONS: dict[OpKind, _Spellings] = {
    ops.EQ: ("eq", "eq", "oeq"),
    ops.NE: ("ne", "ne", "une"),
    ops.LT: ("slt", "ult", "olt"),
    ops.LE: ("sle", "ule", "ole"),
    ops.IN_RANGE: ("ult", "ult", ""),
}

# Generic syntax writes a predicate as its position in these enumerations.
_INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule")
_FLOAT_PREDICATES = ("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une")


def _choose(spellings: _Spellings, dtype: Scalar) -> str:
    signed, unsigned, on_floats = spellings
    return (signed if dtype.signed else unsigned) if isinstance(dtype, Integer) else on_floats


def kind_name(kind: OpKind, dtype: Scalar) -> str:
    """The name of an elementwise kind on operands of type `dtype`."""
    if kind in _COMPARISONS:
        return _choose(_by_domain("arith.cmp"), dtype)
    return _choose(_NAMES[kind], dtype) if kind in _NAMES else kind.name


def op_name(op: Op) -> str:
    if op.kind is ops.CAST:
        return _cast_name(op.operands[0].dtype, op.result.dtype)
    return kind_name(op.kind, op.operands[-1].dtype) if op.operands else op.kind.name


def _cast_name(source: Scalar, target: Scalar) -> str:
    widens = target.bitwidth > source.bitwidth
    if isinstance(source, Float) and isinstance(target, Float):
        return "arith.extf" if widens else "arith.truncf"
    if target.bitwidth == 1:  # a test for non-zero, which MLIR lacks
        return ops.CAST.name
    if isinstance(source, Float):
        return _choose(_by_sign("arith.fpto"), target)
    if isinstance(target, Float):
        return _choose(("arith.sitofp", "arith.uitofp", ""), source)
    if source.bitwidth == target.bitwidth:
        return "arith.bitcast"
    return _choose(_by_sign("arith.ext"), source) if widens else "arith.trunci"


def predicate(op: Op) -> str | None:
    """The attribute that tells one comparison from another."""
    if op.kind not in _COMPARISONS:
        return None
    dtype = op.operands[0].dtype
    enumeration = _FLOAT_PREDICATES if isinstance(dtype, Float) else _INTEGER_PREDICATES
    return f"{enumeration.index(_choose(_COMPARISONS[op.kind], dtype))} : i64"


def type_name(type: IRType) -> str:
    if isinstance(type, MemRef):
        return f"memref<{''.join(f'{_static(extent)}x' for extent in type.shape)}{type_name(type.dtype)}>"
    return type.name if isinstance(type, Float) else f"i{type.bitwidth}"


def _static(extent: Extent) -> str:
    return str(extent) if isinstance(extent, int) else "?"


def type_list(types: Iterable[IRType]) -> str:
    return f"({', '.join(map(type_name, types))})"


def literal(dtype: Scalar, number: float) -> str:
    if dtype.bitwidth == 1:
        return "true" if number else "false"
    if isinstance(dtype, Integer):
        text = str(number)
    elif math.isfinite(number):
        text = np.format_float_scientific(dtype.numpy.type(number), trim="0")
    else:
        text = "0x" + np.array(number, dtype.numpy.newbyteorder(">")).tobytes().hex().upper()
    return f"{text} : {type_name(dtype)}"


def string(text: str) -> str:
    """A string literal of printable ASCII, whatever `text` holds."""
    data = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'
