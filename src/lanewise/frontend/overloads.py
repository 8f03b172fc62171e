"""Overload resolution: the table from callables to their meanings in kernel scope.

Candidates are tried in the order in which they were registered, and the first that does not decline is used. The user's
come before the built-in ones, but for library code and for operators on numbers and matrices, which keep their meaning.
"""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from types import FunctionType
from typing import Any, TypeVar

from lanewise.errors import KernelTypeError
from lanewise.frontend import bodies, conversions, diagnostics, host, paths
from lanewise.frontend.definitions import LIBRARY_MODULES, ArgumentMismatchError
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, MatrixValue, Reference, describe, is_number, is_scalar, is_sequence
from lanewise.types.models import typeof_impl
from lanewise.types.promotion import floating

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Decline:
    """What a candidate returns for arguments that it does not accept."""

    reason: str = ""
    error: Exception | None = None  # what kept its implementation from compiling


class Operands(enum.Enum):
    """What happens to the scalars that an elementwise candidate receives."""

    ANY = enum.auto()
    PROMOTED = enum.auto()  # they are converted to their common dtype
    FLOAT = enum.auto()  # likewise, and integers become the default float


@dataclass(frozen=True)
class MethodName:
    """Stands for the methods of this name, on whatever type."""

    name: str


@dataclass(frozen=True)
class AttributeName:
    name: str


@dataclass(frozen=True)
class SetterName:
    """Stands for assignment to the attributes of this name."""

    name: str


ANY_NAME = "*"  # the candidates for it are given the attribute's name as a last argument
_MEMBER_KEYS = (MethodName, AttributeName, SetterName)


class Candidate:
    is_preferred = False  # it comes before the user's other candidates

    def __init__(self, function: Callable[..., Any], elementwise: Operands | None = None) -> None:
        self.function = function
        self.is_users = isinstance(function, FunctionType | type) and not host.is_fixed(function.__module__)
        # The library's selectors go on registering the implementations that they make.
        module = (function.func if isinstance(function, functools.partial) else function).__module__
        self.is_extension = bool(library_keys) and not str(module).startswith(LIBRARY_MODULES)
        self.elementwise = elementwise
        self.takes_places = False  # its first argument, if it is a place, is not loaded
        self.receiver: Any = object  # for a method or an attribute, what it belongs to

    @property
    def where(self) -> str:
        """The file and line of a candidate of the user's, or the name of its class."""
        code = getattr(self.function, "__code__", None)
        return f"{code.co_filename}:{code.co_firstlineno}" if code else f"`{self.function.__qualname__}`"

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        """The result of the call, or a `Decline` if nothing was emitted."""
        raise NotImplementedError

    def traits(self) -> tuple[Any, ...] | None:
        """All that a trace takes from this candidate without recording it, or None if there is no telling."""
        return None

    def receives(self, tracer: Tracer, receiver: Item) -> bool:
        """Whether this method or attribute belongs to the type of `receiver`."""
        return isinstance(receiver, self.receiver)


class Lowering(Candidate):
    """A candidate that is given the tracer and the values themselves. The core of the language is made of these."""

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        try:
            return self.function(tracer, *args, **kwargs)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next is None:  # raised by the call, and not inside it
                return Decline(_mismatch(self.function, (tracer, *args), kwargs))
            raise


def _mismatch(function: Callable[..., Any], args: tuple[Item, ...], kwargs: dict[str, Item]) -> str:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError as error:
        return str(error)
    return ""


_candidates: dict[Hashable, list[Candidate]] = {}
_extended: set[Hashable] = set()  # the keys that have a candidate of the user's
library_keys: list[Hashable] = []  # in an order that is the same in every process


def close_library() -> None:
    """What others register from now on extends the language."""
    library_keys.extend(_candidates)


def extensions() -> list[tuple[object, ...]]:
    """The names and receivers of the extensions, which can change what a kernel means without its reaching them.

    A kernel that calls something of the user's records what that means, so those are left out.
    """
    return [
        *((cls.__module__, cls.__qualname__) for cls in typeof_impl.registry),
        *(
            (getattr(key, "__module__", None), _name(key), candidate.receiver)
            for key, known in _candidates.items()
            for candidate in known
            if candidate.is_extension and (host.is_inert(key) or not known[0].is_users)
        ),
    ]


def register(key: Hashable, candidate: Candidate, *, first: bool = False) -> None:
    if key in _candidates:  # library code may have relied on the candidates that there were
        bodies.library_specialisations.clear()
    known = _candidates.setdefault(key, [])
    outranked = (i for i, other in enumerate(known) if other.is_users and candidate.is_preferred > other.is_preferred)
    known.insert(0 if first else next(outranked, len(known)), candidate)
    if candidate.is_users:
        _extended.add(key)


