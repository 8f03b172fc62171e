"""Scalar types. Each exists once, so they compare by identity."""

from __future__ import annotations

import math
import struct
from typing import Any

import numpy as np

from lanewise.types.base import ValueType


class Scalar(ValueType):
    is_narrow = False  # processors lack it: see `types.narrow`

    def __init__(self, name: str, bitwidth: int, numpy_name: str) -> None:
        self.name = name
        self.bitwidth = bitwidth
        self.numpy = np.dtype(numpy_name)
        self.leaves = (self,)

    def __reduce__(self) -> str | tuple[Any, ...]:
        return self.name

    def __getitem__(self, index: Any) -> Any:
        """An array type, as in `f32[:, ::1]`."""
        from lanewise.types.parameters import ArrayPattern  # which is made of scalars

        return ArrayPattern.from_slices(self, index)

    __iter__ = None  # or Python would take a dtype for a sequence

    @property
    def wide(self) -> Scalar:
        """The type in which this one meets others."""
        return self

    def wrap(self, number: Any) -> Any:
        """The Python number that this type holds after `number` is stored in it."""
        raise NotImplementedError


class Integer(Scalar):
    def __init__(self, name: str, bitwidth: int, numpy_name: str) -> None:
        super().__init__(name, bitwidth, numpy_name)
        self.signed = self.numpy.kind == "i"
        self.min = -(1 << bitwidth - 1) if self.signed else 0
        self.max = self.min + (1 << bitwidth) - 1

    def wrap(self, number: Any) -> int:
        return (int(number) - self.min) % (1 << self.bitwidth) + self.min


class Boolean(Integer):
    def wrap(self, number: Any) -> int:
        return 1 if number else 0


class Float(Scalar):
    def __init__(self, name: str, bitwidth: int, numpy_name: str) -> None:
        super().__init__(name, bitwidth, numpy_name)
        self._layout = struct.Struct("=" + self.numpy.char)

    def wrap(self, number: Any) -> float:
        try:
            return float(self._layout.unpack(self._layout.pack(float(number)))[0])
        except OverflowError:
            return math.inf if number > 0 else -math.inf


u1 = Boolean("u1", 1, "bool")
i8, i16, i32, i64 = (Integer(f"i{bits}", bits, f"int{bits}") for bits in (8, 16, 32, 64))
u8, u16, u32, u64 = (Integer(f"u{bits}", bits, f"uint{bits}") for bits in (8, 16, 32, 64))
f16, f32, f64 = (Float(f"f{bits}", bits, f"float{bits}") for bits in (16, 32, 64))

SCALARS: tuple[Scalar, ...] = (u1, i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64)


def integer(bitwidth: int, signed: bool) -> Integer:
    return next(t for t in SCALARS if isinstance(t, Integer) and (t.bitwidth, t.signed) == (bitwidth, signed))
