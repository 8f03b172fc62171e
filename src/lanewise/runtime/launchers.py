"""Generates the Python function that guards a compiled variant, packs its launch table and calls it."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Iterator
from typing import Any

from lanewise.frontend.kernels import TracedKernel
from lanewise.frontend.paths import Known, Path
from lanewise.frontend.record import layout_code
from lanewise.ir import ops
from lanewise.ir.calls import reachable
from lanewise.ir.memory import WORD_BYTES
from lanewise.targets.executable import Executable
from lanewise.tensors.values import unflatten
from lanewise.types import Scalar, u1

Launcher = Callable[..., Any]
OnMiss = Callable[[tuple[Any, ...]], Any]

MISSING = object()  # the default of a parameter that has none


class _Code:
    """Straight-line Python that evaluates each path once."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.namespace: dict[str, Any] = {}
        self._names: dict[Path, str] = {}

    def name(self, path: Path) -> str:
        """A variable that holds the value of `path` from here on."""
        if path not in self._names:
            if isinstance(path, Known):
                name = f"_lw_known{len(self.namespace)}"
                self.namespace[name] = path.value
            elif not path.parts:
                name = path.template
            else:
                expression = self.spell(path)
                name = f"_lw_{len(self.lines)}"
                self.lines.append(f"{name} = {expression}")
            self._names[path] = name
        return self._names[path]

    def spell(self, path: Path) -> str:
        return path.template.format(*map(self.name, path.parts))

    def known(self, value: Any) -> str:
        return self.name(Known(value))


def launcher_factory(
    defaults: dict[str, Any], traced: TracedKernel, executable: Executable, seeds: Iterator[int]
) -> Callable[[OnMiss], Launcher]:
    """Makes launchers with these parameters and defaults. Arguments that do not fit go to `on_miss`."""
    code = _Code()
    for condition in traced.record.conditions:
        test = code.spell(condition)
        code.lines.append(f"if not ({test}): raise {code.known(LookupError)}")
    words = [code.name(part.path) for part in traced.record.words]
    layout = "".join(part.layout for part in traced.record.words)
    if any(op.kind is ops.RANDOM for function in reachable(traced.function) for op in function.body.walk()):
        words, layout = [f"{code.known(seeds.__next__)}()", *words], f"=Q{layout}"
    else:
        layout = f"={WORD_BYTES}x{layout}"
    code.lines.append(f"_lw_table = {code.known(struct.Struct(layout).pack)}({', '.join(words)})")
    results, returned = "None", "None"
    if traced.result_type is not None:
        dtypes = [value.dtype for value in traced.function.body.terminator.operands]
        results = f"{code.known(ctypes.c_char * (WORD_BYTES * len(dtypes)))}()"
        returned = f"{code.known(_result_reader(traced.result_type, dtypes))}(_lw_results)"
    guard = "\n            ".join(code.lines)
    source = f"""
def make(_lw_on_miss):
    def launch({", ".join(f"{name}={code.known(default)}" for name, default in defaults.items())}):
        try:
            {guard}
        except {code.known(Exception)}:
            _lw_table = None
        if _lw_table is None:
            return _lw_on_miss(({"".join(f"{name}, " for name in defaults)}))
        _lw_results = {results}
        if _lw_status := {code.known(executable.entry)}(_lw_table, _lw_results):
            {code.known(executable.recover)}(_lw_status, _lw_table, _lw_results)
        return {returned}
    launch.__qualname__ = {traced.function.name!r}
    return launch
"""
    exec(compile(source, f"<launch of {traced.function.name}>", "exec"), code.namespace)
    make: Callable[[OnMiss], Launcher] = code.namespace.pop("make")
    return make


def _result_reader(result_type: Any, dtypes: list[Scalar]) -> Callable[[Any], Any]:
    layout = "".join(f"{'B' if dtype is u1 else layout_code(dtype)}{WORD_BYTES - dtype.nbytes}x" for dtype in dtypes)
    unpack = struct.Struct(f"={layout}").unpack
    if isinstance(result_type, Scalar):
        return lambda results: unpack(results)[0]

    def assemble(wanted: Any, numbers: Iterator[Any]) -> Any:
        if isinstance(wanted, tuple):
            return tuple([assemble(part, numbers) for part in wanted])
        return unflatten(wanted, numbers)

    return lambda results: assemble(result_type, iter(unpack(results)))
