"""The layouts of f32 and f64, and constants held to more than one float of precision."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lanewise.types.scalars import Float, Integer, f32, f64, integer


@dataclass(frozen=True)
class Format:
    signed: Integer  # the integers of the same width
    unsigned: Integer
    mantissa_bits: int  # those stored, without the leading one
    bias: int
    smallest_normal: float
    largest: float

    @classmethod
    def of(cls, dtype: Float) -> Format:
        limits = np.finfo(dtype.numpy)
        return cls(
            signed=integer(dtype.bitwidth, signed=True),
            unsigned=integer(dtype.bitwidth, signed=False),
            mantissa_bits=limits.nmant,
            bias=limits.maxexp - 1,
            smallest_normal=float(limits.smallest_normal),
            largest=float(limits.max),
        )

    @property
    def mantissa_mask(self) -> int:
        return (1 << self.mantissa_bits) - 1

    @property
    def sign_mask(self) -> int:
        return 1 << self.unsigned.bitwidth - 1

    @property
    def shifter(self) -> float:
        """Adding this to a much smaller number rounds it to an integer, and leaves that in the low bits of the sum."""
        return 1.5 * 2.0**self.mantissa_bits


FORMATS = {dtype: Format.of(dtype) for dtype in (f32, f64)}

# Each part is the float nearest to what the parts before it leave.
LN_2 = {
    f32: (0.6931471824645996, -1.9046542121259336e-09),
    f64: (0.6931471805599453, 2.3190468138462996e-17),
}
HALF_PI = {
    f32: (1.5707963705062866, -4.371138828673793e-08, -1.7151245100058819e-15),
    f64: (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33),
}
TWO_THIRDS = {
    f32: (0.6666666865348816, -1.9868215517249155e-08),
    f64: (0.6666666666666666, 3.700743415417188e-17),
}
