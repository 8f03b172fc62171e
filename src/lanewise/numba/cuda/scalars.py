"""CUDA's functions of scalars. Each result has the dtype of its operand."""

from __future__ import annotations

from lanewise.errors import KernelTypeError
from lanewise.frontend import conversions
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, describe
from lanewise.ir import ops
from lanewise.ir.nodes import Value
from lanewise.numba.cuda.stubs import kernel_scope
from lanewise.types import Integer, f16, f32, u1
from lanewise.types.scalars import integer


def _integer(tracer: Tracer, item: Item) -> Value:
    value = conversions.materialise(tracer, item)
    if not (isinstance(value, Value) and isinstance(value.type, Integer)) or value.type is u1:
        raise KernelTypeError(f"expected an integer, not {describe(item)}")
    return value


@kernel_scope
def popc(tracer: Tracer, x: Item) -> Value:
    """The number of bits that are set."""
    return tracer.builder.apply(ops.POPCOUNT, _integer(tracer, x))


@kernel_scope
def clz(tracer: Tracer, x: Item) -> Value:
    """The number of zeros above the highest bit that is set."""
    return tracer.builder.apply(ops.LEADING_ZEROS, _integer(tracer, x))


@kernel_scope
def ffs(tracer: Tracer, x: Item) -> Value:
    """The position of the lowest bit that is set, counted from 1, or 0 if there is none."""
    builder, value = tracer.builder, _integer(tracer, x)
    lowest = builder.apply(ops.AND, value, builder.apply(ops.NEG, value))
    return builder.apply(ops.SUB, value.dtype.bitwidth, builder.apply(ops.LEADING_ZEROS, lowest))


@kernel_scope
def brev(tracer: Tracer, x: Item) -> Value:
    """The bits in reverse order."""
    builder, value = tracer.builder, _integer(tracer, x)
    width = value.dtype.bitwidth
    bits = builder.cast(value, integer(width, signed=False))
    for span in (1 << level for level in range(width.bit_length() - 1)):  # swap neighbours, then pairs, and so on
        lower_halves = ((1 << width) - 1) // ((1 << span) + 1)
        raised = builder.apply(ops.SHL, builder.apply(ops.AND, bits, lower_halves), span)
        lowered = builder.apply(ops.AND, builder.apply(ops.SHR, bits, span), lower_halves)
        bits = builder.apply(ops.OR, raised, lowered)
    return builder.cast(bits, value.dtype)


@kernel_scope
def fma(tracer: Tracer, a: Item, b: Item, c: Item) -> Value:
    """`a * b + c`, rounded once."""
    dtype = tracer.rules.numerics.floating([conversions.operand_type(tracer, [x]) for x in (a, b, c)])
    operands = (conversions.scalar(tracer, x, f32 if dtype is f16 else dtype) for x in (a, b, c))
    return tracer.builder.cast(tracer.builder.apply(ops.FMA, *operands), dtype)


@kernel_scope
def selp(tracer: Tracer, predicate: Item, a: Item, b: Item) -> Value:
    """`a` if the predicate holds, and otherwise `b`. Both are evaluated."""
    return conversions.choose(tracer, conversions.condition(tracer, predicate), a, b)
