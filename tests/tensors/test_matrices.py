import copy
import math
import operator

import numpy as np
import pytest

from lanewise.errors import KernelTypeError, OutOfBoundsError
from lanewise.tensors import Matrix, Vector
from lanewise.types import f32, f64, i32, u8, u64, vector

ARITHMETIC = "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor eq ne lt le gt ge"


@pytest.mark.parametrize("name", ARITHMETIC.split())
def test_operators_work_by_component(name):
    apply = getattr(operator, name)
    a, b = [7, 2, 3], [2, 5, 3]
    for other in (Vector(b), b, np.array(b)):
        assert apply(Vector(a), other).to_list() == list(map(apply, a, b))
    assert apply(Vector(a), 3).to_list() == [apply(x, 3) for x in a]
    assert apply(3, Vector(a)).to_list() == [apply(3, x) for x in a]


def test_unary_operators():
    v = Vector([1, -2])
    assert [(-v).to_list(), (+v).to_list(), abs(v).to_list(), (~v).to_list()] == [[-1, 2], [1, -2], [1, 2], [-2, 1]]
    assert (~(v > 0)).to_list() == [0, 1]


def test_integer_errors():
    for divide in (operator.floordiv, operator.mod):
        with pytest.raises(ZeroDivisionError):
            divide(Vector([1, 2]), Vector([1, 0]))
    with pytest.raises(ValueError, match="negative"):
        Vector([1, 2]) ** -1


def test_booleans_count():
    positive = Vector([1, 2, -1]) > 0
    assert positive.sum() == 2 and (positive + positive).to_list() == [2, 2, 0]


def test_truth():
    v = Vector([1, 2])
    assert v == [1, 2] and v != [1, 3] and v != "text" and Vector([0, 0])
    assert not bool(v == Vector([1, 3])) and not bool(v != Vector([1, 2]))
    with pytest.raises(ValueError, match="ambiguous"):
        bool(v < 2)


def test_numpy_operands():
    v = Vector([1.0, 2.0])
    assert repr(np.float32(2) * v) == repr(np.array([3, 6]) - v) == "Vector([2.0, 4.0])"
    rows = alias = np.zeros((3, 2))
    rows += v
    assert alias.tolist() == (np.zeros((3, 2)) + v).tolist() == [[1, 2]] * 3
    assert np.sqrt(v * v).tolist() == [1, 2] and np.max(v) == 2 and np.sum(v) == 3 and np.all(v)
    np.testing.assert_allclose(v, [1, 2])
    assert v == pytest.approx([1, 2])


def test_a_dtype_is_kept_only_if_it_was_asked_for():
    assert Vector([0.1]).declared_type is None and Vector([0.1])[0] == 0.1
    assert Vector([0.1], f32)[0] == float(np.float32(0.1))
    assert (2 * Vector([1, 2], f32) + 0.5).declared_type is vector(2, f32)
    assert (Vector([1, 2], i32) * 0.5).declared_type is None
    assert Vector([-1.7, 300], u8).to_list() == [255, 44]
    assert Vector([2**64 - 1, 1.0], u64).to_list() == [2**64 - 1, 1]
    assert repr(Vector([1.5, -2.5]).cast(int)) == "Vector([1, -2], dt=i32)"


def test_a_store_converts_to_a_dtype_and_otherwise_loses_nothing():
    plain, declared = Vector([0, 0]), Vector([0, 0], i32)
    plain.x = declared.x = 2.5
    assert (plain.to_list(), declared.to_list()) == ([2.5, 0], [2, 0])


def test_builders():
    assert repr(Vector.zero(f32, 2)) == "Vector([0.0, 0.0], dt=f32)"
    assert repr(Matrix.one(int, 1, 2)) == "Matrix([[1, 1]], dt=i32)"
    assert Vector.unit(3, 1) == [0, 1, 0]
    assert Matrix.identity(f64, 2) * 3 == Matrix.diag(2, 3) == [[3, 0], [0, 3]]
    assert Matrix.rows([Vector([1, 2]), [3, 4]]) == Matrix.cols([[1, 3], [2, 4]]) == [[1, 2], [3, 4]]


