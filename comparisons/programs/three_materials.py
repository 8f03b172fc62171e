"""2-D MLS-MPM of water, jelly and snow, written with global fields and one long kernel."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu)

n_particles, n_grid = 1500, 32
dx, inv_dx, dt = 1 / n_grid, float(n_grid), 2e-4
p_mass = p_vol = (dx * 0.5) ** 2
young, poisson = 1e3, 0.2
mu_0, lambda_0 = young / (2 * (1 + poisson)), young * poisson / ((1 + poisson) * (1 - 2 * poisson))
WATER, JELLY, SNOW = range(3)

x = lw.Vector.field(2, dtype=float, shape=n_particles)
v = lw.Vector.field(2, dtype=float, shape=n_particles)
C = lw.Matrix.field(2, 2, dtype=float, shape=n_particles)
F = lw.Matrix.field(2, 2, dtype=float, shape=n_particles)
material = lw.field(dtype=int, shape=n_particles)
plastic = lw.field(dtype=float, shape=n_particles)
grid_v = lw.Vector.field(2, dtype=float, shape=(n_grid, n_grid))
grid_m = lw.field(dtype=float, shape=(n_grid, n_grid))
gravity = lw.Vector.field(2, dtype=float, shape=())


@lw.kernel
def place(jitter: lw.types.ndarray()):
    for p in range(n_particles):
        material[p] = p // (n_particles // 3)
        x[p] = [0.1 + 0.25 * material[p] + 0.25 * jitter[p, 0], 0.09 + 0.25 * jitter[p, 1]]
        v[p] = lw.Matrix([1 - material[p], -1])
        F[p] = lw.Matrix([[1, 0], [0, 1]])
        plastic[p] = 1


@lw.kernel
def substep():
    for i, j in grid_m:
        grid_v[i, j] = [0, 0]
        grid_m[i, j] = 0
    for p in x:
        base = (x[p] * inv_dx - 0.5).cast(int)
        fx = x[p] * inv_dx - base.cast(float)
        w = [0.5 * (1.5 - fx) ** 2, 0.75 - (fx - 1) ** 2, 0.5 * (fx - 0.5) ** 2]
        F[p] = (lw.Matrix.identity(float, 2) + dt * C[p]) @ F[p]
        hardening = 0.3 if material[p] == JELLY else lw.max(0.1, lw.min(5, lw.exp(10 * (1 - plastic[p]))))
        mu, la = mu_0 * hardening, lambda_0 * hardening
        U, sig, V = lw.svd(F[p])
        J = 1.0
        for d in lw.static(range(2)):
            stretch = sig[d, d]
            if material[p] == SNOW:
                stretch = min(max(stretch, 1 - 2.5e-2), 1 + 4.5e-3)
            plastic[p] *= sig[d, d] / stretch
            sig[d, d] = stretch
            J *= stretch
        if material[p] == WATER:
            mu = 0.0
            F[p] = lw.Matrix.identity(float, 2) * lw.sqrt(J)
        elif material[p] == SNOW:
            F[p] = U @ sig @ V.transpose()
        stress = 2 * mu * (F[p] - U @ V.transpose()) @ F[p].transpose() + lw.Matrix.diag(2, la * J * (J - 1))
        affine = (-dt * p_vol * 4 * inv_dx * inv_dx) * stress + p_mass * C[p]
        for i, j in lw.static(lw.ndrange(3, 3)):
            offset = lw.Vector([i, j])
            weight = w[i][0] * w[j][1]
            grid_v[base + offset] += weight * (p_mass * v[p] + affine @ ((offset.cast(float) - fx) * dx))
            grid_m[base + offset] += weight * p_mass
    for node in lw.grouped(grid_m):
        if grid_m[node] > 0:
            grid_v[node] /= grid_m[node]
            grid_v[node] += dt * gravity[None]
            blocked = (node < 3) & (grid_v[node] < 0) | (node > n_grid - 3) & (grid_v[node] > 0)
            grid_v[node] = lw.select(blocked, 0, grid_v[node])
    for p in x:
        base = int(x[p] * inv_dx - 0.5)
        fx = x[p] * inv_dx - base
        w = [0.5 * (1.5 - fx) ** 2, 0.75 - (fx - 1) ** 2, 0.5 * (fx - 0.5) ** 2]
        new_v, new_C = lw.zero(v[p]), lw.zero(C[p])
        for offset in lw.static(lw.grouped(lw.ndrange(3, 3))):
            weight = w[offset[0]][0] * w[offset[1]][1]
            new_v += weight * grid_v[base + offset]
            new_C += 4 * inv_dx * weight * grid_v[base + offset].outer_product(offset - fx)
        v[p], C[p] = new_v, new_C
        x[p] += dt * v[p]


place(np.random.default_rng(0).random((n_particles, 2), np.float32))
gravity[None] = [0, -30]
for _ in range(100):
    substep()
record("x", x)
record("v", v, error=1e-3)
record("F", F, error=1e-4)
record("plastic", plastic, error=1e-3)
record("material", material)
