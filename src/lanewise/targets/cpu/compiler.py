"""Compiles a kernel for the CPU, and again if a launch breaks what the code assumes about overlap."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial

from lanewise.errors import CompilationError
from lanewise.ir.nodes import Function
from lanewise.ir.printer import show
from lanewise.options import CpuOptions
from lanewise.passes.aliasing import Aliasing, Pair
from lanewise.passes.dead_code import remove_dead_code
from lanewise.passes.overlap import overlapping_pairs
from lanewise.passes.pipeline import Pass, memory_passes, run_passes, scalar_passes
from lanewise.targets.cpu import support, toolchain
from lanewise.targets.cpu.costs import CostModel
from lanewise.targets.cpu.exits import split_exits
from lanewise.targets.cpu.interior import split_interiors
from lanewise.targets.cpu.machine import machine_for
from lanewise.targets.cpu.module import ENTRY, REPORTER, Module
from lanewise.targets.cpu.narrow_axes import serialise_narrow_axes
from lanewise.targets.cpu.reports import report
from lanewise.targets.cpu.schedule import schedule_loops
from lanewise.targets.cpu.short_integers import shorten_integers
from lanewise.targets.cpu.summary import summarise
from lanewise.targets.executable import Executable, Results
from lanewise.types.scalars import f16

_linking = threading.Lock()


def lower(kernel: Function, options: CpuOptions, aliasing: Aliasing) -> Function:
    """The IR as the emitter gets it."""
    costs = CostModel(machine_for(options.cpu_model), aliasing, options)
    passes: list[Pass] = [
        *scalar_passes(aliasing),
        partial(serialise_narrow_axes, aliasing=aliasing),  # first, because it leaves fewer indices to own cells by
        *memory_passes(aliasing, fast_math=options.fast_math),
        partial(schedule_loops, aliasing=aliasing, costs=costs),
        split_exits,
        partial(split_interiors, aliasing=aliasing, costs=costs),
        partial(shorten_integers, aliasing=aliasing),  # last, because it hides linear indices behind casts
        remove_dead_code,
    ]
    return run_passes(kernel, passes, verify_each=options.verify_ir)


def compile_kernel(kernel: Function, options: CpuOptions) -> Executable:
    if not machine_for(options.cpu_model).can_run_here():
        raise CompilationError(f"this processor cannot run code for cpu_model={options.cpu_model!r}, only inspect it")
    return _CpuKernel(kernel, options)


def inspect_kernel(kernel: Function, options: CpuOptions, stage: str) -> str:
    machine, aliasing = machine_for(options.cpu_model), Aliasing()
    lowered = lower(kernel, options, aliasing)
    if stage == "ir":
        return show(lowered)
    if stage == "report":
        return summarise(lowered)
    translate = {"llvm": toolchain.optimised_text, "asm": toolchain.assembly}[stage]
    return translate(str(Module(lowered, machine, aliasing)), machine)


class _Variant:
    """Code that is right whether or not the `overlapping` pairs of buffers overlap."""

    def __init__(self, kernel: Function, options: CpuOptions, overlapping: frozenset[Pair]) -> None:
        machine = machine_for(options.cpu_model)
        self.aliasing = Aliasing(overlapping)
        lowered = lower(kernel, options, self.aliasing)
        if not machine.converts_f16 and any(value.dtype is f16 for value in lowered.body.uses()):
            raise CompilationError("this processor has no instructions for f16 (F16C). Use f32")
        module = Module(lowered, machine, self.aliasing)
        code, reporter = toolchain.compile_object(str(module), machine), partial(report, module.sites)
        with _linking:
            library = toolchain.link(code, {**support.addresses(), REPORTER: id(reporter)}, [ENTRY])
        self.entry: Callable[[bytes, Results], int] = support.builtin("enter", library[ENTRY], library, reporter)

    def overlapping_in(self, table: bytes) -> frozenset[Pair]:
        return self.aliasing.overlapping.union(overlapping_pairs(self.aliasing.assumed.values(), table))


class _CpuKernel:
    def __init__(self, kernel: Function, options: CpuOptions) -> None:
        self.compile = partial(_Variant, kernel, options)
        self.variants = [self.compile(frozenset())]
        self.entry = self.variants[0].entry

    def recover(self, status: int, table: bytes, results: Results) -> None:
        for variant in self.variants[1:]:
            if not variant.entry(table, results):
                return
        variant = self.variants[0]
        while status:  # each round knows of more overlaps, so this ends
            variant = self.compile(variant.overlapping_in(table))
            self.variants.append(variant)
            status = variant.entry(table, results)
