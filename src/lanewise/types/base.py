"""The roots of the type hierarchy."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeVar, cast

import numpy as np

if TYPE_CHECKING:
    from lanewise.types.scalars import Scalar


class Type:
    """The type of anything that exists while a kernel runs. Types compare by identity."""

    name: str
    interned_as: tuple[Any, ...] = ()  # the arguments of `interned`, if that made it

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
    """A type whose values are copied on assignment and can be the elements of a tensor."""

    host: ClassVar[Host]  # set when `lanewise.tensors` is imported

    numpy: np.dtype[Any]  # the layout in memory, which is C's
    leaves: tuple[Scalar, ...]  # one for each scalar in a value: members in order, matrices by rows

    @property
    def nbytes(self) -> int:
        return self.numpy.itemsize

    def __call__(self, /, *args: Any, **members: Any) -> Any:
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
