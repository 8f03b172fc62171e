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
