"""The bridge to kernels: the type of a tensor argument, its words in the launch table, and its views in the IR."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from lanewise.errors import ArgumentTypeError
from lanewise.ir.memory import WORD_BYTES, Buffer, Extent, MemRef, Slot
from lanewise.tensors.base import Tensor
from lanewise.tensors.conversion import Cells
from lanewise.tensors.layouts import address_of, describe
from lanewise.tensors.torches import FLOAT4_PAIR, numpy_view
from lanewise.types.arrays import Array, Baked
from lanewise.types.base import ValueType
from lanewise.types.matrices import MatrixType, shaped
from lanewise.types.narrow import f4e2m1
from lanewise.types.packed import PackedArray
from lanewise.types.parameters import NDArray
from lanewise.types.resolution import as_value_type
from lanewise.types.scalars import Scalar
from lanewise.types.structs import Path, StructType, flat_members, struct_type

MAX_REMEMBERED_LAYOUTS = 1024  # for each parameter


class Views(NamedTuple):
    """A tensor argument in the IR. Indices count from zero, so the array's `origin` must be subtracted first."""

    shape: tuple[Extent, ...]  # without the axes of the element
    members: dict[Path, MemRef]  # in the order of `flat_members`, with the axes of each member appended
    word_count: int


def is_tensor(value: object) -> bool:
    """Whether a binder takes `value`."""
    return isinstance(value, Tensor | np.ndarray) or _is_torch(value)


class Binder:
    """A function from an argument to its type and launch words. It keeps no argument alive.

    It raises if the argument does not fit the annotation. It remembers its answers, so `init` outdates it.
    """

    def __init__(self, annotation: NDArray | None, name: str) -> None:
        self.wanted = annotation or NDArray()
        self.name = name
        self._accepted: set[Array] = set()
        self._remembered: dict[Hashable, tuple[Array, bytes]] = {}

    def __call__(self, value: Any) -> tuple[Array, bytes]:
        if isinstance(value, Tensor):
            if value.kernel_type not in self._accepted:
                self.wanted.check(value.kernel_type, self.name)
                self._accepted.add(value.kernel_type)
            return value.kernel_type, value.kernel_words
        cells = value if type(value) is np.ndarray else as_numpy(value, self.name)
        layout = (cells.dtype, cells.shape, cells.strides, cells.flags.num)
        if (known := self._remembered.get(layout)) is None:
            if len(self._remembered) >= MAX_REMEMBERED_LAYOUTS:
                self._remembered.clear()
            known = self._remembered[layout] = _describe_numpy(cells, self.wanted, self.name)
        array, words = known
        return array, address_of(cells).to_bytes(WORD_BYTES, sys.byteorder) + words[WORD_BYTES:]


def views(array: Array, first: Slot, name: str = "") -> Views:
    """The views of an argument whose words start at `first`."""
    slots = map(Slot, itertools.count(first.index))

    def placed(numbers: tuple[Baked, ...]) -> tuple[Extent, ...]:
        return tuple(next(slots) if number is None else number for number in numbers)

    addresses = [next(slots) for _ in array.blocks]
    shape = placed(array.shape)
    member_types = flat_members(array.element)
    found = {}
    for address, block in zip(addresses, array.blocks, strict=True):
        own_path = block.members[0].path if len(array.blocks) > 1 else ()
        buffer = Buffer(
            address,
            shape + placed(block.shape[array.ndim :]),
            placed(block.strides),
            block.itemsize,
            dense=block.dense,
            wide=block.wide,
            padded=block.padded,
            aligned=block.aligned,
            name=".".join((name, *own_path)),
        )
        for path, offset in block.members:
            found[path] = _member_view(buffer, array.ndim, member_types[path], offset)
    return Views(shape, {path: found[path] for path in member_types}, next(slots).index - first.index)


def _member_view(buffer: Buffer, ndim: int, member: Scalar | MatrixType, offset: int) -> MemRef:
    dtype = member.leaves[0]
    # The axes of a member inside a struct are not among those of the buffer.
    inside = MemRef.local(dtype, member.numpy.shape if len(buffer.shape) == ndim else ())
    return MemRef(dtype, buffer.shape + inside.shape, buffer.strides + inside.strides, buffer, offset)


def _is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def host_memory(tensor: Any) -> list[Cells]:
    """NumPy arrays on all the memory of a tensor of any kind."""
    return list(tensor._blocks.values()) if isinstance(tensor, Tensor) else [as_numpy(tensor, "a tensor")]


