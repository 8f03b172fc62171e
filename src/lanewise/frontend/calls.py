"""Calls: of funcs, of overloaded callables, of types, and of plain Python."""

from __future__ import annotations

import ast
import operator
import warnings
import weakref
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import bodies, containers, conversions, host, overloads
from lanewise.frontend.definitions import IMPLEMENTATION_RULES, Definition, HostOnly, func_definition
from lanewise.frontend.overloads import MethodName
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    Host,
    Item,
    MatrixValue,
    Method,
    TensorValue,
    describe,
    is_passed_tensor,
    is_static,
    leaves,
    unwrap,
)
from lanewise.types import Template, ValueType
from lanewise.types.resolution import as_value_type

_plain_functions: weakref.WeakKeyDictionary[FunctionType, Definition] = weakref.WeakKeyDictionary()


def static(value: Any, *more: Any) -> Any:
    """Mark something as known while compiling: the test of an `if`, the items of a `for`, or the value of a name."""
    return (value, *more) if more else value


def construct(value_type: ValueType, /, *args: Any, **members: Any) -> Any:
    """What calling a type means. The library overloads it."""
    return value_type(*args, **members)


def evaluate_call(tracer: Tracer, node: ast.Call) -> tuple[Item, bool]:
    """The result of a call, and whether it is a call of `static`."""
    found = tracer.locate(node.func)
    tracer.at(node.func)
    callee, args = _identify(tracer, found)
    takes_place = _place_parameters(callee)
    for argument in node.args:
        if isinstance(argument, ast.Starred):
            args += host.elements(tracer, tracer.evaluate(argument.value))
        else:
            args.append(tracer.locate(argument) if takes_place(len(args)) else tracer.evaluate(argument))
    kwargs = {}
    for keyword in node.keywords:
        if keyword.arg is None:
            given = tracer.evaluate(keyword.value)
            for name in host.pin(tracer, host.elements(tracer, given)):
                kwargs[name] = given[name] if isinstance(given, dict) else host.subscript(tracer, given, name)
        else:
            kwargs[keyword.arg] = (tracer.locate if takes_place(keyword.arg) else tracer.evaluate)(keyword.value)
    tracer.at(node)
    return _dispatch(tracer, callee, tuple(args), kwargs), callee is static


def call(tracer: Tracer, function: Item, /, *args: Item, **kwargs: Item) -> Item:
    callee, first = _identify(tracer, function)
    return _dispatch(tracer, callee, (*first, *args), kwargs)


def is_kernel_callable(value: object) -> bool:
    return func_definition(value) is not None or bool(overloads.candidates(value))


def _identify(tracer: Tracer, item: Item) -> tuple[Item, list[Item]]:
    """What is really called, and the arguments that come before those in the parentheses."""
    if isinstance(item, Method):
        return item.function, [item.receiver]
    value = unwrap(item)
    if is_kernel_callable(value):
        return host.pin(tracer, item), []
    if isinstance(value, MethodType) and is_kernel_callable(value.__func__):
        function = host.pin(tracer, host.attribute(tracer, item, "__func__"))
        return function, [host.attribute(tracer, item, "__self__")]
    if as_value_type(value) is not None:
        return construct, [as_value_type(host.pin(tracer, item))]
    if isinstance(value, HostOnly):
        raise KernelSyntaxError("a kernel cannot call a kernel. Make the inner one a func")
    if not callable(value):
        raise KernelTypeError(f"{describe(item)} cannot be called")
    if func_definition(type(value).__call__) is not None:
        return _identify(tracer, host.attribute(tracer, item, "__call__"))
    return item, []


def _place_parameters(callee: Item) -> Callable[[int | str], bool]:
    """Whether the argument at a position, or under a keyword, is passed by reference."""
    if (definition := func_definition(callee)) is not None:
        names = dict[int | str, str](enumerate(definition.signature.parameters))
        return lambda key: definition.annotations.get(names.get(key, str(key))) is Template
    takes_places = any(candidate.takes_places for candidate in overloads.candidates(callee))
    return lambda key: takes_places and key == 0


def _dispatch(tracer: Tracer, callee: Item, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
    if (definition := func_definition(callee)) is not None:
        return bodies.call(tracer, definition, args, kwargs)
    if isinstance(callee, MethodName) or overloads.candidates(callee):
        return overloads.resolve(tracer, callee, *args, **kwargs)
    return call_python(tracer, callee, args, kwargs)


def call_python(tracer: Tracer, callee: Item, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
    """Run a plain function while compiling, or compile it if it is given run-time values."""
    value = unwrap(callee)
    function = getattr(value, "__func__", value)
    is_users = isinstance(function, FunctionType) and not host.is_fixed(str(function.__module__))
    if is_static((args, kwargs)):
        if is_users and not tracer.frame.definition.in_library:
            _warn_undecorated(tracer, function, "so it runs in Python while the kernel compiles and at each launch")
        return containers.adopt(tracer, host.apply(tracer, callee, *args, **kwargs))
    if not is_users:
        name = getattr(value, "__name__", describe(callee))
        given = next(leaf for leaf in leaves((args, kwargs)) if not is_static(leaf))
        raise KernelTypeError(
            f"`{name}` is plain Python, so it cannot take a run-time {describe(given)}. "
            "Use the function of that name in lanewise or lanewise.math, or write a func"
        )
    _warn_undecorated(tracer, function, "so it is compiled as one with serial loops")
    if isinstance(value, MethodType):
        args = (host.attribute(tracer, callee, "__self__"), *args)
        callee = host.attribute(tracer, callee, "__func__")
    host.pin(tracer, callee)
    if function not in _plain_functions:
        _plain_functions[function] = Definition(function, IMPLEMENTATION_RULES)
    return bodies.call(tracer, _plain_functions[function], args, kwargs)


def _warn_undecorated(tracer: Tracer, function: FunctionType, consequence: str) -> None:
    location = tracer.builder.location
    assert location is not None
    text = f"`{function.__name__}` is not a func, {consequence}"
    registry = tracer.frame.definition.function.__globals__.setdefault("__warningregistry__", {})
    warnings.warn_explicit(text, UserWarning, location.file, location.line, registry=registry)


def operate(tracer: Tracer, operation: Callable[..., Any], *operands: Item) -> Item:
    """An operator. Python applies it if all its operands are static."""
    for operand in operands:
        if (
            isinstance(operand, Host | TensorValue)
            and is_passed_tensor(operand)
            and _needs_elements(operation, operands)
        ):
            raise host.whole_tensor(operand)
    for operand in operands:
        if isinstance(operand, MatrixValue) or not is_static(operand):
            return overloads.resolve(tracer, operation, *operands)
    if (
        operation is operator.mod
        and isinstance(operands[0], str)
        and any(isinstance(x, Host) for x in leaves(operands))
    ):
        return overloads.resolve(tracer, operation, *operands)  # so that printing a number does not bake it
    return containers.adopt(tracer, host.apply(tracer, operation, *operands))


def _needs_elements(operation: Callable[..., Any], operands: tuple[Item, ...]) -> bool:
    """Tensors can be compared with each other and with None, but not computed with."""
    if operation in (operator.eq, operator.ne):
        return any(map(conversions.is_numeric, operands))
    return operation not in (operator.is_, operator.is_not, operator.contains)
