"""What the functors of packed arrays do to each element. Operands and result all have one dtype."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.errors import KernelTypeError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.messages import Message
from lanewise.ir.nodes import Elementwise, Value, constant
from lanewise.types.narrow import format_of, unsigned_like
from lanewise.types.scalars import Float, Scalar, f32, i32, u1

Functor = Callable[..., Value]  # takes a builder and the operands


def _wrapping(kind: Elementwise) -> Functor:
    def functor(builder: Builder, *operands: Value) -> Value:
        if operands[0].type is not u1:
            return builder.apply(kind, *operands)
        return builder.cast(builder.apply(kind, *(builder.cast(operand, i32) for operand in operands)), u1)

    return functor


plus, minus, multiplies = _wrapping(ops.ADD), _wrapping(ops.SUB), _wrapping(ops.MUL)
negate, absolute_value = _wrapping(ops.NEG), _wrapping(ops.ABS)


def divides(builder: Builder, a: Value, b: Value) -> Value:
    if isinstance(a.type, Float):
        return builder.apply(ops.DIV, a, b)
    message = Message(("integer division by zero",), ZeroDivisionError)
    builder.emit(ops.ASSERT, (builder.apply(ops.NE, b, 0),), attribute=message)
    return _wrapping(ops.TRUNC_DIV)(builder, a, b)


def _extremum(kind: Elementwise, on_equal_bits: Elementwise) -> Functor:
    def functor(builder: Builder, a: Value, b: Value, propagate_nan: bool = False) -> Value:
        dtype = a.dtype
        if not isinstance(dtype, Float):
            return _wrapping(kind)(builder, a, b)
        bits = builder.apply(on_equal_bits, *(builder.bitcast(x, unsigned_like(dtype)) for x in (a, b)))
        tie = builder.bitcast(bits, dtype)  # which ranks -0 below +0
        result = builder.apply(ops.SELECT, builder.apply(ops.EQ, a, b), tie, builder.apply(kind, a, b))
        for operand in (a, b) if propagate_nan else ():
            result = builder.apply(ops.SELECT, builder.apply(ops.NE, operand, operand), operand, result)
        return result

    return functor


maximum, minimum = _extremum(ops.MAX, ops.AND), _extremum(ops.MIN, ops.OR)


def multiply_add(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    if isinstance(a.type, Float):
        return builder.apply(ops.FMA, a, b, c)
    return plus(builder, multiplies(builder, a, b), c)


def multiply_add_relu0(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    total = multiply_add(builder, a, b, c)
    zero = constant(total.dtype, 0)
    return builder.apply(ops.SELECT, builder.apply(ops.LE, total, zero), zero, total)


def inverse_square_root(builder: Builder, a: Value) -> Value:
    wide = builder.cast(a, f32) if format_of(a.dtype) else a
    return builder.cast(builder.apply(ops.DIV, 1, builder.apply(ops.SQRT, wide)), a.dtype)


def reciprocal_approximate(builder: Builder, a: Value) -> Value:
    return builder.apply(ops.DIV, 1, a)


FLOATS_ONLY = (inverse_square_root, reciprocal_approximate)


def check_accepts(functor: Functor, dtype: Scalar) -> None:
    if functor in FLOATS_ONLY and not isinstance(dtype, Float):
        raise KernelTypeError(f"`{functor.__name__}` takes floats, not {dtype}")
