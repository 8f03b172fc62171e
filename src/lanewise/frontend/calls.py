"""Calls: of funcs, of overloaded callables, of types, and of plain Python."""

from __future__ import annotations

import ast
import contextlib
import functools
import operator
import re
import weakref
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import bodies, containers, conversions, diagnostics, hints, host, overloads, paths
from lanewise.frontend.declarations import is_data_oriented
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
    is_number,
    is_passed_tensor,
    is_scalar,
    is_static,
    leaves,
    unwrap,
)
from lanewise.ir.nodes import Value
from lanewise.tensors import Tensor
from lanewise.tensors.scope import KernelScopeError, refusing_host_indexing
from lanewise.types import Template, Type, ValueType, u1
from lanewise.types.resolution import as_value_type

_RANDOM_MODULES = re.compile(r"(numpy\.)?random\b")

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


def _is_plain_python(value: object) -> bool:
    return not is_kernel_callable(getattr(value, "__func__", value)) and as_value_type(value) is None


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
    if isinstance(value, functools.partial) and is_kernel_callable(value.func):
        if host.truth(tracer, host.attribute(tracer, item, "keywords")):
            raise KernelTypeError(f"{describe(item)} binds keywords, which a kernel cannot follow. Write a func for it")
        callee, first = _identify(tracer, host.attribute(tracer, item, "func"))
        bound = host.elements(tracer, host.attribute(tracer, item, "args"))
        return callee, first + [containers.adopt(tracer, argument) for argument in bound]
    method = containers.special_method(tracer, item, "__call__")
    return _identify(tracer, method) if method else (item, [])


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
    """Run a plain function while compiling. Compile it if it takes run-time values, indexes tensors or calls funcs."""
    value = unwrap(callee)
    function = getattr(value, "__func__", value)
    if not is_users_python(function):
        return _run_foreign(tracer, callee, args, kwargs)
    if is_static((args, kwargs)):
        with contextlib.suppress(KernelScopeError), refusing_host_indexing():
            result = _run(tracer, callee, args, kwargs)
            if not tracer.frame.definition.in_library:
                consequence = "so it runs in Python while the kernel compiles and at each launch"
                _warn(tracer, f"`{function.__name__}` is not a func, {consequence}")
            return result
    _warn(tracer, f"`{function.__name__}` is not a func, so it is compiled as one with serial loops")
    if isinstance(value, MethodType):
        args = (host.attribute(tracer, callee, "__self__"), *args)
        callee = host.attribute(tracer, callee, "__func__")
    host.pin(tracer, callee)
    return bodies.call(tracer, plain_definition(function), args, kwargs)


def is_users_python(function: object) -> bool:
    return isinstance(function, FunctionType) and not host.is_fixed(str(function.__module__))


def plain_definition(function: Any) -> Definition:
    if function not in _plain_functions:
        _plain_functions[function] = Definition(function, IMPLEMENTATION_RULES)
    return _plain_functions[function]


def _run(tracer: Tracer, callee: Item, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
    result = host.apply(tracer, callee, *args, **kwargs)
    if isinstance(callee, Host):
        tracer.record.assume(paths.call(_is_plain_python, callee.path), _is_plain_python(callee.value))
    return containers.adopt(tracer, result)


def _run_foreign(tracer: Tracer, callee: Item, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
    """Call a class, or a function that has no source to compile."""
    value = unwrap(callee)
    name = f"`{value.__name__}`" if hasattr(value, "__name__") else describe(callee)
    if not is_static((args, kwargs)):
        given = next(leaf for leaf in leaves((args, kwargs)) if not is_static(leaf))
        if hints.is_container(value) or is_data_oriented(value):
            advice = "Declare the class with lanewise's `dataclass` to make its values in a kernel"
        elif isinstance(value, Type):
            advice = "Give the type a data model with `register_model` to make its values in a kernel"
        elif isinstance(getattr(value, "__self__", None), list | dict | set):
            advice = "A kernel cannot change a container on the host. Write to a field"
        else:
            advice = "Use the function of that name in lanewise or lanewise.math, or write a func"
        raise KernelTypeError(f"{name} is plain Python, so it cannot take a run-time {describe(given)}. {advice}")
    if _RANDOM_MODULES.match(type(getattr(value, "__self__", None)).__module__):
        _warn(tracer, f"{name} runs in Python once for each launch, not for each iteration. Use lanewise's `random`")
    result = _run(tracer, callee, args, kwargs)
    if isinstance(unwrap(result), Tensor) and str(getattr(value, "__module__", "")).startswith("lanewise."):
        raise KernelSyntaxError("a kernel cannot allocate a tensor. Make it in host scope, or use a vector or a matrix")
    return result


def _warn(tracer: Tracer, text: str) -> None:
    location = tracer.builder.location
    assert location is not None
    tracer.record.is_replayable = False  # so that every run warns
    diagnostics.warn(text, UserWarning, location, tracer.frame.definition.function.__globals__)


def operate(tracer: Tracer, operation: Callable[..., Any], *operands: Item) -> Item:
    """An operator. Python applies it if all its operands are static."""
    if method := _operator_method(tracer, operation, operands):
        return call(tracer, *method)
    for operand in operands:
        if (
            isinstance(operand, Host | TensorValue)
            and is_passed_tensor(operand)
            and _needs_elements(operation, operands)
        ):
            raise host.whole_tensor(operand)
    if tracer.rules.numerics.widens and _has_dtype(operands):
        return _operate_widely(tracer, operation, operands)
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


def _has_dtype(scalars: tuple[Item, ...]) -> bool:
    return all(map(is_scalar, scalars)) and any(isinstance(unwrap(item), (Value, np.generic)) for item in scalars)


def _operate_widely(tracer: Tracer, operation: Callable[..., Any], operands: tuple[Item, ...]) -> Item:
    """An operator on scalars, in the dtype that the rules give it."""
    dtypes = [conversions.operand_type(tracer, [operand]) for operand in operands]
    if (dtype := tracer.rules.numerics.working_type(operation, dtypes)) is None:
        return overloads.resolve(tracer, operation, *(conversions.materialise(tracer, item) for item in operands))
    if len(operands) == 1 and dtypes[0] is not u1:  # `~x` and `-x` wrap at the width of `x`, and widen afterwards
        result = overloads.resolve(tracer, operation, conversions.materialise(tracer, operands[0]))
        return tracer.builder.cast(result, dtype)
    count = 1 if operation is operator.pow and is_number(operands[1]) else len(operands)  # it may have a quicker form
    converted = (conversions.scalar(tracer, operand, dtype, wraps=True) for operand in operands[:count])
    return overloads.resolve(tracer, operation, *converted, *operands[count:])


def _operator_method(tracer: Tracer, operation: Callable[..., Any], operands: tuple[Item, ...]) -> tuple[Item, ...]:
    """The func that an operand's class has for an operator, followed by its other arguments, or else nothing."""
    name = operation.__name__.rstrip("_")
    for spelling, (receiver, *others) in (f"__{name}__", operands), (f"__r{name}__", operands[::-1]):
        if method := containers.special_method(tracer, receiver, spelling):
            return method, *others
    return ()


def _needs_elements(operation: Callable[..., Any], operands: tuple[Item, ...]) -> bool:
    """Tensors can be compared with each other and with None, but not computed with."""
    if operation in (operator.eq, operator.ne):
        return any(map(conversions.is_numeric, operands))
    return operation not in (operator.is_, operator.is_not, operator.contains)
