"""From LLVM text to code in this process."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from lanewise.cache import store, versions
from lanewise.errors import InternalError
from lanewise.targets.cpu.machine import Machine, machine_for

Library = Any  # llvmlite's: it maps symbols to addresses, and unloads the code when it is dropped

_library_numbers = itertools.count()


def compile_object(source: str, machine: Machine, *, optimise: bool = True) -> bytes:
    with _module(source, machine) as module:
        return bytes(_target(machine, optimise).emit_object(module))


def cached_object(source: str, machine: Machine, *, optimise: bool = True) -> bytes:
    """`compile_object` through the disk cache."""
    if (disk := store.active()) is None:
        return compile_object(source, machine, optimise=optimise)
    group, name = version(), store.digest(source, machine, optimise)
    if entry := disk.get(group, name):
        disk.mark_used(group, name)
        return entry.blobs[0]
    code = compile_object(source, machine, optimise=optimise)
    disk.put(group, name, store.Entry(None, (code,)))
    return code


@cache
def version() -> str:
    """A name for this compiler, on this LLVM, on this processor."""
    return store.digest(versions.COMPILER, llvmlite.__version__, llvm.llvm_version_info, machine_for(None))


def optimised_text(source: str, machine: Machine) -> str:
    with _module(source, machine) as module:
        return str(module)


def assembly(source: str, machine: Machine) -> str:
    with _module(source, machine) as module:
        return str(_target(machine, True).emit_assembly(module))


def link(code: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> Library:
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    return builder.link(_linker(), f"lanewise{next(_library_numbers)}")


@contextmanager
def _module(source: str, machine: Machine) -> Iterator[Any]:
    """The IR is optimised before it gets here, so LLVM only has to put variables in registers and generate code.

    Its general pipeline would take longer than all else, and would turn wide booleans back into vectors of i1.
    """
    target = _target(machine, True)
    header = f'target triple = "{machine.triple}"\ntarget datalayout = "{target.target_data}"\n'
    with llvm.create_context() as context:
        try:
            module = llvm.parse_assembly(header + source, context)
            module.verify()
        except RuntimeError as error:
            raise InternalError(f"lanewise generated invalid code: {error}") from error
        with module, llvm.create_pipeline_tuning_options() as tuning:
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_always_inliner_pass()
            passes.add_simplify_cfg_pass()
            passes.run(module, llvm.create_pass_builder(target, tuning))
            yield module


@cache
def _target(machine: Machine, optimise: bool) -> Any:
    """Level 2 takes longer and makes no quicker code from what it gets here."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(machine.triple).create_target_machine(
        machine.processor, machine.features, opt=1 if optimise else 0, reloc="pic", codemodel="small"
    )


@cache
def _linker() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
