"""What the dialects share: checks of operands, and ops that apply to each entry of a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from lanewise.extending.codegen import CodeBuilder, CodegenError, current_builder
from lanewise.frontend.values import Item, MatrixValue, describe
from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise, Value, constant
from lanewise.types import Float, Integer, MatrixType, Scalar, i8, i64, u1, u8
from lanewise.types.scalars import integer

Builder = Callable[..., Any]


def numeric(name: str, value: Any, kind: type[Scalar] = Scalar) -> Value | MatrixValue:
    """An operand that is a scalar or a vector of this class."""
    item = current_builder().operand(value)
    if not isinstance(item, Value | MatrixValue):
        advice = ". Make one with `arith.constant`" if isinstance(item, int | float) else ""
        raise CodegenError(f"`{name}` takes values of the IR, not {describe(item)}{advice}")
    if not isinstance(item.dtype, kind):
        raise CodegenError(f"`{name}` takes {'floats' if kind is Float else 'integers'}, not {item.type}")
    return item


def scalar(name: str, value: Any, kind: type[Scalar] = Scalar) -> Value:
    if not isinstance(item := numeric(name, value, kind), Value):
        raise CodegenError(f"`{name}` takes a scalar, not {item.type}")
    return item


def condition(name: str, value: Any) -> Value:
    if (item := scalar(name, value)).type is not u1:
        raise CodegenError(f"the condition of `{name}` must be an i1, not {item.type}. Make one with `arith.cmpi`")
    return item


def index(name: str, value: Any) -> Value:
    """A Python integer, or an integer of the IR, as an `index`."""
    if isinstance(value, int):
        return constant(i64, value)
    return current_builder().cast(scalar(name, value, Integer), i64)


def numeric_type(name: str, spelling: Any, kind: type[Scalar] = Scalar) -> Scalar | MatrixType:
    found = current_builder().get_mlir_type(spelling)
    if not isinstance(found, Scalar | MatrixType) or not isinstance(found.leaves[0], kind):
        raise CodegenError(f"`{name}` cannot give {found}")
    return found


def alike(name: str, values: Sequence[Any], kind: type[Scalar] = Scalar) -> list[Item]:
    """Operands that must have one type. All take the sign of the first."""
    first, *others = (numeric(name, value, kind) for value in values)
    try:
        return [first, *(current_builder().conform(other, first.type) for other in others)]
    except CodegenError:
        types = " and ".join(str(item.type) for item in (first, *others))
        raise CodegenError(f"the operands of `{name}` must have one type, not {types}") from None


def each(function: Callable[..., Value], *items: Item) -> Item:
    """`function` of scalars, or of the entries of vectors that have one shape."""
    if not isinstance(first := items[0], MatrixValue):
        return function(*items)
    entries = list(map(function, *(item.entries for item in items)))
    return MatrixValue(first.shape, entries[0].dtype, entries)


def read_as(builder: CodeBuilder, value: Value, signed: bool | None) -> Value:
    """An integer with the sign that an op reads it with. An i1 becomes a byte, where a signed true is -1."""
    if value.type is u1:
        return builder.apply(ops.NEG, builder.cast(value, i8)) if signed else builder.cast(value, u8)
    if signed is None or isinstance(value.type, Float):
        return value
    if value.dtype.is_narrow:
        raise CodegenError(f"this op does not take {value.type}. Widen it with `builder.mlir_convert`")
    return builder.cast(value, integer(value.dtype.bitwidth, signed))


def truncated(builder: CodeBuilder, value: Value, dtype: Scalar) -> Value:
    """A cast in which an i1 keeps the lowest bit, and does not test for zero."""
    if dtype is u1 and isinstance(value.type, Integer):
        value = builder.apply(ops.AND, value, 1)
    return builder.cast(value, dtype)


def elementwise(
    name: str, kind: type[Scalar], arity: int, op: Elementwise | Callable[..., Value], signed: bool | None = None
) -> Builder:
    """The builder of an op whose operands and result have one type. A callable `op` takes the builder first."""

    def build(*values: Any, lhs: Any = None, rhs: Any = None, fastmath: object = None) -> Any:
        builder, operands = current_builder(), [*values, *(given for given in (lhs, rhs) if given is not None)]
        if len(operands) != arity:
            raise CodegenError(f"`{name}` takes {arity} operands, not {len(operands)}")

        def compute(*scalars: Value) -> Value:
            read = [read_as(builder, value, signed) for value in scalars]
            result = builder.apply(op, *read) if isinstance(op, Elementwise) else op(builder, *read)
            return truncated(builder, result, scalars[0].dtype)

        return each(compute, *alike(name, operands, kind))

    build.__name__ = build.__qualname__ = name
    return build