def as_numpy(value: Any, name: str) -> Cells:
    """A plain NumPy array on the memory of `value`."""
    if isinstance(value, np.ndarray):
        if hasattr(value, "mask"):
            raise ArgumentTypeError(f"a kernel would ignore the mask of {name}: pass `a.filled(...)` or `a.data`")
        return np.asarray(value)
    if not _is_torch(value):
        raise ArgumentTypeError(
            f"{name} must be an ndarray, a NumPy array or a torch tensor, not {type(value).__name__}"
        )
    try:
        return numpy_view(value.detach() if value.requires_grad else value)
    except (TypeError, RuntimeError) as error:
        raise ArgumentTypeError(f"a kernel cannot use the memory of the torch tensor {name}: {error}") from None


def _describe_numpy(cells: Cells, wanted: NDArray, name: str) -> tuple[Array, bytes]:
    declared = wanted.element
    if isinstance(declared, PackedArray) and cells.dtype.names != (declared.member,):
        cells = _as_arrays(cells, declared, name)
    element = _item_type(cells.dtype, name)
    ndim = cells.ndim
    if isinstance(element, Scalar):
        if isinstance(declared, Scalar | MatrixType) and declared.leaves[0].numpy == element.numpy:
            element = declared.leaves[0]  # some narrow types have no dtype of their own
        ndim -= wanted.element_axes
        if ndim < 0 or 0 in cells.shape[ndim:]:
            raise ValueError(f"{name} is declared as {wanted}, but the shape {cells.shape} holds no such elements")
        element = shaped(cells.shape[ndim:], element)
    if isinstance(declared, StructType) and _member_dtypes(declared) == _member_dtypes(element):
        element = declared  # which brings its methods, and the members that are held in another dtype
    array, words = describe(element, {(): cells}, (0,) * ndim)
    wanted.check(array, name)
    return array, words


def _member_dtypes(value_type: ValueType) -> dict[Path, np.dtype[Any]]:
    return {path: member.numpy for path, member in flat_members(value_type).items()}


def _as_arrays(cells: Cells, array: PackedArray, name: str) -> Cells:
    """The same memory, with one packed array in place of each run along the last axis."""
    if array.is_plain:
        dtypes, form = [array.dtype.numpy], f"{array.n} of {array.dtype.numpy}"
    else:
        dtypes = [array.words.dtype.numpy]
        dtypes += [np.dtype(np.uint8)] * (array.dtype.numpy != np.uint8)  # those of a u6 would be its elements
        dtypes += [FLOAT4_PAIR] * (array.dtype is f4e2m1)
        form = f"its words, {array.words.n} of {array.words.dtype.numpy}"
    has_run = cells.ndim and cells.shape[-1] * cells.itemsize == array.words.nbytes
    if cells.dtype not in dtypes or not has_run or not cells[(slice(1),) * (cells.ndim - 1)].flags.c_contiguous:
        raise ArgumentTypeError(
            f"{name} holds {array}, so it needs a contiguous last axis with {form}, but it has the dtype {cells.dtype} "
            f"and the shape {cells.shape}. Copy it into an ndarray of that type with `from_numpy`"
        )
    return cells.view([(array.member, array.words.numpy)])[..., 0]


def _item_type(dtype: np.dtype[Any], name: str) -> ValueType:
    if dtype.names and dtype.fields:
        spans = sorted((dtype.fields[key][1], dtype[key].itemsize) for key in dtype.names)
        if any(start + size > following for (start, size), (following, _) in itertools.pairwise(spans)):
            raise ArgumentTypeError(f"the members of {name} overlap in memory, which those of a struct cannot")
        return struct_type({key: _item_type(dtype[key], f"{name}[{key!r}]") for key in dtype.names})
    if not dtype.base.isnative:
        raise ArgumentTypeError(
            f"{name} has the dtype {dtype.base.str}, whose byte order is not this machine's. "
            "Convert it with `a.astype(a.dtype.newbyteorder('='))`"
        )
    scalar = as_value_type(dtype.base)
    if not isinstance(scalar, Scalar) or dtype.ndim > 2 or 0 in dtype.shape:
        raise ArgumentTypeError(
            f"{name} has the dtype {dtype}, which kernels do not support. "
            "Use booleans, integers, floats of up to 64 bits, or a structured dtype of those"
        )
    return shaped(dtype.shape, scalar)
