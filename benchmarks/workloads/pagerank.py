"""PageRank on a sparse graph with heavy-tailed degrees: ragged loops of data-dependent loads."""

from dataclasses import dataclass

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 300_000, 19
ITERATIONS = 5
DAMPING = 0.85

# A rank is a float32 sum of up to a few thousand positive terms, in any order.
TOLERANCE = Tolerance(error=2e-5)


def inputs(size):
    """The links into each page in compressed rows: about 13 on average, and over a thousand for a few."""
    rng = np.random.default_rng(8)
    in_degrees = np.minimum(rng.lognormal(2.0, 1.1, size), size).astype(np.int32)
    starts = np.concatenate([[0], np.cumsum(in_degrees)]).astype(np.int32)
    sources = rng.integers(0, size, starts[-1], np.int32)
    sources = sources[np.lexsort((sources, np.repeat(np.arange(size), in_degrees)))]
    return {"starts": starts, "sources": sources, "out_degrees": np.bincount(sources, minlength=size).astype(np.int32)}


def with_kernels(lw, starts, sources, out_degrees):
    integers, floats = lw.types.NDArray[lw.i32, 1], lw.types.NDArray[lw.f32, 1]

    @dataclass(frozen=True)
    class Graph:
        starts: integers
        sources: integers
        out_degrees: integers

    def upload(array):
        tensor = lw.ndarray(lw.i32, array.shape)
        tensor.from_numpy(array)
        return tensor

    pages = len(out_degrees)
    graph = Graph(upload(starts), upload(sources), upload(out_degrees))
    rank, share = lw.ndarray(lw.f32, pages), lw.ndarray(lw.f32, pages)

    @lw.kernel
    def iterate(graph: Graph, rank: floats, share: floats):
        n = rank.shape[0]
        stranded = 0.0
        for page in range(n):
            if graph.out_degrees[page] > 0:
                share[page] = rank[page] / graph.out_degrees[page]
            else:
                stranded += rank[page]
        for page in range(n):
            total = 0.0
            for link in range(graph.starts[page], graph.starts[page + 1]):
                total += share[graph.sources[link]]
            rank[page] = (1 - DAMPING + DAMPING * stranded) / n + DAMPING * total

    def run():
        for _ in range(ITERATIONS):
            iterate(graph, rank, share)

    return Program(run, lambda: {"rank": rank.to_numpy()}, lambda: rank.fill(1 / pages))


def with_numba(starts, sources, out_degrees):
    from benchmarks import numba_tools as nt

    f32 = np.float32
    rank, share = np.zeros(len(out_degrees), f32), np.zeros(len(out_degrees), f32)

    @nt.parallel
    def iterate(starts, sources, out_degrees, rank, share):
        n = len(rank)
        stranded = f32(0)
        for page in nt.prange(n):
            if out_degrees[page] > 0:
                share[page] = rank[page] / f32(out_degrees[page])
            else:
                stranded += rank[page]
        floor = (f32(1 - DAMPING) + f32(DAMPING) * stranded) / f32(n)
        for page in nt.prange(n):
            total = f32(0)
            for link in range(starts[page], starts[page + 1]):
                total += share[sources[link]]
            rank[page] = floor + f32(DAMPING) * total

    def run():
        for _ in range(ITERATIONS):  # unsigned indices spare Numba its test for wrap-around
            iterate(starts.view(np.uint32), sources.view(np.uint32), out_degrees, rank, share)

    return Program(run, lambda: {"rank": rank}, lambda: rank.fill(1 / len(rank)))
