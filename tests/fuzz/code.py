"""Source code as a tree whose holes can be refilled without making the program racy or its result unspecified."""

import re
import textwrap
from dataclasses import dataclass, replace
from typing import NamedTuple

from lanewise.types.scalars import Float, Scalar


class Type(NamedTuple):
    dtype: Scalar
    length: int = 0  # of a vector; 0 for a scalar

    @property
    def is_float(self):
        return isinstance(self.dtype, Float)

    def __str__(self):
        return f"lw.types.vector({self.length}, lw.{self.dtype})" if self.length else f"lw.{self.dtype}"


@dataclass(frozen=True)
class Code:
    """An expression or a statement. Whatever keeps it safe, such as a guard, is in `template` and not in `parts`."""

    template: str
    parts: tuple = ()
    type: Type | None = None  # if set, any expression of this type can stand here
    simplest: str | None = None  # text that can stand here
    unwraps: bool = False  # the statements of its blocks can stand here

    def __str__(self):
        return self.template.format(*self.parts)


@dataclass(frozen=True)
class Block:
    parts: tuple = ()

    def __str__(self):
        return textwrap.indent("\n".join(map(str, self.parts)) or "pass", "    ")


def code(template, *parts, **properties):
    return Code(template, parts, **properties)


def typed(type, template, *parts):
    one = f"lw.{type.dtype}({1.0 if type.is_float else 1})"
    return Code(template, parts, type, f"lw.Vector([{', '.join([one] * type.length)}])" if type.length else one)


def listed(parts):
    return code(", ".join(["{}"] * len(parts)), *parts)


def with_part(node, position, *replacements):
    return replace(node, parts=(*node.parts[:position], *replacements, *node.parts[position + 1 :]))


def names_in(*nodes):
    return set(re.findall(r"\w+", " ".join(map(str, nodes))))
