"""Intrinsics: functions that type a call and then emit its ops themselves."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.extending.codegen import CodegenError, Variable, generate, result_of
from lanewise.extending.typing import Selecting, consult, converted
from lanewise.frontend import overloads
from lanewise.frontend.overloads import Decline, Operands
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, number_of
from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise, Value
from lanewise.tensors import Matrix
from lanewise.types import Float, Signature, f64, none
from lanewise.types.promotion import common_type, counting, literal_type
from lanewise.types.unification import CONTEXT

Codegen = Callable[..., Any]


def signature(return_type: Any, *args: Any) -> Signature:
    return Signature(return_type, args)


def emit_call(
    tracer: Tracer, codegen: Codegen, typed: Signature, args: tuple[Item, ...], kwargs: dict[str, Item]
) -> Item:
    """Run `codegen(builder, target, args, kwargs)` on arguments that are converted as the signature says."""
    given = [*args, *kwargs.values()]
    if len(typed.args) != len(given):
        raise CodegenError(f"the signature has {len(typed.args)} arguments, but the call has {len(given)}")
    variables = [
        Variable(wanted, converted(tracer, arg, wanted)) for arg, wanted in zip(given, typed.args, strict=True)
    ]
    target = Variable(none if typed.return_type is None else typed.return_type)
    named = list(zip(kwargs, variables[len(args) :], strict=True))
    inputs = [variable.item for variable in variables]
    generate(tracer, inputs, lambda builder: codegen(builder, target, variables[: len(args)], named))
    return result_of(target, codegen)


class _Intrinsic(Selecting):
    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        parameters = inspect.signature(self.function)
        try:
            bound = parameters.bind(CONTEXT, *args, **kwargs)
        except TypeError as error:
            return Decline(str(error))
        kwargs = {name: kwargs[name] for name in parameters.parameters if name in kwargs} | kwargs
        declined = []
        for types, keywords in self.tries(tracer, args, kwargs):
            answer = consult(self.function, CONTEXT, *types, **dict(keywords))
            if isinstance(answer, Decline):
                declined.append(answer)
                continue
            if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[0], Signature)):
                raise CodegenError(f"the intrinsic at {self.where} must return (signature, codegen), not {answer!r}")
            typed, codegen = answer
            if len(typed.args) > len(args) + len(kwargs):  # it also types the arguments that were left out
                bound.apply_defaults()
                args, kwargs = bound.args[1:], bound.kwargs
            return emit_call(tracer, codegen, typed, args, kwargs)
        return declined[0]


def intrinsic(function: Callable[..., Any] | None = None, *, prefer_literal: bool = False) -> Callable[..., Any]:
    """`function(typingctx, *types)` returns a signature and `codegen(builder, target, args, kwargs)`, or None."""
    if function is None:
        return functools.partial(intrinsic, prefer_literal=prefer_literal)

    @functools.wraps(function)
    def kernel_scope_only(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"`{function.__name__}` is an intrinsic, so only a kernel can call it")

    candidate = _Intrinsic(function)
    candidate.prefer_literal = prefer_literal
    overloads.register(kernel_scope_only, candidate)
    return kernel_scope_only


def operation(kind: Elementwise) -> Callable[..., Any]:
    """An elementwise op of the IR as a function, which promotes its operands and broadcasts."""

    def apply(*operands: Any) -> Any:
        if matrices := [operand for operand in operands if isinstance(operand, Matrix)]:
            cells = np.frompyfunc(apply, kind.arity, 1)(*map(np.asarray, operands))
            return type(matrices[0])(cells.tolist())
        numbers = [number_of(operand) for operand in operands]
        dtype = common_type(map(literal_type, numbers))
        dtype = f64 if kind.accepts is Float or isinstance(dtype, Float) else counting(dtype)
        if not isinstance(dtype, kind.accepts):
            raise TypeError(f"`{apply.__name__}` takes integers, not {numbers}")
        return ops.evaluate(kind, dtype, dtype, numbers)

    @overloads.lowers(apply, elementwise=Operands.FLOAT if kind.accepts is Float else Operands.PROMOTED)
    def emit(tracer: Tracer, *operands: Value) -> Value | Decline:
        if len(operands) != kind.arity or not isinstance(operands[0].type, kind.accepts):
            return Decline(f"it takes {kind.arity} operands of the class {kind.accepts.__name__}")
        return tracer.builder.apply(kind, *operands)

    apply.__name__ = apply.__qualname__ = kind.name.rpartition(".")[2]
    return apply
