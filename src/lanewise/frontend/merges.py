"""Variables under the rules in which each assignment starts a new one, of the type of its value.

Where paths meet, the variables that a name stands for on each are copied into one that has the join of their types.
At the head of a loop that type is not known until the body has been traced, so the function may be traced again.
"""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import NamedTuple

from lanewise.errors import CompilationError, KernelTypeError
from lanewise.frontend import conversions, joins, places
from lanewise.frontend.tracer import Binding, Tracer
from lanewise.frontend.values import (
    Item,
    Reference,
    describe,
    is_number,
    leaves,
    map_leaves,
    outline,
    parts,
    scalars,
    with_scalars,
)
from lanewise.ir import ops
from lanewise.ir.nodes import Label, Region, Value, constant

Names = dict[str, Binding]


class Conflict:
    """What a name stands for if the paths to here disagree. Only reading it is an error."""

    def __init__(self, kinds: str) -> None:
        self.kinds = kinds

    def error(self, name: str) -> KernelTypeError:
        return KernelTypeError(
            f"`{name}` is {self.kinds} on different paths to here, and one variable cannot hold both. "
            "Use two names, or do the work on each path"
        )


class _Path(NamedTuple):
    copies: Region  # where the path ends, left open for the copies
    names: Names


def rebind(tracer: Tracer, name: str, item: Item) -> None:
    """An assignment. Numbers stay static for as long as no paths meet."""
    is_constant = not isinstance(item, list) and all(map(is_number, leaves(item)))
    kept = item if is_constant and (is_number(item) or isinstance(item, tuple)) else _declare(tracer, name, item)
    tracer.frame.scopes[0][name] = Binding(kept)


def _declare(tracer: Tracer, name: str, item: Item) -> Item:
    return places.declare(tracer, name, _materialised(tracer, item))


def _materialised(tracer: Tracer, item: Item) -> Item:
    item = conversions.materialise(tracer, conversions.unpack_numbers(tracer, item))
    return map_leaves(item, lambda leaf: conversions.materialise(tracer, leaf))