@pytest.mark.parametrize("entries", [3, [], [[[1]]], ["a"], [None]])
def test_bad_entries(entries):
    with pytest.raises(TypeError):
        Vector(entries)


def test_indices_and_slices():
    m = Matrix([[1, 2, 3], [4, 5, 6]])
    assert (m.n, m.m, len(m), m[1, 2], m[Vector([0, 1])], list(m)) == (2, 3, 2, 6, 2, [[1, 2, 3], [4, 5, 6]])
    assert repr(m[:, 1]) == "Vector([2, 5])" and repr(m[:1, 1:]) == "Matrix([[2, 3]])"
    m[0, :2] = Vector([8, 9])
    m[1, :] = 0
    assert m == [[8, 9, 3], [0, 0, 0]]
    with pytest.raises(OutOfBoundsError):
        m[0, 3]
    with pytest.raises(TypeError, match="integer"):
        m[0, 1.0]
    with pytest.raises(ValueError, match="shape"):
        m[0, :] = [1, 2]


def test_a_store_through_a_row_is_not_lost():
    m = Matrix([[1, 2], [3, 4]])
    with pytest.raises(IndexError, match=r"\[i, j\]"):
        m[0][1] = 9


def test_swizzles():
    v = Vector([1, 2, 3])
    assert (v.x, v.g, v.p, v.zyxx.to_list()) == (1, 2, 3, [3, 2, 1, 1])
    v.xy = v.yx
    assert v == [2, 1, 3]
    assert not any(hasattr(v, name) for name in ("w", "xg", "xxxxx", "length"))
    with pytest.raises(AttributeError, match="'w'"):
        v.w = 1


def test_values_are_independent():
    source = np.array([1.0, 2.0])
    v = Vector(source)
    for other in (source, v.to_numpy(), np.asarray(v), copy.copy(v), copy.deepcopy(v), v[:]):
        other[0] = 9
    assert v == [1, 2]


def test_reductions():
    v = Vector([3, -4])
    assert (v.sum(), v.min(), v.max(), v.any(), v.all(), v.norm_sqr()) == (-1, -4, 3, True, True, 25)
    assert (v.norm(), v.norm(11), v.norm_inv(), v.normalized(5).to_list()) == (5, 6, 0.2, [0.3, -0.4])
    assert Vector([math.nan, 1]).max() == 1 and Vector([200, 200], u8).sum() == 400


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_linear_algebra_agrees_with_numpy(n):
    rng = np.random.default_rng(n)
    a, x, y = rng.random((n, n)), rng.random(n), rng.random(n)
    m, u, v = Matrix(a), Vector(x), Vector(y)
    pairs = [(m @ m, a @ a), (m @ u, a @ x), (u @ m, x @ a), (u @ v, x @ y), (u.dot(v), x @ y), (m.transpose(), a.T)]
    pairs += [(m.inverse(), np.linalg.inv(a)), (m.determinant(), np.linalg.det(a)), (m.trace(), a.trace())]
    for ours, expected in [*pairs, (u.outer_product(v), np.outer(x, y))]:
        np.testing.assert_allclose(ours, expected, strict=True)
    for whole in rng.integers(-2, 3, (50, n, n)):
        assert Matrix(whole).determinant() == round(np.linalg.det(whole))


def test_cross():
    assert Vector([1, 2]).cross(Vector([3, 4])) == -2
    assert Vector([1, 0, 0]).cross([0, 1, 0]) == [0, 0, 1]


@pytest.mark.parametrize(
    "mistake", [lambda v: v.transpose(), lambda v: v.inverse(), lambda v: v.cross(v), lambda v: v.dot(1)]
)
def test_methods_check_shapes(mistake):
    with pytest.raises(KernelTypeError):
        mistake(Vector([1, 2, 3, 4]))


def test_text():
    assert (str(Vector([1, 2])), f"{Vector([1.0, 2.5]):.2f}") == ("[1 2]", "[1.00 2.50]")
