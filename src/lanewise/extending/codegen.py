"""Runs a code generator: the Python function that emits the ops of an intrinsic, a lowering or a cast."""

from __future__ import annotations

import itertools
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType, FunctionType
from typing import Any

from lanewise.errors import KernelTypeError, Location
from lanewise.extending.typing import type_of
from lanewise.frontend import calls, conversions, diagnostics, host
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, MatrixValue, StructValue, describe, scalars, unwrap
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Argument, Constant, Op, Region, Value
from lanewise.types import Array, Integer, Literal, MatrixType, Scalar, StructType, ValueType, none
from lanewise.types.models import ModelledType
from lanewise.types.resolution import as_value_type

_PROTOCOL = "A code generator is called as `codegen(builder, target, args, kwargs)`, and uses `lanewise.dialects`"


class CodegenError(KernelTypeError):
    """A mistake in a code generator, which no other candidate makes up for."""


@dataclass(eq=False)
class Variable:
    """An argument or the result of a code generator."""

    type: Any  # None for a result that has no typing rule, and so takes the type of what is stored
    item: Item = None


@dataclass(eq=False)
class Operation:
    """An op with its results. One that has a single result can stand for it."""

    results: Sequence[Item]

    @property
    def result(self) -> Item:
        if len(self.results) != 1:
            raise CodegenError(f"this op has {len(self.results)} results, not one. Use `.results`")
        return self.results[0]

    @property
    def type(self) -> Any:
        return self.result.type

    def __bool__(self) -> bool:
        raise CodegenError("Python cannot test what is known only at run time. Use `arith.select` or `scf.IfOp`")


@dataclass(eq=False)
class Block:
    """A region that a code generator fills."""

    region: Region
    visible: set[Value]
    yields: Sequence[ValueType] | None = None  # None if it is not the region of an op
    location: Location | None = None


_active: ContextVar[CodeBuilder] = ContextVar("builder")


def current_builder() -> CodeBuilder:
    if (builder := _active.get(None)) is None:
        raise RuntimeError("ops can be built only in the code generator of an intrinsic or a lowering")
    return builder


