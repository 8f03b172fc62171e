"""Number types that processors lack. Each converts exactly to its `wide` type, in which it meets any other type.

Outside a packed array, each takes whole bytes, laid out as in ml_dtypes.
"""

from __future__ import annotations

import importlib
import math
import operator
from functools import cached_property
from typing import Any

import numpy as np

from lanewise.types import encodings
from lanewise.types.encodings import Format
from lanewise.types.scalars import Float, Integer, Scalar, f16, f32, i32, integer

Cells = np.ndarray[Any, np.dtype[Any]]


class Narrow(Scalar):
    is_narrow = True

    def __init__(self, name: str, bitwidth: int, numpy_name: str) -> None:
        self.name = name
        self.bitwidth = bitwidth
        self.numpy_name = numpy_name  # in ml_dtypes, or else of a NumPy dtype that holds all the values
        self.leaves = (self,)
        self.carrier = integer(max(bitwidth, 8), signed=False)  # holds the bits in memory

    @cached_property
    def numpy(self) -> np.dtype[Any]:  # type: ignore[override]
        module = np if hasattr(np, self.numpy_name) else importlib.import_module("ml_dtypes")
        scalar: type = getattr(module, self.numpy_name)
        return np.dtype(scalar)

    @property
    def nbytes(self) -> int:
        return self.carrier.nbytes

    def encode(self, x: Any) -> Any:
        """The int32 codes of an array or a term of ordinary numbers, converted as by `cast`."""
        raise NotImplementedError

    def decode(self, codes: Any) -> Any:
        """The numbers, of the `wide` type, that int32 codes stand for."""
        raise NotImplementedError

    def to_bits(self, number: Any) -> int:
        with np.errstate(all="ignore"):
            return self.carrier.wrap(self.encode(ordinary(np.array([number])))[0])

    def passed_bits(self, number: Any) -> int:
        """For an argument of a kernel, which must neither wrap nor overflow."""
        is_finite = math.isfinite(number)  # first, because it refuses all that is not a real number
        bits = self.to_bits(number)
        held = self.from_bits(bits)
        if held != operator.index(number) if isinstance(self, Integer) else is_finite and math.isinf(held):
            raise OverflowError
        return bits

    def from_bits(self, bits: int) -> Any:
        return self.decode(np.array([bits]).astype(np.int32)).item()


class NarrowFloat(Narrow, Float):
    def __init__(self, name: str, bitwidth: int, numpy_name: str, format: Format) -> None:
        super().__init__(name, bitwidth, numpy_name)
        self.format = format

    @property
    def wide(self) -> Scalar:
        return f32

    def encode(self, x: Any) -> Any:
        return encodings.encode(x, self.format)

    def decode(self, codes: Any) -> Any:
        return encodings.decode(codes, self.format)

    def wrap(self, number: Any) -> float:
        is_exact = isinstance(number, int) and abs(number) < 1 << 63
        return float(self.from_bits(self.to_bits(number if is_exact else float(number))))


class NarrowInteger(Narrow, Integer):
    def __init__(self, name: str, bitwidth: int, numpy_name: str) -> None:
        super().__init__(name, bitwidth, numpy_name)
        self.signed = name.startswith("i")
        self.min = -(1 << bitwidth - 1) if self.signed else 0
        self.max = self.min + (1 << bitwidth) - 1

    @property
    def wide(self) -> Scalar:
        return i32

    def encode(self, x: Any) -> Any:
        whole = x.astype(np.int32)
        return self.decode(whole) if self is i6 else whole & (1 << self.bitwidth) - 1  # NumPy reads an i6 as an int8

    def decode(self, codes: Any) -> Any:
        spare = 32 - self.bitwidth
        return codes << spare >> spare if self.signed else codes & self.max

    def wrap(self, number: Any) -> int:
        return Integer.wrap(self, number)


def _finite(exponent_bits: int, fraction_bits: int, **more: Any) -> Format:
    return Format(exponent_bits, fraction_bits, has_infinity=False, saturates=True, **more)


bf16 = NarrowFloat("bf16", 16, "bfloat16", Format(8, 7))
tf32 = NarrowFloat("tf32", 32, "float32", Format(8, 10, padding_bits=13))
f8e4m3 = NarrowFloat("f8e4m3", 8, "float8_e4m3fn", _finite(4, 3))
f8e5m2 = NarrowFloat("f8e5m2", 8, "float8_e5m2", Format(5, 2, saturates=True))
f8ue4m3 = NarrowFloat("f8ue4m3", 8, "float8_e4m3fn", _finite(4, 3, signed=False))
f8e8m0 = NarrowFloat(
    "f8e8m0", 8, "float8_e8m0fnu", _finite(8, 0, signed=False, roundings=("up", "down", "toward_zero"))
)
f6e3m2 = NarrowFloat("f6e3m2", 6, "float6_e3m2fn", _finite(3, 2, has_nan=False))
f6e2m3 = NarrowFloat("f6e2m3", 6, "float6_e2m3fn", _finite(2, 3, has_nan=False))
f4e2m1 = NarrowFloat("f4e2m1", 4, "float4_e2m1fn", _finite(2, 1, has_nan=False))
i2, i4, i6 = NarrowInteger("i2", 2, "int2"), NarrowInteger("i4", 4, "int4"), NarrowInteger("i6", 6, "int8")
u2, u4, u6 = NarrowInteger("u2", 2, "uint2"), NarrowInteger("u4", 4, "uint4"), NarrowInteger("u6", 6, "uint8")

# Those that have a dtype of their own in ml_dtypes.
BY_NUMPY_NAME: dict[str, Narrow] = {
    dtype.numpy_name: dtype for dtype in (bf16, f8e4m3, f8e5m2, f8e8m0, f6e3m2, f6e2m3, f4e2m1, i2, i4, u2, u4)
}


def format_of(dtype: Scalar) -> Format | None:
    """That of a float narrower than f32."""
    return dtype.format if isinstance(dtype, NarrowFloat) else encodings.HALF if dtype is f16 else None


def unsigned_like(dtype: Scalar) -> Integer:
    """The type that holds just the bits of `dtype`."""
    return {2: u2, 4: u4, 6: u6}.get(dtype.bitwidth) or integer(dtype.bitwidth, signed=False)


def ordinary(cells: Cells) -> Cells:
    """The same numbers in one of NumPy's own dtypes."""
    dtype = BY_NUMPY_NAME.get(cells.dtype.type.__name__)
    return cells if dtype is None else cells.astype(dtype.wide.numpy)


def cast_cells(cells: Cells, dtype: Scalar) -> Cells:
    """An array converted as by `cast`, where ml_dtypes has other rules. It is not copied if it has that dtype."""
    with np.errstate(all="ignore"):
        if not isinstance(dtype, Narrow) or BY_NUMPY_NAME.get(cells.dtype.type.__name__) is dtype:
            return (cells if cells.dtype == dtype.numpy else ordinary(cells)).astype(dtype.numpy, copy=False)
        return from_codes(dtype.encode(ordinary(cells).reshape(-1)), dtype).reshape(cells.shape)


def from_codes(codes: Cells, dtype: Scalar) -> Cells:
    """The array of `dtype` that has these bits."""
    return codes.astype(f"u{dtype.nbytes}").view(dtype.numpy)
