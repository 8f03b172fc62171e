"""Programs on which a careless compiler gives a stale or wrong value, crashes or hangs."""

import dataclasses
import enum
import os
import signal
import subprocess
import sys
from typing import Final

import numpy as np
import pytest

import lanewise as lw
from lanewise.types import NDArray


def filled(dtype, value, n=4):
    array = lw.ndarray(dtype, shape=(n,))
    array.fill(value)
    return array


# Containers: a kernel sees what the object holds now.


def test_frozen_dataclass_member_rebound():
    @dataclasses.dataclass(frozen=True)
    class Holder:
        cells: NDArray[lw.i32, 1]

    @lw.kernel
    def first(h: Holder) -> lw.i32:
        return h.cells[0]

    old = filled(lw.i32, 1)
    holder = Holder(old)
    assert first(holder) == 1
    object.__setattr__(holder, "cells", filled(lw.i32, 2))
    assert first(holder) == 2


def test_unsafe_hash_dataclass_member_rebound():
    @dataclasses.dataclass(unsafe_hash=True)
    class Settings:
        gain: lw.i32

    @lw.kernel
    def read(s: Settings) -> lw.i32:
        return s.gain

    settings = Settings(3)
    assert read(settings) == 3
    settings.gain = 4
    assert read(settings) == 4


def test_stable_members_rebound_to_another_dtype():
    @lw.data_oriented(stable_members=True)
    class Store:
        def __init__(self):
            self.cells = filled(lw.f32, 1.5)

        @lw.kernel
        def first(self) -> lw.f32:
            return lw.cast(self.cells[0], lw.f32)

    store = Store()
    old = store.cells
    assert store.first() == 1.5
    store.cells = filled(lw.i32, 7)
    assert store.first() == 7.0
    assert old[0] == 1.5


def test_ndarray_member_added_or_deleted_after_first_launch():
    @lw.data_oriented
    class Store:
        def __init__(self):
            self.early = filled(lw.f32, 1.5)

        @lw.kernel
        def read_early(self) -> lw.f32:
            return self.early[0]

        @lw.kernel
        def read_late(self) -> lw.f32:
            return lw.cast(self.late[0], lw.f32)

    store = Store()
    assert store.read_early() == 1.5
    for dtype, value in [(lw.f32, 2.5), (lw.i32, 7)]:
        store.late = filled(dtype, value)
        assert store.read_late() == value
    del store.early
    with pytest.raises(AttributeError, match="early"):
        store.read_early()


def test_baked_primitive_member_changed():
    @lw.data_oriented
    class Clock:
        def __init__(self):
            self.tick = 1

        @lw.kernel
        def read(self) -> lw.i32:
            return self.tick

    clock = Clock()
    assert clock.read() == 1
    clock.tick = 2
    assert clock.read() == 2


def test_runtime_primitive_member_too_wide_for_i32():
    @lw.data_oriented(template_primitives=False)
    class Counter:
        def __init__(self):
            self.total = 5

        @lw.kernel
        def read(self) -> lw.i64:
            return lw.cast(self.total, lw.i64)

    counter = Counter()
    assert counter.read() == 5
    counter.total = 2**32 + 9
    assert counter.read() == 2**32 + 9


def test_runtime_primitive_member_turns_float_or_is_used_statically():
    @lw.data_oriented(template_primitives=False)
    class Spring:
        def __init__(self):
            self.stiffness = 2

        @lw.kernel
        def doubled(self) -> lw.f32:
            return self.stiffness * 2.0

        @lw.kernel
        def baked(self) -> lw.i32:
            return lw.static(self.stiffness)

    spring = Spring()
    assert spring.doubled() == 4.0
    with pytest.raises(lw.QuadrantsSyntaxError, match="static"):
        spring.baked()
    spring.stiffness = 0.75
    assert spring.doubled() == 1.5


def test_dataclass_member_with_reserved_prefix():
    def read_back(name):
        Pair = dataclasses.make_dataclass("Pair", [(name, lw.i32), ("other", lw.i32)], frozen=True)

        @lw.kernel
        def other(p: Pair) -> lw.i32:
            return p.other

        pair = Pair(3, 4)
        return other(pair), other(pair), getattr(pair, name)

    assert read_back("plain") == (4, 4, 3)
    for name in ["_qd_tag", "_qd_spec_key", "_qd_dc_repr", "_qd_all_field", "_qd_stable_members"]:
        assert read_back(name) == (4, 4, 3)


