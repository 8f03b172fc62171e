import numpy as np
import pytest

import lanewise as lw
from tests.passes.listing import Floats, Integers, integers, ops_in


def test_check_goes_only_where_the_range_proves_it():
    table = lw.field(lw.i32, 256)

    @lw.kernel
    def proven(byte: lw.u8, n: lw.i32) -> lw.i32:
        return table[byte] + table[n % 256] + table[min(max(n, 0), 255)] + (table[n] if 0 <= n < 256 else 0)

    @lw.kernel
    def one_past(n: lw.i32) -> lw.i32:
        return table[n] if 0 <= n <= 256 else 0

    assert ops_in(proven, 1, 1)["cf.assert"] == 0
    with pytest.raises(IndexError):
        one_past(256)


def test_sum_that_may_wrap_proves_nothing():
    table = lw.field(lw.i32, 16)

    @lw.kernel
    def read(n: lw.i32) -> lw.i32:
        return table[min(n + 1, 15)] if n >= 0 else 0

    assert read(100) == 0
    with pytest.raises(IndexError):
        read(2**31 - 1)


def test_load_is_reused_unless_a_store_may_reach_its_cell():
    @lw.kernel
    def past_a_neighbour(x: Integers, i: lw.i32) -> lw.i32:
        before = x[i]
        x[i + 1] = 7
        return before + x[i]

    @lw.kernel
    def past_any_cell(x: Integers, i: lw.i32, j: lw.i32) -> lw.i32:
        before = x[i]
        x[j] = 7
        return before + x[i]

    assert ops_in(past_a_neighbour, integers(4), 1)["memref.load"] == 1
    assert (past_any_cell(integers(4), 1, 2), past_any_cell(integers(4), 1, 1)) == (2, 8)


def test_small_loop_is_unrolled_and_its_array_leaves_memory():
    @lw.kernel
    def powers(x: lw.i32) -> lw.i32:
        v = lw.Vector([1] * 12)
        lw.loop_config(serialize=True)
        for i in range(1, 12):
            v[i] = v[i - 1] * x
        return v.sum()

    left = ops_in(powers, 2)
    assert (left["scf.for"], left["memref.alloca"], powers(2)) == (0, 0, 4095)


def test_cheap_branch_becomes_a_select_but_one_that_can_fail_stays():
    @lw.kernel
    def cheap(a: lw.i32, b: lw.i32) -> lw.i32:
        return a + 1 if a < b else b * 2

    @lw.kernel
    def guarded(a: lw.i32, b: lw.i32) -> lw.i32:
        return a // b if a != 0 else 0

    assert ops_in(cheap, 1, 2)["scf.if"] == 0
    assert guarded(0, 0) == 0


def test_identities_keep_signed_zeros_and_nan():
    @lw.kernel
    def neutral(x: Floats):
        x[0] = x[0] + 0.0
        x[1] = x[1] - 0.0
        x[2] = x[2] * 0.0
        x[3] = x[3] - x[3]

    x = np.array([-0.0, -0.0, np.inf, np.inf], np.float32)
    neutral(x)
    assert np.signbit(x[:2]).tolist() == [False, True]
    assert np.isnan(x[2:]).all()


def test_nan_constants_keep_their_bits():
    @lw.kernel
    def write(x: Floats):
        x[0] = lw.bit_cast(lw.u32(0x7FC00123), lw.f32)
        x[1] = lw.bit_cast(lw.u32(0xFFC00001), lw.f32)
        x[2] = min(x[2], lw.bit_cast(lw.u32(0xFFC00001), lw.f32))

    x = np.ones(3, np.float32)
    write(x)
    assert x.view(np.uint32).tolist() == [0x7FC00123, 0xFFC00001, 0x3F800000]
