"""Tells whether an object of the user's is, to a trace, the same as one in another process.

A description says all that a trace takes from the object without recording it. Objects are numbered as they are first
described, so two processes that give equal descriptions in the same order can then refer to them by number.
"""

from __future__ import annotations

import enum
import functools
import typing
from types import FunctionType, ModuleType
from typing import Any

from lanewise.cache.encoding import Codec, NotPortableError
from lanewise.cache.store import digest
from lanewise.frontend import overloads
from lanewise.frontend.declarations import PASSES_NUMBERS
from lanewise.frontend.definitions import Definition, HostOnly, func_definition
from lanewise.frontend.source import Source
from lanewise.types import BaseTuple, Container, Literal, StructType
from lanewise.types.literals import literal, tuple_type


class Acquaintances(Codec):
    """The objects that have been described. Only they, and what is the same everywhere, can be encoded."""

    def __init__(self) -> None:
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._is_describing = False

    def describe(self, value: Any) -> str:
        self._is_describing = True
        try:
            return digest(self.encode(value))
        finally:
            self._is_describing = False

    def encode(self, value: Any) -> Any:
        if id(value) in self._numbers:
            return ["met", self._numbers[id(value)]]
        if isinstance(value, BaseTuple):
            return ["made", self.encode(tuple_type), self.encode(value.types)]
        if type(value) is list and self._is_describing:  # a guard must watch this very list, and not a copy
            self._meet(value)
        definition = func_definition(value)
        return self.encode_other(value) if definition and not definition.in_library else super().encode(value)

    def encode_other(self, value: Any) -> Any:
        if isinstance(value, Literal):
            return ["made", self.encode(literal), self.encode(value.literal_value)]
        if isinstance(value, Container):
            return ["made", self.encode(Container), self.encode(value.instance_class)]
        if isinstance(value, FunctionType) and value in overloads.library_keys:
            return ["library", overloads.library_keys.index(value)]
        if not self._is_describing:
            raise NotPortableError(type(value).__name__)
        self._meet(value)
        if isinstance(value, Definition) and not value.in_library:  # the paths of what it reads start from these
            return [self._meet(start) for start in (value.function.__globals__, *value.cells.values())]
        return [type(value).__name__, self.encode(_traits(value))]

    def decode(self, data: Any) -> Any:
        match data:
            case ["met", number]:
                return self._objects[number]
            case ["library", position]:
                return overloads.library_keys[position]
        return super().decode(data)

    def _meet(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._objects)
            self._objects.append(value)
        return self._numbers[id(value)]


def _traits(value: Any) -> Any:
    match value:
        case Source():
            return source_traits(value)
        case FunctionType():
            # A record says what a function means if a kernel calls it, and is not replayable if Python does so unseen.
            return func_definition(value) or value.__qualname__
        case HostOnly() if definition := func_definition(value):
            return definition
        case ModuleType():
            return value.__name__
        case StructType() if not value.is_opaque:
            return value.name, tuple(value.members.items()), tuple(value.methods.items())
        case property():
            return value.fget
        case staticmethod() | classmethod():
            return value.__func__
        case enum.Enum():
            return type(value), value.name, value.value
        case overloads.Candidate() if (traits := value.traits()) is not None:
            return traits
        case type():
            passes_numbers = vars(value).get(PASSES_NUMBERS)
            is_frozen = getattr(vars(value).get("__dataclass_params__"), "frozen", None)
            funcs = tuple(name for name, item in vars(value).items() if func_definition(item))  # one may be an operator
            return value.__module__, value.__qualname__, value.__bases__, is_frozen, passes_numbers, funcs
    if (origin := typing.get_origin(value)) is not None:
        return origin, typing.get_args(value)
    if type(value).__module__ == "typing":
        return repr(value)
    raise NotPortableError(type(value).__name__)


def source_traits(source: Source) -> tuple[Any, ...]:
    """The whole file counts, because finding where a function ends would take a parse."""
    code = source.code
    spans = tuple(code.co_positions()) if code.co_name == "<lambda>" else ()  # a line can hold several
    return source.file, code.co_firstlineno, code.co_qualname, code.co_freevars, spans, _digest_text(source.text)


_digest_text = functools.lru_cache(maxsize=32)(digest)
