"""Facts about the machine that the figures were measured on."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.workload import Program

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
COPY_BYTES = 1 << 27  # far more than a cache holds
COPY_TRAFFIC = 2 * COPY_BYTES  # each byte is read and written


def memory_copy(nbytes: int = COPY_BYTES) -> Program:
    """The C library's `memcpy` on every core, each copying its own share."""
    source, target = np.ones(nbytes, np.uint8), np.ones(nbytes, np.uint8)
    sources, targets = np.array_split(source, THREADS), np.array_split(target, THREADS)
    pool = ThreadPoolExecutor(THREADS)
    return Program(run=lambda: list(pool.map(np.copyto, targets, sources)), results=dict)


def description() -> str:
    from llvmlite import binding  # here, so that no contestant's process has LLVM loaded for it

    features = binding.get_host_cpu_features()
    widest = next((name for name in ("avx512f", "avx2", "neon") if features.get(name)), "no known SIMD")
    return f"{platform.machine()} {binding.get_host_cpu_name()} ({widest}), {THREADS} threads, {platform.system()}"
