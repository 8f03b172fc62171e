"""Structs in host scope, and the conversion of any host value to a value type."""

from __future__ import annotations

import copy
import itertools
from collections.abc import ItemsView, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from lanewise.errors import KernelSyntaxError
from lanewise.tensors.conversion import NUMBERS, Cells, as_number, converted, readable
from lanewise.tensors.matrices import Matrix, Vector, typed
from lanewise.types.base import ValueType
from lanewise.types.matrices import MatrixType
from lanewise.types.packed import PackedArray
from lanewise.types.scalars import Float, Scalar
from lanewise.types.structs import StructType, struct_type


class Struct:
    """A value with named members, made from keywords or a dict. Calling a struct type makes one of that type."""

    _type: StructType | None = None
    _entries: dict[str, Any]

    def __init__(self, entries: Mapping[str, Any] | None = None, /, **members: Any) -> None:
        self._entries = {name: _untyped(value) for name, value in {**(entries or {}), **members}.items()}

    @staticmethod
    def field(
        members: Mapping[str, Any], methods: Mapping[str, Any] | None = None, shape: Any = None, **options: Any
    ) -> Any:
        """`lw.field` with struct elements, given the type of each member."""
        return struct_type(members, methods).field(shape, **options)

    @staticmethod
    def ndarray(members: Mapping[str, Any], shape: Any, **options: Any) -> Any:
        """`lw.ndarray` with struct elements, given the type of each member."""
        return struct_type(members).ndarray(shape, **options)

    @staticmethod
    def tensor(members: Mapping[str, Any], shape: Any, **options: Any) -> Any:
        """`lw.tensor` with struct elements, given the type of each member."""
        return struct_type(members).tensor(shape, **options)

    @property
    def declared_type(self) -> StructType | None:
        """None for a value made without a type, whose numbers a kernel takes as literals."""
        return self._type

    @property
    def keys(self) -> list[str]:
        return list(self._names())

    @property
    def items(self) -> ItemsView[str, Any]:
        return _entries(self).items()

    def to_dict(self) -> dict[str, Any]:
        """The members as numbers, lists and dicts."""
        return {name: _plain(value) for name, value in _entries(self).items()}

    def __getitem__(self, name: str) -> Any:
        return self._entries[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._entries:
            raise KeyError(name)
        self._entries[name] = convert(self._type.members[name], value) if self._type else _untyped(value)

    def __getattribute__(self, name: str) -> Any:
        """Members and methods come first, so that a struct may have ones called `keys` or `field`."""
        if not name.startswith("__") and name not in _OWN_ATTRIBUTES:
            if name in self._names():
                return self[name]
            if self._type and name in self._type.methods:
                method = self._type.methods[name]
                return method.__get__(self, self._type) if hasattr(method, "__get__") else method
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _OWN_ATTRIBUTES:
            object.__setattr__(self, name, value)
        elif name in self._names():
            self[name] = value
        elif self._type and isinstance(self._type.methods.get(name), property):
            self._type.methods[name].__set__(self, value)
        else:
            raise AttributeError(f"the struct has no member {name!r}, only {list(self._names())}")

    def __len__(self) -> int:
        return len(self._names())

    def __iter__(self) -> Iterator[Any]:
        return iter(_entries(self).values())

    def __str__(self) -> str:
        return str(Struct.to_dict(self))

    def __repr__(self) -> str:
        name = self._type.name if self._type and self._type.name.isidentifier() else "Struct"
        return f"{name}({', '.join(f'{key}={value!r}' for key, value in Struct.to_dict(self).items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return (convert, (self._type, _entries(self))) if self._type else (Struct, (_entries(self),))

    def _names(self) -> Mapping[str, object]:
        return self._type.members if self._type else self._entries


class StructView(Struct):
    """An element of a tensor of structs. Its members are read and written in the tensors that hold them."""

    def __init__(self, struct: StructType, tensors: Mapping[str, Any], index: Any) -> None:
        self._type = struct
        self._tensors = tensors
        self._index = index

    def __getitem__(self, name: str) -> Any:
        return self._tensors[name][self._index]

    def __setitem__(self, name: str, value: Any) -> None:
        self._tensors[name][self._index] = value


_OWN_ATTRIBUTES = frozenset({"_type", "_entries", "_names", "_tensors", "_index"})


def construct(value_type: ValueType, /, *args: Any, **members: Any) -> Any:
    """What calling a type gives in host scope."""
    if isinstance(value_type, PackedArray):
        if members:
            raise KernelSyntaxError(f"{value_type} takes its elements, or one number for all of them, by position")
        words = value_type.words_for(args[0] if len(args) == 1 else args) if args else 0
        return convert(value_type, {value_type.member: words})
    if isinstance(value_type, StructType):
        return _construct_struct(value_type, args, members)
    if not isinstance(value_type, MatrixType):
        raise KernelSyntaxError(f"{value_type} can be called only in a kernel: use a Python number in host scope")
    if members or not args:
        raise KernelSyntaxError(f"{value_type} takes its components, or one number for all of them, by position")
    if len(args) == 1 and np.ndim(args[0]) != 1:
        return convert(value_type, args[0])
    entries = [entry for argument in args for entry in np.array(argument, dtype=object).flat]
    if len(entries) != len(value_type.leaves):
        raise KernelSyntaxError(f"{value_type} has {len(value_type.leaves)} components, but got {len(entries)}")
    return unflatten(value_type, entries)


def is_instance(value: object, value_type: ValueType) -> bool:
    if isinstance(value, Struct):
        return value._type is value_type
    return isinstance(value, Matrix) and value.declared_type is value_type


def convert(value_type: ValueType, value: Any) -> Any:
    """A copy of `value` with the given type. Lists serve for matrices, dicts for structs, and a number fills either."""
    if isinstance(value_type, StructType):
        given = _given_members(value_type, value)
        return typed_struct(value_type, {name: convert(kind, given[name]) for name, kind in value_type.members.items()})
    if isinstance(value_type, MatrixType):
        return typed(_given_cells(value_type, value))
    assert isinstance(value_type, Scalar)
    # A float keeps its digits until it reaches memory.
    return float(as_number(value)) if isinstance(value_type, Float) else value_type.wrap(as_number(value))


def flatten(value_type: ValueType, value: Any) -> list[Any]:
    """One Python number for each leaf of the type."""
    if isinstance(value_type, StructType):
        given = _given_members(value_type, value)
        return [number for name, kind in value_type.members.items() for number in flatten(kind, given[name])]
    if isinstance(value_type, MatrixType):
        return list(readable(_given_cells(value_type, value)).ravel().tolist())
    return [value_type.leaves[0].wrap(as_number(value))]


def unflatten(value_type: ValueType, numbers: Iterable[Any]) -> Any:
    """The value whose leaves are the first of `numbers`."""
    remaining = iter(numbers)
    if isinstance(value_type, StructType):
        return typed_struct(value_type, {name: unflatten(kind, remaining) for name, kind in value_type.members.items()})
    if isinstance(value_type, MatrixType):
        entries = list(itertools.islice(remaining, len(value_type.leaves)))
        return typed(converted(entries, value_type.dtype).reshape(value_type.shape))
    return convert(value_type, next(remaining))


def members_of(value: Any) -> Mapping[str, Any]:
    """The members of a struct, a dict, or a NumPy structured array or record."""
    if isinstance(value, Struct):
        return _entries(value)
    if isinstance(value, Mapping):
        return value
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    raise TypeError(f"expected a struct, a dict or structured NumPy data, not {type(value).__name__}")


def _given_members(struct: StructType, value: Any) -> Mapping[str, Any]:
    fills_members = isinstance(value, NUMBERS) and not isinstance(struct, PackedArray)
    given = dict.fromkeys(struct.members, value) if fills_members else members_of(struct.unbox(value))
    if given.keys() != struct.members.keys():
        raise TypeError(f"{struct} has the members {list(struct.members)}, not {list(given)}")
    return given


def _given_cells(matrix: MatrixType, value: Any) -> Cells:
    cells = converted(value, matrix.dtype, matrix.shape)
    return cells if cells.ndim else np.full(matrix.shape, cells)


def _construct_struct(struct: StructType, args: tuple[Any, ...], members: dict[str, Any]) -> Any:
    if len(args) > len(struct.members):
        raise KernelSyntaxError(f"{struct} has {len(struct.members)} members, but got {len(args)} arguments")
    by_position = dict(zip(struct.members, args, strict=False))
    if twice := by_position.keys() & members.keys():
        raise KernelSyntaxError(f"{struct} got two values for the member {min(twice)!r}")
    return convert(struct, dict.fromkeys(struct.members, 0) | by_position | members)


def typed_struct(struct: StructType, entries: dict[str, Any]) -> Any:
    """The value that owns `entries`, which already have the types of its members."""
    value: Any = object.__new__(struct.host_class if isinstance(struct, PackedArray) else Struct)
    object.__setattr__(value, "__dict__", {"_type": struct, "_entries": entries})
    return value


def _entries(struct: Struct) -> dict[str, Any]:
    if type(struct) is Struct:  # each launch that passes it gets here, and its own attribute lookup is slow
        return dict(object.__getattribute__(struct, "_entries"))
    return {name: struct[name] for name in struct._names()}


def _untyped(value: Any) -> Any:
    """A copy of `value` to be a member of a struct that has no type."""
    if isinstance(value, Struct | Matrix):
        return copy.copy(value)
    if isinstance(value, Mapping):
        return Struct(value)
    if np.ndim(value) == 0:
        return as_number(value)
    return Vector(value) if np.ndim(value) == 1 else Matrix(value)


def _plain(value: Any) -> Any:
    if isinstance(value, Struct):
        return list(value) if isinstance(value._type, PackedArray) else Struct.to_dict(value)
    return value.to_list() if isinstance(value, Matrix) else value
