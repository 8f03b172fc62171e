"""Struct types."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn, get_origin

import numpy as np

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.types.base import ValueType, interned
from lanewise.types.matrices import MatrixType
from lanewise.types.resolution import as_value_type
from lanewise.types.scalars import Scalar

Path = tuple[str, ...]  # the names that lead to a member of nested structs


class StructType(ValueType):
    """Structs with equal members and no class body are one type. Each decorated class is a type of its own."""

    is_opaque = False  # it stands for a new type, so kernels reach its members only through that type's extensions

    def __init__(
        self,
        members: tuple[tuple[str, ValueType], ...],
        name: str = "",
        methods: Mapping[str, Any] | None = None,
        alignment: int = 1,
    ) -> None:
        self.members = dict(members)
        self.methods = dict(methods or {})  # the rest of the class body, as written: funcs, properties, constants
        self.name = name or f"struct({', '.join(f'{key}={member}' for key, member in members)})"
        self._alignment = max([alignment, *(member.alignment for _, member in members)])
        self.numpy = _laid_out(self.members, self._alignment)
        self.leaves = tuple(leaf for _, member in members for leaf in member.leaves)

    @property
    def alignment(self) -> int:
        return self._alignment

    @property
    def shows_members(self) -> bool:
        """Whether they are attributes of its values in kernels."""
        return not self.is_opaque

    def __getattr__(self, name: str) -> Any:
        """Static methods and constants of the class body."""
        methods = vars(self).get("methods", {})
        if name not in methods:
            raise AttributeError(f"a struct type has no attribute {name!r}")
        found = methods[name]
        return found.__get__(None, self) if type(found) in (staticmethod, classmethod) else found

    def unbox(self, value: Any) -> Any:
        """The members of a Python object that stands for a value of this type. Anything else stands for itself."""
        return value

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise KernelTypeError(f"a class cannot inherit from the struct type {self}. Give it a member of that type")

    def __setattr__(self, name: str, value: Any) -> None:
        """As on a class, an assignment replaces what the body defined, for every value of the type."""
        if name in vars(self).get("methods", ()) and "leaves" in vars(self):
            self.methods[name] = value
        else:
            super().__setattr__(name, value)


def _laid_out(members: Mapping[str, ValueType], alignment: int) -> np.dtype[Any]:
    """As in C. NumPy would do the same, but it knows of no alignment beyond that of a number."""
    offsets, end = [], 0
    for member in members.values():
        offsets.append(end + -end % member.alignment)
        end = offsets[-1] + member.nbytes
    formats = [member.numpy for member in members.values()]
    size = end + -end % alignment
    return np.dtype({"names": list(members), "formats": formats, "offsets": offsets, "itemsize": size}, align=True)


def flat_members(value_type: ValueType) -> dict[Path, Scalar | MatrixType]:
    """The scalars, vectors and matrices in a type, in order. A type that is not a struct holds itself, at `()`."""
    if isinstance(value_type, StructType):
        return {
            (name, *path): inner
            for name, member in value_type.members.items()
            for path, inner in flat_members(member).items()
        }
    assert isinstance(value_type, Scalar | MatrixType)
    return {(): value_type}


def struct(**members: object) -> StructType:
    """The struct type with these members, laid out as in C."""
    return struct_type(members)


def struct_type(members: Mapping[str, object], methods: Mapping[str, Any] | None = None) -> StructType:
    resolved = _resolve_members(members, "a struct")
    return StructType(resolved, methods=methods) if methods else interned(StructType, resolved)


def struct_from_class(cls: type, local_names: Mapping[str, Any] | None = None) -> StructType:
    """The struct type that a class body declares. Postponed annotations can also see `local_names`."""
    members: dict[str, object] = {}
    methods: dict[str, Any] = {}
    for base in reversed(cls.__mro__[:-1]):
        hints = inspect.get_annotations(base, locals={**(local_names or {}), **vars(base)}, eval_str=True)
        members |= {name: hint for name, hint in hints.items() if ClassVar not in (hint, get_origin(hint))}
        methods |= {name: item for name, item in vars(base).items() if callable(item) or not name.startswith("__")}
    if clashes := [name for name in members if name in methods]:
        raise KernelSyntaxError(
            f"member {clashes[0]!r} of {cls.__name__} cannot have a default value: omitted members are zero"
        )
    return StructType(_resolve_members(members, cls.__name__), cls.__name__, methods)


def _resolve_members(members: Mapping[str, object], owner: str) -> tuple[tuple[str, ValueType], ...]:
    if not members:
        raise KernelTypeError(f"{owner} needs at least one member with a type")
    resolved = []
    for name, spelling in members.items():
        member = as_value_type(spelling)
        if member is None:
            raise KernelTypeError(
                f"member {name!r} of {owner} must be a scalar, vector, matrix or struct with a dtype, not "
                f"{spelling!r}. Hold fields and ndarrays in a `dataclasses.dataclass` instead"
            )
        resolved.append((name, member))
    return tuple(resolved)
