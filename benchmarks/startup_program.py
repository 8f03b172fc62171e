"""One start of a small program: `python -m benchmarks.startup_program LIBRARY CACHE_DIRECTORY`.

It prints, as its last line, the seconds from importing the library to the end of the first run of five kernels, and
what they computed. NumPy is imported and the data are made before the clock starts.
"""

import importlib
import json
import os
import sys
import time

import numpy as np

ITEMS, SIDE, BINS = 4096, 64, 16
DT, GRAVITY = 0.01, 9.8


def with_kernels(library, cache, x, grid, positions):
    lw = importlib.import_module(library)
    lw.init(arch=lw.cpu, offline_cache=True, offline_cache_file_path=cache)
    floats, image = lw.types.ndarray(dtype=lw.f32, ndim=1), lw.types.ndarray(dtype=lw.f32, ndim=2)
    points = lw.types.ndarray(dtype=lw.types.vector(3, lw.f32), ndim=1)

    # `fastcache` gives Quadrants its quickest start. It allows no captured values, so the constants are arguments.
    @lw.kernel(fastcache=True)
    def saxpy(a: lw.f32, x: floats, y: floats):
        for i in range(x.shape[0]):
            y[i] += a * x[i]

    @lw.kernel(fastcache=True)
    def energy(x: floats, total: floats):
        for i in range(x.shape[0]):
            total[0] += lw.exp(-x[i]) * lw.sin(x[i])

    @lw.kernel(fastcache=True)
    def smooth(u: image, out: image):
        for i, j in lw.ndrange((1, u.shape[0] - 1), (1, u.shape[1] - 1)):
            out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

    @lw.func
    def pull(p, strength):
        return -strength * p / (p.norm() + 0.1)

    @lw.kernel(fastcache=True)
    def advance(positions: points, velocities: points, gravity: lw.f32, dt: lw.f32):
        for i in range(positions.shape[0]):
            v = velocities[i] + dt * pull(positions[i], gravity)
            if positions[i].y < 0.5:
                v.y = -v.y
            velocities[i] = v
            positions[i] += dt * v

    @lw.kernel(fastcache=True)
    def histogram(x: floats, counts: lw.types.ndarray(dtype=lw.i32, ndim=1)):
        for i in range(x.shape[0]):
            counts[lw.cast(x[i] * counts.shape[0], lw.i32)] += 1

    return run_all(saxpy, energy, smooth, advance, histogram, x, grid, positions)


def with_numba(cache, x, grid, positions):
    os.environ["NUMBA_CACHE_DIR"] = cache
    import numba

    kernel = numba.njit(parallel=True, fastmath=True, cache=True)

    @kernel
    def saxpy(a, x, y):
        for i in numba.prange(len(x)):
            y[i] += a * x[i]

    @kernel
    def energy(x, total):
        partial = 0.0
        for i in numba.prange(len(x)):
            partial += np.exp(-x[i]) * np.sin(x[i])
        total[0] += partial

    @kernel
    def smooth(u, out):
        for i in numba.prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

    @kernel
    def advance(positions, velocities, gravity, dt):
        for i in numba.prange(len(positions)):
            pull = -gravity / (np.sqrt(positions[i, 0] ** 2 + positions[i, 1] ** 2 + positions[i, 2] ** 2) + 0.1)
            for axis in range(3):
                v = velocities[i, axis] + dt * pull * positions[i, axis]
                if axis == 1 and positions[i, 1] < 0.5:
                    v = -v
                velocities[i, axis] = v
                positions[i, axis] += dt * v

    @numba.njit(fastmath=True, cache=True)  # it has no atomics
    def histogram(x, counts):
        for i in range(len(x)):
            counts[int(x[i] * len(counts))] += 1

    return run_all(saxpy, energy, smooth, advance, histogram, x, grid, positions)


def run_all(saxpy, energy, smooth, advance, histogram, x, grid, positions):
    y, total, counts = np.ones_like(x), np.zeros(1, np.float32), np.zeros(BINS, np.int32)
    smoothed, velocities = np.zeros_like(grid), np.zeros_like(positions)
    saxpy(2.0, x, y)
    energy(x, total)
    smooth(grid, smoothed)
    advance(positions, velocities, GRAVITY, DT)
    histogram(x, counts)
    return {"y": y, "total": total, "smoothed": smoothed, "velocities": velocities, "counts": counts}


def main(library, cache):
    sys.modules["torch"] = None  # Quadrants imports it if it is installed, which is no fault of its compiler
    rng = np.random.default_rng(5)
    data = [rng.random(shape, np.float32) for shape in (ITEMS, (SIDE, SIDE), (ITEMS, 3))]
    start = time.perf_counter()
    results = with_numba(cache, *data) if library == "numba" else with_kernels(library, cache, *data)
    seconds = time.perf_counter() - start
    print(json.dumps([seconds, {name: array.tolist() for name, array in results.items()}]))


if __name__ == "__main__":
    main(*sys.argv[1:])
