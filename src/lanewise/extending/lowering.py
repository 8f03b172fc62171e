"""Lowerings: code generators for calls, attributes, casts and constants, chosen by patterns of types."""

from __future__ import annotations

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from lanewise.errors import KernelAttributeError
from lanewise.extending.codegen import CodeBuilder, CodegenError, Variable, as_held, generate, result_of
from lanewise.extending.intrinsics import Codegen, emit_call
from lanewise.extending.typing import Selecting, consult, converted, type_of
from lanewise.frontend import coercions, conversions, overloads, places
from lanewise.frontend.diagnostics import on_host
from lanewise.frontend.overloads import ANY_NAME, AttributeName, Candidate, Decline, SetterName
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, MatrixValue, scalars, with_scalars
from lanewise.ir import ops
from lanewise.ir.interpreter import interpret
from lanewise.ir.nodes import Function, Region, Value, constant
from lanewise.types import Scalar, Signature, ValueType, none
from lanewise.types.patterns import distance, most_specific
from lanewise.types.unification import CONTEXT

F = TypeVar("F", bound=Codegen)

_lowerings: defaultdict[Hashable, list[tuple[Sequence[Any], Codegen]]] = defaultdict(list)
attribute_rules: list[tuple[Any, Callable[[Any, str], Any]]] = []  # each with the pattern of its receiver


class TypedCall(Selecting):
    """A typing rule. The lowering that fits its signature best emits the call."""

    def __init__(
        self,
        key: Hashable,
        origin: Callable[..., Any],
        rule: Callable[[tuple[Any, ...], dict[str, Any]], Any],
        parameters: Callable[[], inspect.Signature] | None = None,
    ) -> None:
        super().__init__(origin)
        self.key = key
        self.rule = rule
        self.parameters = parameters  # with these, keywords are folded into positions

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        if self.parameters is not None:
            try:
                bound = on_host(self.parameters).bind(*args, **kwargs)
            except TypeError as error:
                return Decline(str(error))
            if bound.kwargs:  # one that was left out stands before them
                bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        declined = []
        for types, keywords in self.tries(tracer, args, kwargs):
            if isinstance(typed := consult(self.rule, types, dict(keywords)), Decline):
                declined.append(typed)
            elif codegen := most_specific(_lowerings[self.key], typed.args):
                return emit_call(tracer, codegen, typed, args, kwargs)
            else:
                raise CodegenError(
                    f"the rule at {self.where} types this call, but no lowering takes {typed.args}. "
                    "Register one with `lowering_registry.lower`"
                )
        return declined[0]


class _Untyped(Candidate):
    """Keeps a function that has only a lowering from being taken for plain Python."""

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        return Decline("this lowering needs a typing rule that accepts the arguments, as from `type_callable`")


class _Accessor(Selecting):
    """Reads or writes an attribute. A generic one is given the name as a last argument."""

    def __init__(self, key: AttributeName | SetterName, codegen: Codegen, receiver: Any) -> None:
        super().__init__(codegen)
        self.key = key
        self.receiver = receiver

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        generic = args[-1:] if self.key.name == ANY_NAME else ()
        name, owner_type = generic[0] if generic else self.key.name, type_of(tracer, args[0])
        codegen = most_specific(_lowerings[self.key], (owner_type,)) or self.function
        rules = [rule for pattern, rule in attribute_rules if distance(pattern, owner_type) < math.inf]
        typed = next(filter(None, (on_host(rule, owner_type, name) for rule in rules)), None)
        if generic and rules and typed is None:
            raise KernelAttributeError(f"{owner_type} has no attribute `{name}`")
        loaded = tracer.load(args[0])
        owner = Variable(owner_type, loaded)
        if isinstance(self.key, AttributeName):
            target = Variable(typed)
            generate(tracer, loaded, lambda builder: codegen(CONTEXT, builder, target, owner, *generic))
            return result_of(target, codegen)
        typed = typed or type_of(tracer, args[1])
        value, signature = Variable(typed, converted(tracer, args[1], typed)), Signature(none, (owner_type, typed))
        inputs = [loaded, value.item]
        generate(tracer, inputs, lambda builder: codegen(CONTEXT, builder, signature, [owner, value], *generic))
        if owner.item is not loaded:
            places.store(tracer, args[0], owner.item)
        return None


