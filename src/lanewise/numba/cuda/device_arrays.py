"""The host's side: arrays that belong to the device, and streams. On the CPU, all work ends before its call returns."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from lanewise.runtime.session import sync as synchronize
from lanewise.tensors.conversion import Cells

__all__ = [
    "DeviceNDArray", "Stream", "as_cuda_array", "device_array", "device_array_like", "is_available", "stream",
    "synchronize", "to_device",
]  # fmt: skip


class Stream:
    """A queue of launches and copies, which run in order."""

    def synchronize(self) -> None:
        synchronize()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        yield self
        self.synchronize()


class DeviceNDArray:
    """An array in the device's memory. The host sees its contents only through copies."""

    def __init__(self, memory: Cells) -> None:
        self.memory = memory
        self.shape, self.strides, self.dtype = memory.shape, memory.strides, memory.dtype
        self.ndim, self.size, self.nbytes = memory.ndim, memory.size, memory.nbytes

    def __repr__(self) -> str:
        return f"<device array of {self.dtype}, shape {self.shape}>"

    def __len__(self) -> int:
        return len(self.memory)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Cells:
        if copy is False:
            raise ValueError("the host cannot see a device array without a copy")
        return np.array(self.memory, dtype)

    def __getitem__(self, index: Any) -> Any:
        """One element, or a view that shares this array's memory."""
        found = self.memory[index]
        return DeviceNDArray(found) if isinstance(found, np.ndarray) else found.copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        self.memory[index] = value

    def reshape(self, *shape: Any, order: Any = "C") -> DeviceNDArray:
        reshaped = self.memory.reshape(*shape, order=order)
        if self.size and not np.may_share_memory(reshaped, self.memory):
            raise ValueError("this device array cannot be reshaped without a copy")
        return DeviceNDArray(reshaped)

    def ravel(self, order: Any = "C") -> DeviceNDArray:
        return self.reshape(-1, order=order)

    def copy_to_host(self, ary: Cells | None = None, stream: Any = 0) -> Cells:
        """The contents, in `ary` if it is given."""
        if ary is None:
            return np.array(self.memory)
        _copy(self.memory, ary)
        return ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Take the contents of a host or device array."""
        _copy(np.asarray(ary), self.memory)


def _copy(source: Cells, target: Cells) -> None:
    if source.dtype != target.dtype:
        raise TypeError(f"cannot copy an array of {source.dtype} to one of {target.dtype}")
    if source.squeeze().shape != target.squeeze().shape:
        raise ValueError(f"cannot copy an array of shape {source.shape} to one of shape {target.shape}")
    target[...] = source.reshape(target.shape)


def device_array(shape: Any, dtype: Any = np.float64, *, order: Any = "C", stream: Any = 0) -> DeviceNDArray:
    """A new array. Kernels must not rely on its first contents."""
    return DeviceNDArray(np.zeros(shape, getattr(dtype, "numpy", dtype), order))


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    """A new array with the shape, dtype and order of `ary`."""
    return DeviceNDArray(np.zeros_like(ary.memory if isinstance(ary, DeviceNDArray) else ary, subok=False))


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: DeviceNDArray | None = None) -> DeviceNDArray:
    """A copy of a host array: a new one, or `to`."""
    source = np.asarray(obj)
    target = device_array_like(source) if to is None else to
    if copy:
        target.copy_to_device(source)
    return target


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    """A device array on the memory of another."""
    if isinstance(obj, DeviceNDArray):
        return DeviceNDArray(obj.memory)
    if hasattr(obj, "__cuda_array_interface__"):
        raise NotImplementedError("arrays in a GPU's memory are not supported yet. Copy this one to the host")
    raise TypeError(f"a {type(obj).__name__} is not a device array. Copy it with `to_device`")


def stream() -> Stream:
    return Stream()


def is_available() -> bool:
    """Whether `@cuda.jit` kernels can run. They always can, on the CPU."""
    return True
