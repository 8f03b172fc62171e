"""Patterns, which say for which argument types a lowering or a cast is meant."""

from __future__ import annotations

import math
import typing
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from lanewise.errors import KernelTypeError
from lanewise.types.base import Type
from lanewise.types.literals import IntegerLiteral

T = TypeVar("T")

Any = Type("any")  # as a pattern, it matches every type
_FARTHEST = 1000  # more steps than any class has bases


class VarArg(NamedTuple):
    """As the last pattern, it matches any number of arguments."""

    dtype: typing.Any


def distance(pattern: typing.Any, actual: typing.Any) -> float:
    """How many steps up the hierarchy lead from a type to a type, a class or `Any`. Infinite if none do."""
    if pattern is Any:
        return _FARTHEST
    if isinstance(pattern, type):
        return 2 + type(actual).__mro__.index(pattern) if isinstance(actual, pattern) else math.inf
    if pattern == actual:
        return 0
    return 1 if isinstance(actual, IntegerLiteral) and actual.literal_type is pattern else math.inf


def _total_distance(patterns: Sequence[typing.Any], types: Sequence[typing.Any]) -> float:
    if patterns and isinstance(patterns[-1], VarArg):
        *fixed, rest = patterns
        return 0.5 + _total_distance([*fixed, *[rest.dtype] * (len(types) - len(fixed))], types)
    return sum(map(distance, patterns, types)) if len(patterns) == len(types) else math.inf


def most_specific(table: Iterable[tuple[Sequence[typing.Any], T]], types: Sequence[typing.Any]) -> T | None:
    """The entry whose patterns are nearest to `types`, if any match."""
    matches = [(_total_distance(patterns, types), patterns, entry) for patterns, entry in table]
    least = min((steps for steps, _, _ in matches), default=math.inf)
    if least == math.inf:
        return None
    nearest = [(patterns, entry) for steps, patterns, entry in matches if steps == least]
    if len({id(entry) for _, entry in nearest}) > 1:
        tied = " and ".join(_spell(patterns) for patterns, _ in nearest)
        raise KernelTypeError(f"the registrations for {tied} fit {_spell(types)} equally well. Add a more specific one")
    return nearest[0][1]


def _spell(patterns: Sequence[typing.Any]) -> str:
    return f"({', '.join(pattern.__name__ if isinstance(pattern, type) else str(pattern) for pattern in patterns)})"
