"""NumPy arrays on the memory of torch tensors, and the reverse, for the dtypes that torch cannot exchange itself."""

from __future__ import annotations

import functools
import importlib
from typing import Any

import numpy as np

from lanewise.tensors.conversion import Cells
from lanewise.types.narrow import BY_NUMPY_NAME

# Two f4e2m1 in a byte, the first in the low half: this is `Array[f4e2m1, 2]`, and torch's `float4_e2m1fn_x2`.
FLOAT4_PAIR = np.dtype([("f4e2m1x2", np.uint8, (1,))])


def numpy_view(tensor: Any, *, force: bool = False) -> Cells:
    """`force` is as for torch's `numpy`."""
    foreign = _foreign_dtypes(tensor.dtype)
    plain = tensor if foreign is None else tensor.view(foreign[0])
    cells: Cells = plain.numpy(force=True) if force else plain.numpy()  # a keyword would slow every launch
    return cells if foreign is None else cells.view(foreign[1])


@functools.cache
def _foreign_dtypes(dtype: Any) -> tuple[Any, np.dtype[Any]] | None:
    """The torch integer that carries the bits, and what NumPy reads them as."""
    torch, name = importlib.import_module("torch"), str(dtype).removeprefix("torch.")
    if name == "float4_e2m1fn_x2":
        return torch.uint8, FLOAT4_PAIR
    narrow = BY_NUMPY_NAME.get(name)
    return None if narrow is None else (torch.int16 if narrow.nbytes == 2 else torch.uint8, narrow.numpy)


def torch_view(cells: Cells) -> Any:
    torch, name = importlib.import_module("torch"), cells.dtype.type.__name__
    if cells.dtype == FLOAT4_PAIR:
        return torch.from_numpy(cells.view(np.uint8)).view(torch.float4_e2m1fn_x2)
    if (narrow := BY_NUMPY_NAME.get(name)) is None:
        return torch.from_numpy(cells)
    if narrow.bitwidth < 8:
        raise TypeError(f"torch has no dtype for a single {narrow}. Convert with `to_numpy({narrow.wide})`")
    return torch.from_numpy(cells.view(f"i{cells.itemsize}")).view(getattr(torch, name))
