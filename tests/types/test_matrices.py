import numpy as np
import pytest

from lanewise.errors import KernelTypeError
from lanewise.types import f32, i16, matrix, vector


def test_equal_types_are_one_object():
    assert vector(3, f32) is vector(np.int64(3), float)
    assert vector(3, f32) is not matrix(3, 1, f32)


def test_shape_and_layout():
    kind = matrix(2, 3, i16)
    assert (kind.n, kind.m, kind.ndim, kind.nbytes, kind.leaves) == (2, 3, 2, 12, (i16,) * 6)
    assert (vector(4, f32).m, vector(4, f32).ndim) == (1, 1)
    assert repr(kind) == "matrix(2, 3, i16)"


def test_without_a_dtype_it_is_a_pattern():
    assert vector(3).matches(vector(3, i16))
    assert matrix().matches(matrix(2, 5, f32))
    assert not any(vector(3).matches(other) for other in (vector(2, f32), matrix(3, 1, f32), f32))


@pytest.mark.parametrize("n", [0, -1, 2.0, None])
def test_bad_extents(n):
    with pytest.raises(KernelTypeError, match="extent"):
        vector(n, f32)
