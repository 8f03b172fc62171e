"""MLIR's `scf` dialect: branches and loops. Fill their blocks under `with ir.InsertionPoint(block)`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from lanewise.dialects import operands
from lanewise.dialects.ir import InsertionPoint
from lanewise.errors import KernelAssertionError
from lanewise.extending.codegen import CodegenError, Operation, current_builder
from lanewise.frontend import conversions
from lanewise.frontend.values import Item, MatrixValue, StructValue, describe, scalars, with_scalars
from lanewise.ir import ops
from lanewise.ir.messages import Message
from lanewise.ir.nodes import Value, constant
from lanewise.types import Integer, i64


class IfOp(Operation):
    def __init__(
        self, cond: Any, results_: Sequence[Any] = (), *, has_else: bool = False, hasElse: bool = False
    ) -> None:
        """`else_block` always exists, so MLIR's two spellings of asking for it change nothing."""
        builder, test = current_builder(), operands.condition("scf.IfOp", cond)
        types = [builder.get_mlir_type(spelling) for spelling in results_]
        self.then_block, self.else_block = builder.new_block((), types), builder.new_block((), types)
        pattern = [conversions.zero(builder.tracer, wanted) for wanted in types]
        regions = self.then_block.region, self.else_block.region
        op = builder.emit(ops.IF, (test,), [value.type for value in scalars(pattern)], regions=regions)
        super().__init__(with_scalars(pattern, op.results))


class ForOp(Operation):
    def __init__(self, lower_bound: Any, upper_bound: Any, step: Any, iter_args: Sequence[Any] | None = None) -> None:
        builder, initial = current_builder(), [_carried(value) for value in iter_args or ()]
        bounds = lower_bound, upper_bound, step
        given = [operands.scalar("scf.ForOp", bound, Integer) for bound in bounds if not isinstance(bound, int)]
        dtype = operands.alike("scf.ForOp", given)[0].dtype if given else i64
        lower, upper, stride = (operands.index("scf.ForOp", bound) for bound in bounds)
        is_positive = builder.apply(ops.LT, constant(i64, 0), stride)
        message = Message(("the step of `scf.for` must be positive",), KernelAssertionError)
        builder.emit(ops.ASSERT, (is_positive,), attribute=message)
        trips = builder.apply(ops.NEG, builder.apply(ops.FLOOR_DIV, builder.apply(ops.SUB, lower, upper), stride))

        carried = [value.dtype for value in scalars(initial)]
        self.body = builder.new_block([i64, *carried], [item.type for item in initial])
        counter, *inner = self.body.region.arguments
        self.inner_iter_args = with_scalars(initial, inner)
        with InsertionPoint(self.body):
            position = builder.apply(ops.ADD, lower, builder.apply(ops.MUL, counter, stride))
            self.induction_variable = builder.cast(position, dtype)
        op = builder.emit(ops.FOR, (constant(i64, 0), trips, *scalars(initial)), carried, regions=(self.body.region,))
        super().__init__(with_scalars(initial, op.results))


def _carried(value: Any) -> Item:
    if not isinstance(item := current_builder().operand(value), Value | MatrixValue | StructValue):
        raise CodegenError(f"a loop carries values of the IR, not {describe(item)}")
    return item


def for_(start: Any, stop: Any = None, step: Any = 1, iter_args: Sequence[Any] | None = None) -> Iterator[Any]:
    """Use it as in `for i in scf.for_(n)`. With `iter_args` it gives the index, the carried values and the results."""
    loop = ForOp(0, start, step, iter_args) if stop is None else ForOp(start, stop, step, iter_args)
    with InsertionPoint(loop.body):
        if not iter_args:
            yield loop.induction_variable
        elif len(iter_args) == 1:
            yield loop.induction_variable, loop.inner_iter_args[0], loop.result
        else:
            yield loop.induction_variable, tuple(loop.inner_iter_args), tuple(loop.results)


def yield_(results_: Sequence[Any] = ()) -> None:
    """End a block. One that yields nothing need not say so."""
    builder = current_builder()
    if (wanted := builder.block.yields) is None:
        raise CodegenError("`scf.yield_` ends a block of an `IfOp` or a `ForOp`, but none is open")
    if len(results_) != len(wanted):
        raise CodegenError(f"this block must yield {len(wanted)} values, not {len(results_)}")
    builder.emit(ops.YIELD, scalars(list(map(builder.conform, results_, wanted))))


YieldOp = yield_
