"""`print`, and the ways of formatting a string."""

from __future__ import annotations

import operator
import re
import string

from lanewise.errors import KernelTypeError
from lanewise.frontend import host, text
from lanewise.frontend.diagnostics import on_host
from lanewise.frontend.overloads import Decline, MethodName, lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, Text, unwrap
from lanewise.ir import ops

_PERCENT_SPEC = re.compile(r"(%[-+ #0]*\d*(?:\.\d+)?[a-zA-Z%])")


@lowers(print)
def _print(tracer: Tracer, *args: Item, sep: Item = " ", end: Item = "\n", flush: Item = False) -> None:
    items = [item for arg in args for item in (sep, arg)][1:]
    message, numbers = text.message(tracer, [*items, end])
    tracer.builder.emit(ops.PRINT, numbers, attribute=message)


@lowers(operator.mod)
def _percent(tracer: Tracer, template: Item, values: Item) -> Text | Decline:
    if not isinstance(unwrap(template), str):
        return Decline()
    remaining = host.elements(tracer, values) if isinstance(unwrap(values), tuple) else [values]
    pieces = _PERCENT_SPEC.split(host.pin(tracer, template))
    holes = sum(spec != "%%" for spec in pieces[1::2])
    if holes != len(remaining):
        raise KernelTypeError(f"this format string takes {holes} values, but it is given {len(remaining)}")
    result = Text(pieces[:1])
    for spec, following in zip(pieces[1::2], pieces[2::2], strict=True):
        result.pieces += ["%" if spec == "%%" else (remaining.pop(0), "" if spec == "%s" else spec), following]
    return result


@lowers(MethodName("format"), receiver=str)
def _format(tracer: Tracer, template: str, /, *args: Item, **kwargs: Item) -> Text:
    given = {str(position): arg for position, arg in enumerate(args)} | kwargs
    result, unnamed = Text(), 0
    for literal, name, spec, _ in on_host(list, string.Formatter().parse(template)):
        result.pieces.append(literal)
        if name is None:
            continue
        if not name:
            name, unnamed = str(unnamed), unnamed + 1
        if name not in given:
            raise KernelTypeError(f"`format` is given no value for the field {{{name}}}")
        result.pieces.append((given[name], spec))
    return result


@lowers(operator.add)
def _join(tracer: Tracer, a: Item, b: Item) -> Text | Decline:
    return Text([(a, ""), (b, "")]) if all(isinstance(unwrap(part), str | Text) for part in (a, b)) else Decline()


@lowers(str)
def _string(tracer: Tracer, item: Item) -> Text:
    return Text([(item, "")])
