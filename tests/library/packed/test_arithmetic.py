import itertools
import math
import operator
import re
from fractions import Fraction

import numpy as np
import pytest

import lanewise as lw
from tests.library.packed.oracles import FLOATS, UNSIGNED, assert_same, ladder, rounded, rounded_fraction

Tensor = lw.types.ndarray()
SPECIAL = [0.0, -0.0, 1.0, -1.5, math.inf, -math.inf, math.nan]


def tensor_of(element, cells):
    tensor = lw.ndarray(element, len(cells))
    tensor.from_numpy(cells)
    return tensor


def operands(dtype, count):
    """Three columns: all triples of special numbers, then random ones whose sizes are close or far apart."""
    rng, steps = np.random.default_rng(0), ladder(dtype)[:-1]
    special = np.array(list(itertools.product([*SPECIAL, steps[1], steps[-1]], repeat=3))).T
    spread = len(steps) // 16
    middle = np.searchsorted(steps, 1) + rng.integers(-spread, spread + 1, (3, count))
    codes = np.concatenate([middle, rng.integers(0, len(steps), (3, count))], axis=1)
    columns = np.concatenate([special, steps[codes] * rng.choice([-1, 1], codes.shape)], axis=1)
    return lw.convert(columns, dtype, saturate=False)


@lw.kernel
def everything(a: Tensor, b: Tensor, c: Tensor, out: Tensor):
    for i in a:
        x, y, z = a[i], b[i], c[i]
        results = x + y, x - y, x * y, x / y, lw.multiply_add(x, y, z), lw.multiply_add_relu0(x, y, z), -x, abs(x)
        extremes = lw.maximum(x, y), lw.minimum(x, y), lw.maximum(x, y, propagate_nan=True), lw.minimum(x, y, True)
        for k, result in lw.static(
            enumerate([*results, *extremes, lw.reciprocal_approximate(x), lw.inverse_square_root(x)])
        ):
            out[k, i] = result


def exactly(function, dtype, *columns):
    """`function` on rationals, rounded once. Floats give the results that are zero or not finite."""
    with np.errstate(all="ignore"):
        floats = function(*columns)
    expected = rounded(floats, dtype)
    for i in np.flatnonzero(np.isfinite(floats) & (floats != 0) & np.isfinite(columns).all(axis=0)):
        expected[i] = rounded_fraction(function(*(Fraction(column[i]) for column in columns)), dtype)
    return expected


def ordered(pick, x, y):
    key = lambda number: (number, math.copysign(1, number))  # noqa: E731
    return np.array([q if p != p else p if q != q else pick(p, q, key=key) for p, q in zip(x, y, strict=True)])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_round_once_and_keep_special_numbers(dtype):
    cells = operands(dtype, 150)
    out = lw.ndarray(dtype, (14, cells.shape[1]))
    everything(*(tensor_of(dtype, column) for column in cells), out)
    x, y, z = cells.astype(np.float64)
    fused, any_nan = exactly(lambda a, b, c: a * b + c, dtype, x, y, z), np.isnan(x) | np.isnan(y)
    with np.errstate(all="ignore"):
        expected = [rounded(f(x, y), dtype) for f in (operator.add, operator.sub, operator.mul, operator.truediv)]
        expected += [fused, np.where(fused <= 0, 0, fused), x if dtype in UNSIGNED else -x, abs(x)]
        extremes = [ordered(max, x, y), ordered(min, x, y)]
        expected += [*extremes, *(np.where(any_nan, np.nan, extreme) for extreme in extremes), rounded(1 / x, dtype)]
        expected.append(rounded((1 / np.sqrt(x.astype(np.float32))).astype(np.float64), dtype))
    for actual, wanted in zip(out.to_numpy(), expected, strict=True):
        assert_same(actual, wanted, np.transpose([x, y, z]))


@lw.kernel
def fused(a: Tensor, b: Tensor, c: Tensor, out: Tensor):
    for i in a:
        out[i] = lw.multiply_add_relu0(a[i], b[i], c[i])


