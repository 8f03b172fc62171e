"""An extension means the same to a kernel, a func and a grid."""

import numpy as np
import pytest

import lanewise as lw
from lanewise.dialects import arith, llvm
from lanewise.dialects import types as T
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


@pytest.mark.parametrize("declare", [lw.func, cuda.jit(device=True), cuda.jit])
def test_a_func_or_a_device_function_is_an_implementation(declare):
    @declare
    def twice(x):
        return x * 2

    def scaled(x): ...

    extending.overload(scaled)(lambda x: twice)
    assert results_of(extending.register_jitable(lambda a: scaled(a[0])), np.array([4.0])) == [8] * 3


def test_a_method_of_a_type():
    @extending.overload_classmethod(types.Integer, "width")
    def width(cls):
        bits = getattr(cls.instance_type, "bitwidth", 0)
        return lambda cls: bits

    @extending.register_jitable
    def widths(a):
        return a.dtype.width() + lw.i8.width() + types.Integer.width()

    assert results_of(widths, np.zeros(1, np.int16)) == [24] * 3
    with pytest.raises(AttributeError, match="width"):
        results_of(widths, np.zeros(1, np.float32))


def test_a_selector_insists_on_a_literal():
    def shifted(x, n): ...

    @extending.overload(shifted)
    def select(x, n):
        if not isinstance(n, types.IntegerLiteral):
            raise extending.ForceLiteralArg({1})
        factor = 1 << n.literal_value
        return lambda x, n: x * factor

    assert results_of(extending.register_jitable(lambda a: shifted(a[0], 3)), np.array([5])) == [40] * 3
    with pytest.raises(lw.KernelTypeError, match="positions 1 must be static"):
        results_of(extending.register_jitable(lambda a: shifted(3, a[0])), np.array([5]))


def test_an_intrinsic_prefers_literals():
    @extending.intrinsic(prefer_literal=True)
    def is_literal(typingctx, x):
        def codegen(builder, target, args, kwargs):
            builder.store_var(target, arith.constant(lw.i32, int(isinstance(x, types.Literal))))

        return lw.i32(x), codegen

    function = extending.register_jitable(lambda a: 2 * is_literal(7) + is_literal(a[0]))
    assert results_of(function, np.array([5])) == [2] * 3


def test_an_array_type_is_spelled_by_its_class():
    assert types.Array(lw.f32, 2, "C") == lw.f32[:, ::1] != types.Array(lw.f32, 2, "F")
    with pytest.raises(ValueError, match="layout"):
        types.Array(lw.f32, 2, "c")


@pytest.mark.parametrize(
    ("codegen", "advice"),
    [
        (lambda context, builder, sig, args: builder.fadd(args[0], args[0]), r"called as `codegen\(builder, target"),
        (lambda builder, target, args, kwargs: arith.constant(T.f32, 1), r"Call it, as in `T.f32\(\)`"),
        (lambda *_: 1 if arith.cmpi("eq", *[arith.constant(lw.i32, 0)] * 2) else 0, "Python cannot test"),
        (lambda *_: arith.sitofp(lw.f32, arith.constant(lw.i4, 1)), "does not take i4. Widen it"),
        (lambda *_: llvm.call_intrinsic(lw.i4, "llvm.bitreverse", [arith.constant(lw.i4, 1)]), "take or give i4"),
    ],
)
def test_habits_from_elsewhere_get_advice(codegen, advice):
    mistaken = extending.intrinsic(lambda typingctx, x: (lw.f32(x), codegen))
    with pytest.raises(lw.KernelTypeError, match=advice):
        results_of(mistaken, np.zeros(1))


def test_an_unknown_option_is_refused_at_once():
    with pytest.raises(TypeError, match=r"no option `fastmath`.*`jit_options`"):
        extending.overload(len, fastmath=True)


def test_a_device_function_is_debugged_by_itself():
    @cuda.jit(device=True, debug=True)
    def positive(x):
        assert x > 0, "it is not positive"
        return x

    @cuda.jit
    def kernel(a):
        a[0] = positive(a[0])
        assert a[0] > 5

    kernel[1, 1](np.ones(1))
    with pytest.raises(AssertionError, match="it is not positive"):
        kernel[1, 1](np.zeros(1))


def test_a_type_that_is_half_made_says_what_it_lacks():
    class Nameless(types.Type):
        def __init__(self): ...

    def construct(typ):
        results_of(extending.register_jitable(lambda a: typ(a[0])), np.zeros(1))

    with pytest.raises(lw.KernelTypeError, match="`register_model`"):
        construct(types.Type("bare"))
    with pytest.raises(lw.KernelTypeError, match=r"`Nameless` must call `super\(\).__init__"):
        construct(Nameless())
