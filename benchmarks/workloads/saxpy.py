"""y = a x + y on arrays far larger than the caches, which should run as fast as memory allows."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 1 << 25, 203
TRAFFIC = 3 * 4 * SIZE  # bytes: x is read, and y is read and written
A = 1.7

TOLERANCE = Tolerance(error=2e-7)  # one rounding, which a fused multiply-add skips


def inputs(size):
    rng = np.random.default_rng(11)
    return {"x": rng.random(size, np.float32), "initial": rng.random(size, np.float32)}


def with_kernels(lw, x, initial):
    vector = lw.types.ndarray(dtype=lw.f32, ndim=1)
    y = initial.copy()

    @lw.kernel
    def saxpy(a: lw.f32, x: vector, y: vector):
        for i in range(y.shape[0]):
            y[i] = a * x[i] + y[i]

    return Program(lambda: saxpy(A, x, y), lambda: {"y": y}, lambda: np.copyto(y, initial))


def with_numba(x, initial):
    from benchmarks import numba_tools as nt

    y = initial.copy()

    @nt.parallel
    def saxpy(a, x, y):
        for i in nt.prange(len(y)):
            y[i] = a * x[i] + y[i]

    return Program(lambda: saxpy(np.float32(A), x, y), lambda: {"y": y}, lambda: np.copyto(y, initial))
