import operator

import numpy as np
import pytest

import lanewise as lw
from lanewise import types
from lanewise.extending import (
    Decline,
    Literal,
    Operands,
    intrinsic,
    operation,
    overload,
    overload_attribute,
    overload_method,
    register_jitable,
    signature,
)
from lanewise.ir import ops


def test_the_first_candidate_that_does_not_decline_is_used():
    def bump(x): ...

    @overload(bump)
    def integers(x):
        return (lambda x: x + 1) if isinstance(x, types.Integer) else None

    @overload(bump)
    def scalars(x):
        return (lambda x: x * 2) if isinstance(x, types.Scalar) else Decline("it wants a scalar")

    @lw.kernel
    def good(n: int, x: float) -> tuple[int, float]:
        return bump(n), bump(x)

    @lw.kernel
    def bad(v: lw.math.vec2):
        bump(v)

    assert good(5, 5) == (6, 10)
    listing = r"`bump` does not accept \(vector\(2, f32\)\)\n.*py:\d+: it declined\n.*py:\d+: it wants a scalar"
    with pytest.raises(lw.KernelTypeError, match=listing):
        bad([1, 2])


def test_what_a_selector_sees():
    seen = []

    def probe(*args): ...

    def literal_probe(*args): ...

    @overload(literal_probe, prefer_literal=True)
    @overload(probe)
    def select(*args):
        seen.append(args)
        return lambda *args: None

    @lw.kernel
    def caller(x: lw.f64):
        probe(x, 3, float, (x, None))
        literal_probe(3)

    caller(1)
    assert seen == [(lw.f64, lw.i32, Literal(lw.f32), (lw.f64, Literal(None))), (Literal(3),)]


def test_methods_attributes_and_operators():
    interval = types.struct(interval_low=float, interval_high=float)

    @overload_attribute(interval, "width")
    def width(x):
        return lambda x: x.interval_high - x.interval_low

    @overload(operator.add)
    def add(a, b):
        if a is interval and b is interval:
            return lambda a, b: interval(a.interval_low + b.interval_low, a.interval_high + b.interval_high)

    @overload_method(types.Array, "element_plus")
    def element_plus(array, index, value=1):
        return lambda array, index, value=1: array[index] + value

    @lw.kernel
    def caller(a: types.ndarray()) -> float:
        total = interval(1, 2)
        total += interval(0, a.element_plus(1))
        return total.width

    assert caller(np.array([0, 5], np.float32)) == 7


def test_lambdas_on_one_line_are_told_apart():
    def step(x): ...

    @overload(step)
    def select(x):
        return (lambda x: x + 1) if isinstance(x, types.Integer) else (lambda x: (x > 0 and x < 9) + 0.5)

    @lw.kernel
    def caller(n: int, x: float) -> tuple[int, float]:
        return step(n), step(x)

    assert caller(5, 5) == (6, 1.5)


def test_an_elementwise_overload_is_promoted_broadcast_and_folded():
    def mean(a, b):
        return (a + b) / 2

    @overload(mean, elementwise=Operands.FLOAT)
    def select(a, b):
        assert a is b is lw.f32
        return lambda a, b: (a + b) * 0.5

    @lw.kernel
    def caller(n: int) -> lw.math.vec2:
        return mean(lw.Vector([n, 0]), 2) + lw.static(mean(1, 2))

    assert caller(1).to_list() == [3, 2.5]


def test_a_jitable_has_pythons_scope_and_serial_loops():
    @register_jitable
    def collatz_steps(n):
        for step in range(1000):
            if n == 1:
                return step
            if n % 2:
                tripled = 3 * n
                following = tripled + 1
            else:
                following = n // 2
            n = following
        return -1

    @lw.kernel
    def caller(n: int) -> int:
        return collatz_steps(n)

    assert caller(27) == collatz_steps(27) == 111


def test_fastmath_can_be_turned_off_for_one_function():
    @register_jitable(fastmath=False)
    def unfused(a, b):
        return a * a + b

    @lw.kernel
    def residual(a: float, b: float) -> float:
        return unfused(a, b)

    a = np.float32(1 + 2**-12)
    assert residual(a, -(a * a)) == 0


def test_intrinsics_emit_ops():
    popcount = operation(ops.POPCOUNT)

    @intrinsic
    def leading_zeros(typingctx, x):
        def codegen(builder, target, args, kwargs):
            builder.store_var(target, builder.apply(ops.LEADING_ZEROS, builder.load_var(args[0])))

        return signature(lw.u64, lw.u64), codegen

    @lw.kernel
    def caller(n: int) -> tuple[int, int, int]:
        return leading_zeros(n), popcount(n), lw.static(popcount(7))

    assert caller(5) == (61, 2, 3)
    with pytest.raises(NotImplementedError):
        leading_zeros(1)
