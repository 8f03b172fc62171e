"""Emits a scheduled kernel as an LLVM module: an entry point, the serial code, and a task for each threaded loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lanewise.ir import ops
from lanewise.ir.memory import WORD_BYTES
from lanewise.ir.nodes import Argument, Constant, Function, Op, Region, Value
from lanewise.passes.aliasing import Aliasing, storage
from lanewise.passes.overlap import spans
from lanewise.targets.cpu.machine import Machine
from lanewise.targets.cpu.partial_totals import TotalKeeper
from lanewise.targets.cpu.private_copies import PrivateCopies
from lanewise.targets.cpu.reports import Site
from lanewise.targets.cpu.support import ENTRY, MAX_THREADS, OVERLAP_GROUP, REPORTER, declarations
from lanewise.targets.llvm.arithmetic import element_type, stored_type
from lanewise.targets.llvm.emitter import Emitter
from lanewise.targets.llvm.text import FunctionText, Operand, word
from lanewise.types.scalars import Float, f64

_LAUNCH, _TABLE, _RESULTS = Operand("ptr", "%launch"), Operand("ptr", "%table"), Operand("ptr", "%results")
_CONTEXT, _CHUNK, _WORKER = Operand("ptr", "%context"), Operand("i64", "%chunk"), Operand("i64", "%worker")
_ATTRIBUTES = 'nounwind "no-trapping-math"="true" "min-legal-vector-width"="512" "prefer-vector-width"="512"'


class Module:
    def __init__(self, kernel: Function, machine: Machine, aliasing: Aliasing) -> None:
        self.machine = machine
        self.aliasing = aliasing
        self.sites: list[Site] = []
        self.globals = [f"@{REPORTER} = external global i8"]
        self.functions: list[FunctionText] = []
        self._outlined: dict[Function, str] = {}
        main = _ThreadEmitter(self, self.new_function("main", _LAUNCH, _TABLE, _RESULTS), _LAUNCH, _TABLE)
        main.emit_body(kernel.body, _RESULTS)
        self._write_entry()  # last, when all that was assumed about overlap is known

    def __str__(self) -> str:
        return "\n".join([declarations(), *self.globals, *map(str, self.functions)])

    def new_function(self, name: str, *parameters: Operand, linkage: str = "internal") -> FunctionText:
        self.functions.append(FunctionText(f"{linkage} i32 @{name}({', '.join(map(str, parameters))}) {_ATTRIBUTES}"))
        return self.functions[-1]

    def new_task(self) -> tuple[str, FunctionText]:
        name = f"task{len(self.functions)}"
        return name, self.new_function(name, _CONTEXT, _CHUNK, _WORKER)

    def outlined(self, function: Function) -> str:
        """The name of the code for a function without effects, which takes a place for its results first."""
        if function not in self._outlined:
            name = self._outlined[function] = f"outlined{len(self.functions)}"
            parameters = {
                value: Operand(element_type(value.dtype), f"%p{i}") for i, value in enumerate(function.body.arguments)
            }
            nothing = Operand("ptr", "null")
            emitter = _ThreadEmitter(self, self.new_function(name, _RESULTS, *parameters.values()), nothing, nothing)
            emitter.values |= parameters
            emitter.emit_body(function.body, _RESULTS)
        return self._outlined[function]

    def _write_entry(self) -> None:
        code = self.new_function(ENTRY, _TABLE, _RESULTS, linkage="")
        if self.aliasing.assumed:
            with code.unless(code.compare("icmp eq", self._test_overlap(code), 0)):
                code.close("ret i32 1")
        record = code.stack("%launch")
        code.call("void", "lw.begin", record, _TABLE, f"ptr @{REPORTER}")
        code.call("i32", "main", record, _TABLE, _RESULTS)
        code.call("void", "lw.end", record)
        code.close("ret i32 0")

    def _test_overlap(self, code: FunctionText) -> Operand:
        function, pairs = spans(self.aliasing.assumed.values())
        masks: defaultdict[tuple[int, int], int] = defaultdict(int)
        for buffer, other in pairs:
            masks[buffer, other - other % OVERLAP_GROUP] |= 1 << other % OVERLAP_GROUP
        tests = ", ".join(f"i32 {buffer}, i32 {group}, i32 {mask}" for (buffer, group), mask in masks.items())
        self.globals.append(f"@overlap_tests = private constant [{3 * len(masks)} x i32] [{tests}]")
        count = len(function.body.terminator.operands)
        self.globals.append(f"@passed_spans = private global [{count} x i64] zeroinitializer")
        bounds = code.stack(f"[{count + OVERLAP_GROUP} x i64]")  # the last group is read whole
        emitter = Emitter(code, _TABLE)

        def store(values: Sequence[Value]) -> None:
            for position, value in enumerate(values):
                code.store(emitter.operand(value), code.offset(bounds, position * WORD_BYTES))

        emitter.emit_region(function.body, store)
        arguments = bounds, word(count // 2), "ptr @passed_spans", "ptr @overlap_tests", word(len(masks))
        return code.call("i32", "lw.overlaps", *arguments)


class _ThreadEmitter(TotalKeeper):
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
            ops.PRIVATIZE: lambda op: self.privatised.append(op),
            ops.PARALLEL: lambda op: self.emit_lanes(op) if op.attribute.lanes else self.emit_threads(op),
        }

    def emit_body(self, body: Region, results: Operand) -> None:
        code = self.code

        def finish(values: Sequence[Value]) -> None:
            for position, value in enumerate(values):
                self.store(value.dtype, self.operand(value), code.offset(results, position * WORD_BYTES))
            code.close("ret i32 0")

        self.keep_totals_of(body)
        self.emit_region(body, finish)
        code.start("report")
        code.call("i32", "lw.report", self.launch, self.record)
        code.start("failed")
        code.close("ret i32 1")
        code.prologue.append(f"{self.record.name} = alloca [{self.record_bytes} x i8]")

    def stop_if_failed(self, status: Operand) -> None:
        self.code.continue_if(self.code.compare("icmp eq", status, 0), "failed", likely=True)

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

    # Threads.

    def emit_threads(self, op: Op) -> None:
        code, chunks = self.code, self.operand(op.operands[1])
        privatised, self.privatised = [PrivateCopies(hint, op) for hint in self.privatised], []
        partials = Operand("ptr", "null")  # each chunk's reductions
        if op.results:
            size = code.binary("mul", code.binary("add", chunks, 1), len(op.results) * WORD_BYTES)
            partials = code.call("ptr", "lw.allocate", self.launch, size)
            code.continue_if(code.compare("icmp ne", partials, Operand("ptr", "null")), "failed", likely=True)
        threads = code.call("i64", "lw.threads", chunks, word(op.attribute.max_threads or MAX_THREADS))
        records = []
        for copies in privatised:
            record, threads = copies.open(self, threads)
            records.append(record)

        name, context = self.outline(op, partials, list(zip(privatised, records, strict=True)))
        status = code.call("i32", "lw.run", self.launch, f"ptr @{name}", context, chunks, threads)

        for copies, record in zip(privatised, records, strict=True):
            name, merge = self.module.new_task()
            copies.write_merge(merge, _CONTEXT, _CHUNK, self.machine)
            status = code.binary("or", status, copies.close(code, record, self.launch, name))
        if op.results:
            self.combine_partials(op, partials, chunks)
            code.call("void", "free", partials)
        self.stop_if_failed(status)

    def outline(
        self, op: Op, partials: Operand, privatised: list[tuple[PrivateCopies, Operand]]
    ) -> tuple[str, Operand]:
        """Make a task of the loop's body. Returns its name, and the context through which it gets what it needs."""
        inside = op.body.definitions()
        operands = (value for inner in op.body.walk() for value in inner.operands)
        captured = dict.fromkeys(
            value for value in operands if not isinstance(value, Constant | Argument) and value not in inside
        )
        name, code = self.module.new_task()
        size = 3 + len(captured) + len(privatised)
        context, offsets = self.code.stack(f"[{size} x i64]"), iter(range(0, size * WORD_BYTES, WORD_BYTES))

        def hand_over(operand: Operand) -> Operand:
            offset = next(offsets)
            self.code.store(operand, self.code.offset(context, offset))
            with code.in_prologue():
                return code.load(operand.type, code.offset(_CONTEXT, offset), 1, ", !invariant.load !{}")

        task = _ThreadEmitter(self.module, code, hand_over(self.launch), hand_over(self.table))
        for value in captured:
            if value in self.bases:
                task.bases[value] = hand_over(self.bases[value])
            else:
                task.values[value] = hand_over(self.operand(value))
        for copies, record in privatised:
            key = storage(copies.memref)
            task.bases[key], task.exclusive[key] = copies.claim(code, hand_over(record), _WORKER)
        task.set_index(op.body.arguments[0], _CHUNK)
        task.emit_body(
            op.body, code.offset(hand_over(partials), code.binary("mul", _CHUNK, len(op.results) * WORD_BYTES))
        )
        return name, context

    def combine_partials(self, op: Op, partials: Operand, chunks: Operand) -> None:
        """In the order of the chunks, and with floats in f64."""
        code, scalars = self.code, self.scalars
        for position, (kind, result) in enumerate(zip(op.attribute.reductions, op.results, strict=True)):
            dtype = f64 if isinstance(result.type, Float) else result.dtype
            total = code.variable(scalars.identity(kind, dtype))
            with code.counting(word(0), chunks) as chunk:
                slot = code.binary("add", code.binary("mul", chunk, len(op.results)), position)
                partial = self.load(result.dtype, code.offset(partials, code.binary("mul", slot, WORD_BYTES)))
                term = scalars.convert(ops.CAST, result.dtype, dtype, partial)
                code.write(total, scalars.apply(kind, dtype, code.read(total), term))
            self.values[result] = scalars.convert(ops.CAST, dtype, result.dtype, code.read(total))
