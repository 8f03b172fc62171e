"""Making packed arrays, and converting numbers with a chosen rounding."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.errors import KernelTypeError
from lanewise.frontend import conversions, host, packed
from lanewise.frontend.calls import construct
from lanewise.frontend.overloads import Decline, MethodName, lowers
from lanewise.frontend.packed import is_packed
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, describe, is_number, is_scalar, number_of
from lanewise.ir.nodes import Value
from lanewise.ir.terms import Term
from lanewise.library.core import cast
from lanewise.library.packed.arithmetic import typed_operands
from lanewise.library.packed.registering import for_arrays
from lanewise.tensors import Matrix, Vector
from lanewise.tensors.conversion import as_cells, as_number, readable
from lanewise.tensors.matrices import typed
from lanewise.tensors.packed import Array, on_words, shared_type
from lanewise.types import Float, Integer, Scalar, ValueType, encodings, f16, f32, f64, i32, u1
from lanewise.types.narrow import cast_cells, format_of, from_codes, unsigned_like
from lanewise.types.packed import PackedArray, check_literal, packed_array
from lanewise.types.promotion import common_type, literal_type
from lanewise.types.resolution import resolve, resolve_scalar


def make_array(*values: Any) -> Any:
    """The Array of these values, which have one type. Literals take it."""
    if not values:
        raise _needs_a_value()
    numbers = [as_number(value) for value in values]
    dtype = shared_type(values, common_type(map(literal_type, numbers)))
    return packed_array(dtype, len(values))([check_literal(number, dtype) for number in numbers])


@lowers(make_array)
def _make_array(tracer: Tracer, *values: Item) -> Item:
    if not values:
        raise _needs_a_value()
    dtype, elements = typed_operands(tracer, values)
    return packed.pack(tracer.builder, packed_array(dtype, len(values)), elements)


def _needs_a_value() -> KernelTypeError:
    return KernelTypeError("`make_array` needs a value to take the type from. Write Array[T, 0]() for an empty one")


@for_arrays(construct, also=PackedArray)
def _construct(tracer: Tracer, wanted: ValueType, /, *args: Item) -> Item:
    if not isinstance(wanted, PackedArray):
        return Decline()
    return _cast(tracer, args[0] if len(args) == 1 else args, wanted) if args else conversions.zero(tracer, wanted)


@for_arrays(cast, MethodName("cast"), also=PackedArray)
def _cast(tracer: Tracer, obj: Item, dtype: Item) -> Item:
    wanted = resolve(host.pin(tracer, dtype))
    if not isinstance(wanted, PackedArray | Scalar):
        return conversions.convert(tracer, host.elements(tracer, obj), wanted)
    return _map(tracer, obj, wanted, functools.partial(conversions.scalar, tracer, wraps=True))


@for_arrays(Vector)
def _vector(tracer: Tracer, arr: Item, dt: Item = None) -> Item:
    vector = conversions.as_matrix(tracer, host.elements(tracer, arr))
    return (
        vector
        if host.pin(tracer, dt) is None
        else conversions.cast(tracer, vector, resolve_scalar(host.pin(tracer, dt)))
    )


def _map(tracer: Tracer, item: Item, wanted: PackedArray | Scalar, change: Callable[[Item, Scalar], Value]) -> Item:
    """An array of the type `wanted`, or with elements of that type, from an array, a sequence or one number."""
    layout = wanted if isinstance(wanted, PackedArray) else packed_array(wanted, item.type.n)
    items = [item] * layout.n if is_scalar(item) else host.elements(tracer, item)
    if len(items) != layout.n:
        raise KernelTypeError(f"{layout} takes {layout.n} elements, not {describe(item)}")
    return packed.pack(tracer.builder, layout, [change(each, layout.dtype) for each in items])


def convert(x: Any, dtype: Any, rounding: str | None = None, saturate: bool | None = None) -> Any:
    """`x` with elements of another type, rounded once. On the host it may also be a NumPy array.

    `rounding` is "nearest", "nearest_away", "toward_zero", "up" or "down". With `saturate`, what is out of range
    becomes the nearest finite number. Floats default to what `cast` does, and integers to "nearest" and saturating.
    """
    wanted = resolve(dtype)
    element = wanted.dtype if isinstance(wanted, PackedArray) else resolve_scalar(wanted)
    cells = as_cells(x)
    with np.errstate(all="ignore"):
        flat = _converted(
            cells.astype(_working(resolve_scalar(cells.dtype)).numpy).ravel(), element, rounding, saturate
        )
        result = (from_codes(flat, element) if format_of(element) else cast_cells(flat, element)).reshape(cells.shape)
    if isinstance(x, Array) or wanted is not element:
        layout = wanted if isinstance(wanted, PackedArray) else packed_array(element, len(x))
        return on_words(layout, layout.words_for(result))
    if isinstance(x, Matrix):
        return typed(result)
    return result if isinstance(x, np.ndarray) or result.ndim else readable(result).item()


@lowers(convert)
def _convert(tracer: Tracer, x: Item, dtype: Item, rounding: Item = None, saturate: Item = None) -> Item:
    builder = tracer.builder
    wanted = resolve(host.pin(tracer, dtype))
    rounding, saturate = host.pin(tracer, (rounding, saturate))

    def on_scalar(item: Item, element: Scalar) -> Value:
        if is_number(item):
            own = f64 if isinstance(number_of(item), float) else host.dtype_of(tracer, item)
            item = conversions.scalar(tracer, item, own)
        elif not isinstance(item, Value):
            raise KernelTypeError(f"`convert` takes a number, a vector, a matrix or an Array, not {describe(item)}")
        if element is f16 and rounding in (None, "nearest") and not saturate:  # processors have this one
            return builder.cast(item, f16)
        result = _converted(Term(builder, builder.cast(item, _working(item.dtype))), element, rounding, saturate).value
        if format_of(element):
            return builder.bitcast(builder.cast(result, unsigned_like(element)), element)
        return builder.cast(result, element)

    if isinstance(wanted, PackedArray) or is_packed(x):
        return _map(tracer, x, wanted if isinstance(wanted, PackedArray) else resolve_scalar(wanted), on_scalar)
    return conversions.broadcast(tracer, lambda item: on_scalar(item, resolve_scalar(wanted)), x)


def _working(dtype: Scalar) -> Scalar:
    return f32 if dtype is f16 else i32 if dtype is u1 else dtype.wide


def _converted(x: Any, dtype: Scalar, rounding: str | None, saturate: bool | None) -> Any:
    """Codes for a float that has a format, and otherwise numbers that `dtype` holds or wraps."""
    format = format_of(dtype)
    known = format.roundings if format else encodings.ROUNDINGS[: 1 if isinstance(dtype, Float) else None]
    if rounding is not None and rounding not in known:
        raise KernelTypeError(f"a conversion to {dtype} can round {', '.join(map(repr, known))}, but not {rounding!r}")
    if format:
        return encodings.encode(x, format, rounding, saturate)
    if not isinstance(dtype, Integer):
        nearest, largest = x.astype(dtype.numpy), float(np.finfo(dtype.numpy).max)
        return np.where(abs(nearest) > largest, np.copysign(largest, nearest), nearest) if saturate else nearest
    whole = encodings.rounded_to_integer(x, rounding or "nearest") if x.dtype.kind == "f" else x
    if saturate is None or saturate:
        return encodings.clamped(whole, dtype.min, dtype.max, _working(dtype).numpy)
    return whole.astype(_working(dtype).numpy)