def test_sub_struct_bound_to_a_local_name():
    @dataclasses.dataclass
    class Leaf:
        cells: NDArray[lw.i32, 1]

    @dataclasses.dataclass
    class Tree:
        left: Leaf
        right: Leaf

    @lw.func
    def bump(leaf: Leaf):
        leaf.cells[0] += 1

    @lw.kernel
    def direct(tree: Tree):
        bump(tree.right)

    @lw.kernel
    def by_name(tree: Tree):
        chosen = tree.right
        bump(chosen)

    tree = Tree(Leaf(filled(lw.i32, 0)), Leaf(filled(lw.i32, 0)))
    direct(tree)
    by_name(tree)
    assert (tree.left.cells[0], tree.right.cells[0]) == (0, 2)


def test_dataclass_passed_as_template():
    @dataclasses.dataclass(unsafe_hash=True)
    class Settings:
        gain: lw.i32

    @lw.kernel
    def typed(s: Settings) -> lw.i32:
        return s.gain

    @lw.kernel
    def templated(s: lw.Template) -> lw.i32:
        return s.gain

    assert typed(Settings(1)) == 1
    settings = Settings(3)
    with pytest.warns(DeprecationWarning, match="Declare `s` of `templated` as Settings"):
        assert templated(settings) == 3
        settings.gain = 4
        assert templated(settings) == 4


def test_final_member_is_never_stale():
    def two_reads(annotation, **options):
        Config = dataclasses.make_dataclass("Config", [("steps", annotation)], **options)

        @lw.kernel
        def read(c: Config) -> lw.i32:
            return lw.static(c.steps)

        config = Config(2)
        before = read(config)
        if options.get("frozen"):
            config = Config(5)
        else:
            config.steps = 5
        return before, read(config)

    assert two_reads(Final[int], frozen=True) == (2, 5)
    assert two_reads(Final[int], unsafe_hash=True) == (2, 5)
    with pytest.raises(TypeError, match=r"`c\.steps` is Final.* frozen"):
        two_reads(Final[int])
    assert two_reads("Final[int]", frozen=True) == (2, 5)

    class Mode(enum.Enum):
        FAST = 1

        def __init__(self, _):
            self.factor = 2

    @dataclasses.dataclass(frozen=True)
    class Choice:
        mode: Final[Mode]

    @lw.kernel
    def factor(c: Choice) -> lw.i32:
        return lw.static(c.mode.factor)

    with pytest.raises(TypeError, match=r"`c\.mode` is Final.* `factor`"):
        factor(Choice(Mode.FAST))


def test_unsupported_members_are_not_ignored():
    def struct_with(member_type):
        @lw.dataclass
        class Cell:
            payload: member_type

        return Cell.field(shape=2)

    assert struct_with(lw.f32)[1].payload == 0.0
    with pytest.raises(TypeError, match="payload"):
        struct_with(NDArray[lw.f32, 1])

    @lw.data_oriented
    class Engine:
        def __init__(self, power):
            self.power = power

    def powers(annotation):
        @dataclasses.dataclass
        class Car:
            engine: annotation

        @lw.kernel
        def power(car: Car) -> lw.i32:
            return car.engine.power

        return power(Car(Engine(3))), power(Car(Engine(4)))

    assert powers(lw.Template) == (3, 4)
    with pytest.raises(lw.QuadrantsSyntaxError, match=r"`car\.engine`.* data_oriented"):
        powers(Engine)

    @dataclasses.dataclass
    class Pair:
        front: NDArray[lw.i32, 1]
        back: NDArray[lw.i32, 1]

    @lw.kernel
    def rebind(p: Pair) -> lw.i32:
        p.front = p.back
        return p.front[0]

    with pytest.raises(lw.QuadrantsSyntaxError, match=r"cannot assign to `p\.front`"):
        rebind(Pair(filled(lw.i32, 1), filled(lw.i32, 2)))


# Arithmetic and control flow.


def test_integer_division_by_zero():
    @lw.kernel
    def divide(top: NDArray[lw.i32, 1], bottom: NDArray[lw.i32, 1], out: NDArray[lw.i32, 1]):
        for i in range(out.shape[0]):
            out[i] = top[i] // bottom[i]

    top = np.full(1000, -7, np.int32)
    bottom = np.full(1000, 2, np.int32)
    out = np.zeros(1000, np.int32)
    divide(top, bottom, out)
    assert (out == -4).all()
    bottom[617] = 0
    with pytest.raises(ZeroDivisionError):
        divide(top, bottom, out)
    bottom[617] = 7
    divide(top, bottom, out)
    assert out[617] == -1


