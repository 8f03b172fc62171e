"""The target `lw.python`: the IR interpreter behind the interface of compiled code.

It runs no optimisation, so it is an oracle for all of them.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.calls import reachable
from lanewise.ir.interpreter import encode, interpret
from lanewise.ir.memory import WORD_BYTES
from lanewise.ir.nodes import Function
from lanewise.ir.verifier import verify
from lanewise.options import CpuOptions
from lanewise.passes.grids import grids_to_loops
from lanewise.passes.inline import inline_calls
from lanewise.passes.narrow import expand_narrow
from lanewise.passes.random import expand_random
from lanewise.targets.executable import Executable, Results


def compile_kernel(function: Function, options: CpuOptions) -> Executable:
    if options.verify_ir:
        verify(function)
    if any(op.kind is ops.RANDOM for reached in reachable(function) for op in reached.body.walk()):
        function = expand_random(grids_to_loops(inline_calls(function)))
    return _InterpretedKernel(expand_narrow(function))


class _InterpretedKernel:
    """`entry` declines every launch, so that errors come from `recover` as they do on other targets."""

    def __init__(self, function: Function) -> None:
        self.name: str | None = None
        self.function = function
        self.entry: Callable[[bytes, Results], int] = lambda table, results: 1

    def recover(self, status: int, table: bytes, results: Results) -> None:
        numbers = interpret(self.function, table)
        yielded = zip(self.function.body.terminator.operands, numbers, strict=True)
        results[:] = b"".join(encode(value.dtype, number).ljust(WORD_BYTES, b"\0") for value, number in yielded)
