"""Containers whose annotations are postponed."""

from __future__ import annotations

import dataclasses
import enum
from typing import Final

import numpy as np
import pytest

import lanewise as lw


def test_local_classes_can_name_local_types():
    real, points = lw.f64, lw.types.NDArray[lw.math.vec2, 1]

    class Mode(enum.IntEnum):
        TWICE = 2

    @dataclasses.dataclass(frozen=True)
    class Inner:
        gain: real
        mode: Final[Mode]
        cells: points

    @dataclasses.dataclass(frozen=True)
    class Outer:
        inner: Inner

    @lw.kernel
    def read(outer: Outer) -> real:
        return outer.inner.gain * lw.static(outer.inner.mode) + outer.inner.cells[0].y

    cells = np.ones((1, 2), np.float32)
    assert [read(Outer(Inner(gain, Mode.TWICE, cells))) for gain in (0.1, 0.3)] == [1.2, 1.6]
    assert read.variant_count == 1


def classes_with_forgotten_names(frozen):
    real = lw.f64

    class Mode(enum.IntEnum):
        ONCE = 1

    @dataclasses.dataclass(frozen=True)
    class Inner:
        mode: Final[Mode]
        gain: real

    @dataclasses.dataclass(frozen=frozen)
    class Outer:
        inner: Inner

    return Outer, Outer(Inner(Mode.ONCE, 0.1))


def test_forgotten_names_are_needed_only_for_the_dtype_of_a_number():
    real = lw.f32  # not the one that the class means
    cls, outer = classes_with_forgotten_names(frozen=True)

    @lw.kernel
    def mode(outer: cls) -> int:
        return lw.static(outer.inner.mode)

    @lw.kernel
    def gain(outer: cls) -> real:
        return outer.inner.gain

    assert mode(outer) == 1
    with pytest.raises(lw.KernelTypeError, match=r"`outer\.inner\.gain`: cannot evaluate the annotation `real`"):
        gain(outer)


def test_the_frozen_path_is_checked_through_forgotten_names():
    cls, outer = classes_with_forgotten_names(frozen=False)

    @lw.kernel
    def ignore(outer: cls): ...

    with pytest.raises(lw.KernelTypeError, match=r"`outer\.inner\.mode` is Final.* Outer is not"):
        ignore(outer)
