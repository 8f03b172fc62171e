"""Emits the code that one thread runs, with its calls into the support code."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from lanewise.ir import ops
from lanewise.ir.dataflow import may_wait
from lanewise.ir.memory import WORD_BYTES
from lanewise.ir.nodes import Op, Region, Value
from lanewise.targets.cpu.foreign import emit_foreign
from lanewise.targets.cpu.partial_totals import TotalKeeper, find_partial_totals
from lanewise.targets.cpu.reports import Site
from lanewise.targets.cpu.tasks import emit_threaded_loop
from lanewise.targets.llvm.arithmetic import stored_type
from lanewise.targets.llvm.text import FunctionText, Operand, word

if TYPE_CHECKING:
    from lanewise.targets.cpu.module import Module


class ThreadEmitter(TotalKeeper):
    """Emits a function that returns 0, or 1 once the launch holds an exception."""

    def __init__(self, module: Module, code: FunctionText, launch: Operand, table: Operand) -> None:
        super().__init__(code, table, module.machine, module.aliasing)
        self.module = module
        self.launch = launch
        self.record = Operand("ptr", "%record")
        self.record_bytes = 0
        self.privatised: list[Op] = []  # for the next threaded loop
        self.rules |= {
            ops.ASSERT: self.emit_assert,
            ops.PRINT: self.emit_print,
            ops.PURE_CALL: self.emit_pure_call,
            ops.FOREIGN: lambda op: emit_foreign(self, op, module.foreign_calls),
            ops.PRIVATIZE: lambda op: self.privatised.append(op),
            ops.PARALLEL: lambda op: self.emit_lanes(op) if op.attribute.lanes else emit_threaded_loop(self, op),
        }

    def emit_body(self, body: Region, results: Operand) -> None:
        code = self.code

        def finish(values: Sequence[Value]) -> None:
            for position, value in enumerate(values):
                self.store(value.dtype, self.operand(value), code.offset(results, position * WORD_BYTES))
            code.close("ret i32 0")

        self.partial = find_partial_totals(body)
        self.emit_region(body, finish)
        code.start("report")
        code.call("i32", "lw.report", self.launch, self.record)
        code.start("failed")
        code.close("ret i32 1")
        code.prologue.append(f"{self.record.name} = alloca [{self.record_bytes} x i8]")

    def stop_if_failed(self, status: Operand) -> None:
        self.code.continue_if(self.code.compare("icmp eq", status, 0), "failed", likely=True)

    def begin_iteration(self, loop: Op) -> None:
        if may_wait(loop):  # the thread that holds the lock may have failed
            self.stop_if_failed(self.code.call("i32", "lw.has_failed", self.launch))

    def emit_pure_call(self, op: Op) -> None:
        """Each active lane calls the one scalar copy of the function."""
        code, gang, name = self.code, self.gang, self.module.outlined(op.attribute)
        words = code.stack(f"[{len(op.results)} x i64]")

        def call(arguments: Iterable[Operand]) -> list[Operand]:
            code.call("i32", name, words, *arguments)
            return [
                code.load(stored_type(result.dtype), code.offset(words, i * WORD_BYTES))
                for i, result in enumerate(op.results)
            ]

        if gang is None or all(map(gang.lanes.is_uniform, op.operands)):
            for result, stored in zip(op.results, call(map(self.operand, op.operands)), strict=True):
                self.values[result] = self.scalars.from_memory(stored, result.dtype)
        else:
            gang.lane_by_lane(op.results, lambda lane: call([gang.lane_of(value, lane) for value in op.operands]))

    def shared_atomic(self, op: Op, pointer: Operand, *operands: Operand) -> Operand:
        """An atomic instruction can fault on a cell that is not aligned, so such a cell is updated under a lock."""
        code, dtype, buffer = self.code, op.result.dtype, op.operands[0].memref.buffer
        if buffer is None or buffer.aligned:
            return super().shared_atomic(op, pointer, *operands)
        old = code.variable(self.scalars.constant(dtype, 0))
        excess = code.binary("and", code.convert("ptrtoint", pointer, "i64"), dtype.nbytes - 1)
        for is_aligned in code.cases(code.compare("icmp eq", excess, 0), likely=True):
            update = super().shared_atomic if is_aligned else self.locked_atomic
            code.write(old, update(op, pointer, *operands))
        return code.read(old)

    def locked_atomic(self, op: Op, pointer: Operand, *operands: Operand) -> Operand:
        """The instruction works on an aligned copy of the cell."""
        code, dtype = self.code, op.result.dtype
        copy = code.stack(stored_type(dtype))
        code.call("void", "lw.lock_cells")
        self.store(dtype, self.load(dtype, pointer), copy)
        old = super().shared_atomic(op, copy, *operands)
        self.store(dtype, self.load(dtype, copy), pointer)
        code.call("void", "lw.unlock_cells")
        return old

    # Reports.

    def write_record(self, op: Op, numbers: Sequence[Value], mask: Operand | None) -> None:
        """With no mask, the numbers are scalars."""
        code, gang = self.code, self.gang if mask else None
        lanes = gang.bits(mask) if gang and mask else word(1)
        site = Site(op.attribute, op.location, tuple(value.dtype for value in numbers), gang.width if gang else 1)
        code.store(word(len(self.module.sites)), self.record)
        code.store(code.convert("zext", lanes, "i64"), code.offset(self.record, WORD_BYTES))
        for position, value in enumerate(numbers):
            stored = gang.stored(value) if gang else self.scalars.to_memory(self.operand(value), value.dtype)
            code.store(stored, code.offset(self.record, site.offset(position)))
        self.module.sites.append(site)
        self.record_bytes = max(self.record_bytes, site.record_bytes)

    def emit_assert(self, op: Op) -> None:
        code, gang, (condition, *numbers) = self.code, self.gang, op.operands
        if gang and not all(map(gang.lanes.is_uniform, op.operands)):
            failing = code.binary("and", gang.mask, gang.arithmetic.logical_not(gang.vector(condition)))
            holds = self.scalars.logical_not(gang.any(failing))
        else:
            failing, holds = None, self.operand(condition)
        with code.unless(holds):
            self.write_record(op, numbers, failing)
            code.jump("report")

    def emit_print(self, op: Op) -> None:
        self.write_record(op, op.operands, self.gang.mask if self.gang else None)
        self.stop_if_failed(self.code.call("i32", "lw.report", self.launch, self.record))
