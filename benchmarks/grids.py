"""Typical `@cuda.jit` kernels on the CPU, each beside the same work written as a `@kernel`."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

import lanewise as lw
from lanewise.numba import cuda, float32

LAUNCHES = 10  # in each round
Array = lw.types.ndarray()


@cuda.jit
def grid_saxpy(a, x, y, out):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < out.size:
        out[i] = a * x[i] + y[i]


@cuda.jit
def striding_saxpy(a, x, y, out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = a * x[i] + y[i]


@lw.kernel
def loop_saxpy(a: lw.f32, x: Array, y: Array, out: Array):
    for i in out:
        out[i] = a * x[i] + y[i]


@cuda.jit
def grid_stencil(u, out):
    x, y = cuda.grid(2)
    if 0 < y < u.shape[0] - 1 and 0 < x < u.shape[1] - 1:
        out[y, x] = float32(0.25) * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])


@lw.kernel
def loop_stencil(u: Array, out: Array):
    for y, x in lw.ndrange((1, u.shape[0] - 1), (1, u.shape[1] - 1)):
        out[y, x] = 0.25 * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])


@cuda.jit
def grid_product(a, b, out):
    i, j = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        total = float32(0)
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        out[i, j] = total


@lw.kernel
def loop_product(a: Array, b: Array, out: Array):
    for i, j in out:
        total = 0.0
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        out[i, j] = total


@cuda.jit
def grid_histogram(pixels, out):
    i = cuda.grid(1)
    if i >= pixels.size:
        return
    cuda.atomic.add(out, pixels[i], 1)


@lw.kernel
def loop_histogram(pixels: Array, out: Array):
    for i in pixels:
        out[pixels[i]] += 1


@cuda.jit
def grid_dot(x, y, out):
    i = cuda.grid(1)
    if i < x.size:
        cuda.atomic.add(out, 0, x[i] * y[i])


@lw.kernel
def loop_dot(x: Array, y: Array, out: Array):
    for i in x:
        out[0] += x[i] * y[i]


class Case(NamedTuple):
    name: str
    launches: tuple[Callable[..., None], Callable[..., None]]  # as a grid, and as a loop
    inputs: tuple[object, ...]
    output: np.ndarray


def cases() -> list[Case]:
    rng, n = np.random.default_rng(0), 1 << 18
    (x, y), (a, b), u = (rng.random(shape, "f4") for shape in ((2, n), (2, 256, 256), (500, 500)))
    pixels, two = rng.integers(0, 256, n, "u1"), np.float32(2)
    return [
        Case("saxpy, 2^18", (grid_saxpy.forall(n), loop_saxpy), (two, x, y), x),
        Case("saxpy with a grid-stride loop", (striding_saxpy[64, 256], loop_saxpy), (two, x, y), x),
        Case("5-point stencil, 500^2", (grid_stencil[(32, 32), (16, 16)], loop_stencil), (u,), u),
        Case("matrix product, 256^2", (grid_product[(16, 16), (16, 16)], loop_product), (a, b), a),
        Case("histogram, 2^18", (grid_histogram.forall(n), loop_histogram), (pixels,), np.zeros(256, "i4")),
        Case("dot product by atomics, 2^18", (grid_dot.forall(n), loop_dot), (x, y), np.zeros(1, "f4")),
    ]


def agrees(case: Case) -> bool:
    outputs = [np.zeros_like(case.output) for _ in case.launches]
    for launch, out in zip(case.launches, outputs, strict=True):
        launch(*case.inputs, out)
    return bool(outputs[0].any()) and np.allclose(*outputs, rtol=1e-4)


def best_times(case: Case, rounds: int) -> list[float]:
    best, out = [np.inf] * len(case.launches), np.zeros_like(case.output)
    for _ in range(rounds * LAUNCHES):
        for position, launch in enumerate(case.launches):
            start = time.perf_counter()
            launch(*case.inputs, out)
            best[position] = min(best[position], time.perf_counter() - start)
    return best


def run(libraries: Sequence[str], rounds: int) -> Iterator[str]:
    if "lanewise" not in libraries:
        return
    lw.init(arch=lw.cpu, offline_cache=False)
    rows = ["| Kernel | `@cuda.jit` (us) | `@lw.kernel` (us) | Ratio |", "|---|---:|---:|---:|"]
    for case in cases():
        if not agrees(case):
            raise SystemExit(f"the two forms of {case.name} give different results")
        grid, loop = best_times(case, rounds)
        rows.append(f"| {case.name} | {grid * 1e6:.0f} | {loop * 1e6:.0f} | {grid / loop:.2f} |")
    yield "\n".join(rows)
