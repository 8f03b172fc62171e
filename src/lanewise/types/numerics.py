"""The two sets of numeric rules that users' code can follow: those of `@kernel`, and those of `@cuda.jit`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from lanewise.types.promotion import literal_type_beside, promote
from lanewise.types.resolution import defaults, resolve_scalar
from lanewise.types.scalars import SCALARS, Float, Integer, Scalar, f32, f64, i32, i64, u1, u16, u64

Operator = Callable[..., Any]

_BITWISE = (operator.and_, operator.or_, operator.xor, operator.invert)
_SHIFTS = (operator.lshift, operator.rshift)
_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.neg, operator.pos)


@dataclass(frozen=True)
class Numerics:
    """Literals have the default dtypes, and an operation works in the widest of the dtypes that meet in it."""

    conditions: ClassVar[type[Scalar]] = Integer  # what has a truth value
    widens: ClassVar[bool] = False  # operators convert their operands to `working_type`, and shapes are 64-bit

    @property
    def integer(self) -> Integer:
        """The dtype of an integer literal."""
        return defaults.ip

    def own_type(self, number: Any, narrowest: Scalar) -> Scalar:
        """The dtype of a Python or NumPy number by itself. `narrowest` is the first default that holds it."""
        return narrowest

    def type_beside(self, number: Any, other: Scalar, adapts: bool) -> Scalar | None:
        """The dtype of a Python number that meets a value of type `other`, or None if it keeps its own."""
        return literal_type_beside(number, other, adapts)

    def join(self, a: Scalar, b: Scalar) -> Scalar:
        """The dtype of something that is an `a` or a `b`."""
        return promote(a, b)

    def common_type(self, dtypes: Iterable[Scalar]) -> Scalar:
        return functools.reduce(self.join, dtypes)

    def working_type(self, operation: Operator, dtypes: Sequence[Scalar]) -> Scalar | None:
        """What the operands of an operator are converted to, or None to leave that to the operator."""
        return None

    def converted(self, kind: type, dtype: Scalar) -> Scalar:
        """The dtype of `bool(x)`, `int(x)` or `float(x)`."""
        return resolve_scalar(kind)

    def floating(self, dtypes: Sequence[Scalar]) -> Scalar:
        """The dtype in which a function of floats works."""
        joined = self.common_type(dtypes)
        return joined if isinstance(joined, Float) else self.converted(float, joined)


@dataclass(frozen=True)
class NumbaNumerics(Numerics):
    """Literals have 64 bits, integer arithmetic widens to 64 bits, and a join holds every value of both sides."""

    conditions = Scalar
    widens = True

    @property
    def integer(self) -> Integer:
        return i64

    def own_type(self, number: Any, narrowest: Scalar) -> Scalar:
        if isinstance(number, np.generic):
            return resolve_scalar(number.dtype)
        return f64 if isinstance(narrowest, Float) else i64 if narrowest is i32 else narrowest

    def type_beside(self, number: Any, other: Scalar, adapts: bool) -> Scalar | None:
        return None

    def join(self, a: Scalar, b: Scalar) -> Scalar:
        return a if a is b else _BY_NUMPY[np.promote_types(a.wide.numpy, b.wide.numpy)]

    def working_type(self, operation: Operator, dtypes: Sequence[Scalar]) -> Scalar | None:
        has_float = any(isinstance(dtype, Float) for dtype in dtypes)
        if operation is operator.pow and isinstance(dtypes[0], Float) and isinstance(dtypes[1], Integer):
            return dtypes[0]
        if operation is operator.truediv or (has_float and operation in (*_ARITHMETIC, operator.pow)):
            return self.floating(dtypes)
        if has_float or (operation in _BITWISE and all(dtype is u1 for dtype in dtypes)):
            return None
        if operation in _SHIFTS:
            return _machine_integer(dtypes[:1])
        return _machine_integer(dtypes) if operation in (*_ARITHMETIC, *_BITWISE, operator.pow) else None

    def converted(self, kind: type, dtype: Scalar) -> Scalar:
        if kind is float:
            return dtype if isinstance(dtype, Float) else f64
        return u1 if kind is bool else dtype if isinstance(dtype, Integer) and dtype is not u1 else i64

    def floating(self, dtypes: Sequence[Scalar]) -> Scalar:
        joined = super().floating(dtypes)
        return f64 if joined is f32 and u16 in dtypes else joined


_BY_NUMPY = {scalar.numpy: scalar for scalar in SCALARS}


def _machine_integer(dtypes: Sequence[Scalar]) -> Integer:
    is_unsigned = all(isinstance(dtype, Integer) and not dtype.signed and dtype is not u1 for dtype in dtypes)
    return u64 if is_unsigned else i64
