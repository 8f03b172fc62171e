"""Which type an operation works in, given the types and the Python numbers that meet in it."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from lanewise.errors import KernelTypeError
from lanewise.types.resolution import defaults
from lanewise.types.scalars import Boolean, Float, Integer, Scalar, i64, u1, u64

Number = bool | int | float


def promote(a: Scalar, b: Scalar) -> Scalar:
    """A float beats an integer, then the wider type wins, then the unsigned one. Narrow types widen first."""
    return a if a is b else max(a.wide, b.wide, key=_rank)


def _rank(dtype: Scalar) -> tuple[bool, int, bool]:
    return isinstance(dtype, Float), dtype.bitwidth, isinstance(dtype, Integer) and not dtype.signed


def fits(number: Number, dtype: Scalar) -> bool:
    """Whether `dtype` is of the right kind and range for `number`."""
    if isinstance(dtype, Integer):
        return isinstance(number, int) and dtype.min <= number <= dtype.max
    return True


def literal_type(number: Number) -> Scalar:
    """The type that a Python number has by itself. An integer too large for the default takes 64 bits."""
    if isinstance(number, bool):
        return u1
    if isinstance(number, float):
        return defaults.fp
    for dtype in defaults.ip, i64, u64:
        if fits(number, dtype):
            return dtype
    raise KernelTypeError(f"{number} does not fit a 64-bit integer. Write it as a float")


def literal_type_beside(number: Number, other: Scalar, adapts: bool) -> Scalar:
    """The type of a Python number that meets a value of type `other`.

    It takes that type if it `adapts` and fits. So does an integer that only `other` can hold, such as a mask on a u32.
    """
    other = other.wide
    if isinstance(other, Float) and not isinstance(number, float):
        return other
    if fits(number, other) and not isinstance(other, Boolean) and (adapts or not _fits_a_default(number)):
        return other
    return literal_type(number)


def _fits_a_default(number: Number) -> bool:
    return isinstance(number, float) or fits(number, defaults.ip)


def common_type(dtypes: Iterable[Scalar]) -> Scalar:
    return functools.reduce(promote, dtypes)


def counting(dtype: Scalar) -> Scalar:
    """The type in which arithmetic on `dtype` is done: booleans count, and sub-byte integers widen."""
    return defaults.ip if dtype.bitwidth < 8 and isinstance(dtype, Integer) else dtype


def floating(dtype: Scalar) -> Float:
    return dtype if isinstance(dtype, Float) else defaults.fp
