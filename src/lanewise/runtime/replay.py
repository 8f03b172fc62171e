"""Saves the record of a trace, and replays it in another process to find a kernel's code without tracing.

A saved record is a list of steps. Most make a path, to which later steps refer by position. The others check a
condition, or check that a path leads to the like of what it led to before, which gives later paths that object.
"""

from __future__ import annotations

import functools
import itertools
import struct
from collections.abc import Callable
from typing import Any

from lanewise.cache.encoding import NotPortableError
from lanewise.cache.store import Entry, Store, digest, logger
from lanewise.frontend import overloads, paths
from lanewise.frontend.definitions import Definition
from lanewise.frontend.kernels import Interface
from lanewise.frontend.paths import Known, Made, Path
from lanewise.frontend.record import History, Record, Words
from lanewise.runtime.likeness import Acquaintances, source_traits
from lanewise.types.resolution import defaults

MAX_RECORDS_TRIED = 64  # of one kernel, from the one that was used last

# The conditions through which a trace meets an object, each with the path to that object.
_MEETINGS = {"{0} is {1}": "{0}", "{0} == {1}": "{0}", "{0}.__class__ is {1}": "{0}.__class__"}


class SavedRecords:
    """Those of one kernel, under one compiler with one set of options, which `context` names."""

    def __init__(self, store: Store, definition: Definition, context: str) -> None:
        self._store = store
        self._definition = definition
        dtypes = defaults.fp, defaults.ip
        self._group = digest(context, dtypes, overloads.extensions(), source_traits(definition.source))

    def add(self, record: Record, interface: Interface, code: str) -> None:
        """Save a record with the name of its code, unless another process could not check it."""
        if not record.is_replayable:
            logger.debug("every run traces `%s`, which prints, warns or runs Python unrecorded", interface.name)
            return
        try:
            header = _Writer(self._definition).write(record, interface)
        except NotPortableError as error:
            logger.debug("every run traces `%s`, which relies on one particular %s", interface.name, error)
            return
        self._store.put(self._group, digest(header), Entry([header, code]))

    def find(self, arguments: dict[str, Any], history: History) -> tuple[Interface, str] | None:
        """What a trace with these arguments would give: an interface, and the name of its code."""
        for name in self._store.names(self._group)[:MAX_RECORDS_TRIED]:
            if (entry := self._store.get(self._group, name)) is None:
                continue
            header, code = entry.header
            try:
                interface = _Replay(self._definition, arguments).run(header, history)
            except Exception:  # as in a guard, a path that cannot be followed is a failed test
                continue
            self._store.mark_used(self._group, name)
            return interface, code
        return None


class _Writer:
    def __init__(self, kernel: Definition) -> None:
        self._met = Acquaintances()
        self._met.describe(kernel)
        self._steps: list[list[Any]] = []
        self._positions: dict[Path, int] = {}

    def write(self, record: Record, interface: Interface) -> list[Any]:
        assumptions, written = iter(record.assumptions.items()), 0
        for condition, earlier in record.conditions.items():
            for path, value in itertools.islice(assumptions, earlier - written):
                self._expect(path, value)
            written = earlier
            self._require(condition)
        for path, value in assumptions:
            self._expect(path, value)
        words = [[self._path(path), layout] for path, layout in record.words]
        numbers = [[self._path(path), changes] for path, changes in record.numbers.items()]
        return [self._steps, words, numbers, self._met.encode(interface._replace(conditions=[], words=[]))]

    def _expect(self, path: Path, value: Any) -> None:
        position = self._path(path)
        self._steps.append(["like", position, self._met.describe(value)])

    def _require(self, condition: Path) -> None:
        if condition.template in _MEETINGS and isinstance(known := condition.parts[1], Known):
            try:
                self._path(known)
            except NotPortableError:
                self._expect(Path(_MEETINGS[condition.template], condition.parts[0]), known.value)
        position = self._path(condition)
        self._steps.append(["holds", position])

    def _path(self, path: Path) -> int:
        if path not in self._positions:
            if isinstance(path, Made):
                step = ["made", self._met.encode(path.recipe)]
            elif isinstance(path, Known):
                step = ["known", self._met.encode(path.value)]
            elif path.parts:
                step = ["path", path.template, self._met.encode(path.tag), *map(self._path, path.parts)]
            else:
                step = ["parameter", path.template]
            self._steps.append(step)
            self._positions[path] = len(self._positions)
        return self._positions[path]


class _Replay:
    def __init__(self, kernel: Definition, arguments: dict[str, Any]) -> None:
        self._met = Acquaintances()
        self._met.describe(kernel)
        self._owners: dict[str | None, int] = {name: id(value) for name, value in arguments.items()}
        self._paths: list[Path] = []
        self._values = {paths.parameter(name): value for name, value in arguments.items()}

    def run(self, header: list[Any], history: History) -> Interface:
        """This raises if the record does not fit."""
        steps, saved_words, numbers, rest = header
        conditions = []
        for step in steps:
            match step:
                case ["like", position, description]:
                    _check(self._met.describe(self._value(self._paths[position])) == description)
                case ["holds", position]:
                    _check(self._value(self._paths[position]))
                    conditions.append(self._paths[position])
                case _:
                    self._paths.append(self._path(step))
        words = [Words(self._paths[position], layout) for position, layout in saved_words]
        for path, layout in words:
            struct.pack(f"={layout}", self._value(path))
        # The same numbers must be baked as a trace would bake now, so that no earlier run has an effect on this one.
        for position, changes in numbers:
            path = self._paths[position]
            _check(history.changes(path, self._value(path), self._owners.get(path.parameter)) == changes)
        interface: Interface = self._met.decode(rest)
        return interface._replace(conditions=conditions, words=words)

    def _path(self, step: list[Any]) -> Path:
        match step:
            case ["made", recipe]:
                return Made(*self._met.decode(recipe))
            case ["known", value]:
                return Known(self._met.decode(value))
            case ["path", template, tag, *parts]:
                return Path(template, *(self._paths[part] for part in parts), tag=self._met.decode(tag))
        return paths.parameter(step[1])

    def _value(self, path: Path) -> Any:
        if isinstance(path, Known):
            return path.value
        if path not in self._values:
            self._values[path] = _function(path.template, len(path.parts))(*map(self._value, path.parts))
        return self._values[path]


def _check(holds: object) -> None:
    if not holds:
        raise LookupError


@functools.lru_cache(maxsize=4096)
def _function(template: str, count: int) -> Callable[..., Any]:
    names = [f"_{position}" for position in range(count)]
    function: Callable[..., Any] = eval(f"lambda {', '.join(names)}: {template.format(*names)}", {})
    return function
