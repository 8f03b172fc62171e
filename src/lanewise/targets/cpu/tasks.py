"""Emits a loop over chunks as a task for the thread pool."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise.ir import ops
from lanewise.ir.memory import WORD_BYTES
from lanewise.ir.nodes import Argument, Constant, Op
from lanewise.passes.aliasing import storage
from lanewise.targets.cpu.private_copies import PrivateCopies
from lanewise.targets.cpu.support import MAX_THREADS
from lanewise.targets.llvm.addressing import Address
from lanewise.targets.llvm.text import Operand, word
from lanewise.types.scalars import Float, f64

if TYPE_CHECKING:
    from lanewise.targets.cpu.thread import ThreadEmitter

CONTEXT, CHUNK, WORKER = Operand("ptr", "%context"), Operand("i64", "%chunk"), Operand("i64", "%worker")


def emit_threaded_loop(main: ThreadEmitter, op: Op) -> None:
    code, chunks = main.code, main.operand(op.operands[1])
    privatised, main.privatised = [PrivateCopies(hint, op) for hint in main.privatised], []
    partials = Operand("ptr", "null")  # each chunk's reductions
    if op.results:
        size = code.binary("mul", code.binary("add", chunks, 1), len(op.results) * WORD_BYTES)
        partials = code.call("ptr", "lw.allocate", main.launch, size)
        code.continue_if(code.compare("icmp ne", partials, Operand("ptr", "null")), "failed", likely=True)
    threads = code.call("i64", "lw.threads", chunks, word(op.attribute.max_threads or MAX_THREADS))
    records = []
    for copies in privatised:
        record, threads = copies.open(main, threads)
        records.append(record)

    name, context = _outline(main, op, partials, list(zip(privatised, records, strict=True)))
    status = code.call("i32", "lw.run", main.launch, f"ptr @{name}", context, chunks, threads)

    for copies, record in zip(privatised, records, strict=True):
        name, merge = main.module.new_task()
        copies.write_merge(merge, CONTEXT, CHUNK, main.machine)
        status = code.binary("or", status, copies.close(code, record, main.launch, name))
    if op.results:
        _combine_partials(main, op, partials, chunks)
        code.call("void", "free", partials)
    main.stop_if_failed(status)


def _outline(
    main: ThreadEmitter, op: Op, partials: Operand, privatised: list[tuple[PrivateCopies, Operand]]
) -> tuple[str, Operand]:
    """Make a task of the loop's body. Returns its name, and the context through which it gets what it needs."""
    inside = op.body.definitions()
    operands = [value for inner in op.body.walk() for value in inner.operands]
    # An address adds the constant of `x + 1` to its displacement, and so uses an `x` that no op in here names.
    operands += [index for inner in op.body.walk() if inner.kind.accesses for index, _ in Address.of(inner).terms]
    captured = dict.fromkeys(
        value for value in operands if not isinstance(value, Constant | Argument) and value not in inside
    )
    name, code = main.module.new_task()
    size = 3 + len(captured) + len(privatised)
    context, offsets = main.code.stack(f"[{size} x i64]"), iter(range(0, size * WORD_BYTES, WORD_BYTES))

    def hand_over(operand: Operand) -> Operand:
        offset = next(offsets)
        main.code.store(operand, main.code.offset(context, offset))
        with code.in_prologue():
            return code.load(operand.type, code.offset(CONTEXT, offset), 1, ", !invariant.load !{}")

    task = type(main)(main.module, code, hand_over(main.launch), hand_over(main.table))
    for value in captured:
        if value in main.bases:
            task.bases[value] = hand_over(main.bases[value])
        else:
            task.values[value] = hand_over(main.operand(value))
    for copies, record in privatised:
        key = storage(copies.memref)
        task.bases[key], task.exclusive[key] = copies.claim(code, hand_over(record), WORKER)
    task.set_index(op.body.arguments[0], CHUNK)
    task.emit_body(op.body, code.offset(hand_over(partials), code.binary("mul", CHUNK, len(op.results) * WORD_BYTES)))
    return name, context


def _combine_partials(main: ThreadEmitter, op: Op, partials: Operand, chunks: Operand) -> None:
    """In the order of the chunks, and with floats in f64."""
    code, scalars = main.code, main.scalars
    for position, (kind, result) in enumerate(zip(op.attribute.reductions, op.results, strict=True)):
        dtype = f64 if isinstance(result.type, Float) else result.dtype
        total = code.variable(scalars.identity(kind, dtype))
        with code.counting(word(0), chunks) as chunk:
            slot = code.binary("add", code.binary("mul", chunk, len(op.results)), position)
            partial = main.load(result.dtype, code.offset(partials, code.binary("mul", slot, WORD_BYTES)))
            term = scalars.convert(ops.CAST, result.dtype, dtype, partial)
            code.write(total, scalars.apply(kind, dtype, code.read(total), term))
        main.values[result] = scalars.convert(ops.CAST, dtype, result.dtype, code.read(total))
