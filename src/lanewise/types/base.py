"""The roots of the type hierarchy."""

from __future__ import annotations


class Type:
    """The type of anything that exists while a kernel runs."""

    name: str

    def __repr__(self) -> str:
        return self.name


class ValueType(Type):
    """A type whose values are copied on assignment and can be the elements of a tensor."""
