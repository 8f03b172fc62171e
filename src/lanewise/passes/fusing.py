"""A wide `a * b + c` that rounds to a narrow type as the exact sum does.

The plain one does unless it is inexact and lands on a midpoint. Rounding it to odd takes it off the midpoint.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.terms import Term
from lanewise.types.scalars import Scalar, f16, f32, i32, integer


def fused(builder: Builder, dtype: Scalar, a: Value, b: Value, c: Value, *, branches: bool) -> Value:
    """The operands are numbers of `dtype`, in a type that holds their product. If it `branches`, few lanes pay."""
    total, addend = Term(builder, builder.apply(ops.FMA, a, b, c)), Term(builder, c)
    has_few_digits = c.type is f32 and dtype is not f16

    def product_plus(term: Term) -> Term:
        return Term(builder, builder.apply(ops.FMA, a, b, term.value))

    def doubtful() -> Any:
        if has_few_digits:  # with 8 at most, the product must be the midpoint itself, and the addend lost
            return (product_plus(-total) == 0) & (addend != 0)
        return ((total.view(i32) & 0xFFF) == 0) & (total != addend)  # a midpoint of f16 has 12 digits at most

    def repaired() -> Value:
        if has_few_digits:
            return _to_odd(total, addend, doubtful())
        # One of these is the rounding error. The other, which subtracts in the wrong order, has its sign or is zero.
        error = product_plus(addend - total) + (product_plus(-total) + addend)
        return _to_odd(total, error, abs(error) > 0)

    if not branches or c.type is not f32:
        return repaired()
    return builder.branch(builder.apply(ops.RARELY, doubtful().value), lambda: [repaired()], lambda: [total.value])[0]


def _to_odd(total: Term, error: Term, is_inexact: Any) -> Value:
    signed = integer(8 * total.dtype.itemsize, signed=True)
    bits: Any = total.view(signed)
    truncated = bits + ((bits ^ error.view(signed)) >> signed.bitwidth - 1)
    odd: Any = np.where(is_inexact, truncated | 1, bits)
    return total.builder.bitcast(odd.value, total.value.dtype)
