"""Vectors and matrices in host scope. Kernels reach their own versions through overloads of these names."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from lanewise.errors import KernelTypeError, OutOfBoundsError
from lanewise.tensors.conversion import NUMBERS, Cells, as_cells, as_number, converted, readable, widened
from lanewise.tensors.swizzles import swizzle
from lanewise.types.matrices import MatrixType, matrix, matrix_type, vector
from lanewise.types.narrow import ordinary
from lanewise.types.resolution import resolve_scalar

Operator = Callable[["Matrix", Any], Any]

_REFLECTED = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.matmul: "__rmatmul__",
}


def _operator(function: Callable[[Any, Any], Any], *, reflected: bool = False, bitwise: bool = False) -> Operator:
    def method(self: Matrix, other: Any) -> Any:
        if not isinstance(other, (Matrix, NUMBERS, list, tuple, np.ndarray)):
            return NotImplemented
        mine, theirs = _operand(self, bitwise), _operand(other, bitwise)
        cells = function(theirs, mine) if reflected else function(mine, theirs)
        if isinstance(other, np.ndarray) and cells.ndim > self.ndim:
            return cells  # a vector was combined with each row of an array
        return _result(cells, self, other)

    return method


def _comparison(function: np.ufunc, truth: Callable[[Cells], Any]) -> Operator:
    compare = _operator(function)

    def method(self: Matrix, other: Any) -> Any:
        result = compare(self, other)
        if isinstance(result, Matrix):
            result._truth = truth
        return result

    return method


def _ambiguous(_: Cells) -> NoReturn:
    raise ValueError("the truth of an ordering by components is ambiguous: use .any() or .all()")


def _both_ways(function: Callable[[Any, Any], Any], *, bitwise: bool = False) -> tuple[Operator, Operator]:
    return _operator(function, bitwise=bitwise), _operator(function, bitwise=bitwise, reflected=True)


def _checking_divisor(divide: np.ufunc) -> Callable[[Any, Any], Any]:
    def checked(dividend: Any, divisor: Any) -> Any:
        if np.result_type(dividend, divisor).kind != "f" and not np.all(divisor):
            raise ZeroDivisionError("integer division or modulo by zero")
        return divide(dividend, divisor)

    return checked


class Matrix:
    """A small matrix, made from a sequence of rows. Without `dt`, its entries act as Python numbers."""

    _cells: Cells
    _typed = False  # made with a dtype, which stores then convert to
    _is_view = False  # an element of a tensor: stores write through, and arithmetic is on Python's numbers
    _truth: Callable[[Cells], Any] | None = None  # for the result of a comparison

    def __init__(self, rows: Any, dt: Any = None) -> None:
        cells = as_cells(rows).copy() if dt is None else converted(rows, resolve_scalar(dt))
        if cells.ndim not in (1, 2) or not cells.size:
            raise KernelTypeError(f"a vector is made from a sequence of numbers and a matrix from rows, not {rows!r}")
        self._cells = cells
        self._typed = dt is not None

    # Builders.

    @staticmethod
    def zero(dt: Any, n: int, m: int | None = None) -> Matrix:
        """A vector of `n` zeros, or a matrix if `m` is given."""
        return typed(np.zeros(n if m is None else (n, m), resolve_scalar(dt).numpy))

    @staticmethod
    def one(dt: Any, n: int, m: int | None = None) -> Matrix:
        """A vector of `n` ones, or a matrix if `m` is given."""
        return typed(np.ones(n if m is None else (n, m), resolve_scalar(dt).numpy))

    @staticmethod
    def unit(n: int, i: int, dt: Any = None) -> Matrix:
        """The vector of `n` components whose component `i` is one."""
        result = Vector([0] * n, dt)
        result[i] = 1
        return result

    @staticmethod
    def identity(dt: Any, n: int) -> Matrix:
        return typed(np.eye(n, dtype=resolve_scalar(dt).numpy))

    @staticmethod
    def diag(dim: int, val: Any) -> Matrix:
        """A square matrix with the number `val` on its diagonal."""
        return Matrix(np.diag([as_number(val)] * dim))

    @staticmethod
    def rows(rows: Sequence[Any]) -> Matrix:
        cells = Matrix(rows)._cells
        if cells.ndim != 2:
            raise KernelTypeError(f"expected a sequence of vectors, not {rows!r}")
        return _wrap(cells, _keeps_dtype(cells, rows))

    @staticmethod
    def cols(cols: Sequence[Any]) -> Matrix:
        return Matrix.rows(cols).transpose()

    @staticmethod
    def field(n: int, m: int, dtype: Any, *args: Any, **options: Any) -> Any:
        """`lw.field` with matrix elements."""
        return matrix(n, m, dtype).field(*args, **options)

    @staticmethod
    def ndarray(n: int, m: int, dtype: Any, *args: Any, **options: Any) -> Any:
        """`lw.ndarray` with matrix elements."""
        return matrix(n, m, dtype).ndarray(*args, **options)

    @staticmethod
    def tensor(n: int, m: int, dtype: Any, *args: Any, **options: Any) -> Any:
        """`lw.tensor` with matrix elements."""
        return matrix(n, m, dtype).tensor(*args, **options)

    # Shape and contents.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._cells.shape)

    @property
    def ndim(self) -> int:
        return self._cells.ndim

    @property
    def n(self) -> int:
        return self.shape[0]

    @property
    def m(self) -> int:
        return self.shape[1] if self.ndim == 2 else 1

    @property
    def declared_type(self) -> MatrixType | None:
        """None for a value made without a dtype, whose entries a kernel takes as literals."""
        return _type_of(self._cells.shape, self._cells.dtype) if self._typed else None

    def get_shape(self) -> tuple[int, ...]:
        return self.shape

    def to_list(self) -> list[Any]:
        entries: list[Any] = readable(self._cells).tolist()
        return entries

    def to_numpy(self) -> Cells:
        return self._cells.copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Cells:
        return np.array(self._cells, dtype, copy=copy is not False)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Arithmetic with a NumPy operand on the left gives a matrix. All other functions see an array."""
        if ufunc in _REFLECTED and method == "__call__" and not options and inputs[-1] is self:
            return getattr(self, _REFLECTED[ufunc])(inputs[0])
        if any(isinstance(output, Matrix) for output in options.get("out", ())):
            return NotImplemented
        return getattr(ufunc, method)(*(np.asarray(x) if isinstance(x, Matrix) else x for x in inputs), **options)

    def __len__(self) -> int:
        return self.n

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def __bool__(self) -> bool:
        """`==` and `!=` answer as for lists. Any other value is true, as a list with entries is."""
        return self._truth is None or bool(self._truth(self._cells))

    def __str__(self) -> str:
        return str(readable(self._cells))

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        return np.array2string(readable(self._cells), formatter={"all": lambda entry: format(entry, spec)})

    def __repr__(self) -> str:
        declared = self.declared_type
        return f"{type(self).__name__}({self.to_list()}{f', dt={declared.dtype}' if declared else ''})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _wrap, (self.to_numpy(), self._typed)

    # Indexing and swizzles.

    def __getitem__(self, key: Any) -> Any:
        """A number, or a copy of a slice."""
        if type(key) is int and self._cells.ndim == 1 and 0 <= key < len(self._cells):
            return readable(self._cells).item(key)
        picked = readable(self._cells)[self._position(key)]
        return self._like(picked.astype(self._cells.dtype)) if picked.ndim else picked.item()

    def __setitem__(self, key: Any, value: Any) -> None:
        self._store(self._position(key), value)

    def __getattr__(self, name: str) -> Any:
        indices = self._swizzle(name)
        return self[indices[0]] if len(indices) == 1 else self._like(self._cells[indices])

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            object.__setattr__(self, name, value)
            return
        indices = self._swizzle(name)
        self._store(indices[0] if len(indices) == 1 else indices, value)

    def fill(self, value: Any) -> None:
        self._store(..., value)

    def _position(self, key: Any) -> tuple[Any, ...]:
        indices = tuple(key) if isinstance(key, tuple | list | Matrix) else (key,)
        if len(indices) != self.ndim:
            raise IndexError(
                f"a vector is indexed as [i] and a matrix as [i, j], but the shape is {self.shape} and the index {key}"
            )
        for index, extent in zip(indices, self.shape, strict=True):
            if not isinstance(index, int | np.integer | slice):
                raise TypeError(f"an index must be an integer or a slice, not {index!r}")
            if not isinstance(index, slice) and not -extent <= index < extent:
                raise OutOfBoundsError(f"index {key} is out of range for the shape {self.shape}")
        return tuple(index if isinstance(index, slice) else int(index) for index in indices)

    def _swizzle(self, name: str) -> list[int]:
        if name.startswith("_"):
            raise AttributeError(name)
        indices = swizzle(name, len(self._cells)) if self._cells.ndim == 1 else None
        if indices is None:
            raise AttributeError(f"a {type(self).__name__} of shape {self.shape} has no attribute {name!r}")
        return list(indices)

    def _store(self, position: Any, value: Any) -> None:
        cells = self._cells
        if not self._typed and cells.dtype.kind != "f":
            cells = cells.astype(np.result_type(cells, as_cells(value)), copy=False)  # so that nothing is lost
        dtype = resolve_scalar(cells.dtype)
        cells[position] = converted(value, dtype, cells[position].shape, truncate=not self._is_view)
        self._cells = cells

    def _like(self, cells: Cells) -> Matrix:
        return _wrap(widened(cells), False) if self._is_view else _wrap(cells, self._typed)

    # Arithmetic.

    __add__, __radd__ = _both_ways(np.add)
    __sub__, __rsub__ = _both_ways(np.subtract)
    __mul__, __rmul__ = _both_ways(np.multiply)
    __truediv__, __rtruediv__ = _both_ways(np.divide)
    __floordiv__, __rfloordiv__ = _both_ways(_checking_divisor(np.floor_divide))
    __mod__, __rmod__ = _both_ways(_checking_divisor(np.mod))
    __pow__, __rpow__ = _both_ways(np.power)
    __matmul__, __rmatmul__ = _both_ways(np.matmul)
    __lshift__, __rlshift__ = _both_ways(np.left_shift)
    __rshift__, __rrshift__ = _both_ways(np.right_shift)
    __and__, __rand__ = _both_ways(np.bitwise_and, bitwise=True)
    __or__, __ror__ = _both_ways(np.bitwise_or, bitwise=True)
    __xor__, __rxor__ = _both_ways(np.bitwise_xor, bitwise=True)
    __eq__ = _comparison(np.equal, np.all)
    __ne__ = _comparison(np.not_equal, np.any)
    __lt__ = _comparison(np.less, _ambiguous)
    __le__ = _comparison(np.less_equal, _ambiguous)
    __gt__ = _comparison(np.greater, _ambiguous)
    __ge__ = _comparison(np.greater_equal, _ambiguous)
    __hash__ = object.__hash__

    def __neg__(self) -> Any:
        return _result(-_operand(self), self)

    def __pos__(self) -> Any:
        return _result(+_operand(self), self)

    def __abs__(self) -> Any:
        return _result(abs(_operand(self)), self)

    def __invert__(self) -> Any:
        return _result(~_operand(self, bitwise=True), self)

    def cast(self, dtype: Any) -> Matrix:
        return typed(converted(self._cells, resolve_scalar(dtype)))

    # Reductions. `np.sum(v)` and the like call these with NumPy's options.

    def sum(self, **options: Any) -> Any:
        return _result(widened(self._cells).sum(**options))

    def min(self, axis: int | None = None, **options: Any) -> Any:
        return _result(np.fmin.reduce(widened(self._cells), axis, **options))

    def max(self, axis: int | None = None, **options: Any) -> Any:
        return _result(np.fmax.reduce(widened(self._cells), axis, **options))

    def any(self, **options: Any) -> Any:
        return _result(self._cells.any(**options))

    def all(self, **options: Any) -> Any:
        return _result(self._cells.all(**options))

    def norm_sqr(self) -> Any:
        return np.square(widened(self._cells)).sum().item()

    def norm(self, eps: float = 0) -> float:
        return math.sqrt(self.norm_sqr() + eps)

    def norm_inv(self, eps: float = 0) -> float:
        norm = self.norm(eps)
        return 1 / norm if norm else math.inf

    def normalized(self, eps: float = 0) -> Any:
        return self / (self.norm() + eps)

    # Linear algebra.

    def dot(self, other: Any) -> Any:
        return _result(np.dot(*_vectors("dot", self, other)))

    def cross(self, other: Any) -> Any:
        """A vector in three dimensions, and a number in two."""
        a, b = _vectors("cross", self, other)
        if len(a) != len(b) or len(a) not in (2, 3):
            raise KernelTypeError(f"cross needs two vectors of 2 or of 3 components, not of {len(a)} and {len(b)}")
        return _result(a[0] * b[1] - a[1] * b[0] if len(a) == 2 else np.cross(a, b), self, other)

    def outer_product(self, other: Any) -> Any:
        return _result(np.outer(*_vectors("outer_product", self, other)), self, other)

    def transpose(self) -> Matrix:
        if self.ndim == 1:
            raise KernelTypeError("a vector has no transpose: for `a @ b.transpose()`, write `a.outer_product(b)`")
        return self._like(self._cells.T.copy())

    def trace(self) -> Any:
        return self._square("trace").trace().item()

    def determinant(self) -> Any:
        cells = self._square("determinant")
        return float(np.linalg.det(cells)) if cells.dtype.kind == "f" else _exact_determinant(cells.tolist())

    def inverse(self) -> Any:
        cells = np.linalg.inv(self._square("inverse"))
        return _result(cells.astype(np.result_type(_operand(self), 1.0)), self)

    def _square(self, method: str) -> Cells:
        if self.shape != (self.n, self.n):
            raise KernelTypeError(f"{method} needs a square matrix, but the shape is {self.shape}")
        return widened(self._cells)


