"""Read-only arrays that a kernel takes from its globals."""

from __future__ import annotations

import dataclasses

import numpy as np

from lanewise.errors import KernelTypeError
from lanewise.frontend import host, paths
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Host, Item, describe
from lanewise.numba.cuda.stubs import kernel_scope
from lanewise.tensors.conversion import Cells
from lanewise.types import NDArray


@kernel_scope
def array_like(tracer: Tracer, ndarray: Item) -> Item:
    """The contents of a NumPy array that the kernel can see from where it is defined."""
    if not (isinstance(ndarray, Host) and isinstance(ndarray.value, np.ndarray)):
        raise KernelTypeError(f"`const.array_like` takes a global NumPy array, not {describe(ndarray)}")
    path = paths.Path("{0}({1})", paths.Known(_read_only), ndarray.path, label=str(ndarray.path))
    constant = dataclasses.replace(ndarray, value=_read_only(ndarray.value), path=path, declared=NDArray())
    return host.as_tensor(tracer, constant)


def _read_only(cells: Cells) -> Cells:
    view = cells.view()
    view.flags.writeable = False
    return view
