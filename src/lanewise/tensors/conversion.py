"""Converting host numbers as a store in a kernel would: floats truncate to integers, and integers wrap."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.types.narrow import BY_NUMPY_NAME, cast_cells, ordinary
from lanewise.types.narrow import Cells as Cells
from lanewise.types.scalars import Float, Scalar

NUMBERS = (int, float, np.integer, np.floating, np.bool_)
NUMERIC_KINDS = "biuf"


def as_number(value: Any) -> Any:
    """`value` as a Python number. It may also be a NumPy scalar, or an array or a tensor with no axes."""
    if type(value) in (int, float, bool):
        return value
    cells = ordinary(np.asarray(value))
    if cells.ndim or cells.dtype.kind not in NUMERIC_KINDS:
        raise TypeError(f"expected a number, not {value!r}")
    return cells.item()


def as_cells(value: Any) -> Cells:
    """`value` as a NumPy array of numbers, without a copy if it is one."""
    cells = np.asarray(value)
    if cells.dtype.kind not in NUMERIC_KINDS and cells.dtype.type.__name__ not in BY_NUMPY_NAME:
        raise TypeError(f"expected booleans, integers of up to 64 bits or floats, not {value!r}")
    return cells


def stored(value: Any, dtype: Scalar) -> Any:
    """The number that an element holds after an assignment in host scope, which must not drop a fraction."""
    number = as_number(value)
    if not isinstance(dtype, Float) and number % 1:
        raise TypeError(f"a tensor of {dtype} cannot hold {number}: convert it with int() or round()")
    return dtype.wrap(number)


def converted(value: Any, dtype: Scalar, shape: tuple[int, ...] | None = None, *, truncate: bool = True) -> Cells:
    """A new array of `dtype` from a number or nested sequences. Only a number need not have the given shape."""
    if isinstance(dtype, Float):
        cells = as_cells(value)
        cells = (cast_cells(cells, dtype) if dtype.is_narrow else cells).astype(dtype.numpy)
    else:
        # NumPy would refuse an integer that does not fit, and would round a large one that stands beside a float.
        exact = np.array(value, dtype=object)
        numbers = [dtype.wrap(as_number(entry)) if truncate else stored(entry, dtype) for entry in exact.flat]
        cells = np.array(numbers, dtype.numpy).reshape(exact.shape)
    if shape is not None and cells.shape not in ((), shape):
        wanted = f"a number or a value of shape {shape}" if shape else "a number"
        raise ValueError(f"expected {wanted}, but the shape is {cells.shape}")
    return cells


def widened(cells: Cells) -> Cells:
    """The same numbers in the types that stand for Python's `int` and `float`."""
    if cells.dtype == np.uint64:
        return cells
    cells = ordinary(cells)
    return cells.astype(np.float64 if cells.dtype.kind == "f" else np.int64, copy=False)


def readable(cells: Cells) -> Cells:
    """A view whose items are what indexing gives, which for u1 is an `int`."""
    return cells.view(np.uint8) if cells.dtype.kind == "b" else cells
