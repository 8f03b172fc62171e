"""Gives each atomic the cheapest form that is right.

It becomes a plain update in serial code or where the iteration owns the cell, and a reduction of the loop where the
cell is fixed. A target may still give threads private copies for those that remain. A loop whose iterations may meet in
a compound update becomes serial.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lanewise.ir import ops
from lanewise.ir.nodes import Constant, Elementwise, Function, Label, Op, Value, constant
from lanewise.passes.aliasing import Access, Aliasing
from lanewise.passes.ownership import Ownership
from lanewise.passes.rewriter import Rewriter
from lanewise.types.scalars import f16, f32, f64, integer, u1


def plan_atomics(function: Function, aliasing: Aliasing, *, fast_math: bool) -> Function:
    if not any(op.kind in ops.ATOMICS for op in function.body.walk()):
        return function
    return _Planner(aliasing, function.body.uses(), fast_math).run(function)


def is_accumulation(op: Op, used: set[Value]) -> bool:
    """Whether `op` is an atomic that nothing waits for, so that it can take effect at any time in its loop."""
    return op.kind is ops.ATOMIC and op.attribute is not None and op.result not in used


class _Planner(Rewriter):
    def __init__(self, aliasing: Aliasing, used: set[Value], fast_math: bool) -> None:
        super().__init__()
        self.aliasing = aliasing
        self.used = used
        self.fast_math = fast_math
        self.contended: set[Value] = set()  # the memrefs whose cells several iterations may write
        self.partials: dict[Op, Value] = {}  # the local that stands for the fixed cell of an atomic

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.kind is ops.PARALLEL:
            return self.plan_loop(op)
        if op.kind not in ops.ATOMICS:
            return self.copy(op)
        if op.attribute == ops.COMPOUND:
            return (constant(op.result.dtype, 0),)
        if op in self.partials:
            return (self.update(op, self.partials[op], ()),)
        memref, indices = self.lookup(op.operands[0]), self.lookup_all(op.indices)
        if op.operands[0] not in self.contended:
            return (self.update(op, memref, indices),)
        return self.retry_until_stored(op, memref, indices) if op.kind is ops.ATOMIC_UPDATE else self.copy(op)

    def update(self, op: Op, memref: Value, indices: Sequence[Value]) -> Value:
        old = self.load(memref, indices)
        if op.kind is ops.ATOMIC_UPDATE:
            (new,) = self.splice(op.body, [old])
        elif op.kind is ops.COMPARE_EXCHANGE:
            expected, value = self.lookup_all(op.operands[-2:])
            new = self.apply(ops.SELECT, self.same_bits(old, expected), value, old)
        else:
            new = self.combine(op.attribute, old, self.cast(self.lookup(op.operands[-1]), old.dtype))
        self.store(memref, indices, new)
        return old

    def combine(self, kind: Elementwise | None, old: Value, value: Value) -> Value:
        fusable = self.fast_math and kind is ops.ADD and old.type in (f32, f64)
        return self.apply(kind, old, value, attribute=ops.FUSABLE if fusable else None) if kind else value

    def same_bits(self, a: Value, b: Value) -> Value:
        bits = u1 if a.type is u1 else integer(a.dtype.bitwidth, signed=False)
        return self.apply(ops.EQ, self.bitcast(a, bits), self.bitcast(b, bits))

    def retry_until_stored(self, op: Op, memref: Value, indices: Sequence[Value]) -> Sequence[Value]:
        done = Label()

        def attempt(expected: Value) -> list[Value]:
            (new,) = self.splice(op.body, [expected])
            found = self.emit(ops.COMPARE_EXCHANGE, (memref, *indices, expected, new), (memref.dtype,)).result
            self.branch(self.same_bits(found, expected), lambda: self.emit(ops.EXIT, (found,), (), done).results)
            return [found]

        def attempts() -> None:
            first = self.load(memref, indices)
            self.emit(ops.LOOP, (first,), regions=(self.loop_body((), (first,), attempt),))

        return self.emit(ops.SCOPE, (), (memref.dtype,), done, (self.build((), attempts),)).results

    def plan_loop(self, loop: Op) -> Sequence[Value]:
        accesses = [op for op in loop.body.walk() if op.kind.accesses]
        atomics = [op for op in accesses if op.kind in ops.ATOMICS]
        ownership = Ownership(loop, self.aliasing)
        writes = [Access.of(op) for op in accesses if op.kind.writes]
        targets = {op.operands[0] for op in atomics}
        self.contended = {memref for memref in targets if not ownership.is_owned(memref, writes)}
        if any(op.attribute == ops.COMPOUND and op.operands[0] in self.contended for op in atomics):
            self.contended = set()
            self.splice_in_order(loop)
            return ()

        fixed: dict[tuple[Access, Elementwise], list[Op]] = {}
        for op in atomics:
            is_fixed = op.operands[0] in self.contended and ownership.variant.isdisjoint(op.indices)
            if is_fixed and is_accumulation(op, self.used):
                fixed.setdefault((Access.of(op), op.attribute), []).append(op)
        fixed = {key: updates for key, updates in fixed.items() if self.can_defer(*key, accesses)}

        # A sum of f16s would soon stop growing.
        like = [constant(f32 if cell.memref.dtype is f16 else cell.memref.dtype, 0) for cell, _ in fixed]
        kinds = tuple(kind for _, kind in fixed)

        def body(*indices: Value) -> list[Value]:
            partials = []
            for identity, updates in zip(ops.identities(kinds, like), fixed.values(), strict=True):
                partials.append(self.alloca(identity.dtype))
                self.store(partials[-1], (), identity)
                self.partials.update(dict.fromkeys(updates, partials[-1]))
            yielded = self.splice(loop.body, indices)
            return yielded if self.region.is_closed else yielded + [self.load(partial) for partial in partials]

        schedule = replace(loop.attribute, reductions=loop.attribute.reductions + kinds)
        results = self.parallel(self.lookup_bounds(loop), schedule, body, [*loop.results, *like])
        self.contended = set()
        for (cell, kind), total in zip(fixed, results[len(loop.results) :], strict=True):
            self.apply_total(cell, kind, total)
        return results[: len(loop.results)]

    def can_defer(self, cell: Access, kind: Elementwise, accesses: list[Op]) -> bool:
        """Whether all else that the loop may do to `cell` commutes with updating it."""
        return all(
            (op.operands[0] is cell.memref and op.attribute is kind and is_accumulation(op, self.used))
            or self.aliasing.apart(cell, Access.of(op))
            for op in accesses
        )

    def apply_total(self, cell: Access, kind: Elementwise, total: Value) -> None:
        memref, indices = self.lookup(cell.memref), self.lookup_all(cell.indices or ())

        def update() -> None:
            new = self.combine(kind, self.cast(self.load(memref, indices), total.dtype), total)
            self.store(memref, indices, self.cast(new, memref.dtype))

        if memref.memref.buffer is None and all(isinstance(index, Constant) for index in indices):
            update()
        else:  # if the loop made no update, nothing has checked the indices
            self.branch(self.in_bounds(memref, indices), update)
