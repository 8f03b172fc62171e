"""Many small linear systems, each solved in place by LU without pivoting, stored with the batch index last."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = (12, 30_000), (4, 19)  # unknowns, and systems

# The matrices are diagonally dominant, so elimination loses only a few roundings.
TOLERANCE = Tolerance(error=1e-5)


def inputs(size):
    n, batch = size
    rng = np.random.default_rng(7)
    matrices = rng.uniform(-1, 1, (n, n, batch)) + n * np.eye(n)[:, :, None]
    return {"matrices": matrices.astype(np.float32), "right_sides": rng.standard_normal((n, batch), np.float32)}


def with_kernels(lw, matrices, right_sides):
    factors, solutions = lw.ndarray(lw.f32, matrices.shape), lw.ndarray(lw.f32, right_sides.shape)

    @lw.kernel
    def solve(A: lw.types.NDArray[lw.f32, 3], x: lw.types.NDArray[lw.f32, 2]):
        n = A.shape[0]
        for b in range(A.shape[2]):
            for k in range(n):
                for i in range(k + 1, n):
                    factor = A[i, k, b] / A[k, k, b]
                    A[i, k, b] = factor
                    for j in range(k + 1, n):
                        A[i, j, b] = A[i, j, b] - factor * A[k, j, b]
                    x[i, b] = x[i, b] - factor * x[k, b]
            for from_end in range(n):
                i = n - 1 - from_end
                rest = x[i, b]
                for j in range(i + 1, n):
                    rest -= A[i, j, b] * x[j, b]
                x[i, b] = rest / A[i, i, b]

    def reset():
        factors.from_numpy(matrices)
        solutions.from_numpy(right_sides)

    return Program(
        lambda: solve(factors, solutions),
        lambda: {"factors": factors.to_numpy(), "solutions": solutions.to_numpy()},
        reset,
    )


def with_numba(matrices, right_sides):
    from benchmarks import numba_tools as nt

    factors, solutions = matrices.copy(), right_sides.copy()
    tile = 256

    @nt.parallel
    def solve(A, x):
        """Takes a tile of systems through each operation together, so that LLVM can vectorise along the batch."""
        n, _, batch = A.shape
        tiles = (batch + tile - 1) // tile
        for t in nt.prange(tiles):
            for k in range(n):
                for i in range(k + 1, n):
                    for b in nt.share(batch, t, tiles):
                        A[i, k, b] /= A[k, k, b]
                        x[i, b] -= A[i, k, b] * x[k, b]
                    for j in range(k + 1, n):
                        for b in nt.share(batch, t, tiles):
                            A[i, j, b] -= A[i, k, b] * A[k, j, b]
            for i in range(n - 1, -1, -1):
                for j in range(i + 1, n):
                    for b in nt.share(batch, t, tiles):
                        x[i, b] -= A[i, j, b] * x[j, b]
                for b in nt.share(batch, t, tiles):
                    x[i, b] /= A[i, i, b]

    def reset():
        factors[:] = matrices
        solutions[:] = right_sides

    return Program(lambda: solve(factors, solutions), lambda: {"factors": factors, "solutions": solutions}, reset)
