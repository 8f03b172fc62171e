"""Packed arrays in host scope. Their arithmetic evaluates the ops that a kernel would run."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lanewise.errors import KernelTypeError, OutOfBoundsError
from lanewise.ir import functors, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Constant, Elementwise, Op, OpKind, Region, Value, constant
from lanewise.tensors.conversion import Cells, as_number, readable, stored
from lanewise.tensors.matrices import Matrix, Vector, typed
from lanewise.tensors.values import Struct, typed_struct
from lanewise.types.matrices import MatrixType
from lanewise.types.packed import (
    CONSTANTS,
    PackedArray,
    check_literal,
    element_of,
    operands_type,
    packed_array,
    viewed_words,
)
from lanewise.types.resolution import resolve
from lanewise.types.scalars import Float, Scalar, f64, i64


def _operator(functor: functors.Functor, *, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if not all(isinstance(operand, Array) or np.ndim(operand) == 0 for operand in operands):
            return NotImplemented
        return apply(functor, *(operands[::-1] if reflected else operands))

    return method


class Array(Struct):
    """`Array[T, N]` is the type of N packed elements of type T. Calling that type makes a value."""

    _type: PackedArray

    def __class_getitem__(cls, arguments: Any) -> PackedArray:
        if not isinstance(arguments, tuple) or len(arguments) != 2:
            raise KernelTypeError("Array takes an element type and a length, as in Array[f16, 8]")
        return packed_array(*arguments)

    def __init__(self, *args: Any) -> None:
        raise KernelTypeError("an Array needs its type, as in Array[f16, 8](). Or use make_array(x, y, ...)")

    def __getattr__(self, name: str) -> Any:
        if name not in CONSTANTS:
            raise AttributeError(f"an Array has no attribute {name!r}")
        return getattr(self._type, name)

    def size(self) -> int:
        return self._type.n

    __len__ = max_size = size

    def empty(self) -> bool:
        return not self.n

    def at(self, index: int) -> Any:
        return self.to_list()[self._position(index)]

    def front(self) -> Any:
        return self.at(0)

    def back(self) -> Any:
        return self.at(-1)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key) if isinstance(key, str) else self.at(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        position, cells = self._position(key), self.to_numpy()
        cells[position] = stored(value, self.dtype)
        self._words()[...] = self._type.pack(cells)

    def fill(self, value: Any) -> None:
        self._words()[...] = self._type.words_for(stored(value, self.dtype))

    def clear(self) -> None:
        self._words()[...] = 0

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def __reversed__(self) -> Iterator[Any]:
        return iter(self.to_list()[::-1])

    def raw_data(self) -> Cells:
        """The words, as a NumPy array on this value's memory."""
        return self._words()[: self._type.storage_n]

    def data(self) -> Cells:
        """The elements, as a NumPy array on this value's memory. Sub-byte ones give a read-only copy."""
        cells: Cells = self._type.unpack(self._words())
        cells.flags.writeable = self._type.is_plain
        return cells

    def view(self, dtype: Any) -> Any:
        """The same bits as a value of another type of the same size."""
        wanted = resolve(dtype)
        words = viewed_words(self._type, wanted)
        cells = np.frombuffer(bytes(self), words.dtype.numpy, words.n).copy()
        if isinstance(wanted, PackedArray):
            return on_words(wanted, cells)
        return typed(cells.reshape(wanted.shape)) if isinstance(wanted, MatrixType) else readable(cells).item()

    def cast(self, dtype: Any) -> Any:
        wanted = resolve(dtype)
        return (packed_array(wanted, self.n) if isinstance(wanted, Scalar) else wanted)(self.to_numpy())

    def to_numpy(self) -> Cells:
        return self.data().copy()

    def to_list(self) -> list[Any]:
        return list(readable(self.data()).tolist())

    def to_vector(self) -> Matrix:
        return Vector(self.to_numpy(), self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Cells:
        return np.array(self.data(), dtype, copy=copy is not False)

    __array_ufunc__ = None  # so that a NumPy scalar on the left leaves the operator to this class

    def __bytes__(self) -> bytes:
        """As in C++, padding included."""
        return self._words().tobytes().ljust(self._type.nbytes, b"\0")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Array) and self.dtype is other.dtype and self.to_list() == other.to_list()

    def __repr__(self) -> str:
        return f"{self._type}({self})"

    def __str__(self) -> str:
        return str(self.to_list())

    __add__, __radd__ = _operator(functors.plus), _operator(functors.plus, reflected=True)
    __sub__, __rsub__ = _operator(functors.minus), _operator(functors.minus, reflected=True)
    __mul__, __rmul__ = _operator(functors.multiplies), _operator(functors.multiplies, reflected=True)
    __truediv__, __rtruediv__ = _operator(functors.divides), _operator(functors.divides, reflected=True)
    __neg__, __abs__ = _operator(functors.negate), _operator(functors.absolute_value)

    def _words(self) -> Cells:
        return np.array(self._entries[self._type.member], copy=False)

    def _position(self, index: Any) -> int:
        if not -self.n <= operator.index(index) < self.n:
            raise OutOfBoundsError(f"index {index} is out of range for an {self._type}")
        return operator.index(index)


