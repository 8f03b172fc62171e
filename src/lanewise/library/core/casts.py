"""Conversions between dtypes."""

from __future__ import annotations

from typing import Any

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import conversions, host
from lanewise.frontend.overloads import lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, describe, is_number, is_static, number_of
from lanewise.ir.nodes import Value
from lanewise.tensors import Matrix
from lanewise.tensors.packed import Array
from lanewise.types import Float, Scalar, u1
from lanewise.types.narrow import unsigned_like
from lanewise.types.resolution import resolve, resolve_scalar
from lanewise.types.scalars import SCALARS


def cast(obj: Any, dtype: Any) -> Any:
    """`obj` with another dtype. Floats truncate toward zero, and integers wrap."""
    return obj.cast(dtype) if isinstance(obj, Matrix | Array) else resolve_scalar(dtype).wrap(obj)


def bit_cast(obj: Any, dtype: Any) -> Any:
    """The bits of `obj`, read as another dtype of the same width."""
    raise KernelSyntaxError("`bit_cast` can be called only in a kernel. In host scope, use NumPy's `view`")


@lowers(cast)
def _cast(tracer: Tracer, obj: Item, dtype: Item) -> Item:
    wanted = resolve(host.pin(tracer, dtype))
    if isinstance(wanted, Scalar):
        return conversions.cast(tracer, obj, wanted, wraps=True)
    return conversions.convert(tracer, obj, wanted, wraps=True)


@lowers(bit_cast)
def _bit_cast(tracer: Tracer, obj: Item, dtype: Item) -> Item:
    wanted = resolve_scalar(host.pin(tracer, dtype))

    def reinterpret(item: Item) -> Value:
        if is_number(item):
            item = conversions.scalar(tracer, item, _literal_of_width(tracer, item, wanted), wraps=True)
        if not isinstance(item, Value) or item.dtype.bitwidth != wanted.bitwidth:
            raise KernelTypeError(f"`bit_cast` needs a value of {wanted.bitwidth} bits, not {describe(item)}")
        return tracer.builder.bitcast(item, wanted)

    return conversions.broadcast(tracer, reinterpret, obj)


def _literal_of_width(tracer: Tracer, number: Item, wanted: Scalar) -> Scalar:
    own = host.dtype_of(tracer, number)
    if isinstance(number_of(number), float):
        return next((t for t in SCALARS if isinstance(t, Float) and t.bitwidth == wanted.bitwidth), own)
    return unsigned_like(wanted)


def _lower_python_type(kind: type) -> None:
    @lowers(kind)
    def convert(tracer: Tracer, *args: Item) -> Item:
        def on_scalars(*items: Item) -> Item:
            if is_static(items):
                return host.apply(tracer, kind, *items)
            dtype = tracer.rules.numerics.converted(kind, items[0].dtype if isinstance(items[0], Value) else u1)
            return conversions.cast(tracer, items[0] if len(items) == 1 else items, dtype)

        return conversions.broadcast(tracer, on_scalars, *args)


for _kind in bool, int, float:
    _lower_python_type(_kind)
