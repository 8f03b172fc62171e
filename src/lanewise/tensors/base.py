"""What all tensors have in common: their shape, their indices, and the exchange of their contents."""

from __future__ import annotations

import importlib
import operator
from collections.abc import Callable
from typing import Any, NoReturn, Self, TypeGuard

import numpy as np

from lanewise.errors import OutOfBoundsError
from lanewise.tensors.conversion import NUMBERS, Cells, as_cells
from lanewise.tensors.layouts import describe
from lanewise.tensors.matrices import Matrix
from lanewise.tensors.scope import refuse_if_watched, watched_threads
from lanewise.tensors.storage import Blocks, duplicate
from lanewise.tensors.torches import FLOAT4_PAIR, numpy_view, torch_view
from lanewise.tensors.values import flatten, members_of
from lanewise.types.arrays import Array
from lanewise.types.base import ValueType
from lanewise.types.matrices import MatrixType
from lanewise.types.narrow import BY_NUMPY_NAME, cast_cells, f4e2m1
from lanewise.types.packed import PackedArray, packed_array
from lanewise.types.scalars import Scalar
from lanewise.types.structs import Path, flat_members


class Tensor:
    """An n-dimensional array of scalars, vectors, matrices or structs: a field or an ndarray."""

    # A launch reads these two and nothing else, so they must stay plain attributes.
    kernel_type: Array
    kernel_words: bytes

    def __init__(
        self, element: ValueType, blocks: Blocks, origin: tuple[int, ...], layout: tuple[int, ...] | None
    ) -> None:
        is_field = isinstance(self, Field)
        self.kernel_type, self.kernel_words = describe(element, blocks, origin, is_field=is_field, is_ours=True)
        self.shape: tuple[int, ...] = next(iter(blocks.values())).shape[: len(origin)]
        self.layout = layout  # the axes from outermost to innermost in memory, or None if that is their own order
        self._declare(element)
        self._blocks = blocks
        self._origin = origin
        self._has_offset = any(origin)
        self._plain_length = self.shape[0] if origin == (0,) else 0

    def _declare(self, element: ValueType) -> None:
        self.element_type = element
        self.element_shape: tuple[int, ...] = element.numpy.shape
        self.dtype = element.dtype if isinstance(element, MatrixType) else element
        if isinstance(element, MatrixType):
            self.n, self.m = element.n, element.m

    # Indexing.

    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError

    def __setitem__(self, key: Any, value: Any) -> None:
        raise NotImplementedError

    def __iter__(self) -> NoReturn:
        raise TypeError("only a kernel can loop over a tensor: in host scope, index it or call to_numpy()")

    def _position(self, key: Any) -> Any:
        """`key` as an index into the NumPy arrays that hold the tensor."""
        if watched_threads:
            refuse_if_watched()
        if type(key) is int:
            if 0 <= key < self._plain_length:
                return key
        elif type(key) is tuple and len(key) == len(self.shape) and not self._has_offset:
            for axis, index in enumerate(key):
                if type(index) is not int or not 0 <= index < self.shape[axis]:
                    break
            else:
                return key
        return self._checked_position(_indices(key))

    def _checked_position(self, indices: list[int]) -> tuple[int, ...]:
        if len(indices) != len(self.shape):
            wanted = f"one index for each of its {len(self.shape)} axes" if self.shape else "the index None"
            raise IndexError(f"a tensor of shape {self.shape} takes {wanted}, not {indices}")
        position = tuple(map(operator.sub, indices, self._origin))
        if not all(0 <= index < extent for index, extent in zip(position, self.shape, strict=True)):
            offset = f" and offset {self._origin}" if self._has_offset else ""
            raise OutOfBoundsError(f"index {indices} is out of range for a tensor of shape {self.shape}{offset}")
        return position

    # Filling and copying.

    def fill(self, value: Any) -> None:
        """Store `value` in every element. A number goes to every component and member."""
        self._store(..., value)

    def copy_from(self, other: Tensor) -> None:
        """Copy a tensor of the same shape, converting its dtype."""
        if not isinstance(other, Tensor):
            raise TypeError(f"copy_from takes a tensor, not {type(other).__name__}: use from_numpy or from_torch")
        if other.shape != self.shape:
            raise ValueError(f"cannot copy a tensor of shape {other.shape} into one of shape {self.shape}")
        self.from_numpy(other.to_numpy(copy=None))

    def __deepcopy__(self, memo: object) -> Self:
        blocks = {path: duplicate(cells, self.element_type.alignment) for path, cells in self._blocks.items()}
        return type(self)(self.element_type, blocks, self._origin, self.layout)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a tensor cannot be pickled: send to_numpy() instead, or duplicate it with copy.deepcopy")

    def _store(self, position: Any, value: Any) -> None:
        numbers = flatten(self.element_type, value)
        start = 0
        for path, member in flat_members(self.element_type).items():
            own = numbers[start : start + len(member.leaves)]
            start += len(own)
            # NumPy spreads one number much faster than a short row.
            uniform = len(own) == 1 or (isinstance(value, NUMBERS) and own[0] == own[-1])
            cells = self._member_cells(path)
            cells[position] = own[0] if uniform else np.array(own, cells.dtype).reshape(member.numpy.shape)

    # NumPy, torch and DLPack.

    def to_numpy(self, dtype: Any = None, *, keep_dims: bool = False, copy: bool | None = True) -> Any:
        """The contents with the element's axes appended, or a dict of such arrays for a tensor of structs.

        With `copy=False` the result shares the tensor's memory; with `copy=None` it does unless `dtype` forbids it.
        `keep_dims` makes each vector a column, and keeps the last axis of a field of one-column matrices.
        """
        return self._export(lambda cells: _exported(cells, dtype, copy), keep_dims, copy)

    def from_numpy(self, source: Any) -> None:
        """Copy in an array shaped like `to_numpy()`. For structs it is a dict of arrays or a structured array."""
        self._import(source, as_cells)

    def to_torch(self, device: Any = None, *, keep_dims: bool = False, copy: bool | None = True) -> Any:
        """As `to_numpy`, but with torch tensors on `device`."""
        torch = importlib.import_module("torch")
        if copy is False and torch.device(device or "cpu").type != "cpu":
            raise ValueError(f"copy=False cannot share a tensor in host memory with the device {device}")
        return self._export(lambda cells: torch_view(_exported(cells, None, copy)).to(device), keep_dims, copy)

    def from_torch(self, source: Any) -> None:
        """As `from_numpy`, but from torch tensors on any device."""
        self._import(source, lambda tensor: numpy_view(tensor, force=True))

    def to_dlpack(self, versioned: bool = False) -> Any:
        """A DLPack capsule that shares the tensor's memory."""
        return self.__dlpack__(max_version=(1, 0)) if versioned else self.__dlpack__()

    def __dlpack__(self, **options: Any) -> Any:
        if not isinstance(self.dtype, Scalar):
            raise BufferError("DLPack cannot describe structs: export each member by itself")
        return self._blocks[()].__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return next(iter(self._blocks.values())).__dlpack_device__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Cells:
        """The tensor's own memory where possible. Structs give a structured array."""
        if () in self._blocks:
            return _exported(self._blocks[()], dtype, copy)
        if copy is False:
            raise ValueError("a struct of arrays cannot be viewed as one structured array without a copy")
        records = np.zeros(self.shape, self.element_type.numpy)
        for path, cells in self._blocks.items():
            _pick(records, path)[...] = cells
        return _exported(records, dtype, None)

    def __repr__(self) -> str:
        offset = f", offset={self._origin}" if self._has_offset else ""
        kind = "field" if isinstance(self, Field) else "ndarray"
        return f"<{kind} of {self.element_type}, shape={self.shape}{offset}>"

    def __str__(self) -> str:
        return str(self.to_numpy(copy=None))

    def _member_cells(self, path: Path) -> Cells:
        cells: Cells = self._blocks[path] if path in self._blocks else _pick(self._blocks[()], path)
        return cells

    def _holds_columns(self, member: ValueType) -> TypeGuard[MatrixType]:
        """Whether the member is exchanged with a last axis of 1 or without, as the caller likes."""
        return isinstance(member, MatrixType) and member.m == 1 and (member.ndim == 1 or isinstance(self, Field))

    def _packed_at(self, path: Path) -> PackedArray | None:
        """The array whose words are the member at `path`. It is exchanged as its elements."""
        owner: Any = self.element_type
        for name in path[:-1]:
            owner = owner.members[name]
        return owner if isinstance(owner, PackedArray) else None

    def _export(self, export: Callable[[Cells], Any], keep_dims: bool, copy: bool | None) -> Any:
        nested: dict[str, Any] = {}
        for path, member in flat_members(self.element_type).items():
            cells = self._member_cells(path)
            if array := self._packed_at(path):
                if copy is False and not array.is_plain:
                    raise ValueError(f"copy=False cannot unpack the elements of {array}: `raw_data()` gives its words")
                cells, path = array.unpack(cells), path[:-1]
            elif self._holds_columns(member):
                cells = cells.reshape(self.shape + ((-1, 1) if keep_dims else (-1,)))
            exported = export(cells)
            if not path:
                return exported
            parent = nested
            for name in path[:-1]:
                parent = parent.setdefault(name, {})
            parent[path[-1]] = exported
        return nested

    def _import(self, source: Any, as_array: Callable[[Any], Cells]) -> None:
        members = flat_members(self.element_type)
        copies = []
        for path, member in members.items():
            cells, array = self._member_cells(path), self._packed_at(path)
            given = as_array(_pick(source, path[:-1] if array else path))
            if given.dtype == FLOAT4_PAIR:
                given = packed_array(f4e2m1, 2).unpack(given["f4e2m1x2"]).reshape(*given.shape[:-1], -1)
            if array:
                if given.shape != (*self.shape, array.n):
                    raise ValueError(f"expected the shape {(*self.shape, array.n)}, but the source has {given.shape}")
                given = array.pack(given)
            elif member.leaves[0].is_narrow or given.dtype.type.__name__ in BY_NUMPY_NAME:
                given = cast_cells(given, member.leaves[0])
            if self._holds_columns(member) and given.shape in ((*self.shape, member.n), (*self.shape, member.n, 1)):
                given = given.reshape(cells.shape)
            if given.shape != cells.shape:
                target = f"the member {'.'.join(path)}" if path else "the tensor"
                raise ValueError(f"{target} has the shape {cells.shape}, but the source has {given.shape}")
            # A source that is another member of this tensor must be read before that member is written.
            shared = len(members) > 1 and any(np.may_share_memory(given, block) for block in self._blocks.values())
            copies.append((cells, given.copy() if shared else given))
        for cells, given in copies:
            np.copyto(cells, given, casting="unsafe")


