import numpy as np
import pytest

import lanewise as lw
from tests.passes.listing import Integers, integers


@lw.kernel
def fold_into(cells: Integers, at: lw.i32, terms: Integers):
    lw.loop_config(serialize=True)
    for j in range(terms.shape[0]):
        if terms[j] > 0:
            cells[at] = 2 * cells[at] + terms[j]


def test_cell_is_stored_once_after_the_loop():
    cells = integers(3)
    fold_into(cells, 1, integers(4))
    assert cells.tolist() == [0, 19, 2]
    listing = fold_into.inspect(cells, 1, integers(4), stage="ir")
    loop = listing[listing.index('"scf.for"') :]
    assert loop.count('"memref.load"') == loop.count('"memref.store"') == 1


def test_cell_that_the_loop_never_reaches_may_be_out_of_range():
    cells = integers(3)
    fold_into(cells, 2**30, np.zeros(50, np.int32))
    assert cells.tolist() == [0, 1, 2]
    with pytest.raises(IndexError):
        fold_into(cells, 2**30, integers(2))


def test_cell_stays_in_memory_if_the_loop_also_reads_it_by_another_name():
    cells = integers(4)
    fold_into(cells, 3, cells)
    assert cells.tolist() == [0, 1, 2, 48]


def test_early_load_keeps_its_guard_when_its_index_came_from_a_branch():
    x, w, y = lw.field(lw.f32, 40), lw.field(lw.f32, (100, 100)), lw.field(lw.f32, 100)
    x.fill(1)
    w.fill(1)

    @lw.kernel
    def apply():
        for i in y:
            for j in range(100):
                if i >= 1:
                    y[i] += x[(i - 1) // 3 + 1] * w[j, i]

    apply()
    assert y.to_numpy().tolist() == [0] + [100] * 99
