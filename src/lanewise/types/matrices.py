"""Vector and matrix types. A vector is a matrix with one axis."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from lanewise.errors import KernelTypeError
from lanewise.types.base import ValueType, interned
from lanewise.types.resolution import resolve_scalar
from lanewise.types.scalars import Scalar

ScalarSpelling = Scalar | type | np.dtype[Any]


class MatrixType(ValueType):
    """Made by `matrix_type`."""

    def __init__(self, shape: tuple[int, ...], dtype: Scalar) -> None:
        if len(shape) not in (1, 2) or min(shape) < 1:
            raise KernelTypeError(f"a vector has one positive extent and a matrix two, but the shape is {shape}")
        self.shape = shape
        self.dtype = dtype
        self.ndim = len(shape)
        self.n, self.m = (*shape, 1)[:2]
        self.name = _spell(shape, dtype)
        self.numpy = np.dtype((dtype.numpy, shape))
        self.leaves = (dtype,) * math.prod(shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return matrix_type, (self.shape, self.dtype)

    def get_shape(self) -> tuple[int, ...]:
        return self.shape


@dataclass(frozen=True, repr=False)
class MatrixPattern:
    """An annotation that matches vectors or matrices of any dtype. An extent of None matches any extent."""

    shape: tuple[int | None, ...]

    def __repr__(self) -> str:
        return _spell(self.shape)

    def matches(self, candidate: object) -> bool:
        return (
            isinstance(candidate, MatrixType)
            and candidate.ndim == len(self.shape)
            and all(wanted in (None, extent) for wanted, extent in zip(self.shape, candidate.shape, strict=True))
        )


def matrix_type(shape: tuple[int, ...], dtype: Scalar) -> MatrixType:
    return interned(MatrixType, shape, dtype)


def shaped(shape: tuple[int, ...], dtype: Scalar) -> Scalar | MatrixType:
    """The type of a block of scalars, which is a scalar if it has no axes."""
    return matrix_type(shape, dtype) if shape else dtype


@overload
def vector(n: int, dtype: ScalarSpelling) -> MatrixType: ...
@overload
def vector(n: int | None = None) -> MatrixPattern: ...
def vector(n: int | None = None, dtype: ScalarSpelling | None = None) -> MatrixType | MatrixPattern:
    """The type of vectors with `n` components. Without a dtype it serves only as an annotation."""
    return _type_or_pattern((n,), dtype)


@overload
def matrix(n: int, m: int, dtype: ScalarSpelling) -> MatrixType: ...
@overload
def matrix(n: int | None = None, m: int | None = None) -> MatrixPattern: ...
def matrix(
    n: int | None = None, m: int | None = None, dtype: ScalarSpelling | None = None
) -> MatrixType | MatrixPattern:
    """The type of matrices with `n` rows and `m` columns. Without a dtype it serves only as an annotation."""
    return _type_or_pattern((n, m), dtype)


def _type_or_pattern(shape: tuple[Any, ...], dtype: ScalarSpelling | None) -> MatrixType | MatrixPattern:
    if dtype is None:
        return MatrixPattern(shape)
    if not all(isinstance(extent, int | np.integer) for extent in shape):
        raise KernelTypeError(f"the extents of a vector or matrix must be integers, not {shape}")
    return matrix_type(tuple(map(operator.index, shape)), resolve_scalar(dtype))


def _spell(shape: tuple[int | None, ...], *dtype: Scalar) -> str:
    return f"{'vector' if len(shape) == 1 else 'matrix'}({', '.join(map(str, (*shape, *dtype)))})"
