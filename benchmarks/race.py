"""Runs one workload in several libraries, each in a process of its own, in turns."""

import multiprocessing
import statistics
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import combinations
from typing import NamedTuple

from benchmarks import worker, workload

RIVALS = ("quadrants", "numba")
LIBRARIES = ("lanewise", *RIVALS)


class Race(NamedTuple):
    """The outcome of one workload. Times are in seconds, by contestant."""

    name: str
    times: dict[str, float]  # the median over the rounds
    first_calls: dict[str, float]
    disagreements: list[str]


def run_race(name: str, libraries: Sequence[str], rounds: int) -> Race:
    """Time the workload. One that declares its memory `TRAFFIC` also races a plain copy."""
    module = workload.load(name)
    contestants = [*libraries, "copy"] if hasattr(module, "TRAFFIC") else list(libraries)
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        processes = {who: stack.enter_context(ProcessPoolExecutor(1, spawn)) for who in contestants}

        def ask(who, function, *arguments):
            try:
                return processes[who].submit(function, *arguments).result()
            except Exception as error:
                error.add_note(f"while running {name} in {who}")
                raise

        first_calls = {who: ask(who, worker.prepare, name, who) for who in contestants}
        samples = {who: [] for who in contestants}
        for round_number in range(rounds):
            leader = round_number % len(contestants)  # a different one goes first each time
            for who in contestants[leader:] + contestants[:leader]:
                samples[who].append(ask(who, worker.take_turn))
        results = {who: ask(who, worker.results) for who in libraries}

    disagreements = [
        f"{name}, {one} against {other}: {problem}"
        for one, other in combinations(libraries, 2)
        for problem in module.TOLERANCE.violations(results[one], results[other])
    ]
    return Race(name, {who: statistics.median(times) for who, times in samples.items()}, first_calls, disagreements)
