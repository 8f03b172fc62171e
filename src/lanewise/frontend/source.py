"""Finds the syntax tree of a Python function."""

from __future__ import annotations

import ast
import functools
import linecache
import os
import time
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from lanewise.errors import KernelSyntaxError

FunctionNode = ast.FunctionDef | ast.Lambda
_LOCATED = (ast.stmt, ast.expr)
_STARTED = time.time()


class _Version(NamedTuple):
    lines: list[str]
    is_new: bool  # it was written while this program ran


_versions: dict[str, list[_Version]] = {}  # each text that a file was seen to have, from the latest


class Source:
    """The text is read at once, so that editing the file cannot change a running program. It is parsed on first use."""

    def __init__(self, function: FunctionType) -> None:
        self.code = function.__code__
        self.file = self.code.co_filename
        self._lines = _read(function)

    @property
    def text(self) -> str:
        """Of the whole file."""
        return "".join(self._lines)

    @functools.cached_property
    def _found(self) -> tuple[FunctionNode, str]:
        # The whole file is parsed, which leaves indentation, line endings and multi-line strings to Python.
        try:
            found = next(_candidates(_parse(self.text), self.code, ""), None)
        except SyntaxError:
            found = None
        if found is None:
            raise KernelSyntaxError(
                f"cannot read the source of `{self.code.co_name}` from {self.file}. "
                "Define kernels and funcs with `def`, in a file or a notebook cell"
            )
        return found

    @functools.cached_property
    def body(self) -> list[ast.stmt]:
        node = self._found[0]
        if isinstance(node, ast.Lambda):
            return [ast.copy_location(ast.Return(node.body), node.body)]
        return node.body

    @property
    def node(self) -> FunctionNode:
        return self._found[0]

    @functools.cached_property
    def assigned_names(self) -> frozenset[str]:
        """The names that are assigned, in whole or in part."""
        return frozenset(name for statement in self.body for name in _assigned_in(statement))

    def mangle(self, name: str) -> str:
        """What Python makes of a name such as `__private` in this function."""
        if name.startswith("__") and not name.endswith("__") and (owner := self._found[1].lstrip("_")):
            return f"_{owner}{name}"
        return name


def _read(function: FunctionType) -> list[str]:
    """The lines from which Python compiled a function. Its file may have been edited before its `def` ran."""
    code = function.__code__
    file = code.co_filename
    linecache.checkcache(file)
    lines = linecache.getlines(file, function.__globals__)
    versions = _versions.setdefault(file, [])
    if not versions or versions[0].lines != lines:
        versions.insert(0, _Version(lines, _was_written_since_start(file)))
    if not versions[0].is_new:
        return lines
    for version in versions:
        if code in _compile("".join(version.lines)):
            return version.lines
    raise KernelSyntaxError(
        f"cannot read the source of `{code.co_name}`, because {file} has been edited since Python loaded it. "
        "Start the program again"
    )


def _was_written_since_start(file: str) -> bool:
    try:
        return _STARTED < os.stat(file).st_mtime <= time.time()
    except OSError:  # such as a notebook cell
        return False


@functools.lru_cache(maxsize=32)
def _compile(text: str) -> frozenset[CodeType]:
    """The code of every function in a text."""
    try:
        found = [compile(text, "<edited>", "exec", dont_inherit=True)]
    except (SyntaxError, ValueError):
        return frozenset()
    for code in found:
        found += (inner for inner in code.co_consts if isinstance(inner, CodeType))
    return frozenset(found)


@functools.lru_cache(maxsize=32)
def _parse(text: str) -> ast.Module:
    return ast.parse(text)


def _candidates(parent: ast.AST, code: CodeType, owner: str) -> Iterator[tuple[FunctionNode, str]]:
    """The nodes that are the source of `code`, each with the name of the class around it."""
    line = code.co_firstlineno
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _LOCATED) and (_last_line(node) < line or _first_line(node) > line):
            continue
        is_source = isinstance(node, FunctionNode) and _is_source_of(node, code)
        # The code of an inner lambda lies inside the outer one too, so the inner one comes first.
        if isinstance(node, ast.Lambda) or not is_source:
            yield from _candidates(node, code, node.name if isinstance(node, ast.ClassDef) else owner)
        if isinstance(node, FunctionNode) and is_source:
            yield node, owner


def _first_line(node: ast.stmt | ast.expr) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return (decorators[0] if decorators else node).lineno


def _last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def _is_source_of(node: FunctionNode, code: CodeType) -> bool:
    if _first_line(node) != code.co_firstlineno:
        return False
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name
    # A line can hold several lambdas. Each instruction that has a span has one inside its own.
    start, end = (node.body.lineno, node.body.col_offset), (node.body.end_lineno, node.body.end_col_offset)
    positions: Iterable[Any] = code.co_positions()
    spans = [((line, column), (last, stop)) for line, last, column, stop in positions if column or stop]
    return code.co_name == "<lambda>" and all(start <= first and last <= end for first, last in spans)


def _assigned_in(node: ast.AST) -> Iterator[str]:
    """The names at the roots of a target, or of the targets in a statement."""
    match node:
        case ast.Name():
            yield node.id
            return
        case ast.Subscript() | ast.Attribute():
            inner: list[ast.AST] = [node.value]
        case ast.Tuple() | ast.List():
            inner = [*node.elts]
        case ast.Assign():
            inner = [*node.targets]
        case ast.AugAssign() | ast.AnnAssign():
            inner = [node.target]
        case ast.If() | ast.For() | ast.While():
            inner = [*node.body, *node.orelse]
        case _:
            inner = []
    for part in inner:
        yield from _assigned_in(part)
