import pytest

import lanewise as lw


def test_builders_give_their_entries():
    @lw.kernel
    def build(x: lw.f32, i: lw.i32) -> lw.types.matrix(6, 2, lw.f32):
        v = lw.Vector([x, 2 * x])
        rows = [
            lw.Vector.zero(float, 2) + lw.Vector.one(lw.i32, 2),
            lw.Vector.unit(2, i) - lw.Vector.unit(2, 0, lw.f32),
            (lw.Matrix.one(float, 2, 2) + lw.Matrix.zero(int, 2, 2) + lw.Matrix.identity(float, 2)) @ v,
            lw.Matrix.diag(2, x) @ v + lw.Matrix.diag(2, 1) @ v,
            lw.Matrix.cols([v, [5, 7]])[0, :],
            lw.zero(v) + lw.one(i),
        ]
        return lw.Matrix.rows(rows)

    assert build(3.0, 1).to_list() == [[1, 1], [-1, 1], [12, 15], [12, 24], [3, 5], [1, 1]]


def test_builders_give_their_dtypes():
    @lw.kernel
    def check(x: lw.f64, n: lw.u8) -> lw.i32:
        lw.static_assert(lw.Matrix.zero(lw.f64, 2, 3).dtype == lw.f64)
        lw.static_assert(lw.Matrix.identity(lw.u8, 2).dtype == lw.u8)
        lw.static_assert(lw.Vector.unit(3, n).dtype == lw.i32)
        lw.static_assert(lw.Matrix.diag(2, n).dtype == lw.u8)
        lw.static_assert(lw.Matrix.diag(2, 1.0).dtype == lw.f32)
        lw.static_assert(lw.Matrix.rows([[x, n], [1, 2]]).dtype == lw.f64)
        lw.static_assert(lw.one(lw.Vector([n, n])).dtype == lw.u8)
        return lw.Matrix.zero(lw.f64, 2, 3).m

    assert check(1.0, 1) == 3


def test_zero_and_one_in_host_scope():
    v = lw.Vector([2.0, float("inf")])
    assert (lw.zero(v).to_list(), lw.one(v).to_list(), lw.one(2.5)) == ([0, 0], [1, 1], 1.0)
    assert v[0] == 2


def test_unit_checks_its_index():
    @lw.kernel
    def unit(i: lw.i32) -> lw.i32:
        return lw.Vector.unit(3, i).sum()

    with pytest.raises(IndexError):
        unit(3)


def test_an_extent_must_be_static():
    @lw.kernel
    def zeros(n: lw.i32):
        lw.Vector.zero(lw.f32, n)

    with pytest.raises(lw.QuadrantsTypeError, match="must be static"):
        zeros(3)


def test_literals_keep_their_digits():
    @lw.kernel
    def scale(x: lw.f64) -> lw.types.matrix(2, 2, lw.f64):
        return x * lw.Matrix.diag(2, 0.1) + x * lw.Matrix.cols([[0, 0.2], [0.3, 0]])

    assert scale(1.0).to_list() == [[0.1, 0.3], [0.2, 0.1]]
