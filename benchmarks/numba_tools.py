"""What the Numba versions share. Small vectors and matrices are tuples, which stay in registers."""

import numba
import numpy as np
from numba import get_num_threads, parallel_chunksize, prange

__all__ = ["get_num_threads", "parallel_chunksize", "prange"]

parallel = numba.njit(parallel=True, fastmath=True, error_model="numpy")
inline = numba.njit(fastmath=True, error_model="numpy", forceinline=True, _nrt=False)  # no reference counts or heap

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


@inline
def share(count, part, parts):
    """The indices that belong to one of `parts` threads, unsigned so that Numba does not test them for wrap-around."""
    return range(np.uint64(count * np.int64(part) // parts), np.uint64(count * (np.int64(part) + 1) // parts))


@inline
def vec(x, y, z):
    return np.float32(x), np.float32(y), np.float32(z)


@inline
def load(flat, index):
    """Vector number `index` of a flat array. The compiler can see this stride, unlike that of an (n, 3) array."""
    start = np.uint64(index) * np.uint64(3)
    return flat[start], flat[start + np.uint64(1)], flat[start + np.uint64(2)]


@inline
def store(flat, index, a):
    start = np.uint64(index) * np.uint64(3)
    flat[start], flat[start + np.uint64(1)], flat[start + np.uint64(2)] = a


@inline
def add(a, b):
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def sub(a, b):
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a, s):
    return a[0] * s, a[1] * s, a[2] * s


@inline
def add_scaled(a, b, s):
    return add(a, scale(b, s))


@inline
def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def norm(a):
    return np.sqrt(dot(a, a))


@inline
def normalized(a):
    return scale(a, ONE / norm(a))


@inline
def load_matrix(flat, index):
    return load(flat, 3 * index), load(flat, 3 * index + 1), load(flat, 3 * index + 2)


@inline
def store_matrix(flat, index, m):
    store(flat, 3 * index, m[0])
    store(flat, 3 * index + 1, m[1])
    store(flat, 3 * index + 2, m[2])


@inline
def diagonal(s):
    return (s, ZERO, ZERO), (ZERO, s, ZERO), (ZERO, ZERO, s)


@inline
def transpose(m):
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@inline
def outer(a, b):
    return scale(b, a[0]), scale(b, a[1]), scale(b, a[2])


@inline
def add_scaled_matrix(m, n, s):
    return add_scaled(m[0], n[0], s), add_scaled(m[1], n[1], s), add_scaled(m[2], n[2], s)


@inline
def apply(m, a):
    return dot(m[0], a), dot(m[1], a), dot(m[2], a)


@inline
def matmul(m, n):
    columns = transpose(n)
    return apply(columns, m[0]), apply(columns, m[1]), apply(columns, m[2])


@inline
def _orthogonalise(a, b, v, w):
    """Rotate the columns `a` and `b` until they are orthogonal, and `v` and `w` with them."""
    cross, gap = dot(a, b), HALF * (dot(b, b) - dot(a, a))
    tangent = cross / (gap + np.copysign(np.sqrt(gap * gap + cross * cross) + np.float32(1e-20), gap))
    c = ONE / np.sqrt(ONE + tangent * tangent)
    s = c * tangent
    a, b = add_scaled(scale(a, c), b, -s), add_scaled(scale(b, c), a, s)
    v, w = add_scaled(scale(v, c), w, -s), add_scaled(scale(w, c), v, s)
    return a, b, v, w


@inline
def svd(m):
    """U, the singular values and V of a 3x3 matrix with a positive determinant, by one-sided Jacobi sweeps."""
    a, b, c = transpose(m)
    u, v, w = diagonal(ONE)
    for _ in range(8):
        if abs(dot(a, b)) + abs(dot(a, c)) + abs(dot(b, c)) < np.float32(1e-6) * dot(a, a):
            break
        a, b, u, v = _orthogonalise(a, b, u, v)
        a, c, u, w = _orthogonalise(a, c, u, w)
        b, c, v, w = _orthogonalise(b, c, v, w)
    left = transpose((normalized(a), normalized(b), normalized(c)))
    return left, (norm(a), norm(b), norm(c)), transpose((u, v, w))
