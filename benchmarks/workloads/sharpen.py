"""A 5x5 unsharp mask on a grey u8 photograph held in NumPy arrays, with the edge pixels repeated outwards."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 3000, 14
TAPS = (1, 4, 6, 4, 1)  # their outer product sums to 256

TOLERANCE = Tolerance()  # integers throughout


def inputs(size):
    rows, columns = np.ogrid[:size, : size * 4 // 3]
    shapes = 128 + 100 * np.sin(rows / 37) * np.cos(columns / 53)
    grain = np.random.default_rng(3).integers(-24, 25, shapes.shape)
    return {"photo": (shapes + grain).astype(np.uint8)}


def with_kernels(lw, photo):
    picture = lw.types.ndarray(dtype=lw.u8, ndim=2)
    sharp = np.zeros_like(photo)

    @lw.kernel
    def sharpen(source: picture, target: picture):
        height, width = source.shape
        for y, x in lw.ndrange(height, width):
            total = 0
            for dy, dx in lw.static(lw.ndrange(5, 5)):
                row = min(max(y + dy - 2, 0), height - 1)
                column = min(max(x + dx - 2, 0), width - 1)
                total += TAPS[dy] * TAPS[dx] * lw.cast(source[row, column], lw.i32)
            value = 2 * lw.cast(source[y, x], lw.i32) - ((total + 128) >> 8)
            target[y, x] = lw.cast(min(max(value, 0), 255), lw.u8)

    return Program(lambda: sharpen(photo, sharp), lambda: {"image": sharp})


def with_numba(photo):
    from benchmarks import numba_tools as nt

    sharp = np.zeros_like(photo)

    @nt.inline
    def weighted(a, b, c, d, e):
        return np.int32(TAPS[0] * a + TAPS[1] * b + TAPS[2] * c + TAPS[3] * d + TAPS[4] * e)

    @nt.inline
    def along(row, at):
        return weighted(row[at[0]], row[at[1]], row[at[2]], row[at[3]], row[at[4]])

    @nt.inline
    def pixel(a, b, c, d, e, at):
        total = weighted(along(a, at), along(b, at), along(c, at), along(d, at), along(e, at))
        value = np.int32(2 * c[at[2]] - ((total + 128) >> 8))
        return min(max(value, np.int32(0)), np.int32(255))

    @nt.inline
    def clamped_window(centre, last):
        return max(centre - 2, 0), max(centre - 1, 0), centre, min(centre + 1, last), min(centre + 2, last)

    @nt.parallel
    def sharpen(source, target):
        height, width = source.shape
        for y in nt.prange(height):
            rows = clamped_window(np.int64(y), height - 1)
            a, b, c, d, e = source[rows[0]], source[rows[1]], source[rows[2]], source[rows[3]], source[rows[4]]
            out = target[y]
            for x in range(width - 4):  # the interior needs no clamps, which lets LLVM vectorise it
                out[x + 2] = pixel(a, b, c, d, e, (x, x + 1, x + 2, x + 3, x + 4))
            for x in (0, 1, width - 2, width - 1):
                out[x] = pixel(a, b, c, d, e, clamped_window(x, width - 1))

    return Program(lambda: sharpen(photo, sharp), lambda: {"image": sharp})
