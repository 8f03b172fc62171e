"""Python's operators on scalars, broadcast over vectors and matrices."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from lanewise.extending import register_jitable
from lanewise.frontend import calls, conversions, host
from lanewise.frontend.diagnostics import compile_time
from lanewise.frontend.overloads import Decline, Operands, lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Host, Item, MatrixValue, is_number, is_scalar, is_sequence
from lanewise.ir import ops
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Constant, Elementwise, Value, constant
from lanewise.types import Float, Integer, Scalar, f16, f64, u1, u64
from lanewise.types.promotion import common_type, counting, floating

Operator = Callable[..., Any]

ARITHMETIC: dict[Operator, Elementwise] = {operator.add: ops.ADD, operator.sub: ops.SUB, operator.mul: ops.MUL}
BITWISE: dict[Operator, Elementwise] = {operator.and_: ops.AND, operator.or_: ops.OR, operator.xor: ops.XOR}
_SHIFTS: dict[Operator, Elementwise] = {operator.lshift: ops.SHL, operator.rshift: ops.SHR}
_DIVISIONS: dict[Operator, Elementwise] = {operator.floordiv: ops.FLOOR_DIV, operator.mod: ops.FLOOR_MOD}
# Each with whether its operands are swapped.
_COMPARISONS: dict[Operator, tuple[Elementwise, bool]] = {
    operator.eq: (ops.EQ, False),
    operator.ne: (ops.NE, False),
    operator.lt: (ops.LT, False),
    operator.le: (ops.LE, False),
    operator.gt: (ops.LT, True),
    operator.ge: (ops.LE, True),
}
_INTEGERS_ONLY = Decline("it takes integers")


def _for_each(operators: dict[Operator, Any]) -> Callable[[Operator], Operator]:
    """Register an elementwise lowering for several operators. It takes the operator first."""

    def decorate(lowering: Operator) -> Operator:
        for key in operators:
            lowers(key, elementwise=Operands.ANY)(functools.wraps(lowering)(functools.partial(lowering, key)))
        return lowering

    return decorate


@_for_each(ARITHMETIC)
def _arithmetic(key: Operator, tracer: Tracer, a: Item, b: Item) -> Value:
    return arithmetic(tracer, ARITHMETIC[key], *conversions.promoted(tracer, (a, b), counting))


def arithmetic(tracer: Tracer, kind: Elementwise, a: Value, b: Value) -> Value:
    """A sum, difference or product of values of one dtype."""
    dtype, definition = a.dtype, tracer.frame.definition
    may_fuse = isinstance(dtype, Float) and dtype is not f16 and tracer.options.fast_math and definition.fast_math
    result = tracer.builder.compute(kind, (a, b), dtype, ops.FUSABLE if may_fuse else None)
    if tracer.options.debug and isinstance(dtype, Integer) and not definition.in_library:
        _report_overflow(tracer, kind, a, b, result)
    return result


def _report_overflow(tracer: Tracer, kind: Elementwise, a: Value, b: Value, result: Value) -> None:
    builder, location = tracer.builder, tracer.builder.location
    assert location is not None
    # Wrapping moves the result by a multiple of 2^bits, which is far more than an f64 can be off by.
    unwrapped = builder.apply(kind, builder.cast(a, f64), builder.cast(b, f64))
    distance = builder.apply(ops.ABS, builder.apply(ops.SUB, unwrapped, builder.cast(result, f64)))
    has_wrapped = builder.apply(ops.LT, constant(f64, 2 ** (a.dtype.bitwidth - 1)), distance)
    symbol = {ops.ADD: " + ", ops.SUB: " - ", ops.MUL: " * "}[kind]
    notice = Message((f"{location.file}:{location.line}: {a.type} overflow in ", Hole(), symbol, Hole(), "\n"))
    builder.branch(has_wrapped, lambda: builder.emit(ops.PRINT, (a, b), attribute=notice).results)


@_for_each(BITWISE)
def _bitwise(key: Operator, tracer: Tracer, a: Item, b: Item) -> Value | Decline:
    if isinstance(conversions.operand_type(tracer, (a, b)), Float):
        return _INTEGERS_ONLY
    return tracer.builder.apply(BITWISE[key], *conversions.promoted(tracer, (a, b)))


@_for_each(_SHIFTS)
def _shift(key: Operator, tracer: Tracer, a: Item, count: Item) -> Value | Decline:
    common = conversions.operand_type(tracer, (a, count))
    if isinstance(common, Float):
        return _INTEGERS_ONLY
    dtype = counting(a.dtype if isinstance(a, Value) else conversions.literal_type(tracer, a, count.dtype))
    return tracer.builder.apply(_SHIFTS[key], *(conversions.scalar(tracer, x, dtype) for x in (a, count)))


@_for_each(_COMPARISONS)
def _compare(key: Operator, tracer: Tracer, a: Item, b: Item) -> Value:
    builder = tracer.builder
    kind, swaps = _COMPARISONS[key]
    # A join may make floats of two integers, which would lose their low bits.
    are_integers = all(isinstance(x, Value) and isinstance(x.type, Integer) for x in (a, b))
    values = conversions.promoted(tracer, (a, b), lambda t: u64 if are_integers and isinstance(t, Float) else t)
    result = builder.apply(kind, *(values[::-1] if swaps else values))
    dtype = values[0].dtype
    if isinstance(dtype, Integer) and not dtype.signed:
        # A negative operand has just been made a large unsigned one, so it decides the result by itself.
        for operand, outcome in ((a, key(-1, 0)), (b, key(0, -1))):
            if _may_be_negative(operand):
                is_negative = builder.apply(ops.LT, conversions.materialise(tracer, operand), 0)
                result = builder.apply(ops.SELECT, is_negative, constant(u1, outcome), result)
    return result


def _may_be_negative(operand: Item) -> bool:
    if isinstance(operand, Value):
        return isinstance(operand.type, Integer) and operand.type.signed
    return isinstance(operand, Host) or operand < 0


@lowers(operator.truediv, elementwise=Operands.ANY)
def _true_divide(tracer: Tracer, a: Item, b: Item) -> Value:
    dtype: Scalar
    if tracer.frame.definition.in_library:
        dtype = floating(conversions.operand_type(tracer, (a, b)))
    else:
        dtype = common_type(floating(x.dtype if isinstance(x, Value) else u1) for x in (a, b))
    return tracer.builder.apply(ops.DIV, conversions.scalar(tracer, a, dtype), conversions.scalar(tracer, b, dtype))


@lowers(operator.neg, elementwise=Operands.ANY)
def _negate(tracer: Tracer, a: Value) -> Value:
    return tracer.builder.apply(ops.NEG, tracer.builder.cast(a, counting(a.dtype)))


@lowers(operator.pos, elementwise=Operands.ANY)
def _positive(tracer: Tracer, a: Value) -> Value:
    return a


@lowers(operator.invert, elementwise=Operands.ANY)
def _invert(tracer: Tracer, a: Value) -> Value | Decline:
    return _INTEGERS_ONLY if isinstance(a.type, Float) else tracer.builder.apply(ops.XOR, a, -1)


@lowers(operator.not_, elementwise=Operands.ANY)
def _not(tracer: Tracer, a: Value) -> Value:
    return tracer.builder.logical_not(conversions.condition(tracer, a))


def _shared_with_floats(key: Operator) -> Callable[[Operator], Operator]:
    """Register a lowering for scalars, which may leave floats to the overloads that come after it."""

    def decorate(lowering: Operator) -> Operator:
        @lowers(key)
        def broadcast(tracer: Tracer, a: Item, b: Item) -> Item:
            if is_scalar(a) and is_scalar(b):
                return lowering(key, tracer, a, b)
            if isinstance(a, str) or not (isinstance(a, MatrixValue) or isinstance(b, MatrixValue)):
                return Decline()
            return conversions.broadcast(tracer, functools.partial(calls.operate, tracer, key), a, b)

        return lowering

    return decorate


@_shared_with_floats(operator.floordiv)
@_shared_with_floats(operator.mod)
def _floor_divide(key: Operator, tracer: Tracer, a: Item, b: Item) -> Item:
    builder = tracer.builder
    dividend, divisor = conversions.promoted(tracer, (a, b), counting)
    if isinstance(divisor.type, Float):
        return Decline() if dividend is a and divisor is b else calls.operate(tracer, key, dividend, divisor)
    if not (isinstance(divisor, Constant) and divisor.number):
        text = "integer division by zero" if key is operator.floordiv else "integer modulo by zero"
        builder.emit(ops.ASSERT, (builder.apply(ops.NE, divisor, 0),), attribute=Message((text,), ZeroDivisionError))
    return builder.apply(_DIVISIONS[key], dividend, divisor)


@_shared_with_floats(operator.pow)
def _power(key: Operator, tracer: Tracer, base: Item, exponent: Item) -> Item:
    is_widened = tracer.rules.numerics.widens and isinstance(base, Value) and is_number(exponent)
    dtype = counting(conversions.operand_type(tracer, (base, exponent)))
    if is_widened:
        dtype = tracer.rules.numerics.working_type(key, (base.dtype, host.dtype_of(tracer, exponent))) or dtype
    value = conversions.scalar(tracer, base, dtype)
    if isinstance(dtype, Integer):
        return _integer_power(tracer, value, exponent)
    # An exponent that has a form of its own is baked even if it changes, so that lifting never alters a result.
    if is_number(exponent) and host.truth(tracer, host.apply(tracer, _has_own_form, exponent)):
        typed = host.pin(tracer, exponent)
    else:
        typed = conversions.scalar(tracer, exponent, dtype)
    return Decline() if value is base and typed is exponent else calls.operate(tracer, key, value, typed)


def _has_own_form(exponent: float) -> bool:
    return bool(abs(exponent) <= 64 and 2 * exponent % 1 == 0)


def _integer_power(tracer: Tracer, base: Value, exponent: Item) -> Item:
    builder = tracer.builder
    text = "an integer cannot be raised to the negative power "
    if is_number(exponent) and not (isinstance(exponent, Host) and exponent.changes):
        power = int(host.pin(tracer, exponent))
        if power < 0:
            raise compile_time(ValueError)(f"{text}{power}. Make the base a float")
        result: Value = base if power else constant(base.dtype, 1)
        for digit in f"{power:b}"[1:]:
            result = builder.apply(ops.MUL, result, result)
            result = builder.apply(ops.MUL, result, base) if digit == "1" else result
        return result
    count = conversions.materialise(tracer, exponent)
    count = builder.cast(count, counting(count.dtype))
    is_natural = builder.apply(ops.LE, constant(count.dtype, 0), count)
    builder.emit(ops.ASSERT, (is_natural, count), attribute=Message((text, Hole()), ValueError))
    return calls.call(tracer, _repeated_squaring, base, count)


@register_jitable
def _repeated_squaring(base: Any, exponent: Any) -> Any:
    result = base.dtype(1)
    while exponent > 0:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


@lowers(operator.add)
def _concatenate(tracer: Tracer, a: Item, b: Item) -> Item:
    if not (is_sequence(a) and is_sequence(b)):
        return Decline()
    items = host.elements(tracer, a) + host.elements(tracer, b)
    return items if isinstance(a, list) or isinstance(b, list) else tuple(items)


@lowers(operator.mul)
def _repeat(tracer: Tracer, a: Item, b: Item) -> Item:
    items, count = (a, b) if isinstance(a, list | tuple) else (b, a)
    if not isinstance(items, list | tuple):
        return Decline()
    return items * host.pin_integer(tracer, count, "the number of repeats")


@lowers(operator.contains)
def _contains(tracer: Tracer, container: Item, item: Item) -> Item:
    if tracer.rules.python_control and is_sequence(container) and is_scalar(item):
        matches = [calls.operate(tracer, operator.eq, item, other) for other in host.elements(tracer, container)]
        return calls.call(tracer, any, matches)
    return Decline("both sides must be static. Write run-time tests with `==` and `or`")


@lowers(operator.is_, operator.is_not)
def _identical(tracer: Tracer, a: Item, b: Item) -> Decline:
    return Decline("both sides must be static. Compare run-time values with `==`")
