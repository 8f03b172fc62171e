import numpy as np
import pytest

import lanewise as lw
from benchmarks import launch_programs
from benchmarks.launch_programs import Case


@pytest.mark.parametrize("style", ["ndarrays", "numpy", "dataclass", "method", "template"])
def test_each_program_does_the_same_work(style, tmp_path):
    case = Case(style, members=20, used=4)
    assert not np.array_equal(case.expected(), case.inputs())
    assert np.array_equal(launch_programs.contents(launch_programs.build(case, lw, tmp_path)), case.expected())
