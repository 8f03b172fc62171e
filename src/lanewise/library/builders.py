"""Vectors and matrices that kernels make with `Matrix.zero`, `Matrix.rows` and their kin."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.extending import Decline, Literal, Operands, overload, register_jitable
from lanewise.library.core import cast, static
from lanewise.library.matrices import Choice, is_vector
from lanewise.tensors import Matrix, Vector
from lanewise.types.scalars import Scalar

__all__ = ["one", "zero"]


def zero(x: Any) -> Any:
    """Zeros with the shape and dtype of `x`."""
    return _like(x, 0)


def one(x: Any) -> Any:
    """Ones with the shape and dtype of `x`."""
    return _like(x, 1)


def _like(x: Any, number: int) -> Any:
    if not isinstance(x, Matrix):
        return type(x)(number)
    result = +x
    result.fill(number)
    return result


@overload(zero, elementwise=Operands.ANY)
def _zero_like(x: Scalar) -> Choice:
    return lambda x: cast(0, x.dtype)


@overload(one, elementwise=Operands.ANY)
def _one_like(x: Scalar) -> Choice:
    return lambda x: cast(1, x.dtype)


@overload(Matrix.zero, prefer_literal=True)
def _zero(dt: Any, n: Any, m: Any = None) -> Choice:
    return _bad_extent(n, m) or (lambda dt, n, m=None: _filled(0, dt, n, m))


@overload(Matrix.one, prefer_literal=True)
def _one(dt: Any, n: Any, m: Any = None) -> Choice:
    return _bad_extent(n, m) or (lambda dt, n, m=None: _filled(1, dt, n, m))


@overload(Matrix.unit, prefer_literal=True)
def _unit(n: Any, i: Any, dt: Any = None) -> Choice:
    def unit(n: Any, i: Any, dt: Any = None) -> Any:
        result = _filled(0, dt or int, n, None)
        result[i] = 1
        return result

    return _bad_extent(n) or unit


@overload(Matrix.identity, prefer_literal=True)
def _identity(dt: Any, n: Any) -> Choice:
    return _bad_extent(n) or (lambda dt, n: diagonal_matrix(_filled(1, dt, n, None)))


# Inlined, these three keep literals as they are, with all their digits.


@overload(Matrix.diag, prefer_literal=True, inline="always")
def _diag(dim: Any, val: Any) -> Choice:
    if not isinstance(val, Scalar | Literal):
        return Decline(f"the value on the diagonal must be a scalar, not {val}")
    return _bad_extent(dim) or (lambda dim, val: diagonal_matrix([val] * dim))


@overload(Matrix.rows, inline="always")
def _rows(rows: Any) -> Choice:
    return _bad_vectors(rows) or (lambda rows: Matrix([[row[j] for j in range(len(row))] for row in rows]))


@overload(Matrix.cols, inline="always")
def _cols(cols: Any) -> Choice:
    return _bad_vectors(cols) or (lambda cols: Matrix([[col[i] for col in cols] for i in range(len(cols[0]))]))


def _bad_extent(*extents: Any) -> Decline | None:
    for extent in extents:
        if extent is None:
            continue
        if not isinstance(extent, Literal):
            return Decline(f"an extent must be static, not a run-time {extent}")
        if not isinstance(extent.literal_value, int | np.integer | None):
            return Decline(f"an extent must be an integer, not {extent.literal_value!r}")
    return None


def _bad_vectors(items: Any) -> Decline | None:
    if not (isinstance(items, tuple) and all(is_vector(item) or isinstance(item, tuple) for item in items)):
        return Decline("it needs a list of vectors or of lists")
    lengths = [len(item) if isinstance(item, tuple) else item.n for item in items]
    return None if len(set(lengths)) == 1 else Decline(f"they must have one length, not {lengths}")


@register_jitable
def _filled(number: Any, dtype: Any, n: Any, m: Any) -> Any:
    return Vector([number] * n, dtype) if static(m is None) else Matrix([[number] * m] * n, dtype)


@register_jitable(inline="always")
def diagonal_matrix(entries: Any) -> Any:
    size = static(range(len(entries)))
    return Matrix([[entries[i] if static(i == j) else zero(entries[i]) for j in size] for i in size])
