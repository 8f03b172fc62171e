"""Turns a loop that takes its index apart, as in `i, j = p // n, p % n`, into one over rows and columns.

The divisions then leave the lanes, and `x[i, j]` becomes contiguous.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.nodes import Function, Op, Value, constant
from lanewise.passes.algebra import Division, as_division
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.rewriter import Rewriter
from lanewise.passes.simplify import simplify
from lanewise.types.scalars import u1

_MIN_ROW = 8
_MAX_COPIED_OPS = 500  # the loop as it was stays beside the new one, for launches whose rows are short or uneven


def split_flat_indices(function: Function, aliasing: Aliasing) -> Function:
    if not any(_row_length(op) for op in function.body.walk()):
        return function
    return simplify(_Splitter().run(function), aliasing)


def _divisions(loop: Op) -> list[Division]:
    """Those by an invariant, of the index or of a remainder of it."""
    variant, flat, found = loop.body.definitions(), set(loop.body.arguments), []
    for op in loop.body.walk():
        if (division := as_division(op)) and division.dividend in flat and division.divisor not in variant:
            found.append(division)
            flat.update(() if division.is_quotient else op.results)
    return found


def _row_length(op: Op) -> Value | None:
    if op.kind is not ops.PARALLEL or len(op.body.arguments) != 1 or op.results:
        return None
    if op.operands[0] is not constant(op.operands[0].dtype, 0) or sum(1 for _ in op.walk()) > _MAX_COPIED_OPS:
        return None
    divisions = _divisions(op)
    quotients = {division.divisor for division in divisions if division.is_quotient}
    # The remainder that is taken last is the column.
    lengths = [division.divisor for division in divisions if not division.is_quotient and division.divisor in quotients]
    return lengths[-1] if lengths else None


class _Splitter(Rewriter):
    length: Value
    column: Value

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[Value, Value] = {}  # the `row` of each old value that equals `row * length + column`
        self.divisors: set[Value] = set()

    def rewrite(self, op: Op) -> Sequence[Value]:
        if length := _row_length(op):
            return self.split(op, self.lookup(length))
        if (
            (division := as_division(op)) is None
            or division.dividend not in self.rows
            or division.divisor not in self.divisors
        ):
            return self.copy(op)
        row, divisor = self.rows[division.dividend], self.lookup(division.divisor)
        rows_in_divisor = (
            constant(row.dtype, 1) if divisor is self.length else self.apply(ops.FLOOR_DIV, divisor, self.length)
        )
        if division.is_quotient:
            return (self.apply(ops.FLOOR_DIV, row, rows_in_divisor),)
        self.rows[op.result] = self.apply(ops.FLOOR_MOD, row, rows_in_divisor)
        return (self.flat(self.rows[op.result]),)

    def flat(self, row: Value) -> Value:
        return self.apply(ops.ADD, self.apply(ops.MUL, row, self.length), self.column)

    def split(self, loop: Op, length: Value) -> Sequence[Value]:
        zero, count = self.lookup_all(loop.operands)
        divisors = list(dict.fromkeys(division.divisor for division in _divisions(loop)))
        is_even: Value = constant(u1, 1)
        for multiple in (count, *self.lookup_all(divisors)):
            is_whole = self.apply(ops.EQ, self.apply(ops.FLOOR_MOD, multiple, length), 0)
            is_even = self.apply(
                ops.AND, is_even, self.apply(ops.AND, is_whole, self.apply(ops.LE, _MIN_ROW, multiple))
            )

        def iteration(row: Value, column: Value) -> None:
            self.length, self.column, self.divisors = length, column, set(divisors)
            self.rows = {loop.body.arguments[0]: row}
            self.splice(loop.body, [self.flat(row)])
            self.rows = {}

        bounds = [(zero, self.apply(ops.FLOOR_DIV, count, length)), (zero, length)]
        return self.branch(is_even, lambda: self.parallel(bounds, loop.attribute, iteration), lambda: self.copy(loop))
