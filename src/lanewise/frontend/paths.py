"""Paths: Python expressions that say how to get from a kernel's arguments to something that it read from the host."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from lanewise.types.literals import identity


class Path:
    """The expression `template.format(*parts)`. Paths with the same structure are equal."""

    __slots__ = ("_hash", "_label", "parameter", "parts", "tag", "template")

    def __init__(self, template: str, *parts: Path, label: str = "", tag: Hashable = None) -> None:
        self.template = template
        self.parts = parts
        self.tag = tag  # tells apart paths that are spelled alike
        self.parameter: str | None = next((part.parameter for part in parts if part.parameter), None)  # its first
        self._label = label
        self._hash = hash((template, parts, tag))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Path)
            and self._hash == other._hash
            and (self.template, self.parts, self.tag) == (other.template, other.parts, other.tag)
        )

    def __str__(self) -> str:
        """The path as the user would write it."""
        return self._label or self.template.format(*self.parts)

    def attribute(self, name: str) -> Path:
        return Path("{0}." + name, self)

    def item(self, key: object, label: str = "") -> Path:
        return Path("{0}[{1}]", self, Known(key), label=label)


class Known(Path):
    """An object that a path holds on to."""

    __slots__ = ("value",)

    def __init__(self, value: Any, label: str = "") -> None:
        super().__init__("", label=label, tag=identity(value))
        self.value = value

    def __str__(self) -> str:
        return self._label or getattr(self.value, "__name__", None) or repr(self.value)


class Made(Known):
    """An object that another process can make for itself, as `function(*arguments)`."""

    __slots__ = ("recipe",)

    def __init__(self, function: Any, *arguments: Any) -> None:
        super().__init__(function(*arguments))
        self.recipe = function, *arguments


def parameter(name: str) -> Path:
    path = Path(name)
    path.parameter = name
    return path


def call(function: Any, *arguments: Path) -> Path:
    """A call of a function that always gives the same result for the same arguments."""
    callee = function if isinstance(function, Known) else Known(function)
    return Path(f"{{0}}({placeholders(range(1, len(arguments) + 1))})", callee, *arguments)


def placeholders(positions: Iterable[int]) -> str:
    return ", ".join(f"{{{position}}}" for position in positions)
