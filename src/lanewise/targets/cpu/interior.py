"""Finds the ops of a loop whose outcome is fixed away from its edges, and what it takes to be away from them.

Whatever is required here is tested at run time, so a wrong guess at where the interior lies costs only speed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lanewise.ir import ops
from lanewise.ir.dataflow import index_bounds
from lanewise.ir.nodes import Constant, Op, Value, constant
from lanewise.passes.affine import Linear, combine, linear
from lanewise.passes.algebra import as_division
from lanewise.passes.intervals import Interval
from lanewise.types.scalars import Integer, i32, i64, u1

_EDGE = 32  # a limit within this distance of the first or last index belongs to the edge
# These keep the sums in the requirements far from the limits of an i64.
_MAX_FACTOR = 1 << 16
_MAX_TERM = 1 << 40
_MAX_TERMS = 8

Outcome = tuple[Value, Value | None]  # a value, and perhaps another to subtract from it


class Interior:
    def __init__(self, loop: Op, interval: Callable[[Value], Interval]) -> None:
        """`loop` has one index. `interval` gives the range of a value from outside it."""
        (self.index,) = loop.body.arguments
        self.variant = loop.body.definitions()
        self.inner_bounds = index_bounds(loop.body)
        self.forms: dict[Value, Linear] = {}  # of the values that depend linearly on the indices
        self.outcomes: dict[Op, Outcome] = {}
        self.conditions: dict[Value, None] = {}  # invariant, and asserted somewhere in the loop
        self._least: dict[tuple[tuple[Value, int], ...], int] = {}  # for some terms, the constant that they need
        # Where the whole loop starts, and what it may end at: its own bound, or the extent of an array.
        (first, _), (_, last) = map(interval, loop.operands)
        self.first, self.edge = max(first, 0), min(_EDGE, (last - first) // 3)
        self.most_trips = last - first
        extents = [op.operands[1] for op in loop.body.walk() if op.kind is ops.IN_RANGE]
        ends = [*extents, *(loop.operands[1].made_by(ops.MIN) or loop.operands[1:])]
        self.ends = [Linear({}, last), *(linear(end) for end in ends if not isinstance(end, Constant))]
        for op in loop.body.walk():
            if op.kind is ops.ASSERT and op.operands[0] not in self.variant:
                self.conditions[op.operands[0]] = None
            elif op.operands and op.operands[-1].type in (i32, i64) and not op.regions and op.results:
                self._visit(op)

    def requirements(self) -> Iterator[tuple[int, Linear]]:
        """Each is `factor * index + rest >= 0`, in exact arithmetic."""
        for terms, least in self._least.items():
            rest = dict(terms)
            yield rest.pop(self.index, 0), Linear(rest, least)

    def _visit(self, op: Op) -> None:
        kind, result = op.kind, op.results[0]
        if form := combine(op, self._form):
            if len(form.terms) <= _MAX_TERMS:
                self.forms[result] = form
        elif kind is ops.CAST and result.type in (i32, i64):
            if self._require(*self._fits(op.operands[0])):
                self.forms[result] = self._form(op.operands[0])
        elif kind is ops.IN_RANGE:
            index, extent = op.operands
            if extent not in self.variant and self._require(*self._within(self._form(index), extent)):
                self.outcomes[op] = constant(u1, 1), None
        elif len(op.operands) == 2 and sum(operand in self.variant for operand in op.operands) == 1:
            side = op.operands[1] in self.variant
            moving, limit = op.operands[side], op.operands[not side]
            if self._form(moving).terms.get(self.index):
                self._visit_limit(op, moving, limit, moving_is_left=not side)

    def _visit_limit(self, op: Op, moving: Value, limit: Value, *, moving_is_left: bool) -> None:
        kind, form, bound = op.kind, self._form(moving), Linear.atom(limit)
        if (division := as_division(op)) and not division.is_quotient and moving_is_left:
            self._visit_wrap(op, moving, division.divisor)
        elif kind is ops.MIN or kind is ops.MAX:
            gap = bound - form if kind is ops.MIN else form - bound
            below = self._stays_below(form, limit)
            is_clamp = below == (kind is ops.MIN) or (below is None and not isinstance(limit, Constant))
            if is_clamp and self._require(gap, *self._fits(moving)):
                self.outcomes[op], self.forms[op.result] = (moving, None), form
        elif kind in (ops.LT, ops.LE, ops.EQ, ops.NE) and (below := self._stays_below(form, limit)) is not None:
            ascending = below == moving_is_left  # whether the left operand is the smaller
            answer = kind is ops.NE or (kind is not ops.EQ and ascending)
            tie_agrees = (kind is ops.LE and ascending) or (kind is ops.LT and not ascending)
            if self._require((bound - form if below else form - bound) - (not tie_agrees), *self._fits(moving)):
                self.outcomes[op] = constant(u1, answer), None

    def _visit_wrap(self, op: Op, moving: Value, modulus: Value) -> None:
        """`(i + d) % n`, which is also written `(i + d + n) % n`."""
        form, size = self._form(moving), Linear.atom(modulus)
        for shifted, minus in ((form - size, modulus), (form, None)):
            is_plain = modulus not in shifted.terms and shifted.constant >= -self.edge
            if is_plain and self._stays_below(shifted, modulus) and self._require(*self._within(shifted, modulus)):
                if minus is None or self._require(*self._fits(moving)):
                    self.outcomes[op], self.forms[op.result] = (moving, minus), shifted
                return

    # Guessing where the interior lies.

    def _stays_below(self, form: Linear, limit: Value) -> bool | None:
        """Whether `form` is below `limit` in the interior. None if they do not seem to meet near an edge."""
        factor = form.terms[self.index]
        rest = Linear({value: k for value, k in form.terms.items() if value not in self.variant}, form.constant)
        meeting = (linear(limit) - rest) * (1 if factor > 0 else -1)  # the index where they meet, times |factor|

        def is_near(end: Linear) -> bool:
            return not (gap := meeting - end * abs(factor)).terms and gap.constant >= -self.edge * abs(factor)

        if not meeting.terms and meeting.constant <= (self.first + self.edge) * abs(factor):
            return factor < 0
        return factor > 0 if any(map(is_near, self.ends)) else None

    # Requirements.

    def _form(self, value: Value) -> Linear:
        return self.forms.get(value) or Linear.atom(value)

    def _within(self, form: Linear, extent: Value) -> tuple[Linear, Linear]:
        return form, Linear.atom(extent) - form - 1

    def _fits(self, value: Value) -> tuple[Linear, ...]:
        """That `value` equals its form without wrapping."""
        form, dtype = self._form(value), value.dtype
        assert isinstance(dtype, Integer)
        return form - max(dtype.min, -_MAX_TERM), form * -1 + min(dtype.max, _MAX_TERM)

    def _require(self, *forms: Linear) -> bool:
        """Require that each form is not negative, if all of that can be tested before the loop."""
        needed = [self._lowest(form) for form in forms]
        if None in needed:
            return False
        for form in (form for group in needed for form in group or ()):
            terms = tuple(form.terms.items())
            self._least[terms] = min(self._least.get(terms, form.constant), form.constant)
        return True

    def _lowest(self, form: Linear) -> list[Linear] | None:
        """Forms without the indices of inner loops which, if none is negative, show that `form` is not."""
        if abs(form.constant) > 2 * _MAX_TERM or any(abs(factor) > _MAX_FACTOR for factor in form.terms.values()):
            return None
        for value, factor in form.terms.items():
            if value in self.inner_bounds:
                bound = self.inner_bounds[value][factor < 0]
                extreme = form + (self._form(bound) - (factor < 0) - Linear.atom(value)) * factor
                groups = [self._lowest(needed) for needed in (extreme, *self._fits(bound))]
                return None if None in groups else [needed for group in groups for needed in group or ()]
            if value in self.variant and value is not self.index:
                return None
        sizes = [Linear({value: sign}, _MAX_TERM) for value in form.terms if value.type is i64 for sign in (1, -1)]
        return [form, *sizes]
