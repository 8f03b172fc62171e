"""Templates, static branches, compile-time recursion, and kernels made by closures."""

import math

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu)

COEFFICIENTS = np.array([0.5, -1.25, 2.0, 0.75])
GAINS = {"low": 2, "high": 5}


@lw.func
def chebyshev(n: lw.template(), x):
    if lw.static(n == 0):
        return lw.one(x)
    elif lw.static(n == 1):
        return x
    else:
        return 2 * x * chebyshev(n - 1, x) - chebyshev(n - 2, x)


@lw.func
def determinant(m):
    if lw.static(m.n == 1):
        return m[0, 0]
    total = 0.0
    for skipped in lw.static(range(m.n)):
        minor = lw.Matrix([[m[i, j] for j in range(m.n) if j != skipped] for i in range(1, m.n)])
        total += (-1) ** skipped * m[0, skipped] * determinant(minor)
    return total


@lw.kernel
def series(out: lw.template()):
    lw.static_assert(len(out.shape) == 1, "a series needs one axis")
    for i in out:
        x = i / out.shape[0]
        for order, weight in lw.static(zip(range(0, 8, 2), COEFFICIENTS, strict=True)):
            out[i] += weight * chebyshev(order, x) / math.sqrt(2)


@lw.kernel
def determinants(m: lw.types.matrix(4, 4, lw.f32)) -> lw.math.vec2:
    return lw.math.vec2(determinant(m), m.determinant())


for name, out in {"scalars": lw.field(lw.f32, 19), "vectors": lw.Vector.field(2, lw.f32, 5)}.items():
    series(out)
    record(f"series of {name}", out)
record("determinants", determinants(lw.Matrix(np.random.default_rng(6).random((4, 4)).tolist())).to_list())


@lw.kernel
def transform(x: lw.template(), mode: lw.template(), window: lw.template(), mask: lw.template()):
    for index in lw.grouped(x):
        if lw.static(mode in GAINS):
            x[index] = (index.sum() + 1) * GAINS[mode]
        elif lw.static(mode == "transposed"):
            x[index] = 10 * index[1] + index[0]
        if lw.static(window is not None):
            x[index] = lw.math.clamp(x[index], *window)
        if lw.static(mask is not None):
            x[index] = x[index] * mask[index]


line, plane, stripes = lw.field(lw.f32, 9), lw.field(lw.f32, (3, 4)), lw.field(lw.i8, 9)
stripes.from_numpy(np.arange(9) % 3 - 1)
cases = [(line, "low", None, None), (line, "high", (7, 30), stripes), (plane, "transposed", (1, 21), None)]
for number, case in enumerate(cases):
    transform(*case)
    record(f"transform {number}", case[0])


def make_reduction(combine, start, dtype, unrolled):
    @lw.kernel
    def reduce_rows(table: lw.types.ndarray(ndim=2), out: lw.types.ndarray(dtype, 1)):
        for row in out:
            result = lw.cast(start, dtype)
            for column in lw.static(range(5)) if lw.static(unrolled) else range(5):
                result = combine(result, lw.cast(table[row, column], dtype))
            out[row] = result

    return reduce_rows


@lw.func
def shift_in(digits, digit):
    return digits * 10 + digit


table = np.random.default_rng(7).integers(0, 10, (13, 5), np.int16)
reductions = {"largest": (lw.max, -1, lw.f32, True), "decimal": (shift_in, 0, lw.i64, False)}
for name, (combine, start, dtype, unrolled) in reductions.items():
    out = lw.ndarray(dtype, 13)
    make_reduction(combine, start, dtype, unrolled)(table, out)
    record(name, out)


@lw.func
def order_pair(a: lw.template(), b: lw.template()):
    if a > b:
        a, b = b, a


@lw.func
def doubled_copy(a):
    a *= 2
    return a


@lw.kernel
def references(x: int, y: int, z: int) -> tuple[int, int, int, int]:
    values = [x, y, z]
    for first in lw.static((0, 1, 0)):
        order_pair(values[first], values[first + 1])
    order_pair(line[8], line[0])
    total = doubled_copy(values[0])
    for k in lw.static(range(10, 0, -3)):
        if lw.static(k == 7):
            continue
        if lw.static(k < 2):
            break
        total += k
    return values[0], values[1], values[2], total


record("references", references(9, -2, 4))
record("line", line)
