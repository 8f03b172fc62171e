"""The type of a tensor as a kernel sees it: all that is baked into the code, and nothing else."""

from __future__ import annotations

from typing import Any, NamedTuple

from lanewise.types.base import Type, ValueType, interned
from lanewise.types.structs import Path

Baked = int | None  # None stands for a number that arrives at launch


class Member(NamedTuple):
    """Where a scalar, vector or matrix lies in each item of a block."""

    path: Path
    offset: int


class Block(NamedTuple):
    """One piece of strided memory. The flags mean what they do on `ir.memory.Buffer`.

    Its items are whole structs, or else scalars, and then the axes of the element follow those of the tensor.
    """

    shape: tuple[Baked, ...]
    strides: tuple[Baked, ...]
    itemsize: int
    members: tuple[Member, ...]
    dense: bool
    wide: bool
    padded: bool
    aligned: bool
    layout: str = "A"  # "C" or "F" if it is contiguous in that order


class Array(Type):
    """Made by `array_type`. As in Numba, `Array(f32, 2, "C")` is another spelling of `f32[:, ::1]`."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __new__(cls, dtype: Any, ndim: Any, layout: Any, *rest: Any) -> Any:
        from lanewise.types.parameters import ArrayPattern

        if rest:
            return super().__new__(cls)
        if layout not in ("C", "F", "A"):
            raise ValueError(f'the layout of an array is "C", "F" or "A", not {layout!r}')
        return ArrayPattern(dtype, ndim, layout=layout)

    def __init__(
        self, element: ValueType, origin: tuple[int, ...], blocks: tuple[Block, ...], is_field: bool, writable: bool
    ) -> None:
        self.element = element
        self.origin = origin  # the lowest index on each axis, which is a field's `offset`
        self.blocks = blocks  # one, or one for each member of a struct of arrays
        self.is_field = is_field  # only then is the shape static in the language, whatever is baked
        self.writable = writable
        self.ndim = len(origin)
        self.shape = blocks[0].shape[: self.ndim]
        self.wide = any(block.wide for block in blocks)  # otherwise every extent fits an i32
        extents = ", ".join("?" if extent is None else str(extent) for extent in self.shape)
        self.name = f"{'' if writable else 'read-only '}{'field' if is_field else 'ndarray'}({element}, [{extents}])"

    @property
    def dtype(self) -> Type:
        return self.element.declared

    @property
    def layout(self) -> str:
        """It is "C" or "F" if the elements are contiguous in that order, and otherwise "A" for any."""
        return self.blocks[0].layout if len(self.blocks) == 1 else "A"

    def part(self, axes: dict[int, bool]) -> Array:
        """The type of a view that has only these axes. Each says whether it is whole."""
        if len(axes) == self.ndim and all(axes.values()):
            return self

        def kept(numbers: tuple[Baked, ...]) -> tuple[Baked, ...]:
            return (*(numbers[axis] if is_whole else None for axis, is_whole in axes.items()), *numbers[self.ndim :])

        # Whole rows of a dense array are dense, if its axes are in C's order.
        is_rows = all(axes.values()) and list(axes) == list(range(self.ndim - len(axes), self.ndim))
        dense = is_rows and self.layout == "C"
        flags: dict[str, Any] = {"dense": dense, "padded": False, "layout": "C" if dense else "A"}
        blocks = (old._replace(shape=kept(old.shape), strides=kept(old.strides), **flags) for old in self.blocks)
        origin = tuple(self.origin[axis] for axis in axes)
        return array_type(self.element, origin, tuple(blocks), is_field=False, writable=self.writable)


def array_type(
    element: ValueType, origin: tuple[int, ...], blocks: tuple[Block, ...], *, is_field: bool, writable: bool
) -> Array:
    return interned(Array, element, origin, blocks, is_field, writable)
