"""A kernel's code in this process. The compiler is imported only if the disk cache does not hold it."""

from __future__ import annotations

import contextlib
import json
import zlib
from collections.abc import Callable
from dataclasses import fields
from functools import cache, cached_property, partial
from typing import NamedTuple

from lanewise.cache import functions, store, versions
from lanewise.cache.encoding import Codec, NotPortableError
from lanewise.errors import CompilationError
from lanewise.ir.memory import Buffer
from lanewise.ir.nodes import Function
from lanewise.options import CpuOptions
from lanewise.targets.compiling import compiling
from lanewise.targets.cpu import support, toolchain
from lanewise.targets.cpu.machine import machine_for
from lanewise.targets.cpu.reports import Site, report
from lanewise.targets.cpu.support import ENTRY, REPORTER
from lanewise.targets.executable import Executable, Results

Pairs = frozenset[tuple[int, int]]  # of buffers, by the slots of their addresses


class Notes(NamedTuple):
    """What the host needs only when a launch prints, fails or declines to start."""

    sites: list[Site]
    assumed: list[tuple[Buffer, Buffer]]  # the pairs that must not overlap


class Code(NamedTuple):
    """Machine code that is right whether or not some pairs of buffers overlap."""

    object_file: bytes
    notes: Callable[[], Notes]  # those of a large kernel take longer to decode than all else


def compile_kernel(kernel: Function, options: CpuOptions) -> Executable:
    if not machine_for(options.cpu_model).can_run_here():
        raise CompilationError(f"this processor cannot run code for cpu_model={options.cpu_model!r}, only inspect it")
    name, ir = None, b""
    if store.active():
        with contextlib.suppress(NotPortableError):  # an intrinsic has put something of the user's into the IR
            ir = functions.dump(kernel)
            name = store.digest(toolchain.version(), [getattr(options, field.name) for field in fields(CpuOptions)], ir)
    if name and (found := load_kernel(name, options)):
        return found
    first = _generate(kernel, options, frozenset())
    _save(name, frozenset(), first, zlib.compress(ir, 1))
    return _CpuKernel(name, first, lambda: kernel, options)


def load_kernel(name: str, options: CpuOptions) -> Executable | None:
    """The executable that had this `name`, if the disk cache still holds it."""
    if (found := _load(name, frozenset())) is None:
        return None
    first, saved_ir = found
    return _CpuKernel(name, first, lambda: functions.load(zlib.decompress(saved_ir)), options)


def inspect_kernel(kernel: Function, options: CpuOptions, stage: str) -> str:
    from lanewise.targets.cpu import compiler

    return compiler.show_stage(kernel, options, stage)


def _generate(kernel: Function, options: CpuOptions, overlapping: Pairs) -> Code:
    with support.loading():
        from lanewise.targets.cpu import compiler

        object_file, sites, assumed = compiler.generate(kernel, options, overlapping)
    return Code(object_file, lambda: Notes(sites, assumed))


def _save(name: str | None, overlapping: Pairs, code: Code, saved_ir: bytes = b"") -> None:
    if name and (disk := store.active()) and versions.is_one_version():
        entry = store.Entry(None, (code.object_file, _encode(code.notes()), saved_ir))
        disk.put(name, store.digest(sorted(overlapping)), entry)


def _load(name: str | None, overlapping: Pairs) -> tuple[Code, bytes] | None:
    variant = store.digest(sorted(overlapping))
    if not (name and (disk := store.active()) and (entry := disk.get(name, variant))):
        return None
    disk.mark_used(name, variant)
    object_file, notes, saved_ir = entry.blobs
    return Code(object_file, cache(partial(_decode, notes))), saved_ir


def _encode(notes: Notes) -> bytes:
    """Each buffer is in many pairs, so it is written once."""
    buffers = {buffer.address.index: buffer for pair in notes.assumed for buffer in pair}
    pairs = [(first.address.index, second.address.index) for first, second in notes.assumed]
    return zlib.compress(json.dumps([Codec().encode((notes.sites, list(buffers.values()))), pairs]).encode(), 1)


def _decode(data: bytes) -> Notes:
    encoded, pairs = json.loads(zlib.decompress(data))
    sites, buffers = Codec().decode(encoded)
    by_slot = {buffer.address.index: buffer for buffer in buffers}
    return Notes(sites, [(by_slot[first], by_slot[second]) for first, second in pairs])


def _report(notes: Callable[[], Notes], table_address: int, record_address: int) -> Exception | None:
    return report(notes().sites, table_address, record_address)


class _Variant:
    def __init__(self, code: Code, overlapping: Pairs) -> None:
        self._notes = code.notes
        self.overlapping = overlapping
        reporter = partial(_report, code.notes)
        library = toolchain.link(code.object_file, {**support.addresses(), REPORTER: id(reporter)}, [ENTRY])
        self.entry: Callable[[bytes, Results], int] = support.builtin("enter", library[ENTRY], library, reporter)

    def overlapping_in(self, table: bytes) -> Pairs:
        from lanewise.passes.overlap import overlapping_pairs

        return self.overlapping.union(overlapping_pairs(self._notes().assumed, table))


class _CpuKernel:
    """Gets another variant whenever a launch breaks what those before assume about overlap."""

    def __init__(self, name: str | None, first: Code, get_ir: Callable[[], Function], options: CpuOptions) -> None:
        self.name = name
        self._get_ir = get_ir
        self._options = options
        self.variants = [_Variant(first, frozenset())]
        self.entry = self.variants[0].entry

    @cached_property
    def _ir(self) -> Function:
        return self._get_ir()

    def recover(self, status: int, table: bytes, results: Results) -> None:
        for variant in self.variants[1:]:
            if not variant.entry(table, results):
                return
        variant = self.variants[0]
        while status:  # each round knows of more overlaps, so this ends
            with compiling():
                variant = self._variant_for(variant.overlapping_in(table))
            status = variant.entry(table, results)

    def _variant_for(self, overlapping: Pairs) -> _Variant:
        for variant in self.variants:  # another thread may have just made it
            if variant.overlapping == overlapping:
                return variant
        self.variants.append(_Variant(self._code_for(overlapping), overlapping))
        return self.variants[-1]

    def _code_for(self, overlapping: Pairs) -> Code:
        if found := _load(self.name, overlapping):
            return found[0]
        code = _generate(self._ir, self._options, overlapping)
        _save(self.name, overlapping, code)
        return code
