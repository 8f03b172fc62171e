"""Indexing, iteration and the methods of packed arrays in kernels."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable

from lanewise.errors import OutOfBoundsError
from lanewise.frontend import conversions, host, indexing, overloads, packed, places
from lanewise.frontend.diagnostics import ConstantIndexError
from lanewise.frontend.overloads import AttributeName, Decline, MethodName
from lanewise.frontend.packed import BitField, Elements, PackedValue, is_packed, words_of
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, MatrixValue, Reference, is_static
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Value, constant
from lanewise.library.packed.registering import for_arrays
from lanewise.tensors.packed import Array
from lanewise.types import MatrixType, Scalar, i32, u32, u64
from lanewise.types.narrow import unsigned_like
from lanewise.types.packed import CONSTANTS, PackedArray, viewed_words
from lanewise.types.resolution import resolve

for _name in CONSTANTS:
    for_arrays(AttributeName(_name))(functools.partial(lambda name, _, array: getattr(array.type, name), _name))


@for_arrays(len, MethodName("size"), MethodName("max_size"))
def _size(tracer: Tracer, array: PackedValue) -> int:
    return array.type.n


@for_arrays(isinstance)
def _isinstance(tracer: Tracer, item: Item, classes: Item) -> bool | Decline:
    wanted = host.pin(tracer, classes)
    return (is_packed(item) and Array in (wanted if isinstance(wanted, tuple) else [wanted])) or Decline()


@for_arrays(MethodName("empty"))
def _empty(tracer: Tracer, array: PackedValue) -> bool:
    return not array.type.n


@for_arrays(operator.getitem)
def _get_item(tracer: Tracer, array: Item, index: Item) -> Item:
    return _element(tracer, array, index, tracer.options.check_out_of_bound) if is_packed(array) else Decline()


@for_arrays(operator.setitem)
def _set_item(tracer: Tracer, array: Item, index: Item, value: Item) -> Decline | None:
    if not is_packed(array):
        return Decline()
    places.store(tracer, _get_item(tracer, array, index), value)
    return None


@for_arrays(MethodName("at"))
def _at(tracer: Tracer, array: PackedValue, index: Item) -> Item:
    return _element(tracer, array, index, checks=True)


for_arrays(MethodName("front"))(lambda tracer, array: _at(tracer, array, 0))
for_arrays(MethodName("back"))(lambda tracer, array: _at(tracer, array, -1))


def _element(tracer: Tracer, array: PackedValue, index: Item, checks: bool) -> Item:
    """A place, if the array is one."""
    builder, layout, words = tracer.builder, array.type, words_of(array)
    if is_static(index):
        position = host.pin_integer(tracer, index, "an index")
        if not -layout.n <= position < layout.n:
            raise ConstantIndexError(f"index {position} is out of range for an {layout}")
        at, k = divmod(position % layout.n, layout.per_word)
        word, shift = indexing.entry(words, at), constant(u32, k * layout.dtype.bitwidth)
    elif isinstance(words, Reference):
        word, shift = _locate(builder, layout, words, indexing.integer_index(tracer, index), checks)
    else:
        return tracer.load(_element(tracer, places.declare(tracer, str(layout), array), index, checks))
    if isinstance(word, Value):
        return packed.extract(builder, word, shift, layout.dtype)
    return word if word.dtype is layout.dtype else BitField(word.memref, word.indices, word.owner, layout.dtype, shift)


def _locate(builder: Builder, layout: PackedArray, words: Reference, index: Value, checks: bool) -> tuple[Item, Item]:
    """The word that holds an element, and the bit where that starts."""
    position = builder.cast(index, u64 if index.dtype.bitwidth == 64 else u32)
    if checks:
        message = Message(("index ", Hole(), f" is out of range for an {layout}"), OutOfBoundsError)
        builder.emit(ops.ASSERT, (builder.apply(ops.IN_RANGE, position, layout.n), index), attribute=message)
    position = builder.cast(index, i32)
    at, k = (builder.apply(kind, position, layout.per_word) for kind in (ops.FLOOR_DIV, ops.FLOOR_MOD))
    return words.at(at), builder.cast(builder.apply(ops.MUL, k, layout.dtype.bitwidth), u32)


@for_arrays(MethodName("fill"))
def _fill(tracer: Tracer, array: PackedValue, value: Item) -> None:
    element = conversions.convert(tracer, value, array.type.dtype)
    places.store(tracer, array, packed.pack(tracer.builder, array.type, [element] * array.type.n))


@for_arrays(MethodName("clear"))
def _clear(tracer: Tracer, array: PackedValue) -> None:
    places.store(tracer, array, conversions.zero(tracer, array.type))


@for_arrays(MethodName("raw_data"))
def _raw_data(tracer: Tracer, array: PackedValue) -> Item:
    return words_of(array) if array.type.n else ()


@for_arrays(MethodName("data"))
def _data(tracer: Tracer, array: PackedValue) -> Item:
    entries = [_at(tracer, array, position) for position in range(array.type.n)]
    return MatrixValue((len(entries),), array.type.dtype, entries) if entries else ()


@for_arrays(MethodName("to_vector"))
def _to_vector(tracer: Tracer, array: PackedValue) -> Item:
    return tracer.load(_data(tracer, array)) if array.type.n else Decline("a vector cannot be empty")


@for_arrays(MethodName("view"))
def _view(tracer: Tracer, array: PackedValue, dtype: Item) -> Item:
    wanted = resolve(host.pin(tracer, dtype))
    layout = viewed_words(array.type, wanted)
    words = _regrouped(tracer.builder, tracer.load(words_of(array)).entries, layout.dtype, layout.n)
    if isinstance(wanted, PackedArray):
        return packed.from_words(wanted, words)
    return MatrixValue(wanted.shape, wanted.dtype, words) if isinstance(wanted, MatrixType) else words[0]


def _regrouped(builder: Builder, words: list[Value], dtype: Scalar, count: int) -> list[Value]:
    """The bits of `words`, and zeros after them, as `count` numbers of another type."""
    old, new = words[0].dtype.bitwidth, dtype.bitwidth
    wide = u64 if max(old, new) == 64 else u32
    bits = [builder.cast(builder.bitcast(word, unsigned_like(word.dtype)), wide) for word in words]

    def number(start: int) -> Value:
        total: Value = constant(wide, 0)
        for at in range(start // old, min(-(-(start + new) // old), len(bits))):
            offset = at * old - start
            total = builder.apply(
                ops.OR, total, builder.apply(ops.SHL if offset > 0 else ops.SHR, bits[at], abs(offset))
            )
        return builder.bitcast(builder.cast(total, unsigned_like(dtype)), dtype)

    return [number(position * new) for position in range(count)]


def _keep_iterable(builtin: Callable[..., Item]) -> None:
    """What this builtin makes of an array can be looped over as the array can."""

    @for_arrays(builtin, also=Elements)
    def lowering(tracer: Tracer, *args: Item, **options: Item) -> Elements:
        lists = [list(host.elements(tracer, arg)) if is_packed(arg) or type(arg) is Elements else arg for arg in args]
        return Elements(overloads.resolve(tracer, builtin, *lists, **options))


for _builtin in reversed, enumerate, zip:
    _keep_iterable(_builtin)
