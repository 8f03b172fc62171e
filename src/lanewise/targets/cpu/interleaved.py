"""Computes on short vectors as they lie in memory, where each component is treated alike, as in `x[i] += dt * v[i]`.

The components then need not be transposed into lanes and back. Each is also emitted in the usual way, for any
other use that it has; LLVM drops those that have none.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise, Op, Region, Value
from lanewise.targets.cpu.gang import Gang
from lanewise.targets.cpu.halves import Halves, joined_in, split_from
from lanewise.targets.cpu.runs import Run
from lanewise.targets.llvm.addressing import Address
from lanewise.targets.llvm.arithmetic import element_type
from lanewise.targets.llvm.text import Operand, vector_type, word
from lanewise.types.scalars import u1, u16, u32

Record = tuple[Value, ...]  # the components that one lane has side by side

_MAX_REPEATED_OPS = 4  # that are cheaper to compute twice than their result is to transpose
_MAX_OPS = 200


class Interleaver:
    """Works on the outermost region of a gang whose lanes are all active."""

    def __init__(self, gang: Gang, runs: Mapping[Op, Run], body: Region) -> None:
        self.gang = gang
        self.runs = runs
        self.position = {op: position for position, op in enumerate(body.ops)}
        self.stores: dict[Op, Record] = {}  # by the anchors of their runs
        self.loads: dict[Op, list[Record]] = {}  # by the first load of each
        self.vectors: dict[Record, list[Operand]] = {}  # as many as a record has components
        self.recut: dict[Record, Record] = {}  # the same bytes, as words for halves or as halves for words
        self.glue: set[Op] = set()  # the ops that recutting replaces

        candidates = {}
        for op in body.ops:
            if op.kind is ops.STORE and (run := runs.get(op)) and op is run.anchor and self.is_dense(run.slots):
                stored = tuple(store.operands[-1] for store in run.slots if store)
                if self.collect(stored, found := dict[Record, None]()):
                    candidates[op] = stored, found
        computed = {value.op for _, found in candidates.values() for record in found for value in record if value.op}
        computed |= self.glue
        stores = {store for anchor in candidates for store in runs[anchor].slots}
        other_uses = {value for op in body.walk() if op not in computed and op not in stores for value in op.operands}
        for anchor, (stored, found) in candidates.items():
            if len(found) <= _MAX_REPEATED_OPS or all(map(other_uses.isdisjoint, found)):
                self.stores[anchor] = stored
                for record in (record for record in found if record[0].made_by(ops.LOAD)):
                    first = min((value.op for value in record if value.op), key=self.position.__getitem__)
                    self.loads.setdefault(first, []).append(record)

    def is_dense(self, accesses: list[Op | None]) -> bool:
        """Whether the accesses of all the lanes, in this order, cover consecutive bytes."""
        addresses = [Address.of(op) for op in accesses if op]
        first, dtype = addresses[0], addresses[0].memref.dtype
        expected = [first._replace(displacement=first.displacement + i * dtype.nbytes) for i in range(len(accesses))]
        is_packed = self.gang.lanes.byte_stride(first) == len(accesses) * dtype.nbytes
        return is_packed and addresses == expected and dtype is not u1

    def is_leaf(self, record: Record) -> bool:
        """Whether the components are one value, or else uniform."""
        return len(set(record)) == 1 or (record[0].type is not u1 and all(map(self.gang.lanes.is_uniform, record)))

    def collect(self, record: Record, found: dict[Record, None]) -> bool:
        """Add the records that make up `record`, if it can be computed interleaved."""
        if record in found or self.is_leaf(record):
            return True
        if self.collect_recut(record, found):
            return True
        sources = [value.op for value in record if value.op in self.position and value.op]
        signatures = {(op.kind, op.attribute, op.results[0].type, *(x.type for x in op.operands)) for op in sources}
        if len(sources) < len(record) or len(signatures) > 1 or len(found) > _MAX_OPS:
            return False
        found[record] = None
        if sources[0].kind is ops.LOAD:  # the members of one group can all be loaded at the first
            groups = {self.runs[op].group if op in self.runs else None for op in sources}
            return len(groups) == 1 and None not in groups and self.is_dense([*sources])
        operands = zip(*(op.operands for op in sources), strict=True)
        return isinstance(sources[0].kind, Elementwise) and all(self.collect(inner, found) for inner in operands)

    def collect_recut(self, record: Record, found: dict[Record, None]) -> bool:
        """Like `collect`, for a record that is another one cut into halves, or joined into words."""
        is_halves = record[0].type is u16 and len(record) % 2 == 0
        matches = map(split_from, record[::2], record[1::2]) if is_halves else map(joined_in, record)
        pairs: list[Halves] = [pair for pair in matches if pair]
        words, halves = tuple(pair.word for pair in pairs), tuple(x for pair in pairs for x in (pair.low, pair.high))
        whole, source = (halves, words) if is_halves else (words, halves)
        if whole != record or not self.collect(source, trial := dict(found)):
            return False
        found |= trial | {record: None}
        self.recut[record] = source
        self.glue.update(value.op for pair in pairs for value in pair.glue if value.op)
        return True

    def load(self, op: Op, pointer_of: Callable[[Op], Operand]) -> None:
        code, width = self.gang.code, self.gang.width
        for record in dict.fromkeys(self.loads.get(op, ())):
            dtype, start = record[0].dtype, pointer_of(record[0].op or op)
            pointers = (code.offset(start, part * width * dtype.nbytes) for part in range(len(record)))
            self.vectors[record] = [code.load(self.gang.arithmetic.type(dtype), pointer) for pointer in pointers]

    def store(self, anchor: Op, start: Operand) -> None:
        code, record = self.gang.code, self.stores[anchor]
        for part, vector in enumerate(self.compute(record)):
            code.store(vector, code.offset(start, part * self.gang.width * record[0].dtype.nbytes))

    def compute(self, record: Record) -> list[Operand]:
        if record not in self.vectors:
            self.vectors[record] = self.spread(record) if self.is_leaf(record) else self.apply(record)
        return self.vectors[record]

    def reinterpret(self, record: Record) -> list[Operand]:
        code, width, parts = self.gang.code, self.gang.width, self.compute(self.recut[record])
        if record[0].type is u32:
            joined = (code.shuffle(*pair, range(2 * width)) for pair in zip(parts[::2], parts[1::2], strict=True))
            return [code.convert("bitcast", both, self.gang.arithmetic.type(u32)) for both in joined]
        halves = (code.convert("bitcast", part, vector_type("i16", 2 * width)) for part in parts)
        return [code.shuffle(both, None, range(start, start + width)) for both in halves for start in (0, width)]

    def apply(self, record: Record) -> list[Operand]:
        if record in self.recut:
            return self.reinterpret(record)
        sources = [value.op for value in record if value.op]
        operands = [self.compute(inner) for inner in zip(*(op.operands for op in sources), strict=True)]
        return [self.gang.arithmetic.compute(sources[0], parts) for parts in zip(*operands, strict=True)]

    def spread(self, record: Record) -> list[Operand]:
        gang, code, count = self.gang, self.gang.code, len(record)
        parts = [range(start, start + gang.width) for start in range(0, count * gang.width, gang.width)]
        if len(set(record)) == 1:
            vector = gang.vector(record[0])
            return [code.shuffle(vector, None, [position // count for position in part]) for part in parts]

        def pattern(part: range) -> Operand:
            components = Operand(vector_type(element_type(record[0].dtype), count), "poison")
            for position, value in enumerate(record):
                components = code.insert(components, gang.emitter.operand(value), word(position))
            return code.shuffle(components, None, [position % count for position in part])

        return [gang.emitter.hoister.once((record, part), record, partial(pattern, part)) for part in parts]
