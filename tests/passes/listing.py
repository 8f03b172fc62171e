"""What is left of a kernel after the passes."""

import re
from collections import Counter

import numpy as np

import lanewise as lw

Floats = lw.types.NDArray[lw.f32, 1]
Integers = lw.types.NDArray[lw.i32, 1]


def ops_in(kernel, *arguments):
    return Counter(re.findall(r'"(\w+\.[\w.]+)"\(', kernel.inspect(*arguments, stage="ir")))


def integers(count):
    return np.arange(count, dtype=np.int32)
