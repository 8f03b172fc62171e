"""Integer arithmetic, promotion, casts and rounding, over every scalar type."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu, fast_math=False)

INTEGERS = {
    np.int8: lw.i8,
    np.int16: lw.int16,
    np.int32: lw.types.i32,
    np.int64: lw.i64,
    np.uint8: lw.uint8,
    np.uint16: lw.u16,
    np.uint32: lw.u32,
    np.uint64: lw.u64,
}
COUNT = 35
rng = np.random.default_rng(8)
array = lw.types.ndarray()


@lw.kernel
def integer_operators(left: array, right: array, out: array):
    for i in left:
        a, b = left[i], right[i]
        wide = a + 1  # at least 32 bits: Quadrants cannot divide, or take the minimum of, two 8-bit integers
        arithmetic = [a + b, a - b, a * b, wide // b, wide % b, -a, wide, i**7]
        bitwise = [a & b, a | b, a ^ b, ~a, a << (i % 7), a >> (i % 7), min(wide, b), max(wide, b)]
        logical = [a < b, a <= b, a >= b, a == b, a != b, not a, a and b, a or b]
        for row, results in lw.static(enumerate([arithmetic, bitwise, logical])):
            for column, result in lw.static(enumerate(results)):
                out[i, row, column] = lw.cast(result, lw.i64)


def random_integers(dtype):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, COUNT, dtype) >> (np.arange(COUNT) % 6).astype(dtype)


pairs = [(dtype, dtype) for dtype in INTEGERS] + [(np.int8, np.int32), (np.uint32, np.int64), (np.uint8, np.int16)]
for left, right in pairs:
    out = np.zeros((COUNT, 3, 8), np.int64)
    integer_operators(random_integers(left), random_integers(right) | right(1), out)
    record(f"{left.__name__} with {right.__name__}", out)


@lw.kernel
def convert(source: array, target: lw.template()):
    for i in target:
        target[i] = lw.cast(source[i], target.dtype)


wide, fractions = random_integers(np.int64), rng.uniform(0, 120, COUNT)
for name, dtype in INTEGERS.items():
    for label, source in {"wrapped": wide, "truncated": fractions}.items():
        target = lw.field(dtype, COUNT)
        convert(source, target)
        record(f"{label} to {name.__name__}", target)
for name, dtype in {"f16": lw.f16, "f32": lw.float32, "f64": lw.float64}.items():
    target = lw.field(dtype, COUNT)
    convert(fractions.astype(np.float32), target)
    record(f"rounded to {name}", target, error=0)


@lw.kernel
def float_operators(values: array, out: array):
    for i in values:
        x = values[i]
        rounded = [lw.floor(x), lw.ceil(x), lw.round(x), lw.floor(x, lw.i32), lw.ceil(x, lw.i16), int(x), bool(int(x))]
        divided = [x // 0.75, x % 0.75, x % -2, i / 4, (i - 17) // 5, (i - 17) % -5, x**2, x**3.0, abs(x), 2.0**-i]
        for k, result in lw.static(enumerate(rounded)):
            out[i, k] = result
        for k, result in lw.static(enumerate(divided)):
            out[i, len(rounded) + k] = result


out = np.zeros((COUNT, 17))
float_operators(np.arange(COUNT, dtype=np.float32) / 4 - 4, out)
record("float operators", out, error=1e-7)


@lw.kernel
def quick_inverse_root(x: lw.f32) -> lw.f32:
    guess = lw.bit_cast(lw.u32(0x5F3759DF) - (lw.bit_cast(x, lw.u32) >> 1), lw.f32)
    return guess * (1.5 - 0.5 * x * guess * guess)


@lw.kernel
def fnv_hash(data: lw.types.NDArray[lw.u8, 1]) -> lw.u64:
    state = lw.u64(0xCBF29CE484222325)
    lw.loop_config(serialize=True)
    for i in range(data.shape[0]):
        state = (state ^ data[i]) * lw.u64(0x100000001B3)
    return state


@lw.kernel
def declared(x: lw.f32, small: lw.u8, half: lw.f16) -> tuple[lw.i32, lw.i32, lw.f64, lw.f32, lw.i32, bool]:
    narrow: lw.u8 = small + 200
    exact: lw.f64 = lw.f64(0.1) * small
    return narrow, small + 200, exact, half * half + x, (1 << 40) >> 38, x > 2**-1


record("inverse root", quick_inverse_root(7))
record("hash", fnv_hash(np.frombuffer(b"each iteration is a lane", np.uint8).copy()))
record("declared", dict(enumerate(declared(0.75, 100, 1.5))), error=1e-15)

lw.init(arch=lw.cpu, default_ip=lw.i64, default_fp=lw.f64)
factorials = lw.field(int, 21)


@lw.kernel
def tabulate() -> float:
    for n in factorials:
        product = 1
        for k in range(2, n + 1):
            product *= k
        factorials[n] = product
    return factorials[20] / 3_000_000_000


record("wide defaults", {"quotient": tabulate(), "factorials": factorials}, error=1e-15)