class Field(Tensor):
    """A tensor whose shape is known while compiling."""

    name = ""


class Ndarray(Tensor):
    """A tensor whose extents a kernel learns at launch, so that one compiled kernel serves all sizes."""


def _indices(key: Any) -> list[int]:
    """The integers in an index, which may mix scalars with vectors, lists and tuples."""
    if key is None:
        return []
    if isinstance(key, tuple | list | Matrix) or (isinstance(key, np.ndarray) and key.ndim):
        return [index for part in key for index in _indices(part)]
    if isinstance(key, slice) or key is ...:
        raise TypeError("a tensor cannot be sliced: slice to_numpy(copy=False), which shares its memory")
    try:
        return [operator.index(key)]
    except TypeError:
        raise TypeError(f"an index must be an integer, not {key!r}") from None


def _pick(value: Any, path: Path) -> Any:
    for name in path:
        members = members_of(value)
        if name not in members:
            raise KeyError(f"the member {'.'.join(path)} is missing from {list(members)}")
        value = members[name]
    return value


def _exported(cells: Cells, dtype: Any, copy: bool | None) -> Cells:
    if getattr(dtype, "is_narrow", False) and copy is not False:
        cells = cast_cells(cells, dtype)
    wanted = cells.dtype if dtype is None else dtype.numpy if isinstance(dtype, Scalar) else np.dtype(dtype)
    if wanted == cells.dtype and not copy:
        return cells.view()
    if copy is False:
        raise ValueError(f"copy=False cannot convert {cells.dtype} to {wanted}")
    return cells.astype(wanted, order="C")
