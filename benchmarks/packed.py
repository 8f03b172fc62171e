"""Narrow numbers and packed arrays, against PyTorch, ml_dtypes and NumPy."""

import multiprocessing
import statistics
import timeit
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from benchmarks import machine, report, worker
from benchmarks import packed_programs as programs

COUNTS = {"4M": 1 << 22, "4K": 1 << 12}
MATRICES = {"8192 x 8192": (8192, 8192), "64 x 64": (64, 64)}
BATCH_SECONDS = 0.01
RELU_TRAFFIC = 4 * 2 * COUNTS["4M"]  # bytes: three operands and the result


class Case(NamedTuple):
    title: str
    ours: partial
    rival_name: str
    rival: partial
    rtol: float = 0
    atol: float = 0


def cases() -> Iterator[Case]:
    for size, count in COUNTS.items():
        for dtype, widths, name, rival in [
            ("f8e4m3", (1, 4), "PyTorch", programs.fp8_in_torch),
            ("f4e2m1", (1, 8), "ml_dtypes", programs.fp4_in_ml_dtypes),
        ]:
            for width in widths:
                ours = partial(programs.convert_in_lanewise, count, dtype, width)
                yield Case(f"f32 to {_element(dtype, width)}, {size}", ours, name, partial(rival, count))
        for dtype, last_place in ("f16", 2.0**-10), ("bf16", 2.0**-7):  # PyTorch rounds twice
            for width in 1, 8:
                ours = partial(programs.relu_in_lanewise, count, dtype, width)
                rival = partial(programs.relu_in_torch, count, dtype)
                title = f"multiply_add_relu0 on {_element(dtype, width)}, {size}"
                yield Case(title, ours, "PyTorch", rival, rtol=last_place, atol=1e-7)
    for size, shape in MATRICES.items():
        ours, rival = partial(programs.matvec_in_lanewise, *shape), partial(programs.matvec_in_numpy, *shape)
        yield Case(f"4-bit matrix-vector product, {size}", ours, "NumPy in f32", rival, atol=1e-3)


def _element(dtype: str, width: int) -> str:
    return f"Array[{dtype}, {width}]" if width > 1 else dtype


_program = None  # in a contestant's process


def _prepare(build: partial) -> np.ndarray:
    global _program
    _program = build()
    _program.run()
    return _program.results().ravel()


def _take_turn() -> float:
    calls = max(1, int(BATCH_SECONDS / timeit.timeit(_program.run, number=1)))
    fastest = min(timeit.repeat(_program.run, number=calls, repeat=worker.RUNS_PER_TURN)) / calls
    worker.wait_until_idle()
    return fastest


def _copy_rate(nbytes: int, rounds: int) -> float:
    """The bytes that a copy of this size reads and writes in a second."""
    global _program
    _program = machine.memory_copy(nbytes)
    return 2 * nbytes / statistics.median(_take_turn() for _ in range(rounds))


def race(case: Case, processes: Sequence[ProcessPoolExecutor], rounds: int) -> list[float]:
    """The median seconds for lanewise and for the rival."""
    builds = case.ours, case.rival
    results = [process.submit(_prepare, build).result() for process, build in zip(processes, builds, strict=True)]
    if not np.allclose(*results, rtol=case.rtol, atol=case.atol):
        raise SystemExit(f"the results differ for {case.title}, so the times mean nothing")
    samples = [], []
    for round_number in range(rounds):
        for who in round_number % 2, 1 - round_number % 2:
            samples[who].append(processes[who].submit(_take_turn).result())
    return [statistics.median(times) for times in samples]


def run(libraries: Sequence[str], rounds: int) -> Iterator[str]:
    """A table, and the paragraphs under it. The rivals are this suite's own, whatever the `libraries`."""
    lines = [report.titles(["Operation", "lanewise (us)", "Rival", "Rival (us)", "Speed-up"])]
    rates = []
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        processes = [stack.enter_context(ProcessPoolExecutor(1, spawn)) for _ in range(2)]
        for case in cases():
            ours, theirs = race(case, processes, rounds)
            cells = [f"{ours * 1e6:.1f}", case.rival_name, f"{theirs * 1e6:.1f}", f"{theirs / ours:.1f}x"]
            lines.append(report.line([case.title, *cells]))
            if case.ours.func is programs.relu_in_lanewise and case.ours.args[0] == COUNTS["4M"]:
                rates.append(f"{RELU_TRAFFIC / ours / 1e9:.1f} GB/s on {_element(*case.ours.args[1:])}")
        far, near = (
            processes[1].submit(_copy_rate, size, rounds).result() for size in (machine.COPY_BYTES, RELU_TRAFFIC // 2)
        )
    yield "\n".join(lines)
    yield (
        f"On 4M elements, multiply_add_relu0 moves {', '.join(rates)}. A memory copy moves {far / 1e9:.1f} GB/s beyond "
        f"the cache, and {near / 1e9:.1f} GB/s with the same {RELU_TRAFFIC >> 20} MiB of traffic."
    )
    yield (
        "Every contestant writes to memory that it already has, and PyTorch computes `addcmul` and then `relu_`. "
        f"ml_dtypes uses one thread, and the others all. Times are the median of {rounds} interleaved rounds, each the "
        f"fastest of {worker.RUNS_PER_TURN} batches. torch {version('torch')}, ml_dtypes {version('ml_dtypes')}."
    )
