"""Code that assumes separate arguments gives way to other code when they overlap."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import lanewise as lw
from lanewise.targets.cpu import compiler

Integers = lw.types.NDArray[lw.i32, 1]


def test_serial_loop_on_overlapping_views_stays_serial():
    @lw.kernel
    def shift(source: Integers, target: Integers):
        lw.loop_config(serialize=True)
        for i in range(source.shape[0]):
            target[i] = source[i] + 1

    for _ in range(2):
        shared, other = np.zeros(101, np.int32), np.zeros(100, np.int32)
        shift(shared[:-1], shared[1:])
        assert (shared == np.arange(101)).all()
        shift(shared[:-1], other)
        assert (other == np.arange(1, 101)).all()


def test_updates_through_overlapping_views_are_atomic():
    @lw.kernel
    def bump(a: Integers, b: Integers, c: Integers):
        for i in range(a.shape[0]):
            a[i] += 1
            b[i] += 10
            c[i] += 100

    n = 300_000
    for starts in [(0, n, 2 * n), (0, 1, 2 * n), (0, n, n + 3), (2, 1, 0)]:
        shared, expected = np.zeros(3 * n, np.int32), np.zeros(3 * n, np.int32)
        for start, amount in zip(starts, (1, 10, 100), strict=True):
            expected[start : start + n] += amount
        bump(*(shared[start : start + n] for start in starts))
        assert (shared == expected).all()


def test_reversed_view_is_seen_to_overlap():
    @lw.kernel
    def last_after_store(a: Integers, b: Integers) -> lw.i32:
        b[3] = 1
        a[0] = 2
        return b[3]

    x = np.zeros(8, np.int32)
    assert last_after_store(x[:1], x[3::-1]) == 2
    assert last_after_store(x[:1], x[7:3:-1]) == 1


def test_threads_share_one_variant_that_is_compiled_with_room_to_recurse(monkeypatch):
    @lw.kernel
    def shift(source: Integers, target: Integers):
        lw.loop_config(serialize=True)
        for i in range(source.shape[0]):
            target[i] = source[i] + 1

    shift(np.zeros(100, np.int32), np.zeros(100, np.int32))
    generate, limits = compiler.generate, []
    monkeypatch.setattr(compiler, "generate", lambda *args: limits.append(sys.getrecursionlimit()) or generate(*args))
    arrays = np.zeros((4, 101), np.int32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shift, arrays[:, :-1], arrays[:, 1:]))
    assert (arrays == np.arange(101)).all()
    assert len(limits) == 1 and limits[0] > sys.getrecursionlimit()
