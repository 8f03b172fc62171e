"""Packed arrays and controlled conversions. The first use of one of these names imports the package."""

from lanewise.library.packed import members
from lanewise.library.packed.arithmetic import (
    absolute_value,
    divides,
    inverse_square_root,
    maximum,
    minimum,
    minus,
    multiplies,
    multiply_add,
    multiply_add_relu0,
    negate,
    plus,
    reciprocal_approximate,
)
from lanewise.library.packed.converting import convert, make_array
from lanewise.tensors.packed import AlignedArray, Array
from lanewise.types.packed import sizeof_bits

__all__ = [
    "AlignedArray",
    "Array",
    "absolute_value",
    "convert",
    "divides",
    "inverse_square_root",
    "make_array",
    "maximum",
    "members",
    "minimum",
    "minus",
    "multiplies",
    "multiply_add",
    "multiply_add_relu0",
    "negate",
    "plus",
    "reciprocal_approximate",
    "sizeof_bits",
]
