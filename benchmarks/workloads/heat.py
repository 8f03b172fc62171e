"""Explicit steps of the 3-D heat equation: a seven-point stencil between two ndarrays, with fixed boundaries."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 160, 7
STEP_PAIRS = 4
RATE = 0.15

# Each step rounds a few times, and diffusion does not amplify errors.
TOLERANCE = Tolerance(error=2e-6)


def inputs(size):
    return {"initial": np.random.default_rng(2).random((size, size, size), np.float32)}


def with_kernels(lw, initial):
    grid = lw.types.ndarray(dtype=lw.f32, ndim=3)
    front, back = lw.ndarray(lw.f32, initial.shape), lw.ndarray(lw.f32, initial.shape)
    back.from_numpy(initial)

    @lw.kernel
    def step(u: grid, out: grid, rate: float):
        for i, j, k in lw.ndrange((1, u.shape[0] - 1), (1, u.shape[1] - 1), (1, u.shape[2] - 1)):
            around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k] + u[i, j, k - 1] + u[i, j, k + 1]
            out[i, j, k] = u[i, j, k] + rate * (around - 6 * u[i, j, k])

    def run():
        for _ in range(STEP_PAIRS):
            step(front, back, RATE)
            step(back, front, RATE)

    return Program(run, lambda: {"temperature": front.to_numpy()}, lambda: front.from_numpy(initial))


def with_numba(initial):
    from benchmarks import numba_tools as nt

    front, back = initial.copy(), initial.copy()

    @nt.parallel
    def step(u, out, rate):
        for i in nt.prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                for k in range(1, u.shape[2] - 1):
                    around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                    around += u[i, j, k - 1] + u[i, j, k + 1]
                    out[i, j, k] = u[i, j, k] + rate * (around - np.float32(6) * u[i, j, k])

    def run():
        for _ in range(STEP_PAIRS):
            step(front, back, np.float32(RATE))
            step(back, front, np.float32(RATE))

    return Program(run, lambda: {"temperature": front}, lambda: np.copyto(front, initial))
