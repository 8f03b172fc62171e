"""The cost of launching a small kernel, by how its arrays are passed."""

import multiprocessing
import statistics
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np

from benchmarks import launch_programs, worker
from benchmarks.launch_programs import Case
from benchmarks.race import RIVALS

SMALL = {
    "4 ndarrays": Case("ndarrays", 4, 4),
    "4 NumPy arrays": Case("numpy", 4, 4),
    "dataclass, 4 of 30 used": Case("dataclass", 30, 4),
    "method, 4 of 30 used": Case("method", 30, 4),
    "Template, 4 of 30 used": Case("template", 30, 4),
    "30 ndarrays": Case("ndarrays", 30, 30),
    "30 NumPy arrays": Case("numpy", 30, 30),
    "dataclass, all 30 used": Case("dataclass", 30, 30),
    "method, all 30 used": Case("method", 30, 30),
    "Template, all 30 used": Case("template", 30, 30),
    "dataclass, 150 of 340 used, one thread": Case("dataclass", 340, 150, threads=1),
}
# These loops are so long that the launch does not count, which shows whether a container slows the kernel itself.
LONG = {
    f"{title}, 262,144 elements": Case(style, members, 4, length=1 << 18)
    for title, style, members in [
        ("4 ndarrays", "ndarrays", 4),
        ("dataclass", "dataclass", 30),
        ("method", "method", 30),
    ]
}


def race(cases: dict[str, Case], libraries: Sequence[str], rounds: int) -> dict[str, dict[str, float]]:
    """The median seconds for one launch, by case and library. The cases must agree on their threads."""
    samples = {title: {who: [] for who in libraries} for title in cases}
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        processes = {who: stack.enter_context(ProcessPoolExecutor(1, spawn)) for who in libraries}
        for who, process in processes.items():
            process.submit(launch_programs.prepare, who, list(cases.values())).result()
        for round_number in range(rounds):
            leader = round_number % len(libraries)  # a different one goes first each time
            for title, case in cases.items():
                for who in [*libraries[leader:], *libraries[:leader]]:
                    samples[title][who].append(processes[who].submit(launch_programs.take_turn, case).result())
        for title, case in cases.items():
            for who, process in processes.items():
                if not np.array_equal(process.submit(launch_programs.results, case).result(), case.expected()):
                    raise SystemExit(f"{who} gives a wrong result with {title}, so the times mean nothing")
    return {title: {who: statistics.median(times) for who, times in row.items()} for title, row in samples.items()}


def run(libraries: Sequence[str], rounds: int) -> Iterator[str]:
    """A table, and the paragraph under it."""
    cases, times = SMALL | LONG, {}
    for threads in dict.fromkeys(case.threads for case in cases.values()):
        times |= race({title: case for title, case in cases.items() if case.threads == threads}, libraries, rounds)
    rivals = [who for who in libraries if who in RIVALS and "lanewise" in libraries]
    rows = [["Launch", *(f"{who} (us)" for who in libraries), *(f"Speed-up over {who}" for who in rivals)]]
    rows.append(["---"] + ["---:"] * (len(rows[0]) - 1))
    for title in cases:
        ratios = [f"{times[title][who] / times[title]['lanewise']:.1f}x" for who in rivals]
        rows.append([title, *(f"{times[title][who] * 1e6:.2f}" for who in libraries), *ratios])
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield (
        f"Each kernel is one parallel loop, over {Case._field_defaults['length']} elements unless stated, that writes "
        "half of the arrays that it uses. Dataclasses are nested and frozen, which suits Quadrants best. Numba takes "
        f"NumPy arrays throughout, and a jitclass for any container. Times are the median of {rounds} interleaved "
        f"rounds, each the fastest of {worker.RUNS_PER_TURN} batches of launches."
    )
