"""The types that a selector sees for arguments that are not run-time values: static values, tuples and containers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Self

from lanewise.types.base import Signature, Type, ValueType
from lanewise.types.promotion import literal_type
from lanewise.types.scalars import Boolean, Integer, Scalar


def identity(value: object) -> Hashable:
    """A key that is equal only for objects that nothing can tell apart. It is valid while `value` lives."""
    if isinstance(value, float):
        return id(type(value)), value.hex()
    if isinstance(value, int | str | range):
        return id(type(value)), value
    if type(value) is tuple:
        return tuple(map(identity, value))
    return id(value)


class Literal(Type):
    """The type of one static value. `literal` chooses the subclass."""

    def __init__(self, literal_value: Any) -> None:
        self.literal_value = literal_value
        self.name = f"static {literal_value!r}"

    def __reduce__(self) -> tuple[Any, ...]:
        return literal, (self.literal_value,)

    def __hash__(self) -> int:
        return hash(identity(self.literal_value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and identity(self.literal_value) == identity(other.literal_value)


class IntegerLiteral(Literal, Integer):
    def __init__(self, literal_value: int) -> None:
        self.literal_type = literal_type(literal_value)
        Integer.__init__(self, "", self.literal_type.bitwidth, self.literal_type.numpy.name)
        super().__init__(literal_value)

    @property
    def value_type(self) -> ValueType:
        return self.literal_type


class BooleanLiteral(IntegerLiteral, Boolean):
    pass


class UnicodeType(Type):
    """Strings, which are all static."""


class StringLiteral(Literal, UnicodeType):
    pass


class NoneType(Literal):
    """The class of `none`."""


class TypeRef(Literal):
    """A type that is itself an argument."""

    @property
    def instance_type(self) -> Any:
        return self.literal_value


class NumberClass(TypeRef):
    """A dtype that is itself an argument."""

    dtype = TypeRef.instance_type


class Function(Literal):
    """A callable that is itself an argument."""


none = NoneType(None)


def literal(value: Any) -> Literal:
    match value:
        case None:
            return none
        case bool():
            return BooleanLiteral(value)
        case int() if -(1 << 63) <= value < 1 << 64:
            return IntegerLiteral(value)
        case str():
            return StringLiteral(value)
        case Scalar():
            return NumberClass(value)
        case Type():
            return TypeRef(value)
        case type() if issubclass(value, Type):
            return TypeRef(value)
    return Function(value) if callable(value) else Literal(value)


class Container(Type):
    """The type of a `dataclasses.dataclass` or `data_oriented` object."""

    def __init__(self, instance_class: type) -> None:
        super().__init__(instance_class.__name__)
        self.instance_class = instance_class

    @property
    def key(self) -> Hashable:
        return self.instance_class


class BaseTuple(tuple[Any, ...]):
    """The type of a tuple or a list, which is the tuple of the types of its items."""

    @property
    def types(self) -> tuple[Any, ...]:
        return tuple(self)

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self)

    def __call__(self, *args: Any) -> Signature:
        return Signature(self, args)


class Tuple(BaseTuple):
    pass


class UniTuple(BaseTuple):
    """A tuple whose items have one type."""

    def __new__(cls, dtype: Any, count: int) -> Self:
        return super().__new__(cls, [dtype] * count)

    @property
    def dtype(self) -> Any:
        return self[0]


def tuple_type(types: Iterable[Any]) -> BaseTuple:
    items = tuple(types)
    return UniTuple(items[0], len(items)) if len(set(items)) == 1 else Tuple(items)


# No argument has one of these types. They let a selector that also serves Numba ask about them.


class Omitted(Type):
    """An argument that is left out arrives as the selector's own default."""


class Complex(Type):
    pass


class CPointer(Type):
    pass
