"""Inline assembly and LLVM intrinsics that the IR has no op for. Each active lane runs them in turn.

LLVM ends the process if it cannot assemble or select one, so each is first compiled alone in another process.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm

from lanewise.errors import CompilationError
from lanewise.ir import ops
from lanewise.ir.nodes import Op
from lanewise.ir.spelling import string
from lanewise.targets.cpu.machine import Machine
from lanewise.targets.cpu.vectoriser import Vectoriser
from lanewise.targets.llvm.arithmetic import element_type
from lanewise.targets.llvm.text import FunctionText, Operand


def emit_foreign(emitter: Vectoriser, op: Op) -> None:
    gang, callee = emitter.gang, _callee(op, emitter.machine)

    def call(operands: Sequence[Operand]) -> list[Operand]:
        _try_alone(op, callee, operands, emitter.machine)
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


def _try_alone(op: Op, callee: str, operands: Sequence[Operand], machine: Machine) -> None:
    """Constants stay constants, which some operands must be."""
    given = [Operand(x.type, f"%p{i}") if x.name.startswith("%") else x for i, x in enumerate(operands)]
    parameters = [Operand("ptr", "%out"), *(x for x in given if x.name.startswith("%"))]
    code = FunctionText(f"void @trial({', '.join(map(str, parameters))})")
    for result in _call(code, op, callee, given):
        code.do(f"store volatile {result}, ptr %out")
    code.close("ret void")
    if (complaint := _complaint(str(code), machine)) is not None:
        what = f"`{op.attribute.intrinsic}`" if op.attribute.intrinsic else "this inline assembly"
        raise _refused(op, f"LLVM cannot compile {what} for {machine.processor}: {complaint}")


@cache
def _complaint(source: str, machine: Machine) -> str | None:
    import subprocess  # few kernels pay for the import

    script = Path(__file__).with_name("trial.py")
    command = [sys.executable, "-P", str(script), machine.triple, machine.processor, machine.features]
    done = subprocess.run(command, input=source, capture_output=True, text=True, errors="replace")
    return (" ".join(done.stderr.split())[:400] or "it crashed") if done.returncode else None


def _refused(op: Op, text: str) -> CompilationError:
    return CompilationError(op.location.explain(text) if op.location else text)
