"""The command line of the benchmarks."""

import argparse
import sys

from benchmarks import report, workload
from benchmarks.race import LIBRARIES, run_race


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time lanewise against Quadrants and Numba.")
    parser.add_argument("names", nargs="*", help=f"workloads to run (default: {' '.join(workload.NAMES)})")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each library gets (default: %(default)s)")
    parser.add_argument(
        "--only",
        type=lambda text: list(dict.fromkeys(text.split(","))),
        default=",".join(LIBRARIES),
        metavar="LIBRARY,...",
        help="libraries to run (default: %(default)s)",
    )
    arguments = parser.parse_args()
    for kind, given, known in (("workload", arguments.names, workload.NAMES), ("library", arguments.only, LIBRARIES)):
        for name in given:
            if name not in known:
                parser.error(f"no {kind} is called {name!r}; choose from {', '.join(known)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    print(report.header(arguments.only), flush=True)
    races = []
    for name in arguments.names or workload.NAMES:
        races.append(run_race(name, arguments.only, arguments.rounds))
        print(report.row(races[-1], arguments.only), flush=True)
    if disagreements := [problem for race in races for problem in race.disagreements]:
        sys.exit("\n".join(["", "The results differ, so the times mean nothing:", *disagreements]))
    for paragraph in report.summary(races, arguments.only, arguments.rounds):
        print(f"\n{paragraph}")


if __name__ == "__main__":
    main()