def lowers(
    *keys: Hashable, elementwise: Operands | None = None, takes_places: bool = False, receiver: Any = object
) -> Callable[[F], F]:
    """Register the decorated function, which takes the tracer and then the arguments, for each callable in `keys`."""

    def decorate(function: F) -> F:
        candidate = Lowering(function, elementwise)
        candidate.takes_places, candidate.receiver = takes_places, receiver
        for key in keys:
            register(key, candidate)
        return function

    return decorate


def candidates(key: object) -> list[Candidate]:
    try:
        return _candidates.get(key, [])
    except TypeError:  # it cannot be hashed, so it was never registered
        return []


def is_member(tracer: Tracer, key: Hashable, receiver: Item) -> bool:
    """Whether `receiver` has the method, the attribute or the setter that `key` stands for."""
    return any(candidate.receives(tracer, receiver) for candidate in _candidates.get(key, ()))


def member_names(tracer: Tracer, receiver: Item) -> list[str]:
    """The overloaded methods and attributes that `receiver` has."""
    keys = [key for key in _candidates if isinstance(key, MethodName | AttributeName)]
    return [key.name for key in keys if is_member(tracer, key, receiver)]


def resolve(tracer: Tracer, key: Any, /, *args: Item, **kwargs: Item) -> Item:
    """Call what `key` means for these arguments."""
    declined = []
    for position, candidate in _in_order(tracer, key, args):
        if candidate.is_extension:
            tracer.record.assume(paths.call(candidates, paths.Known(key)).item(position), candidate)
        if isinstance(key, _MEMBER_KEYS) and not candidate.receives(tracer, args[0]):
            continue
        if candidate.elementwise is None:
            result = candidate.attempt(tracer, args, kwargs)
        else:
            result = _attempt_elementwise(tracer, key, candidate, args, kwargs)
        if not isinstance(result, Decline):
            return result
        declined.append((candidate, result))
    failure = next((decline.error for _, decline in declined if decline.error), None)
    raise _no_match(key, args, kwargs, declined) from failure and diagnostics.explained(failure)


def _in_order(tracer: Tracer, key: Any, args: tuple[Item, ...]) -> Iterable[tuple[int, Candidate]]:
    """The candidates in the order of their turns, each with its position in the table."""
    known = enumerate(_candidates.get(key, ()))
    if key not in _extended:
        return known
    is_arithmetic = key in SYMBOLS and all(conversions.is_numeric(arg) or isinstance(arg, Reference) for arg in args)
    users_last = is_arithmetic or tracer.frame.definition.in_library
    return sorted(known, key=lambda entry: entry[1].is_users == users_last)


class _DeclinedEntryError(Exception):
    pass


def _attempt_elementwise(
    tracer: Tracer, key: Any, candidate: Candidate, args: tuple[Item, ...], kwargs: dict[str, Item]
) -> Item:
    if kwargs:
        try:
            args = inspect.signature(key).bind(*args, **kwargs).args
        except (TypeError, ValueError) as error:
            raise ArgumentMismatchError(f"cannot call `{_name(key)}`: {error}") from None

    def on_scalars(*operands: Item) -> Item:
        if all(map(is_number, operands)):
            return host.apply(tracer, key, *operands)
        if candidate.elementwise is not Operands.ANY:
            adjust = floating if candidate.elementwise is Operands.FLOAT else None
            operands = tuple(conversions.promoted(tracer, operands, adjust))
        return candidate.attempt(tracer, operands, {})

    if all(map(is_scalar, args)):
        return on_scalars(*args)
    has_matrix = any(isinstance(arg, MatrixValue) for arg in args)
    if not has_matrix or not all(conversions.is_numeric(arg) or is_sequence(arg) for arg in args):
        return Decline("it takes numbers, vectors and matrices")

    def on_entries(*operands: Item) -> Item:
        if isinstance(result := on_scalars(*operands), Decline):
            raise _DeclinedEntryError(result)
        return result

    try:
        return conversions.broadcast(tracer, on_entries, *args)
    except _DeclinedEntryError as declined:
        return declined.args[0]


def _name(key: Any) -> str:
    return key.name if isinstance(key, _MEMBER_KEYS) else SYMBOLS.get(key) or describe(key)


SYMBOLS: dict[Hashable, str] = {}  # how operators are written


def _no_match(
    key: Any, args: tuple[Item, ...], kwargs: dict[str, Item], declined: list[tuple[Candidate, Decline]]
) -> KernelTypeError:
    given = ", ".join([*map(describe, args), *(f"{name}={describe(arg)}" for name, arg in kwargs.items())])
    reasons = []
    origin = "built in: " if any(candidate.is_users for candidate, _ in declined) else ""
    for candidate, decline in declined:
        if candidate.is_users:
            reasons.append(f"the overload at {candidate.where}: {decline.reason or 'it declined'}")
        elif decline.reason and origin + decline.reason not in reasons:
            reasons.append(origin + decline.reason)
    detail = f": {reasons[0]}" if len(reasons) == 1 else "".join(f"\n  - {reason}" for reason in reasons)
    return KernelTypeError(f"`{_name(key)}` does not accept ({given}){detail}")
