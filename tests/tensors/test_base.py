import copy
import pickle

import numpy as np
import pytest

from lanewise.errors import OutOfBoundsError
from lanewise.tensors import Layout, Matrix, Vector, field, ndarray
from lanewise.types import f32, f64, i32, matrix, struct, u8, vector

VEC2 = vector(2, f32)
BODY = struct(tag=u8, inner=struct(mass=f64, position=VEC2))


@pytest.fixture(params=[field, ndarray])
def make(request):
    return request.param


def test_every_form_of_index(make):
    x = make(i32, (2, 3, 4))
    x.from_numpy(np.arange(24).reshape(2, 3, 4))
    keys = [(1, 2, 3), [1, 2, 3], Vector([1, 2, 3]), (Vector([1, 2]), 3), (True, np.int8(2), 3), np.array([1, 2, 3])]
    assert [x[key] for key in keys] == [23] * len(keys)


def test_no_axes(make):
    x, v = make(f32, ()), make(VEC2, ())
    x[None] = 2
    v[()].y = 3
    assert (x[()], x.to_numpy().shape, v[None].to_list()) == (2, (), [0, 3])


@pytest.mark.parametrize(
    ("shape", "key", "error"),
    [
        (3, 3, OutOfBoundsError),
        (3, -1, OutOfBoundsError),
        (3, 2**70, OutOfBoundsError),
        ((2, 3), (0, 3), OutOfBoundsError),
        ((2, 3), (-1, 0), OutOfBoundsError),
        ((2, 3), 1, IndexError),
        ((), 0, IndexError),
        (3, None, IndexError),
        (3, 1.0, TypeError),
        (3, Vector([1.0]), TypeError),
        (3, slice(2), TypeError),
    ],
)
@pytest.mark.parametrize("element", [i32, VEC2, BODY])
def test_bad_indices_touch_nothing(element, shape, key, error):
    x = field(element, shape)
    with pytest.raises(error):
        x[key]
    with pytest.raises(error):
        x[key] = 1
    assert not any(np.asarray(x).tobytes())


def test_offsets():
    x = field(BODY, (2, 3), offset=(-1, 5))
    x[-1, 7].inner.mass = 4
    assert x.inner.mass[-1, 7] == x.to_numpy()["inner"]["mass"][0, 2] == 4
    with pytest.raises(OutOfBoundsError, match=r"\[0, 0\].*\(2, 3\).*offset \(-1, 5\)"):
        x[0, 0]


def test_a_host_loop_is_refused():
    with pytest.raises(TypeError, match="to_numpy"):
        list(field(f32, 2))


def test_fill(make):
    precise, small, vectors, bodies = make(f64, 2), make(u8, 2), make(VEC2, 2), make(BODY, 2)
    precise.fill(0.1)
    small.fill(300.5)
    vectors.fill([1, 2])
    bodies.fill(3)
    assert (precise[1], small[1], vectors[1].to_list()) == (0.1, 44, [1, 2])
    assert bodies[1].to_dict() == {"tag": 3, "inner": {"mass": 3, "position": [3, 3]}}
    with pytest.raises(ValueError, match="shape"):
        vectors.fill([1, 2, 3])
    with pytest.raises(TypeError, match="number"):
        small.fill([1, 2])


def test_to_numpy_copies_unless_told_not_to(make):
    x = make(f32, (2, 3), layout=(1, 0))
    x.to_numpy()[0, 0] = x.to_numpy(f64, copy=None)[0, 0] = np.array(x)[0, 0] = 9
    x.to_numpy(copy=False)[0, 1] = x.to_numpy(copy=None)[0, 2] = 1
    np.asarray(x)[1, 0] = np.from_dlpack(x)[1, 1] = 2
    assert x.to_numpy().tolist() == [[0, 1, 1], [2, 2, 0]]
    assert (x.to_numpy().strides, x.to_numpy(copy=False).strides) == ((12, 4), (4, 8))
    with pytest.raises(ValueError, match="copy=False"):
        x.to_numpy(np.float64, copy=False)


