"""An extension means the same to a kernel, a func and a grid."""

import numpy as np
import pytest

import lanewise as lw
from lanewise.numba import cuda, extending, types


def results_of(function, array):
    """What `function(array)` gives to each kind of caller."""

    @lw.func
    def through_func(a: types.ndarray()):
        return function(a)

    @lw.kernel
    def kernel(a: types.ndarray(), out: types.ndarray()):
        out[0] = function(a)
        out[1] = through_func(a)

    @cuda.jit
    def grid(a, out):
        out[2] = function(a)

    out = np.zeros(3)
    kernel(array, out)
    grid[1, 1](array, out)
    return out.tolist()


@extending.register_jitable
def total(items, scale=None):
    result = 0.0
    for item in items:
        result += item
    if scale is None:
        return result
    return result * scale


def test_loops_give_items_and_static_tests_choose_a_branch():
    @extending.register_jitable
    def sums(a):
        return total(a[1]) + total(a[1:, 0], scale=100) + total((a[0, 0], 0.5))

    assert results_of(sums, np.array([[1, 2], [10, 20]], np.float32)) == [1031.5] * 3


def test_a_loop_over_a_field_starts_at_its_offset():
    field = lw.field(lw.f32, shape=4, offset=-1)
    field.from_numpy(np.array([1, 2, 4, 8], np.float32))

    @lw.kernel
    def kernel() -> float:
        return total(field)

    assert kernel() == 15


def test_raise_happens_at_run_time():
    @extending.register_jitable
    def checked(a):
        if a[0] < 0:
            raise ValueError("it is negative")
        return a[0]

    assert results_of(checked, np.array([2.0])) == [2] * 3
    with pytest.raises(ValueError, match="it is negative"):
        results_of(checked, np.array([-2.0]))


def test_isinstance_knows_the_callers_floats_and_the_classes_of_types():
    @extending.register_jitable
    def kinds(a):
        x = a[0] * 0.5
        return isinstance(x, float) + 2 * isinstance(x, types.Float) + 4 * isinstance(x, (int, types.Integer))

    assert results_of(kinds, np.array([1], np.int32)) == [3] * 3


def test_an_overload_of_bool_makes_a_condition():
    span = types.struct(start=lw.i32, stop=lw.i32)

    @extending.overload(bool)
    def is_not_empty(x):
        return (lambda x: x.start < x.stop) if x == span else None

    @extending.register_jitable
    def count(a):
        return (1 if span(a[0], a[1]) else 0) + (2 if span(a[1], a[0]) else 0) + 4 * bool(a[1])

    assert results_of(count, np.array([1, 5], np.int32)) == [5] * 3
