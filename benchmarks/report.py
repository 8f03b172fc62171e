"""The results as Markdown."""

import platform
import statistics
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from benchmarks import machine, worker, workload
from benchmarks.race import RIVALS, Race


def header(libraries: Sequence[str]) -> str:
    first_calls = [f"{who} first call (s)" for who in libraries]
    return titles(["Workload", *(f"{who} (ms)" for who in libraries), "Speed-up", *first_calls])


def row(race: Race, libraries: Sequence[str]) -> str:
    ratio = _speed_up(race)
    verdict = "RESULTS DIFFER" if race.disagreements else f"{ratio:.2f}x" if ratio else "-"
    times = [f"{race.times[who] * 1e3:.2f}" for who in libraries]
    return line([race.name, *times, verdict, *(f"{race.first_calls[who]:.2f}" for who in libraries)])


def summary(races: Sequence[Race], libraries: Sequence[str], rounds: int) -> Iterator[str]:
    """The paragraphs under the table."""
    ratios = {race.name: ratio for race in races if "copy" not in race.times and (ratio := _speed_up(race))}
    if ratios:
        lowest = min(ratios, key=ratios.get)
        rivals = " and ".join(who for who in libraries if who in RIVALS)
        yield (
            f"Speed-up is over the fastest of {rivals}. Geometric mean of {len(ratios)} workloads, without saxpy: "
            f"**{statistics.geometric_mean(ratios.values()):.2f}x**. Lowest: {ratios[lowest]:.2f}x ({lowest})."
        )
    yield from (_bandwidth(race, libraries) for race in races if "copy" in race.times)
    if len(libraries) == 1:
        yield "With one library there is nothing to check the results against."
    yield (
        f"Times are the median of {rounds} interleaved rounds, each the fastest of {worker.RUNS_PER_TURN} runs. "
        "A first call is the first run in a new process, with disk caches off."
    )


def setting(libraries: Sequence[str]) -> str:
    versions = ", ".join(f"{package} {version(package)}" for package in (*libraries, "llvmlite", "numpy"))
    return f"{machine.description()}; Python {platform.python_version()}, {versions}."


def _speed_up(race: Race) -> float | None:
    rivals = [race.times[who] for who in RIVALS if who in race.times]
    return min(rivals) / race.times["lanewise"] if rivals and "lanewise" in race.times else None


def _bandwidth(race: Race, libraries: Sequence[str]) -> str:
    copy = machine.COPY_TRAFFIC / race.times["copy"]
    rates = {who: workload.load(race.name).TRAFFIC / race.times[who] for who in libraries}
    shares = ", ".join(f"{who} {rate / 1e9:.1f} GB/s ({rate / copy:.0%})" for who, rate in rates.items())
    return f"A memory copy on {machine.THREADS} threads reads and writes {copy / 1e9:.1f} GB/s. {race.name}: {shares}."


def titles(cells: Sequence[str]) -> str:
    """The first two lines of a table."""
    return f"{line(cells)}\n{line(['---'] + ['---:'] * (len(cells) - 1))}"


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