def test_columns():
    vectors, columns = Vector.field(3, f32, 2), Matrix.field(3, 1, f32, 2)
    for x in (vectors, columns):
        assert (x.to_numpy().shape, x.to_numpy(keep_dims=True).shape) == ((2, 3), (2, 3, 1))
        x.from_numpy(np.ones((2, 3)))
        x.from_numpy(np.ones((2, 3, 1)))
    assert Matrix.ndarray(3, 1, f32, 2).to_numpy().shape == (2, 3, 1)


def test_from_numpy_converts_but_does_not_broadcast(make):
    x = make(matrix(1, 2, i32), 1)
    x.from_numpy(np.array([[[1.9, -2.9]]]))
    assert x[0].to_list() == [[1, -2]]
    with pytest.raises(ValueError, match=r"\(1, 1, 2\).*\(2,\)"):
        x.from_numpy(np.zeros(2))
    with pytest.raises(TypeError, match="floats"):
        x.from_numpy(np.zeros((1, 1, 2), complex))


@pytest.mark.parametrize("layout", list(Layout))
def test_structs_are_exchanged_as_dicts_and_structured_arrays(make, layout):
    records = np.array([(1, (2, (3, 4))), (5, (6, (7, 8)))], BODY.numpy)
    x, y = make(BODY, 2, layout=layout), make(BODY, 2, layout=layout)
    x.from_numpy(records)
    y.from_numpy(x.to_numpy())
    assert y.to_numpy()["inner"]["position"].tolist() == [[3, 4], [7, 8]]
    np.testing.assert_array_equal(np.asarray(y), records, strict=True)
    with pytest.raises(KeyError, match=r"inner\.position"):
        y.from_numpy({"tag": [0, 0], "inner": {"mass": [0, 0]}})
    assert y[0].tag == 1
    with pytest.raises(BufferError, match="member"):
        y.to_dlpack()


def test_members_can_be_swapped_through_views():
    x = field(struct(a=i32, b=i32), 1)
    x[0] = {"a": 1, "b": 2}
    x[0] = {"a": x[0].b, "b": x[0].a}
    assert list(x[0]) == [2, 1]
    shared = x.to_numpy(copy=False)
    x.from_numpy({"a": shared["b"], "b": shared["a"]})
    assert list(x[0]) == [1, 2]


def test_copies(make):
    source, target = field(i32, (2, 3), order="ji", offset=(1, 1)), make(f32, (2, 3))
    source[2, 3] = 7
    twin = copy.deepcopy(source)
    target.copy_from(source)
    source.fill(0)
    assert target[1, 2] == twin[2, 3] == 7 and twin.kernel_type is source.kernel_type
    with pytest.raises(ValueError, match="shape"):
        target.copy_from(make(f32, (3, 2)))
    with pytest.raises(TypeError, match="from_numpy"):
        target.copy_from(np.zeros((2, 3)))
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(target)


def test_description():
    x = Matrix.ndarray(2, 3, f32, 4)
    x.note = "users may add attributes"
    assert (x.shape, x.dtype, x.n, x.m, x.element_shape, x.layout) == ((4,), f32, 2, 3, (2, 3), None)
    assert (repr(x), str(field(i32, 2))) == ("<ndarray of matrix(2, 3, f32), shape=(4,)>", "[0 0]")


def test_torch(make):
    torch = pytest.importorskip("torch")
    x = make(VEC2, 3)
    x.from_torch(torch.arange(6.0, requires_grad=True).reshape(3, 2))
    x.to_torch()[0, 0] = 9
    x.to_torch(copy=False)[0, 1] = 10
    torch.from_dlpack(x)[1, 0] = 20
    torch.from_dlpack(x.to_dlpack())[1, 1] = 30
    torch.from_dlpack(x.to_dlpack(versioned=True))[2, 0] = 40
    assert x.to_torch("cpu").tolist() == [[0, 10], [20, 30], [40, 5]]
    with pytest.raises(ValueError, match="copy=False"):
        x.to_torch("meta", copy=False)
    first, second = make(BODY, 2), make(BODY, 2)
    first.to_torch(copy=False)["inner"]["mass"][1] = 3
    second.from_torch(first.to_torch())
    assert second[1].inner.mass == 3
