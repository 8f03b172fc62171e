"""The entry point's test for overlap, and atomics on cells that are not aligned."""

import numpy as np
import pytest

import lanewise as lw

COUNT = 35  # more than one group of the test


def test_an_overlap_is_found_wherever_it_is_among_many_buffers():
    @lw.kernel
    def count_changed(cells: lw.Template) -> int:
        for k in lw.static(range(COUNT)):
            cells[k][0] = k
        changed = 0
        for k in lw.static(range(COUNT)):
            changed += cells[k][0] != k
        return changed

    memory = np.zeros(COUNT, np.int32)
    apart = [memory[k : k + 1] for k in range(COUNT)]
    for first, second in [(0, 1), (0, 31), (31, 32), (2, 34), (33, 34)]:
        together = [memory[first : first + 1] if k == second else apart[k] for k in range(COUNT)]
        assert [count_changed(cells) for cells in (apart, together, together, apart[::-1])] == [0, 1, 1, 0]


def test_arrays_that_grow_into_each_other_are_seen_to_overlap():
    @lw.kernel
    def first_after_fill(a: lw.types.ndarray(), b: lw.types.ndarray()) -> int:
        b[0] = 1
        a[a.shape[0] - 1] = 2
        return b[0]

    memory = np.zeros(8, np.int32)
    assert [first_after_fill(memory[:length], memory[4:]) for length in (4, 4, 5, 4)] == [1, 1, 2, 1]


@pytest.mark.parametrize("item", ["i8", "f4", [("tag", "u1"), ("count", "i4")]], ids=str)
def test_atomics_on_unaligned_cells_lose_nothing(item):
    lw.init(arch=lw.cpu, cpu_max_num_threads=3)

    @lw.kernel
    def take_tickets(counters: lw.types.ndarray(), tickets: lw.types.ndarray()):
        for i in tickets:
            if lw.static(is_struct):
                tickets[i] = lw.atomic_add(counters[i % 16].count, 1)
            else:
                tickets[i] = lw.atomic_add(counters[i % 16], 1)

    dtype = np.dtype(item)
    is_struct = dtype.names is not None
    counters, tickets = (
        np.zeros(16 * dtype.itemsize + 1, np.uint8)[1:].view(dtype),
        np.zeros(16 * 4000, dtype[-1] if is_struct else dtype),
    )
    take_tickets(counters, tickets)
    assert (np.sort(tickets.reshape(-1, 16), axis=0) == np.arange(4000)[:, None]).all()
    assert "call void @lw.lock_cells" in take_tickets.inspect(counters, tickets, stage="llvm")
    if not is_struct:
        assert "call void @lw.lock_cells" not in take_tickets.inspect(counters.copy(), tickets, stage="llvm")