class CodeBuilder(Builder):
    """The `builder` of a code generator. As in MLIR, integers of one width pass for each other."""

    def __init__(self, tracer: Tracer, inputs: Item) -> None:
        super().__init__(tracer.builder.region, tracer.builder.location)
        self.tracer = tracer
        self.block = Block(self.region, set(scalars(inputs)))
        self.inner_blocks: list[Block] = []

    def load_var(self, variable: Variable) -> Any:
        if not isinstance(variable, Variable):
            raise CodegenError(f"`load_var` takes one of `args`, not {describe(variable)}. {_PROTOCOL}")
        return as_held(variable.item)

    def load_vars(self, variables: Iterable[Variable]) -> list[Any]:
        return [self.load_var(variable) for variable in variables]

    def store_var(self, variable: Variable, value: Any) -> None:
        if self.block.yields is not None:
            raise CodegenError("`store_var` cannot be used inside a branch or a loop. Yield the value from it")
        variable.item = self.operand(value) if variable.type is None else self.conform(value, variable.type)

    def get_numba_type(self, variable: Variable) -> Any:
        return variable.type

    def get_mlir_type(self, fe_type: Any) -> ValueType:
        """The type of the values that `load_var` gives for a front-end type, or for a variable."""
        found = as_value_type(fe_type.type if isinstance(fe_type, Variable) else fe_type)
        if found is None:
            raise _has_no_model(fe_type)
        return found.model.be_type or found if isinstance(found, ModelledType) else found

    def mlir_convert(self, value: Any, wanted: Any) -> Any:
        """A number, or a vector of them, with another dtype."""
        return conversions.convert(self.tracer, self.operand(value), self.get_mlir_type(wanted))

    def lower_overload_call(self, target: Variable, function: Any, args: Iterable[Variable]) -> None:
        """Store what a func, a jitable or an overloaded function gives."""
        result = calls.call(self.tracer, function, *(variable.item for variable in args))
        wanted = as_value_type(target.type)
        target.item = result if wanted is None else conversions.convert(self.tracer, result, wanted)

    # What the dialects are built on.

    def emit(self, *args: Any, **kwargs: Any) -> Op:
        if self.region.is_closed:
            raise CodegenError("this block has already yielded, so no op can follow")
        op = super().emit(*args, **kwargs)
        self.block.visible.update(op.results)
        return op

    def operand(self, value: Any) -> Item:
        """A value that an op is about to use."""
        if isinstance(value, Variable):
            raise CodegenError("this is a variable, and not a value. Read it with `builder.load_var`")
        item = value.result if isinstance(value, Operation) else value
        if not all(isinstance(part, Constant | Argument) or part in self.block.visible for part in scalars(item)):
            raise CodegenError("this value is not visible here. A branch or a loop must yield what is used after it")
        return item

    def conform(self, value: Any, wanted: Any) -> Item:
        """`value`, which must have the type `wanted` but for the signs of its integers."""
        item = self.operand(value)
        if isinstance(wanted, tuple) and isinstance(item, list | tuple) and len(item) == len(wanted):
            return tuple(map(self.conform, item, wanted))
        if (held := as_value_type(wanted)) is None:  # a tensor or a static value can only be handed on
            if type_of(self.tracer, item) == wanted:
                return item
            if not isinstance(wanted, tuple | Array | Literal):
                raise _has_no_model(wanted)
        elif getattr(item, "type", None) is held:
            return item
        if isinstance(held, ModelledType) and (be_type := held.model.be_type) is not None:
            inner = self.conform(item, be_type)
            return StructValue(held, dict(inner.members) if isinstance(be_type, StructType) else {"value": inner})
        match held, item:
            case Integer(), Value(type=Integer()) if item.dtype.bitwidth == held.bitwidth:
                return self.cast(item, held)
            case MatrixType(), MatrixValue() if item.shape == held.shape:
                return MatrixValue(held.shape, held.dtype, [self.conform(entry, held.dtype) for entry in item.entries])
            case StructType(), StructValue() if len(item.members) == len(held.members):
                members = map(self.conform, item.members.values(), held.members.values())
                return StructValue(held, dict(zip(held.members, members, strict=True)))
        advice = (
            ". Make one with `arith.constant`" if isinstance(held, Scalar) and isinstance(item, int | float) else ""
        )
        raise CodegenError(f"expected a value of type {wanted}, not {describe(item)}{advice}")

    def new_block(self, argument_types: Sequence[Scalar], yields: Sequence[ValueType]) -> Block:
        """The region of an op that is about to be emitted."""
        region = Region(argument_types)
        self.inner_blocks.append(Block(region, {*self.block.visible, *region.arguments}, yields, self.authors_line()))
        return self.inner_blocks[-1]

    def authors_line(self) -> Location | None:
        """The line of the code generator that is running, called from the kernel's."""
        return self.locate((frame, frame.f_lasti) for frame, _ in traceback.walk_stack(None))

    def locate(self, frames: Iterable[tuple[FrameType, int]]) -> Location | None:
        """The first of these instructions that is not lanewise's own."""
        for frame, offset in frames:
            module = str(frame.f_globals.get("__name__"))
            if frame.f_code is generate.__code__:
                break
            if not host.is_fixed(module) and module != "contextlib":
                code = frame.f_code
                line, last, column, end = next(itertools.islice(code.co_positions(), offset // 2, None))
                end = end if last == line else None
                return Location(code.co_filename, line or 0, column or 0, end, code.co_name, caller=self.location)
        return self.location

    def close_blocks(self) -> None:
        for block in self.inner_blocks:
            if block.region.is_closed:
                continue
            if block.yields:
                error = CodegenError(f"a block of this op does not end in `scf.yield_` with {list(block.yields)}")
                diagnostics.blame(error, block.location)
                raise error
            block.region.ops.append(Op(ops.YIELD, location=self.location))


def _has_no_model(fe_type: Any) -> CodegenError:
    if isinstance(fe_type, FunctionType):
        return CodegenError("expected a type, not a function. Call it, as in `T.f32()`")
    return CodegenError(f"{fe_type} has no values at run time. `register_model` gives a new type some")


def as_held(item: Item) -> Any:
    """A value as a code generator sees it."""
    if isinstance(item, StructValue) and isinstance(item.type, ModelledType) and (be_type := item.type.model.be_type):
        return StructValue(be_type, item.members) if isinstance(be_type, StructType) else item.members["value"]
    return tuple(map(as_held, item)) if type(item) is tuple else unwrap(item)


def generate(tracer: Tracer, inputs: Item, run: Callable[[CodeBuilder], Item]) -> Item:
    """What `run` returns, given the builder that the dialects then use. An error points at the author's line."""
    outer, builder = tracer.builder, CodeBuilder(tracer, inputs)
    tracer.builder, token = builder, _active.set(builder)
    try:
        result = run(builder)
        builder.close_blocks()
    except Exception as error:
        raise _reported(builder, error) from (None if isinstance(error, CodegenError) else error)
    finally:
        tracer.builder = outer
        _active.reset(token)
    return result


def _reported(builder: CodeBuilder, error: Exception) -> CodegenError:
    steps, step = [], error.__traceback__
    while step is not None:
        steps.append((step.tb_frame, step.tb_lasti))
        step = step.tb_next
    if isinstance(error, AttributeError) and isinstance(error.obj, Variable | CodeBuilder):
        error = CodegenError(f"{error}. {_PROTOCOL}")  # classic Numba's has as many parameters, with other meanings
    elif not isinstance(error, CodegenError):
        error = CodegenError(str(error) if isinstance(error, KernelTypeError) else f"{type(error).__name__}: {error}")
    diagnostics.blame(error, builder.locate(reversed(steps)))
    return error


def result_of(target: Variable, codegen: Callable[..., Any]) -> Item:
    if target.item is None and target.type is not none:
        raise CodegenError(
            f"`{codegen.__name__}` at {codegen.__code__.co_filename}:{codegen.__code__.co_firstlineno} "
            f"must give {target.type or 'a value'} with `builder.store_var(target, value)`"
        )
    return target.item