@pytest.mark.parametrize("dtype", [lw.f16, lw.bf16, lw.tf32], ids=str)
def test_a_tiny_addend_decides_a_product_on_a_midpoint(dtype):
    steps = ladder(dtype)
    odd = steps[np.searchsorted(steps, 1024) + 1 :: 2][:8]
    x, y, z = np.array([(a, 1.5, c) for a in odd for c in (-steps[1], 0, steps[1])]).T
    out = lw.ndarray(dtype, len(x))
    fused(*(tensor_of(dtype, column) for column in (x, y, z)), out)
    expected = exactly(lambda a, b, c: a * b + c, dtype, x, y, z)
    assert (expected[0::3] < expected[2::3]).all()
    assert_same(out.to_numpy(), expected)
    assert_same(lw.multiply_add(*(lw.Array[dtype, len(x)](column) for column in (x, y, z))).to_numpy(), expected)


@pytest.mark.parametrize("n", [1, 4])
@pytest.mark.parametrize("dtype", [lw.f16, lw.bf16, lw.f8e5m2], ids=str)
def test_fused_sums_agree_with_f64_wherever_that_is_exact(dtype, n):
    """Exponents are close enough for 53 bits to hold each sum, and too far apart for 24."""
    rng, steps = np.random.default_rng(0), ladder(dtype)
    steps = steps[(steps >= 2.0**-7) & (steps <= 2.0**7)]
    x, y, z = rng.choice(steps, (3, 50_000, n)) * rng.choice([-1, 1], (3, 50_000, n))
    z = rounded(z * 2.0 ** rng.integers(-9, 1, z.shape), dtype)
    out = lw.ndarray(lw.Array[dtype, n], len(x))
    fused(*(tensor_of(out.dtype, column) for column in (x, y, z)), out)
    expected = rounded(x * y + z, dtype)
    assert_same(out.to_numpy(), np.where(expected <= 0, 0, expected))


@pytest.mark.parametrize(
    ("dtype", "n"), [(lw.f16, 1), (lw.f16, 17), (lw.bf16, 8), (lw.f8e5m2, 3), (lw.f4e2m1, 16), (lw.tf32, 3)], ids=str
)
def test_arrays_compute_as_their_elements_do_in_every_position(dtype, n):
    cells = operands(dtype, 20)
    rows = np.stack([np.roll(cells, shift, axis=1) for shift in range(n)], axis=-1)
    Array, single = lw.Array[dtype, n], lw.ndarray(dtype, cells.shape[1])
    tensors, out = [tensor_of(Array, column) for column in rows], lw.ndarray(Array, cells.shape[1])
    fused(*(tensor_of(dtype, column) for column in cells), single)
    fused(*tensors, out)
    assert_same(out.to_numpy(), np.stack([np.roll(single.to_numpy(), shift) for shift in range(n)], axis=-1))
    for i in range(0, cells.shape[1], 4 * n + 7):
        assert_same(lw.multiply_add_relu0(*(tensor[i] for tensor in tensors)).to_numpy(), out[i].to_numpy())


def on_integers(a, b):
    return (
        a + b,
        a - b,
        a * b,
        lw.divides(a, b),
        -a,
        abs(a),
        lw.maximum(a, b),
        lw.minimum(1, b),
        lw.multiply_add_relu0(a, b, a),
    )


@pytest.mark.parametrize("dtype", [lw.i2, lw.u4, lw.i6, lw.i8, lw.u64], ids=str)
def test_integers_wrap_and_division_truncates(dtype):
    Array, compute = lw.Array[dtype, 3], lw.func(on_integers)

    @lw.kernel
    def run(a: Array, b: Array) -> (Array,) * 9:
        return compute(a, b)

    a, b = [dtype.min, dtype.max, dtype.wrap(-3)], [dtype.wrap(-1), dtype.max, dtype.wrap(2)]
    expected = [
        [
            dtype.wrap(n)
            for n in (
                x + y,
                x - y,
                x * y,
                int(Fraction(x, y)),
                -x,
                abs(x),
                max(x, y),
                min(1, y),
                max(dtype.wrap(x * y + x), 0),
            )
        ]
        for x, y in zip(a, b, strict=True)
    ]
    for function in run, on_integers:
        assert list(map(list, zip(*function(Array(a), Array(b)), strict=True))) == expected
        with pytest.raises(ZeroDivisionError):
            function(Array(a), Array(1, 0, 1))


