"""Funcs, their parameters and results, and calls of plain Python."""

import functools
import math
import random

import numpy as np
import pytest

import lanewise as lw
from lanewise.frontend.definitions import KERNEL_RULES, Definition
from lanewise.frontend.kernels import trace_kernel
from lanewise.frontend.record import History
from lanewise.ir import ops
from lanewise.options import Options

Array = lw.types.ndarray()


def callees(function, **arguments):
    traced = trace_kernel(Definition(function, KERNEL_RULES), arguments, Options(), History())
    return [op.attribute for op in traced.function.body.walk() if op.kind is ops.CALL]


def test_parameters_are_copies_unless_they_are_templates():
    @lw.func
    def change(copy, reference: lw.template()):
        copy += 1
        reference += copy

    @lw.kernel
    def caller(a: Array) -> tuple[int, int, lw.math.ivec2]:
        x, y, v = 1, 10, lw.Vector([0, 0])
        change(x, y)
        change(x, reference=a[1])
        change(x, v.y)
        return x, y, v

    a = np.zeros(2, np.int32)
    x, y, v = caller(a)
    assert (x, y, v.to_list(), a.tolist()) == (1, 12, [0, 2], [0, 2])


def test_arguments_are_read_in_order():
    @lw.func
    def bump(x: lw.template()):
        x += 1
        return x

    @lw.func
    def digits(a, b, c):
        return 100 * a + 10 * b + c

    @lw.kernel
    def caller(n: int) -> int:
        x = n
        return digits(x, bump(x), x)

    assert caller(1) == 122


def test_defaults_keywords_and_star_arguments():
    @lw.func
    def digits(a, b=2, *rest, last=4):
        return 1000 * a + 100 * b + 10 * sum(rest) + last

    @lw.kernel
    def caller(n: int) -> tuple[int, int, int]:
        return digits(n), digits(b=n, a=5, last=0), digits(*[n, n, 1, 2])

    assert caller(7) == (7204, 5700, 7734)


def test_scalar_annotations_convert_and_vector_annotations_leave_the_dtype():
    @lw.func
    def truncated(x: lw.i32) -> lw.f32:
        return x

    @lw.func
    def halved(v: lw.math.ivec2):
        return v / 2

    @lw.kernel
    def caller(x: float) -> tuple[float, lw.math.vec2]:
        return truncated(x) / 4, halved(lw.Vector([x, x]))

    first, second = caller(2.5)
    assert (first, second.to_list()) == (0.5, [1.25, 1.25])


def test_early_returns_are_promoted_to_one_type():
    @lw.func
    def first_above(a: Array, limit):
        for i in range(a.shape[0]):
            while True:
                if a[i] > limit:
                    return i, a[i]
                break
        return -1, 0

    @lw.kernel
    def search(a: Array, out: Array):
        for k in range(3):
            out[k, 0], out[k, 1] = first_above(a, k)

    out = np.zeros((3, 2), np.float32)
    search(np.array([0.5, 1.5], np.float32), out)
    assert out.tolist() == [[0, 0.5], [1, 1.5], [-1, 0]]


def test_every_branch_may_return():
    @lw.func
    def sign(x):
        if x > 0:
            return lw.Vector([1, 0])
        elif x < 0:
            return lw.Vector([0, x])
        else:
            return lw.Vector([0, 0])

    @lw.kernel
    def caller(x: float) -> lw.math.vec2:
        if x > 100:
            return 9
        while True:
            return sign(x)

    assert [caller(x).to_list() for x in (2, -0.5, 0, 200)] == [[1, 0], [0, -0.5], [0, 0], [9, 9]]


def test_a_kernel_can_return_before_a_parallel_loop():
    @lw.kernel
    def maybe_fill(a: Array, skip: bool):
        if skip:
            return
        for i in a:
            a[i] += 1

    a = np.zeros(40, np.int32)
    maybe_fill(a, True)
    maybe_fill(a, False)
    assert (a == 1).all()


def test_static_values_pass_through_templates_and_end_a_recursion():
    @lw.func
    def power(x, n: lw.Template):
        if lw.static(n == 0):
            return 1
        return x * power(x, n - 1)

    @lw.func
    def twice(f: lw.Template, x):
        return f(f(x, 2), 2)

    @lw.kernel
    def caller(x: int) -> tuple[int, int]:
        return power(x, 100 - 95), twice(power, x)

    assert caller(3) == (243, 81)


