import numpy as np
import pytest

import lanewise as lw
from examples import block_scaling, int4_matvec


def test_the_4_bit_product_is_that_of_the_dequantised_matrix():
    rng = np.random.default_rng(0)
    matrix, x = rng.standard_normal((37, 96), np.float32), rng.standard_normal(96, np.float32)
    matrix[3] = 0
    groups, scales = int4_matvec.quantised(matrix)
    steps = scales.to_numpy(np.float64)[..., None]
    restored = groups.to_numpy(np.float64) * steps
    assert (abs(restored - matrix.reshape(restored.shape)) <= 0.501 * steps).all()
    y = np.empty(37, np.float32)
    int4_matvec.matvec(groups, scales, x, y)
    assert np.allclose(y, restored.reshape(matrix.shape) @ x, atol=1e-4)


@pytest.mark.parametrize(("dtype", "largest"), [(lw.f8e4m3, 448), (lw.f4e2m1, 6)], ids=str)
def test_block_scaling_agrees_with_ml_dtypes(dtype, largest):
    rng = np.random.default_rng(0)
    values = (rng.standard_normal((19, 32)) * 10 ** rng.uniform(-9, 9, (19, 1))).astype(np.float32)
    scales = 2 ** np.ceil(np.log2(abs(values).max(axis=1, keepdims=True).astype(np.float64) / largest))
    restored = np.empty_like(values)
    block_scaling.dequantise(*block_scaling.quantised(values, dtype), restored)
    assert np.array_equal(restored, (values / scales).astype(dtype.numpy).astype(np.float64) * scales)
