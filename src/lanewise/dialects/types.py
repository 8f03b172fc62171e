"""The types of values, spelled as in `T.i32()`. They are lanewise's own dtypes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise.types import MatrixType, Scalar, scalars
from lanewise.types.matrices import matrix_type
from lanewise.types.resolution import resolve_scalar


def _giving(*dtypes: Scalar) -> list[Callable[[], Scalar]]:
    def getter(dtype: Scalar) -> Callable[[], Scalar]:
        return lambda: dtype

    return [getter(dtype) for dtype in dtypes]


bool, i8, i16, i32, i64 = _giving(scalars.u1, scalars.i8, scalars.i16, scalars.i32, scalars.i64)
ui8, ui16, ui32, ui64 = _giving(scalars.u8, scalars.u16, scalars.u32, scalars.u64)
f16, f32, f64 = _giving(scalars.f16, scalars.f32, scalars.f64)
i1, index = bool, i64


class MemRefType(NamedTuple):
    shape: tuple[int, ...]
    element_type: Scalar


def vector(*shape: Any, element_type: Any = None) -> MatrixType:
    """As in `T.vector(4, T.f32())`. With two extents it is a matrix."""
    return matrix_type(*memref(*shape, element_type=element_type))


def memref(*shape: Any, element_type: Any = None) -> MemRefType:
    """The type that `memref.alloca` takes."""
    extents, element = (shape[:-1], shape[-1]) if element_type is None else (shape, element_type)
    return MemRefType(extents, resolve_scalar(element))
