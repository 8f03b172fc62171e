"""Turns values and formatted strings into the messages of `print` and `assert`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lanewise.errors import KernelTypeError
from lanewise.frontend import containers, conversions, host
from lanewise.frontend.packed import is_packed
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    Host,
    Item,
    MatrixValue,
    StructValue,
    Text,
    is_number,
    is_scalar,
    number_of,
    unwrap,
)
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Value
from lanewise.types import Float, f64
from lanewise.types.promotion import literal_type

Piece = str | tuple[Hole, Value]


def message(tracer: Tracer, items: Iterable[Item], error: type[Exception] | None = None) -> tuple[Message, list[Value]]:
    """The message that shows `items` one after another, and the numbers that fill its holes."""
    pieces = [piece for item in items for piece in _pieces(tracer, item, "")]
    numbers = [piece[1] for piece in pieces if isinstance(piece, tuple)]
    return Message(tuple(piece[0] if isinstance(piece, tuple) else piece for piece in pieces), error), numbers


def _pieces(tracer: Tracer, item: Item, spec: str) -> Iterator[Piece]:
    item = containers.adopt(tracer, item)
    if isinstance(item, Text):
        for piece in item.pieces:
            yield from _formatted(tracer, *piece) if isinstance(piece, tuple) else [piece]
    elif is_scalar(item):
        yield _number(tracer, item, spec or _default_spec(item))
    elif is_packed(item):
        yield from _listed(tracer, "[]", host.elements(tracer, item), spec)
    elif isinstance(item, StructValue | dict):
        members = item.members if isinstance(item, StructValue) else item
        yield from _listed(tracer, "{}", [Text([f"{name!r}: ", (part, spec)]) for name, part in members.items()], "")
    elif isinstance(item, MatrixValue) or isinstance(unwrap(item), list | tuple):
        yield from _listed(tracer, "[]", host.elements(tracer, item), spec)
    else:
        yield host.pin(tracer, Text([(item, spec)]))


def _formatted(tracer: Tracer, item: Item, spec: str) -> Iterator[Piece]:
    """In a formatted string, a static number looks as it does in Python."""
    if not is_number(item):
        yield from _pieces(tracer, item, spec)
    elif isinstance(item, Host) and type(item.value) in (int, float):  # it may change, so it must not be baked as text
        yield _number(tracer, item, spec)
    else:
        yield host.pin(tracer, Text([(item, spec)]))


def _default_spec(item: Item) -> str:
    dtype = item.dtype if isinstance(item, Value) else literal_type(number_of(item))
    return ".12f" if dtype is f64 else ".6f" if isinstance(dtype, Float) else ""


def _listed(tracer: Tracer, brackets: str, items: list[Item], spec: str) -> Iterator[Piece]:
    yield brackets[0]
    for position, item in enumerate(items):
        yield ", " * (position > 0)
        yield from _pieces(tracer, item, spec)
    yield brackets[1]


def _number(tracer: Tracer, item: Item, spec: str) -> Piece:
    dtype = item.dtype if isinstance(item, Value) else host.dtype_of(tracer, item)
    value = conversions.scalar(tracer, item, f64 if is_number(item) and isinstance(dtype, Float) else dtype)
    hole = Hole(spec)
    try:
        hole.fill(value.dtype.wrap(0))
    except (TypeError, ValueError):
        raise KernelTypeError(f"the format `{spec}` cannot show a number of type {dtype}") from None
    return hole, value
