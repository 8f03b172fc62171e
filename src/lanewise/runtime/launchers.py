"""Generates the Python function that guards a compiled variant, packs its launch table and calls it."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from lanewise.frontend.kernels import Interface
from lanewise.frontend.paths import Known, Path
from lanewise.frontend.record import layout_code
from lanewise.ir.memory import WORD_BYTES
from lanewise.targets.cpu.support import builtin
from lanewise.targets.executable import Executable
from lanewise.tensors import Tensor
from lanewise.tensors.binding import MAX_REMEMBERED_LAYOUTS, Binder, as_numpy
from lanewise.tensors.matrices import typed
from lanewise.tensors.values import typed_struct
from lanewise.types import MatrixType, StructType, u1
from lanewise.types.narrow import Narrow

Launcher = Callable[..., Any]
OnMiss = Callable[[tuple[Any, ...]], Any]

MISSING = object()  # the default of a parameter that has none
OWN_PREFIX = "_lw_"  # of every name in a launcher that is not a parameter

_MAX_CALL_ARGUMENTS = 30  # CPython passes more than this through a list, which is slower

# The loop runs once. It is there because `break` leaves a guard much faster than an exception does.
_SOURCE = """
def make(_lw_on_miss):
    def launch({parameters}):
        _lw_table = None
        try:
            while _lw_table is None:
                {guard}
        except {Exception}:
            pass
        if _lw_table is None:
            return _lw_on_miss({arguments})
        _lw_results = {results}
        if _lw_status := {entry}(_lw_table, _lw_results):
            {recover}(_lw_status, _lw_table, _lw_results)
        {finish}
    launch.__qualname__ = {name!r}
    return launch
