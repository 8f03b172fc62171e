"""MLIR's `vector` dialect. A vector is a lanewise vector: a value of one iteration, and not the lanes of a loop."""

from __future__ import annotations

import enum
import functools
from collections.abc import Sequence
from typing import Any

from lanewise.dialects import arith, math, operands
from lanewise.extending.codegen import CodegenError, current_builder
from lanewise.frontend import indexing, places
from lanewise.frontend.values import Item, MatrixValue
from lanewise.ir.nodes import Value
from lanewise.types import Float, MatrixType

CombiningKind = enum.IntEnum(
    "CombiningKind", "ADD MUL MINUI MINSI MINNUMF MAXUI MAXSI MAXNUMF AND OR XOR MINIMUMF MAXIMUMF"
)

fma = math.fma


def _vector(name: str, value: Any) -> MatrixValue:
    if not isinstance(item := operands.numeric(name, value), MatrixValue):
        raise CodegenError(f"`{name}` takes a vector, not {item.type}")
    return item


def from_elements(dest: Any, elements: Sequence[Any]) -> MatrixValue:
    wanted = operands.numeric_type("vector.from_elements", dest)
    if not isinstance(wanted, MatrixType) or len(elements) != len(wanted.leaves):
        raise CodegenError(f"{wanted} is not a vector of {len(elements)} elements")
    return MatrixValue(wanted.shape, wanted.dtype, [current_builder().conform(x, wanted.dtype) for x in elements])


def to_elements(source: Any) -> list[Value]:
    return list(_vector("vector.to_elements", source).entries)


def broadcast(vector: Any, source: Any) -> MatrixValue:
    """A vector of the type `vector`, with the scalar `source` in each place."""
    return from_elements(vector, [source] * len(operands.numeric_type("vector.broadcast", vector).leaves))


def _position(name: str, dynamic: Sequence[Any], static: Sequence[int]) -> tuple[Item, ...]:
    """A negative static position stands for the next dynamic one."""
    values = [operands.index(name, value) for value in dynamic]
    if not static:
        return tuple(values)
    if sum(position < 0 for position in static) != len(values):
        raise CodegenError(f"`{name}` has {len(values)} dynamic positions, which {list(static)} has no room for")
    return tuple(values.pop(0) if position < 0 else position for position in static)


def extract(source: Any, dynamic_position: Sequence[Any] = (), static_position: Sequence[int] = ()) -> Any:
    position = _position("vector.extract", dynamic_position, static_position)
    return indexing.subscript(current_builder().tracer, _vector("vector.extract", source), position)


def insert(
    value_to_store: Any, dest: Any, dynamic_position: Sequence[Any] = (), static_position: Sequence[int] = ()
) -> Any:
    builder = current_builder()
    copy = places.declare(builder.tracer, "the vector", _vector("vector.insert", dest))
    place = indexing.subscript(builder.tracer, copy, _position("vector.insert", dynamic_position, static_position))
    places.store(builder.tracer, place, builder.conform(value_to_store, place.type))
    return builder.tracer.load(copy)


def shuffle(v1: Any, v2: Any, mask: Sequence[int]) -> MatrixValue:
    first, second = _vector("vector.shuffle", v1), _vector("vector.shuffle", v2)
    entries = first.entries + [current_builder().conform(entry, first.dtype) for entry in second.entries]
    if len(first.shape) + len(second.shape) > 2 or not mask or not all(0 <= i < len(entries) for i in mask):
        raise CodegenError(f"`vector.shuffle` of {first.type} and {second.type} cannot take the mask {list(mask)}")
    return MatrixValue((len(mask),), first.dtype, [entries[position] for position in mask])


def reduction(dest: Any, kind: Any, vector: Any, *, acc: Any = None) -> Any:
    """Combine the elements in order, after `acc` if it is given."""
    source, name = _vector("vector.reduction", vector), str(getattr(kind, "name", kind)).lower()
    if name.upper() not in CombiningKind.__members__:
        raise CodegenError(f"the kind of a reduction is one of {', '.join(CombiningKind.__members__)}, not {kind!r}")
    if name in ("add", "mul"):
        name += "f" if isinstance(source.dtype, Float) else "i"
    combine = getattr(arith, name + "i" if name in ("and", "or", "xor") else name)
    total = functools.reduce(combine, source.entries if acc is None else [acc, *source.entries])
    return current_builder().conform(total, dest)
