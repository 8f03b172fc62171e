"""Lets branch-free NumPy code emit IR, so that one definition serves the host and kernels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, constant
from lanewise.types.resolution import resolve_scalar
from lanewise.types.scalars import u1

_KINDS = {
    np.add: ops.ADD,
    np.subtract: ops.SUB,
    np.multiply: ops.MUL,
    np.negative: ops.NEG,
    np.absolute: ops.ABS,
    np.minimum: ops.MIN,
    np.maximum: ops.MAX,
    np.copysign: ops.COPYSIGN,
    np.floor: ops.FLOOR,
    np.ceil: ops.CEIL,
    np.trunc: ops.TRUNC,
    np.rint: ops.ROUND_EVEN,
    np.bitwise_and: ops.AND,
    np.bitwise_or: ops.OR,
    np.bitwise_xor: ops.XOR,
    np.left_shift: ops.SHL,
    np.right_shift: ops.SHR,
    np.equal: ops.EQ,
    np.not_equal: ops.NE,
    np.less: ops.LT,
    np.less_equal: ops.LE,
}
_MIRRORED = {np.greater: np.less, np.greater_equal: np.less_equal}


class Term(NDArrayOperatorsMixin):
    """A scalar of the IR that acts as an array. Nothing promotes: a number takes the type of the term beside it."""

    def __init__(self, builder: Builder, value: Value) -> None:
        self.builder = builder
        self.value = value

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.value.dtype.numpy

    def astype(self, dtype: Any) -> Term:
        return Term(self.builder, self.builder.cast(self.value, resolve_scalar(dtype)))

    def view(self, dtype: Any) -> Term:
        return Term(self.builder, self.builder.bitcast(self.value, resolve_scalar(dtype)))

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Term:
        if ufunc in _MIRRORED:
            ufunc, operands = _MIRRORED[ufunc], operands[::-1]
        return Term(self.builder, self.builder.apply(_KINDS[ufunc], *map(_operand, operands)))

    def __array_function__(self, function: Any, types: Any, args: tuple[Any, ...], options: Any) -> Term:
        assert function is np.where
        condition, *choices = map(_operand, args)
        test = condition if isinstance(condition, Value) else constant(u1, condition)
        return Term(self.builder, self.builder.apply(ops.SELECT, test, *choices))


def _operand(operand: Any) -> Any:
    if isinstance(operand, Term):
        return operand.value
    if isinstance(operand, np.generic | np.ndarray):
        return constant(resolve_scalar(operand.dtype), operand.item())
    return operand
