import numpy as np
import pytest

from lanewise.errors import KernelRuntimeError
from lanewise.tensors import Vector, axes, field, i, ij, ik, j, ndarray, root
from lanewise.types import f32, i32, struct

BODY = struct(mass=f32, inner=struct(a=i32, b=i32))


@pytest.mark.parametrize(
    ("node", "shape", "layout"),
    [
        (root, (), None),
        (root.dense(ij, (2, 3)), (2, 3), None),
        (root.dense(ik, 3), (3, 3), None),
        (root.dense(i, 2).dense(i, 3), (6,), None),
        (root.dense(ij, (2, 3)).dense(ij, 4), (8, 12), None),
        (root.dense(j, 3).dense(i, 2), (2, 3), (1, 0)),
        (root.dense(axes(1, 0), (2, 3)), (3, 2), None),
    ],
)
def test_a_placed_field_is_an_ordinary_one(node, shape, layout):
    x, v = field(f32, name="x"), Vector.field(2, i32)
    assert node.place(x, v) is node
    assert type(x) is type(field(f32, shape)) and (x.shape, x.layout, x.name) == (shape, layout, "x")
    assert v.kernel_type is Vector.field(2, i32, shape, layout=layout).kernel_type


def test_offset():
    x = field(i32)
    root.dense(ij, 2).place(x, offset=(-1, 4))
    x[-1, 5] = 3
    assert x.to_numpy().tolist() == [[0, 3], [0, 0]]


def test_members_held_before_a_struct_is_placed_stay_good():
    bodies = BODY.field()
    held = bodies.inner.b
    root.dense(i, 2).place(bodies)
    held[1] = 4
    assert bodies[1].inner.b == 4 and bodies.inner.b is held


def test_members_placed_one_by_one_make_a_struct_of_arrays():
    bodies = BODY.field()
    root.dense(i, 2).place(bodies.inner.a, bodies.mass)
    with pytest.raises(KernelRuntimeError, match="already"):
        root.dense(i, 2).place(bodies)
    root.dense(i, 2).place(bodies.inner.b)
    bodies[1] = {"mass": 1, "inner": {"a": 2, "b": 3}}
    assert (bodies.mass[1], bodies.inner.b[1], len(bodies.kernel_type.blocks)) == (1, 3, 3)


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x[0],
        lambda x: x.__setitem__(0, 1),
        lambda x: x.shape,
        lambda x: x.kernel_type,
        lambda x: x.fill(1),
        lambda x: x.to_numpy(),
        np.asarray,
    ],
)
def test_an_unplaced_field_says_so(use):
    with pytest.raises(KernelRuntimeError, match="heat has no shape"):
        use(field(f32, name="heat"))


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: root.place(field(f32, 2)), KernelRuntimeError),
        (lambda: root.place(ndarray(f32, 2)), TypeError),
        (lambda: root.dense(ij, (1, 2, 3)), ValueError),
        (lambda: root.dense(i, 0), KernelRuntimeError),
        (lambda: root.dense(0, 2), TypeError),
        (lambda: root.pointer(i, 2), NotImplementedError),
    ],
)
def test_mistakes(mistake, error):
    with pytest.raises(error):
        mistake()
