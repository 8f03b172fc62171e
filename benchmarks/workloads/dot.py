"""The dot product of two long NumPy arrays: a reduction into one cell."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 16_000_000, 203

# Millions of terms go into a few float32 accumulators, and how many is up to the library.
TOLERANCE = Tolerance(error=3e-4)


def inputs(size):
    rng = np.random.default_rng(10)
    x = rng.standard_normal(size, np.float32)
    return {"x": x, "y": rng.standard_normal(size, np.float32) + np.float32(0.1) * x}


def with_kernels(lw, x, y):
    vector = lw.types.ndarray(dtype=lw.f32, ndim=1)
    results = {}

    @lw.kernel
    def dot(x: vector, y: vector) -> lw.f32:
        total = 0.0
        for i in range(x.shape[0]):
            total += x[i] * y[i]
        return total

    return Program(lambda: results.update(product=dot(x, y)), lambda: results)


def with_numba(x, y):
    from benchmarks import numba_tools as nt

    results = {}

    @nt.parallel
    def dot(x, y):
        total = np.float32(0)
        for i in nt.prange(len(x)):
            total += x[i] * y[i]
        return total

    return Program(lambda: results.update(product=dot(x, y)), lambda: results)