def test_f64_destination_keeps_all_digits_of_a_constant():
    x = lw.field(lw.f64, shape=2)

    @lw.kernel
    def store():
        x[1] = 0.7

    x.fill(0.1)
    store()
    assert x.to_numpy().tolist() == [0.1, 0.7]


def test_conditional_expression_runs_one_side():
    calls = lw.field(lw.i32, shape=2)

    @lw.func
    def visit(side):
        calls[side] += 1
        return side + 10

    @lw.kernel
    def choose(flag: lw.i32) -> lw.i32:
        return visit(0) if flag > 0 else visit(1)

    assert choose(1) == 10
    assert calls.to_numpy().tolist() == [1, 0]


def test_range_with_64_bit_bounds():
    @lw.kernel
    def total(lo: lw.i64, hi: lw.i64) -> lw.i64:
        s = lw.cast(0, lw.i64)
        for i in range(lo, hi):
            s += i
        return s

    assert total(3, 7) == 18
    lo, hi = 2**31 - 2, 2**31 + 2
    assert total(lo, hi) == sum(range(lo, hi))


def test_f32_parallel_sum_stays_accurate():
    @lw.kernel
    def total(a: NDArray[lw.f32, 1]) -> lw.f32:
        s = 0.0
        for i in range(a.shape[0]):
            s += a[i]
        return s

    a = np.full(4_000_000, 0.1, np.float32)
    assert total(a) == pytest.approx(a.sum(dtype=np.float64), rel=1e-3)


# Arrays and memory.


def test_same_array_passed_twice():
    @lw.kernel
    def mix(a: NDArray[lw.i32, 1], b: NDArray[lw.i32, 1]):
        for i in range(a.shape[0]):
            a[i] = 1
            b[i] = 2
            a[i] = a[i] + 10

    x, y = np.zeros(3, np.int32), np.zeros(3, np.int32)
    mix(x, y)
    assert (x.tolist(), y.tolist()) == ([11] * 3, [2] * 3)
    mix(x, x)
    assert x.tolist() == [12] * 3


def test_index_out_of_range_in_python_scope():
    for make in (lw.ndarray, lw.field):
        grid = make(lw.i32, shape=(2, 3))
        grid[1, 2] = 5
        with pytest.raises(IndexError):
            grid[0, 3] = 9
        assert grid.to_numpy().tolist() == [[0, 0, 0], [0, 0, 5]]


def test_array_with_more_than_2_to_the_31_elements():
    @lw.kernel
    def mark(a: NDArray[lw.u8, 2], row: lw.i32, col: lw.i32):
        a[row, col] = lw.cast(7, lw.u8)

    small = np.zeros((3, 4), np.uint8)
    mark(small, 2, 3)
    assert small[2, 3] == 7
    big = np.zeros((2**15 + 1, 2**16), np.uint8)  # untouched pages take no memory
    mark(big, 2**15, 3)
    assert big[2**15, 3] == 7


def test_field_used_after_a_second_init():
    old = lw.field(lw.i32, shape=4)
    old.fill(3)
    assert old[0] == 3
    lw.init()
    new = lw.field(lw.i32, shape=4)
    new.fill(8)
    assert old.to_numpy().tolist() == [3] * 4


# Other processes.


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_kernel_in_a_forked_child():
    @lw.kernel
    def bump(a: NDArray[lw.i32, 1]):
        for i in range(a.shape[0]):
            a[i] += 1

    a = np.zeros(1_000_000, np.int32)
    bump(a)
    child = os.fork()
    if child == 0:
        status = 1
        try:
            signal.alarm(10)
            bump(a)
            status = 0 if (a == 2).all() else 2
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status != -signal.SIGALRM, "the child hung"
    assert status == 0, status
    bump(a)
    assert (a == 2).all()


PROGRAM = """
import sys
import lanewise as lw

lw.init(offline_cache=True, offline_cache_file_path=sys.argv[1])
GAIN = int(sys.argv[2])

@lw.kernel
def plain() -> lw.i32:
    return GAIN

@lw.kernel(fastcache=True)
def fast() -> lw.i32:
    return GAIN

print(plain(), fast())
"""


def test_a_constant_that_changes_between_runs(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)
    for gain in ("1", "2"):
        command = [sys.executable, str(program), str(tmp_path / "cache"), gain]
        assert subprocess.check_output(command, text=True, timeout=120).split() == [gain, gain]
