"""Builders, methods, slices and decompositions of small matrices, for each size."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu)

COUNT = 21
rng = np.random.default_rng(9)


@lw.kernel
def algebra(data: lw.template()):
    for i in data:
        A, x = data[i].A, data[i].x
        data[i].inverse = A.inverse()
        data[i].solved = A.inverse() @ x
        data[i].mixed = A @ A.transpose() + x.outer_product(x @ A) * A - 1 / (A * A + 1)
        data[i].figures = [
            A.determinant(),
            A.trace(),
            A.sum(),
            A.min(),
            A.max(),
            A.norm(),
            A.norm_sqr(),
            A[i % A.n, i // 7 % A.m],
            x.norm(0.5),
            x.norm_inv(0.5),
            x.normalized(0.25)[0],
            x @ x,
            (A > 0.9).any(),
            (A > -0.9).all(),
        ]


@lw.kernel
def decompose(data: lw.template(), out: lw.template()):
    for i in data:
        U, sigma, V = lw.svd(data[i].A)
        R, S = lw.polar_decompose(data[i].A, lw.f32)
        # The signs of singular vectors are arbitrary, so only products of them are compared.
        out[i, 0], out[i, 1], out[i, 2] = sigma, U @ sigma @ V.transpose(), U @ V.transpose()
        out[i, 3], out[i, 4] = R, S


for n, matrix in ((2, lw.math.mat2), (3, lw.math.mat3), (4, lw.math.mat4)):
    vector = lw.types.vector(n, lw.f32)
    members = {"A": matrix, "x": vector, "inverse": matrix, "solved": vector, "mixed": matrix}
    data = lw.Struct.field(members | {"figures": lw.types.vector(14, lw.f32)}, shape=COUNT, layout=lw.Layout.SOA)
    data.A.from_numpy(rng.uniform(-1, 1, (COUNT, n, n)) + 2.5 * np.eye(n))
    data.x.from_numpy(rng.uniform(-1, 1, (COUNT, n)))
    algebra(data)
    record(f"algebra {n}", data)
    if n < 4:
        factors = matrix.field(shape=(COUNT, 5))
        decompose(data, factors)
        record(f"factors {n}", factors, error=1e-4)

built = lw.Matrix.field(3, 4, lw.f32, 9, layout=lw.Layout.AOS)


@lw.func
def widened(m: lw.types.matrix(3, 3)):
    result = lw.Matrix.one(lw.f32, 3, 4)
    result[:, :3] = m
    return result


@lw.kernel
def build(scale: lw.f32, row: lw.i32):
    a, b = lw.Vector([1, 2, 3], dt=lw.f32) * scale, lw.Vector.one(lw.f32, 3) + lw.Vector.unit(3, 1)
    built[0] = widened(lw.Matrix.rows([a, b, a.cross(b)]))
    built[1] = lw.Matrix.cols([a, b, -a, lw.Vector.zero(lw.f32, 3)])
    built[2] = widened(lw.Matrix.diag(3, scale) - lw.Matrix.identity(lw.i32, 3))
    built[3] = lw.Matrix([[i * 4 + j for j in range(4)] for i in range(3)], dt=lw.f32)
    m = built[3]
    copy = m
    m[1:, 2:] = m[:2, :2]
    m[0, :] = m[2, :]
    built[4], built[5] = m, copy
    copy.fill(scale)
    copy[row, row + 1] = -1
    built[6] = copy
    built[7] = lw.select(m > 4, m % 3, lw.sqrt(m)).cast(lw.i32)
    for column in range(4):
        built[8][row, column] += built[3][column % 3, column]


build(1.5, 1)
record("built", built)
