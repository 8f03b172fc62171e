"""The state of one trace, and the dispatch on kinds of syntax."""

from __future__ import annotations

import ast
import enum
import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lanewise.errors import KernelSyntaxError, Location
from lanewise.frontend.definitions import KERNEL_RULES, Definition, Rules
from lanewise.frontend.paths import Path
from lanewise.frontend.record import History, Record
from lanewise.frontend.values import Host, Item, MatrixValue, Reading, Reference, StructValue, View, map_leaves
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Label, Op, Region, Value, constant
from lanewise.options import Options
from lanewise.types import Scalar, i32

_UNSUPPORTED: dict[type[ast.AST], str] = {
    ast.Try: "`try` is not supported in kernels. Catch the error around the launch",
    ast.With: "`with` is not supported in kernels",
    ast.Delete: "`del` is not supported in kernels. A variable ends with its block",
    ast.Import: "`import` is not supported in kernels. Move it to the top of the file",
    ast.ImportFrom: "`import` is not supported in kernels. Move it to the top of the file",
    ast.Global: "`global` is not supported in kernels. Keep state that a kernel changes in a field",
    ast.Nonlocal: "`nonlocal` is not supported in kernels. Keep state that a kernel changes in a field",
    ast.Lambda: "`lambda` is not supported in kernels. Define a func outside",
    ast.FunctionDef: "a nested `def` is not supported in kernels. Define a func outside",
    ast.ClassDef: "a nested `class` is not supported in kernels. Define it outside",
    ast.Match: "`match` is not supported in kernels. Use `if` and `elif`",
    ast.Set: "sets are not supported in kernels. Use a tuple",
    ast.SetComp: "sets are not supported in kernels. Use a list",
    ast.Yield: "`yield` is not supported in kernels",
    ast.YieldFrom: "`yield` is not supported in kernels",
    ast.Starred: "`*` can only unpack into a call, a list or a tuple",
}


class Flow(enum.Enum):
    """Why the statements after this one are not compiled."""

    JUMPED = enum.auto()
    STATIC_BREAK = enum.auto()
    STATIC_CONTINUE = enum.auto()


class Binding(NamedTuple):
    item: Item
    fixed_as: str = ""  # what the name is, if it cannot be assigned
    depth: int = 0


@dataclass(eq=False)
class Exit:
    """Where a `break`, a `continue` or a `return` goes. It costs a SCOPE only if it is used."""

    label: Label = field(default_factory=Label)
    used: bool = False
    on_arrival: Callable[[], None] = lambda: None  # runs where each path to it ends


class Loop(NamedTuple):
    """A loop around the current statement. A static one has no exits, and a parallel one has no `after`."""

    depth: int
    after: Exit | None = None
    next_iteration: Exit | None = None


class LoopConfig(NamedTuple):
    serialize: bool = False
    max_threads: int | None = None


class Specialisation(NamedTuple):
    function: Function
    result: Item  # its run-time scalars stand for the function's results


class Frame:
    """One attempt at tracing the body of a function."""

    def __init__(
        self, definition: Definition, rules: Rules, caller: Location | None, depth: int, widened: dict[Hashable, Any]
    ) -> None:
        self.definition = definition
        self.rules = rules
        self.caller = caller
        self.depth = depth
        self.scopes: list[dict[str, Binding]] = [{}]
        self.ended_names: set[str] = set()
        self.loops: list[Loop] = []
        self.exit = Exit()
        self.returns: dict[Op, Item] = {}  # what each early `return` gives
        self.result: Item = None  # what a `return` outside all run-time control gives
        self.hoisted = Region()  # the variables that live as long as the function
        self.widened = widened  # the dtypes of variables that started from literals, kept for the next attempt
        self.declarations: dict[Hashable, int] = {}

    def lookup(self, name: str) -> Binding | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        return None

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.scopes.append({})
        try:
            yield
        finally:
            self.ended_names.update(self.scopes.pop())


