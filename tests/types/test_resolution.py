import copy
import pickle

import numpy as np
import pytest

from lanewise import types
from lanewise.errors import KernelTypeError
from lanewise.types import f32, f64, i32, i64, u1
from lanewise.types.resolution import DeferredType, as_value_type, defaults, resolve, resolve_scalar
from lanewise.types.scalars import SCALARS


@pytest.fixture
def wide_defaults(monkeypatch):
    monkeypatch.setattr(defaults, "fp", f64)
    monkeypatch.setattr(defaults, "ip", i64)


def test_python_types_name_the_defaults():
    assert [resolve(spelling) for spelling in (float, int, bool)] == [f32, i32, u1]


def test_python_types_follow_the_defaults(wide_defaults):
    assert [resolve(spelling) for spelling in (float, int, bool)] == [f64, i64, u1]


@pytest.mark.parametrize("scalar", SCALARS)
def test_numpy_and_long_spellings(scalar):
    assert resolve(scalar.numpy) is resolve(scalar.numpy.type) is getattr(types, scalar.numpy.name) is scalar


@pytest.mark.parametrize("spelling", [None, "f32", str, 3, np.complex64, np.floating, np.dtype(">i4"), types.vector(3)])
def test_other_objects_name_no_type(spelling):
    assert as_value_type(spelling) is None
    with pytest.raises(KernelTypeError, match="such as f32"):
        resolve(spelling)


def test_a_vector_is_not_a_scalar():
    with pytest.raises(KernelTypeError, match="scalar"):
        resolve_scalar(types.vector(2, f32))


def test_a_deferred_type_follows_the_defaults_and_a_made_one_does_not(monkeypatch):
    made, deferred = types.vector(3, float), DeferredType("vec3", lambda: types.vector(3, float))
    monkeypatch.setattr(defaults, "fp", f64)
    assert made.dtype is f32 and isinstance(deferred(0), deferred) and not isinstance(made(0), deferred)
    assert resolve(deferred) is deferred(0.1).declared_type is deferred.field(2).element_type is types.vector(3, f64)


@pytest.mark.parametrize("value_type", [f32, u1, types.matrix(2, 3, i64)])
def test_copies_keep_their_identity(value_type):
    assert copy.copy(value_type) is copy.deepcopy(value_type) is pickle.loads(pickle.dumps(value_type)) is value_type
