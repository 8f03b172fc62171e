"""The programs whose launches are timed, each in its library's own process. They are generated, being so repetitive."""

import importlib
import importlib.util
import sys
import tempfile
import timeit
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from benchmarks import worker

GROUP = 10  # arrays in each inner dataclass
BATCH_SECONDS = 0.01  # the same for all, so that waking from idle weighs no more on a quick library than on a slow one


class Case(NamedTuple):
    style: str  # how the arrays are passed: ndarrays, numpy, dataclass, method or template
    members: int
    used: int
    length: int = 64
    threads: int | None = None

    def inputs(self) -> np.ndarray:
        return np.random.default_rng(5).random((self.members, self.length), np.float32)

    def pairs(self) -> list[tuple[int, int]]:
        """Each array that is written, with the one that is read for it. They are spread over all the members."""
        chosen = [position * self.members // self.used for position in range(self.used)]
        return list(zip(chosen[::2], chosen[1::2], strict=True))

    def expected(self) -> np.ndarray:
        arrays = self.inputs()
        for target, source in self.pairs():
            arrays[target] = arrays[source] * 2
        return arrays


def _loop(case: Case, keyword: str, spell) -> list[str]:
    body = [f"    {spell(target)}[i] = {spell(source)}[i] * TWO" for target, source in case.pairs()]
    return [f"for i in {keyword}({spell(0)}.shape[0]):", *body]


def _block(header: str, lines: list[str]) -> list[str]:
    return [*header.splitlines(), *(f"    {line}" for line in lines)]


def _plain_call(case: Case) -> tuple[list[str], str]:
    names = ", ".join(f"m{number}" for number in range(case.members))
    return [f"{names} = arrays"], f"step({names})"


def _kernel_program(case: Case) -> tuple[list[str], str]:
    """The lines of a module that is given `lw` and `arrays`, and the statement that launches its kernel."""
    lines = ["import dataclasses", "TWO = 2.0", "Array = lw.types.ndarray(dtype=lw.f32, ndim=1)"]
    if case.style in ("ndarrays", "numpy"):
        parameters = ", ".join(f"m{number}: Array" for number in range(case.members))
        setup, call = _plain_call(case)
        return lines + _block(f"@lw.kernel\ndef step({parameters}):", _loop(case, "range", "m{}".format)) + setup, call
    if case.style == "dataclass":
        frozen, groups = "@dataclasses.dataclass(frozen=True)", range(case.members // GROUP)
        loop = _loop(case, "range", lambda number: f"state.g{number // GROUP}.m{number % GROUP}")
        lines += _block(f"{frozen}\nclass Group:", [f"m{number}: Array" for number in range(GROUP)])
        lines += _block(f"{frozen}\nclass State:", [f"g{group}: Group" for group in groups])
        lines += _block("@lw.kernel\ndef step(state: State):", loop)
        lines.append(f"state = State(*(Group(*arrays[g * {GROUP} : (g + 1) * {GROUP}]) for g in {groups}))")
        return lines, "step(state)"
    method = _block("@lw.kernel\ndef step(self):", _loop(case, "range", "self.m{}".format))
    lines += _block("@lw.data_oriented\nclass State:", _constructor(case) + method)
    lines += _block("@lw.kernel\ndef step(state: lw.template()):", _loop(case, "range", "state.m{}".format))
    return [*lines, "state = State(arrays)"], "state.step()" if case.style == "method" else "step(state)"


def _numba_program(case: Case) -> tuple[list[str], str]:
    lines = ["import numba", "from benchmarks.numba_tools import parallel, prange", "TWO = numba.float32(2)"]
    loop = _loop(case, "prange", "m{}".format)
    if case.style in ("ndarrays", "numpy"):
        setup, call = _plain_call(case)
        return lines + _block(f"@parallel\ndef {call}:", loop) + setup, call
    members = f"[(f'm{{number}}', numba.float32[::1]) for number in range({case.members})]"
    lines += _block(f"@numba.experimental.jitclass({members})\nclass State:", _constructor(case))
    reads = [f"m{number} = state.m{number}" for pair in case.pairs() for number in pair]
    lines += _block("@parallel\ndef step(state):", reads + loop)
    return [*lines, "state = State(numba.typed.List(arrays))"], "step(state)"


def _constructor(case: Case) -> list[str]:
    return _block("def __init__(self, arrays):", [f"self.m{n} = arrays[{n}]" for n in range(case.members)])


def build(case: Case, language: ModuleType | None, folder: Path) -> ModuleType:
    """The program as a module, with its `arrays` and a `timer` of its launches. No language means Numba."""
    arrays = [row.copy() for row in case.inputs()]
    if language and case.style != "numpy":
        for number, contents in enumerate(arrays):
            arrays[number] = language.ndarray(language.f32, case.length)
            arrays[number].from_numpy(contents)
    lines, call = _kernel_program(case) if language else _numba_program(case)
    path = folder / f"launch_{case.style}_{case.members}_{case.used}_{case.length}.py"
    path.write_text("\n".join(lines))  # kernels are compiled from the text of their files
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    vars(module).update(lw=language, arrays=arrays)
    spec.loader.exec_module(module)
    module.timer = timeit.Timer(call, globals=vars(module))
    module.timer.timeit(1)
    return module


def contents(program: ModuleType) -> np.ndarray:
    return np.array([array if isinstance(array, np.ndarray) else array.to_numpy() for array in program.arrays])


_programs: dict[Case, ModuleType] = {}


def prepare(library: str, cases: list[Case]) -> None:
    worker.silence()
    threads, language = cases[0].threads, importlib.import_module(library)
    if library != "numba":
        language.init(arch=language.cpu, offline_cache=False, **({"cpu_max_num_threads": threads} if threads else {}))
    elif threads:
        language.set_num_threads(threads)
    with tempfile.TemporaryDirectory() as folder:
        _programs.update({case: build(case, None if library == "numba" else language, Path(folder)) for case in cases})
    worker.wait_until_idle()


def take_turn(case: Case) -> float:
    """The seconds for one launch, in the fastest of a few batches."""
    timer, launches = _programs[case].timer, 1
    while timer.timeit(launches) < BATCH_SECONDS:
        launches *= 2
    seconds = min(timer.repeat(worker.RUNS_PER_TURN, launches)) / launches
    worker.wait_until_idle()
    return seconds


def results(case: Case) -> np.ndarray:
    return contents(_programs[case])
