"""Determinants and inverses: by cofactors up to 4 x 4, and by elimination beyond."""

from __future__ import annotations

from typing import Any

from lanewise.extending import Decline, overload_method, register_jitable
from lanewise.library.core import cast, select, static
from lanewise.library.matrices import Choice, is_square
from lanewise.tensors import Matrix, Vector
from lanewise.types.matrices import MatrixType
from lanewise.types.promotion import counting, floating
from lanewise.types.scalars import Float

_MOST_ROWS_FOR_COFACTORS = 4


@overload_method(MatrixType, "determinant")
def _determinant(m: MatrixType) -> Choice:
    if not is_square(m):
        return Decline(f"it needs a square matrix, not a {m}")
    if m.n <= _MOST_ROWS_FOR_COFACTORS:
        return lambda m: m[0, :].dot(_cofactors(cast(m, counting(m.dtype)))[0, :])
    if not isinstance(m.dtype, Float):
        return Decline(f"a matrix of more than {_MOST_ROWS_FOR_COFACTORS} rows must hold floats; cast it first")
    return lambda m: _eliminate(m)[1]


@overload_method(MatrixType, "inverse")
def _inverse(m: MatrixType) -> Choice:
    if not is_square(m):
        return Decline(f"it needs a square matrix, not a {m}")
    if m.n <= _MOST_ROWS_FOR_COFACTORS:
        return lambda m: _inverse_by_cofactors(cast(m, floating(m.dtype)))
    return lambda m: _eliminate(cast(m, floating(m.dtype)))[0]


@register_jitable
def _inverse_by_cofactors(m: Any) -> Any:
    return _cofactors(m).transpose() * (1 / m.determinant())


@register_jitable
def _cofactors(m: Any) -> Any:
    if static(m.n == 1):
        return Matrix([[1]], m.dtype)
    if static(m.n == 2):
        return Matrix([[m[1, 1], -m[1, 0]], [-m[0, 1], m[0, 0]]])
    if static(m.n == 3):
        a, b, c = m[0, :], m[1, :], m[2, :]
        return Matrix.rows([b.cross(c), c.cross(a), a.cross(b)])
    # Paired like this, the rows share their 2 x 2 minors.
    a, b, c, d = m[0, :], m[1, :], m[2, :], m[3, :]
    return Matrix.rows([_cross4(b, c, d), -_cross4(a, c, d), _cross4(d, a, b), -_cross4(c, a, b)])


@register_jitable
def _cross4(a: Any, b: Any, c: Any) -> Any:
    """The cofactors of a row that has `a`, `b` and `c` below it."""
    minors = [
        a.yzw.dot(b.yzw.cross(c.yzw)),
        a.zxw.dot(b.zxw.cross(c.zxw)),
        a.xyw.dot(b.xyw.cross(c.xyw)),
        a.yxz.dot(b.yxz.cross(c.yxz)),
    ]
    return Vector(minors)


@register_jitable
def _eliminate(m: Any) -> Any:
    """The inverse and the determinant, by Gauss-Jordan elimination with partial pivoting.

    Rows trade places through selects, so that every lane uses the same indices.
    """
    inverse = Matrix.identity(m.dtype, m.n)
    determinant = cast(1, m.dtype)
    for k in range(m.n):
        for i in range(k + 1, m.n):
            swaps = abs(m[i, k]) > abs(m[k, k])
            determinant = select(swaps, -determinant, determinant)
            for j in range(m.n):
                m[k, j], m[i, j] = _swap_if(swaps, m[k, j], m[i, j])
                inverse[k, j], inverse[i, j] = _swap_if(swaps, inverse[k, j], inverse[i, j])
        pivot = m[k, k]
        determinant *= pivot
        for i in range(m.n):
            factor = select((i == k) | (pivot == 0), 0, m[i, k] / pivot)
            for j in range(m.n):
                m[i, j] -= factor * m[k, j]
                inverse[i, j] -= factor * inverse[k, j]
    for i in range(m.n):
        scale = 1 / m[i, i]
        for j in range(m.n):
            inverse[i, j] *= scale
    return inverse, determinant


@register_jitable
def _swap_if(condition: Any, a: Any, b: Any) -> Any:
    return select(condition, b, a), select(condition, a, b)
