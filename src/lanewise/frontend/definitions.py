"""Functions written in the kernel language, and the surface rules that each follows."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any, TypeVar, cast

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import hints
from lanewise.frontend.source import Source
from lanewise.tensors.scope import KernelScopeError
from lanewise.types import Template

F = TypeVar("F", bound=Callable[..., Any])

LIBRARY_MODULES = ("lanewise.library", "lanewise.math")


@dataclass(frozen=True)
class Rules:
    block_scope: bool  # a variable ends with its block, and not with its function
    parallel_loops: bool  # an outermost `for` is parallel
    static_arguments: bool  # a static argument stays static, and does not become a variable


KERNEL_RULES = Rules(block_scope=True, parallel_loops=True, static_arguments=False)
IMPLEMENTATION_RULES = Rules(block_scope=False, parallel_loops=False, static_arguments=True)


class Definition:
    """A kernel, a func or the implementation of an overload."""

    def __init__(self, function: Any, rules: Rules, fast_math: bool = True) -> None:
        if isinstance(function, staticmethod | classmethod | property):
            raise KernelTypeError(f"`@{type(function).__name__}` must be written above `@kernel` or `@func`, not below")
        if not isinstance(function, FunctionType):
            raise KernelTypeError(f"expected a function made by `def`, not {function!r}")
        self.function = function
        self.name = function.__name__
        self.rules = rules
        self.fast_math = fast_math
        # Library code reads nothing that can change, and its literals take the type of the other operand.
        self.in_library = str(function.__globals__.get("__name__")).startswith(LIBRARY_MODULES)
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
        return self.name, self.source, self.rules, self.fast_math, parameters, annotations, names, owner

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
    definition = Definition(function, KERNEL_RULES)

    @functools.wraps(function)
    def kernel_scope_only(*args: Any, **kwargs: Any) -> Any:
        raise KernelScopeError(f"`{definition.name}` is a func, so only a kernel or another func can call it")

    # A plain function binds as a method without running any Python code, which keeps launches quick.
    vars(kernel_scope_only)["_lanewise_func"] = kernel_scope_only, definition
    return cast(F, kernel_scope_only)


def func_definition(candidate: object) -> Definition | None:
    """What `func` was given, if it returned `candidate`. Other decorators copy its attributes, but are not funcs."""
    if not isinstance(candidate, FunctionType):
        return None
    marked, definition = vars(candidate).get("_lanewise_func", (None, None))
    return definition if marked is candidate else None
