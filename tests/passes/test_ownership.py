import numpy as np
import pytest

import lanewise as lw
from tests.passes.listing import Integers, ops_in


def is_plain(kernel, *arguments):
    return ops_in(kernel, *arguments)["memref.atomic_rmw"] == 0


@pytest.mark.parametrize(("stride", "owned"), [(40, True), (41, True), (39, False)])
def test_flattened_index_is_owned_if_rows_do_not_meet(stride, owned):
    @lw.kernel
    def bump(x: Integers):
        for i, j in lw.ndrange(30, 40):
            x[i * stride + j] += 1

    x = np.zeros(1300, np.int32)
    bump(x)
    cells = np.arange(30)[:, None] * stride + np.arange(40)
    assert (x == np.bincount(cells.ravel(), minlength=len(x))).all()
    assert is_plain(bump, x) == owned


def test_row_length_may_be_known_only_at_launch():
    @lw.kernel
    def bump(x: Integers, rows: lw.i32, columns: lw.i32):
        for i, j in lw.ndrange(rows, columns):
            x[i * columns + j] += 1

    assert is_plain(bump, np.zeros(6, np.int32), 2, 3)


def test_quotient_and_remainder_own_a_cell_only_together():
    @lw.kernel
    def both(x: lw.types.NDArray[lw.i32, 2], n: lw.i32):
        for p in range(n * n):
            x[p // n, p % n] += 1

    @lw.kernel
    def quotient(x: lw.types.NDArray[lw.i32, 2], n: lw.i32):
        for p in range(n * n):
            x[p // n, 0] += 1

    x = np.zeros((20, 20), np.int32)
    assert is_plain(both, x, 20)
    quotient(x, 20)
    assert (x[:, 0] == 20).all()


@pytest.mark.parametrize("serialize", [False, True])
def test_index_that_wraps_is_not_owned(serialize):
    @lw.kernel
    def bump(x: Integers, n: lw.i32):
        lw.loop_config(serialize=serialize)
        for i in range(n):
            hashed = i * 0x40000000
            if 0 <= hashed < x.shape[0]:
                x[hashed] += 1

    x = np.zeros(8, np.int32)
    bump(x, 400)
    assert x[0] == 100
