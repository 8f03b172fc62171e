"""A twisted tetrahedral beam in f64: corotated and neo-Hookean elements, and conjugate gradients."""

import itertools

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu, default_fp=lw.f64)

MU, LAMBDA, DT = 40.0, 60.0, 1e-3


def beam(shape):
    points = np.indices(shape).reshape(3, -1).T * 0.25
    tets = []
    for cell, order in itertools.product(np.ndindex(*(n - 1 for n in shape)), itertools.permutations(range(3))):
        path = np.cumsum([cell, *np.eye(3, dtype=int)[list(order)]], axis=0)
        tets.append(np.ravel_multi_index(path.T, shape))
    return points, np.array(tets, np.int32)


@lw.data_oriented
class Solid:
    def __init__(self, points, tets):
        self.x = lw.Vector.field(3, float, len(points))
        self.v = lw.Vector.field(3, float, len(points))
        self.force = lw.Vector.field(3, float, len(points))
        self.tets = lw.Vector.field(4, lw.i32, len(tets))
        self.rest_inverse = lw.Matrix.field(3, 3, float, len(tets))
        self.volume = lw.field(float, len(tets))
        self.energy = lw.field(float, ())
        self.x.from_numpy(points)
        self.tets.from_numpy(tets)
        self.measure_and_twist()

    @lw.func
    def edges(self, tet):
        return lw.Matrix.cols([self.x[tet[k]] - self.x[tet[3]] for k in range(3)])

    @lw.kernel
    def measure_and_twist(self):
        for t in self.tets:
            edges = self.edges(self.tets[t])
            self.rest_inverse[t] = edges.inverse()
            self.volume[t] = lw.abs(edges.determinant()) / 6
        for p in self.x:
            c, s = lw.cos(self.x[p].x / 2), lw.sin(self.x[p].x / 2)
            self.x[p].yz = lw.Matrix([[c, -s], [s, c]]) @ self.x[p].yz

    @lw.kernel
    def step(self):
        self.energy[None] = 0
        for p in self.force:
            self.force[p].fill(0)
        for t in self.tets:
            tet = self.tets[t]
            stress, density = self.stress(self.edges(tet) @ self.rest_inverse[t])
            self.energy[None] += self.volume[t] * density
            forces = -self.volume[t] * stress @ self.rest_inverse[t].transpose()
            for k in lw.static(range(3)):
                self.force[tet[k]] += forces[:, k]
                self.force[tet[3]] -= forces[:, k]
        for p in self.x:
            self.v[p] += DT * self.force[p] * 64
            self.x[p] += DT * self.v[p]


@lw.data_oriented
class Corotated(Solid):
    @lw.func
    def stress(self, F):
        R, S = lw.polar_decompose(F)
        dilation = S.trace() - 3
        return 2 * MU * (F - R) + LAMBDA * dilation * R, MU * (F - R).norm_sqr() + LAMBDA / 2 * dilation**2


@lw.data_oriented
class NeoHookean(Solid):
    @lw.func
    def stress(self, F):
        log_J, cofactor = lw.log(F.determinant()), F.inverse().transpose()
        density = MU / 2 * ((F.transpose() @ F).trace() - 3) - MU * log_J + LAMBDA / 2 * log_J**2
        return MU * (F - cofactor) + LAMBDA * log_J * cofactor, density


# Quadrants' 3x3 SVD stops after a fixed number of sweeps, short of f64 precision.
for model, error in ((Corotated, 1e-6), (NeoHookean, 1e-11)):
    solid = model(*beam((6, 3, 3)))
    for _ in range(60):
        solid.step()
    record(model.__name__, {"x": solid.x, "v": solid.v, "energy": solid.energy[None]}, error)


@lw.kernel
def inner(a: lw.template(), b: lw.template()) -> float:
    total = 0.0
    for i in a:
        total += a[i] * b[i]
    return total


@lw.kernel
def combine(out: lw.template(), a: lw.template(), scale: float, b: lw.template()):
    for i in out:
        out[i] = a[i] + scale * b[i]


@lw.kernel
def apply_stiffness(out: lw.template(), u: lw.template()):
    for i in u:
        out[i] = 2.5 * u[i] - (u[i - 1] if i > 0 else 0) - (u[i + 1] if i + 1 < u.shape[0] else 0)


u, residual, direction, product = (lw.field(float, 101) for _ in range(4))
residual.from_numpy(np.sin(np.arange(101) / 7))
direction.copy_from(residual)
for _ in range(15):
    apply_stiffness(product, direction)
    before = inner(residual, residual)
    step = before / inner(direction, product)
    combine(u, u, step, direction)
    combine(residual, residual, -step, product)
    combine(direction, residual, inner(residual, residual) / before, direction)
record("deflection", u, error=1e-11)
