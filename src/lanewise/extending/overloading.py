"""Overloads: a selector receives the types of the arguments, and returns an implementation in the kernel language."""

from __future__ import annotations

import ast
import dataclasses
import functools
import inspect
from collections.abc import Callable, Hashable, Mapping
from types import FunctionType, MappingProxyType
from typing import Any, NamedTuple, TypeVar
from typing import overload as typing_overload

from lanewise.errors import CompilationError, InternalError, KernelTypeError
from lanewise.extending.codegen import CodegenError
from lanewise.extending.typing import Keywords, Selecting, consult, converted, type_of, with_typed_matrices
from lanewise.frontend import bodies, diagnostics, overloads
from lanewise.frontend.definitions import EXTENSION_RULES, Definition, func_definition
from lanewise.frontend.overloads import AttributeName, Candidate, Decline, MethodName, Operands
from lanewise.frontend.paths import Known, Path
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item
from lanewise.types import Signature, TypeRef, none
from lanewise.types.resolution import defaults

F = TypeVar("F", bound=Callable[..., Any])
Inline = str | Callable[..., bool]

# These options of `cuda.jit` tune a GPU's code or its tools, and change no result.
JIT_HINTS = ("cache", "forceinline", "inline", "launch_bounds", "lineinfo", "max_registers", "opt")
_TARGETS = ("cuda", "generic")  # an overload for any other is ignored


class FunctionInfo(NamedTuple):
    """What a cost model is told about a caller or a callee. Only the callee has a signature, with no result yet."""

    func_ir: ast.FunctionDef | ast.Lambda
    signature: Signature | None


