"""`Final` members, and what else a dataclass may declare."""

import dataclasses
import enum
import warnings
from typing import Final

import numpy as np
import pytest

import lanewise as lw


class Plain(enum.Enum):
    SLOW = 1
    FAST = 2


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Sides(enum.IntFlag):
    LEFT = 1
    RIGHT = 2


class Word(enum.StrEnum):
    ON = "on"
    OFF = "off"


@dataclasses.dataclass(frozen=True)
class Leaf:
    n: int


def holder(name="Holder", frozen=True, unsafe_hash=False, **members):
    return dataclasses.make_dataclass(name, members.items(), frozen=frozen, unsafe_hash=unsafe_hash)


def reader_of(cls):
    @lw.kernel
    def read(c: cls) -> int:
        return lw.static(len(str(c.value)))

    return read


def ignorer_of(cls):
    @lw.kernel
    def ignore(c: cls): ...

    return ignore


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        (bool, True, False),
        (int, 1, 2**40),
        (int, np.int32(1), np.int32(20)),
        (float, 0.0, -0.0),
        (str, "a", "bc"),
        (Plain, Plain.SLOW, Plain.FAST),
        (Level, Level.LOW, Level.HIGH),
        (Sides, Sides.LEFT, Sides.LEFT | Sides.RIGHT),
        (Word, Word.ON, Word.OFF),
    ],
)
def test_each_final_value_has_one_variant(kind, first, second):
    cls = holder(value=Final[kind])
    read, values = reader_of(cls), [first, second, first, second]
    assert [read(cls(value)) for value in values] == [len(str(value)) for value in values]
    assert read.variant_count == 2


def test_a_final_member_takes_no_argument_slot_however_often_it_changes():
    cls = holder(frozen=False, unsafe_hash=True, value=Final[int], gain=int)

    @lw.kernel
    def scaled(c: cls) -> int:
        return (c.value + 1) * c.gain

    config = cls(0, 1)
    for config.value, config.gain in zip([1, 2, 3, 4, 5, 5], range(6), strict=True):
        assert scaled(config) == (config.value + 1) * config.gain
    assert scaled.variant_count == 5
    assert scaled.inspect(config).count("lw.argument") == 1


@pytest.mark.parametrize("mutable", ["Inner", "Middle", "Outer"])
def test_every_class_on_the_path_to_a_final_member_is_frozen(mutable):
    inner = holder("Inner", mutable != "Inner", steps=Final[int])
    middle = holder("Middle", mutable != "Middle", inner=inner)
    outer = holder("Outer", mutable != "Outer", middle=middle)
    with pytest.raises(lw.KernelTypeError, match=rf"`c\.middle\.inner\.steps` is Final.* {mutable} is not"):
        ignorer_of(outer)(outer(middle(inner(1))))


def test_a_mutable_class_off_the_path_is_allowed():
    loose = holder("Loose", frozen=False, n=int)
    cls = holder(value=Final[int], loose=loose)
    assert reader_of(cls)(cls(10, loose(1))) == 2


@pytest.mark.parametrize(
    "annotation",
    [
        Final,
        Final[lw.i32],
        Final[lw.types.NDArray[lw.f32, 1]],
        Final[lw.types.struct(a=int)],
        Final[lw.Tensor],
        Final[Leaf],
        Final[object],
        Final[tuple[int, int]],
        "Final[list]",
    ],
    ids=str,
)
def test_final_refuses_other_types(annotation):
    cls = holder(value=annotation)
    with pytest.raises(lw.KernelTypeError, match=r"`c\.value` is declared as .*Final takes only"):
        ignorer_of(cls)(cls(1))


class WithState(enum.Enum):
    A = 1

    def __init__(self, value):
        self.unit = "m"


class WithProperty(enum.Enum):
    A = 1

    @property
    def label(self): ...


class WithOperator(enum.IntEnum):
    A = 1

    def __neg__(self): ...


class Mixin:
    scale = 2


class WithInheritedConstant(Mixin, enum.Enum):
    A = 1


class WithTuple(enum.Enum):
    A = (1, 2)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (WithState.A, "the attribute `unit`"),
        (WithProperty.A, "the attribute `label`"),
        (WithOperator.A, "the attribute `__neg__`"),
        (WithInheritedConstant.A, "the attribute `scale`"),
        (WithTuple.A, r"the value \(1, 2\)"),
        (None, "not None"),
        ([1], r"not \[1\]"),
    ],
)
def test_final_refuses_other_values_at_any_launch(value, text):
    cls = holder(value=Final[enum.Enum])
    read = reader_of(cls)
    read(cls(Plain.SLOW))
    with pytest.raises(lw.KernelTypeError, match=rf"`c\.value` is Final.*{text}"):
        read(cls(value))


def test_raise_on_templated_floats():
    lw.init(raise_on_templated_floats=True)

    @lw.kernel
    def echo(x: lw.Template) -> int:
        return len(str(x))

    baked, counted, passed = holder(value=Final[float]), holder(value=Final[int]), holder(value=float)
    assert (echo(10), reader_of(counted)(counted(10)), ignorer_of(passed)(passed(0.5))) == (2, 2, None)
    refused = [(echo, 0.5), (echo, (1, 0.5)), (ignorer_of(baked), baked(0.5)), (reader_of(counted), counted(0.5))]
    for kernel, argument in refused:
        with pytest.raises(ValueError, match=r"`(x|c\.value)` .*raise_on_templated_floats"):
            kernel(argument)


def test_only_a_plain_dataclass_passed_as_a_template_is_deprecated():
    @lw.data_oriented
    @dataclasses.dataclass
    class Both:
        n: int
        leaf: Leaf

    @lw.kernel
    def read(c: lw.Template) -> int:
        return lw.static(c.n)

    with warnings.catch_warnings(action="error"):
        assert read(Both(1, Leaf(2))) == 1
    with pytest.warns(DeprecationWarning, match="Declare `c` of `read` as Leaf") as caught:
        assert read(Leaf(1)) == 1
    assert caught[0].filename == __file__


def test_kernels_are_methods_only_of_data_oriented_classes():
    @dataclasses.dataclass
    class Bundle:
        @lw.kernel
        def run(self): ...

    with pytest.raises(lw.KernelSyntaxError, match="Bundle is a plain dataclass"):
        Bundle().run()
    with pytest.raises(lw.KernelSyntaxError, match=r"`Cell\.run` is a kernel"):

        @lw.dataclass
        class Cell:
            n: int

            @lw.kernel
            def run(self): ...


def test_errors_name_a_member_by_its_whole_path():
    cls = holder(leaf=Leaf)

    @lw.func
    def unroll(leaf: Leaf):
        for _ in lw.static(range(leaf.n + 1)):
            pass

    @lw.kernel
    def needs_static(c: cls):
        unroll(c.leaf)

    @lw.kernel
    def assigns(c: cls):
        leaf = c.leaf
        leaf.n = 2

    @lw.kernel
    def reads(c: cls) -> int:
        return c.leaf.n

    with pytest.raises(lw.KernelSyntaxError, match=r"`c\.leaf\.n` is passed at run time\. Declare it as Final"):
        needs_static(cls(Leaf(1)))
    with pytest.raises(lw.KernelSyntaxError, match=r"cannot assign to `leaf\.n`, which is `c\.leaf\.n`"):
        assigns(cls(Leaf(1)))
    with pytest.raises(OverflowError, match=r"`c\.leaf\.n` is declared as i32, which cannot hold") as caught:
        reads(cls(Leaf(2**40)))
    assert isinstance(caught.value, lw.ArgumentTypeError)
