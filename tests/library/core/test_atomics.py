import functools
import operator

import numpy as np
import pytest

import lanewise as lw

Array = lw.types.ndarray()


def test_every_augmented_assignment_to_shared_memory_is_atomic():
    @lw.kernel
    def update(cells: Array, n: int) -> lw.u32:
        product = lw.u32(1)
        for i in range(n):
            cells[0] += 3
            cells[1] -= 2
            cells[2] *= 3
            cells[3] ^= i
            product *= 5
            if i % (n // 16) == 0:
                cells[4] <<= 1
                cells[5] //= 2
        return product

    n = 1 << 16
    cells = np.array([0, 0, 1, 7, 1, 1 << 20], np.uint32)
    assert update(cells, n) == pow(5, n, 2**32)
    assert cells.tolist() == [3 * n, 2**32 - 2 * n, pow(3, n, 2**32), 7, 1 << 16, 1 << 4]


def test_sums_convert_the_operand_first_and_the_others_the_result():
    @lw.kernel
    def update(cells: Array):
        cells[0] += 0.5
        cells[1] *= 0.5
        cells[2] /= 2

    cells = np.array([-1, 3, 7], np.int32)
    update(cells)
    assert cells.tolist() == [-1, 1, 3]


@pytest.mark.parametrize(
    ("atomic", "combine"),
    [
        (lw.atomic_add, operator.add),
        (lw.atomic_sub, operator.sub),
        (lw.atomic_mul, operator.mul),
        (lw.atomic_min, min),
        (lw.atomic_max, max),
        (lw.atomic_and, operator.and_),
        (lw.atomic_or, operator.or_),
        (lw.atomic_xor, operator.xor),
    ],
)
def test_an_atomic_function_returns_the_old_value(atomic, combine):
    @lw.kernel
    def update(cells: Array) -> tuple[int, lw.math.ivec2, lw.math.ivec2]:
        local = lw.Vector([6, 12])
        for i in range(1, 5):
            atomic(cells[1], i)
        return atomic(cells[0], 10), atomic(local, 10), local

    cells = np.array([6, 7], np.int32)
    old, old_vector, new_vector = update(cells)
    assert (old, old_vector.to_list(), new_vector.to_list()) == (6, [6, 12], [combine(6, 10), combine(12, 10)])
    assert cells.tolist() == [combine(6, 10), functools.reduce(combine, range(1, 5), 7)]


def test_old_values_hand_out_distinct_slots():
    @lw.kernel
    def compact(out: Array) -> int:
        count = 0
        for i in range(3000):
            if i % 3 == 0:
                out[lw.atomic_add(count, 1)] = i
        return count

    out = np.zeros(1000, np.int32)
    assert compact(out) == 1000
    assert sorted(out) == list(range(0, 3000, 3))


def test_updates_of_booleans_and_matrices():
    flags, m = lw.field(bool, 2), lw.Matrix.field(2, 2, int, ())

    @lw.kernel
    def update():
        m[None] = [[1, 1], [0, 1]]
        m[None] @= m[None]
        for i in range(4):
            flags[0] += i < 2
            flags[1] |= i > 5
            m[None] += 1

    update()
    assert (flags.to_numpy().tolist(), m.to_numpy().tolist()) == ([True, False], [[5, 6], [4, 5]])
