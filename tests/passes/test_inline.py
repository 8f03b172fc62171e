import math

import pytest

import lanewise as lw
from tests.passes.listing import ops_in


def test_rare_slow_path_has_one_copy_however_often_it_is_called():
    @lw.kernel
    def once(x: lw.f64) -> lw.f64:
        return lw.sin(x)

    @lw.kernel
    def thrice(x: lw.f64) -> lw.f64:
        return lw.sin(x) + lw.sin(2 * x) + lw.sin(4 * x)

    one, three = ops_in(once, 0.0), ops_in(thrice, 0.0)
    assert (one["lw.pure_call"], three["lw.pure_call"]) == (1, 3)
    assert one["func.func"] == three["func.func"] == 2
    assert thrice(1e200) == pytest.approx(sum(math.sin(k * 1e200) for k in (1, 2, 4)), rel=1e-14)