class Meeting:
    """A point that several paths lead to. Under other rules it does nothing, since they share their variables."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer
        self.is_needed = tracer.frame.rules.rebinds
        self.paths: list[_Path] = []
        self._before = dict(tracer.frame.scopes[0]) if self.is_needed else {}

    def arrive(self) -> None:
        """The current path leads here."""
        if self.is_needed:
            copies = Region()
            self.tracer.builder.emit(ops.SCOPE, attribute=Label(), regions=(copies,))
            self.paths.append(_Path(copies, dict(self.tracer.frame.scopes[0])))

    def rewind(self) -> None:
        """Start the next path with the names that the last one started with."""
        if self.is_needed:
            self.tracer.frame.scopes[0] = dict(self._before)

    def go_on(self) -> None:
        """All paths have arrived, and the trace continues from here."""
        if self.paths:
            self._finish({name: self._merged(name) for name in self._names()})

    def _finish(self, names: Names) -> None:
        self.tracer.frame.scopes[0] = names
        for path in self.paths:
            self.tracer.close(path.copies)

    def _names(self) -> list[str]:
        return list({name: None for path in self.paths for name in path.names})

    def _merged(self, name: str) -> Binding:
        paths = [path for path in self.paths if name in path.names]
        first = paths[0].names[name]
        if len(paths) == len(self.paths) and all(path.names[name] is first for path in paths):
            return first
        joined = self._join(name, paths)
        if isinstance(joined, Conflict):
            return Binding(joined)
        pattern, outputs = joined
        # It starts as zero, which is what a path that never assigns it leaves there.
        with self.tracer.builder.inside(self.tracer.frame.hoisted):
            zeros: list[Value] = [constant(value.dtype, 0) for value in scalars(pattern)]
            variable = places.declare(self.tracer, name, with_scalars(pattern, zeros))
        self._copy(variable, paths, outputs)
        return Binding(variable)

    def _join(self, name: str, paths: list[_Path]) -> tuple[Item, list[list[Value]]] | Conflict:
        tracer, items = self.tracer, []
        for path in paths:
            with tracer.builder.inside(path.copies):
                items.append(_materialised(tracer, tracer.load(path.names[name].item)))
        if conflict := next((item for item in items if isinstance(item, Conflict)), None):
            return conflict
        try:
            return joins.join(tracer, [path.copies for path in paths], items)
        except CompilationError:
            return Conflict(" or ".join(dict.fromkeys(map(describe, items))))

    def _copy(self, variable: Item, paths: list[_Path], outputs: list[list[Value]]) -> None:
        references = [leaf for leaf in leaves(variable) if isinstance(leaf, Reference)]
        cells = [cell for reference in references for cell in places.scalar_places(reference)]
        for path, output in zip(paths, outputs, strict=True):
            with self.tracer.builder.inside(path.copies):
                for cell, value in zip(cells, output, strict=True):
                    self.tracer.builder.store(cell.memref, cell.indices, value)


class LoopHead(Meeting):
    """Where each iteration starts. The path from before the loop has arrived, and those from its body will."""

    def __init__(self, tracer: Tracer, loop: ast.For | ast.While) -> None:
        self._keys: dict[str, Hashable] = {}
        frame = tracer.frame
        if frame.rules.rebinds:
            count = frame.declarations[loop] = frame.declarations.get(loop, 0) + 1
            self._keys = {name: (loop, count, name) for name in _rebound_in(loop) if name in frame.scopes[0]}
        self.tracer = tracer
        for name, key in self._keys.items():
            frame.scopes[0][name] = Binding(self._entering(name, frame.widened.get(key)))
        super().__init__(tracer)
        self.end = Meeting(tracer)  # of the paths that leave the loop

    def _entering(self, name: str, needed: Item) -> Item:
        """The variable that iterations hand on. An earlier attempt may have found that it `needed` another type."""
        tracer = self.tracer
        item = _materialised(tracer, tracer.load(tracer.frame.scopes[0][name].item))
        if isinstance(item, Conflict) or isinstance(needed, Conflict):
            return needed or item
        if needed is not None:
            pattern, (output, _) = joins.join(tracer, [tracer.builder.region, Region()], [item, needed])
            item = with_scalars(pattern, output)
        return places.declare(tracer, name, item)

    def go_on(self) -> None:
        """The body has been traced. Names now stand for what they hold when the loop runs out."""
        if not self.is_needed:
            return
        names = self._before | {name: self._merged(name) for name in self._names() if name not in self._before}
        carried = {name: self._carried(name) for name in self._keys if not isinstance(names[name].item, Conflict)}
        for name, outputs in carried.items():  # only now that all have been read, since two may trade values
            if outputs is not None:
                self._copy(names[name].item, self.paths, outputs)
        self._finish(names)
        # A path that leaves the loop before it assigns a name still has that name from the iteration before.
        self.end.paths = [path._replace(names=names | path.names) for path in self.end.paths]

    def _carried(self, name: str) -> list[list[Value]] | None:
        """What each path hands to the next iteration, or None if its variable must be another."""
        tracer, entry = self.tracer, _Path(Region(), self._before)
        joined = self._join(name, [entry, *self.paths])
        if isinstance(joined, Conflict):
            tracer.frame.widened[self._keys[name]] = joined
            return None
        pattern, (_, *outputs) = joined
        with tracer.builder.inside(entry.copies):
            held = tracer.load(self._before[name].item)
        if _typing(pattern) == _typing(held):
            return outputs
        tracer.frame.widened[self._keys[name]] = pattern
        return None


def _typing(item: Item) -> Hashable:
    return item.type if isinstance(item, Value) else (outline(item), *map(_typing, parts(item)))


def _rebound_in(loop: ast.For | ast.While) -> list[str]:
    names = (node.id for node in ast.walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return list(dict.fromkeys(names))
