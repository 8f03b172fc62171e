"""How the arguments of a call look to a selector, which sees types and never values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from lanewise.errors import KernelTypeError
from lanewise.frontend import coercions, containers, conversions, hints, host
from lanewise.frontend.declarations import is_data_oriented
from lanewise.frontend.diagnostics import on_host
from lanewise.frontend.overloads import Candidate, Decline
from lanewise.frontend.paths import Known
from lanewise.frontend.record import History
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    RUN_TIME,
    Host,
    Item,
    MatrixValue,
    Reference,
    TensorValue,
    is_number,
    is_static,
    leaves,
    number_of,
    unwrap,
)
from lanewise.ir.nodes import Value
from lanewise.options import Options
from lanewise.types import Container, Float, Type, TypeRef, f64
from lanewise.types.literals import literal, tuple_type
from lanewise.types.patterns import distance
from lanewise.types.resolution import as_value_type

Keywords = tuple[tuple[str, Any], ...]


class ForceLiteralArg(KernelTypeError):
    """Raised by a selector that needs the values of the arguments at these positions. It then gets its literal try."""

    def __init__(self, arg_indices: Iterable[int]) -> None:
        positions = ", ".join(map(str, sorted(arg_indices)))
        super().__init__(f"the arguments at positions {positions} must be static. Use a global or a `Template`")


class Selecting(Candidate):
    """A candidate that decides by the types of the arguments."""

    prefer_literal = False

    def receives(self, tracer: Tracer, receiver: Item) -> bool:
        wanted = self.receiver
        if isinstance(wanted, TypeRef):
            named, typ = unwrap(receiver), wanted.instance_type
            is_named = named is typ or (isinstance(named, Type) and distance(typ, named) < math.inf)
            return is_named and host.pin(tracer, receiver) is named
        if _is_container(receiver):
            if not isinstance(wanted, type) or not (wanted is Container or isinstance(receiver.value, wanted)):
                return False
            tracer.record.require_class(receiver)
            return True
        if not isinstance(receiver, (*RUN_TIME, TensorValue)):
            return False
        found = type_of(tracer, receiver)
        if isinstance(wanted, type):
            return isinstance(found, wanted)
        return bool(found == (wanted if isinstance(wanted, Type) else as_value_type(wanted)))

    def tries(
        self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]
    ) -> Iterator[tuple[tuple[Any, ...], Keywords]]:
        """The types of the arguments, for each try. Tries differ in which static numbers show their values."""
        for shows_value in self._literal_rules(leaves((args, kwargs))):
            types = tuple(type_of(tracer, arg, shows_value) for arg in args)
            yield types, tuple((name, type_of(tracer, arg, shows_value)) for name, arg in kwargs.items())

    def _literal_rules(self, items: list[Item]) -> Iterator[Callable[[Item], bool]]:
        """Showing a number bakes it, so those that keep changing come last. Only the library is shown floats."""

        def may_show(number: Item) -> bool:
            return not (self.is_users and isinstance(number_of(number), float))

        has_literals = any(is_number(item) and may_show(item) for item in items)
        if self.prefer_literal:
            yield lambda number: may_show(number) and not (isinstance(number, Host) and number.changes)
        if not self.prefer_literal or (has_literals and self.is_users):
            yield lambda number: False
        if has_literals and (self.is_users or self.prefer_literal):
            yield may_show


def consult(selector: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """What a selector answers. None and a typing error become a `Decline`, and any other error ends the compilation."""
    try:
        answer = on_host(selector, *args, **kwargs)
    except KernelTypeError as error:
        return Decline(str(error))
    return Decline() if answer is None else answer


def _is_container(item: Item) -> bool:
    return isinstance(item, Host) and (hints.is_container(cls := type(item.value)) or is_data_oriented(cls))


def type_of(tracer: Tracer, item: Item, shows_value: Callable[[Item], bool] = lambda number: False) -> Any:
    """A static number appears as a `Literal` if it `shows_value`, and otherwise as its dtype."""
    if isinstance(item, RUN_TIME):
        return coercions.declared_type(item)
    if is_number(item):
        return literal(number_of(host.pin(tracer, item))) if shows_value(item) else host.dtype_of(tracer, item)
    if isinstance(unwrap(item), list | tuple):
        return tuple_type(type_of(tracer, part, shows_value) for part in host.elements(tracer, item))
    if (tensor := host.as_tensor(tracer, item)) is not None:
        return tensor.array
    if _is_container(item):
        tracer.record.require_class(item)
        return Container(type(item.value))
    if not is_static(item):  # a range, a formatted string or a dict that holds run-time values
        return Type(type(item).__name__)
    value = host.pin(tracer, item)
    return literal(found.declared if (found := as_value_type(value)) else value)


def typeof(value: Any) -> Any:
    """The type that a selector sees for a Python object that a `@lw.kernel` reads."""
    tracer = Tracer({}, Options(), History(), {}, set())
    return type_of(tracer, containers.adopt(tracer, Host(value, Known(value, label="the value"))))


def with_typed_matrices(tracer: Tracer, args: tuple[Item, ...]) -> tuple[Item, ...]:
    """Give a dtype to each vector or matrix of literals. Beside an f64 it keeps all its digits."""
    if not any(isinstance(arg, MatrixValue) and arg.is_literal for arg in args):
        return args
    beside_f64 = any(
        (leaf.dtype if isinstance(leaf, Value | Reference) else unwrap(leaf)) is f64 for leaf in leaves(args)
    )

    def typed(matrix: MatrixValue) -> Item:
        return conversions.cast(tracer, matrix, f64 if beside_f64 and isinstance(matrix.dtype, Float) else matrix.dtype)

    return tuple(typed(arg) if isinstance(arg, MatrixValue) and arg.is_literal else arg for arg in args)


def converted(tracer: Tracer, item: Item, wanted: Any) -> Item:
    """An argument as the type that a signature has for it."""
    item = tracer.load(item)
    if isinstance(wanted, tuple):
        return tuple(converted(tracer, *pair) for pair in zip(host.elements(tracer, item), wanted, strict=True))
    if (value_type := as_value_type(wanted)) is not None:
        return conversions.convert(tracer, item, value_type)
    return host.as_tensor(tracer, item) or conversions.materialise(tracer, item)
