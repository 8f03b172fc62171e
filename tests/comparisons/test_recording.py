import numpy as np
import pytest

from comparisons.recording import Record


@pytest.mark.parametrize(
    ("actual", "expected", "same"),
    [
        ([1.0, 100.0], [1.05, 100.0], True),
        ([1.0, 100.0], [1.2, 100.0], False),
        ([np.nan, 100.0], [1.0, 100.0], False),
        ([np.inf], [np.inf], False),
        ([2**60], [2**60 + 1], False),
        ([1], [1.0], False),
        ([1], [[1]], False),
        ("TypeError", "TypeError", True),
        ("TypeError", "ValueError", False),
    ],
)
def test_only_floats_may_differ_and_only_by_the_stated_error(actual, expected, same):
    difference = Record(np.array(actual), 1e-3).difference_from(Record(np.array(expected), 1e-3))
    assert (difference is None) == same
