"""Inline assembly and LLVM intrinsics that the IR has no op for. Each active lane runs them in turn.

LLVM ends the process if it cannot assemble or select one, so another process compiles a kernel that has any first.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm

from lanewise.errors import CompilationError, InternalError
from lanewise.ir import ops
from lanewise.ir.nodes import Op
from lanewise.ir.spelling import string
from lanewise.targets.cpu import toolchain
from lanewise.targets.cpu.machine import Machine
from lanewise.targets.cpu.vectoriser import Vectoriser
from lanewise.targets.llvm.arithmetic import element_type
from lanewise.targets.llvm.text import FunctionText, Operand


class ForeignCall(NamedTuple):
    op: Op
    callee: str
    operands: Sequence[Operand]


def emit_foreign(emitter: Vectoriser, op: Op, emitted: list[ForeignCall]) -> None:
    gang, callee = emitter.gang, _callee(op, emitter.machine)

    def call(operands: Sequence[Operand]) -> list[Operand]:
        emitted.append(ForeignCall(op, callee, operands))
        return _call(emitter.code, op, callee, operands)

    if gang is None:
        emitter.values.update(zip(op.results, call([emitter.operand(value) for value in op.operands]), strict=True))
        return

    def in_lane(lane: Operand) -> list[Operand]:
        results = call([gang.lane_of(value, lane) for value in op.operands])
        return [emitter.scalars.to_memory(x, result.dtype) for x, result in zip(results, op.results, strict=True)]

    gang.lane_by_lane(op.results, in_lane)


def _callee(op: Op, machine: Machine) -> str:
    foreign: ops.Foreign = op.attribute
    if foreign.intrinsic:
        return "@" + string(foreign.intrinsic)
    for architecture, text, constraints in foreign.assembly:
        if architecture in ("", machine.architecture):
            llvm.initialize_native_asmparser()
            return f"asm sideeffect {string(text)}, {string(constraints)}"
    known = ", ".join(architecture for architecture, _, _ in foreign.assembly)
    raise _refused(op, f"this inline assembly is written for {known}, but the target is {machine.architecture}")


def _call(code: FunctionText, op: Op, callee: str, operands: Sequence[Operand]) -> list[Operand]:
    types = [element_type(result.dtype) for result in op.results]
    returned = f"{{{', '.join(types)}}}" if len(types) > 1 else types[0] if types else "void"
    instruction = f"call {returned} {callee}({', '.join(map(str, operands))})"
    if not types:
        code.do(instruction)
        return []
    result = code.value(returned, instruction)
    return [code.value(t, f"extractvalue {result}, {i}") for i, t in enumerate(types)] if len(types) > 1 else [result]


def check_compiles(source: str, calls: Sequence[ForeignCall], machine: Machine) -> None:
    """Raise unless LLVM can compile the module that holds these calls. The first that fails alone takes the blame."""
    if (complaint := _complaint(source, machine)) is None:
        return
    alone = ((call.op, _complaint(_alone(call), machine)) for call in calls)
    op, complaint = next(((op, found) for op, found in alone if found), (calls[0].op, complaint))
    what = f"`{op.attribute.intrinsic}`" if op.attribute.intrinsic else "this inline assembly"
    raise _refused(op, f"LLVM cannot compile {what} for {machine.processor}: {' '.join(complaint.split())[:400]}")


def _alone(call: ForeignCall) -> str:
    """A function that makes only this call. Constants stay constants, which some operands must be."""
    given = [Operand(x.type, f"%p{i}") if x.name.startswith("%") else x for i, x in enumerate(call.operands)]
    parameters = [Operand("ptr", "%out"), *(x for x in given if x.name.startswith("%"))]
    code = FunctionText(f"void @trial({', '.join(map(str, parameters))})")
    for result in _call(code, call.op, call.callee, given):
        code.do(f"store volatile {result}, ptr %out")
    code.close("ret void")
    return str(code)


def _complaint(source: str, machine: Machine) -> str | None:
    import subprocess  # few kernels pay for the import

    try:
        text = toolchain.optimised_text(source, machine)
    except InternalError as error:
        return str(error.__cause__)
    command = [sys.executable, "-P", str(Path(__file__).with_name("trial.py")), machine.processor, machine.features]
    done = subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")
    return (done.stderr or "it crashed") if done.returncode else None


def _refused(op: Op, text: str) -> CompilationError:
    return CompilationError(op.location.explain(text) if op.location else text)