"""


class _Code:
    """Straight-line Python that evaluates each path once."""

    def __init__(self, roots: Iterable[Path]) -> None:
        self.lines: list[str] = []
        self.namespace: dict[str, Any] = {}
        self._names: dict[Path, str] = {}
        self._uses: Counter[Path] = Counter()
        for root in roots:
            self._count(root, 1)

    def _count(self, path: Path, times: int) -> None:
        is_new = path not in self._uses
        self._uses[path] += times
        for position, part in enumerate(path.parts if is_new else ()):
            self._count(part, path.template.count(f"{{{position}}}"))

    def name(self, path: Path) -> str:
        """A variable that holds the value of `path` from here on, and so keeps it alive until the launch has ended."""
        if path not in self._names:
            if isinstance(path, Known):
                name = f"_lw_known{len(self.namespace)}"
                self.namespace[name] = _recalling(path.value) if isinstance(path.value, Binder) else path.value
            elif not path.parts:
                name = path.template
            else:
                expression = self.spell(path, self.name)
                name = f"_lw_{len(self.lines)}"
                self.lines.append(f"{name} = {expression}")
            self._names[path] = name
        return self._names[path]

    def operand(self, path: Path) -> str:
        """An expression for a word, or a part of a condition. One that nothing else uses needs no variable."""
        return f"({self.spell(path, self.name)})" if path.parts and self._uses[path] == 1 else self.name(path)

    def spell(self, path: Path, spell_part: Callable[[Path], str]) -> str:
        return path.template.format(*map(spell_part, path.parts))

    def known(self, value: Any) -> str:
        return self.name(Known(value))


def launcher_factory(
    defaults: dict[str, Any], interface: Interface, executable: Executable, seeds: Iterator[int]
) -> Callable[[OnMiss], Launcher]:
    """Makes launchers with these parameters and defaults. Arguments that do not fit go to `on_miss`."""
    code = _Code([*interface.conditions, *(part.path for part in interface.words)])
    for condition in interface.conditions:
        test = code.spell(condition, code.operand)
        code.lines.append(f"if not ({test}): break")
    table = _pack_table(code, interface, seeds)
    code.lines.append(f"_lw_table = {table}")
    results, finish = _receive_results(code, interface)
    source = _SOURCE.format(
        name=interface.name,
        parameters=", ".join(f"{name}={code.known(default)}" for name, default in defaults.items()),
        arguments=_tuple(defaults),
        guard=f"\n{' ' * 16}".join(code.lines),
        Exception=code.known(Exception),
        entry=code.known(executable.entry),
        recover=code.known(executable.recover),
        results=results,
        finish=finish,
    )
    exec(compile(source, f"<launch of {interface.name}>", "exec"), code.namespace)
    make: Callable[[OnMiss], Launcher] = code.namespace.pop("make")
    return make


def _pack_table(code: _Code, interface: Interface, seeds: Iterator[int]) -> str:
    words = [(code.operand(part.path), part.layout) for part in interface.words]
    if interface.draws_random:
        words.insert(0, (f"{code.known(seeds.__next__)}()", "Q"))
    packed = []
    for start in range(0, max(len(words), 1), _MAX_CALL_ARGUMENTS):
        batch = words[start : start + _MAX_CALL_ARGUMENTS]
        no_seed = "" if start or interface.draws_random else f"{WORD_BYTES}x"
        pack = struct.Struct(f"={no_seed}{''.join(layout for _, layout in batch)}").pack
        packed.append(code.known(pack) + _tuple(expression for expression, _ in batch))
    return packed[0] if len(packed) == 1 else f"b''.join({_tuple(packed)})"


def _recalling(bind: Binder) -> Callable[[Any], Any]:
    """`bind`, behind native code that recognises the layouts of NumPy arrays several times faster."""
    answers: dict[bytes, tuple[Any, ...]] = {}

    def learn(value: Any, layout: bytes | None = None) -> tuple[Any, ...]:
        if layout is None:
            return bind(value) if isinstance(value, Tensor) else recall(as_numpy(value, bind.name))
        answer = bind(value)
        # A layout has only the address of the dtype, which must therefore live on. A structured one can be edited.
        if not value.dtype.names:
            if len(answers) >= MAX_REMEMBERED_LAYOUTS:
                answers.clear()
            answers[layout] = *answer, value.dtype
        return answer

    recall: Callable[[Any], tuple[Any, ...]] = builtin("recall", answers, learn)
    return recall


def _receive_results(code: _Code, interface: Interface) -> tuple[str, str]:
    """The expression that makes room for a kernel's results, and the statements that return them as host values."""
    if interface.result_type is None:
        return code.known(bytearray()), "return None"
    dtypes = interface.result_dtypes
    layout = "".join(f"{'B' if dtype is u1 else layout_code(dtype)}{WORD_BYTES - dtype.nbytes}x" for dtype in dtypes)
    names = [f"_lw_result{position}" for position in range(len(dtypes))]
    unread = (
        f"{code.known(dtype.from_bits)}({name})" if isinstance(dtype, Narrow) else name
        for dtype, name in zip(dtypes, names, strict=True)
    )

    def nested(shape: tuple[int, ...]) -> str:
        return _tuple(nested(shape[1:]) for _ in range(shape[0])) if shape else next(unread)

    def value(wanted: Any) -> str:
        if isinstance(wanted, tuple):
            return _tuple(map(value, wanted))
        if isinstance(wanted, StructType):
            members = ", ".join(f"{name!r}: {value(member)}" for name, member in wanted.members.items())
            return f"{code.known(typed_struct)}({code.known(wanted)}, {{{members}}})"
        if isinstance(wanted, MatrixType):
            cells = f"{code.known(np.array)}({nested(wanted.shape)}, {code.known(wanted.dtype.numpy)})"
            return f"{code.known(typed)}({cells})"
        return next(unread)

    unpack = f"{_tuple(names)} = {code.known(struct.Struct(f'={layout}').unpack)}(_lw_results)"
    return (
        f"{code.known(bytearray(WORD_BYTES * len(dtypes)).copy)}()",
        f"{unpack}; return {value(interface.result_type)}",
    )


def _tuple(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"
