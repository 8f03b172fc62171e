"""The time from `import` to the first results of five kernels, with an empty disk cache and with a warm one."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from benchmarks import report
from benchmarks.race import RIVALS
from benchmarks.workload import Results, Tolerance

STATES = ("Empty cache", "Warm cache")
TOLERANCE = Tolerance(error=1e-4)  # a sum of floats, in whatever order


def start(library: str, cache: str) -> tuple[float, Results]:
    """Run the program in a new process, which keeps Python's bytecode as an installed library does."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-m", "benchmarks.startup_program", library, cache]
    done = subprocess.run(command, env=environment, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"the start-up program failed in {library}:\n{done.stderr}")
    return json.loads(next(line for line in done.stdout.splitlines() if line.startswith("[") and line.endswith("}]")))


def run(libraries: Sequence[str], rounds: int) -> Iterator[str]:
    samples = {(state, who): [] for state in STATES for who in libraries}
    results = {}
    for round_number in range(rounds):
        leader = round_number % len(libraries)  # a different one goes first each time
        for who in [*libraries[leader:], *libraries[:leader]]:
            with tempfile.TemporaryDirectory() as cache:
                for state in STATES:
                    seconds, results[state, who] = start(who, cache)
                    samples[state, who].append(seconds)
    for one, other in combinations(results, 2):
        if problems := TOLERANCE.violations(results[one], results[other]):
            raise SystemExit(f"{one} and {other} differ, so the times mean nothing: {problems[0]}")

    times = {key: statistics.median(found) for key, found in samples.items()}
    rivals = [who for who in libraries if who in RIVALS and "lanewise" in libraries]
    speed_ups = [f"Speed-up over {who}" for who in rivals]
    lines = [report.titles(["Start-up", *(f"{who} (s)" for who in libraries), *speed_ups])]
    for state in STATES:
        ratios = [f"{times[state, who] / times[state, 'lanewise']:.1f}x" for who in rivals]
        lines.append(report.line([state, *(f"{times[state, who]:.3f}" for who in libraries), *ratios]))
    yield "\n".join(lines)
    yield (
        "Each time covers the import, `init` and the first run of five kernels (saxpy, a reduction with `exp` and "
        "`sin`, a stencil, a particle step with a func, a histogram) in a new process that has imported NumPy. "
        f"Quadrants has `fastcache=True` and Numba `cache=True`. Times are the median of {rounds} interleaved rounds."
    )
