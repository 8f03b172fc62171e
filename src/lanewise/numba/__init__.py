"""Numba's spelling of the language: `from lanewise.numba import cuda, extending, types`."""

import sys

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

# As with `os.path`, this lets `from lanewise.numba.extending import overload` work.
sys.modules |= {f"{__name__}.extending": extending, f"{__name__}.types": types}

__all__ = [
    "boolean", "cuda", "extending", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "intp", "types",
    "uint8", "uint16", "uint32", "uint64", "uintp", "void",
]  # fmt: skip
