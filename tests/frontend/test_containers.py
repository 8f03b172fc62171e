"""The three compound types."""

import dataclasses
from typing import ClassVar, Final

import numpy as np
import pytest

import lanewise as lw


@lw.dataclass
class Particle:
    position: lw.math.vec2
    mass: lw.f32

    @lw.func
    def push(self, step):
        self.position += step / self.mass

    @property
    @lw.func
    def moment(self):
        return self.position * self.mass

    @staticmethod
    @lw.func
    def at(x):
        return Particle([x, x], mass=2)


@dataclasses.dataclass(frozen=True)
class Inner:
    cells: lw.types.NDArray[lw.math.vec2, 1]
    gain: float
    steps: Final[int]


@dataclasses.dataclass(frozen=True)
class Outer:
    inner: Inner
    particle: Particle
    total: lw.Template
    version: ClassVar[int] = 3


def test_struct_methods_take_self_by_reference():
    particles = Particle.field(shape=2)

    @lw.kernel
    def advance(seed: Particle) -> Particle:
        for i in particles:
            particles[i] = Particle.at(i)
            particles[i].push(seed.moment)
        local = seed
        local.push(1)
        return local

    result = advance(Particle([1, 2], 4))
    assert particles.position.to_numpy().tolist() == [[2, 4], [3, 5]]
    assert (result.position.to_list(), isinstance(result, Particle)) == ([1.25, 2.25], True)


def test_untyped_and_captured_structs():
    captured = Particle([1, 2], 3)

    @lw.kernel
    def combine(x: float) -> float:
        s = lw.Struct(a=x, v=[1, 2])
        s.a += captured.moment.y
        return s.a + s.v.y

    assert combine(0.5) == 8.5
    captured.mass = 1
    assert combine(0.5) == 4.5


def test_dataclass_members_follow_their_annotations():
    @lw.func
    def scale(inner: Inner, i):
        for _ in lw.static(range(inner.steps)):
            inner.cells[i] *= inner.gain

    @lw.kernel
    def run(outer: Outer):
        inner = outer.inner
        for i in inner.cells:
            scale(i=i, inner=inner)
            outer.total[None] += inner.cells[i].dot(outer.particle.position) * outer.version

    cells, total = np.ones((2, 2), np.float32), lw.field(float, ())
    run(Outer(Inner(cells, 2, 2), Particle([1, 0]), total))
    run(Outer(Inner(cells, 0.5, 2), Particle([0, 2]), total))
    assert (total[None], run.variant_count) == (24 + 12, 1)
    run(Outer(Inner(cells, 2, 3), Particle(), total))
    assert (cells[0, 0], run.variant_count) == (8, 2)


def test_a_subclass_of_the_annotated_dataclass_is_accepted():
    @dataclasses.dataclass(frozen=True)
    class Named(Inner):
        names: list[str]

    @lw.kernel
    def gain(inner: Inner) -> float:
        return inner.gain

    assert gain(Named(None, 1.5, 1, ["a"])) == 1.5
    with pytest.raises(lw.ArgumentTypeError, match="`inner` is declared as Inner, but it is a dict"):
        gain({})


@pytest.mark.parametrize(
    ("member", "error", "text"),
    [
        (np.ones((2, 2)), TypeError, r"`inner.cells` is declared as .* but its elements are vector\(2, f64\)"),
        (np.ones((1, 2, 2), np.float32), ValueError, "`inner.cells` is declared as .* ndim=2"),
        ([1, 2], TypeError, "`inner.cells` is declared as a tensor, but it is a list"),
    ],
)
def test_a_used_member_is_checked_against_its_annotation(member, error, text):
    @lw.kernel
    def first(inner: Inner) -> float:
        return inner.cells[0].x

    assert first(Inner(np.ones((2, 2), np.float32), 0, 0)) == 1
    with pytest.raises(error, match=text):
        first(Inner(member, 0, 0))


def test_numbers_of_nested_objects_are_passed_when_template_primitives_is_off():
    @lw.data_oriented
    class Spring:
        stiffness = 1.0

    @lw.data_oriented(template_primitives=False)
    class System:
        def __init__(self):
            self.n, self.on, self.spring = 1, True, Spring()

        @lw.kernel
        def force(self) -> float:
            return self.n * self.spring.stiffness + self.on

    system = System()
    assert system.force() == 2
    system.n, system.on, system.spring.stiffness = 3, False, 0.5
    assert (system.force(), System.force.variant_count) == (1.5, 1)


def test_static_and_class_methods_and_private_names():
    @lw.data_oriented
    class Shape:
        sides = 3

        def __init__(self):
            self.__size = 2

        @staticmethod
        @lw.func
        def half(x):
            return x / 2

        @classmethod
        @lw.func
        def corners(cls):
            return cls.sides

        @lw.kernel
        def measure(self) -> float:
            return self.half(self.corners() * self.__size) + Shape.half(1)

        @staticmethod
        @lw.kernel
        def twice(x: int) -> int:
            return 2 * x

        @classmethod
        @lw.kernel
        def count(cls) -> int:
            return cls.sides

    assert (Shape().measure(), Shape().twice(4), Shape.count(), Shape().count()) == (3.5, 8, 3, 3)


@pytest.mark.parametrize("backend", [lw.Backend.FIELD, lw.Backend.NDARRAY])
def test_a_tensor_parameter_takes_either_backend_or_none(backend):
    @lw.kernel
    def first(t: lw.Tensor) -> int:
        if lw.static(t is None):
            return -1
        return t[0] + t.shape[0]

    assert (first(lw.tensor(int, (3,), backend=backend)), first(None), first(np.array([4]))) == (3, -1, 5)