def with_scalars(a, s):
    return (
        2 - a,
        a / 4.0,
        lw.plus(s, a),
        lw.minus(a, s),
        lw.multiplies(0.1, a),
        lw.multiply_add(s, 2, a),
        lw.negate(a) * s,
    )


def test_a_scalar_stands_anywhere_and_literals_take_the_element_type():
    Array, compute = lw.Array[lw.f16, 3], lw.func(with_scalars)

    @lw.kernel
    def run(a: Array, s: lw.f16) -> (Array,) * 7:
        return compute(a, s)

    a, s = np.array([1, -3, 7], np.float16), np.float16(1.5)
    for function in run, with_scalars:
        assert_same(
            [x.to_numpy() for x in function(Array(a), 1.5)], [2 - a, a / 4, s + a, a - s, 0.1 * a, s * 2 + a, -a * s]
        )


@pytest.mark.parametrize("other", [lw.Array[lw.bf16, 4], lw.Array[lw.f16, 3], lw.Array[lw.i8, 8], lw.f32], ids=str)
def test_mixed_operands_are_refused_by_name(other):
    @lw.kernel
    def add(a: lw.Array[lw.f16, 4], b: other):
        a + b

    with pytest.raises(lw.KernelTypeError, match=re.escape(f"Array[f16, 4] and {other}")):
        add(1, 1)


@pytest.mark.parametrize("literal", [0.5, 8])
def test_a_literal_that_the_integers_cannot_hold_is_refused(literal):
    @lw.kernel
    def scale(a: lw.Array[lw.i4, 2]):
        a * literal

    for function in scale, lambda a: a * literal:
        with pytest.raises(lw.KernelTypeError, match="i4 cannot hold it"):
            function(lw.Array[lw.i4, 2]())


def test_narrow_scalars_widen_beside_any_other_type():
    @lw.kernel
    def mix(x: lw.f4e2m1, y: lw.bf16, h: lw.f16, n: lw.i4) -> (lw.f32,) * 8:
        return x * x, x * 2, x < 7, y + h, n * n, n + lw.u4(15), abs(n), lw.exp(y)

    assert mix(6, 1, 2**-10, -8) == (6, 12, 1, 1 + 2**-10, 64, 7, 8, 2.71875)


@pytest.mark.parametrize("model", ["x86-64-v2", "x86-64-v3"])
@pytest.mark.parametrize("dtype", [lw.f16, lw.bf16, lw.f8e4m3], ids=str)
def test_the_code_is_whole_registers_without_calls(dtype, model):
    @lw.kernel
    def scale(a: Tensor):
        for i in a:
            a[i] = lw.multiply_add(a[i], 3, 1) if lw.static(model == "x86-64-v3") else a[i] * 3

    lw.init(arch=lw.cpu, cpu_model=model)
    text = scale.inspect(lw.ndarray(lw.Array[dtype, 4], 64), stage="asm")
    loop = max(text.split("\n.LBB"), key=lambda block: block.count("ps\t"))
    assert not re.search(r"__trunc|__extend|fmaf", text)
    assert re.search(r"(mul|madd\d+)ps", loop)
    assert not re.search(r"call|ss\t%|pextr", loop)
    assert ("vcvtps2ph" in text) is (dtype is lw.f16 and model == "x86-64-v3")


def test_the_ordinary_functions_treat_an_array_on_the_host_as_a_kernel_does():
    Nibbles = lw.Array[lw.i4, 3]

    @lw.kernel
    def clamped(a: Nibbles) -> Nibbles:
        return lw.min(lw.max(a, 0), 5, 3)

    a = Nibbles(-8, 2, 7)
    assert lw.min(lw.max(a, 0), 5, 3) == clamped(a) == Nibbles(0, 2, 3)
    with pytest.raises(TypeError, match=r"not an Array: use its `to_vector\(\)`"):
        lw.sqrt(lw.make_array(4.0))
