import math

import numpy as np
import pytest

from lanewise.tensors import Field, Layout, Struct, Vector, field, ndarray
from lanewise.types import Float, f16, f32, i32, matrix, struct, u8, vector
from lanewise.types.scalars import SCALARS

BODY = struct(m=f32, inner=struct(position=vector(2, i32)))


@pytest.mark.parametrize("dtype", SCALARS)
def test_a_scalar_is_stored_as_in_a_kernel_and_read_as_a_python_number(dtype):
    x = field(dtype, 1)
    for number in (0, 1, True, -1, 300, 2**63, -(2**70), 2.0, np.uint64(7), np.float32(3), np.array(5)):
        x[0] = number
        assert x[0] == dtype.wrap(number) and type(x[0]) is (float if isinstance(dtype, Float) else int)


def test_floats_overflow_to_infinity():
    x = field(f16, 2)
    x[0], x[1] = 1e9, math.nan
    assert x[0] == math.inf and math.isnan(x[1])


def test_an_assignment_never_drops_a_fraction():
    scalars, vectors = field(i32, 1), Vector.field(2, i32, 1)
    for target, value in [(scalars, 2.5), (scalars, math.nan), (vectors, [1, 2.5]), (vectors[0], 2.5)]:
        with pytest.raises(TypeError, match="cannot hold"):
            target[0] = value
    with pytest.raises(TypeError, match="number"):
        scalars[0] = "1"


@pytest.mark.parametrize("layout", list(Layout))
def test_matrix_elements_write_through(layout):
    vectors, matrices = field(vector(3, f32), 2, layout=layout), ndarray(matrix(2, 2, i32), 2, layout=layout)
    element = vectors[1]
    vectors[1] = [1, 2, 3]
    element.xy = element.yx
    element[2] += 1
    vectors[1] *= 2
    matrices[0].fill(1)
    matrices[0][1, :] = [5, 6]
    assert vectors.to_numpy().tolist() == [[0, 0, 0], [4, 2, 8]] and element == [4, 2, 8]
    assert matrices.get_scalar_field(1, 0).to_numpy().tolist() == [5, 0]


def test_arithmetic_on_elements_is_that_of_python_numbers():
    pixels = Vector.field(2, u8, 1)
    pixels.fill(200)
    assert pixels[0] + pixels[0] == pixels[0].xy * 2 == [400, 400]


@pytest.mark.parametrize("make", [field, ndarray])
@pytest.mark.parametrize("layout", list(Layout))
def test_struct_elements_write_through(make, layout):
    bodies = make(BODY, 3, layout=layout)
    bodies[0].m = 2
    bodies[0].inner.position.y = 5
    bodies[1] = bodies[0]
    bodies[2].inner = Struct(position=[7, 8])
    snapshot = Struct(body=bodies[0])
    bodies.m[0] = 3
    assert bodies.m.to_numpy().tolist() == [3, 2, 0] and snapshot.body.m == 2
    assert bodies.inner.position.to_numpy().tolist() == [[0, 5], [0, 5], [7, 8]]
    assert isinstance(bodies[0], BODY) and isinstance(bodies.m, Field) == (make is field)


def test_a_member_named_like_an_attribute_of_tensors():
    x = Struct.field({"shape": i32, "fill": f32}, shape=2)
    x[1].shape = 4
    assert (x.shape, x.keys, x.get_member_field("shape")[1]) == ((2,), ["shape", "fill"], 4)
