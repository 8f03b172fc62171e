"""Overload resolution: the table from callables to their meanings in kernel scope.

Candidates are tried in the order in which they were registered, and the first that does not decline is used.
"""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from lanewise.errors import KernelTypeError
from lanewise.frontend import bodies, conversions, host, paths
from lanewise.frontend.definitions import LIBRARY_MODULES, ArgumentMismatchError
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, MatrixValue, describe, is_number, is_scalar, is_sequence
from lanewise.types.promotion import floating

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Decline:
    """What a candidate returns for arguments that it does not accept."""

    reason: str = ""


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


class Candidate:
    def __init__(self, function: Callable[..., Any], elementwise: Operands | None = None) -> None:
        self.function = function
        self.is_users = inspect.isfunction(function) and not host.is_fixed(function.__module__)
        # The library's selectors go on registering the implementations that they make.
        self.is_extension = bool(library_keys) and not str(function.__module__).startswith(LIBRARY_MODULES)
        self.elementwise = elementwise
        self.takes_places = False  # its first argument, if it is a place, is not loaded
        self.receiver: Any = object  # for a method or an attribute, what it belongs to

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
library_keys: list[Hashable] = []  # in an order that is the same in every process


def close_library() -> None:
    """What others register from now on extends the language."""
    library_keys.extend(_candidates)


def extensions() -> list[tuple[object, ...]]:
    """The names and receivers of the extensions, which can change what a kernel means without its reaching them.

    A kernel that calls something of the user's records what that means, so those are left out.
    """
    return [
        (getattr(key, "__module__", None), _name(key), candidate.receiver)
        for key, known in _candidates.items()
        for candidate in known
        if candidate.is_extension and host.is_inert(key)
    ]


def register(key: Hashable, candidate: Candidate) -> None:
    if key in _candidates:  # library code may have relied on the candidates that there were
        bodies.library_specialisations.clear()
    _candidates.setdefault(key, []).append(candidate)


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


def member_names(tracer: Tracer, receiver: Item) -> list[str]:
    """The overloaded methods and attributes that `receiver` has."""
    return [
        key.name
        for key, known in _candidates.items()
        if isinstance(key, MethodName | AttributeName) and any(each.receives(tracer, receiver) for each in known)
    ]


def resolve(tracer: Tracer, key: Any, /, *args: Item, **kwargs: Item) -> Item:
    """Call what `key` means for these arguments."""
    declined = []
    for position, candidate in enumerate(_candidates.get(key, ())):
        if candidate.is_extension:
            tracer.record.assume(paths.call(candidates, paths.Known(key)).item(position), candidate)
        if isinstance(key, MethodName | AttributeName) and not candidate.receives(tracer, args[0]):
            continue
        if candidate.elementwise is None:
            result = candidate.attempt(tracer, args, kwargs)
        else:
            result = _attempt_elementwise(tracer, key, candidate, args, kwargs)
        if not isinstance(result, Decline):
            return result
        declined.append((candidate, result.reason))
    raise _no_match(key, args, kwargs, declined)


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
    return key.name if isinstance(key, MethodName | AttributeName) else SYMBOLS.get(key) or describe(key)


SYMBOLS: dict[Hashable, str] = {}  # how operators are written


def _no_match(
    key: Any, args: tuple[Item, ...], kwargs: dict[str, Item], declined: list[tuple[Candidate, str]]
) -> KernelTypeError:
    given = ", ".join([*map(describe, args), *(f"{name}={describe(arg)}" for name, arg in kwargs.items())])
    reasons = []
    for candidate, reason in declined:
        if candidate.is_users:
            code = candidate.function.__code__
            reasons.append(f"the overload at {code.co_filename}:{code.co_firstlineno}: {reason or 'it declined'}")
        elif reason and reason not in reasons:
            reasons.append(reason)
    detail = f": {reasons[0]}" if len(reasons) == 1 else "".join(f"\n  - {reason}" for reason in reasons)
    return KernelTypeError(f"`{_name(key)}` does not accept ({given}){detail}")
