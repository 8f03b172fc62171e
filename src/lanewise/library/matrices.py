"""The methods of vectors and matrices, and their products. Loops over components are static, so they unroll."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.extending import Decline, overload, overload_method, register_jitable
from lanewise.library.core import cast, sqrt, static
from lanewise.tensors import Matrix, Vector
from lanewise.types.matrices import MatrixType
from lanewise.types.parameters import Template
from lanewise.types.promotion import counting, floating

Choice = Callable[..., Any] | Decline

_NO_EPSILON = -0.0  # unlike 0.0, this changes no float that it is added to, so the addition is dropped


def is_vector(x: object) -> bool:
    return isinstance(x, MatrixType) and x.ndim == 1


def is_square(x: object) -> bool:
    return isinstance(x, MatrixType) and x.shape == (x.n, x.n)


def _indices(shape: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
    return tuple(np.ndindex(shape))


@register_jitable
def _fold(m: Any, combine: Any) -> Any:
    indices = static(_indices(m.shape))
    result = m[indices[0]]
    for index in static(indices[1:]):
        result = combine(result, m[index])
    return result


@overload_method(MatrixType, "sum")
def _sum(m: MatrixType) -> Choice:
    return lambda m: _fold(cast(m, counting(m.dtype)), operator.add)


@overload_method(MatrixType, "min")
def _min(m: MatrixType) -> Choice:
    return lambda m: _fold(m, min)


@overload_method(MatrixType, "max")
def _max(m: MatrixType) -> Choice:
    return lambda m: _fold(m, max)


@overload_method(MatrixType, "any")
def _any(m: MatrixType) -> Choice:
    return lambda m: _fold(m != 0, operator.or_)


@overload_method(MatrixType, "all")
def _all(m: MatrixType) -> Choice:
    return lambda m: _fold(m != 0, operator.and_)


@overload_method(MatrixType, "cast")
def _cast(m: MatrixType, dtype: Any) -> Choice:
    return lambda m, dtype: cast(m, dtype)


@overload_method(MatrixType, "fill")
def _fill(m: MatrixType, val: Any) -> Choice:
    def fill(m: Template, val: Any) -> None:
        m = val  # noqa: F841

    return fill


@overload_method(MatrixType, "norm_sqr")
def _norm_sqr(m: MatrixType) -> Choice:
    return lambda m: (m * m).sum()


@overload_method(MatrixType, "norm")
def _norm(m: MatrixType, eps: Any = _NO_EPSILON) -> Choice:
    return lambda m, eps=_NO_EPSILON: sqrt(cast(m, floating(m.dtype)).norm_sqr() + eps)


@overload_method(MatrixType, "norm_inv")
def _norm_inv(m: MatrixType, eps: Any = _NO_EPSILON) -> Choice:
    return lambda m, eps=_NO_EPSILON: 1 / m.norm(eps)


@overload_method(MatrixType, "normalized")
def _normalized(v: MatrixType, eps: Any = _NO_EPSILON) -> Choice:
    if not is_vector(v):
        return Decline(f"it needs a vector, not a {v}; divide a matrix by its `norm()`")
    return lambda v, eps=_NO_EPSILON: v * (1 / (v.norm() + eps))


@overload_method(MatrixType, "dot")
def _dot(v: MatrixType, other: Any) -> Choice:
    if not (is_vector(v) and is_vector(other) and v.n == other.n):
        return Decline(f"it needs two vectors of one length, not {v} and {other}")
    return lambda v, other: (v * other).sum()


@overload_method(MatrixType, "cross")
def _cross(v: MatrixType, other: Any) -> Choice:
    if not (is_vector(v) and is_vector(other) and v.n == other.n and v.n in (2, 3)):
        return Decline(f"it needs two vectors of length 2 or two of length 3, not {v} and {other}")
    if v.n == 2:
        return lambda v, other: v.x * other.y - v.y * other.x
    return lambda v, other: v.yzx * other.zxy - v.zxy * other.yzx


@overload_method(MatrixType, "outer_product")
def _outer_product(v: MatrixType, other: Any) -> Choice:
    if not (is_vector(v) and is_vector(other)):
        return Decline(f"it needs two vectors, not {v} and {other}")
    return lambda v, other: Matrix([[v[i] * other[j] for j in range(other.n)] for i in range(v.n)])


@overload_method(MatrixType, "transpose")
def _transpose(m: MatrixType) -> Choice:
    if is_vector(m):
        return Decline("a vector has one axis; for a column times a row, use `outer_product`")
    return lambda m: Matrix([[m[i, j] for i in range(m.n)] for j in range(m.m)])


@overload_method(MatrixType, "trace")
def _trace(m: MatrixType) -> Choice:
    if not is_square(m):
        return Decline(f"it needs a square matrix, not a {m}")
    return lambda m: Vector([m[i, i] for i in range(m.n)]).sum()


@overload(operator.matmul)
def _matmul(a: Any, b: Any) -> Choice:
    if not (isinstance(a, MatrixType) and isinstance(b, MatrixType)):
        return Decline(f"`@` multiplies vectors and matrices, not {a} and {b}; scale with `*`")
    if a.shape[-1] != b.shape[0]:
        return Decline(f"the inner extents of {a} and {b} differ")
    if is_vector(a) and is_vector(b):
        return lambda a, b: a.dot(b)
    if is_vector(a):
        return lambda a, b: b.transpose() @ a
    if is_vector(b):
        return lambda a, b: Vector([a[i, :].dot(b) for i in range(a.n)])
    return lambda a, b: Matrix([[a[i, :].dot(b[:, j]) for j in range(b.m)] for i in range(a.n)])
