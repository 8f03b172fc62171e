"""Loops over the items of arrays, also through `enumerate` and `zip`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable

from lanewise.errors import KernelTypeError
from lanewise.frontend import calls, views
from lanewise.frontend.expressions import evaluate_marked
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item
from lanewise.ir import ops
from lanewise.ir.nodes import Value


class Cursor:
    def __init__(self, length: Item, item_at: Callable[[Value], Item]) -> None:
        self.length = length
        self.item_at = item_at


def as_cursor(tracer: Tracer, item: Item) -> Cursor | None:
    if isinstance(item, Cursor):
        return item
    if (view := views.as_view(tracer, item)) is None:
        return None
    if not view.free_axes:
        raise KernelTypeError("a loop cannot run over an array that has no axes")
    first = view.base.array.origin[view.free_axes[0]]

    def item_at(count: Value) -> Item:
        index = tracer.builder.apply(ops.ADD, count, first) if first else count
        return tracer.load(views.subscript(tracer, view, [index]))

    return Cursor(views.shape(tracer, view)[0], item_at)


def evaluate(tracer: Tracer, node: ast.expr) -> tuple[Item, bool]:
    """As `evaluate_marked`, for what a loop runs over. Only here can an expression give a `Cursor`."""
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)) or node.keywords:
        return evaluate_marked(tracer, node)
    function = tracer.evaluate(node.func)
    if (function is not enumerate and function is not zip) or any(isinstance(arg, ast.Starred) for arg in node.args):
        return evaluate_marked(tracer, node)
    args = [evaluate(tracer, arg)[0] for arg in node.args]
    tracer.at(node)
    found = [as_cursor(tracer, arg) for arg in args]
    cursors = [cursor for cursor in found if cursor]
    if not cursors:
        return calls.call(tracer, function, *args), False
    if function is enumerate and found[0] and len(args) <= 2:
        return _enumerated(tracer, found[0], *args[1:]), False
    if function is enumerate or len(cursors) < len(args):
        raise KernelTypeError("`enumerate` takes an array and a start, and `zip` only arrays if it takes any")
    shortest = calls.call(tracer, min, [cursor.length for cursor in cursors])
    return Cursor(shortest, lambda index: tuple(cursor.item_at(index) for cursor in cursors)), False


def _enumerated(tracer: Tracer, cursor: Cursor, start: Item = 0) -> Cursor:
    def item_at(index: Value) -> Item:
        return calls.operate(tracer, operator.add, index, start), cursor.item_at(index)

    return Cursor(cursor.length, item_at)
