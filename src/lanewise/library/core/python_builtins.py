"""Python's builtins on sequences whose length is static, although their items need not be."""

from __future__ import annotations

import functools
import keyword
import operator

from lanewise.errors import KernelSyntaxError
from lanewise.frontend import attributes, calls, coercions, containers, conversions, host, places, views
from lanewise.frontend.overloads import MethodName, lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import RUN_TIME, Item, LocalList, MatrixValue, StructValue, is_static
from lanewise.ir.nodes import Value
from lanewise.tensors import Matrix, Struct, Vector


def _items(tracer: Tracer, iterable: Item) -> list[Item]:
    return [containers.adopt(tracer, item) for item in host.elements(tracer, iterable)]


@lowers(len)
def _length(tracer: Tracer, item: Item) -> Item:
    if views.is_array(item):
        return attributes.attribute(tracer, item, "shape")[0]
    if isinstance(item, MatrixValue) or not is_static(item):
        return len(host.elements(tracer, item))
    return host.apply(tracer, len, item)


@lowers(list)
def _list(tracer: Tracer, iterable: Item = ()) -> list[Item]:
    return _items(tracer, iterable)


@lowers(tuple)
def _tuple(tracer: Tracer, iterable: Item = ()) -> tuple[Item, ...]:
    return tuple(_items(tracer, iterable))


@lowers(reversed)
def _reversed(tracer: Tracer, iterable: Item) -> list[Item]:
    return _items(tracer, iterable)[::-1]


@lowers(enumerate)
def _enumerate(tracer: Tracer, iterable: Item, start: Item = 0) -> list[tuple[int, Item]]:
    return list(enumerate(_items(tracer, iterable), host.pin_integer(tracer, start, "`start`")))


@lowers(zip)
def _zip(tracer: Tracer, *iterables: Item, strict: Item = False) -> list[tuple[Item, ...]]:
    columns = [_items(tracer, iterable) for iterable in iterables]
    if host.truth(tracer, strict) and len(set(map(len, columns))) > 1:
        raise KernelSyntaxError(f"`zip` is strict, but the lengths are {[len(column) for column in columns]}")
    return list(zip(*columns, strict=False))


@lowers(sum)
def _sum(tracer: Tracer, iterable: Item, start: Item = None) -> Item:
    items = ([] if start is None else [start]) + _items(tracer, iterable)
    return functools.reduce(functools.partial(calls.operate, tracer, operator.add), items or [0])


@lowers(any)
def _any(tracer: Tracer, iterable: Item) -> Item:
    return _combine_truths(tracer, iterable, operator.or_, False)


@lowers(all)
def _all(tracer: Tracer, iterable: Item) -> Item:
    return _combine_truths(tracer, iterable, operator.and_, True)


def _combine_truths(tracer: Tracer, iterable: Item, combine: Item, result: Item) -> Item:
    for item in _items(tracer, iterable):
        truth = host.truth(tracer, item) if is_static(item) else conversions.condition(tracer, item)
        result = calls.operate(tracer, combine, result, truth)
    return result


@lowers(isinstance)
def _isinstance(tracer: Tracer, item: Item, classes: Item) -> Item:
    if not isinstance(item, RUN_TIME):
        return host.apply(tracer, isinstance, item, classes)
    declared = coercions.declared_type(item)
    own: list[object] = [item.type, declared, *type(declared).__mro__]
    if isinstance(item, MatrixValue):
        own += [Matrix, Vector] if len(item.shape) == 1 else [Matrix]
    elif isinstance(item, StructValue):
        own.append(Struct)
    elif isinstance(item, Value) and tracer.rules.python_control:
        own += [kind for kind in (bool, int, float) if host.dtype_of(tracer, kind()) is item.dtype]
        own.append(item.dtype.numpy.type)
    wanted = host.pin(tracer, classes)
    return any(kind in own for kind in (wanted if isinstance(wanted, tuple) else [wanted]))


@lowers(getattr, takes_places=True)
def _getattr(tracer: Tracer, owner: Item, name: Item, *default: Item) -> Item:
    word = host.pin(tracer, name)
    if default and is_static(owner) and not host.truth(tracer, host.apply(tracer, hasattr, owner, word)):
        return default[0]
    if isinstance(word, str) and word.isidentifier() and not keyword.iskeyword(word):
        return attributes.attribute(tracer, owner, word)
    return host.apply(tracer, getattr, owner, word)


@lowers(super)
def _super(tracer: Tracer, *args: Item) -> Item:
    frame = tracer.frame
    if not args:
        receiver = frame.lookup(next(iter(frame.definition.signature.parameters), ""))
        if receiver is None or "__class__" not in frame.definition.cells:
            raise KernelSyntaxError("`super()` works only in a method")
        args = frame.definition.cells["__class__"].cell_contents, receiver.item
    return host.apply(tracer, super, *args)


@lowers(MethodName("append"), receiver=list)
def _append(tracer: Tracer, items: list[Item], item: Item) -> None:
    if not isinstance(items, LocalList) or items.depth != tracer.depth:
        raise KernelSyntaxError("the length of a list is static, so a run-time branch or loop cannot append to it")
    items.append(places.declare(tracer, "the list", item))
