"""Runs a case on the reference and at each width."""

import contextlib
import hashlib
import io
import linecache
import re
import traceback
from typing import NamedTuple

import numpy as np

import lanewise as lw
from lanewise.errors import OutOfBoundsError
from lanewise.targets.cpu.machine import machine_for
from tests.fuzz.memory import Memory
from tests.samples import differences


class Failure(NamedTuple):
    kind: str  # the same for cases that fail in the same way
    details: str

    def __str__(self):
        return f"{self.kind}\n{self.details}"


class Outcome(NamedTuple):
    """What a launch did. After an error, the contents of tensors are unspecified."""

    error: type | None
    arrays: dict
    printed: str
    damaged: list


def load(source, variables):
    """Run `source` as a notebook runs a cell."""
    file = f"<kernel {hashlib.sha1(source.encode()).hexdigest()[:8]}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    namespace = {"__name__": "case", "lw": lw, **variables}
    exec(compile(source, file, "exec"), namespace)
    return namespace


def prepare(case, **options):
    """The kernel, its memory, and its arguments for each launch."""
    lw.init(**{"fast_math": False, "verify_ir": True, "offline_cache": False, **options})
    memory = Memory(case.tensors)
    kernel = load(case.source, memory.objects)["kernel"]
    names = re.findall(r"(\w+):", re.search(r"def kernel\((.*)\)", case.source)[1])
    return kernel, memory, [[{**memory.objects, **scalars}[name] for name in names] for scalars in case.launches]


def run(case, **options):
    kernel, memory, launches = prepare(case, **options)
    return [launch(kernel, memory, arguments) for arguments in launches]


def launch(kernel, memory, arguments):
    memory.fill()
    try:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            result = kernel(*arguments)
    except (OutOfBoundsError, ZeroDivisionError) as error:
        return Outcome(type(error), {}, "", memory.damaged())
    arrays = memory.snapshot() | ({} if result is None else {"the result": np.array(result)})
    return Outcome(None, arrays, output.getvalue(), memory.damaged())


def disagreement(actual, expected):
    if actual.damaged:
        return Failure("stray write", f"next to {actual.damaged}")
    if actual.error is not expected.error:
        return Failure("wrong error", f"raised {actual.error}, expected {expected.error}")
    if actual.printed != expected.printed:
        return Failure("wrong output", f"printed {actual.printed[:200]!r}, expected {expected.printed[:200]!r}")
    for name, right in expected.arrays.items():
        found = actual.arrays[name]
        if (wrong := differences(found, right)).any():
            where = f"{name} differs in {wrong.sum()} places, first at {np.argwhere(wrong)[:6].tolist()}"
            return Failure("wrong value", f"{where}: {found[wrong][:6]}, expected {right[wrong][:6]}")
    return None


def exception_failure(error):
    while error.__cause__:
        error = error.__cause__
    message = re.sub(r"^<.*?>:\d+, in \w+: |\n<string>:\d+:\d+", "", str(error)).partition("\n")[0]
    summary = re.sub(r"0x\w+|\b[iuf]\d+|\d+", "#", message)[:120]  # without what shrinking may change
    return Failure(f"{type(error).__name__}: {summary}", "".join(traceback.format_exception(error, limit=-4)))


def compare(case):
    """The first way in which compiled code differs from the reference, or None."""
    options = {"arch": lw.cpu, "cpu_lanes": 1, "cpu_max_num_threads": 1} if case.large else {"arch": lw.python}
    try:
        reference = run(case, **options)
        for target in case.targets:
            if not machine_for(target.get("cpu_model")).can_run_here():
                continue
            options = {"arch": lw.cpu, **target}
            for scalars, actual, expected in zip(case.launches, run(case, **options), reference, strict=True):
                if failure := disagreement(actual, expected):
                    return failure._replace(details=f"{target}, {scalars}: {failure.details}")
    except Exception as error:
        failure = exception_failure(error)
        return failure._replace(details=f"{options}\n{failure.details}")
    return None