class Tracer:
    frame: Frame

    def __init__(
        self,
        handlers: Mapping[type[ast.AST], Callable[[Tracer, Any], Any]],
        options: Options,
        history: History,
        owners: Mapping[str | None, int],
        written_arrays: set[Path],
    ) -> None:
        self._handlers = handlers
        self.options = options
        self.history = history
        self.owners = owners  # the `id` of each argument
        self.builder = Builder(Region())
        self.record = Record()
        self.reads: dict[Hashable, Item] = {}  # the globals and the attributes of host objects that have been read
        self.specialisations: dict[Hashable, Specialisation | None] = {}  # None while it is being traced
        self.literal_choices: dict[Value, Callable[[Scalar], Value]] = {}  # see `conversions.choose`
        self.written_arrays = written_arrays  # captured NumPy arrays whose elements are not constants
        self.tables: dict[Path, Host] = {}  # and those whose elements were taken for constants
        self.written_tensors: dict[Path, Host] = {}
        self.passed_members: dict[Value, tuple[Path, str]] = {}  # each with what would make it static
        self.calls = 0  # how many functions are being traced
        self.depth = 0  # how many run-time branches and loops are around the current op
        self.parallel_loop: object | None = None
        self.loop_config: LoopConfig | None = None
        self.in_grid = False

    @property
    def rules(self) -> Rules:
        """Those of the current function. A kernel's arguments are read before there is one."""
        frame: Frame | None = getattr(self, "frame", None)
        return KERNEL_RULES if frame is None else frame.rules

    def at(self, node: ast.stmt | ast.expr) -> None:
        """Blame `node` for the ops and errors that follow."""
        frame = self.frame
        definition = frame.definition
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        self.builder.location = Location(
            definition.source.file,
            node.lineno,
            node.col_offset,
            end,
            definition.name,
            definition.in_library,
            frame.caller,
        )

    def locate(self, node: ast.expr) -> Item:
        """The value of an expression, or its place if it has one."""
        return self._handlers.get(type(node), _refuse)(self, node)

    def evaluate(self, node: ast.expr) -> Item:
        return self.load(self._handlers.get(type(node), _refuse)(self, node))

    def run(self, statements: list[ast.stmt]) -> Flow | None:
        for statement in statements:
            self.at(statement)
            flow: Flow | None = self._handlers.get(type(statement), _refuse)(self, statement)
            if flow is not None:
                return flow
        return None

    def load(self, item: Item) -> Item:
        """What a place holds now. Anything else stands for itself."""
        if isinstance(item, Reference):
            if item.shape:
                return self.load(cells(item))
            return item.load(self.builder)
        if isinstance(item, MatrixValue):
            if not isinstance(item.entries[0], Reference):
                return item
            entries = [cell.load(self.builder) for cell in item.entries]
            return MatrixValue(item.shape, item.dtype, entries)
        if isinstance(item, StructValue | View | list | tuple):
            return map_leaves(item, lambda leaf: self.load(leaf) if isinstance(leaf, Reference) else leaf)
        return item.lower(self, *item.arguments) if type(item) is Reading else item

    @contextmanager
    def block(self, region: Region) -> Iterator[Region]:
        """Trace into the region of a run-time branch or loop."""
        self.depth += 1
        try:
            with self.builder.inside(region), self.frame.scope():
                yield region
        finally:
            self.depth -= 1

    @contextmanager
    def exit_point(self, on_arrival: Callable[[], None]) -> Iterator[Exit]:
        """An exit that continues after the ops traced in this context."""
        region, target = self.builder.region, Exit(on_arrival=on_arrival)
        start = len(region.ops)
        yield target
        if target.used:
            self.builder.emit(ops.SCOPE, attribute=target.label, regions=(self.close(cut(region, start)),))

    def jump(self, target: Exit) -> Op:
        target.used = True
        target.on_arrival()
        return self.builder.emit(ops.EXIT, attribute=target.label)

    def close(self, region: Region) -> Region:
        if not region.is_closed:
            region.ops.append(Op(ops.YIELD, location=self.builder.location))
        return region


def _refuse(tracer: Tracer, node: ast.stmt | ast.expr) -> None:
    tracer.at(node)
    raise KernelSyntaxError(_UNSUPPORTED.get(type(node), "this construct is not supported in kernels"))


def cut(region: Region, start: int) -> Region:
    """Move the ops from `start` on into a region of their own."""
    tail = Region()
    tail.ops = region.ops[start:]
    del region.ops[start:]
    return tail


def cells(matrix: Reference) -> MatrixValue:
    """A vector or matrix in memory, as the references to its entries."""
    axes = ([constant(i32, index) for index in range(extent)] for extent in matrix.shape)
    return MatrixValue(matrix.shape, matrix.dtype, [matrix.at(*indices) for indices in itertools.product(*axes)])
