"""Giving fields their shape after they are declared: `root.dense(ij, (4, 8)).place(x, y)`.

Each field gets plain strided storage of its own, which suits SIMD lanes better than interleaved or tiled storage.
The tree decides the shape and the order of the axes in memory.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from lanewise.errors import KernelRuntimeError
from lanewise.tensors.base import Field
from lanewise.tensors.kinds import expose_members, tensor_class
from lanewise.tensors.storage import Blocks, Layout, allocate, as_layout, as_origin, as_shape
from lanewise.types.base import ValueType
from lanewise.types.structs import StructType

AXIS_NAMES = "ijklmnopqrstuvwxyz"


@dataclass(frozen=True)
class Axis:
    number: int


def axes(*numbers: int) -> list[Axis]:
    """The axes with these numbers, for `dense`: `axes(0, 1)` is `ij`."""
    return [Axis(number) for number in numbers]


i, j, k, l = axes(0), axes(1), axes(2), axes(3)  # noqa: E741
ij, ik, il, jk, jl, kl = i + j, i + k, i + l, j + k, j + l, k + l
ijk, ijl, ikl, jkl, ijkl = ij + k, ij + l, ik + l, jk + l, ij + kl


class UnplacedField(Field):
    """A field that has no shape yet. Placing it turns it into an ordinary field."""

    def __init__(self, element: ValueType, arrangement: Layout, parent: UnplacedField | None = None) -> None:
        self._declare(element)
        self._arrangement = arrangement
        self._parent = parent
        members = element.members if isinstance(element, StructType) else {}
        self._members: dict[str, Any] = {name: UnplacedField(kind, arrangement, self) for name, kind in members.items()}
        expose_members(self, self._members)

    def get_member_field(self, name: str) -> Any:
        return self._members[name]

    def __repr__(self) -> str:
        return f"<unplaced field of {self.element_type}>"

    __str__ = __repr__

    def _refuse(self, *_: object) -> NoReturn:
        raise KernelRuntimeError(
            f"the field {self.name or f'of {self.element_type}'} has no shape: "
            "give it one with `shape=`, or with `root.dense(...).place(...)`"
        )

    __getitem__ = __setitem__ = _refuse
    shape = layout = kernel_type = kernel_words = _blocks = property(_refuse)

    def _settle(self, blocks: Blocks, origin: tuple[int, ...], layout: tuple[int, ...] | None) -> None:
        """Become the field on `blocks`. References to the members, which users may hold, stay good."""
        members = self._members
        field: Any = self
        field.__class__ = tensor_class(self.element_type, is_field=True)
        field.__init__(self.element_type, blocks, origin, layout)
        for name, member in members.items():
            if isinstance(member, UnplacedField):
                member._settle(field._blocks_of(name), origin, layout)
        field._members = members
        field._parent = None  # or the cycle would keep the memory after the last reference

    def _settle_if_members_are_placed(self) -> None:
        """A struct whose members were placed one by one is a struct of arrays, if they agree on their indices."""
        members = self._members.values()
        if any(isinstance(member, UnplacedField) for member in members):
            return
        if len({(member.shape, member._origin) for member in members}) == 1:
            parent, first = self._parent, next(iter(members))
            blocks = {
                (name, *path): cells for name, member in self._members.items() for path, cells in member._blocks.items()
            }
            self._settle(blocks, first._origin, first.layout)
            if parent:
                parent._settle_if_members_are_placed()

    def _is_untouched(self) -> bool:
        return all(isinstance(member, UnplacedField) and member._is_untouched() for member in self._members.values())


@dataclass(frozen=True)
class Node:
    """A level of a tree of dense grids."""

    splits: tuple[tuple[int, int], ...] = ()  # each axis and extent on the way from the root

    @property
    def shape(self) -> tuple[int, ...]:
        used = sorted({axis for axis, _ in self.splits})
        return tuple(math.prod(extent for axis, extent in self.splits if axis == wanted) for wanted in used)

    def dense(self, indices: Axis | Sequence[Axis], dimensions: int | Sequence[int]) -> Node:
        """A grid inside each cell of this one. One number serves as the extent of every axis."""
        given = list(indices) if isinstance(indices, Sequence) else [indices]
        if not all(isinstance(axis, Axis) for axis in given):
            raise TypeError(f"dense takes axes such as lw.ij or lw.axes(0, 1), not {indices!r}")
        extents = as_shape(dimensions)
        if len(extents) == 1:
            extents *= len(given)
        if len(extents) != len(given):
            raise ValueError(f"dense got {len(given)} axes but {len(extents)} extents")
        return Node(self.splits + tuple(sorted(zip((axis.number for axis in given), extents, strict=True))))

    def place(self, *fields: Any, offset: int | Sequence[int] | None = None) -> Node:
        """Give each field one element in every cell. `offset` is the lowest index on each axis."""
        shape = self.shape
        origin = as_origin(offset, len(shape))
        depths = {axis: depth for depth, (axis, _) in enumerate(self.splits)}  # of the innermost split of each axis
        used = sorted(depths)
        layout = as_layout(sorted(range(len(used)), key=lambda axis: depths[used[axis]]), len(used))
        for field in fields:
            if not isinstance(field, Field):
                raise TypeError(f"only a field can be placed, not {type(field).__name__}")
            if not isinstance(field, UnplacedField) or not field._is_untouched():
                raise KernelRuntimeError(f"{field!r} or a member of it has already been placed")
            parent = field._parent
            field._settle(allocate(field.element_type, shape, layout, field._arrangement), origin, layout)
            if parent:
                parent._settle_if_members_are_placed()
        return self

    def _refuse_sparse(self, *args: object, **options: object) -> NoReturn:
        raise NotImplementedError("lanewise has no sparse fields: use `dense`")

    pointer = bitmasked = dynamic = _refuse_sparse


root = Node()
