import itertools

import numpy as np
import pytest

import lanewise as lw
from lanewise.frontend.definitions import KERNEL_RULES, Definition
from lanewise.frontend.kernels import trace_kernel
from lanewise.frontend.record import History
from lanewise.ir import ops
from lanewise.options import Options

Array = lw.types.ndarray()


def loops_of(function):
    """The run-time loops of a function in order, before any pass has seen them."""
    traced = trace_kernel(Definition(function, KERNEL_RULES), {}, Options(), History())
    names = {ops.PARALLEL: "parallel", ops.FOR: "serial"}
    return [names[op.kind] for op in traced.function.body.walk() if op.kind in names]


@lw.func
def one_loop():
    for _i in range(4):
        pass


def test_only_outermost_loops_are_parallel():
    def nested():
        for _i in range(4):
            for _j in range(4):
                pass
        if True:
            for _k in range(4):
                pass

    assert loops_of(nested) == ["parallel", "serial", "serial"]


def test_static_control_and_funcs_leave_a_loop_outermost():
    def stages():
        for _k in lw.static(range(2)):
            if lw.static(True):
                one_loop()

    assert loops_of(stages) == ["parallel", "parallel"]


def test_loop_config_applies_to_the_next_run_time_loop_only():
    def configured():
        lw.loop_config(serialize=True)
        for _k in lw.static(range(2)):
            one_loop()
        lw.loop_config(parallelize=1, block_dim=32, name="last")
        one_loop()

    assert loops_of(configured) == ["serial", "parallel", "serial"]


def test_a_range_with_a_step_visits_what_python_does():
    @lw.kernel
    def visit(start: int, stop: int, step: int, out: Array) -> int:
        count = 0
        lw.loop_config(serialize=True)
        for i in range(start, stop, step):
            out[count] = i
            count += 1
        return count

    out = np.zeros(32, np.int32)
    cases = [*itertools.product((-7, 0, 9), (-7, 0, 9), (-4, -1, 1, 3)), (-(2**31), 2**31 - 1, 2**30)]
    for case in cases:
        assert out[: visit(*case, out)].tolist() == list(range(*case))
    with pytest.raises(ValueError, match="step of a range must not be zero"):
        visit(0, 1, 0, out)


def test_a_parallel_loop_can_have_a_step():
    @lw.kernel
    def mark(a: Array):
        for i in range(a.shape[0] - 1, 0, -3):
            a[i] = 1

    a = np.zeros(8, np.int32)
    mark(a)
    assert a.tolist() == [0, 1, 0, 0, 1, 0, 0, 1]


def test_static_bounds_past_32_bits():
    @lw.kernel
    def total() -> lw.i64:
        s = 0
        for i in range(2**33, 2**33 + 3):
            s += i
        return s

    assert total() == 3 * 2**33 + 3


def test_an_unsigned_bound_that_does_not_fit_the_index_raises():
    @lw.kernel
    def count(n: lw.u32) -> int:
        s = 0
        for _ in range(n):
            s += 1
        return s

    assert count(5) == 5
    with pytest.raises(OverflowError, match="loop bound 4294967295"):
        count(2**32 - 1)


def test_bounds_are_evaluated_once():
    @lw.kernel
    def count() -> int:
        n, steps = 3, 0
        lw.loop_config(serialize=True)
        for _ in range(n):
            n += 1
            steps += 1
        return steps

    assert count() == 3


@pytest.mark.parametrize("axes", [None, (1, 0)])
def test_a_serial_ndrange_is_one_flat_loop(axes):
    @lw.kernel
    def visit(out: Array) -> int:
        count = 0
        lw.loop_config(serialize=True)
        for i, j in lw.ndrange((1, 4), 3, axes=axes):
            if i == 1 and j == 1:
                continue
            if i == 2 and j == 2:
                break
            out[count] = 10 * i + j
            count += 1
        return count

    out = np.zeros(9, np.int32)
    assert out[: visit(out)].tolist() == ([10, 12, 20, 21] if axes is None else [10, 20, 30, 21, 31, 12])


def test_reversed_pairs_are_empty():
    @lw.kernel
    def count(n: int) -> int:
        s = 0
        for _i, _j in lw.ndrange((n, 0), (n, 0)):
            s += 1
        return s

    assert (count(3), count(-2)) == (0, 4)


@pytest.mark.parametrize("options", [{}, {"offset": (-1, 5)}, {"layout": (1, 0)}])
def test_a_loop_over_a_tensor_gives_its_indices(options):
    x = lw.field(int, (2, 3), **options) if "layout" not in options else lw.tensor(int, (2, 3), **options)
    origin = options.get("offset", (0, 0))

    @lw.kernel
    def number():
        for i, j in x:
            x[i, j] = 10 * i + j
        for index in lw.grouped(x):
            x[index] += 1000 * index.n

    number()
    assert x.to_numpy().tolist() == [[2000 + 10 * (i + origin[0]) + j + origin[1] for j in range(3)] for i in range(2)]


@pytest.mark.parametrize("shape", [(), (3,), (2, 1, 3)])
def test_grouped_serves_any_number_of_axes(shape):
    @lw.kernel
    def bump(a: Array):
        for index in lw.grouped(a):
            a[index] += 1

    a = np.zeros(shape, np.int32)
    bump(a)
    assert (a == 1).all()


def test_static_loops_unroll_with_static_break_and_continue():
    weights = [1, 10, 100, 1000]

    @lw.kernel
    def total(n: int) -> int:
        s = 0
        for k, weight in lw.static(enumerate(weights)):
            if lw.static(k == 1):
                continue
            if lw.static(weight > 100):
                break
            s += weight * n
        for offset in lw.static(lw.grouped(lw.ndrange(2, (1, 3)))):
            s += lw.static(offset[0] * offset[1]) * 10000
        for a, b in lw.static(zip(range(6, 0, -3), "xy", strict=True)):
            s += a * len(b) * 100000
        return s

    assert total(2) == 202 + 30000 + 900000


@pytest.mark.parametrize("unroll", [False, True])
def test_a_static_test_chooses_between_kinds_of_loop(unroll):
    @lw.kernel
    def total(flag: lw.Template) -> int:
        s = 0
        for i in lw.static(range(4)) if lw.static(flag) else range(4):
            s += i
        return s

    assert total(unroll) == 6


def test_a_while_test_runs_its_funcs_at_each_iteration():
    calls = lw.field(int, ())

    @lw.func
    def more():
        calls[None] += 1
        return calls[None] < 5

    @lw.kernel
    def odd_steps() -> int:
        s = 0
        while more():
            if calls[None] % 2 == 0:
                continue
            s += 1
        return s

    assert (odd_steps(), calls[None]) == (2, 5)


def test_stages_see_earlier_writes_in_their_bounds():
    @lw.kernel
    def staged(a: Array):
        n = 0
        last = 0
        for i in range(5):
            n += 1
            if i == 2:
                last = 7
        for i in range(n):
            a[i] = last

    a = np.zeros(6, np.int32)
    staged(a)
    assert a.tolist() == [7, 7, 7, 7, 7, 0]


def test_a_loop_over_a_dense_node_visits_its_cells():
    counts, blocks = lw.field(int), lw.root.dense(lw.ij, (2, 1))
    blocks.dense(lw.ij, 2).place(counts)

    @lw.kernel
    def mark():
        for i, j in blocks:
            counts[i, j] += 1

    mark()
    assert counts.to_numpy().tolist() == [[1, 0], [1, 0], [0, 0], [0, 0]]
