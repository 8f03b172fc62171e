import functools

import numpy as np
import pytest

import lanewise as lw

SIZES_AND_DTYPES = [(n, dtype) for n in (2, 3) for dtype in (np.float32, np.float64)]
TOLERANCE = 16  # in units of the machine epsilon, and relative to the largest entry


def rotations(rng, count, n):
    q = np.linalg.qr(rng.normal(size=(count, n, n))).Q
    q[..., 0] *= np.linalg.det(q)[:, None]
    return q


@functools.cache
def matrices(n, dtype, count=2000):
    """Every mix of zero, tiny, repeated, nearly repeated and negative singular values, at every scale."""
    rng = np.random.default_rng(n)
    values = rng.choice([0, 1e-30, 1e-12, 1e-7, 1e-3, 0.5, 1 - 1e-13, 1 - 1e-6, 1, 1, 1, -1, -0.5], (count, 1, n))
    limits = np.finfo(dtype)
    scales = np.exp2(rng.uniform(limits.minexp - 10, limits.maxexp - 4, (count, 1, 1)))
    turned = rotations(rng, count, n) * values @ rotations(rng, count, n)
    families = [
        rng.normal(size=(count, n, n)),
        rng.integers(-1, 2, (count, n, n)),
        np.eye(n) * values,
        np.eye(n) + rng.normal(size=(count, n, n)) * 10 ** rng.uniform(-25, 0, (count, 1, 1)),
        rng.normal(size=(count, n, n)) * 10 ** rng.uniform(-25, 0, (count, n, n)),
        turned,
        turned * np.exp2(rng.uniform(-14, 14, (count, 1, 1))),
        turned * scales,
    ]
    return rng.permutation(np.concatenate(families).astype(dtype))


MATRICES = lw.types.ndarray(element_dim=2)


@lw.kernel
def svd_kernel(a: MATRICES, u: MATRICES, s: MATRICES, v: MATRICES):
    for i in a:
        u[i], s[i], v[i] = lw.svd(a[i])


@lw.kernel
def polar_kernel(a: MATRICES, r: MATRICES, s: MATRICES):
    for i in a:
        r[i], s[i] = lw.polar_decompose(a[i])


def factors(kernel, a, count):
    results = [np.empty_like(a) for _ in range(count)]
    kernel(a, *results)
    return [result.astype(np.float64) for result in results]


def error_unit(a):
    """The tolerance for each matrix. Subnormal results have only so many digits."""
    limits = np.finfo(a.dtype)
    return TOLERANCE * float(limits.eps) * np.maximum(abs(a).max(axis=(1, 2)), limits.smallest_normal).astype(float)


def assert_matches(actual, expected, tolerance):
    assert (abs(actual - expected).reshape(len(actual), -1).max(axis=1) <= tolerance).all()


def assert_orthogonal(q, dtype):
    assert_matches(q.mT @ q, np.eye(q.shape[-1]), TOLERANCE * np.finfo(dtype).eps)


@pytest.mark.parametrize(("n", "dtype"), SIZES_AND_DTYPES)
def test_svd_of_hard_matrices(n, dtype):
    a = matrices(n, dtype)
    u, s, v = factors(svd_kernel, a, 3)
    values = np.diagonal(s, axis1=1, axis2=2)
    assert_matches(u @ s @ v.mT, a, error_unit(a))
    assert_orthogonal(u, dtype)
    assert_orthogonal(v, dtype)
    assert np.array_equal(s, values[:, None] * np.eye(n))
    assert (values[:, :-1] >= abs(values[:, 1:])).all()
    assert (np.linalg.det(v) > 0).all()
    assert (values >= 0).all() if n == 2 else (np.linalg.det(u) > 0).all()


@pytest.mark.parametrize(("n", "dtype"), SIZES_AND_DTYPES)
def test_polar_decomposition_of_hard_matrices(n, dtype):
    a = matrices(n, dtype)
    r, s = factors(polar_kernel, a, 2)
    assert_matches(r @ s, a, error_unit(a))
    assert_orthogonal(r, dtype)
    assert np.array_equal(s, s.mT)
    eigenvalues = np.linalg.eigvalsh(s)
    if n == 2:
        assert (eigenvalues[:, 0] >= -error_unit(a)).all()
    else:
        assert (eigenvalues[:, 0] + eigenvalues[:, 1] >= -error_unit(a)).all()
        assert (np.linalg.det(r) > 0).all()


@pytest.mark.parametrize(("n", "dtype"), SIZES_AND_DTYPES)
def test_a_body_at_rest_decomposes_exactly(n, dtype):
    a = np.array([np.eye(n), np.zeros((n, n))], dtype)
    u, s, v = factors(svd_kernel, a, 3)
    assert np.array_equal(s, a)
    assert (u == np.eye(n)).all()
    assert (v == np.eye(n)).all()
    r, s = factors(polar_kernel, a, 2)
    assert np.array_equal(s, a)
    assert (r == np.eye(n)).all()


@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_entries_that_are_not_finite_show_in_every_singular_value(n, bad):
    a = np.where(np.eye(n * n).reshape(-1, n, n), bad, 0).astype(np.float32)
    _, s, _ = factors(svd_kernel, a, 3)
    assert np.isnan(np.diagonal(s, axis1=1, axis2=2)).all()


def test_dt_sets_the_precision():
    @lw.kernel
    def largest(n: lw.i32) -> lw.types.vector(2, lw.f64):
        a = lw.Matrix([[n, 1], [0, n]])
        return lw.Vector([lw.svd(a)[1][0, 0], lw.svd(a, lw.f64)[1][0, 0]])

    single, double = largest(1)
    assert single == np.float32(single) == pytest.approx(double)
    assert double == pytest.approx((1 + 5**0.5) / 2, rel=1e-15)


def test_other_sizes_are_refused():
    @lw.kernel
    def too_large():
        lw.svd(lw.Matrix.identity(lw.f32, 4))

    with pytest.raises(lw.QuadrantsTypeError, match="2 x 2 or 3 x 3"):
        too_large()
    with pytest.raises(TypeError, match="in a kernel"):
        lw.svd(lw.Matrix.identity(lw.f32, 2))
