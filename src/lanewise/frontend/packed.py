"""The elements of packed arrays: reading and writing them in their words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeGuard

from lanewise.frontend.values import Item, MatrixValue, Reference, StructValue
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, constant
from lanewise.types import Float, Integer, Scalar, u1, u32
from lanewise.types.narrow import unsigned_like
from lanewise.types.packed import PackedArray


class Elements(tuple[Item, ...]):
    """Those of a packed array, in some order. Unlike other tuples, a `for` takes them without `static`."""

    @classmethod
    def _make(cls, items: Iterable[Item]) -> Elements:
        return cls(items)


class PackedValue(StructValue):
    """What `is_packed` promises. Nothing is of this class."""

    type: PackedArray


def is_packed(item: Item) -> TypeGuard[PackedValue]:
    return isinstance(item, StructValue) and isinstance(item.type, PackedArray)


def words_of(array: PackedValue) -> Item:
    return array.members[array.type.member]


def from_words(array: PackedArray, words: Sequence[Value]) -> StructValue:
    return StructValue(array, {array.member: MatrixValue(array.words.shape, array.words.dtype, list(words))})


def extract(builder: Builder, word: Value, shift: Value, dtype: Scalar) -> Value:
    """The element that starts at bit `shift`, a u32."""
    if word.type is dtype:
        return word
    bits = builder.apply(ops.SHR, builder.cast(word, u32), shift)
    if isinstance(dtype, Float):
        return builder.bitcast(builder.cast(bits, unsigned_like(dtype)), dtype)
    return builder.cast(builder.apply(ops.AND, bits, 1) if dtype is u1 else bits, dtype)


def placed(builder: Builder, element: Value, shift: Value) -> Value:
    """A u32 that is zero but for the element."""
    dtype = element.dtype
    bits = (
        element if isinstance(dtype, Integer) and not dtype.signed else builder.bitcast(element, unsigned_like(dtype))
    )
    return builder.apply(ops.SHL, builder.cast(bits, u32), shift)


def unpack_word(builder: Builder, array: PackedArray, word: Value, position: int) -> list[Value]:
    """The elements in the word at `position`, without its padding."""
    count = min(array.per_word, array.n - position * array.per_word)
    return [extract(builder, word, constant(u32, k * array.dtype.bitwidth), array.dtype) for k in range(count)]


def pack_word(builder: Builder, array: PackedArray, elements: Sequence[Value]) -> Value:
    if elements and array.dtype is array.storage_dtype:
        return elements[0]
    word: Value = constant(u32, 0)
    for k, element in enumerate(elements):
        word = builder.apply(ops.OR, word, placed(builder, element, constant(u32, k * array.dtype.bitwidth)))
    return builder.cast(word, array.words.dtype)


def unpack(builder: Builder, array: PackedValue) -> Elements:
    """The elements of an array that has been loaded."""
    words = enumerate(words_of(array).entries)
    return Elements(element for at, word in words for element in unpack_word(builder, array.type, word, at))


def pack(builder: Builder, array: PackedArray, elements: Sequence[Value]) -> StructValue:
    starts = range(0, max(array.n, 1), array.per_word)
    return from_words(array, [pack_word(builder, array, elements[at : at + array.per_word]) for at in starts])


@dataclass(slots=True, eq=False)
class BitField(Reference):
    """The place of an element that is not a whole word. Its memref and indices are those of the word."""

    element: Scalar
    shift: Value

    @property
    def dtype(self) -> Scalar:
        return self.element

    @property
    def has_atomics(self) -> bool:
        return False

    def load(self, builder: Builder) -> Value:
        return extract(builder, builder.load(self.memref, self.indices), self.shift, self.element)

    def store(self, builder: Builder, value: Value, is_shared: bool) -> None:
        self.update(builder, lambda old: value, is_shared)

    def update(self, builder: Builder, change: Callable[[Value], Value], is_shared: bool) -> Value:
        """Others may be writing the neighbours, so even a plain store to a shared word is atomic."""

        def change_word(word: Value) -> Value:
            mask = builder.apply(ops.SHL, constant(u32, (1 << self.element.bitwidth) - 1), self.shift)
            others = builder.apply(ops.AND, builder.cast(word, u32), builder.apply(ops.XOR, mask, -1))
            new = placed(builder, change(extract(builder, word, self.shift, self.element)), self.shift)
            return builder.cast(builder.apply(ops.OR, others, new), word.dtype)

        old = Reference.update(self, builder, change_word, is_shared)
        return extract(builder, old, self.shift, self.element)
