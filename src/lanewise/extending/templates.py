"""Typing rules, which give a call or an attribute a type and leave its code to a lowering."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from lanewise.extending.codegen import CodegenError
from lanewise.extending.lowering import TypedCall, attribute_rules
from lanewise.frontend import overloads
from lanewise.frontend.overloads import Decline
from lanewise.types import BaseTuple, Conversion, Signature, Type
from lanewise.types.unification import CONTEXT, TypingContext

F = TypeVar("F", bound=Callable[..., Any])


def type_callable(func: Callable[..., Any]) -> Callable[[F], F]:
    """The decorated function takes a context and returns a typer, which gives a type, a signature or None."""

    def decorate(make_typer: F) -> F:
        def rule(args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            typer = make_typer(CONTEXT)
            answer = typer(*args, **keywords)
            if isinstance(answer, Type | BaseTuple):
                return Signature(answer, inspect.signature(typer).bind(*args, **keywords).args)
            if not isinstance(answer, Signature | Decline | None):
                raise CodegenError(f"a typer must return a type, a signature or None, not {answer!r}")
            return answer

        overloads.register(func, TypedCall(func, make_typer, rule, lambda: inspect.signature(make_typer(CONTEXT))))
        return make_typer

    return decorate


class _Template:
    key: ClassVar[Any]

    def __init__(self, context: TypingContext) -> None:
        self.context = context


class AbstractTemplate(_Template):
    def generic(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Signature | Decline | None:
        """The signature of a call with arguments of these types, or None."""
        raise NotImplementedError


class ConcreteTemplate(AbstractTemplate):
    """Takes the first of its `cases` among those that need the mildest conversions."""

    cases: ClassVar[Sequence[Signature]]

    def generic(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Signature | Decline:
        def conversions(case: Signature) -> list[Any]:
            return list(map(self.context.can_convert, args, case.args))

        def severity(case: Signature) -> list[Conversion]:
            return sorted(conversions(case), reverse=True)

        fitting = [case for case in self.cases if len(case.args) == len(args) and all(conversions(case))]
        if kws or not fitting:
            return Decline(f"it takes {' or '.join(str(case.args) for case in self.cases)}, by position")
        return min(fitting, key=severity)


class AttributeTemplate(_Template):
    """Types the attributes of its `key`, with a method `resolve_<name>(self, typ)` for each."""

    def generic_resolve(self, typ: Any, attr: str) -> Any:
        return None

    def resolve(self, typ: Any, attr: str) -> Any:
        method = getattr(self, f"resolve_{attr}", None)
        return method(typ) if method else self.generic_resolve(typ, attr)


class TypingRegistry:
    def register_global(self, func: Callable[..., Any]) -> Callable[[type[AbstractTemplate]], type[AbstractTemplate]]:
        """Type calls of `func` with the decorated template."""

        def decorate(template: type[AbstractTemplate]) -> type[AbstractTemplate]:
            overloads.register(func, TypedCall(func, template, template(CONTEXT).generic))
            return template

        return decorate

    def register_attr(self, template: type[AttributeTemplate]) -> type[AttributeTemplate]:
        attribute_rules.append((template.key, template(CONTEXT).resolve))
        return template


typing_registry = TypingRegistry()
