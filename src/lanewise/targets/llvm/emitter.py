"""Emits the IR of one thread as an LLVM function. A target adds parallel loops and the way back to the host."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from lanewise.ir import ops
from lanewise.ir.builder import extent_value
from lanewise.ir.memory import WORD_BYTES, Slot
from lanewise.ir.nodes import Argument, Constant, Elementwise, Label, Op, OpKind, Region, Value
from lanewise.passes.aliasing import Storage, storage
from lanewise.targets.llvm.addressing import Address, Term
from lanewise.targets.llvm.arithmetic import Arithmetic, bits_type, literal, stored_type
from lanewise.targets.llvm.hoisting import Hoister
from lanewise.targets.llvm.text import FunctionText, Operand, Variable
from lanewise.types.scalars import Integer, Scalar, i64

OnYield = Callable[[Sequence[Value]], None]

_NATIVE_ATOMICS = {None: "xchg", ops.ADD: "add", ops.AND: "and", ops.OR: "or", ops.XOR: "xor"}


class Emitter:
    def __init__(self, code: FunctionText, table: Operand) -> None:
        self.code = code
        self.table = table
        self.scalars = Arithmetic(code)
        self.hoister = Hoister(code)
        self.values: dict[Value, Operand] = {}
        self.counters: dict[Value, Operand] = {}  # loop indices as the i64 that they are counted in
        self.bases: dict[Storage, Operand] = {}
        self.scopes: dict[Label, tuple[Op, list[Variable], str]] = {}  # with their results and their ends
        self.rules: dict[OpKind, Callable[[Op], None]] = {
            ops.ALLOCA: self.emit_alloca,
            ops.LOAD: self.emit_load,
            ops.STORE: self.emit_store,
            ops.ATOMIC: self.emit_atomic,
            ops.COMPARE_EXCHANGE: self.emit_atomic,
            ops.IF: self.emit_if,
            ops.FOR: self.emit_for,
            ops.LOOP: self.emit_loop,
            ops.SCOPE: self.emit_scope,
            ops.EXIT: self.emit_exit,
        }

    def emit_region(self, region: Region, on_yield: OnYield) -> None:
        for op in region.ops:
            if isinstance(op.kind, Elementwise):
                self.emit_elementwise(op, op.kind)
            elif op.kind is ops.YIELD:
                on_yield(op.operands)
            elif op.kind in ops.LOOPS:
                with self.hoister.loop(op):
                    self.rules[op.kind](op)
            else:
                self.rules[op.kind](op)

    # Values.

    def operand(self, value: Value) -> Operand:
        if (known := self.values.get(value)) is None:
            if isinstance(value, Constant):
                known = literal(value.dtype, value.number)
            else:
                assert isinstance(value, Argument)
                with self.code.in_prologue():
                    known = self.scalars.from_memory(self.read_table(stored_type(value.dtype), value.slot), value.dtype)
            self.values[value] = known
        return known

    def read_table(self, type: str, slot: Slot) -> Operand:
        return self.code.load(type, self.code.offset(self.table, slot.index * WORD_BYTES), 1, ", !invariant.load !{}")

    def widened(self, index: Value) -> Operand:
        return self.counters.get(index) or self.code.convert("sext", self.operand(index), "i64")

    def emit_elementwise(self, op: Op, kind: Elementwise) -> None:
        self.values[op.results[0]] = self.scalars.compute(op, [self.operand(value) for value in op.operands])

    def operand_for(self, target: Value, value: Value) -> Operand:
        """`value` in the form that `target` is held in."""
        return self.operand(value)

    def blank(self, value: Value) -> Operand:
        return self.scalars.constant(value.dtype, 0)

    def declare(self, targets: Sequence[Value], initial: Sequence[Value] | None = None) -> list[Variable]:
        """Variables for values that control flow decides."""
        operands = map(self.blank, targets) if initial is None else map(self.operand_for, targets, initial)
        return [self.code.variable(operand) for operand in operands]

    def assign(self, targets: Sequence[Value], variables: Sequence[Variable], values: Sequence[Value]) -> None:
        for target, variable, value in zip(targets, variables, values, strict=True):
            self.code.write(variable, self.operand_for(target, value))

    def bind(self, targets: Sequence[Value], variables: Iterable[Variable]) -> None:
        self.values.update(zip(targets, map(self.code.read, variables), strict=True))

    # Memory.

    def base(self, memref: Value) -> Operand:
        key = storage(memref)
        if key not in self.bases:
            assert isinstance(memref, Argument)
            with self.code.in_prologue():
                self.bases[key] = self.read_table("ptr", memref.slot)
        return self.bases[key]

    def advance(self, memref: Value, terms: Iterable[Term]) -> Operand:
        """The base of `memref` plus `terms`, of which those that change least often are added first."""

        def add_last(terms: list[Term]) -> Operand:
            if not terms:
                return self.base(memref)
            *earlier, (index, stride) = terms

            def add() -> Operand:
                distance = self.code.binary("mul nsw", self.widened(index), self.operand(extent_value(stride, i64)))
                return self.code.offset(add_last(earlier), distance)

            return self.hoister.once((storage(memref), *terms), (index,), add)

        return add_last(sorted(terms, key=lambda term: self.hoister.depth(term[0])))

    def pointer(self, access: Op) -> Operand:
        memref, terms, displacement = Address.of(access)
        return self.code.offset(self.advance(memref, terms), displacement)

    def load(self, dtype: Scalar, pointer: Operand) -> Operand:
        return self.scalars.from_memory(self.code.load(stored_type(dtype), pointer), dtype)

    def store(self, dtype: Scalar, operand: Operand, pointer: Operand) -> None:
        self.code.store(self.scalars.to_memory(operand, dtype), pointer)

    def emit_alloca(self, op: Op) -> None:
        local = op.result.memref
        self.bases[op.result] = self.code.stack(f"[{local.size} x {stored_type(local.dtype)}]")

    def emit_load(self, op: Op) -> None:
        self.values[op.result] = self.load(op.result.dtype, self.pointer(op))

    def emit_store(self, op: Op) -> None:
        self.store(op.operands[0].dtype, self.operand(op.operands[-1]), self.pointer(op))

    def emit_atomic(self, op: Op) -> None:
        operands = [self.operand(value) for value in op.operands[1 + len(op.indices) :]]
        self.values[op.result] = self.atomic(op, self.pointer(op), *operands)

    def atomic(self, op: Op, pointer: Operand, *operands: Operand) -> Operand:
        """Do to one cell what an ATOMIC or a COMPARE_EXCHANGE does, and return the old value."""
        return self.shared_atomic(op, pointer, *operands)

    def shared_atomic(self, op: Op, pointer: Operand, *operands: Operand) -> Operand:
        """The form that is right whatever other threads do."""
        code, dtype, kind = self.code, op.result.dtype, op.attribute
        bits = bits_type(dtype)

        def to_bits(operand: Operand) -> Operand:
            return code.convert("bitcast", self.scalars.to_memory(operand, dtype), bits)

        def exchange_if(expected: Operand, new: Operand) -> Operand:
            outcome = code.value(f"{{{bits}, i1}}", f"cmpxchg {pointer}, {expected}, {new} acq_rel monotonic")
            return code.value(bits, f"extractvalue {outcome}, 0")

        if op.kind is ops.COMPARE_EXCHANGE:
            found = exchange_if(*map(to_bits, operands))
        elif kind is None or (isinstance(dtype, Integer) and kind in _NATIVE_ATOMICS):
            found = code.value(bits, f"atomicrmw {_NATIVE_ATOMICS[kind]} {pointer}, {to_bits(*operands)} acq_rel")
        else:
            seen = code.variable(code.value(bits, f"load atomic {bits}, {pointer} monotonic, align {dtype.nbytes}"))
            retry, done = code.start(), code.label()
            found = code.read(seen)
            new = to_bits(self.scalars.apply(kind, dtype, self.scalars.from_memory(found, dtype), *operands))
            code.continue_if(code.compare("icmp ne", new, found), done)  # most minima and maxima change nothing
            latest = exchange_if(found, new)
            code.write(seen, latest)
            code.continue_if(code.compare("icmp eq", latest, found), retry)
            code.start(done)
        return self.scalars.from_memory(found, dtype)

    # Control.

    def emit_if(self, op: Op) -> None:
        results = self.declare(op.results)
        for taken in self.code.cases(self.operand(op.operands[0]), likely=False if ops.is_rare(op) else None):
            self.emit_region(op.regions[0 if taken else 1], lambda values: self.assign(op.results, results, values))
        self.bind(op.results, results)

    def set_index(self, index: Value, counter: Operand) -> None:
        self.counters[index] = counter
        self.values[index] = self.code.convert("trunc", counter, bits_type(index.dtype))

    def emit_for(self, op: Op) -> None:
        (lower, upper, *initial), (index, *carried) = op.operands, op.body.arguments
        variables = self.declare(carried, initial)
        with self.code.counting(self.widened(lower), self.widened(upper)) as counter:
            self.set_index(index, counter)
            self.bind(carried, variables)
            self.emit_region(op.body, lambda values: self.assign(carried, variables, values))
        self.bind(op.results, variables)

    def emit_loop(self, op: Op) -> None:
        carried = op.body.arguments
        variables = self.declare(carried, op.operands)
        top = self.code.start()
        self.begin_iteration(op)
        self.bind(carried, variables)
        self.emit_region(op.body, lambda values: self.assign(carried, variables, values))
        self.code.jump(top)

    def begin_iteration(self, loop: Op) -> None:
        """Lets a target do something at the top of a LOOP."""

    def emit_scope(self, op: Op) -> None:
        results, end = self.declare(op.results), self.code.label()
        self.scopes[op.attribute] = op, results, end
        self.emit_region(op.body, lambda values: self.assign(op.results, results, values))
        self.code.start(end)
        self.bind(op.results, results)

    def emit_exit(self, op: Op) -> None:
        scope, results, end = self.scopes[op.attribute]
        self.assign(scope.results, results, op.operands)
        self.code.jump(end)
