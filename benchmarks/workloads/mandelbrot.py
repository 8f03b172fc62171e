"""Escape times of the Mandelbrot set: an inner loop whose length differs from pixel to pixel."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 768, 11
MAX_ITERATIONS = 256
LEFT, BOTTOM, SPAN = -2.1, -1.4, 2.8

# Orbits near the edge of the set are chaotic, so a fused multiply-add changes their counts. All others are exact.
TOLERANCE = Tolerance(outliers=0.01)


def inputs(size):
    return {"n": size}


def with_kernels(lw, n):
    counts = lw.field(lw.i32, shape=(n, n))

    @lw.func
    def complex_square(z):
        return lw.Vector([z.x * z.x - z.y * z.y, 2 * z.x * z.y])

    @lw.kernel
    def render():
        for row, column in counts:
            c = lw.Vector([LEFT, BOTTOM]) + lw.Vector([column, row]) * (SPAN / n)
            z = lw.Vector([0.0, 0.0])
            count = 0
            while count < MAX_ITERATIONS and z.norm_sqr() < 4:
                z = complex_square(z) + c
                count += 1
            counts[row, column] = count

    return Program(render, lambda: {"counts": counts.to_numpy()})


def with_numba(n):
    from benchmarks import numba_tools as nt

    f32 = np.float32
    counts = np.zeros((n, n), np.int32)
    pixel = f32(SPAN / n)

    @nt.parallel
    def render(counts):
        for row in nt.prange(n):
            cy = f32(BOTTOM) + f32(row) * pixel
            for column in range(n):
                cx = f32(LEFT) + f32(column) * pixel
                x = y = f32(0)
                count = 0
                while count < MAX_ITERATIONS and x * x + y * y < f32(4):
                    x, y = x * x - y * y + cx, f32(2) * x * y + cy
                    count += 1
                counts[row, column] = count

    def run():
        with nt.parallel_chunksize(4):  # rows differ in cost
            render(counts)

    return Program(run, lambda: {"counts": counts})
