"""Lets each thread accumulate into a copy of its own, where a loop does nothing else to a tensor."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from lanewise.ir import ops
from lanewise.ir.builder import extent_value
from lanewise.ir.nodes import Elementwise, Op, Region, Value
from lanewise.passes.aliasing import Aliasing, Storage, storage
from lanewise.passes.atomics import is_accumulation
from lanewise.targets.cpu.costs import expected_trips
from lanewise.targets.cpu.machine import Machine
from lanewise.targets.cpu.support import COPY_HEADER_BYTES
from lanewise.targets.llvm.arithmetic import Arithmetic, bits_type
from lanewise.targets.llvm.emitter import Emitter
from lanewise.targets.llvm.text import TRUE, FunctionText, Operand, vector_type, word
from lanewise.types.scalars import Scalar, i64, u1, u8

_MAX_UPDATES_WITH_ATOMICS = 16
_MERGE_BYTES = 1 << 15  # of one chunk of a merge
# Fields of %copies.
_TARGET, _BYTES, _MEMORY, _DISTANCE, _THREADS, _IS_EXCLUSIVE = (
    (0, "ptr"),
    (1, "i64"),
    (3, "ptr"),
    (4, "i64"),
    (5, "i64"),
    (6, "i1"),
)


def find_accumulated(loop: Op, aliasing: Aliasing) -> Iterator[tuple[Value, Elementwise, int]]:
    """Each memory that can have private copies, with the kind of its updates and their number in one iteration."""
    accesses: dict[Storage, list[Op]] = {}
    for op in loop.body.walk():
        if op.kind.accesses:
            accesses.setdefault(storage(op.operands[0]), []).append(op)
    used, counts = loop.body.uses(), _count_atomics(loop.body)
    for key, updates in accesses.items():
        memref, kind = updates[0].operands[0], updates[0].attribute
        if (
            all(is_accumulation(op, used) and op.attribute is kind and op.result.type is memref.dtype for op in updates)
            and all(_is_plain_array(op.operands[0]) for op in updates)
            and all(
                aliasing.separate(memref, others[0].operands[0])
                for others in accesses.values()
                if others is not updates
            )
        ):
            yield memref, kind, counts[key]


def _count_atomics(region: Region, trips: float = 1) -> Counter[Storage]:
    counts: Counter[Storage] = Counter()
    for op in region.ops:
        if op.kind is ops.ATOMIC:
            counts[storage(op.operands[0])] += min(round(trips), 1 << 16)
        for inner in op.regions:
            counts.update(_count_atomics(inner, trips * expected_trips(op)))
    return counts


def _is_plain_array(memref: Value) -> bool:
    """Whether all the bytes of its storage can be merged as scalars of its type."""
    view = memref.memref
    return view.buffer is None or (
        view.buffer.dense and view.buffer.itemsize % view.dtype.nbytes == view.offset % view.dtype.nbytes == 0
    )


class PrivateCopies:
    """The code for one PRIVATIZE op."""

    def __init__(self, op: Op, loop: Op) -> None:
        # With many updates in an iteration copies nearly always pay, and code for atomics takes long to compile.
        self.has_atomics = sum(inner.kind is ops.ATOMIC for inner in loop.walk()) <= _MAX_UPDATES_WITH_ATOMICS
        self.memref, self.updates = op.operands
        self.kind: Elementwise = op.attribute
        self.dtype: Scalar = u8 if self.memref.dtype is u1 else self.memref.dtype
        identity = self.memref.dtype.numpy.type(ops.identity(self.kind, self.memref.dtype))
        self.identity_bits = int(identity.view(f"u{self.dtype.nbytes}"))

    def open(self, emitter: Emitter, threads: Operand) -> tuple[Operand, Operand]:
        """Decide whether there will be copies. Returns the record of that, and how many of the threads may run."""
        code, view = emitter.code, self.memref.memref
        size = word(view.buffer.itemsize if view.buffer else view.size * view.dtype.nbytes)
        for extent in view.buffer.shape if view.buffer else ():
            size = code.binary("mul", size, emitter.operand(extent_value(extent, i64)))
        fill = word(sum(self.identity_bits << shift for shift in range(0, 64, self.dtype.bitwidth)))
        record, target = code.stack("%copies"), emitter.base(self.memref)
        updates, has_atomics = emitter.operand(self.updates), f"i1 {int(self.has_atomics)}"
        return record, code.call("i64", "lw.open_copies", record, target, size, fill, updates, threads, has_atomics)

    def claim(self, code: FunctionText, record: Operand, worker: Operand) -> tuple[Operand, Operand]:
        """The memory that a worker accumulates into, and whether no other thread does."""
        is_exclusive = _field(code, record, _IS_EXCLUSIVE) if self.has_atomics else TRUE
        return code.call("ptr", "lw.own_copy", record, worker), is_exclusive

    def close(self, code: FunctionText, record: Operand, launch: Operand, merge: str) -> Operand:
        """Merge and free the copies with the task named `merge`, and return its status."""
        memory = _field(code, record, _MEMORY)
        size = code.select(
            code.compare("icmp ne", memory, Operand("ptr", "null")), _field(code, record, _BYTES), word(0)
        )
        chunks = code.binary("udiv", code.binary("add", size, _MERGE_BYTES - 1), _MERGE_BYTES)
        threads = code.call("i64", "lw.threads", chunks, _field(code, record, _THREADS))
        status = code.call("i32", "lw.run", launch, f"ptr @{merge}", record, chunks, threads)
        code.call("void", "free", memory)
        return status

    def write_merge(self, code: FunctionText, record: Operand, chunk: Operand, machine: Machine) -> None:
        target, memory, distance = (_field(code, record, field) for field in (_TARGET, _MEMORY, _DISTANCE))
        start = code.binary("mul", chunk, _MERGE_BYTES)
        end = code.call("i64", "llvm.smin", code.binary("add", start, _MERGE_BYTES), _field(code, record, _BYTES))
        tail = code.binary("and", end, -machine.vector_bytes)
        with code.counting(word(0), code.binary("sub", _field(code, record, _THREADS), 1)) as position:
            header, unused = code.offset(memory, code.binary("mul", position, distance)), code.label()
            code.continue_if(code.load("i1", header), unused)
            copy = code.offset(header, COPY_HEADER_BYTES)
            for lower, upper, step in ((start, tail, machine.vector_bytes), (tail, end, self.dtype.nbytes)):
                with code.counting(lower, upper, step) as offset:
                    arithmetic = Arithmetic(code, step // self.dtype.nbytes)
                    self._merge(arithmetic, code.offset(target, offset), code.offset(copy, offset))
            code.start(unused)
        code.close("ret i32 0")

    def _merge(self, arithmetic: Arithmetic, target: Operand, copy: Operand) -> None:
        """Bytes that the copy has not touched stay exactly as they are: they may be members of another type."""
        code = arithmetic.code
        term, skip = code.load(arithmetic.type(self.dtype), copy), code.label()
        bits = code.convert("bitcast", term, vector_type(bits_type(self.dtype), arithmetic.width))
        is_touched = code.compare("icmp ne", bits, self.identity_bits)
        code.continue_if(code.compare("icmp ne", code.convert("bitcast", is_touched, f"i{arithmetic.width}"), 0), skip)
        old = code.load(term.type, target)
        code.store(code.select(is_touched, arithmetic.apply(self.kind, self.dtype, old, term), old), target)
        code.start(skip)


def _field(code: FunctionText, record: Operand, field: tuple[int, str]) -> Operand:
    position, type = field
    return code.load(type, code.value("ptr", f"getelementptr %copies, {record}, i32 0, i32 {position}"))
