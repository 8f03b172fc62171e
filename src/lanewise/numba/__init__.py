"""Numba's spelling of the language: `from lanewise.numba import cuda, extending, types`."""

from lanewise import extending, types
from lanewise.numba import cuda
from lanewise.types import (
    boolean,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    intp,
    uint8,
    uint16,
    uint32,
    uint64,
    uintp,
    void,
)

__all__ = [
    "boolean", "cuda", "extending", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "intp", "types",
    "uint8", "uint16", "uint32", "uint64", "uintp", "void",
]  # fmt: skip
