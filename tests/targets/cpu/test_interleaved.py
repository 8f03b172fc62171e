import re

import numpy as np
import pytest

import lanewise as lw


@pytest.mark.parametrize("components", [2, 3, 4])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_components_that_are_treated_alike(components, dtype):
    @lw.kernel
    def push(x: lw.types.ndarray(element_dim=1), v: lw.types.ndarray(element_dim=1), weights: lw.types.ndarray()):
        for i in x:
            v[i] += weights[i] * lw.Vector([k + 1 for k in range(components)])
            x[i] = max(x[i] - 2 * v[i], 0)

    x, v = np.random.default_rng(0).integers(-50, 50, (2, 203, components)).astype(dtype)
    weights = np.arange(203, dtype=dtype) % 5
    new_v = v + weights[:, None] * np.arange(1, components + 1)
    new_x = np.maximum(x - 2 * new_v, 0)
    push(x, v, weights)
    assert (v == new_v).all() and (x == new_x).all()


def test_whole_vectors_move_without_a_transpose():
    x, v = lw.Vector.field(3, lw.f32, 256), lw.Vector.field(3, lw.f32, 256)

    @lw.kernel
    def drift(dt: lw.f32):
        for i in x:
            x[i] += dt * v[i]

    lw.init(arch=lw.cpu, cpu_model="x86-64-v3")
    blocks = re.split(r"\n\.LBB\w+:", drift.inspect(0.1, stage="asm"))
    assert any("vfmadd" in block and not re.search("vunpck|vshuf|vperm", block) for block in blocks)


@lw.kernel
def product(a: lw.types.ndarray(), b: lw.types.ndarray(), scale: lw.f16, out: lw.types.ndarray()):
    for i in out:
        out[i] = a[i] * b[i] + scale


@pytest.mark.parametrize("length", [2, 3, 4, 6, 8, 16])
@pytest.mark.parametrize("lanes", [1, 2, None])
def test_halves_of_words_that_are_treated_alike(length, lanes):
    lw.init(arch=lw.cpu, cpu_lanes=lanes)
    halves = np.random.default_rng(0).integers(-30, 30, (3, 203, length)).astype(np.float16)
    a, b, out = (lw.ndarray(lw.Array[lw.f16, length], 203) for _ in halves)
    a.from_numpy(halves[0])
    b.from_numpy(halves[1])
    product(a, b, 3, out)
    assert (out.to_numpy() == halves[0] * halves[1] + 3).all()


@pytest.mark.parametrize("swaps", [False, True])
def test_halves_keep_their_places(swaps):
    @lw.kernel
    def divide(words: lw.types.ndarray(element_dim=1)):
        for i in words:
            for k in lw.static(range(4)):
                low, high = (lw.u32(lw.u16(half) // lw.u16(3)) for half in (words[i][k], words[i][k] >> 16))
                words[i][k] = high | low << 16 if lw.static(swaps) else low | high << 16

    halves = np.random.default_rng(0).integers(0, 1 << 16, (203, 4, 2), np.uint16)
    expected = (halves[..., ::-1] if swaps else halves) // 3
    divide(halves.view(np.uint32)[..., 0])
    assert (halves == expected).all()


def test_packed_halves_are_converted_as_they_lie():
    lw.init(arch=lw.cpu, cpu_model="x86-64-v3")
    a, b, out = (lw.ndarray(lw.Array[lw.f16, 8], 256) for _ in range(3))
    blocks = re.split(r"\n\.LBB\w+:", product.inspect(a, b, 3, out, stage="asm"))
    assert any("vcvtps2ph" in block and not re.search("unpck|vpack|vperm", block) for block in blocks)
