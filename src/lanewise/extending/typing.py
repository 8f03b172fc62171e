"""How the arguments of a call look to a selector, which sees types and never values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lanewise.frontend import conversions, host
from lanewise.frontend.paths import identity
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import RUN_TIME, Item, MatrixValue, Reference, is_number, leaves, unwrap
from lanewise.ir.nodes import Value
from lanewise.types import Float, Type, f64
from lanewise.types.resolution import as_value_type


class Literal(Type):
    """The type of one static value."""

    def __init__(self, literal_value: Any) -> None:
        self.literal_value = literal_value
        self.name = f"static {literal_value!r}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Literal, (self.literal_value,)

    def __hash__(self) -> int:
        return hash(identity(self.literal_value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and identity(self.literal_value) == identity(other.literal_value)


def type_of(tracer: Tracer, item: Item, shows_value: Callable[[Item], bool] = lambda number: False) -> Any:
    """A static number appears as a `Literal` if it `shows_value`, and otherwise as its dtype."""
    if isinstance(item, RUN_TIME):
        return item.type
    if is_number(item) and not shows_value(item):
        return host.dtype_of(tracer, item)
    if isinstance(unwrap(item), list | tuple):
        return tuple(type_of(tracer, part, shows_value) for part in host.elements(tracer, item))
    if (tensor := host.as_tensor(tracer, item)) is not None:
        return tensor.array
    value = host.pin(tracer, item)
    return Literal(as_value_type(value) or value)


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