@dataclasses.dataclass(frozen=True)
class _Policy:
    """How an implementation is compiled."""

    inline: Inline
    fastmath: bool = True
    debug: bool = False

    @staticmethod
    def of(inline: Inline, jit_options: Mapping[str, Any]) -> _Policy:
        if inline not in ("never", "always") and not callable(inline):
            raise ValueError(f'inline must be "never", "always" or a cost function, not {inline!r}')
        if unknown := jit_options.keys() - {"fastmath", "debug", "device", *JIT_HINTS}:
            raise TypeError(f"{min(unknown)!r} is not an option of an implementation. There are `fastmath` and `debug`")
        return _Policy(inline, bool(jit_options.get("fastmath", True)), bool(jit_options.get("debug")))

    def call(self, tracer: Tracer, definition: Definition, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        inline = self.inline == "always"
        if callable(self.inline):
            caller = FunctionInfo(tracer.frame.definition.source.node, None)
            types = tuple(type_of(tracer, arg) for arg in (*args, *kwargs.values()))
            callee = FunctionInfo(definition.source.node, Signature(None, types))
            inline = bool(diagnostics.on_host(self.inline, tracer.builder.location, caller, callee))
            tracer.record.is_replayable = False  # the cost function can look at anything
        return bodies.call(tracer, definition, args, kwargs, inline)


class _Jitable(Candidate):
    """A function that is its own implementation, whatever the types."""

    def __init__(self, function: Callable[..., Any], policy: _Policy) -> None:
        super().__init__(function)
        self.policy = policy

    @functools.cached_property
    def definition(self) -> Definition:
        return Definition(self.function, EXTENSION_RULES, self.policy.fastmath, self.policy.debug)

    def traits(self) -> tuple[Any, ...]:
        return self.policy, self.definition

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        return self.policy.call(tracer, self.definition, with_typed_matrices(tracer, args), kwargs)


class _Choice(NamedTuple):
    definition: Definition
    imposed: Signature | None  # the types that the arguments and the result are converted to


class _Overload(Selecting):
    def __init__(
        self,
        selector: Callable[..., Any],
        policy: _Policy,
        strict: bool = True,
        prefer_literal: bool = False,
        elementwise: Operands | None = None,
    ) -> None:
        super().__init__(selector, elementwise)
        self.policy = policy
        self.strict = strict
        self.prefer_literal = prefer_literal
        self._chosen: dict[Hashable, _Choice | Decline] = {}

    def traits(self) -> tuple[Any, ...]:
        return self.policy, self.prefer_literal, self.elementwise, self.receiver, self.is_users

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        args = with_typed_matrices(tracer, args)
        declined: list[Decline] = []
        failed: list[FunctionType] = []
        for types, keywords in self.tries(tracer, args, kwargs):
            chosen = self.choose(types, keywords)
            if self.is_extension:
                tracer.record.assume(Path("{0}.choose({1}, {2})", *map(Known, (self, types, keywords))), chosen)
            if isinstance(chosen, Decline):
                declined.append(chosen)
            elif not any(_are_alike(chosen.definition.function, earlier) for earlier in failed):
                if not isinstance(result := self._compile(tracer, chosen, args, kwargs), Decline):
                    return result
                declined.insert(0, result)
                failed.append(chosen.definition.function)
        return next((decline for decline in declined if decline.reason), declined[0])

    def _compile(self, tracer: Tracer, chosen: _Choice, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        """The result of a call of the implementation, or a `Decline` if it is the user's and does not compile."""
        region = tracer.builder.region
        start = len(region.ops)
        try:
            if (imposed := chosen.imposed) is None:
                return self.policy.call(tracer, chosen.definition, args, kwargs)
            given = chosen.definition.bind(args, kwargs)
            if len(imposed.args) < len(given):
                raise KernelTypeError(f"its signature has {len(imposed.args)} arguments, but it is given {len(given)}")
            types = dict(zip(chosen.definition.signature.parameters, imposed.args, strict=False))
            typed = {name: converted(tracer, item, types[name]) for name, item in given.items()}
            result = self.policy.call(tracer, chosen.definition, (), typed)
            return result if imposed.return_type in (None, none) else converted(tracer, result, imposed.return_type)
        except CompilationError as error:
            if not self.is_users or _ends_compilation(error):
                raise
            del region.ops[start:]
            tracer.record.is_replayable = False  # the failure may have come from what is missing, which no path shows
            return Decline(f"its implementation does not compile: {diagnostics.in_one_line(error)}", error)

    def choose(self, types: tuple[Any, ...], keywords: Keywords) -> _Choice | Decline:
        key = types, keywords, defaults.fp, defaults.ip
        if key not in self._chosen:
            self._chosen[key] = self._select(types, dict(keywords))
        return self._chosen[key]

    def _select(self, types: tuple[Any, ...], keywords: dict[str, Any]) -> _Choice | Decline:
        parameters = inspect.signature(self.function)
        try:
            parameters.bind(*types, **keywords)
        except TypeError as error:
            return Decline(str(error))
        chosen, imposed = consult(self.function, *types, **keywords), None
        if isinstance(chosen, Decline):
            return chosen
        if isinstance(chosen, tuple) and len(chosen) == 2 and isinstance(chosen[0], Signature):
            imposed, chosen = chosen
        definition = func_definition(chosen)
        if definition is None and not isinstance(chosen, FunctionType):
            raise CodegenError(f"the selector at {self.where} must return a function or None, not {chosen!r}")
        if self.strict and self.is_users and not _takes_the_same(parameters, inspect.signature(chosen)):
            return Decline(f"its implementation takes {inspect.signature(chosen)}, and not {parameters}")
        if definition is not None:  # a func or a device function keeps its own rules
            return _Choice(definition, imposed)
        jitable = next((found for found in overloads.candidates(chosen) if isinstance(found, _Jitable)), None)
        fast_math = self.policy.fastmath and (jitable is None or jitable.policy.fastmath)
        return _Choice(Definition(chosen, EXTENSION_RULES, fast_math, self.policy.debug), imposed)


def _takes_the_same(selector: inspect.Signature, implementation: inspect.Signature) -> bool:
    """Names, order and defaults must agree, but `*args` in the implementation stands for all that is left."""
    wanted, taken = (
        [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
        for signature in (selector, implementation)
    )
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in (*wanted, *taken)):
        return False
    if taken and taken[-1].kind is inspect.Parameter.VAR_POSITIONAL:
        return taken[:-1] == wanted[: len(taken) - 1]
    return taken == wanted


def _are_alike(a: FunctionType, b: FunctionType) -> bool:
    """Whether one would fail to compile as the other did. Trying both would double the work at each nested call."""
    return a.__code__ is b.__code__ and a.__closure__ == b.__closure__


def _ends_compilation(error: CompilationError) -> bool:
    """A bug in a selector, a code generator or lanewise is no reason to try the next candidate."""
    return isinstance(error, InternalError | CodegenError) or not isinstance(error.__cause__, CompilationError | None)


def _registrar(
    key: Hashable,
    receiver: Any,
    jit_options: Mapping[str, Any] = MappingProxyType({}),
    inline: Inline = "never",
    target: str = "generic",
    typing_registry: object = None,  # there is one of each registry, so naming them changes nothing
    lowering_registry: object = None,
    **options: Any,
) -> Callable[[F], F]:
    if unknown := options.keys() - {"strict", "prefer_literal", "elementwise"}:
        raise TypeError(f"an overload has no option `{min(unknown)}`. Those of `cuda.jit` go in `jit_options`")
    policy = _Policy.of(inline, jit_options)

    def decorate(selector: F) -> F:
        candidate = _Overload(selector, policy, **options)
        candidate.receiver, candidate.is_preferred = receiver, target == "cuda"
        if target in _TARGETS:
            overloads.register(key, candidate)
        return selector

    return decorate


def overload(
    func: Callable[..., Any],
    jit_options: Mapping[str, Any] = MappingProxyType({}),
    strict: bool = True,
    inline: Inline = "never",
    prefer_literal: bool = False,
    **options: Any,
) -> Callable[[F], F]:
    """Give `func` a meaning in kernels. The decorated selector returns an implementation, None or a `Decline`.

    The other options are `target` and `elementwise`. An elementwise overload is broadcast over vectors and matrices,
    and `func` itself computes it for static numbers.
    """
    return _registrar(func, object, jit_options, inline, strict=strict, prefer_literal=prefer_literal, **options)


def overload_method(typ: Any, meth: str, **options: Any) -> Callable[[F], F]:
    """Give a method to a type, to a class of types or to a dataclass. The selector's first argument is the receiver."""
    return _registrar(MethodName(meth), typ, **options)


def overload_classmethod(typ: Any, meth: str, **options: Any) -> Callable[[F], F]:
    """Give a method to a type or a class of types itself. The selector's first argument is a `TypeRef`."""
    return _registrar(MethodName(meth), TypeRef(typ), **options)


def overload_attribute(typ: Any, attr: str, **options: Any) -> Callable[[F], F]:
    """Give a read-only attribute to a type, to a class of types or to a dataclass."""
    return _registrar(AttributeName(attr), typ, **options)


@typing_overload
def register_jitable(function: F, /) -> F: ...
@typing_overload
def register_jitable(*, inline: Inline = ..., **jit_options: Any) -> Callable[[F], F]: ...
def register_jitable(
    function: Any = None, /, *, inline: Inline = "never", typing_registry: object = None, **jit_options: Any
) -> Any:
    """Let kernels call a Python function, which stays callable from Python."""
    policy = _Policy.of(inline, jit_options)

    def decorate(function: F) -> F:
        overloads.register(function, _Jitable(function, policy))
        return function

    return decorate if function is None else decorate(function)
