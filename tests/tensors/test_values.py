import copy

import numpy as np
import pytest

from lanewise.errors import KernelSyntaxError
from lanewise.tensors import Struct, Vector
from lanewise.tensors.values import flatten, unflatten
from lanewise.types import f32, f64, i32, matrix, struct, u1, u8, u64, vector
from lanewise.types.structs import struct_from_class

VEC3, MAT2 = vector(3, f32), matrix(2, 2, i32)
INNER = struct(flag=u1, big=u64)
BODY = struct(mass=f32, position=VEC3, inner=INNER)


def test_matrix_constructors():
    assert VEC3(2).to_list() == [2, 2, 2]
    for made in (VEC3(1, 2, 3), VEC3([1, 2, 3]), VEC3(Vector([1, 2]), 3), VEC3(np.arange(1, 4))):
        assert isinstance(made, VEC3) and made.to_list() == [1, 2, 3]
    for made in (MAT2(1, 2, 3, 4.5), MAT2([1, 2], [3, 4]), MAT2([[1, 2], [3, 4]]), MAT2([1, 2, 3, 4])):
        assert made.to_list() == [[1, 2], [3, 4]]


def test_omitted_members_are_zero():
    body = BODY(2, inner=INNER(big=-1))
    assert body.to_dict() == {"mass": 2.0, "position": [0, 0, 0], "inner": {"flag": 0, "big": 2**64 - 1}}
    assert isinstance(body, BODY) and not isinstance(body, INNER) and body.keys == ["mass", "position", "inner"]


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: f32(1.0), KernelSyntaxError),
        (lambda: VEC3(), KernelSyntaxError),
        (lambda: VEC3(1, 2), KernelSyntaxError),
        (lambda: INNER(1, 2, 3), KernelSyntaxError),
        (lambda: INNER(1, flag=1), KernelSyntaxError),
        (lambda: INNER(flog=1), TypeError),
        (lambda: INNER(flag="1"), TypeError),
        (lambda: BODY(position=[1, 2]), ValueError),
        (lambda: setattr(INNER(), "flog", 1), AttributeError),
    ],
)
def test_mistakes(mistake, error):
    with pytest.raises(error):
        mistake()


def test_members_are_converted_and_copied():
    position = Vector([1, 2, 3])
    body = BODY(position=position)
    twin = copy.copy(body)
    body.position.x = 7
    body.inner.big = 2.9
    body["mass"] = 1
    assert repr(body) == "Struct(mass=1.0, position=[7.0, 2.0, 3.0], inner={'flag': 0, 'big': 2})"
    assert position.x == twin.position.x == 1 and twin.inner.big == 0


def test_a_struct_without_a_type():
    value = Struct({"a": 0.1}, v=[1, 2], inner={"b": 3})
    value.v.y = 5
    assert value.declared_type is None and (value.a, value.v.norm_sqr(), value.inner.b) == (0.1, 26, 3)
    assert copy.deepcopy(value).to_dict() == value.to_dict()


def test_the_class_body_works_in_host_scope():
    class Box:
        side: f64
        items: i32

        @property
        def area(self):
            return self.side**2

        @area.setter
        def area(self, area):
            self.side = area**0.5

    box = struct_from_class(Box)(items=2)
    box.area = 9
    assert (box.area, repr(box), box.items) == (9, "Box(side=3.0, items=2)", 2)


def test_flattening_and_back():
    numbers = flatten(BODY, {"mass": 0.1, "position": [1, 2, 3], "inner": {"flag": 5, "big": 2**64 - 1}})
    assert numbers == [float(np.float32(0.1)), 1, 2, 3, 1, 2**64 - 1]
    assert flatten(BODY, unflatten(BODY, numbers)) == numbers
    assert flatten(u8, np.int64(300)) == [44] and flatten(MAT2, 1) == [1] * 4
    with pytest.raises(TypeError, match="members"):
        flatten(INNER, Struct(flag=1))
