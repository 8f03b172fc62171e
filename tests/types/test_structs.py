import ctypes
import gc
import pickle
import weakref
from typing import ClassVar

import pytest

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.types import NDArray, f32, f64, i16, struct, u8, vector
from lanewise.types.structs import flat_members, struct_from_class

INNER = struct(flag=u8, weight=f64)
OUTER = struct(tag=u8, inner=INNER, pair=vector(2, i16))


def test_the_layout_is_that_of_c():
    class Inner(ctypes.Structure):
        _fields_ = (("flag", ctypes.c_uint8), ("weight", ctypes.c_double))

    class Outer(ctypes.Structure):
        _fields_ = (("tag", ctypes.c_uint8), ("inner", Inner), ("pair", ctypes.c_int16 * 2))

    assert OUTER.nbytes == ctypes.sizeof(Outer)
    assert [OUTER.numpy.fields[name][1] for name in OUTER.members] == [0, Outer.inner.offset, Outer.pair.offset]


def test_members_flatten_in_order():
    assert OUTER.leaves == (u8, u8, f64, i16, i16)
    assert list(flat_members(OUTER)) == [("tag",), ("inner", "flag"), ("inner", "weight"), ("pair",)]
    assert flat_members(f32) == {(): f32}


def test_equal_members_make_one_type():
    assert struct(flag=u8, weight=f64) is INNER
    assert struct(weight=f64, flag=u8) is not INNER


def test_an_unused_type_is_freed():
    dropped = weakref.ref(struct(used_nowhere_else=f32))
    gc.collect()
    assert dropped() is None


def test_a_class_gives_members_and_methods():
    local_vector = vector(2, f32)

    class Base:
        mass: float

        def doubled(self):
            return 2 * self.mass

    class Body(Base):
        LIMIT: ClassVar[int] = 7
        position: "local_vector"

        @staticmethod
        def half(x):
            return x / 2

    body = struct_from_class(Body, {"local_vector": local_vector})
    assert body.members == {"mass": f32, "position": local_vector}
    assert (body.name, body.LIMIT, body.half(3), body(mass=4).doubled()) == ("Body", 7, 1.5, 8)
    with pytest.raises(TypeError, match="Body cannot be pickled"):
        pickle.dumps(body)


@pytest.mark.parametrize("member", [NDArray[f32, 1], vector(3), str])
def test_a_bad_member_is_named(member):
    with pytest.raises(KernelTypeError, match="payload"):
        struct(payload=member)


def test_defaults_and_empty_structs_are_refused():
    class Body:
        mass: f32 = 1.0

    with pytest.raises(KernelSyntaxError, match=r"'mass'.*default"):
        struct_from_class(Body)
    with pytest.raises(KernelTypeError, match="at least one member"):
        struct()
