"""Declarations, scopes, and the dtypes of locals."""

import numpy as np
import pytest

import lanewise as lw

Array = lw.types.ndarray()


def test_a_local_that_starts_from_an_integer_literal_becomes_a_float():
    @lw.kernel
    def total(a: Array) -> lw.f32:
        s = 0
        for i in a:
            s += a[i]
        return s

    assert total(np.full(4, 0.25, np.float32)) == 1.0


@pytest.mark.parametrize(("dtype", "value"), [(np.int64, 2**40 + 1), (np.float64, 0.1)])
def test_a_local_that_starts_from_a_literal_widens_to_64_bits(dtype, value):
    @lw.kernel
    def copy(a: Array):
        s = 0
        if a[0] > 0:
            s += a[0]
        a[1] = s

    a = np.array([value, 0], dtype)
    copy(a)
    assert a[1] == value


def test_widening_reaches_earlier_uses_and_chains_of_locals():
    @lw.kernel
    def lagged(x: lw.f32) -> lw.f32:
        first, second, third = 0, 0, 0
        lw.loop_config(serialize=True)
        for _ in range(3):
            third = second
            second = first
            first = x
        return lw.floor(third) + third

    assert lagged(1.5) == 2.5


def test_literal_vectors_and_parameters_widen_too():
    @lw.func
    def add_half(start):
        start += 0.5
        return start

    @lw.kernel
    def mixed(x: lw.f32) -> lw.math.vec2:
        v = lw.Vector([0, 1])
        v += x
        v[0] = v[0] + add_half(1)
        return v

    assert mixed(0.25).to_list() == [1.75, 1.25]


def test_a_negative_sentinel_stays_negative_beside_unsigned_values():
    @lw.kernel
    def find(flag: lw.i32, index: lw.u32) -> lw.i64:
        best = -1
        if flag:
            best = index
        return best

    assert (find(0, 5), find(1, 2**32 - 1)) == (-1, 2**32 - 1)


def test_any_other_local_keeps_its_first_type():
    @lw.kernel
    def narrow(a: lw.f32, b: lw.f64, n: lw.u8) -> tuple[lw.f64, lw.i32, lw.f32]:
        x = a
        x = b
        k = n
        k = 300
        y: lw.f32 = 1
        return x, k, y / 2

    assert narrow(0, 0.1, 0) == (float(np.float32(0.1)), 44, 0.5)


def test_float_literals_keep_their_digits_beside_f64():
    @lw.kernel
    def exact(one: lw.f64, out: Array):
        annotated: lw.f64 = 0.1
        out[0] = one * 0.1
        out[1] = lw.cast(0.1, lw.f64)
        out[2] = annotated
        out[3] = lw.Vector([0.1], dt=lw.f64)[0]
        out[4] = (lw.Vector([0.1, 0.2]) * one)[0]
        out[5] = 0.1 if one > 0 else 0.2
        out[6] = lw.select(one > 0, 0.1, 0.2) * one
        out[7] = lw.Vector([one, 0]).dot(lw.Vector([0.1, 0.2]))
        out[8] = lw.Vector([one, 0.1])[1]

    out = np.zeros(9)
    exact(1.0, out)
    assert out.tolist() == [0.1] * 9


def test_vectors_and_structs_copy_on_assignment():
    pair = lw.types.struct(n=lw.i32, v=lw.math.vec2)

    @lw.kernel
    def copies() -> tuple[lw.math.vec2, pair, pair]:
        v = lw.math.vec2(1, 2)
        w = v
        w[0] = 9
        a = pair(n=1)
        b = a
        b.v = [3, 4]
        a.v = 7
        return v, a, b

    v, a, b = copies()
    assert (v.to_list(), a.to_dict(), b.to_dict()) == ([1, 2], {"n": 1, "v": [7, 7]}, {"n": 1, "v": [3, 4]})


def test_tuple_chained_and_walrus_assignment():
    @lw.kernel
    def shuffle(n: lw.i32) -> tuple[int, int, int, int]:
        a, b = n, n + 1
        a, b = b, a
        c = d = a * 2
        c += 1
        x, y = lw.Vector([c, d])
        if (z := x + y) > 0:
            y = z
        return a, b, x, y

    assert shuffle(1) == (2, 1, 5, 9)


def test_a_list_holds_variables_of_their_own_dtypes():
    @lw.kernel
    def items(n: lw.i32, x: lw.f32) -> tuple[lw.i32, lw.f32, lw.i32]:
        both = [n, x]
        both[0] += 1
        both[-1] *= 2
        squares = []
        for k in lw.static(range(3)):
            squares.append(k * k + n)
        return both[0], both[1], sum(squares)

    assert items(3, 0.25) == (4, 0.5, 14)


def test_sibling_blocks_may_reuse_a_name_with_another_type():
    @lw.kernel
    def either(flag: lw.i32) -> lw.f32:
        result = 0.0
        if flag:
            t = lw.Vector([1, 2])
            result = t.sum()
        else:
            t = 0.5
            result = t
        return result

    assert (either(1), either(0)) == (3, 0.5)


def test_tensors_and_static_values_can_be_bound_to_names():
    x, y = lw.field(int, 2), lw.ndarray(int, 2)

    @lw.kernel
    def alias():
        a, n = lw.static(x, 2)
        b = y
        for i in lw.static(range(n)):
            a[i] = 1
            b[i] = 2

    alias()
    assert (x.to_numpy().tolist(), y.to_numpy().tolist()) == ([1, 1], [2, 2])


def test_a_host_sequence_of_numbers_is_copied_like_a_written_one():
    weights, red, blue = [1, 2], (1.0, 0.0), (0.0, 1.0)

    @lw.func
    def bumped(numbers):
        numbers[0] += 10
        return numbers[0]

    @lw.kernel
    def run(n: int) -> tuple[int, int, float, float]:
        copy, colour = weights, red
        copy[1] = n
        if n > 0:
            colour = blue
        return sum(copy), bumped(weights), colour[1], (red if n else blue)[0]

    assert (run(5), weights) == ((6, 11, 1, 1), [1, 2])
    weights.append(3)
    assert run(0) == (4, 11, 0, 0)
