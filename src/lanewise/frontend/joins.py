"""Merges the values that alternative paths give: the arms of a conditional, or the `return`s of a function."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import coercions, conversions, host
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    Item,
    MatrixValue,
    StructValue,
    TensorValue,
    View,
    describe,
    is_number,
    is_scalar,
    parts,
    with_parts,
    with_scalars,
)
from lanewise.ir import ops
from lanewise.ir.nodes import Op, Region, Value


def join(tracer: Tracer, regions: Sequence[Region], items: Sequence[Item]) -> tuple[Item, list[list[Value]]]:
    """Convert the item that each open region gives to the type of them all.

    Returns a pattern of the merged value, and for each region the scalars that stand for those of the pattern.
    """
    outputs: list[list[Value]] = [[] for _ in regions]

    def merge(alternatives: Sequence[Item]) -> Item:
        alternatives = [conversions.unpack_numbers(tracer, alternative) for alternative in alternatives]
        alternatives = coercions.unified(tracer, regions, alternatives)
        if all(map(is_scalar, alternatives)):
            dtype = conversions.operand_type(tracer, alternatives)
            for region, output, alternative in zip(regions, outputs, alternatives, strict=True):
                with tracer.builder.inside(region):
                    output.append(conversions.scalar(tracer, alternative, dtype))
            return Value(dtype)
        first = next(alternative for alternative in alternatives if not is_scalar(alternative))
        if not all(_are_alike(first, other) for other in alternatives):
            kinds = " and ".join(dict.fromkeys(map(describe, alternatives)))
            raise KernelTypeError(f"which of {kinds} this gives must be known while compiling. Choose with `static`")
        if isinstance(first, MatrixValue):
            columns = [conversions.entries_for(tracer, other, first.shape) for other in alternatives]
            entries = [merge(column) for column in zip(*columns, strict=True)]
            return MatrixValue(first.shape, entries[0].dtype, entries)
        merged = [merge(column) for column in zip(*map(parts, alternatives), strict=True)]
        return with_parts(first, merged) if merged else first

    return merge(items), outputs


def _are_alike(a: Item, b: Item) -> bool:
    if isinstance(a, MatrixValue):
        return is_scalar(b) or (isinstance(b, MatrixValue) and a.shape == b.shape)
    if isinstance(a, StructValue):
        return isinstance(b, StructValue) and a.type is b.type
    if isinstance(a, View):
        return isinstance(b, View) and _are_alike(a.base, b.base)
    if isinstance(a, list | tuple):
        return isinstance(b, list | tuple) and len(a) == len(b)
    a, b = (item.host if isinstance(item, TensorValue) else item for item in (a, b))
    return host.path_of(a) == host.path_of(b)


def conditional(tracer: Tracer, test: Value, then: Callable[[], Item], otherwise: Callable[[], Item]) -> Item:
    """The value of one of two expressions. Only that one runs."""
    location = tracer.builder.location
    regions, items = (Region(), Region()), []
    names = dict(tracer.frame.scopes[0]) if tracer.rules.rebinds else {}
    for region, arm in zip(regions, (then, otherwise), strict=True):
        with tracer.block(region):
            items.append(arm())
    if rebound := [name for name, binding in names.items() if tracer.frame.scopes[0][name] is not binding]:
        raise KernelSyntaxError(f"`:=` cannot change `{rebound[0]}` in an operand that may not run. Use an `if`")
    tracer.builder.location = location
    if all(map(is_number, items)) and not any(region.ops for region in regions):
        return conversions.choose(tracer, test, *items)
    pattern, outputs = join(tracer, regions, items)
    for region, output in zip(regions, outputs, strict=True):
        region.ops.append(Op(ops.YIELD, output, location=location))
    branch = tracer.builder.emit(ops.IF, (test,), [value.type for value in outputs[0]], regions=regions)
    return with_scalars(pattern, branch.results)
