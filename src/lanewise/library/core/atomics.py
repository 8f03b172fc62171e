"""Augmented assignment and the atomic functions. Both are atomic wherever another iteration can reach the target."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import calls, conversions, places
from lanewise.frontend.expressions import BINARY
from lanewise.frontend.overloads import lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, MatrixValue, Reference, describe
from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise, Value
from lanewise.library.core.functions import maximum, minimum
from lanewise.library.core.operators import ARITHMETIC, BITWISE, Operator
from lanewise.types import Float, u1

_SINGLE_OPS: dict[Operator, Elementwise] = {**ARITHMETIC, **BITWISE, minimum: ops.MIN, maximum: ops.MAX}


def _update(tracer: Tracer, operation: Operator, cell: Reference, operand: Item, converts_first: bool) -> Value:
    """Combine a scalar in memory with `operand`, and give its old value."""
    builder = tracer.builder
    if operation in BITWISE and isinstance(conversions.operand_type(tracer, (Value(cell.dtype), operand)), Float):
        raise KernelTypeError(f"a bitwise update takes integers, not {cell.type} and {describe(operand)}")
    is_single_op = converts_first and cell.has_atomics and (cell.dtype is not u1 or operation in BITWISE)
    if is_single_op:
        operand = places.admit(tracer, cell, operand)

    def updated(old: Value) -> Value:
        return places.admit(tracer, cell, calls.call(tracer, operation, old, operand))

    is_shared = places.is_shared(tracer, cell)
    if not (is_shared and is_single_op):
        return cell.update(builder, updated, is_shared)
    kind = _SINGLE_OPS[operation]
    if kind is ops.SUB:
        kind, operand = ops.ADD, builder.apply(ops.NEG, operand)
    return builder.emit(ops.ATOMIC, (cell.memref, *cell.indices, operand), [cell.dtype], kind).result


def _cells_and_operands(tracer: Tracer, place: Item, item: Item) -> list[tuple[Reference, Item]]:
    cells = places.scalar_places(place)
    return list(zip(cells, conversions.entries_for(tracer, item, place.shape), strict=True))


def _augmented_assignment(operation: Operator, tracer: Tracer, place: Item, item: Item) -> None:
    if operation is operator.matmul or not (tracer.rules.atomic_updates and isinstance(place, Reference | MatrixValue)):
        places.store(tracer, place, calls.operate(tracer, operation, tracer.load(place), item))
        places.note_compound_update(tracer, place)
        return
    for cell, operand in _cells_and_operands(tracer, place, item):
        converts_first = operation in _SINGLE_OPS
        if operation is operator.mul:  # it works in the promoted dtype, which matters only if that is another float
            dtype = conversions.operand_type(tracer, (Value(cell.dtype), operand))
            converts_first = dtype is cell.dtype or not isinstance(dtype, Float)
        _update(tracer, operation, cell, operand, converts_first)


for _, _plain, _in_place in BINARY.values():
    lowers(_in_place)(functools.partial(_augmented_assignment, _plain))


def _atomic(name: str, operation: Operator) -> Callable[[Any, Any], Any]:
    def function(x: Any, y: Any) -> Any:
        raise KernelSyntaxError(f"`{name}` can be called only in a kernel")

    @lowers(function, takes_places=True)
    def lowering(tracer: Tracer, x: Item, y: Item) -> Item:
        if not places.is_place(x):
            raise KernelSyntaxError(f"`{name}` must update a variable or an element of a tensor, not {describe(x)}")
        olds = [_update(tracer, operation, *pair, converts_first=True) for pair in _cells_and_operands(tracer, x, y)]
        return MatrixValue(x.shape, x.dtype, olds) if x.shape else olds[0]

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Replace `x` with `{operation.__name__}(x, y)` in one step, and return its old value."
    return function


atomic_add = _atomic("atomic_add", operator.add)
atomic_sub = _atomic("atomic_sub", operator.sub)
atomic_mul = _atomic("atomic_mul", operator.mul)
atomic_min = _atomic("atomic_min", minimum)
atomic_max = _atomic("atomic_max", maximum)
atomic_and = _atomic("atomic_and", operator.and_)
atomic_or = _atomic("atomic_or", operator.or_)
atomic_xor = _atomic("atomic_xor", operator.xor)
