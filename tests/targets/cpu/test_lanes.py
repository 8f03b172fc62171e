"""Which loops run in lanes, and which slow operations remain in them, as the report tells it."""

import re

import numpy as np
import pytest

import lanewise as lw

Floats = lw.types.NDArray[lw.f32, 1]
Grid = lw.types.NDArray[lw.f32, 2]
Integers = lw.types.NDArray[lw.i32, 1]


def loops(kernel, *arguments):
    """For each loop: whether it is parallel or serial, its lanes, and the set of remarks on it."""
    found = []
    for line in kernel.inspect(*arguments, stage="report").splitlines():
        if loop := re.search(r": (parallel|serial) loop, (scalar|\d+)", line):
            found.append((loop[1], 1 if loop[2] == "scalar" else int(loop[2]), set()))
        elif remark := re.search(r": ([a-z ]+) x\d+$", line):
            found[-1][2].add(remark[1])
    return found


def floats(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def test_divergent_loop_runs_in_lanes():
    @lw.kernel
    def collatz(steps: Integers):
        for i in steps:
            n, count = i + 1, 0
            while n != 1:
                n = n // 2 if n % 2 == 0 else 3 * n + 1
                count += 1
            steps[i] = count

    steps = np.zeros(100, np.int32)
    collatz(steps)
    assert (steps[0], steps[26], steps[96]) == (0, 111, 118)
    ((kind, lanes, remarks),) = loops(collatz, steps)
    assert (kind, remarks) == ("parallel", set())
    assert lanes >= 4


@pytest.mark.parametrize("columns", [17, 33, 200])
def test_interior_of_a_stencil_has_no_gather_and_no_check(columns):
    @lw.kernel
    def smooth(u: Grid, out: Grid):
        n = u.shape[1]
        for i, j in u:
            edge = u[i, j + 2] if j < n - 2 else 0.0
            out[i, j] = u[i, max(j - 1, 0)] + u[i, min(j + 1, n - 1)] + u[i, (j - 1) % n] + u[i, (j + 1 + n) % n] + edge

    u, out = floats(3, columns), floats(3, columns)
    smooth(u, out)
    clamped, zeroed = np.pad(u, ((0, 0), (1, 1)), "edge"), np.pad(u, ((0, 0), (0, 2)))
    assert (out == clamped[:, :-2] + clamped[:, 2:] + np.roll(u, 1, 1) + np.roll(u, -1, 1) + zeroed[:, 2:]).all()
    assert loops(smooth, u, out)[0][2] == set()


def test_lanes_follow_the_layout():
    @lw.kernel
    def double(u: Grid):
        for i, j in u:
            u[i, j] *= 2

    for order in "CF":
        u = np.asarray(floats(40, 50), order=order)
        expected = 2 * u
        double(u)
        assert (u == expected).all()
        assert loops(double, u)[0][2] == set()


def test_loop_along_a_row_is_chosen_over_the_loop_across_rows():
    @lw.kernel
    def multiply(a: Grid, x: Floats, y: Floats):
        for i in range(a.shape[0]):
            for j in range(a.shape[1]):
                y[i] += a[i, j] * x[j]

    a, x, y = floats(30, 101), floats(101), np.ones(30, np.float32)
    multiply(a, x, y)
    assert y == pytest.approx(1 + a @ x, rel=1e-5)
    outer, inner = loops(multiply, a, x, y)
    assert outer[:2] == ("parallel", 1)
    assert inner[0] == "serial" and inner[1] > 1 and inner[2] == set()


def test_serial_loop_with_a_dependence_stays_in_order():
    @lw.kernel
    def scan(x: Integers):
        lw.loop_config(serialize=True)
        for i in range(1, x.shape[0]):
            x[i] += x[i - 1]

    x = np.arange(100, dtype=np.int32)
    scan(x)
    assert (x == np.arange(100).cumsum()).all()
    assert loops(scan, x) == []


def test_serial_float_sum_keeps_its_order_without_fast_math():
    @lw.kernel
    def total(x: Floats) -> lw.f32:
        s = 0.0
        lw.loop_config(serialize=True)
        for i in range(x.shape[0]):
            s += x[i]
        return s

    x = floats(1000)
    assert loops(total, x)[0][1] > 1
    lw.init(arch=lw.cpu, fast_math=False)
    assert total(x) == x.cumsum()[-1]


def test_each_update_takes_its_cheapest_form():
    @lw.kernel
    def owned(x: Floats, y: Floats):
        for i in x:
            y[2 * i + 1] += x[i]

    @lw.kernel
    def fixed(x: Floats, y: Floats):
        for i in x:
            y[0] += x[i]
            lw.atomic_max(y[1], x[i])

    @lw.kernel
    def scattered(x: Floats, y: Floats):
        for i in x:
            y[int(x[i] * 4)] += 1

    @lw.kernel
    def read_back(x: Floats, y: Floats):
        for i in x:
            x[i] = lw.atomic_add(y[int(x[i] * 4)], 1)

    def updates(kernel):
        return loops(kernel, floats(50), floats(100))[0][2] & {"atomic", "update of a private copy"}

    assert updates(owned) == updates(fixed) == set()
    assert updates(scattered) == {"update of a private copy"}
    assert updates(read_back) == {"atomic"}


def test_lock_runs_in_one_lane():
    lock, count = lw.field(lw.i32, ()), lw.field(lw.i32, ())

    @lw.kernel
    def increment():
        for _ in range(20_000):
            while lw.atomic_or(lock[None], 1) == 1:
                pass
            count[None] = count[None] + 1
            lw.atomic_and(lock[None], 0)

    increment()
    assert count[None] == 20_000
    assert loops(increment)[0][1] == 1
