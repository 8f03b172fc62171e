"""Gives callables their meanings for packed arrays, ahead of those that they have for structs."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from lanewise.frontend import overloads
from lanewise.frontend.overloads import Decline, Lowering
from lanewise.frontend.packed import is_packed
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, unwrap

Function = Callable[..., Any]


class _ForArrays(Lowering):
    def __init__(self, function: Function, also: type | tuple[()]) -> None:
        super().__init__(function)
        self.also = also

    def receives(self, tracer: Tracer, receiver: Item) -> bool:
        return is_packed(receiver)

    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        if any(is_packed(arg) or isinstance(unwrap(arg), self.also) for arg in (*args, *kwargs.values())):
            return super().attempt(tracer, args, kwargs)
        return Decline()


def for_arrays(*keys: Hashable, also: type | tuple[()] = ()) -> Callable[[Function], Function]:
    """As `lowers`, for calls that are given a packed array, or else an instance of `also`."""

    def decorate(function: Function) -> Function:
        for key in keys:
            overloads.register(key, _ForArrays(function, also), first=True)
        return function

    return decorate
