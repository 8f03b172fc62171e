"""What a call through the extension API costs when it runs, and when it compiles."""

import multiprocessing
import statistics
import timeit
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import lanewise as lw
from benchmarks import extension_programs, report
from benchmarks.extension_programs import DEPTH, ROUNDS, WAYS, hash_all

LENGTH = 1 << 18
RUNS_PER_TURN = 20


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def time_calls(rounds: int) -> dict[str, float]:
    """The median seconds for one launch, by the way in which the hash is reached."""
    lw.init(arch=lw.cpu, offline_cache=False, cpu_max_num_threads=1)
    cells = np.arange(LENGTH, dtype=np.uint32)
    out, expected = np.empty_like(cells), extension_programs.expected(cells)
    samples = {way: [] for way in WAYS}
    for round_number in range(rounds):
        leader = round_number % len(WAYS)  # a different one goes first each time
        for way in [*WAYS[leader:], *WAYS[:leader]]:
            out.fill(0)
            samples[way].append(min(timeit.repeat(partial(hash_all, cells, out, way), number=1, repeat=RUNS_PER_TURN)))
            if not np.array_equal(out, expected):
                raise SystemExit(f"the hash is wrong through {way}, so the times mean nothing")
    return {way: statistics.median(times) for way, times in samples.items()}


def time_first_calls(libraries: Sequence[str], rounds: int) -> dict[str, float]:
    samples = {who: [] for who in libraries}
    expected = (np.arange(64.0) - 2) / 2**DEPTH + 2
    for _ in range(rounds):
        for who in libraries:
            seconds, values = in_new_process(extension_programs.first_call, who)
            if not np.array_equal(values, expected):
                raise SystemExit(f"{who} gives a wrong result through the overloads, so the times mean nothing")
            samples[who].append(seconds)
    return {who: statistics.median(times) for who, times in samples.items()}


def run(libraries: Sequence[str], rounds: int) -> Iterator[str]:
    if "lanewise" in libraries:
        times = in_new_process(time_calls, rounds)
        rows = [report.line([way, f"{times[way] * 1e3:.3f}", f"{times[way] / times['inline']:.3f}"]) for way in WAYS]
        yield "\n".join([report.titles(["Call through", "lanewise (ms)", "Relative to inline"]), *rows])
        yield (
            f"Each kernel applies a three-instruction hash {ROUNDS} times to each of {LENGTH:,} elements, on one "
            f"thread. Times are the median of {rounds} interleaved rounds, each the fastest of {RUNS_PER_TURN} runs."
        )
    if extensible := [who for who in libraries if who in ("lanewise", "numba")]:
        times = time_first_calls(extensible, rounds)
        ratio = f"{times['numba'] / times['lanewise']:.1f}x" if len(times) == 2 else "-"
        heading = report.titles(["First call", *(f"{who} (ms)" for who in times), "Speed-up"])
        row = report.line([f"{DEPTH} nested overloads", *(f"{seconds * 1e3:.1f}" for seconds in times.values()), ratio])
        yield f"{heading}\n{row}"
        yield (
            "Each first call is made in a new process, with disk caches off, after one other kernel has loaded the "
            f"compiler. Times are the median of {rounds} interleaved rounds. Quadrants has no overloads."
        )
