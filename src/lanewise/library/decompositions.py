"""Singular value and polar decompositions of 2 x 2 and 3 x 3 matrices.

Both are in closed form, so no lane waits for another to converge. Rotations of the plane are unit complex numbers,
held as 2-vectors.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lanewise.extending import Decline, Literal, overload, register_jitable
from lanewise.library.builders import diagonal_matrix
from lanewise.library.core import cast, select, sqrt, static
from lanewise.library.elementary.formats import FORMATS
from lanewise.library.elementary.primitives import at_least, at_most, copysign, polynomial, rarely
from lanewise.library.matrices import Choice, is_square
from lanewise.tensors import Matrix, Vector
from lanewise.types.promotion import floating, promote
from lanewise.types.resolution import defaults
from lanewise.types.scalars import Float, f16, f64

__all__ = ["polar_decompose", "svd"]

_WELL_SCALED = 2.0**12  # within this factor of 1, eighth powers of a matrix's norm fit an f32

# The largest root of x^3 - 3x = 2r, which is 2 cos(acos(r) / 3), for r in [0, 1]
_CUBIC_ROOT = (1.7320508, 0.3333337, -0.09620325, 0.049047034, -0.029276637, 0.016299237, -0.006523615, 0.0012727854)


def svd(A: Any, dt: Any = None) -> Any:
    """U, S and V with A = U @ S @ V.transpose(), where S is diagonal and its entries fall in size.

    V is a rotation. Where A reflects, a 2 x 2 U does too, but a 3 x 3 U is a rotation and S[2, 2] is negative.
    """
    raise TypeError("svd can only be called in a kernel; in host scope, use numpy.linalg.svd")


def polar_decompose(A: Any, dt: Any = None) -> Any:
    """R and S with A = R @ S, where S is symmetric and R is the U @ V.transpose() of `svd`."""
    raise TypeError("polar_decompose can only be called in a kernel; in host scope, build it from numpy.linalg.svd")


@overload(svd)
def _svd(A: Any, dt: Any = None) -> Choice:
    return _decomposition(A, dt, {2: _svd2, 3: _svd3})


@overload(polar_decompose)
def _polar_decompose(A: Any, dt: Any = None) -> Choice:
    return _decomposition(A, dt, {2: _polar2, 3: _polar3})


def _decomposition(A: Any, dt: Any, by_size: dict[int, Callable[..., Any]]) -> Choice:
    if not (is_square(A) and A.n in by_size):
        return Decline(f"it needs a 2 x 2 or 3 x 3 matrix, not {A}")
    dtype = dt.literal_value if isinstance(dt, Literal) else dt
    if dtype is None:
        dtype = promote(floating(A.dtype), defaults.fp)
    if not isinstance(dtype, Float) or dtype is f16 or dtype.is_narrow:
        return Decline(f"dt must be f32 or f64, not {dtype}")
    decompose = by_size[A.n]
    return lambda A, dt=None: decompose(cast(A, dtype))


@register_jitable
def _svd2(m: Any) -> Any:
    m, scale = _rescale(m)
    left, first, second, right = _rotate_to_diagonal(m)
    u = _plane_map(left, select(second < 0, -1, 1))
    return u, diagonal_matrix(Vector([first, abs(second)]) * scale), _plane_map(right, 1)


@register_jitable
def _polar2(m: Any) -> Any:
    scaled, _ = _rescale(m)
    turn, mirror = _split(scaled)
    reflects = scaled.determinant() < 0
    direction = select(reflects, mirror, turn)
    r = _plane_map(direction / direction.norm(), select(reflects, -1, 1))
    return r, _symmetric(r.transpose() @ m)


@register_jitable
def _svd3(m: Any) -> Any:
    """Splits off the singular value that is furthest from the others, which leaves a 2 x 2 problem."""
    m, scale = _rescale(m)
    v0, is_largest = _isolated_eigenvector(m.transpose() @ m)
    v1, v2 = _complete_basis(v0)
    image0, image1, image2 = m @ v0, m @ v1, m @ v2
    # The image of v0 is only noise if its singular value is tiny, but then the other two are both large.
    u0 = select(is_largest, image0, image1.cross(image2))
    u0 /= u0.norm()
    u1, u2 = _complete_basis(u0)
    isolated = u0.dot(image0)

    rest = Matrix([[u1.dot(image1), u1.dot(image2)], [u2.dot(image1), u2.dot(image2)]])
    left, first, second, right = _rotate_to_diagonal(rest)
    u = Matrix.cols([u0, left.x * u1 + left.y * u2, left.x * u2 - left.y * u1])
    v = Matrix.cols([v0, right.x * v1 + right.y * v2, right.x * v2 - right.y * v1])

    # Rotating the columns keeps the determinants. Rounding must not put equal values out of order.
    values = select(is_largest, Vector([isolated, first, second]), Vector([first, second, isolated]))
    values.y = at_most(values.y, values.x)
    values.z = copysign(at_most(abs(values.z), values.y), values.z)
    u, v = _first_column_last_unless(is_largest, u), _first_column_last_unless(is_largest, v)
    return u, diagonal_matrix(values * scale), v


@register_jitable
def _polar3(m: Any) -> Any:
    u, _, v = _svd3(m)
    r = u @ v.transpose()
    return r, _symmetric(r.transpose() @ m)


@register_jitable
def _rescale(m: Any) -> Any:
    """A matrix with a norm near 1, and the factor that gives `m` back. A zero matrix is zero times the identity."""
    scale = cast(1, m.dtype)
    square = m.norm_sqr()
    if rarely((square < _WELL_SCALED**-2) | (square > _WELL_SCALED**2)):
        scale = abs(m).max()
        m = select(scale == 0, Matrix.identity(m.dtype, m.n), m / scale)
    return m, scale


@register_jitable
def _isolated_eigenvector(s: Any) -> Any:
    """The unit eigenvector of a symmetric 3 x 3 matrix whose eigenvalue is furthest from their mean.

    Also whether that eigenvalue is the largest. It is never close to another, relative to their spread, so nothing
    here is ill-conditioned.
    """
    # Built from differences, the traceless part stays traceless however small it is. The nudge is below their
    # rounding, and makes the x axis stand out in a multiple of the identity.
    nudge = s[0, 0] * 2.0 ** -(FORMATS[s.dtype].mantissa_bits + 6)
    gaps = s[0, 0] - Vector([s[1, 1], s[2, 2]]) + nudge
    corner = gaps.sum() * (1 / 3)
    diagonal = Vector([corner, corner - gaps.x, corner - gaps.y])
    off_diagonal = Vector([s[1, 2], s[0, 2], s[0, 1]])

    # At this scale the characteristic polynomial is x^3 - 3x - det.
    scale = 1 / sqrt(diagonal.norm_sqr() * (1 / 6) + off_diagonal.norm_sqr() * (1 / 3))
    diagonal *= scale
    off_diagonal *= scale
    determinant = _symmetric3(diagonal, off_diagonal).determinant()
    eigenvalue = copysign(_cubic_root(0.5 * abs(determinant)), determinant)

    # Each column of the adjugate of this singular matrix lies along the eigenvector. Take the longest.
    diagonal -= eigenvalue
    weights = diagonal.yzx * diagonal.zxy - off_diagonal * off_diagonal
    adjugate = _symmetric3(weights, off_diagonal.yzx * off_diagonal.zxy - diagonal * off_diagonal)
    column = select(weights.y > weights.z, adjugate[:, 1], adjugate[:, 2])
    column = select(weights.x >= at_least(weights.y, weights.z), adjugate[:, 0], column)
    return column / column.norm(), eigenvalue > 0


@register_jitable
def _cubic_root(r: Any) -> Any:
    x = polynomial(r, _CUBIC_ROOT)
    if static(r.dtype is f64):  # a step of Halley's method triples the digits
        residual, slope = x * (x * x - 3) - 2 * r, 3 * x * x - 3
        x -= residual * slope / (slope * slope - 3 * x * residual)
    return x


@register_jitable
def _complete_basis(n: Any) -> Any:
    """The vectors that follow the unit `n` in a right-handed orthonormal basis, from a Householder reflection."""
    sign = copysign(1, n.x)
    y, z = n.yz * (-1 / (sign + n.x))
    return Vector([-sign * n.y, 1 + sign * n.y * y, sign * n.y * z]), Vector([-n.z, n.y * z, sign + n.z * z])


@register_jitable
def _rotate_to_diagonal(m: Any) -> Any:
    """The SVD of a 2 x 2 matrix with a rotation on either side: left, first >= |second|, and right."""
    turn, mirror = _split(m)
    turn_size, turn = _size_and_direction(turn, Vector([1, 0], m.dtype))
    mirror_size, mirror = _size_and_direction(mirror, turn)
    # The angle of `turn` is the difference of the two angles wanted, and that of `mirror` is their sum.
    right = _half_angle(_compose(mirror, Vector([turn.x, -turn.y])))
    first = 0.5 * (turn_size + mirror_size)
    # The difference of the sizes would lose the digits of a small second value.
    second = m.determinant() / at_least(first, FORMATS[m.dtype].smallest_normal)
    return _compose(turn, right), first, copysign(at_most(abs(second), first), second), right


@register_jitable
def _split(m: Any) -> Any:
    """The first columns of the scaled rotation and the scaled reflection whose mean is the 2 x 2 matrix `m`."""
    return Vector([m[0, 0] + m[1, 1], m[1, 0] - m[0, 1]]), Vector([m[0, 0] - m[1, 1], m[1, 0] + m[0, 1]])


@register_jitable
def _size_and_direction(z: Any, if_negligible: Any) -> Any:
    size = z.norm()
    return size, select(z.norm_sqr() < FORMATS[z.dtype].smallest_normal, if_negligible, z / size)


@register_jitable
def _half_angle(z: Any) -> Any:
    # Both choices bisect the angle. Each is taken where it does not cancel.
    bisector = Vector([1 + abs(z.x), z.y])
    bisector /= bisector.norm()
    return select(z.x < 0, bisector.yx, bisector)


@register_jitable
def _compose(a: Any, b: Any) -> Any:
    return Vector([a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x])


@register_jitable
def _plane_map(z: Any, handedness: Any) -> Any:
    """The rotation, or for a handedness of -1 the reflection, that takes the x axis to `z`."""
    return Matrix([[z.x, -handedness * z.y], [z.y, handedness * z.x]])


@register_jitable
def _first_column_last_unless(condition: Any, m: Any) -> Any:
    return select(condition, m, Matrix.cols([m[:, 1], m[:, 2], m[:, 0]]))


@register_jitable
def _symmetric(m: Any) -> Any:
    """The symmetric matrix with the upper triangle of `m`."""
    return Matrix([[m[min(i, j), max(i, j)] for j in range(m.n)] for i in range(m.n)])


@register_jitable
def _symmetric3(diagonal: Any, off_diagonal: Any) -> Any:
    """Component i of `off_diagonal` is the entry that is in neither row i nor column i."""
    d, o = diagonal, off_diagonal
    return Matrix([[d.x, o.z, o.y], [o.z, d.y, o.x], [o.y, o.x, d.z]])
