"""Binds names and assigns to targets, under the scope rules of the current function."""

from __future__ import annotations

import ast
import operator

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import attributes, calls, containers, host, indexing, merges, overloads, places, views
from lanewise.frontend.tracer import Binding, Tracer
from lanewise.frontend.values import (
    RUN_TIME,
    Host,
    Item,
    Reference,
    StructValue,
    View,
    describe,
    is_literal,
    is_passed_tensor,
    is_scalar,
    is_static,
)
from lanewise.ir.nodes import Value
from lanewise.types import Template

_STATIC = "a static value"


def assign(tracer: Tracer, target: ast.expr, item: Item, as_static: bool = False) -> None:
    tracer.at(target)
    if isinstance(target, ast.Name):
        _assign_name(tracer, target.id, item, as_static)
    elif isinstance(target, ast.Tuple | ast.List):
        for part, value in zip(target.elts, _unpack(tracer, item, target.elts), strict=True):
            assign(tracer, part, value, as_static)
    elif isinstance(target, ast.Subscript):
        _assign_item(tracer, target, item)
    elif isinstance(place := locate_target(tracer, target), attributes.Accessor):
        place.set(item)
    else:
        places.store(tracer, place, item)


def _assign_item(tracer: Tracer, target: ast.Subscript, item: Item) -> None:
    owner, index = tracer.locate(target.value), tracer.evaluate(target.slice)
    tracer.at(target)
    if method := containers.special_method(tracer, owner, "__setitem__"):
        calls.call(tracer, method, index, item)
    elif isinstance(owner, StructValue) and not isinstance(index, str):
        overloads.resolve(tracer, operator.setitem, owner, index, item)
    else:
        found = indexing.subscript(tracer, owner, index, writing=True)
        if isinstance(found, View):
            views.fill(tracer, found, item)
        else:
            places.store(tracer, _writable(tracer, target, found), item)


def locate_target(tracer: Tracer, target: ast.expr) -> Item:
    """The place that an existing target stands for."""
    if isinstance(target, ast.Name) and (binding := tracer.frame.lookup(target.id)) and binding.fixed_as:
        tracer.at(target)
        raise _fixed(tracer, target.id, binding)
    place = tracer.locate(target)
    tracer.at(target)
    return _writable(tracer, target, place)


def _writable(tracer: Tracer, target: ast.expr, place: Item) -> Item:
    if isinstance(place, attributes.Accessor) or places.is_place(place):
        return place
    written = ast.unparse(target)
    origin = place.path if isinstance(place, Host) and isinstance(target, ast.Attribute) else None
    if isinstance(place, Value) and place in tracer.passed_members:
        origin, _ = tracer.passed_members[place]
    if is_passed_tensor(place):
        advice = "It is a whole tensor. Assign to its elements, with `[None]` if it has no axes"
    elif origin is not None or is_static(place):
        advice = "It belongs to the host, where it can be changed between launches. A kernel can write to a field"
    else:
        advice = "It is not a variable or an element of a tensor. Copy it to a variable first"
    alias = "" if origin is None or str(origin) == written else f", which is `{origin}`"
    raise KernelSyntaxError(f"cannot assign to `{written}`{alias}. {advice}")


def _unpack(tracer: Tracer, item: Item, targets: list[ast.expr]) -> list[Item]:
    if any(isinstance(target, ast.Starred) for target in targets):
        raise KernelSyntaxError("`*` cannot be the target of an assignment in a kernel. Take a slice")
    count = len(targets)
    if is_scalar(item):
        raise KernelTypeError(f"cannot unpack one {describe(item)} into {count} targets")
    items = host.elements(tracer, item)
    if len(items) != count:
        raise KernelSyntaxError(f"cannot unpack {len(items)} values into {count} targets")
    return [containers.adopt(tracer, part) for part in items]


def _fixed(tracer: Tracer, name: str, binding: Binding) -> KernelSyntaxError:
    if tracer.frame.definition.in_library:  # its names mean nothing to the user
        return KernelSyntaxError("this changes a value in place, so it needs a variable or an element of a tensor")
    return KernelSyntaxError(f"`{name}` is {binding.fixed_as}, so it cannot be assigned. Copy it to a new variable")


def _assign_name(tracer: Tracer, name: str, item: Item, as_static: bool) -> None:
    frame = tracer.frame
    if frame.rules.rebinds:
        merges.rebind(tracer, name, item)
        return
    old = frame.lookup(name)
    if old is not None:
        if old.fixed_as and not (old.fixed_as == _STATIC and (as_static or not frame.rules.block_scope)):
            raise _fixed(tracer, name, old)
        if places.is_place(old.item) and not _takes_new_type(tracer, name, old.item, item):
            places.store(tracer, old.item, item)
            return
        if old.depth != tracer.depth and not places.is_place(old.item):
            raise KernelSyntaxError(
                f"`{name}` stands for {describe(old.item)}, which is chosen while compiling, "
                "so a run-time branch or loop cannot assign it"
            )
    if as_static:
        new = Binding(item, _STATIC, tracer.depth)
    else:
        new = Binding(places.declare(tracer, name, item), depth=tracer.depth)
    if old is not None:
        scope = next(scope for scope in reversed(frame.scopes) if name in scope)
    else:
        scope = frame.scopes[0 if not frame.rules.block_scope and places.is_place(new.item) else -1]
    scope[name] = new


def _takes_new_type(tracer: Tracer, name: str, variable: Item, item: Item) -> bool:
    """With Python's scope, a name can start afresh wherever no other path can reach it."""
    frame = tracer.frame
    if frame.rules.block_scope or tracer.depth != frame.depth or is_literal(item):
        return False
    if frame.definition.annotations.get(name) is Template:
        return False
    return not (isinstance(variable, RUN_TIME) and isinstance(item, RUN_TIME) and variable.type is item.type)


def bind_loop_variables(
    tracer: Tracer, target: ast.expr, item: Item, may_hide: bool = False, role: str = "a loop variable"
) -> None:
    """Bind the variables of a loop in the innermost scope."""
    frame = tracer.frame
    tracer.at(target)
    if isinstance(target, ast.Tuple | ast.List):
        for part, value in zip(target.elts, _unpack(tracer, item, target.elts), strict=True):
            bind_loop_variables(tracer, part, value, may_hide, role)
        return
    if not isinstance(target, ast.Name):
        raise KernelSyntaxError("the variable of a loop must be a name")
    if frame.rules.rebinds and not may_hide:
        merges.rebind(tracer, target.id, item)
        return
    old = None if may_hide or target.id == "_" else frame.lookup(target.id)
    if old is not None and frame.rules.block_scope:
        raise KernelSyntaxError(f"`{target.id}` is already in use here. Give the loop variable another name")
    if old is not None and isinstance(old.item, Reference):
        places.store(tracer, old.item, item)  # as in Python, it keeps its last value after the loop
    frame.scopes[-1][target.id] = Binding(item, role, tracer.depth)
