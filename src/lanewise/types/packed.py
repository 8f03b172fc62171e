"""The types of packed fixed-size arrays, with the layout of `cutlass::Array`."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from lanewise.errors import ArgumentTypeError, KernelTypeError
from lanewise.types.base import ValueType, interned
from lanewise.types.matrices import MatrixType, matrix_type
from lanewise.types.narrow import NarrowInteger, cast_cells, from_codes, ordinary
from lanewise.types.resolution import as_value_type, resolve
from lanewise.types.scalars import Integer, Scalar, u8, u16, u32
from lanewise.types.structs import StructType

# What a value also has, of the attributes of its type.
CONSTANTS = ("dtype", "n", "storage_dtype", "storage_n", "per_word", "nbytes", "alignment")


class PackedArray(StructType):
    """A struct whose one member is the vector of its words, so it goes wherever a struct does.

    The member is named after the elements, which keeps arrays apart that only happen to have the same words.
    """

    host_class: ClassVar[type]  # of its values in host scope
    shows_members = False

    def __init__(self, dtype: Scalar, n: int, alignment: int | None) -> None:
        bits = dtype.bitwidth
        self.dtype = dtype
        self.n = n
        self.storage_dtype = (
            dtype if bits >= 32 else next((word for word in (u32, u16) if bits * n % word.bitwidth == 0), u8)
        )
        self.per_word = self.storage_dtype.bitwidth // bits
        self.storage_n = -(-n // self.per_word)
        self.member = f"{dtype}x{n}"
        # As in C++, even an empty value takes a byte.
        self.words = matrix_type((self.storage_n,), self.storage_dtype) if n else matrix_type((1,), u8)
        if alignment is not None and (alignment < self.words.alignment or alignment.bit_count() != 1):
            raise KernelTypeError(
                f"the alignment of an array of {n} {dtype} must be a power of two and at least "
                f"{self.words.alignment}, not {alignment}. Give one, as in AlignedArray[{dtype}, {n}, 16]"
            )
        name = f"Array[{dtype}, {n}]" if alignment is None else f"AlignedArray[{dtype}, {n}, {alignment}]"
        super().__init__(((self.member, self.words),), name, alignment=alignment or 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return interned, self.interned_as

    @property
    def is_plain(self) -> bool:
        """Whether the words are also a C array of the elements."""
        return self.dtype.bitwidth >= 8 and self.n > 0

    def unbox(self, value: Any) -> Any:
        """A number or a sequence of numbers stands for an array, if no integer has to wrap or truncate."""
        if isinstance(value, Mapping) or getattr(getattr(value, "declared_type", None), "member", None) == self.member:
            return value
        if isinstance(value, self.host_class):
            raise TypeError(f"expected {self}, not {value.declared_type}. Convert it with `cast`")  # type: ignore[attr-defined]
        words = self.words_for(value)
        for number in np.array(value, object).flat:
            if isinstance(self.dtype, Integer) and self.dtype.wrap(number) != number:
                raise ArgumentTypeError(f"an {self} cannot hold {number}. Convert with {self}(...)")
        return {self.member: words}

    def words_for(self, value: Any) -> Any:
        """Those of the array that holds a sequence, or one number in every element."""
        cells = np.asarray(value)
        if cells.ndim > 1 or ordinary(cells).dtype.kind not in "biuf":
            raise TypeError(f"{self} takes a number or a sequence of numbers, not {value!r}")
        if isinstance(self.dtype, Integer) and cells.dtype.kind == "f":  # NumPy may have rounded large integers
            exact = [self.dtype.wrap(number) for number in np.array(value, object).flat]
            cells = np.array(exact, self.dtype.wide.numpy).reshape(cells.shape)
        return self.pack(cells if cells.ndim else np.full(self.n, cells))

    def pack(self, cells: Any) -> Any:
        """The words for an array whose last axis holds the elements, which are converted as by `cast`."""
        if cells.shape[-1:] != (self.n,):
            raise ValueError(f"{self} takes {self.n} elements along the last axis, but the shape is {cells.shape}")
        cells, word = np.ascontiguousarray(cast_cells(cells, self.dtype)), self.words.dtype.numpy
        if self.is_plain:
            return cells.view(word)
        words = np.zeros((*cells.shape[:-1], self.words.n), word)
        for position in range(min(self.per_word, self.n)):
            codes = cells.view(np.uint8)[..., position :: self.per_word] & (1 << self.dtype.bitwidth) - 1
            words[..., : codes.shape[-1]] |= codes.astype(word) << position * self.dtype.bitwidth
        return words

    def unpack(self, words: Any) -> Any:
        """The inverse of `pack`. It shares the memory of the words if the array `is_plain`."""
        dtype = self.dtype
        if self.is_plain:
            return words.view(dtype.numpy)
        codes = np.zeros((*words.shape[:-1], self.n), np.uint8)
        for position in range(min(self.per_word, self.n)):
            column = codes[..., position :: self.per_word]
            column[...] = words[..., : column.shape[-1]] >> position * dtype.bitwidth & (1 << dtype.bitwidth) - 1
        return from_codes(dtype.encode(codes) if isinstance(dtype, NarrowInteger) else codes, dtype)


def packed_array(dtype: Any, n: Any, alignment: Any = None) -> PackedArray:
    element = as_value_type(dtype)
    if not isinstance(element, Scalar):
        raise KernelTypeError(
            f"an Array cannot hold {getattr(dtype, '__name__', dtype)}. Its elements are booleans, integers or floats "
            "of up to 64 bits: there are no complex or 128-bit ones"
        )
    for role, number in ("length", n), ("alignment", 1 if alignment is None else alignment):
        if not isinstance(number, int | np.integer) or number < 0:
            raise KernelTypeError(f"the {role} of an Array must be an integer that is not negative, not {number!r}")
    return interned(PackedArray, element, operator.index(n), alignment and operator.index(alignment))


def operands_type(types: Sequence[ValueType]) -> Any:
    """The type of an operation on arrays and scalars of these types, none of which converts."""
    common = next((each for each in types if isinstance(each, PackedArray)), types[0])
    for each in types:
        if not isinstance(each, PackedArray | Scalar):
            raise KernelTypeError(f"expected an Array or a number, not {each}")
    for each in types:
        agrees = each.member == common.member if isinstance(each, PackedArray) else each is element_of(common)  # type: ignore[attr-defined]
        if not agrees:
            raise KernelTypeError(
                f"the operands must have one element type and length, but they are {common} and {each}. "
                "Convert one with `cast`"
            )
    return common


def element_of(value_type: Any) -> Scalar:
    """That of an array. A scalar is its own."""
    element: Scalar = value_type.dtype if isinstance(value_type, PackedArray) else value_type
    return element


def check_literal(number: Any, beside: ValueType) -> Any:
    """A number that is about to take the element type, which may round it but not truncate or wrap it."""
    dtype = element_of(beside)
    if isinstance(dtype, Integer) and not (dtype.min <= number <= dtype.max and number % 1 == 0):
        raise KernelTypeError(f"{number} meets {beside}, but {dtype} cannot hold it. Convert one with `cast`")
    return number


def viewed_words(array: PackedArray, wanted: ValueType) -> MatrixType:
    """The numbers that a view of `array` as a `wanted` is made of."""
    if wanted.nbytes != array.nbytes:
        raise KernelTypeError(
            f"a view keeps the size, but {array} has {array.nbytes} bytes and {wanted} {wanted.nbytes}"
        )
    if isinstance(wanted, PackedArray):
        return wanted.words
    if isinstance(wanted, StructType) or wanted.leaves[0].bitwidth < 8:
        raise KernelTypeError(f"a view is an Array, or a number, vector or matrix of whole bytes, and not {wanted}")
    return matrix_type((len(wanted.leaves),), wanted.leaves[0])


def sizeof_bits(dtype: Any) -> int:
    """The bits that a number takes in an `Array`, or that any other value takes in memory, padding included."""
    found = resolve(dtype)
    return found.bitwidth if isinstance(found, Scalar) else 8 * found.nbytes
