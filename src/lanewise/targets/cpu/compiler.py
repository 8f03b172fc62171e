"""From a kernel's IR to an object file for the CPU."""

from __future__ import annotations

from functools import partial

from lanewise.ir.memory import Buffer
from lanewise.ir.nodes import Function
from lanewise.options import CpuOptions
from lanewise.passes.aliasing import Aliasing, Pair
from lanewise.passes.dead_code import remove_dead_code
from lanewise.passes.narrow import expand_narrow
from lanewise.passes.pipeline import Pass, memory_passes, run_passes, scalar_passes
from lanewise.targets.cpu import toolchain
from lanewise.targets.cpu.costs import CostModel
from lanewise.targets.cpu.exits import split_exits
from lanewise.targets.cpu.flat_indices import split_flat_indices
from lanewise.targets.cpu.machine import machine_for
from lanewise.targets.cpu.module import Module
from lanewise.targets.cpu.narrow_axes import serialise_narrow_axes
from lanewise.targets.cpu.reports import Site
from lanewise.targets.cpu.schedule import schedule_loops
from lanewise.targets.cpu.short_integers import shorten_integers
from lanewise.targets.cpu.versions import split_interiors


def lower(kernel: Function, options: CpuOptions, aliasing: Aliasing) -> Function:
    """The IR as the emitter gets it."""
    costs = CostModel(machine_for(options.cpu_model), aliasing, options)
    passes: list[Pass] = [
        partial(expand_narrow, has_f16=costs.machine.converts_f16),
        *scalar_passes(aliasing),
        partial(split_flat_indices, aliasing=aliasing),
        partial(serialise_narrow_axes, aliasing=aliasing),  # first, because it leaves fewer indices to own cells by
        *memory_passes(aliasing, fast_math=options.fast_math),
        partial(schedule_loops, aliasing=aliasing, costs=costs),
        split_exits,
        partial(split_interiors, aliasing=aliasing, costs=costs),
        partial(shorten_integers, aliasing=aliasing),  # last, because it hides linear indices behind casts
        remove_dead_code,
    ]
    return run_passes(kernel, passes, verify_each=options.verify_ir)


def generate(
    kernel: Function, options: CpuOptions, overlapping: frozenset[Pair]
) -> tuple[bytes, list[Site], list[tuple[Buffer, Buffer]]]:
    """An object file, the sites that it reports from, and the pairs of buffers that it takes not to overlap."""
    machine, aliasing = machine_for(options.cpu_model), Aliasing(overlapping)
    lowered = lower(kernel, options, aliasing)
    module = Module(lowered, machine, aliasing)
    return toolchain.compile_object(str(module), machine), module.sites, list(aliasing.assumed.values())


def show_stage(kernel: Function, options: CpuOptions, stage: str) -> str:
    from lanewise.ir.printer import show
    from lanewise.targets.cpu.summary import summarise

    machine, aliasing = machine_for(options.cpu_model), Aliasing()
    lowered = lower(kernel, options, aliasing)
    if stage == "ir":
        return show(lowered)
    if stage == "report":
        return summarise(lowered)
    translate = {"llvm": toolchain.optimised_text, "asm": toolchain.assembly}[stage]
    return translate(str(Module(lowered, machine, aliasing)), machine)