def test_only_the_taken_side_runs():
    visits = lw.field(int, 8)

    @lw.func
    def visit(k):
        visits[k] += 1
        return k

    @lw.kernel
    def lazy(no: int) -> tuple[int, int, int, int]:
        return no and visit(1), (not no) or visit(2), visit(3) if no else visit(4), 1 < no < visit(5)

    assert lazy(0) == (0, 1, 4, 0)
    assert visits.to_numpy().tolist() == [0, 0, 0, 0, 1, 0, 0, 0]


def test_a_func_is_traced_once_for_each_specialisation():
    @lw.func
    def double(x):
        return 2 * x

    def caller(x: float):
        for i in range(4):
            double(double(x) + double(x + i))
            double(i)

    first, second, third, of_integer = callees(caller, x=1.0)
    assert first is second is third is not of_integer


def test_library_functions_are_traced_once_for_all_kernels():
    def one(x: float):
        lw.sin(x)

    def other(y: float):
        lw.sin(y + 1)

    assert callees(one, x=1.0) == callees(other, y=1.0) != []


def test_static_operations_follow_python():
    @lw.kernel
    def folded() -> tuple[float, int, float, int, float]:
        return 2**-1, (1 << 40) >> 38, lw.static(lw.sqrt(4) + math.floor(1.5)), lw.static(min(3, 2)), lw.round(2.5)

    assert folded() == (0.5, 4, 3.0, 2, 2.0)


def test_an_undecorated_function_warns_and_runs_in_python_or_is_compiled():
    def square(x):
        return x * x

    @lw.kernel
    def caller(n: int) -> int:
        return lw.static(square(3)) + square(n)

    with pytest.warns(UserWarning, match="`square` is not a func"):
        assert caller(2) == 13


def test_a_func_cannot_be_called_from_the_host():
    @lw.func
    def helper():
        pass

    with pytest.raises(lw.KernelSyntaxError, match="`helper` is a func"):
        helper()


def test_plain_python_that_indexes_a_tensor_or_calls_a_func_is_compiled():
    @lw.data_oriented
    class Counter:
        def __init__(self):
            self.cell = lw.field(int, ())

        def bump(self):
            self.cell[None] += 1

        @property
        def count(self):
            return self.cell[None]

        @lw.func
        def plus(self, n):
            return self.count + n

        @property
        def following(self):
            return self.plus(1)

        @lw.kernel
        def run(self) -> tuple[int, int]:
            for _ in range(10):
                self.bump()
            return self.count, self.following

    counter = Counter()
    with pytest.warns(UserWarning, match="`bump` is not a func, so it is compiled"):
        assert [counter.run(), counter.run()] == [(10, 11), (20, 21)]
    assert counter.count == 20


@pytest.mark.parametrize("draw", [random.random, np.random.rand, np.random.default_rng(0).random])
def test_random_numbers_from_python_give_a_warning(draw):
    @lw.kernel
    def noise() -> float:
        return draw()

    with pytest.warns(UserWarning, match="once for each launch, not for each iteration"):
        assert 0 <= noise() <= 1


def test_a_partial_func_follows_its_bound_arguments():
    @lw.func
    def scale(gain, x):
        return gain * x

    @lw.kernel
    def apply(function: lw.Template, x: int) -> int:
        return function(x)

    assert [apply(functools.partial(scale, gain), 2) for gain in (3, 4)] == [6, 8]
    with pytest.raises(lw.KernelTypeError, match="binds keywords"):
        apply(functools.partial(scale, x=1), 2)


def test_funcs_can_define_the_operators_of_objects_and_structs():
    @lw.dataclass
    class Dual:
        value: float
        slope: float

        @lw.func
        def __mul__(self, other):
            return Dual(self.value * other.value, self.value * other.slope + self.slope * other.value)

        @lw.func
        def __radd__(self, number):
            return Dual(number + self.value, self.slope)

    @lw.data_oriented
    class Ring:
        def __init__(self):
            self.cells = lw.field(float, 3)

        @lw.func
        def __getitem__(self, i):
            return self.cells[i % 3]

        @lw.func
        def __setitem__(self, i, value):
            self.cells[i % 3] = value

    @lw.kernel
    def run(ring: lw.Template, x: float) -> float:
        y = 1 + Dual(x, 1) * Dual(x, 1)
        ring[4], ring[-1] = y.value, y.slope
        return ring[1] * 100 + ring[2]

    assert run(Ring(), 3) == 1006


def test_annotations_of_funcs_on_vectors():
    @lw.func
    def truncate(v: int) -> float:
        return v

    @lw.func
    def keep(v) -> lw.math.vec2:
        return v

    @lw.kernel
    def run(v: lw.types.vector(2, lw.f64)) -> tuple[lw.f64, lw.f64]:
        return truncate(v).sum(), keep(v).x

    assert run([0.1, 2.5]) == (2, 0.1)
