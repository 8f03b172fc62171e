"""The loads, stores and atomics of a gang. Whatever idle lanes touch is in bounds, and they change nothing."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from lanewise.ir import ops
from lanewise.ir.builder import extent_value
from lanewise.ir.memory import NARROW_BYTES
from lanewise.ir.nodes import Op
from lanewise.passes.aliasing import Storage, storage
from lanewise.targets.cpu import transpose
from lanewise.targets.cpu.costs import needs_prefetch
from lanewise.targets.cpu.gang import Gang
from lanewise.targets.cpu.interleaved import Interleaver
from lanewise.targets.cpu.lanes import UNIFORM, VARYING, Stride
from lanewise.targets.cpu.machine import CACHE_LINE
from lanewise.targets.cpu.runs import RUN_BYTES, Run
from lanewise.targets.llvm.addressing import Address, Term
from lanewise.targets.llvm.arithmetic import Arithmetic, stored_type
from lanewise.targets.llvm.text import Operand, vector_type
from lanewise.types.scalars import Integer, i32, i64, u1, u8

_MIN_PREFETCH_BYTES = 1024
_MAX_DENSE_STEP = 4  # elements from one lane's record to the next, for them to be cut from one wide access


class GangMemory:
    def __init__(self, gang: Gang, runs: Mapping[Op, Run], exclusive: Mapping[Storage, Operand], loop: Op):
        self.gang = gang
        self.code = gang.code
        self.emitter = gang.emitter
        self.runs = runs
        self.exclusive = exclusive  # whether this thread has an accumulated storage to itself
        self.used = loop.body.uses()
        self.is_edge = loop.attribute.is_edge  # then it seldom runs, and less code is worth more than speed
        self.prefetches = needs_prefetch(loop.body) and not self.is_edge
        self.interleaver = Interleaver(gang, {} if loop.attribute.tail is ops.Tail.MASKED else runs, loop.body)

    def is_private(self, access: Op) -> bool:
        """Whether each lane has its own copy of the memory. The copies of one scalar lie side by side."""
        return not self.gang.lanes.is_uniform(access.operands[0])

    def stride(self, access: Op) -> Stride:
        stride = self.gang.lanes.byte_stride(Address.of(access))
        if self.is_private(access):
            return access.operands[0].dtype.nbytes if stride == UNIFORM else VARYING
        return stride

    def allocate(self, op: Op) -> None:
        local = op.result.memref
        type = f"[{local.size * self.gang.width} x {stored_type(local.dtype)}]"
        self.emitter.bases[op.result] = self.code.stack(type, self.gang.machine.vector_bytes)

    def load(self, op: Op) -> None:
        run = self.runs.get(op) or Run([op], op)
        self.interleaver.load(op, self.first_pointer)
        if op is run.anchor:
            self.prefetch(op)
            for member, field in zip(run.slots, self.load_fields(run), strict=False):
                if member:
                    self.gang.define_loaded(member.result, field)

    def store(self, op: Op) -> None:
        run, value = self.runs.get(op) or Run([op], op), op.operands[-1]
        if self.stride(op) == UNIFORM:  # the lanes race, and any may win
            self.emitter.store(
                value.dtype, self.gang.lane_of(value, self.gang.first_active()), self.emitter.pointer(op)
            )
        elif op in self.interleaver.stores:
            self.interleaver.store(op, self.first_pointer(run.first))
        elif op is run.anchor:
            self.prefetch(op)
            fields = [self.gang.stored(member.operands[-1]) for member in run.slots if member]
            self.store_fields(run.first, [self.code.convert("bitcast", field, fields[0].type) for field in fields])

    def prefetch(self, access: Op) -> None:
        """Ask for what a later gang will touch."""
        code, stride, address = self.code, self.stride(access), Address.of(access)
        if not (self.prefetches and stride and 0 < stride <= 2 * CACHE_LINE) or self.is_private(access):
            return
        span = stride * self.gang.width

        def fetch_next() -> None:
            first = self.first_pointer(access)
            for offset in range(0, span, CACHE_LINE):
                line = code.offset(first, max(span, _MIN_PREFETCH_BYTES) + offset)
                code.call("void", "llvm.prefetch", line, "i32 0", "i32 3", "i32 1")

        self.gang.remember(("prefetch", storage(address.memref), address.terms), fetch_next)

    # Addresses.

    def address(self, access: Op) -> Address:
        address = Address.of(access)
        if not self.is_private(access):
            return address
        width = self.gang.width
        terms = tuple((index, stride * width) for index, stride in address.terms if isinstance(stride, int))
        return Address(address.memref, terms, address.displacement * width)

    def first_pointer(self, access: Op) -> Operand:
        """Lane 0's, where the address is strided."""
        memref, terms, displacement = self.address(access)
        return self.code.offset(self.emitter.advance(memref, terms), displacement)

    def pointers(self, access: Op) -> list[Operand]:
        """One for each lane, and safe for the idle ones too."""
        gang, code, stride = self.gang, self.code, self.stride(access)
        if stride is not VARYING and gang.is_full:
            first = self.first_pointer(access)
            return [code.offset(first, lane * stride) for lane in range(gang.width)]
        start, terms, scale = self.split_address(access)

        # Index 0 is as safe to load as an active lane's and quicker to get, unless a constant was taken out of it.
        varying = [index for index in access.indices if not gang.lanes.is_uniform(index)]
        zeroes = access.kind is ops.LOAD and varying == [index for index, _ in terms]

        def extract_offsets() -> list[Operand]:
            offsets = self.offsets(access, terms)
            if zeroes:
                offsets = gang.blend(offsets, Operand(offsets.type, "zeroinitializer"))
            else:
                offsets = gang.with_idle_as_first_active(offsets)
            return gang.widened_lanes(offsets)

        offsets = gang.remember(
            (terms, self.offset_type(access), self.is_private(access), zeroes and not gang.is_full), extract_offsets
        )
        return [code.element_pointer(start, scale, offset) for offset in offsets]

    def split_address(self, access: Op) -> tuple[Operand, tuple[Term, ...], int]:
        """The part that the lanes share, the other terms, and the bytes that those count in."""
        memref, terms, displacement = self.address(access)
        shared = [term for term in terms if self.gang.lanes.is_uniform(term[0])]
        others = [term for term in terms if term not in shared]
        sizes = [size if isinstance(size, int) else 1 for _, size in others]
        scale = memref.dtype.nbytes if self.is_private(access) else math.gcd(8, *sizes)
        start = self.gang.remember((storage(memref), *shared), lambda: self.emitter.advance(memref, shared))
        scaled = tuple((index, size // scale if isinstance(size, int) else size) for index, size in others)
        return self.code.offset(start, displacement), scaled, scale

    def offset_type(self, access: Op) -> Integer:
        view = access.operands[0].memref
        fits = not (view.buffer and view.buffer.wide) and abs(Address.of(access).displacement) < NARROW_BYTES
        return i32 if fits else i64

    def offsets(self, access: Op, terms: Sequence[Term]) -> Operand:
        gang, dtype = self.gang, self.offset_type(access)
        total = gang.steps(dtype.name, 1 if self.is_private(access) else 0)
        for index, size in terms:
            indices = gang.arithmetic.convert(ops.CAST, index.dtype, dtype, gang.vector(index))
            total = self.code.binary(
                "add", total, self.code.binary("mul", indices, gang.vector(extent_value(size, dtype)))
            )
        return total

    # Loads and stores.

    def dense_step(self, access: Op) -> int:
        """The elements from one lane's address to the next, if they are few, and otherwise 0."""
        step, rest = divmod(self.stride(access) or 0, access.operands[0].dtype.nbytes)
        return step if not rest and -1 <= step <= _MAX_DENSE_STEP else 0

    def load_fields(self, run: Run) -> list[Operand]:
        gang, code, access, count = self.gang, self.code, run.first, len(run.slots)
        dtype, width, step = access.operands[0].dtype, gang.width, self.dense_step(access)
        element = stored_type(dtype)
        type = vector_type(element, width)
        if step and (gang.is_full or self.is_private(access)) and count <= abs(step):
            if step == -1:
                backwards = code.load(type, code.offset(self.first_pointer(access), (1 - width) * dtype.nbytes))
                return [code.shuffle(backwards, None, range(width - 1, -1, -1))]
            if dtype.nbytes * count <= RUN_BYTES // 2:  # longer records transpose better
                flat = code.load(vector_type(element, (width - 1) * step + count), self.first_pointer(access))
                return transpose.deinterleave(code, flat, width, count, step)
        if step != 1 or count > 1:
            return self.load_records(access, count)
        pointer = self.first_pointer(access)
        if gang.machine.can_mask_memory(dtype.nbytes):
            mask = gang.arithmetic.as_bits(gang.mask)
            return [code.call(type, "llvm.masked.load", f"ptr align 1 {pointer.name}", mask, f"{type} zeroinitializer")]
        loaded = code.variable(Operand(type, "zeroinitializer"))
        for all_active in gang.cases(gang.all_active()):
            code.write(loaded, code.load(type, pointer) if all_active else self.load_records(access, 1)[0])
        return [code.read(loaded)]

    def load_records(self, access: Op, count: int) -> list[Operand]:
        if count == 1 and self.gang.machine.can_gather(access.operands[0].dtype.nbytes):
            return [self.gather(access)]
        view, padded = access.operands[0].memref, transpose.padded_length(count)
        type = vector_type(stored_type(view.dtype), padded if view.buffer and view.buffer.padded else count)
        records = [
            transpose.resize(self.code, self.code.load(type, pointer), padded) for pointer in self.pointers(access)
        ]
        return transpose.to_fields(self.code, records, view.dtype.nbytes)

    def gather(self, access: Op) -> Operand:
        gang, code = self.gang, self.code
        start, terms, scale = self.split_address(access)
        pointers = code.element_pointer(start, scale, self.offsets(access, terms))
        type, mask = vector_type(stored_type(access.operands[0].dtype), gang.width), gang.arithmetic.as_bits(gang.mask)
        return code.call(type, "llvm.masked.gather", pointers, mask, f"{type} zeroinitializer")

    def store_fields(self, access: Op, fields: Sequence[Operand]) -> None:
        gang, code, dtype, step = self.gang, self.code, access.operands[0].dtype, self.dense_step(access)
        is_dense = step == len(fields) and (gang.is_full or step == 1)
        if not is_dense:
            return self.store_records(access, fields)
        pointer, flat = self.first_pointer(access), fields[0] if step == 1 else transpose.interleave(code, fields)
        if self.is_private(access):
            return code.store(gang.blend(flat, code.load(flat.type, pointer)), pointer)
        if gang.is_full:
            return code.store(flat, pointer)
        mask = gang.arithmetic.as_bits(gang.mask)
        # Without mask registers a masked store is slow enough to be worth a branch.
        for all_active in (
            (False,) if gang.machine.has_mask_registers or self.is_edge else gang.cases(gang.all_active())
        ):
            if all_active:
                code.store(flat, pointer)
            elif gang.machine.can_mask_memory(dtype.nbytes):
                code.call("void", "llvm.masked.store", flat, f"ptr align 1 {pointer.name}", mask)
            else:
                self.store_records(access, fields)

    def store_records(self, access: Op, fields: Sequence[Operand]) -> None:
        filled = [self.gang.with_idle_as_first_active(field) for field in fields]
        for pointer, record in self.scatter(access, filled):
            self.code.store(record, pointer)

    def scatter(self, access: Op, fields: Sequence[Operand]) -> list[tuple[Operand, Operand]]:
        """Each lane's pointer and record."""
        records = transpose.to_records(self.code, transpose.pad(fields), access.operands[0].dtype.nbytes)
        exact = [transpose.resize(self.code, record, len(fields)) for record in records]
        return list(zip(self.pointers(access), exact, strict=True))

    # Atomics.

    def atomic(self, op: Op) -> None:
        reduces = op.kind is ops.ATOMIC and op.attribute is not None
        reorderable = op.result not in self.used or (isinstance(op.result.type, Integer) and op.result.type is not u1)
        exclusive, run = self.exclusive.get(storage(op.operands[0])), self.runs.get(op) or Run([op], op)
        if reduces and reorderable and self.stride(op) == UNIFORM:
            self.combine_lanes(op)
        elif exclusive is None:
            self.lane_by_lane(op)
        elif op is run.anchor:
            members = [member for member in run.slots if member]
            if self.dense_step(op) != 1 or len(members) > 1:
                self.pointers(run.first)  # before the branch, so that the next run can reuse the offsets
            for is_exclusive in self.gang.cases(exclusive, likely=True):
                if is_exclusive:
                    self.accumulate(run, members)
                else:
                    for member in members:
                        self.lane_by_lane(member)

    def combine_lanes(self, op: Op) -> None:
        """One atomic for all the lanes, which then see what they would have seen in turn."""
        gang, code, kind, dtype = self.gang, self.code, op.attribute, op.result.dtype
        arithmetic, width = gang.arithmetic, gang.width
        terms = gang.with_idle_as_identity(op.operands[-1], kind)
        old = self.emitter.atomic(op, self.emitter.pointer(op), arithmetic.reduce(kind, dtype, terms))
        if op.result in self.used:

            def shifted(vector: Operand, by: int) -> Operand:
                return code.shuffle(arithmetic.identity(kind, dtype), vector, range(width - by, 2 * width - by))

            earlier = shifted(terms, 1)
            for level in range(width.bit_length() - 1):
                earlier = arithmetic.apply(kind, dtype, earlier, shifted(earlier, 1 << level))
            self.emitter.values[op.result] = arithmetic.apply(kind, dtype, arithmetic.broadcast(old), earlier)

    def lane_by_lane(self, op: Op) -> None:
        gang, code, dtype = self.gang, self.code, op.result.dtype
        start, terms, scale = self.split_address(op)
        offsets = self.offsets(op, terms)

        def update(lane: Operand) -> list[Operand]:
            pointer = code.element_pointer(start, scale, code.extract(offsets, lane))
            operands = [gang.lane_of(value, lane) for value in op.operands[1 + len(op.indices) :]]
            return [self.emitter.scalars.to_memory(self.emitter.shared_atomic(op, pointer, *operands), dtype)]

        gang.lane_by_lane([op.result] if op.result in self.used else [], update)

    def accumulate(self, run: Run, members: Sequence[Op]) -> None:
        """Update memory that no other thread can reach. Lanes may still collide, so they take turns."""
        gang, code, kind, dtype = self.gang, self.code, run.first.attribute, run.first.result.dtype
        terms = [gang.with_idle_as_identity(member.operands[-1], kind) for member in members]
        fields = [gang.arithmetic.to_memory(term, dtype) for term in terms]
        dtype = u8 if dtype is u1 else dtype
        if self.dense_step(run.first) == len(fields) == 1:
            (old,) = self.load_fields(run)
            return self.store_fields(run.first, [gang.arithmetic.apply(kind, dtype, old, fields[0])])
        buffer = run.first.operands[0].memref.buffer
        if len(fields) == 3 and buffer and buffer.padded and buffer.itemsize == dtype.nbytes:
            fields.append(gang.arithmetic.identity(kind, dtype))  # one access, where three scalars take two
        for pointer, record in self.scatter(run.first, fields):
            code.store(
                Arithmetic(code, len(fields)).apply(kind, dtype, code.load(record.type, pointer), record), pointer
            )
