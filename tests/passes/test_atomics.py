import numpy as np
import pytest

import lanewise as lw
from tests.passes.listing import Integers, integers


def test_sum_into_an_f16_is_accurate():
    @lw.kernel
    def total(x: lw.types.NDArray[lw.f16, 1]) -> lw.f32:
        s = lw.f16(0.0)
        for i in x:
            s += x[i]
        return s

    assert total(np.full(30_000, 0.1, np.float16)) == pytest.approx(3000, rel=1e-3)


def test_reduction_that_never_happens_does_not_touch_its_cell():
    @lw.kernel
    def count_negative(x: Integers, out: Integers, at: lw.i32):
        for i in x:
            if x[i] < 0:
                out[at] += 1

    out = integers(2)
    count_negative(integers(100), out, 2**30)
    count_negative(integers(100) - 7, out, 1)
    assert out.tolist() == [0, 8]
