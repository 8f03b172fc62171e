"""Emits a scheduled kernel as an LLVM module: an entry point, the serial code, and a task for each threaded loop."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.nodes import Function, Op, Region
from lanewise.passes.aliasing import Aliasing
from lanewise.targets.cpu.entry import RESULTS, TABLE, write_entry
from lanewise.targets.cpu.foreign import ForeignCall, check_compiles
from lanewise.targets.cpu.machine import Machine
from lanewise.targets.cpu.reports import Site
from lanewise.targets.cpu.support import ENTRY, declarations
from lanewise.targets.cpu.tasks import CHUNK, CONTEXT, WORKER
from lanewise.targets.cpu.thread import ThreadEmitter
from lanewise.targets.llvm.arithmetic import element_type
from lanewise.targets.llvm.text import FunctionText, Operand

_LAUNCH = Operand("ptr", "%launch")
_ATTRIBUTES = 'nounwind "no-trapping-math"="true" "min-legal-vector-width"="512" "prefer-vector-width"="512"'


class Module:
    def __init__(self, kernel: Function, machine: Machine, aliasing: Aliasing) -> None:
        self.machine = machine
        self.aliasing = aliasing
        self.sites: list[Site] = []
        self.functions: list[FunctionText] = []
        self.foreign_calls: list[ForeignCall] = []
        self._outlined: dict[Function, str] = {}
        main = ThreadEmitter(
            self, self.new_function("main", _LAUNCH, TABLE, RESULTS, hint="alwaysinline"), _LAUNCH, TABLE
        )
        if _has_unknown_cost(kernel.body):
            main.code.call("void", "lw.let_go", _LAUNCH)
        main.emit_body(kernel.body, RESULTS)
        # This comes last, when all that was assumed about overlap is known.
        self.globals = write_entry(self.new_function(ENTRY, TABLE, RESULTS, linkage=""), aliasing)
        if self.foreign_calls:
            check_compiles(str(self), self.foreign_calls, machine)

    def __str__(self) -> str:
        return "\n".join([declarations(), *self.globals, *map(str, self.functions)])

    def new_function(self, name: str, *parameters: Operand, linkage: str = "internal", hint: str = "") -> FunctionText:
        self.functions.append(
            FunctionText(f"{linkage} i32 @{name}({', '.join(map(str, parameters))}) {hint} {_ATTRIBUTES}")
        )
        return self.functions[-1]

    def new_task(self) -> tuple[str, FunctionText]:
        name = f"task{len(self.functions)}"
        return name, self.new_function(name, CONTEXT, CHUNK, WORKER)

    def outlined(self, function: Function) -> str:
        """The name of the code for a function without effects, which takes a place for its results first."""
        if function not in self._outlined:
            name = self._outlined[function] = f"outlined{len(self.functions)}"
            parameters = {
                value: Operand(element_type(value.dtype), f"%p{i}") for i, value in enumerate(function.body.arguments)
            }
            nothing = Operand("ptr", "null")
            code = self.new_function(name, RESULTS, *parameters.values(), hint="noinline optnone")  # it rarely runs
            emitter = ThreadEmitter(self, code, nothing, nothing)
            emitter.values |= parameters
            emitter.emit_body(function.body, RESULTS)
        return self._outlined[function]


def _has_unknown_cost(region: Region) -> bool:
    """Whether a kernel may run long even if the pool gets only one chunk of each loop."""

    def is_unknown(op: Op) -> bool:
        if op.kind is not ops.PARALLEL or op.attribute.lanes:
            return op.kind in ops.LOOPS or any(map(_has_unknown_cost, op.regions))
        rows = (inner for inner in op.body.walk() if inner.kind is ops.PARALLEL)
        return any(inner.kind in ops.LOOPS for row in rows for inner in row.body.walk())

    return any(map(is_unknown, region.ops))