PackedArray.host_class = Array


class AlignedArray:
    """`AlignedArray[T, N, A]` is `Array[T, N]` aligned to A bytes, by default its own size."""

    def __class_getitem__(cls, arguments: Any) -> PackedArray:
        if not isinstance(arguments, tuple) or len(arguments) not in (2, 3):
            raise KernelTypeError("AlignedArray takes an element type, a length and an alignment")
        plain = packed_array(*arguments[:2])
        alignment = arguments[2] if len(arguments) == 3 else max(-(-plain.dtype.bitwidth * plain.n // 8), 1)
        return packed_array(plain.dtype, plain.n, alignment)


def on_words(array: PackedArray, words: Cells) -> Any:
    """The value that lives in `words`."""
    return typed_struct(array, {array.member: typed(words)})


def _held(dtype: Scalar, number: Any) -> Constant:
    """A number that is already a `dtype`. Converting it again would saturate the infinity of an f8e5m2."""
    if not (dtype.is_narrow and math.isinf(number)):
        return constant(dtype, number)
    value = Constant(dtype)
    value.number = number
    return value


class _Evaluator(Builder):
    """Computes on constants in place of emitting ops."""

    def compute(self, kind: Elementwise, operands: Sequence[Any], dtype: Scalar, attribute: Any = None) -> Value:
        source, numbers = operands[-1].dtype, [operand.number for operand in operands]
        if kind in ops.EXACT and isinstance(dtype, Float):
            return _held(dtype, kind.evaluate(source, *[dtype] * (kind is ops.BITCAST), *numbers))
        return constant(dtype, ops.evaluate(kind, source, dtype, numbers))

    def emit(self, kind: OpKind, operands: Sequence[Any] = (), *more: Any, attribute: Any = None, **_: Any) -> Op:
        assert kind is ops.ASSERT
        if not operands[0].number:
            raise attribute.exception((), b"", None)
        return Op(kind)


def shared_type(operands: Sequence[Any], default: Scalar) -> Any:
    """That of the arrays, else of the NumPy scalars. Python numbers have none, so by themselves they take `default`."""
    arrays = [x._type for x in operands if isinstance(x, Array)]
    return operands_type(arrays or [resolve(x.dtype) for x in operands if isinstance(x, np.generic)] or [default])


def apply(functor: functors.Functor, *operands: Any, **options: Any) -> Any:
    """A functor of arrays and numbers."""
    are_integers = all(isinstance(operand, int) for operand in operands) and functor not in functors.FLOATS_ONLY
    common = shared_type(operands, i64 if are_integers else f64)
    element, count = element_of(common), common.n if isinstance(common, PackedArray) else 1
    functors.check_accepts(functor, element)

    def column(operand: Any) -> list[Constant]:
        if isinstance(operand, Array):
            return [_held(element, number) for number in operand]
        return [constant(element, check_literal(as_number(operand), common))] * count

    rows = zip(*map(column, operands), strict=True)
    results: list[Any] = [functor(_Evaluator(Region()), *row, **options) for row in rows]
    numbers = [result.number for result in results]
    if not isinstance(common, PackedArray):
        return numbers[0]
    return on_words(common, common.pack(np.array(numbers, element.wide.numpy).astype(element.numpy)))
