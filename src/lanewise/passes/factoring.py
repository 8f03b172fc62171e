"""Multiplies once by a weight that several terms of an integer sum share, as the taps of a symmetric filter do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce

from lanewise.ir import ops
from lanewise.ir.nodes import Function, Op, Value
from lanewise.passes.affine import Linear, combine
from lanewise.passes.rewriter import Rewriter
from lanewise.types.scalars import Integer

_MIN_SAVED_PRODUCTS = 3
_MAX_TERMS = 128


def factor_sums(function: Function) -> Function:
    sums = _find_sums(function)
    return _Factorer(sums).run(function) if sums else function


def _find_sums(function: Function) -> dict[Op, Linear]:
    """The whole sums that are worth factoring. A part that has other uses counts as one term."""
    uses = Counter(operand for op in function.body.walk() for operand in op.operands)
    sums: dict[Op, Linear] = {}
    for region in [function.body, *(region for op in function.body.walk() for region in op.regions)]:
        forms: dict[Value, Linear] = {}

        def take(value: Value, forms: dict[Value, Linear] = forms) -> Linear:
            return forms.pop(value) if uses[value] == 1 and value in forms else Linear.atom(value)

        for op in region.ops:
            if op.results and isinstance(op.results[0].type, Integer) and (form := combine(op, take)):
                forms[op.result] = form
                if len(form.terms) > _MAX_TERMS:
                    uses[op.result] += 1  # which starts a new sum, and keeps the pass linear
        for value, form in forms.items():
            weights = [weight for weight in form.terms.values() if weight != 1]
            if value.op and len(weights) - len(set(weights)) >= _MIN_SAVED_PRODUCTS:
                sums[value.op] = form
    return sums


class _Factorer(Rewriter):
    def __init__(self, sums: dict[Op, Linear]) -> None:
        super().__init__()
        self.sums = sums

    def rewrite(self, op: Op) -> Sequence[Value]:
        if (form := self.sums.get(op)) is None:
            return self.copy(op)
        by_weight: dict[int, list[Value]] = {}
        for value, weight in form.terms.items():
            by_weight.setdefault(weight, []).append(self.lookup(value))
        products = [self.apply(ops.MUL, self.total(values), weight) for weight, values in by_weight.items()]
        return (self.apply(ops.ADD, self.total(products), form.constant),)

    def total(self, values: list[Value]) -> Value:
        return reduce(lambda a, b: self.apply(ops.ADD, a, b), values)
