"""The command line of the benchmarks."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from benchmarks import report, workload
from benchmarks.race import LIBRARIES, run_race

# Modules with a `run(libraries, rounds)` that yields paragraphs of Markdown.
SUITES = ("extensions", "grids", "launches", "startup", "packed")
NAMES = (*workload.NAMES, *SUITES)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time lanewise against Quadrants and Numba.")
    parser.add_argument("names", nargs="*", help=f"what to run (default: {' '.join(NAMES)})")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each library gets (default: %(default)s)")
    parser.add_argument(
        "--only",
        type=lambda text: list(dict.fromkeys(text.split(","))),
        default=",".join(LIBRARIES),
        metavar="LIBRARY,...",
        help="libraries to run (default: %(default)s)",
    )
    arguments = parser.parse_args()
    for kind, given, known in (("benchmark", arguments.names, NAMES), ("library", arguments.only, LIBRARIES)):
        for name in given:
            if name not in known:
                parser.error(f"no {kind} is called {name!r}; choose from {', '.join(known)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def run_workloads(names: Sequence[str], libraries: Sequence[str], rounds: int) -> None:
    print(report.header(libraries), flush=True)
    races = []
    for name in names:
        races.append(run_race(name, libraries, rounds))
        print(report.row(races[-1], libraries), flush=True)
    if disagreements := [problem for race in races for problem in race.disagreements]:
        sys.exit("\n".join(["", "The results differ, so the times mean nothing:", *disagreements]))
    print()
    for paragraph in report.summary(races, libraries, rounds):
        print(paragraph, end="\n\n", flush=True)


def main() -> None:
    arguments = parse_arguments()
    names = arguments.names or NAMES
    if workloads := [name for name in names if name not in SUITES]:
        run_workloads(workloads, arguments.only, arguments.rounds)
    for suite in (name for name in names if name in SUITES):
        for paragraph in importlib.import_module(f"benchmarks.{suite}").run(arguments.only, arguments.rounds):
            print(paragraph, end="\n\n", flush=True)
    print(report.setting(arguments.only))


if __name__ == "__main__":
    main()
