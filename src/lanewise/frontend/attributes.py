"""Attributes of matrices, structs, tensors and static objects."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import operator
from collections.abc import Callable
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from lanewise.errors import KernelAttributeError, KernelSyntaxError
from lanewise.frontend import bodies, calls, containers, host, indexing, overloads, views
from lanewise.frontend.definitions import func_definition
from lanewise.frontend.diagnostics import did_you_mean
from lanewise.frontend.overloads import ANY_NAME, AttributeName, MethodName, SetterName
from lanewise.frontend.paths import Known, Path
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    RUN_TIME,
    Host,
    Item,
    MatrixValue,
    Method,
    StructValue,
    describe,
    is_passed_tensor,
    is_static,
    unwrap,
)
from lanewise.ir.builder import extent_value
from lanewise.tensors.scope import KernelScopeError, refusing_host_indexing
from lanewise.tensors.swizzles import swizzle
from lanewise.types import MatrixType, Scalar, StructType, Type, i32, i64

_MISSING = object()


def attribute(tracer: Tracer, owner: Item, name: str) -> Item:
    """`owner.name`, as a place if it is one."""
    if name in ("shape", "ndim") and views.is_array(owner) and (view := views.as_view(tracer, owner)):
        return views.shape(tracer, view) if name == "shape" else len(view.free_axes)
    if name == "size" and views.is_array(owner) and not _has_member(tracer, owner, name):
        multiply = functools.partial(calls.operate, tracer, operator.mul)
        return functools.reduce(multiply, attribute(tracer, owner, "shape"), 1)
    if isinstance(owner, RUN_TIME):
        found = _of_struct(tracer, owner, name) if isinstance(owner, StructValue) else _of_matrix(owner, name)
        if found is _MISSING and (found := _overloaded(tracer, owner, name)) is _MISSING:
            raise _no_attribute(tracer, owner, name)
        return found
    if is_passed_tensor(owner):
        return _of_tensor(tracer, owner, name)
    if (
        isinstance(owner, str | list | Host | Type | type)
        and (found := _overloaded(tracer, owner, name)) is not _MISSING
    ):
        return found
    return _of_static(tracer, owner, name)


def _has_member(tracer: Tracer, array: Item, name: str) -> bool:
    tensor = host.as_tensor(tracer, array)
    return tensor is not None and isinstance(tensor.element, StructType) and name in tensor.element.members


def _no_attribute(tracer: Tracer, owner: Item, name: str) -> KernelAttributeError:
    if isinstance(owner, StructValue) and owner.type.shows_members:
        hint = f", only {', '.join([*owner.members, *owner.type.methods])}"
    else:
        hint = did_you_mean(name, overloads.member_names(tracer, owner))
    return KernelAttributeError(f"{describe(owner)} has no attribute `{name}`{hint}")


def _overloaded(tracer: Tracer, owner: Item, name: str) -> Item:
    if overloads.is_member(tracer, MethodName(name), owner):
        return Method(MethodName(name), owner)
    if overloads.is_member(tracer, AttributeName(name), owner):
        return overloads.resolve(tracer, AttributeName(name), owner)
    if overloads.is_member(tracer, AttributeName(ANY_NAME), owner):
        return overloads.resolve(tracer, AttributeName(ANY_NAME), owner, name)
    return _MISSING


class Accessor(NamedTuple):
    """The target of an assignment, if it is an attribute that an extension writes."""

    owner: Item
    get: Callable[[], Item]
    set: Callable[[Item], None]


def accessor(tracer: Tracer, owner: Item, name: str) -> Accessor | None:
    for key, extra in (SetterName(name), ()), (SetterName(ANY_NAME), (name,)):
        if overloads.candidates(key) and overloads.is_member(tracer, key, receiver := _as_receiver(tracer, owner)):
            write = functools.partial(_write, tracer, key, receiver, extra)
            return Accessor(owner, functools.partial(attribute, tracer, owner, name), write)
    return None


def _as_receiver(tracer: Tracer, owner: Item) -> Item:
    return host.as_tensor(tracer, owner) if is_passed_tensor(owner) else owner


def _write(tracer: Tracer, key: SetterName, owner: Item, extra: tuple[str, ...], item: Item) -> None:
    overloads.resolve(tracer, key, owner, item, *extra)


def _of_matrix(owner: Item, name: str) -> Item:
    value_type = owner.type
    if name == "dtype":
        return owner.dtype
    if not isinstance(value_type, MatrixType):
        return _MISSING
    if name in ("n", "m", "shape", "ndim", "get_shape"):
        return getattr(value_type, name)
    if value_type.ndim == 1 and (components := swizzle(name, value_type.n)):
        entries = [indexing.entry(owner, component) for component in components]
        return MatrixValue((len(entries),), owner.dtype, entries) if len(entries) > 1 else entries[0]
    return _MISSING


def _of_struct(tracer: Tracer, owner: StructValue, name: str) -> Item:
    if name in owner.members and owner.type.shows_members:
        return owner.members[name]
    if name not in owner.type.methods:
        return _MISSING
    item = containers.class_body_item(tracer, owner.type, name)
    if not (inspect.isroutine(item.value) or isinstance(item.value, property)):
        return containers.adopt(tracer, item)
    found = host.pin(tracer, item)
    if definition := func_definition(found.fget if isinstance(found, property) else found):
        definition.take_receiver_by_reference()
    if isinstance(found, property):
        return calls.call(tracer, Method(found.fget, owner))
    if isinstance(found, staticmethod):
        return found.__func__
    if isinstance(found, classmethod):
        return Method(found.__func__, owner.type)
    return Method(found, owner) if inspect.isfunction(found) else found


def _of_tensor(tracer: Tracer, owner: Item, name: str) -> Item:
    tensor = host.as_tensor(tracer, owner)
    assert tensor is not None
    element, array = tensor.element, tensor.array
    if isinstance(element, StructType) and name in element.members:
        # The members of a struct stay views of its buffer, so that the target knows how they interleave.
        views = {path[1:]: view for path, view in tensor.views.items() if path[0] == name}
        whole = tensor.host
        path = Path("{0}({1}, {2})", Known(_member_tensor), whole.path, Known(name), label=f"{whole.path}.{name}")
        member = Host(_member_tensor(whole.value, name), path)
        return dataclasses.replace(tensor, host=member, element=element.members[name], views=views)
    if name == "shape":
        if array.is_field:
            return tensor.shape
        return tuple(extent_value(extent, i64 if array.wide else i32) for extent in tensor.shape)
    known: dict[str, Any] = {"ndim": array.ndim, "dtype": element, "element_type": element}
    if isinstance(element, MatrixType):
        known |= {"dtype": element.dtype, "n": element.n, "m": element.m, "element_shape": element.shape}
    elif isinstance(element, Scalar):
        known["element_shape"] = ()
    if name in known:
        return known[name]
    if (found := _overloaded(tracer, tensor, name)) is not _MISSING:
        return found
    found = containers.member(tracer, tensor.host, name)
    if inspect.isroutine(unwrap(found)) and name not in ("get_shape", "has_grad"):
        raise KernelSyntaxError(f"`{tensor.name}.{name}` works only in host scope. In a kernel, loop over the elements")
    return found


def _member_tensor(whole: Any, name: str) -> Any:
    return whole[name] if isinstance(whole, np.ndarray) else whole.get_member_field(name)


def _of_static(tracer: Tracer, owner: Item, name: str) -> Item:
    if isinstance(owner, dict) and name in ("keys", "values", "items"):
        return Method(list, list(getattr(owner, name)()))
    if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
        return getattr(owner, name)
    if not is_static(owner):
        hint = ". Is a Vector meant?" if isinstance(owner, list | tuple) else ""
        raise KernelAttributeError(f"{describe(owner)} has no attribute `{name}` in a kernel{hint}")
    if not isinstance(owner, Host):
        return containers.member(tracer, owner, name)
    descriptor = getattr(type(owner.value), name, None)
    if isinstance(descriptor, property) and calls.is_users_python(descriptor.fget):
        return _of_property(tracer, owner, name, descriptor)
    found = containers.member(tracer, owner, name)
    method = unwrap(found)
    if isinstance(method, MethodType) and method.__self__ is owner.value and calls.is_kernel_callable(method.__func__):
        # The receiver keeps its path, so that the method shares its tensors and its guards with the caller.
        tracer.record.require("{0}.__self__ is {1}", found.path, owner.path)
        return Method(host.pin(tracer, host.attribute(tracer, found, "__func__")), owner)
    return found


def _of_property(tracer: Tracer, owner: Host, name: str, descriptor: property) -> Item:
    """Python runs a plain getter, unless it indexes a tensor or calls a func."""
    getter = func_definition(descriptor.fget)
    if getter is None:
        with contextlib.suppress(KernelScopeError), refusing_host_indexing():
            return containers.member(tracer, owner, name)
        getter = calls.plain_definition(descriptor.fget)
    tracer.record.require("{0} is {1}", owner.path.attribute("__class__").attribute(name), Known(descriptor))
    return bodies.call(tracer, getter, (owner,), {})
