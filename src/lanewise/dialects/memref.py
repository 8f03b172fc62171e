"""MLIR's `memref` dialect, on tensor arguments and local arrays. Indices are checked as they are in kernels."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

from lanewise.dialects import operands
from lanewise.dialects.types import MemRefType
from lanewise.extending.codegen import CodegenError, as_held, current_builder
from lanewise.frontend import attributes, calls, conversions, indexing, places
from lanewise.frontend.values import Item, Reference, TensorValue, View, describe
from lanewise.ir.nodes import Constant, Value
from lanewise.library import core
from lanewise.types import Float, Integer, Scalar, i64
from lanewise.types.matrices import shaped


class AtomicRMWKind(enum.Enum):
    """Each with the function that does it, the class of dtypes that it takes, and the sign that it needs."""

    addf = core.atomic_add, Float, None
    addi = core.atomic_add, Integer, None
    mulf = core.atomic_mul, Float, None
    muli = core.atomic_mul, Integer, None
    minnumf = core.atomic_min, Float, None
    mins = core.atomic_min, Integer, True
    minu = core.atomic_min, Integer, False
    maxnumf = core.atomic_max, Float, None
    maxs = core.atomic_max, Integer, True
    maxu = core.atomic_max, Integer, False
    andi = core.atomic_and, Integer, None
    ori = core.atomic_or, Integer, None
    xori = core.atomic_xor, Integer, None


def alloca(memref: MemRefType, dynamic_sizes: Sequence[Any] = (), symbol_operands: Sequence[Any] = ()) -> Reference:
    """A local array of zeros, with at most two axes whose extents are constants."""
    if not isinstance(memref, MemRefType) or dynamic_sizes or symbol_operands:
        raise CodegenError("`memref.alloca` takes a type with a constant shape, such as `T.memref(4, T.f32())`")
    tracer = current_builder().tracer
    local: Reference = places.declare(tracer, "the memref", conversions.zero(tracer, shaped(*memref)))
    return local


def _memory(name: str, memref: Any) -> Item:
    if not isinstance(memref, TensorValue | Reference | View):
        raise CodegenError(f"`{name}` takes a tensor or the result of `memref.alloca`, not {describe(memref)}")
    return memref


def _place(name: str, memref: Any, indices: Sequence[Any]) -> Item:
    tracer, memory = current_builder().tracer, _memory(name, memref)
    position = tuple(index if isinstance(index, int) else operands.scalar(name, index, Integer) for index in indices)
    if len(position) != (rank := len(_shape(memory))):
        raise CodegenError(f"`{name}` needs {rank} indices here, not {len(position)}")
    return memory if isinstance(memory, Reference) and not rank else indexing.subscript(tracer, memory, position, True)


def _shape(memory: Item) -> Sequence[Item]:
    if isinstance(memory, Reference):
        return memory.shape
    return tuple(attributes.attribute(current_builder().tracer, memory, "shape"))


def load(memref: Any, indices: Sequence[Any]) -> Any:
    return as_held(current_builder().tracer.load(_place("memref.load", memref, indices)))


def store(value: Any, memref: Any, indices: Sequence[Any]) -> None:
    builder, place = current_builder(), _place("memref.store", memref, indices)
    places.store(builder.tracer, place, builder.conform(value, place.type))


def dim(source: Any, index: Any) -> Value:
    """The extent of the axis whose number is the constant `index`."""
    shape, axis = _shape(_memory("memref.dim", source)), index.number if isinstance(index, Constant) else index
    if not isinstance(axis, int) or not 0 <= axis < len(shape):
        raise CodegenError(f"the axis of `memref.dim` must be a constant below {len(shape)}")
    return conversions.scalar(current_builder().tracer, shape[axis], i64)


def atomic_rmw(kind: AtomicRMWKind, value: Any, memref: Any, indices: Sequence[Any]) -> Any:
    """Combine an element with `value` in one step, and give its old value."""
    builder, place = current_builder(), _place("memref.atomic_rmw", memref, indices)
    update, accepts, signed = kind.value
    dtype: Scalar = place.type
    if not isinstance(dtype, accepts) or signed not in (None, getattr(dtype, "signed", None)):
        raise CodegenError(f"`{kind.name}` cannot update an element of type {dtype}")
    return calls.call(builder.tracer, update, place, builder.conform(value, dtype))
