"""The part of a benchmark that runs in one library's own process."""

import importlib
import math
import os
import sys
import time
import warnings

from benchmarks import machine, workload

RUNS_PER_TURN = 3
IDLE_WINDOW = 0.01  # seconds

_program: workload.Program


def prepare(name: str, contestant: str) -> float:
    """Set the workload up and return the seconds that its first run takes, compilation included."""
    global _program
    silence()
    _program = _build(name, contestant)
    return _fastest_of(1)


def silence() -> None:
    """Keep start-up banners out of the table."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    warnings.filterwarnings("ignore", module="quadrants")


def take_turn() -> float:
    """The seconds of the fastest of a few consecutive runs, of which the first warms caches and wakes threads."""
    return _fastest_of(RUNS_PER_TURN)


def results() -> workload.Results:
    return _program.results()


def _build(name: str, contestant: str) -> workload.Program:
    if contestant == "copy":
        return machine.memory_copy()
    module = workload.load(name)
    inputs = module.inputs(module.SIZE)
    if contestant == "numba":
        return module.with_numba(**inputs)
    language = importlib.import_module(contestant)
    language.init(arch=language.cpu, offline_cache=False)
    return module.with_kernels(language, **inputs)


def _fastest_of(runs: int) -> float:
    fastest = math.inf
    for _ in range(runs):
        _program.reset()
        start = time.perf_counter()
        _program.run()
        fastest = min(fastest, time.perf_counter() - start)
    wait_until_idle()
    return fastest


def wait_until_idle() -> None:
    """Thread pools spin for a while after their last job, which would take cores from the next contestant."""
    for _ in range(500):
        before = time.process_time()
        time.sleep(IDLE_WINDOW)
        if time.process_time() - before < IDLE_WINDOW / 10:
            return
    raise RuntimeError("this library's threads never stop spinning, so the others cannot be timed fairly")
