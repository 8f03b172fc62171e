"""The command line of the comparisons."""

import argparse
import difflib
import importlib.util
import pickle
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from comparisons.recording import Record

HERE = Path(__file__).parent
PROGRAMS = {path.stem: path for path in sorted((HERE / "programs").glob("*.py"))}
NEEDS_TORCH = "torch_exchange"  # PyTorch is too large to install for one program
TIMEOUT = 300  # seconds


class Outcome(NamedTuple):
    records: dict[str, Record]
    printed: list[str]


class ProgramError(Exception):
    """A program did not run to its end."""


def run(program: Path, library: str) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "records"
        command = [sys.executable, "-m", "comparisons.launch", library, program, output]
        try:
            done = subprocess.run(command, cwd=HERE.parent, capture_output=True, text=True, timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            raise ProgramError(f"{library} was still running after {TIMEOUT} s") from None
        if done.returncode:
            last_lines = "\n".join(done.stderr.splitlines()[-20:])
            raise ProgramError(f"{library} ended with status {done.returncode}:\n{last_lines}")
        lines = (line for line in done.stdout.splitlines() if not line.startswith("[Quadrants]"))
        printed = [line for line, _ in groupby(lines)]  # Quadrants traces twice, which repeats a `static_print`
        return Outcome(pickle.loads(output.read_bytes()), printed)


def differences(ours: Outcome, theirs: Outcome) -> Iterator[str]:
    for name in sorted(ours.records.keys() ^ theirs.records.keys()):
        yield f"only one library recorded {name}"
    for name, expected in theirs.records.items():
        if name in ours.records and (difference := ours.records[name].difference_from(expected)):
            yield f"{name} {difference}"
    yield from difflib.unified_diff(theirs.printed, ours.printed, "Quadrants", "lanewise", n=0, lineterm="")


def compare(name: str) -> bool:
    """Run one program under both libraries, print the verdict and return whether they agree."""
    try:
        with ThreadPoolExecutor() as pool:
            ours, theirs = pool.map(lambda library: run(PROGRAMS[name], library), ("lanewise", "quadrants"))
        problems = list(differences(ours, theirs))
    except ProgramError as error:
        problems = [str(error)]
    if problems:
        print(f"FAIL  {name}", textwrap.indent("\n".join(problems), " " * 6), sep="\n", flush=True)
    else:
        print(f"ok    {name}: {len(ours.records)} results, {len(ours.printed)} printed lines", flush=True)
    return not problems


def main() -> None:
    parser = argparse.ArgumentParser("python -m comparisons", description="Compare whole programs with Quadrants.")
    parser.add_argument("names", nargs="*", help=f"programs to run (default: {' '.join(PROGRAMS)})")
    names = parser.parse_args().names or list(PROGRAMS)
    for name in names:
        if name not in PROGRAMS:
            parser.error(f"no program is called {name!r}; choose from {', '.join(PROGRAMS)}")
    if NEEDS_TORCH in names and not importlib.util.find_spec("torch"):
        print(f"skip  {NEEDS_TORCH}: PyTorch is not installed")
        names = [name for name in names if name != NEEDS_TORCH]
    agreeing = sum(compare(name) for name in names)
    print(f"\n{agreeing} of {len(names)} programs agree.")
    sys.exit(agreeing < len(names))


if __name__ == "__main__":
    main()
