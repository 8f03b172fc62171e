"""The tensor classes for each kind of element. They differ in what indexing gives."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.tensors import matrices
from lanewise.tensors.base import Field, Ndarray, Tensor
from lanewise.tensors.conversion import Cells, converted, readable, stored
from lanewise.tensors.packed import on_words
from lanewise.tensors.storage import Blocks
from lanewise.tensors.torches import FLOAT4_PAIR, torch_view
from lanewise.tensors.values import StructView
from lanewise.types.base import ValueType
from lanewise.types.matrices import MatrixType
from lanewise.types.narrow import f4e2m1
from lanewise.types.packed import PackedArray
from lanewise.types.scalars import Integer, Scalar
from lanewise.types.structs import StructType


class ScalarTensor(Tensor):
    dtype: Scalar

    def __init__(self, element: ValueType, blocks: Blocks, *placement: Any) -> None:
        super().__init__(element, blocks, *placement)
        self._cells = blocks[()]
        self._read = readable(self._cells).item
        # NumPy stores these numbers as a kernel would.
        self._exact_type: Any = None if self.dtype.is_narrow else int if isinstance(element, Integer) else float
        self._highest = element.max if isinstance(element, Integer) else float(np.finfo(self.dtype.wide.numpy).max)
        self._lowest = element.min if isinstance(element, Integer) else -self._highest

    def __getitem__(self, key: Any) -> Any:
        return self._read(self._position(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(value) is not self._exact_type or not self._lowest <= value <= self._highest:
            value = stored(value, self.dtype)
        self._cells[self._position(key)] = value


class MatrixTensor(Tensor):
    dtype: Scalar

    def __getitem__(self, key: Any) -> matrices.Matrix:
        return matrices.view(self._blocks[()][self._position(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        self._blocks[()][self._position(key)] = converted(value, self.dtype, self.element_shape, truncate=False)

    def get_scalar_field(self, *component: int) -> Tensor:
        """One component of every element, as a tensor that shares this one's memory."""
        if len(component) != len(self.element_shape):
            raise IndexError(f"{list(component)} is not a component of {self.element_type}")
        position: Any = (..., *component)
        return _sibling(self, self.dtype, {(): self._blocks[()][position]})


class StructTensor(Tensor):
    """Each member is also a tensor, which is an attribute unless tensors already have one of that name."""

    element_type: StructType

    def __init__(self, element: StructType, blocks: Blocks, *placement: Any) -> None:
        super().__init__(element, blocks, *placement)
        self._members = {name: _sibling(self, kind, self._blocks_of(name)) for name, kind in element.members.items()}
        expose_members(self, self._members)

    @property
    def keys(self) -> list[str]:
        return list(self._members)

    def get_member_field(self, name: str) -> Tensor:
        return self._members[name]

    def __getitem__(self, key: Any) -> StructView:
        position = self._position(key)
        index = np.add(position, self._origin).tolist() if self._has_offset else position
        return StructView(self.element_type, self._members, index)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._store(self._position(key), value)

    def _blocks_of(self, member: str) -> Blocks:
        if () in self._blocks:
            return {(): self._blocks[()][member]}
        return {path[1:]: cells for path, cells in self._blocks.items() if path[0] == member}


class PackedTensor(StructTensor):
    """It is exchanged as an array with one more axis, which holds the elements of each `Array`."""

    element_type: PackedArray

    def __getitem__(self, key: Any) -> Any:
        return on_words(self.element_type, self._member_cells((self.element_type.member,))[self._position(key)])

    def raw_data(self) -> Cells:
        """The tensor's own memory, with a last axis that holds the words of each array."""
        return self._member_cells((self.element_type.member,))[..., : self.element_type.storage_n]

    def to_torch(self, device: Any = None, *, keep_dims: bool = False, copy: bool | None = True) -> Any:
        if self.element_type.dtype is not f4e2m1 or self.element_type.n % 2:
            return super().to_torch(device, keep_dims=keep_dims, copy=copy)
        pairs = self.raw_data().view(FLOAT4_PAIR)
        return torch_view(pairs.copy() if copy else pairs).to(device)

    def __dlpack__(self, **options: Any) -> Any:
        if not self.element_type.is_plain:
            raise BufferError(f"DLPack cannot describe the elements of {self.element_type}: export `raw_data()`")
        return self.to_numpy(copy=False).__dlpack__(**options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Cells:
        cells: Cells = self.to_numpy(dtype, copy=copy)
        return cells


class ScalarField(ScalarTensor, Field):
    """A field of numbers."""


class MatrixField(MatrixTensor, Field):
    """A field of vectors or matrices."""


class StructField(StructTensor, Field):
    """A field of structs."""


class ScalarNdarray(ScalarTensor, Ndarray):
    """An ndarray of numbers."""


class MatrixNdarray(MatrixTensor, Ndarray):
    """An ndarray of vectors or matrices."""


class StructNdarray(StructTensor, Ndarray):
    """An ndarray of structs."""


class PackedField(PackedTensor, Field):
    """A field of packed arrays."""


class PackedNdarray(PackedTensor, Ndarray):
    """An ndarray of packed arrays."""


def tensor_class(element: ValueType, is_field: bool) -> type[Tensor]:
    if isinstance(element, PackedArray):
        return PackedField if is_field else PackedNdarray
    if isinstance(element, StructType):
        return StructField if is_field else StructNdarray
    if isinstance(element, MatrixType):
        return MatrixField if is_field else MatrixNdarray
    return ScalarField if is_field else ScalarNdarray


def expose_members(tensor: Tensor, members: dict[str, Any]) -> None:
    for name, member in members.items():
        if name not in vars(tensor) and not hasattr(type(tensor), name):
            setattr(tensor, name, member)


def _sibling(tensor: Tensor, element: ValueType, blocks: Blocks) -> Tensor:
    """A tensor with the indices of `tensor`, on a part of its memory."""
    return tensor_class(element, isinstance(tensor, Field))(element, blocks, tensor.kernel_type.origin, tensor.layout)
