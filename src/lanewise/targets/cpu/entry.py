"""The entry point of a kernel. It declines arguments that overlap where the code assumes that they do not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from lanewise.ir.memory import WORD_BYTES
from lanewise.ir.nodes import Value
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.overlap import spans
from lanewise.targets.cpu.support import OVERLAP_GROUP, REPORTER
from lanewise.targets.llvm.emitter import Emitter
from lanewise.targets.llvm.text import FunctionText, Operand, word

TABLE, RESULTS = Operand("ptr", "%table"), Operand("ptr", "%results")


def write_entry(code: FunctionText, aliasing: Aliasing) -> list[str]:
    """Returns the globals that it needs."""
    needed = [f"@{REPORTER} = external global i8"]
    if aliasing.assumed:
        with code.unless(code.compare("icmp eq", _test_overlap(code, aliasing, needed), 0)):
            code.close("ret i32 1")
    record = code.stack("%launch")
    code.call("void", "lw.begin", record, TABLE, f"ptr @{REPORTER}")
    code.call("i32", "main", record, TABLE, RESULTS)
    code.call("void", "lw.end", record)
    code.close("ret i32 0")
    return needed


def _test_overlap(code: FunctionText, aliasing: Aliasing, needed: list[str]) -> Operand:
    function, pairs = spans(aliasing.assumed.values())
    masks: defaultdict[tuple[int, int], int] = defaultdict(int)
    for buffer, other in pairs:
        masks[buffer, other - other % OVERLAP_GROUP] |= 1 << other % OVERLAP_GROUP
    tests = ", ".join(f"i32 {buffer}, i32 {group}, i32 {mask}" for (buffer, group), mask in masks.items())
    needed.append(f"@overlap_tests = private constant [{3 * len(masks)} x i32] [{tests}]")
    count = len(function.body.terminator.operands)
    needed.append(f"@passed_spans = private global [{count} x i64] zeroinitializer")
    bounds = code.stack(f"[{count + OVERLAP_GROUP} x i64]")  # the last group is read whole
    emitter = Emitter(code, TABLE)

    def store(values: Sequence[Value]) -> None:
        for position, value in enumerate(values):
            code.store(emitter.operand(value), code.offset(bounds, position * WORD_BYTES))

    emitter.emit_region(function.body, store)
    arguments = bounds, word(count // 2), "ptr @passed_spans", "ptr @overlap_tests", word(len(masks))
    return code.call("i32", "lw.overlaps", *arguments)
