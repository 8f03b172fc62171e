"""No launch sees a stale value, and no change costs more compilations than it must."""

import dataclasses
import enum
import gc
import itertools
import math
import types
import weakref

import numpy as np
import pytest

import lanewise as lw

GRAVITY = 1.0


@lw.data_oriented
class Clock:
    def __init__(self, t=0.0, n=2):
        self.t, self.t0, self.n = t, 1e9, n
        self.out = lw.ndarray(lw.f64, 1)

    @lw.func
    def elapsed(self):
        return self.t - self.t0

    @lw.kernel
    def read(self, x: lw.f32) -> lw.f32:
        return self.elapsed() * x + lw.sin(self.t) + lw.math.clamp(x, 0, self.t % 1)

    @lw.kernel
    def count(self) -> lw.i64:
        s = lw.i64(0)
        for _ in range(3):
            s += self.n
        return s

    @lw.kernel
    def unrolled(self) -> int:
        s = 0
        for i in lw.static(range(self.n)):
            s += i
        return s

    @lw.kernel
    def phase(self) -> int:
        if lw.static(self.t > 5):
            return 1
        return 0


def test_a_changing_number_recompiles_once_and_lifting_changes_no_result():
    times = [1e9 + 0.1 * frame for frame in range(6)]
    baked = []
    for t in times:
        lw.init(arch=lw.python)
        baked.append(Clock(t).read(3.0))
    lw.init(arch=lw.python)
    clock, lifted = Clock(), []
    for clock.t in times:
        lifted.append(clock.read(3.0))
    assert lifted == baked
    assert len(set(lifted)) == len(times)
    assert Clock.read.variant_count == 2


def test_a_lifted_integer_widens_when_it_must():
    clock = Clock()
    for clock.n in (1, 2, -3, 2**40, 5, -(2**41), True):
        assert clock.count() == 3 * clock.n


def test_a_number_needed_while_compiling_gets_a_variant_for_each_value():
    clock = Clock()
    for clock.n in (2, 4, 2, 5, 4):
        assert clock.unrolled() == sum(range(clock.n))
    assert Clock.unrolled.variant_count == 3


def test_a_static_test_relies_only_on_its_outcome():
    clock = Clock()
    assert [clock.phase() for clock.t in np.arange(10.0).tolist()] == [0] * 6 + [1] * 4
    assert Clock.phase.variant_count == 3


def test_equal_instances_share_code_and_many_unequal_ones_share_too():
    assert [Clock(n=7).count() for _ in range(3)] == [21] * 3
    assert Clock.count.variant_count == 1
    clocks = [Clock(n=n) for n in range(10)]
    assert [clock.count() for clock in clocks] == [3 * n for n in range(10)]
    assert Clock.count.variant_count <= 4


def test_globals_closures_and_module_attributes_are_followed(monkeypatch):
    scale, module = 2, types.ModuleType("settings")
    module.drag = 0.5

    @lw.kernel
    def force() -> float:
        return GRAVITY * scale + module.drag

    assert force() == 2.5
    monkeypatch.setitem(globals(), "GRAVITY", 3.0)
    assert force() == 6.5
    scale = 10
    assert force() == 30.5
    module.drag = 0.25
    assert force() == 30.25


def test_zeros_of_either_sign_and_nan_are_told_apart():
    value = 0.0

    @lw.kernel
    def read() -> float:
        return lw.static(value)

    for value in (0.0, -0.0, math.nan, math.nan, 1e300, 1):
        assert repr(read()) == repr(lw.f32.wrap(value))


def test_containers_and_vectors_that_change_in_place_are_followed():
    weights, settings, wind = [1, 2], {"gain": 1}, lw.Vector([1.0, 0.0])

    @lw.kernel
    def total(x: float) -> float:
        s = (wind * x).sum()
        for weight in lw.static(weights):
            s += weight * settings["gain"]
        return s

    assert total(1) == 4
    weights.append(4)
    assert total(1) == 8
    settings["gain"], weights[0] = 2, 0
    assert total(1) == 13
    wind[1] = 0.5
    assert total(1) == 13.5


def test_swapped_tensors_share_a_variant_and_new_types_do_not():
    @lw.data_oriented
    class Buffers:
        def __init__(self):
            self.old, self.new = lw.field(int, 2), lw.field(int, 2)

        @lw.kernel
        def step(self):
            for i in self.old:
                self.new[i] = self.old[i] + 1

    b = Buffers()
    for _ in range(3):
        b.step()
        b.old, b.new = b.new, b.old
    assert (b.old[0], Buffers.step.variant_count) == (3, 1)
    b.new = lw.ndarray(lw.f64, 5)
    b.step()
    assert b.new.to_numpy().tolist() == [4, 4, 0, 0, 0]


def test_one_tensor_under_two_names_may_become_two():
    first = second = lw.field(int, ())

    @lw.kernel
    def write() -> int:
        first[None] = 1
        second[None] = 2
        return first[None]

    assert write() == 2
    second = lw.field(int, ())
    assert write() == 1


def test_a_func_or_a_method_that_is_replaced_is_followed():
    @lw.data_oriented
    class Base:
        activation = staticmethod(lw.abs)

        @lw.func
        def value(self):
            return -4.0

        @lw.kernel
        def read(self) -> float:
            return self.activation(self.value())

    class Derived(Base):
        @lw.func
        def value(self):
            return super().value() * -4

    derived = Derived()
    assert (Base().read(), derived.read()) == (4, 16)
    derived.activation = lw.sqrt
    assert derived.read() == 4


def test_properties_and_python_calls_run_again_at_each_launch():
    ticks = itertools.count(1)

    @lw.data_oriented
    class Box:
        width = 2

        @property
        def area(self):
            return self.width**2

        @lw.kernel
        def read(self) -> tuple[int, int]:
            return self.area, next(ticks) - next(ticks)

    box = Box()
    assert box.read() == (4, -1)
    box.width = 3
    assert [box.read(), box.read()] == [(9, -1)] * 2


def test_a_static_value_that_never_repeats_is_an_error():
    ticks = itertools.count()

    @lw.kernel
    def unstable():
        for _ in lw.static(range(next(ticks))):
            pass

    with pytest.raises(lw.CompilationError, match="different each time it is read"):
        unstable()


def test_unused_members_are_neither_checked_nor_passed():
    @dataclasses.dataclass
    class State:
        used: lw.types.NDArray[lw.i32, 1]
        unused: lw.types.NDArray[lw.f32, 3]
        count: int

    @lw.kernel
    def first(state: State) -> int:
        return state.used[0]

    assert first(State(np.array([3], np.int32), "a placeholder", None)) == 3


def test_template_values_that_compare_equal_do_not_share_code():
    class Mode(enum.IntEnum):
        ON = 1

    @lw.kernel
    def kind(value: lw.Template) -> int:
        return lw.static([int, float, bool, Mode, str, type(None)].index(type(value)))

    assert [kind(value) for value in (1, 1.0, True, Mode.ON, "1", None)] == [0, 1, 2, 3, 4, 5]


def test_a_compiled_kernel_keeps_no_argument_alive():
    @lw.kernel
    def touch(clock: lw.Template, a: lw.types.ndarray()):
        clock.out[0] = a[0] + clock.elapsed()

    clock, a = Clock(), np.ones(2)
    touch(clock, a)
    references = [weakref.ref(x) for x in (clock, clock.out, a)]
    del clock, a
    gc.collect()
    assert [reference() for reference in references] == [None] * 3
