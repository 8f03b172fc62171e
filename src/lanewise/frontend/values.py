"""What an expression evaluates to while a kernel is traced.

- Run-time values: an `ir.Value` for a scalar, and a `MatrixValue` or a `StructValue` that holds several.
- Places, which can be assigned: a `Reference`, or a matrix, struct, list or tuple that holds references.
- Static values: a `Host` if it was read from something that can change, and otherwise the Python object itself.
- Lists, tuples and dicts of any of these, and the few things that only some constructs accept.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lanewise.frontend.paths import Path
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.memory import Extent, MemRef
from lanewise.ir.nodes import Value
from lanewise.tensors import Matrix
from lanewise.tensors.binding import is_tensor
from lanewise.types import Array, MatrixType, NDArray, Scalar, StructType, ValueType
from lanewise.types.matrices import matrix_type, shaped
from lanewise.types.promotion import Number

Item: TypeAlias = Any  # any of the above


class Members(enum.Enum):
    """How the numbers in a container reach a kernel."""

    BAKED = enum.auto()  # as static values
    DECLARED = enum.auto()  # as the annotations of a dataclass say
    PASSED = enum.auto()  # as run-time values


@dataclass(slots=True, eq=False)
class Host:
    """A static value that may be another one at the next launch. Whoever relies on it must say so in the record."""

    value: Any
    path: Path
    changes: bool = False  # it, or something that it was computed from, has been seen to change
    members: Members = Members.BAKED
    declared: NDArray | None = None  # the annotation under which a tensor was passed


@dataclass(slots=True, eq=False)
class MatrixValue:
    """A vector or matrix. Its entries, by rows, are all run-time scalars, all references or all static numbers."""

    shape: tuple[int, ...]
    dtype: Scalar
    entries: list[Item]

    @property
    def type(self) -> MatrixType:
        return matrix_type(self.shape, self.dtype)

    @property
    def is_literal(self) -> bool:
        return not isinstance(self.entries[0], Value | Reference)

    def rows(self) -> list[Item]:
        """The components of a vector, or the rows of a matrix as vectors."""
        if len(self.shape) == 1:
            return self.entries
        width = self.shape[1]
        starts = range(0, len(self.entries), width)
        return [MatrixValue((width,), self.dtype, self.entries[start : start + width]) for start in starts]


@dataclass(slots=True, eq=False)
class StructValue:
    type: StructType
    members: dict[str, Item]


@dataclass(slots=True, eq=False)
class TensorValue:
    """A tensor that has its place in the launch table, or one member of a tensor of structs."""

    host: Host
    array: Array
    element: ValueType
    shape: tuple[Extent, ...]
    views: dict[tuple[str, ...], MemRef]

    @property
    def name(self) -> str:
        return str(self.host.path)


@dataclass(slots=True, eq=False)
class Local:
    """What is known about the memory of a variable."""

    name: str
    parallel_loop: object | None  # the one that it was declared in; every other shares it
    widen: Callable[[Scalar], None] | None = None  # set if it started from literals, so that its dtype is still open
    is_array: bool = False  # like a tensor, it converts whatever is stored to it


@dataclass(slots=True, eq=False)
class Reference:
    """A scalar, vector or matrix in memory: what is left of `memref` after `indices`."""

    memref: Value
    indices: tuple[Value, ...]
    owner: Local | TensorValue

    @property
    def shape(self) -> tuple[int, ...]:
        return self.memref.memref.shape[len(self.indices) :]  # type: ignore[return-value]

    @property
    def dtype(self) -> Scalar:
        return self.memref.dtype

    @property
    def type(self) -> Scalar | MatrixType:
        return shaped(self.shape, self.dtype)

    def at(self, *indices: Value) -> Reference:
        return Reference(self.memref, self.indices + indices, self.owner)

    @property
    def has_atomics(self) -> bool:
        """Whether one op can add to this scalar, or combine it in another way."""
        return not self.dtype.is_narrow

    def load(self, builder: Builder) -> Value:
        return builder.load(self.memref, self.indices)

    def store(self, builder: Builder, value: Value, is_shared: bool) -> None:
        builder.store(self.memref, self.indices, value)

    def update(self, builder: Builder, change: Callable[[Value], Value], is_shared: bool) -> Value:
        """Replace a scalar with what `change` makes of it, in one step if it is shared, and give the old one."""
        if is_shared:
            types = [self.memref.dtype]
            region = builder.build(types, lambda old: [change(old)])
            return builder.emit(ops.ATOMIC_UPDATE, (self.memref, *self.indices), types, regions=(region,)).result
        old = builder.load(self.memref, self.indices)
        builder.store(self.memref, self.indices, change(old))
        return old


@dataclass(slots=True, eq=False)
class LocalArray:
    """The memory of an array that one thread has to itself. Unlike a variable, it is never copied."""

    variable: Reference
    array: Array
    frame: object  # the call that it ends with

    @property
    def name(self) -> str:
        return self.variable.owner.name

    @property
    def shape(self) -> tuple[Extent, ...]:
        return self.variable.shape


class Window(NamedTuple):
    """The part of an axis that a slice leaves."""

    start: Item
    step: Item
    extent: Item


@dataclass(slots=True, eq=False)
class View:
    """An array, or a part of one. Each axis of its base is whole (None), a `Window`, or fixed at an index."""

    base: TensorValue | LocalArray
    axes: tuple[Item, ...]

    @property
    def free_axes(self) -> list[int]:
        return [position for position, axis in enumerate(self.axes) if axis is None or isinstance(axis, Window)]

    @property
    def type(self) -> Array:
        return self.base.array.part({axis: self.axes[axis] is None for axis in self.free_axes})

    @property
    def dtype(self) -> ValueType:
        return self.type.element


@dataclass(frozen=True)
class Reading:
    """A name that gives a run-time value wherever it is read, which is `lower(tracer, *arguments)`."""

    lower: Callable[..., Item]
    arguments: tuple[Hashable, ...] = ()


@dataclass(slots=True, eq=False)
class IterationSpace:
    """A `range` or an `ndrange` whose bounds need not be static."""

    bounds: list[tuple[Item, Item]]
    step: Item = 1
    order: tuple[int, ...] | None = None  # the axes from slowest to fastest; None for a `range`
    grouped: bool = False  # gives one vector, and not one index for each axis


@dataclass(slots=True, eq=False)
class Text:
    """A formatted string. Each piece is a string, or a value with its format specification."""

    pieces: list[str | tuple[Item, str]] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Method:
    """A callable with its first argument."""

    function: Item
    receiver: Item


class LocalList(list[Item]):
    """A list of variables."""

    depth: int  # how many run-time branches and loops are around its declaration


RUN_TIME = (Value, MatrixValue, StructValue, Reference, View)
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def unwrap(item: Item) -> Any:
    """The Python object of a static value. This relies on nothing yet."""
    return item.value if type(item) is Host else item


def is_number(item: Item) -> bool:
    """Whether `item` is a static number."""
    return isinstance(unwrap(item), _NUMBERS)


def is_scalar(item: Item) -> bool:
    return isinstance(item, Value) or is_number(item)


def number_of(item: Item) -> Number:
    """A static number as a plain `bool`, `int` or `float`."""
    value = unwrap(item)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return int(value) if isinstance(value, int | np.integer) else float(value)


def is_literal(item: Item) -> bool:
    """Whether `item` is made of numbers that have no dtype yet."""
    return item.is_literal if isinstance(item, MatrixValue) else is_number(item)


def is_sequence(item: Item) -> bool:
    value = unwrap(item)
    return isinstance(value, list | tuple | range | Matrix) or (isinstance(value, np.ndarray) and value.ndim > 0)


def is_passed_tensor(item: Item) -> bool:
    """Whether `item` is a tensor. A NumPy array that was only captured can also be a table of constants."""
    if isinstance(unwrap(item), np.ndarray):
        return isinstance(item, Host) and item.declared is not None
    return isinstance(item, TensorValue) or is_tensor(unwrap(item))


def is_static(item: Item) -> bool:
    if isinstance(item, MatrixValue):
        return item.is_literal
    if isinstance(item, RUN_TIME):
        return False
    return all(map(is_static, parts(item)))


def parts(item: Item) -> list[Item]:
    """What a compound value is made of."""
    match item:
        case MatrixValue():
            return item.entries
        case StructValue():
            return list(item.members.values())
        case list() | tuple():
            return list(item)
        case dict():
            return list(item.values())
        case IterationSpace():
            return [*item.bounds, item.step]
        case Text():
            return [piece[0] for piece in item.pieces if isinstance(piece, tuple)]
        case Method():
            return [item.receiver]
        case View():
            return [item.base, item.axes]
    return []


def with_parts(item: Item, new: list[Item]) -> Item:
    """A copy of a compound value that is made of other parts."""
    match item:
        case MatrixValue():
            return MatrixValue(item.shape, item.dtype, new)
        case StructValue():
            return StructValue(item.type, dict(zip(item.members, new, strict=True)))
        case list():
            return new
        case tuple():
            return getattr(item, "_make", tuple)(new)
        case dict():
            return dict(zip(item, new, strict=True))
        case IterationSpace():
            return replace(item, bounds=new[:-1], step=new[-1])
        case Text():
            values = iter(new)
            return Text([(next(values), piece[1]) if isinstance(piece, tuple) else piece for piece in item.pieces])
        case View():
            return View(*new)
    return Method(item.function, *new)


def map_leaves(item: Item, change: Callable[[Item], Item]) -> Item:
    """A copy of `item` with `change` applied to everything in it that has no parts."""
    inner = parts(item)
    return with_parts(item, [map_leaves(part, change) for part in inner]) if inner else change(item)


def leaves(item: Item) -> list[Item]:
    inner = parts(item)
    return [leaf for part in inner for leaf in leaves(part)] if inner else [item]


def scalars(item: Item) -> list[Value]:
    """The run-time scalars in `item`, in order."""
    return [leaf for leaf in leaves(item) if isinstance(leaf, Value)]


def with_scalars(item: Item, new: list[Value]) -> Item:
    remaining = iter(new)
    return map_leaves(item, lambda leaf: next(remaining) if isinstance(leaf, Value) else leaf)


def outline(item: Item) -> Hashable:
    """What a compound value has besides its parts."""
    match item:
        case MatrixValue():
            return item.shape, item.dtype
        case StructValue():
            return item.type
        case dict():
            return tuple(item)
        case IterationSpace():
            return item.order, item.grouped
        case Text():
            return tuple((piece[1],) if isinstance(piece, tuple) else piece for piece in item.pieces)
        case Method():
            return (item.function,)
    return type(item).__name__


def describe(item: Item) -> str:
    """A short noun phrase for messages."""
    if isinstance(item, RUN_TIME):
        return str(item.type)
    if isinstance(item, TensorValue):
        return f"the tensor `{item.name}`"
    if isinstance(item, IterationSpace | Text | Method):
        return {IterationSpace: "a range", Text: "a string", Method: "a method"}[type(item)]
    value = unwrap(item)
    if isinstance(value, list | tuple):
        return f"a {'list' if isinstance(value, list) else 'tuple'} of {len(value)}"
    if isinstance(item, dict):
        return f"a dict of {len(item)}"
    if isinstance(item, Host):
        return f"`{item.path}` ({value!r})" if is_number(item) else f"`{item.path}` ({type(value).__name__})"
    return str(getattr(value, "__name__", None) or repr(value))
