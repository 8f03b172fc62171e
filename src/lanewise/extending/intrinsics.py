"""Intrinsics: functions that type a call and then emit its ops themselves."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lanewise.errors import KernelTypeError
from lanewise.extending.typing import type_of
from lanewise.frontend import conversions, overloads
from lanewise.frontend.diagnostics import on_host
from lanewise.frontend.overloads import Candidate, Decline, Operands
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, describe, number_of
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Elementwise, Value
from lanewise.tensors import Matrix
from lanewise.types import Float, Type, ValueType, f64
from lanewise.types.promotion import common_type, counting, literal_type


class Signature(NamedTuple):
    return_type: Type | None
    args: tuple[Type, ...]


def signature(return_type: Type | None, *args: Type) -> Signature:
    return Signature(return_type, args)


@dataclass(eq=False)
class Variable:
    """An argument or the result of an intrinsic."""

    item: Item = None


class IntrinsicBuilder(Builder):
    def load_var(self, variable: Variable) -> Any:
        return variable.item

    def store_var(self, variable: Variable, value: Any) -> None:
        variable.item = value


class _Intrinsic(Candidate):
    def attempt(self, tracer: Tracer, args: tuple[Item, ...], kwargs: dict[str, Item]) -> Item:
        keywords = {name: type_of(tracer, arg) for name, arg in kwargs.items()}
        chosen = on_host(self.function, None, *(type_of(tracer, arg) for arg in args), **keywords)
        if chosen is None or isinstance(chosen, Decline):
            return chosen or Decline()
        typed, codegen = chosen
        variables = [
            Variable(conversions.convert(tracer, arg, wanted) if isinstance(wanted, ValueType) else arg)
            for arg, wanted in zip((*args, *kwargs.values()), typed.args, strict=True)
        ]
        result, named = Variable(), list(zip(kwargs, variables[len(args) :], strict=True))
        builder = IntrinsicBuilder(tracer.builder.region, tracer.builder.location)
        on_host(codegen, builder, result, variables[: len(args)], named)
        if getattr(result.item, "type", None) is not typed.return_type:
            raise KernelTypeError(
                f"the intrinsic `{self.function.__name__}` promises {typed.return_type}, "
                f"but it gives {describe(result.item)}"
            )
        return result.item


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function(typingctx, *types)` returns a signature and `codegen(builder, target, args, kwargs)`, or None."""

    @functools.wraps(function)
    def kernel_scope_only(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"`{function.__name__}` is an intrinsic, so only a kernel can call it")

    overloads.register(kernel_scope_only, _Intrinsic(function))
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
