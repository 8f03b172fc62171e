"""The range of an integer op's result, given the ranges of its operands."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise
from lanewise.types.scalars import Integer

Interval = tuple[int, int]  # both ends included

TRUE: Interval = (1, 1)
FALSE: Interval = (0, 0)


def result_interval(kind: Elementwise, operands: Sequence[Interval], dtype: Integer) -> Interval:
    rule = _RULES.get(kind)
    interval = rule(*operands) if rule else None
    if interval is None or interval[0] < dtype.min or interval[1] > dtype.max:  # it may wrap
        return dtype.min, dtype.max
    return interval


def _at_corners(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    corners = [function(x, y) for x in a for y in b]
    return min(corners), max(corners)


def _shift(function: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval | None]:
    return lambda a, count: _at_corners(function, a, count) if count[0] >= 0 and count[1] < 64 else None


def _bitwise_and(a: Interval, b: Interval) -> Interval | None:
    limits = [high for low, high in (a, b) if low >= 0]
    return (0, min(limits)) if limits else None


def _bitwise_or(a: Interval, b: Interval) -> Interval | None:
    return (0, (1 << max(a[1], b[1]).bit_length()) - 1) if min(a[0], b[0]) >= 0 else None


def _decide(always: bool, never: bool) -> Interval | None:
    return TRUE if always else FALSE if never else None


def _apart(a: Interval, b: Interval) -> bool:
    return a[1] < b[0] or b[1] < a[0]


_RULES: dict[Elementwise, Callable[..., Interval | None]] = {
    ops.ADD: lambda a, b: (a[0] + b[0], a[1] + b[1]),
    ops.SUB: lambda a, b: (a[0] - b[1], a[1] - b[0]),
    ops.MUL: lambda a, b: _at_corners(operator.mul, a, b),
    ops.NEG: lambda a: (-a[1], -a[0]),
    ops.ABS: lambda a: (max(a[0], -a[1], 0), max(-a[0], a[1])),
    ops.MIN: lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    ops.MAX: lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    ops.FLOOR_DIV: lambda a, b: _at_corners(operator.floordiv, a, b) if b[0] > 0 else None,
    ops.FLOOR_MOD: lambda a, b: (0, max(b[1] - 1, 0)) if b[0] >= 0 else None,
    ops.AND: _bitwise_and,
    ops.OR: _bitwise_or,
    ops.XOR: _bitwise_or,
    ops.SHL: _shift(operator.lshift),
    ops.SHR: _shift(operator.rshift),
    ops.SELECT: lambda _, a, b: (min(a[0], b[0]), max(a[1], b[1])),
    ops.CAST: lambda a: a,
    ops.EQ: lambda a, b: _decide(False, _apart(a, b)),
    ops.NE: lambda a, b: _decide(_apart(a, b), False),
    ops.LT: lambda a, b: _decide(a[1] < b[0], a[0] >= b[1]),
    ops.LE: lambda a, b: _decide(a[1] <= b[0], a[0] > b[1]),
    ops.IN_RANGE: lambda a, b: _decide(a[0] >= 0 and a[1] < b[0], False),
}
