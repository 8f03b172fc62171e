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


@pytest.mark.parametrize("dtype", [lw.i32, lw.bf16])
@pytest.mark.parametrize("layout", [lw.Layout.AOS, lw.Layout.SOA])
def test_updates_of_whole_structs_lose_nothing(dtype, layout):
    @lw.dataclass
    class Tally:
        last: dtype
        count: lw.i32

        @lw.func
        def __add__(self, count):
            return Tally(1, self.count + count)

    tallies = Tally.field(shape=300, layout=layout)

    @lw.func
    def count_in(j):
        tallies[j] += 1

    @lw.kernel
    def scatter(n: int) -> int:
        total = Tally(0, 0)
        for i, j in lw.ndrange(n, 3):
            count_in(i % 2 + j)
        for _ in range(n):
            total += 2
        return total.count

    @lw.kernel
    def each():
        for i in tallies:
            count_in(i)

    assert scatter(100_000) == 200_000
    each()
    assert tallies.count.to_numpy()[:5].tolist() == [50_001, 100_001, 100_001, 50_001, 1]
    assert "parallel loop" in each.inspect(stage="report")


def test_matrix_products_in_place_lose_nothing():
    shears = lw.Matrix.field(2, 2, lw.i32, 2)

    @lw.kernel
    def shear(n: int):
        for i in shears:
            shears[i] = lw.Matrix.identity(lw.i32, 2)
        for i in range(n):
            shears[i % 2] @= lw.Matrix([[1, 1], [0, 1]])

    shear(100_000)
    assert shears.to_numpy().tolist() == [[[1, 50_000], [0, 1]]] * 2
