import numpy as np
import pytest

import lanewise as lw


@pytest.mark.parametrize("weight", [64, 128, 129, 300, -100])
def test_weighted_pixels_are_exact_on_both_sides_of_16_bits(weight):
    @lw.kernel
    def blend(a: lw.types.NDArray[lw.u8, 1], b: lw.types.NDArray[lw.u8, 1], out: lw.types.NDArray[lw.i32, 1]):
        for i in out:
            out[i] = max((weight * a[i] + weight * b[i] + 3) >> 2, -70) // 3

    a, b = np.indices((256, 256), np.uint8).reshape(2, -1)
    out = np.zeros(len(a), np.int32)
    blend(a, b, out)
    assert (out == np.maximum((weight * (a.astype(int) + b) + 3) >> 2, -70) // 3).all()
    if weight == 64:
        assert "i16" in blend.inspect(a, b, out, stage="ir")
