import numpy as np
import pytest

import lanewise as lw


def test_rows_of_a_flat_loop_are_contiguous():
    x = lw.field(lw.i32, (30, 40))

    @lw.kernel
    def number():
        for p in range(30 * 40):
            x[p // 40, p % 40] += p

    number()
    assert (x.to_numpy().ravel() == np.arange(1200)).all()
    assert len(number.inspect(stage="report").splitlines()) == 1


@pytest.mark.parametrize(
    ("count", "plane", "row"),
    [(960, 240, 40), (961, 240, 40), (960, 250, 40), (96, 12, 3), (960, -240, -40), (0, 8, 8)],
)
def test_any_divisors_give_pythons_answer(count, plane, row):
    @lw.kernel
    def split(out: lw.types.NDArray[lw.math.ivec3, 1], plane: lw.i32, row: lw.i32):
        for p in range(out.shape[0]):
            rest = p % plane
            out[p] = [p // plane, rest // row, rest % row]

    out, p = np.zeros((count, 3), np.int32), np.arange(count)
    split(out, plane, row)
    assert (out == np.stack([p // plane, p % plane // row, p % plane % row], axis=1)).all()
