import numpy as np
import pytest

import lanewise as lw

COUNT = 21  # more than one vector of lanes, and not a multiple


def each(function, result_shape, *operands):
    """`function` of each pair of elements, whose axes are all but the first."""
    a, b = operands[0], operands[-1]
    first, second = (lw.types.ndarray(element_dim=x.ndim - 1) for x in (a, b))
    results = lw.types.ndarray(element_dim=len(result_shape))

    @lw.kernel
    def apply(a: first, b: second, result: results):
        for i in a:
            result[i] = function(a[i], b[i])

    result = np.empty((COUNT, *result_shape))
    apply(a, b, result)
    return result


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=(COUNT, *shape))


def integers(*shape):
    return np.random.default_rng(0).integers(-9, 10, (COUNT, *shape), np.int32)


@pytest.mark.parametrize(("left", "right"), [((2, 3), (3, 4)), ((2, 3), (3,)), ((3,), (3, 2)), ((4,), (4,))])
def test_products(left, right):
    @lw.func
    def product(a, b):
        return a @ b

    a, b = integers(*left), floats(*right)
    expected = np.array([x @ y for x, y in zip(a, b, strict=True)])
    assert np.allclose(each(product, expected.shape[1:], a, b), expected, rtol=1e-12)


def test_vector_methods():
    @lw.func
    def methods(a, b):
        scalars = lw.Vector([a.dot(b), a.xy.cross(b.xy), a.outer_product(b.xy)[2, 1]])
        return lw.Matrix.rows([scalars, a.cross(b), a.normalized(), a.normalized(0.5)])

    a, b = floats(3), floats(3, seed=1)
    norm = np.linalg.norm(a, axis=1, keepdims=True)
    scalars = np.stack([np.vecdot(a, b), np.cross(a, b)[:, 2], a[:, 2] * b[:, 1]], axis=1)
    expected = np.stack([scalars, np.cross(a, b), a / norm, a / (norm + 0.5)], axis=1)
    assert np.allclose(each(methods, (4, 3), a, b), expected, rtol=1e-12)


@pytest.mark.parametrize("shape", [(1,), (4,), (2, 3)])
def test_reductions(shape):
    @lw.func
    def reductions(m, _):
        norms = lw.Vector([m.norm_sqr(), m.norm(), m.norm(2), m.norm_inv(eps=2)])
        return lw.Matrix.rows(
            [[m.sum(), m.min(), m.max(), (m > 0).sum()], norms, [(m > 1).any(), (m > -1).all(), 0, 0]]
        )

    def expected(m):
        square = (m * m).sum()
        norms = [square, square**0.5, (square + 2) ** 0.5, (square + 2) ** -0.5]
        return [[m.sum(), m.min(), m.max(), (m > 0).sum()], norms, [(m > 1).any(), (m > -1).all(), 0, 0]]

    m = floats(*shape)
    assert np.allclose(each(reductions, (3, 4), m), [expected(x) for x in m], rtol=1e-12)


def test_transpose_trace_cast_and_fill():
    @lw.func
    def rearrange(m, _):
        filled = m.transpose()
        filled.fill(m[:, :2].trace())
        return filled + m.transpose().cast(lw.i32)

    m = 5 * floats(2, 3)
    expected = np.trace(m, axis1=1, axis2=2)[:, None, None] + np.trunc(m.mT)
    assert np.allclose(each(rearrange, (3, 2), m), expected, rtol=1e-12)


def test_fill_writes_through_to_a_tensor():
    field = lw.Vector.field(3, lw.f32, 4)

    @lw.kernel
    def fill():
        for i in field:
            field[i].fill(i)

    fill()
    assert field.to_numpy().tolist() == [[i] * 3 for i in range(4)]


@lw.func
def determinant(m, _):
    return m.determinant()


@lw.func
def inverse(m, _):
    return m.inverse()


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6])
def test_determinant_and_inverse(n):
    m = floats(n, n)
    m[0] = np.roll(np.eye(n), 1, axis=0)  # needs pivoting
    assert np.allclose(each(inverse, (n, n), m), np.linalg.inv(m), rtol=1e-9)
    m[1, :, 0] = 0
    assert np.allclose(each(determinant, (), m), np.linalg.det(m), rtol=1e-9)


def test_integer_matrices_have_exact_determinants_and_float_inverses():
    m = integers(4, 4)
    assert np.array_equal(each(determinant, (), m), np.round(np.linalg.det(m)))
    assert np.allclose(each(inverse, (4, 4), m), np.linalg.inv(m), rtol=1e-5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("dot", "two vectors of one length"),
        ("cross", "length 2 or two of length 3"),
        ("product", "inner extents"),
        ("transpose", "outer_product"),
        ("inverse", "square matrix"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    @lw.kernel
    def misuse(x: lw.f32):
        v, m = lw.Vector([x, x, x, x]), lw.Matrix([[x, x, x], [x, x, x]])
        if lw.static(mistake == "dot"):
            v.dot(v.xy)
        elif lw.static(mistake == "cross"):
            v.cross(v)
        elif lw.static(mistake == "product"):
            print(m @ v)
        elif lw.static(mistake == "transpose"):
            v.transpose()
        else:
            m.inverse()

    with pytest.raises(lw.QuadrantsTypeError, match=message):
        misuse(1.0)
