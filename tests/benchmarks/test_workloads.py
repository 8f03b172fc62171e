import numpy as np
import pytest

import lanewise as lw
from benchmarks import workload
from benchmarks.workload import Tolerance


@pytest.fixture(autouse=True)
def reset_afterwards():
    yield
    lw.reset()


def tiny_results(module, arch, runs):
    lw.init(arch=arch, offline_cache=False)
    program = module.with_kernels(lw, **module.inputs(module.TINY_SIZE))
    for _ in range(runs):
        program.reset()
        program.run()
    return program.results()


@pytest.mark.parametrize("name", workload.NAMES)
def test_compiled_code_agrees_with_the_interpreter(name):
    module = workload.load(name)
    expected = tiny_results(module, lw.python, runs=1)
    assert expected and all(np.any(array) for array in expected.values())
    # The second run shows that `reset` restores everything, which the timings rely on.
    assert module.TOLERANCE.violations(tiny_results(module, lw.cpu, runs=2), expected) == []


@pytest.mark.parametrize(
    ("tolerance", "actual", "complaint"),
    [
        (Tolerance(), [1, 2, 3, 100], None),
        (Tolerance(), [1, 2, 4, 100], "1 of 4 entries"),
        (Tolerance(error=0.01), [1, 2, 3.9, 100], None),
        (Tolerance(error=0.01), [1, 2, 4.1, 100], "1 of 4 entries"),
        (Tolerance(outliers=0.25), [1, 2, 50, 100], None),
        (Tolerance(outliers=0.25), [1, 50, 50, 100], "2 of 4 entries"),
        (Tolerance(outliers=0.25), [1, 2, np.nan, 100], "not finite"),
        (Tolerance(error=1), [1], "shape"),
    ],
)
def test_tolerance(tolerance, actual, complaint):
    problems = tolerance.violations({"x": np.array(actual)}, {"x": np.array([1, 2, 3, 100])})
    assert [complaint in problem for problem in problems] == ([True] if complaint else [])