class Vector(Matrix):
    """A matrix with one axis, made from a sequence of numbers."""

    @staticmethod
    def field(n: int, dtype: Any, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        """`lw.field` with vector elements."""
        return vector(n, dtype).field(*args, **options)

    @staticmethod
    def ndarray(n: int, dtype: Any, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        """`lw.ndarray` with vector elements."""
        return vector(n, dtype).ndarray(*args, **options)

    @staticmethod
    def tensor(n: int, dtype: Any, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        """`lw.tensor` with vector elements."""
        return vector(n, dtype).tensor(*args, **options)


def typed(cells: Cells) -> Matrix:
    """The value that owns `cells` and keeps their dtype."""
    return _wrap(cells, True)


def view(cells: Cells) -> Matrix:
    """The element of a tensor that lies in `cells`."""
    return _wrap(cells, True, is_view=True)


@functools.cache
def _type_of(shape: tuple[int, ...], dtype: np.dtype[Any]) -> MatrixType:
    return matrix_type(shape, resolve_scalar(dtype))


def _wrap(cells: Cells, is_typed: bool, is_view: bool = False) -> Matrix:
    value = object.__new__(Vector if cells.ndim == 1 else Matrix)
    object.__setattr__(value, "__dict__", {"_cells": cells, "_typed": is_typed, "_is_view": is_view})
    return value


def _operand(value: Any, bitwise: bool = False) -> Any:
    """What NumPy computes on. Booleans count as integers, except under bitwise operators."""
    if isinstance(value, Matrix):
        cells = value._cells
    elif isinstance(value, NUMBERS):
        return as_number(value)
    else:
        cells = as_cells(value)
    cells = ordinary(cells)
    if cells.dtype.kind == "b":
        return cells if bitwise else widened(cells)
    return widened(cells) if isinstance(value, Matrix) and value._is_view else cells


def _result(cells: Any, *operands: object) -> Any:
    return _wrap(cells, _keeps_dtype(cells, operands)) if cells.ndim else cells.item()


def _keeps_dtype(cells: Cells, operands: Sequence[object]) -> bool:
    """Whether a result has a dtype that the user asked for, and not merely one that NumPy chose."""
    return any(isinstance(x, Matrix) and x._typed and x._cells.dtype == cells.dtype for x in operands)


def _vectors(method: str, *operands: Any) -> list[Cells]:
    vectors = [np.asarray(_operand(operand)) for operand in operands]
    if any(cells.ndim != 1 for cells in vectors):
        raise KernelTypeError(f"{method} needs two vectors, but the shapes are {[cells.shape for cells in vectors]}")
    return vectors


def _exact_determinant(rows: list[list[int]]) -> int:
    """Bareiss' elimination, in which every division is exact."""
    sign, previous = 1, 1
    while len(rows) > 1:
        index = next((index for index, row in enumerate(rows) if row[0]), None)
        if index is None:
            return 0
        pivot, *rest = rows.pop(index)
        rows = [[(pivot * a - row[0] * b) // previous for a, b in zip(row[1:], rest, strict=True)] for row in rows]
        sign, previous = sign * (-1) ** index, pivot
    return sign * rows[0][0]
