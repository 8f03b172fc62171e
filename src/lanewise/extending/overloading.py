"""Overloads: a selector receives the types of the arguments, and returns an implementation in the kernel language."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping
from types import FunctionType, MappingProxyType
from typing import Any, TypeVar
from typing import overload as typing_overload

from lanewise.errors import KernelTypeError
from lanewise.extending.typing import type_of, with_typed_matrices
from lanewise.frontend import bodies, overloads
from lanewise.frontend.definitions import IMPLEMENTATION_RULES, Definition
from lanewise.frontend.diagnostics import on_host
from lanewise.frontend.overloads import AttributeName, Candidate, Decline, MethodName, Operands
from lanewise.frontend.paths import Known, Path
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import RUN_TIME, Host, Item, TensorValue, is_number, leaves
from lanewise.types.resolution import defaults

F = TypeVar("F", bound=Callable[..., Any])


class _Jitable(Candidate):
    """A function that is its own implementation, whatever the types."""

    def __init__(self, function: Callable[..., Any], fast_math: bool, inline: bool) -> None:
        super().__init__(function)
        self.fast_math = fast_math
        self.inline = inline

    @functools.cached_property
    def definition(self) -> Definition:
        return Definition(self.function, IMPLEMENTATION_RULES, self.fast_math)

    def traits(self) -> tuple[Any, ...]:
        return self.inline, self.definition

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        return bodies.call(tracer, self.definition, with_typed_matrices(tracer, args), kwargs, self.inline)


class _Overload(Candidate):
    def __init__(
        self,
        selector: Callable[..., Any],
        jit_options: Mapping[str, Any] = MappingProxyType({}),
        strict: bool = True,
        inline: str = "never",
        prefer_literal: bool = False,
        elementwise: Operands | None = None,
    ) -> None:
        super().__init__(selector, elementwise)
        self.fast_math = jit_options.get("fastmath", True)
        self.strict = strict
        self.inline = _is_always(inline)
        self.prefer_literal = prefer_literal
        self._chosen: dict[Hashable, Definition | Decline] = {}

    def traits(self) -> tuple[Any, ...]:
        return self.inline, self.prefer_literal, self.elementwise, self.receiver, self.is_users

    def receives(self, tracer: Tracer, receiver: Item) -> bool:
        if not isinstance(receiver, (*RUN_TIME, TensorValue)):
            return False
        found = type_of(tracer, receiver)
        return isinstance(found, self.receiver) if isinstance(self.receiver, type) else found is self.receiver

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        args = with_typed_matrices(tracer, args)
        declined = []
        for shows_value in self._tries([leaf for leaf in leaves((args, kwargs)) if is_number(leaf)]):
            types = tuple(type_of(tracer, arg, shows_value) for arg in args)
            keywords = tuple((name, type_of(tracer, arg, shows_value)) for name, arg in kwargs.items())
            chosen = self.choose(types, keywords)
            if self.is_extension:
                tracer.record.assume(Path("{0}.choose({1}, {2})", *map(Known, (self, types, keywords))), chosen)
            if isinstance(chosen, Definition):
                return bodies.call(tracer, chosen, args, kwargs, self.inline)
            declined.append(chosen)
        return declined[0]

    def choose(self, types: tuple[Any, ...], keywords: tuple[tuple[str, Any], ...]) -> Definition | Decline:
        key = types, keywords, defaults.fp, defaults.ip
        if key not in self._chosen:
            self._chosen[key] = self._select(types, dict(keywords))
        return self._chosen[key]

    def _tries(self, numbers: list[Item]) -> Iterator[Callable[[Item], bool]]:
        """For each try, which static numbers the selector sees as literals. Those that keep changing come last."""
        if self.prefer_literal:
            yield lambda number: not (isinstance(number, Host) and number.changes)
        if not self.prefer_literal or (numbers and self.is_users):
            yield lambda number: False
        if numbers and (self.is_users or self.prefer_literal):
            yield lambda number: True

    def _select(self, types: tuple[Any, ...], keywords: dict[str, Any]) -> Definition | Decline:
        signature = inspect.signature(self.function)
        try:
            signature.bind(*types, **keywords)
        except TypeError as error:
            return Decline(str(error))
        chosen = on_host(self.function, *types, **keywords)
        if chosen is None or isinstance(chosen, Decline):
            return chosen or Decline()
        if not isinstance(chosen, FunctionType):
            raise KernelTypeError(f"the selector `{self.function.__name__}` must return a function, not {chosen!r}")
        if self.strict and not _takes_the_same(signature, chosen):
            return Decline(f"its implementation takes {inspect.signature(chosen)}, and not {signature}")
        jitable = next((found for found in overloads.candidates(chosen) if isinstance(found, _Jitable)), None)
        return Definition(chosen, IMPLEMENTATION_RULES, self.fast_math and (jitable is None or jitable.fast_math))


def _takes_the_same(selector: inspect.Signature, implementation: FunctionType) -> bool:
    parameters = inspect.signature(implementation).parameters.values()
    return any(p.kind is p.VAR_POSITIONAL for p in parameters) or len(parameters) == len(selector.parameters)


def _is_always(inline: str) -> bool:
    if inline not in ("never", "always"):
        raise ValueError(f'inline must be "never" or "always", not {inline!r}')
    return inline == "always"


def _register(key: Hashable, receiver: Any, options: dict[str, Any]) -> Callable[[F], F]:
    def decorate(selector: F) -> F:
        candidate = _Overload(selector, **options)
        candidate.receiver = receiver
        overloads.register(key, candidate)
        return selector

    return decorate


def overload(func: Callable[..., Any], **options: Any) -> Callable[[F], F]:
    """Give `func` a meaning in kernels. The decorated selector returns an implementation, None or a `Decline`.

    The options are `jit_options`, `strict`, `inline`, `prefer_literal` and `elementwise`. An elementwise overload is
    broadcast over vectors and matrices, and `func` itself computes it for static numbers.
    """
    return _register(func, object, options)


def overload_method(typ: Any, meth: str, **options: Any) -> Callable[[F], F]:
    """Give a method to a type, or to a class of types. The selector's first argument is the receiver."""
    return _register(MethodName(meth), typ, options)


def overload_attribute(typ: Any, attr: str, **options: Any) -> Callable[[F], F]:
    """Give a read-only attribute to a type, or to a class of types."""
    return _register(AttributeName(attr), typ, options)


@typing_overload
def register_jitable(function: F, /) -> F: ...
@typing_overload
def register_jitable(*, inline: str = ..., fastmath: bool = ...) -> Callable[[F], F]: ...
def register_jitable(function: Any = None, /, *, inline: str = "never", fastmath: bool = True) -> Any:
    """Let kernels call a Python function, which stays callable from Python."""

    def decorate(function: F) -> F:
        overloads.register(function, _Jitable(function, fastmath, _is_always(inline)))
        return function

    return decorate if function is None else decorate(function)
