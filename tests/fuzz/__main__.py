"""Runs random kernels until the time is up, and writes a small script for each kind of failure."""

import argparse
import itertools
import multiprocessing
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.fuzz.compare import Failure, compare
from tests.fuzz.kernels import generate
from tests.fuzz.shrink import shrink

TIMEOUT_SECONDS = 40

SCRIPT = '''\
from tests.fuzz.case import Case, Member, Tensor
from tests.fuzz.compare import compare

SOURCE = """
{case.source}"""
TENSORS = (
{tensors})
CASE = Case(SOURCE, TENSORS, launches={case.launches}, targets={case.targets}, large={case.large})

if __name__ == "__main__":
    print(compare(CASE) or "passed")
'''


def compare_in_child(case):
    """As `compare`, but a crash or a hang is one more kind of failure."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(compare(case)))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(TIMEOUT_SECONDS) else Failure("hang", "")
    except EOFError:
        child.join()
        return Failure(f"crash: {signal.strsignal(-child.exitcode) if child.exitcode < 0 else child.exitcode}", "")
    finally:
        child.kill()
        child.join()


def report(seed, failure, directory, shrink_seconds):
    deadline = time.monotonic() + shrink_seconds
    latest = failure

    def fails_alike(case):
        nonlocal latest
        if time.monotonic() > deadline or not (other := compare_in_child(case)) or other.kind != failure.kind:
            return False
        latest = other
        return True

    case = shrink(generate(seed), fails_alike).case()
    script = directory / f"seed_{seed}.py"
    script.write_text(SCRIPT.format(case=case, tensors="".join(f"    {tensor},\n" for tensor in case.tensors)))
    print(f"{case.source}{latest.details}\nTo repeat: PYTHONPATH=. python {script}\n", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="0 runs one kernel")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="of the first kernel")
    parser.add_argument("--shrink-seconds", type=float, default=60, help="the most to spend on one failure")
    parser.add_argument("--output", type=Path, default=Path(tempfile.gettempdir(), "lanewise-fuzz"))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)

    deadline = time.monotonic() + arguments.seconds
    kinds = []
    for seed in itertools.count(arguments.seed):
        if failure := compare_in_child(generate(seed).case()):
            print(f"seed {seed}: {failure.kind}", flush=True)
            if failure.kind not in kinds:
                report(seed, failure, arguments.output, arguments.shrink_seconds)
            kinds.append(failure.kind)
        if time.monotonic() > deadline:
            print(f"{len(kinds)} failures in {seed - arguments.seed + 1} kernels, seeds {arguments.seed} to {seed}")
            return 1 if kinds else 0


if __name__ == "__main__":
    sys.exit(main())
