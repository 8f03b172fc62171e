"""Finds the syntax tree of a Python function."""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Iterator
from types import CodeType, FunctionType

from lanewise.errors import KernelSyntaxError

FunctionNode = ast.FunctionDef | ast.Lambda


class Source:
    """The text is read at once, so that editing the file cannot change a running program. It is parsed on first use."""

    def __init__(self, function: FunctionType) -> None:
        self.code = function.__code__
        self.file = self.code.co_filename
        linecache.checkcache(self.file)
        self._lines = linecache.getlines(self.file, function.__globals__)

    @functools.cached_property
    def _found(self) -> tuple[FunctionNode, str]:
        # The whole file is parsed, which leaves indentation, line endings and multi-line strings to Python.
        try:
            found = list(_candidates(_parse("".join(self._lines)), self.code, ""))
        except SyntaxError:
            found = []
        if not found:
            raise KernelSyntaxError(
                f"cannot read the source of `{self.code.co_name}` from {self.file}. "
                "Define kernels and funcs with `def`, in a file or a notebook cell"
            )
        return found[-1]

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
        names = set()
        for node in ast.walk(self.node):
            if isinstance(getattr(node, "ctx", None), ast.Store):
                while isinstance(node, ast.Subscript | ast.Attribute):
                    node = node.value
                if isinstance(node, ast.Name):
                    names.add(node.id)
        return frozenset(names)

    def mangle(self, name: str) -> str:
        """What Python makes of a name such as `__private` in this function."""
        if name.startswith("__") and not name.endswith("__") and (owner := self._found[1].lstrip("_")):
            return f"_{owner}{name}"
        return name


@functools.lru_cache(maxsize=32)
def _parse(text: str) -> ast.Module:
    return ast.parse(text)


def _candidates(parent: ast.AST, code: CodeType, owner: str) -> Iterator[tuple[FunctionNode, str]]:
    """The nodes that may be the source of `code`, outermost first, each with the name of the class around it."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt | ast.expr) and not _first_line(node) <= code.co_firstlineno <= _last_line(node):
            continue
        if isinstance(node, FunctionNode) and _is_source_of(node, code):
            yield node, owner
        yield from _candidates(node, code, node.name if isinstance(node, ast.ClassDef) else owner)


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
    body = node.body
    span = (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset)
    return code.co_name == "<lambda>" and span in code.co_positions()
