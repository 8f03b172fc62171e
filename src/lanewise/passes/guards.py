"""Moves a test that guards the whole body of a parallel loop, such as `if i < n`, into the bounds of the loop.

A grid is rounded up to whole blocks, so nearly every grid kernel starts with one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.ir import ops
from lanewise.ir.dataflow import bounds_of
from lanewise.ir.nodes import Constant, Elementwise, Function, Label, Op, Region, Value, constant
from lanewise.passes.affine import unwidened
from lanewise.passes.algebra import split_constant
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.rewriter import Rewriter
from lanewise.passes.simplify import simplify
from lanewise.types.scalars import i32, i64, u1

_FAR = 1 << 40  # beyond any i32 index, and far from where an i64 wraps

_Test = tuple[Value, bool]  # a condition, and the value of it without which an iteration does nothing


def tighten_bounds(function: Function, aliasing: Aliasing) -> Function:
    """Invariant values must stand outside their loops, as `simplify` leaves them."""
    if not any(map(_is_rounded_up, function.body.ops)):
        return function
    return simplify(_Tightener().run(function), aliasing)


def _is_rounded_up(op: Op) -> bool:
    return op.kind is ops.PARALLEL and op.attribute.is_rounded_up and not op.results


def _guards(region: Region, ends: tuple[Label, ...] = ()) -> Iterator[_Test]:
    """`region` ends an iteration, and so does an EXIT to one of `ends`."""

    def does_nothing(arm: Region, is_last: bool) -> bool:
        first = arm.ops[0]
        return first.attribute in ends if first.kind is ops.EXIT else first.kind is ops.YIELD and is_last

    for op, following in zip(region.ops, region.ops[1:], strict=False):
        if isinstance(op.kind, Elementwise) or op.kind is ops.ALLOCA:
            continue
        is_last = following.kind is ops.YIELD
        if op.kind is ops.SCOPE and is_last:
            yield from _guards(op.body, (*ends, op.attribute))
        if op.kind is not ops.IF or not any(idle := [does_nothing(arm, is_last) for arm in op.regions]):
            return
        holds = not idle[0]
        yield from _parts(op.operands[0], holds)
        active = op.regions[not holds]
        if is_last:
            yield from _guards(active, ends)
        if active.ops[0].kind is not ops.YIELD:
            return


def _parts(condition: Value, holds: bool) -> Iterator[_Test]:
    for operand in condition.made_by(ops.AND if holds else ops.OR):
        yield from _parts(operand, holds)
    match condition.made_by(ops.XOR):
        case [opposite, Constant(number=1)]:
            yield from _parts(opposite, not holds)
    yield condition, holds


class _Tightener(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.decided: dict[Op, bool] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op in self.decided:
            return (constant(u1, self.decided[op]),)
        if not _is_rounded_up(op):
            return self.copy(op)
        bounds = dict(zip(bounds_of(op), self.lookup_bounds(op), strict=True))
        variant = op.body.definitions()
        for condition, holds in _guards(op.body):
            if condition.op is not None and condition.op.kind in (ops.LT, ops.LE):
                self.absorb(condition.op, holds, bounds, variant)
        return self.parallel(list(bounds.values()), op.attribute, lambda *indices: self.splice(op.body, indices))

    def absorb(self, test: Op, holds: bool, bounds: dict[Value, tuple[Value, Value]], variant: set[Value]) -> None:
        """Narrow `bounds` by `test`, if it compares an index plus a constant with something invariant."""
        smaller, larger = test.operands if holds else reversed(test.operands)
        is_strict, is_upper = (test.kind is ops.LT) == holds, smaller in variant
        moving, limit = (smaller, larger) if is_upper else (larger, smaller)
        term, addend = split_constant(moving) if moving.type is i64 else (moving, 0)
        index = term and unwidened(term)
        if limit in variant or index not in bounds or index.type is not i32 or abs(addend) >= _FAR:
            return
        lower, upper = (self.cast(bound, i64) for bound in bounds[index])
        near = self.apply(ops.MAX, self.apply(ops.MIN, self.cast(self.lookup(limit), i64), 2 * _FAR), -2 * _FAR)
        cut = self.apply(ops.ADD, near, (is_strict != is_upper) - addend)  # the first index on its far side
        cut = self.cast(self.apply(ops.MIN, self.apply(ops.MAX, cut, lower), upper), i32)
        bounds[index] = (bounds[index][0], cut) if is_upper else (cut, bounds[index][1])
        self.decided[test] = holds
