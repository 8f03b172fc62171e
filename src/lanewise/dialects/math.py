"""MLIR's `math` dialect. The elementary functions are those of the standard library."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lanewise.dialects.operands import Builder, elementwise
from lanewise.extending.codegen import CodeBuilder
from lanewise.frontend import calls
from lanewise.ir import ops
from lanewise.ir.nodes import Value
from lanewise.library import core, elementary
from lanewise.types import Float, Integer, f16, f64


def _from_library(name: str, function: Callable[..., Any], arity: int = 1) -> Builder:
    return elementwise(f"math.{name}", Float, arity, lambda builder, *xs: calls.call(builder.tracer, function, *xs))


def _fused(builder: CodeBuilder, *operands: Value) -> Value:
    return builder.apply(ops.FMA, *(builder.cast(x, f64) if x.type is f16 else x for x in operands))


def _trailing_zeros(builder: CodeBuilder, x: Value) -> Value:
    return builder.apply(
        ops.POPCOUNT, builder.apply(ops.AND, builder.apply(ops.SUB, x, 1), builder.apply(ops.XOR, x, -1))
    )


absf = elementwise("math.absf", Float, 1, ops.ABS)
absi = elementwise("math.absi", Integer, 1, ops.ABS, signed=True)
ceil = elementwise("math.ceil", Float, 1, ops.CEIL)
copysign = elementwise("math.copysign", Float, 2, ops.COPYSIGN)
ctlz = elementwise("math.ctlz", Integer, 1, ops.LEADING_ZEROS)
ctpop = elementwise("math.ctpop", Integer, 1, ops.POPCOUNT)
cttz = elementwise("math.cttz", Integer, 1, _trailing_zeros)
floor = elementwise("math.floor", Float, 1, ops.FLOOR)
fma = elementwise("math.fma", Float, 3, _fused)
roundeven = elementwise("math.roundeven", Float, 1, ops.ROUND_EVEN)
sqrt = elementwise("math.sqrt", Float, 1, ops.SQRT)
trunc = elementwise("math.trunc", Float, 1, ops.TRUNC)

acos = _from_library("acos", elementary.acos)
asin = _from_library("asin", elementary.asin)
atan2 = _from_library("atan2", elementary.atan2, 2)
cos = _from_library("cos", elementary.cos)
exp = _from_library("exp", elementary.exp)
log = _from_library("log", elementary.log)
log2 = _from_library("log2", elementary.log2)
powf = _from_library("powf", core.power, 2)
round = _from_library("round", elementary.round)
rsqrt = _from_library("rsqrt", elementary.rsqrt)
sin = _from_library("sin", elementary.sin)
tan = _from_library("tan", elementary.tan)
tanh = _from_library("tanh", elementary.tanh)
