"""A histogram of normally distributed samples in a NumPy array: every item adds to one of a few cells."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 8_000_000, 203
BINS, LOW, HIGH = 256, -4.0, 4.0

TOLERANCE = Tolerance()  # the scale is a power of two, so no order of evaluation moves a sample to another bin


def inputs(size):
    return {"samples": np.random.default_rng(9).standard_normal(size, np.float32)}


def with_kernels(lw, samples):
    counts = lw.field(lw.i32, shape=BINS)

    @lw.kernel
    def tally(values: lw.types.ndarray()):
        for b in counts:
            counts[b] = 0
        for i in range(values.shape[0]):
            b = int((values[i] - LOW) * (BINS / (HIGH - LOW)))
            counts[min(max(b, 0), BINS - 1)] += 1

    return Program(lambda: tally(samples), lambda: {"counts": counts.to_numpy()})


def with_numba(samples):
    from benchmarks import numba_tools as nt

    f32 = np.float32
    counts, private = np.zeros(BINS, np.int32), np.zeros((nt.get_num_threads(), BINS), np.int32)

    @nt.parallel
    def tally(values, private, counts):
        for thread in nt.prange(len(private)):
            mine = private[thread]
            mine[:] = 0
            for i in nt.share(len(values), thread, len(private)):
                b = int((values[i] - f32(LOW)) * f32(BINS / (HIGH - LOW)))
                mine[min(max(b, 0), BINS - 1)] += 1
        for b in range(BINS):
            total = 0
            for thread in range(len(private)):
                total += private[thread, b]
            counts[b] = total

    return Program(lambda: tally(samples, private, counts), lambda: {"counts": counts})
