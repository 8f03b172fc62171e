"""The thread pool, private copies, and what crosses from native code to Python."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw

Floats = lw.types.NDArray[lw.f32, 1]
Integers = lw.types.NDArray[lw.i32, 1]


@lw.kernel
def total(x: Floats) -> lw.f32:
    s = 0.0
    for i in x:
        s += x[i]
    return s


@lw.kernel
def tally(keys: Integers, counts: lw.types.ndarray(), largest: Integers):
    for i in keys:
        counts[keys[i]] += 1
        lw.atomic_max(largest[keys[i]], i)


def test_sum_is_the_same_on_any_number_of_threads():
    x, sums = np.random.default_rng(0).standard_normal(1_000_003, np.float32), set()
    for threads in (1, 2, 7):
        lw.init(arch=lw.cpu, cpu_max_num_threads=threads)
        sums.update(total(x) for _ in range(5))
    (only,) = sums
    assert only == pytest.approx(x.sum(dtype=np.float64), abs=1e-2)


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("bins", [3, 10_001, 4_000_000], ids=["few", "many", "too many for copies"])
@pytest.mark.parametrize("step", [1, 2], ids=["dense", "strided"])
def test_colliding_updates_lose_nothing(threads, bins, step):
    lw.init(arch=lw.cpu, cpu_max_num_threads=threads)
    keys = np.random.default_rng(1).integers(0, bins, 200_000, np.int32)
    storage, largest, expected = np.ones(bins * step, np.float32), np.full(bins, -1, np.int32), np.full(bins, -1)
    tally(keys, storage[::step], largest)
    np.maximum.at(expected, keys, np.arange(len(keys)))
    assert (storage[::step] == 1 + np.bincount(keys, minlength=bins)).all()
    assert storage.sum(dtype=np.float64) == len(storage) + len(keys)
    assert (largest == expected).all()


def test_private_copies_leave_members_of_other_types_alone():
    cells = lw.Struct.field({"mass": lw.f32, "tag": lw.u32}, shape=8)
    signalling_nan = 0x7F800001
    cells.tag.fill(signalling_nan)

    @lw.kernel
    def deposit():
        for i in range(800_000):
            cells[i % 8].mass += 1

    lw.init(arch=lw.cpu, cpu_max_num_threads=4)
    deposit()
    assert (cells.mass.to_numpy() == 100_000).all()
    assert (cells.tag.to_numpy() == signalling_nan).all()


def test_python_threads_launch_at_once():
    arrays = [np.full(500_000, number, np.float32) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(total, arrays * 20)) == [500_000 * number for number in range(8)] * 20


def test_error_on_a_worker_reaches_the_caller_and_the_pool_recovers():
    lw.init(arch=lw.cpu, cpu_max_num_threads=4)
    keys, counts, largest = np.zeros(1_000_000, np.int32), np.zeros(2, np.int32), np.zeros(2, np.int32)
    for position in (0, 600_000, 999_999):
        keys[position] = 2
        with pytest.raises(IndexError, match="counts"):
            tally(keys, counts, largest)
        keys[position] = 0
    counts[:] = 0
    tally(keys, counts, largest)
    assert counts.tolist() == [1_000_000, 0]


ENDLESS = """
import lanewise as lw

@lw.kernel
def count(n: lw.i64) -> lw.i64:
    found = lw.i64(0)
    for i in range(n):
        found += i * i % 1000003
    return found

lw.init(arch=lw.cpu)
count(10)
try:
    print("running", flush=True)
    count(10**13)
except KeyboardInterrupt:
    print("interrupted, then", count(10))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_long_loop(tmp_path):
    script = tmp_path / "endless.py"
    script.write_text(ENDLESS)
    with subprocess.Popen(
        [sys.executable, script],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        try:
            assert process.stdout.readline() == "running\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "interrupted, then 285\n"
        finally:
            process.kill()


@pytest.mark.parametrize("cells", [64, 3_000_000, 40_000_000], ids=["all threads", "some threads", "one thread"])
def test_many_updates_in_an_iteration_lose_nothing(cells):
    @lw.kernel
    def spread(starts: Integers, counts: Integers):
        for i in starts:
            for step in lw.static(range(27)):
                counts[starts[i] + step] += 1

    lw.init(arch=lw.cpu, cpu_max_num_threads=8)
    starts, counts = np.random.default_rng(2).integers(0, 30, 50_000, np.int32), np.zeros(cells, np.int32)
    spread(starts, counts)
    assert counts[:56].tolist() == np.convolve(np.bincount(starts), np.ones(27, int)).tolist()
    assert not counts[56:].any()


def test_error_while_a_lock_is_held_ends_the_other_threads():
    @lw.kernel
    def guarded(lock: Integers, x: Integers):
        for i in range(x.shape[0] + 1000):
            while lw.atomic_or(lock[0], 1) == 1:
                pass
            x[i] = x[i] + 1
            lw.atomic_and(lock[0], 0)

    lw.init(arch=lw.cpu, cpu_max_num_threads=2)
    with pytest.raises(IndexError):
        guarded(np.zeros(1, np.int32), np.zeros(200_000, np.int32))


def test_loop_may_end_at_the_largest_i64():
    @lw.kernel
    def count(lower: lw.i64, upper: lw.i64) -> lw.i32:
        found = 0
        for i in range(lower, upper):
            found += i % 2 == 0
        return found

    assert count(2**63 - 101, 2**63 - 1) == 50


def test_python_runs_while_a_kernel_waits_for_it():
    @lw.kernel
    def wait(flags: Integers):
        lw.atomic_or(flags[0], 1)
        for _ in range(1):
            while lw.atomic_or(flags[1], 0) == 0:
                pass

    flags = np.array([0, 1], np.int32)
    wait(flags)
    flags[:] = 0
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(wait, flags)
        while not flags[0]:
            assert not waiting.done()
        flags[1] = 1
        waiting.result()
