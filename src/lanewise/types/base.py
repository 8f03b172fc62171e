"""The roots of the type hierarchy."""

from __future__ import annotations

import enum
import functools
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeVar, cast

import numpy as np

from lanewise.errors import KernelTypeError

if TYPE_CHECKING:
    from lanewise.types.scalars import Scalar


class Conversion(enum.IntEnum):
    """How well one type converts to another, best first."""

    exact = 1
    promote = 2
    safe = 3
    unsafe = 4


class Signature(NamedTuple):
    """Made by calling the type of the result with those of the arguments."""

    return_type: Any
    args: tuple[Any, ...]


class Type:
    """The type of anything that exists while a kernel runs. Types of one class are equal if their keys are."""

    interned_as: tuple[Any, ...] = ()  # the arguments of `interned`, if that made it

    def __init__(self, name: str) -> None:
        self.name = name

    @functools.cached_property
    def name(self) -> str:
        """Reached only if no constructor has set it."""
        raise KernelTypeError(f"the constructor of `{type(self).__name__}` must call `super().__init__(name=...)`")

    @property
    def key(self) -> Hashable:
        return self.name

    def __eq__(self, other: object) -> bool:
        return self.key == other.key if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.key)

    def __call__(self, /, *args: Any) -> Any:
        return Signature(self, args)

    @property
    def value_type(self) -> ValueType | None:
        """The type in which the compiler holds values of this one, if there are any at run time."""
        from lanewise.types.models import modelled  # a model is made of types

        return modelled(self)

    @property
    def declared(self) -> Type:
        """What an extension calls this type, which undoes `value_type`."""
        return self

    def can_convert_to(self, typingctx: object, other: Type) -> Conversion | None:
        return None

    def can_convert_from(self, typingctx: object, other: Type) -> Conversion | None:
        return None

    def unify(self, typingctx: object, other: Type) -> Type | None:
        """The type that holds values of both, where paths that give each meet."""
        return None

    def __repr__(self) -> str:
        return self.name

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        raise TypeError(f"the type {self} cannot be pickled")


class Host(Protocol):
    """What value types need from a later layer: values in host scope, and tensors."""

    def construct(self, value_type: ValueType, /, *args: Any, **members: Any) -> Any: ...

    def is_instance(self, value: object, value_type: ValueType) -> bool: ...

    def field(self, dtype: ValueType, *args: Any, **options: Any) -> Any: ...

    def ndarray(self, dtype: ValueType, *args: Any, **options: Any) -> Any: ...

    def tensor(self, dtype: ValueType, *args: Any, **options: Any) -> Any: ...


class ValueType(Type):
    """A type whose values are copied on assignment and can be the elements of a tensor. Each exists once."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    host: ClassVar[Host]  # set when `lanewise.tensors` is imported

    numpy: np.dtype[Any]  # the layout in memory, which is C's
    leaves: tuple[Scalar, ...]  # one for each scalar in a value: members in order, matrices by rows

    @property
    def nbytes(self) -> int:
        return self.numpy.itemsize

    @property
    def alignment(self) -> int:
        return self.numpy.alignment

    @property
    def value_type(self) -> ValueType:
        return self

    def __call__(self, /, *args: Any, **members: Any) -> Any:
        """A value, or a signature if the arguments are types. A scalar type with no arguments gives a signature."""
        if not members and (all(map(_is_type, args)) if args else self.leaves == (self,)):
            return Signature(self, args)
        return self.host.construct(self, *args, **members)

    def __instancecheck__(self, value: object) -> bool:
        return self.host.is_instance(value, self)

    def field(self, *args: Any, **options: Any) -> Any:
        """`lw.field` with elements of this type."""
        return self.host.field(self, *args, **options)

    def ndarray(self, *args: Any, **options: Any) -> Any:
        """`lw.ndarray` with elements of this type."""
        return self.host.ndarray(self, *args, **options)

    def tensor(self, *args: Any, **options: Any) -> Any:
        """`lw.tensor` with elements of this type."""
        return self.host.tensor(self, *args, **options)


def _is_type(candidate: object) -> bool:
    if isinstance(candidate, tuple) and candidate:
        return all(map(_is_type, candidate))
    return isinstance(candidate, Type)


T = TypeVar("T", bound=Type)

_interned: weakref.WeakValueDictionary[Hashable, Type] = weakref.WeakValueDictionary()
_interning = threading.Lock()


def interned(make: Callable[..., T], *args: Hashable) -> T:
    """`make(*args)`, or the type that an equal call made and that is still in use."""
    key = (make, args)
    known = _interned.get(key)
    if known is None:
        made = make(*args)
        made.interned_as = make, *args
        with _interning:
            known = _interned.setdefault(key, made)
    return cast(T, known)