def _accessor(key: AttributeName | SetterName, typ: Any) -> Callable[[F], F]:
    def decorate(codegen: F) -> F:
        _lowerings[key].append(((typ,), codegen))
        overloads.register(key, _Accessor(key, codegen, typ))
        return codegen

    return decorate


class LoweringRegistry:
    def lower(self, func: Callable[..., Any], *patterns: Any) -> Callable[[F], F]:
        """Emit calls of `func` with the decorated `codegen(builder, target, args, kwargs)`."""

        def decorate(codegen: F) -> F:
            _lowerings[func].append((patterns, codegen))
            if not any(isinstance(known, TypedCall | _Untyped) for known in overloads.candidates(func)):
                overloads.register(func, _Untyped(codegen))
            return codegen

        return decorate

    lower_builtin = lower

    def lower_getattr(self, typ: Any, attr: str) -> Callable[[F], F]:
        """`codegen(context, builder, target, variable)` stores the attribute in `target`."""
        return _accessor(AttributeName(attr), typ)

    def lower_getattr_generic(self, typ: Any) -> Callable[[F], F]:
        """Like `lower_getattr`, for the attributes that have no other meaning. Their name is a last argument."""
        return _accessor(AttributeName(ANY_NAME), typ)

    def lower_setattr(self, typ: Any, attr: str) -> Callable[[F], F]:
        """`codegen(context, builder, sig, args)` takes the object and the value. It may store a new object."""
        return _accessor(SetterName(attr), typ)

    def lower_setattr_generic(self, typ: Any) -> Callable[[F], F]:
        return _accessor(SetterName(ANY_NAME), typ)

    def lower_cast(self, fromty: Any, toty: Any) -> Callable[[F], F]:
        """`codegen(context, builder, fromty, toty, value)` returns the converted value."""

        def decorate(codegen: F) -> F:
            def cast(tracer: Tracer, item: Item, wanted: ValueType) -> Item:
                def run(builder: CodeBuilder) -> Item:
                    result = builder.operand(codegen(CONTEXT, builder, item.type.declared, wanted.declared, held))
                    if isinstance(wanted, Scalar) and isinstance(result, Value | MatrixValue):
                        return conversions.convert(tracer, result, wanted)  # one cast serves a class of dtypes
                    return builder.conform(result, wanted)

                tracer.record.is_replayable, held = False, as_held(item)
                return generate(tracer, item, run)

            coercions.casts.append(((fromty, toty), cast))
            return codegen

        return decorate

    def lower_constant(self, typ: Any) -> Callable[[F], F]:
        """`codegen(context, builder, typ, value)` returns what a static Python object of this type becomes."""

        def decorate(codegen: F) -> F:
            def make(tracer: Tracer, value: Any, wanted: ValueType) -> Item:
                def run(builder: CodeBuilder) -> Item:
                    return builder.conform(codegen(CONTEXT, builder, wanted.declared, value), wanted)

                # Its ops run at once, because a constant belongs to no region.
                with tracer.builder.inside(Region()) as body:
                    made = scalars(item := generate(tracer, (), run))
                    tracer.builder.emit(ops.YIELD, made)
                numbers = interpret(Function(codegen.__name__, body))
                tracer.record.is_replayable = False
                return with_scalars(item, [constant(old.dtype, n) for old, n in zip(made, numbers, strict=True)])

            coercions.constants.append(((typ,), make))
            return codegen

        return decorate


lowering_registry = LoweringRegistry()
lower, lower_builtin, lower_cast = lowering_registry.lower, lowering_registry.lower, lowering_registry.lower_cast


def make_attribute_wrapper(typ: Any, member: str, attr: str) -> None:
    """Show a member of a data model as a read-only attribute."""

    class Wrapper(Selecting):
        def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
            (owner,) = args
            if member not in getattr(owner, "members", ()):
                return Decline(f"its data model has no member `{member}`")
            return tracer.load(owner.members[member])

    candidate = Wrapper(make_attribute_wrapper)
    candidate.receiver = typ
    overloads.register(AttributeName(attr), candidate)


def refresh_registries() -> None:
    """Does nothing: a registration takes effect at once."""
