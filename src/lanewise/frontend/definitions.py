"""Functions written in the kernel language, and the surface rules that each follows."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any, TypeVar, cast

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import hints
from lanewise.frontend.source import Source
from lanewise.tensors.scope import KernelScopeError
from lanewise.types import Template
from lanewise.types.numerics import NumbaNumerics, Numerics

F = TypeVar("F", bound=Callable[..., Any])

LIBRARY_MODULES = ("lanewise.library", "lanewise.math", "lanewise.numba")


@dataclass(frozen=True)
class Rules:
    block_scope: bool  # a variable ends with its block, and not with its function
    parallel_loops: bool  # an outermost `for` is parallel
    static_arguments: bool  # a static argument stays static, and does not become a variable
    numerics: Numerics = field(default_factory=Numerics)
    rebinds: bool = False  # each assignment starts a new variable, and types are joined where paths meet
    python_control: bool = False  # static tests and loops over tuples need no `static`, and `raise` happens at run time
    numpy_arrays: bool = False  # a row or a slice of a tensor is a view, and a loop over one gives its items
    atomic_updates: bool = True  # `a[i] += x` is one step
    is_inherited: bool = False  # the user's implementations and jitables follow these rules when called under them


KERNEL_RULES = Rules(block_scope=True, parallel_loops=True, static_arguments=False)
IMPLEMENTATION_RULES = Rules(block_scope=False, parallel_loops=False, static_arguments=True)
# An extension must mean the same to all its callers, so only its numbers and its updates are left to them.
EXTENSION_RULES = replace(IMPLEMENTATION_RULES, python_control=True, numpy_arrays=True)
NUMBA_RULES = replace(EXTENSION_RULES, numerics=NumbaNumerics(), rebinds=True, atomic_updates=False, is_inherited=True)


class Definition:
    """A kernel, a func or the implementation of an overload."""

    def __init__(self, function: Any, rules: Rules, fast_math: bool = True, debug: bool = False) -> None:
        if isinstance(function, staticmethod | classmethod | property):
            raise KernelTypeError(f"`@{type(function).__name__}` must be written above `@kernel` or `@func`, not below")
        if not isinstance(function, FunctionType):
            raise KernelTypeError(f"expected a function made by `def`, not {function!r}")
        self.function = function
        self.name = function.__name__
        self.fast_math = fast_math
        self.debug = debug  # it and all that it calls are checked, whatever the option says
        # Library code reads nothing that can change, and its literals take the type of the other operand.
        self.in_library = str(function.__globals__.get("__name__")).startswith(LIBRARY_MODULES)
        self.rules = IMPLEMENTATION_RULES if self.in_library and rules is EXTENSION_RULES else rules
        self.cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        self.source = Source(function)
        self.enclosing_names = {} if self.in_library else hints.enclosing_names(function)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function, follow_wrapped=False)

    @functools.cached_property
    def annotations(self) -> dict[str, Any]:
        """By parameter name, and under "return"."""
        written = {name: p.annotation for name, p in self.signature.parameters.items() if p.annotation is not p.empty}
        if self.signature.return_annotation is not self.signature.empty:
            written["return"] = self.signature.return_annotation
        if next(iter(self.signature.parameters), None) == "self":
            written["self"] = Template
        if self.in_library:  # its annotations are for the type checker, apart from this one
            return {name: Template for name, text in written.items() if text in (Template, "Template")}
        global_names = self.function.__globals__
        return {name: hints.evaluate(text, global_names, self.enclosing_names) for name, text in written.items()}

    def traits(self) -> tuple[Any, ...]:
        """All that a trace takes from this function, apart from the values of the names that it uses."""
        parameters = tuple((p.name, p.kind.name, p.default) for p in self.signature.parameters.values())
        owner = self.cells["__class__"].cell_contents if "__class__" in self.cells else None
        names = tuple(sorted(self.enclosing_names))
        annotations = tuple(self.annotations.items())
        return self.name, self.source, self.rules, self.fast_math, self.debug, parameters, annotations, names, owner

    def rules_under(self, caller: Rules) -> Rules:
        """The rules that this function follows when it is called under those of `caller`."""
        inherits = caller.is_inherited and self.rules in (IMPLEMENTATION_RULES, EXTENSION_RULES) and not self.in_library
        return caller if inherits else self.rules

    def take_receiver_by_reference(self) -> None:
        """This function is a method, whatever its first parameter is called."""
        for name in list(self.signature.parameters)[:1]:
            self.annotations[name] = Template

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments of a call by parameter name, without those that are left to their defaults."""
        code = self.source.code
        if not kwargs and len(args) == code.co_argcount == len(self.signature.parameters):
            return dict(zip(code.co_varnames, args, strict=False))
        try:
            return dict(self.signature.bind(*args, **kwargs).arguments)
        except TypeError as error:
            parameters = ", ".join(self.signature.parameters)
            raise ArgumentMismatchError(f"cannot call `{self.name}({parameters})`: {error}") from None


class ArgumentMismatchError(KernelSyntaxError, TypeError):
    """The arguments of a call do not match the parameters."""


class HostOnly:
    """A callable that a kernel must not run while it compiles."""


def func(function: F) -> F:
    """Declare a function that kernels and other funcs can call."""
    return cast(F, as_func(Definition(function, KERNEL_RULES)))


def as_func(definition: Definition) -> Callable[..., Any]:
    @functools.wraps(definition.function)
    def kernel_scope_only(*args: Any, **kwargs: Any) -> Any:
        raise KernelScopeError(f"`{definition.name}` is a func, so only a kernel or another func can call it")

    # A plain function binds as a method without running any Python code, which keeps launches quick.
    mark_as_func(kernel_scope_only, definition)
    return kernel_scope_only


def mark_as_func(callee: Callable[..., Any] | HostOnly, definition: Definition) -> None:
    """A call of `callee` in kernel scope is from now on a call of `definition`."""
    vars(callee)["_lanewise_func"] = callee, definition


def func_definition(candidate: object) -> Definition | None:
    """What `func` was given, if it returned `candidate`. Other decorators copy its attributes, but are not funcs."""
    if not isinstance(candidate, (FunctionType, HostOnly)):
        return None
    marked, definition = vars(candidate).get("_lanewise_func", (None, None))
    return definition if marked is candidate else None
