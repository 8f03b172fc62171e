"""Values of new types: the conversions that their extensions define, and their way in from the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

from lanewise.errors import KernelTypeError
from lanewise.frontend import containers, conversions, host
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import RUN_TIME, Item, StructValue, describe, is_number
from lanewise.ir.nodes import Region
from lanewise.types import Float, StructType, Type, ValueType, f64
from lanewise.types.models import registered_type
from lanewise.types.patterns import most_specific
from lanewise.types.resolution import resolve
from lanewise.types.unification import CONTEXT

# Each entry has patterns for its types, and a function whose first argument is the tracer.
casts: list[tuple[Sequence[Any], Callable[[Tracer, Item, ValueType], Item]]] = []
constants: list[tuple[Sequence[Any], Callable[[Tracer, Any, ValueType], Item]]] = []


def is_opaque(item: Item) -> TypeGuard[StructValue]:
    """Whether `item` is a value of a new type."""
    return type(item) is StructValue and item.type.is_opaque


def declared_type(item: Item) -> Type:
    """The type of a run-time value, as an extension knows it."""
    declared: Type = item.type.declared
    return declared


def coerce(tracer: Tracer, item: Item, wanted: ValueType) -> Item:
    """`item` as a `wanted`, if a registered cast must see to that. Anything else stands for itself."""
    if not (is_opaque(item) or (isinstance(wanted, StructType) and wanted.is_opaque)):
        return item
    if is_number(item):
        dtype = host.dtype_of(tracer, item)
        item = conversions.scalar(tracer, item, f64 if isinstance(dtype, Float) and f64 in wanted.leaves else dtype)
    if not isinstance(item, RUN_TIME) or item.type is wanted:
        return item
    if (cast := most_specific(casts, (declared_type(item), wanted.declared))) is None:
        raise KernelTypeError(f"cannot convert {describe(item)} to {wanted}. `lower_cast` registers a conversion")
    return cast(tracer, conversions.materialise(tracer, item), wanted)


def unified(tracer: Tracer, regions: Sequence[Region], items: Sequence[Item]) -> Sequence[Item]:
    """What each of several paths gives, converted to one type if a new type is among theirs and they have one."""
    if not any(map(is_opaque, items)) or not all(is_number(item) or isinstance(item, RUN_TIME) for item in items):
        return items
    common, *others = (host.dtype_of(tracer, item) if is_number(item) else declared_type(item) for item in items)
    for other in others:
        found = CONTEXT.unify_pairs(common, other)
        if found is None:
            raise KernelTypeError(
                f"one path gives {common} and another {other}, which have no type in common. "
                "Convert one, or define `unify` or `can_convert_to`"
            )
        common = found
    converted = []
    for region, item in zip(regions, items, strict=True):
        with tracer.builder.inside(region):
            converted.append(conversions.convert(tracer, item, resolve(common)))
    return converted


def from_host(tracer: Tracer, item: Item) -> Item:
    """A Python object whose class `typeof_impl` knows, as a value of its type."""
    wanted = host.pin(tracer, host.apply(tracer, registered_type, item))
    if (make := most_specific(constants, (wanted.declared,))) is not None:
        if hasattr(value := host.pin(tracer, item), "__dict__"):  # the object may stay while what it holds changes
            for name in vars(value):
                host.pin(tracer, host.attribute(tracer, item, name))
        return make(tracer, value, wanted)
    members = {name: containers.adopt(tracer, host.attribute(tracer, item, name)) for name in wanted.members}
    return conversions.convert(tracer, members, wanted)
