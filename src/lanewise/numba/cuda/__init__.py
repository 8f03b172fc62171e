"""Kernels that are written for one thread of a grid, under the names that Numba gives them."""

from lanewise.numba.cuda import atomic, const, local, shared
from lanewise.numba.cuda.cooperation import (
    activemask,
    all_sync,
    any_sync,
    ballot_sync,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    syncwarp,
    threadfence,
    threadfence_block,
    threadfence_system,
)
from lanewise.numba.cuda.device_arrays import (
    DeviceNDArray,
    as_cuda_array,
    device_array,
    device_array_like,
    is_available,
    stream,
    synchronize,
    to_device,
)
from lanewise.numba.cuda.dispatcher import jit
from lanewise.numba.cuda.positions import blockDim, blockIdx, grid, gridDim, gridsize, laneid, threadIdx, warpsize
from lanewise.numba.cuda.scalars import brev, clz, ffs, fma, popc, selp

__all__ = [
    "DeviceNDArray", "activemask", "all_sync", "any_sync", "as_cuda_array", "atomic", "ballot_sync", "blockDim",
    "blockIdx", "brev", "clz", "const", "device_array", "device_array_like", "ffs", "fma", "grid", "gridDim",
    "gridsize", "is_available", "jit", "laneid", "local", "popc", "selp", "shared", "shfl_down_sync", "shfl_sync",
    "shfl_up_sync", "shfl_xor_sync", "stream", "synchronize", "syncthreads", "syncthreads_and", "syncthreads_count",
    "syncthreads_or", "syncwarp", "threadIdx", "threadfence", "threadfence_block", "threadfence_system", "to_device",
    "warpsize",
]  # fmt: skip
