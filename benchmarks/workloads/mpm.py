"""Steps of 3-D MLS-MPM snow: an SVD for each particle, a colliding scatter to the grid and a gather from it."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = (65536, 64), (9, 8)  # particles, and grid nodes along an axis
STEPS = 2
DT, GRAVITY, WALL = 1e-4, 9.8, 3
MU, LAMBDA = 400.0, 280.0
MIN_STRETCH, MAX_STRETCH = 0.975, 1.0075

# Stress is the stiffness times a small difference of matrices, so it magnifies the error of a float32 SVD, and each
# library has its own. The order of the scatter matters far less.
TOLERANCE = Tolerance(error=2e-4)


def inputs(size):
    count, n = size
    rng = np.random.default_rng(4)
    positions = rng.uniform((0.3, 0.1, 0.3), (0.7, 0.5, 0.7), (count, 3))
    velocities = np.cross(positions - 0.4, (1.0, 4.0, 2.0)) + rng.normal(0, 0.1, (count, 3))
    deformations = np.eye(3) + rng.normal(0, 0.02, (count, 3, 3))
    state = {"positions": positions, "velocities": velocities, "deformations": deformations}
    return {"n": n} | {name: array.astype(np.float32) for name, array in state.items()}


def with_kernels(lw, n, positions, velocities, deformations):
    @lw.data_oriented
    class Snow:
        def __init__(self, count):
            self.dx = 1 / n
            self.mass = (self.dx / 2) ** 3  # the density is 1, so this is also the volume
            self.x = lw.Vector.field(3, lw.f32, count)
            self.v = lw.Vector.field(3, lw.f32, count)
            self.C = lw.Matrix.field(3, 3, lw.f32, count)
            self.F = lw.Matrix.field(3, 3, lw.f32, count)
            self.grid_v = lw.Vector.field(3, lw.f32, (n, n, n))
            self.grid_m = lw.field(lw.f32, (n, n, n))

        @lw.func
        def stencil(self, p):
            base = lw.cast(self.x[p] * n - 0.5, lw.i32)
            fx = self.x[p] * n - base
            return base, fx, lw.Matrix.rows([0.5 * (1.5 - fx) ** 2, 0.75 - (fx - 1) ** 2, 0.5 * (fx - 0.5) ** 2])

        @lw.func
        def deform(self, p):
            """Update the particle's deformation and return its stress."""
            identity = lw.Matrix.identity(lw.f32, 3)
            U, sigma, V = lw.svd((identity + DT * self.C[p]) @ self.F[p])
            J = 1.0
            for d in lw.static(range(3)):
                sigma[d, d] = min(max(sigma[d, d], MIN_STRETCH), MAX_STRETCH)
                J *= sigma[d, d]
            F = U @ sigma @ V.transpose()
            self.F[p] = F
            return 2 * MU * (F - U @ V.transpose()) @ F.transpose() + identity * (LAMBDA * J * (J - 1))

        @lw.kernel
        def step(self):
            for node in lw.grouped(self.grid_m):
                self.grid_v[node] = lw.Vector.zero(lw.f32, 3)
                self.grid_m[node] = 0
            for p in self.x:
                base, fx, w = self.stencil(p)
                affine = self.deform(p) * (-DT * self.mass * 4 * n * n) + self.mass * self.C[p]
                for i, j, k in lw.static(lw.ndrange(3, 3, 3)):
                    offset = lw.Vector([i, j, k])
                    weight = w[i, 0] * w[j, 1] * w[k, 2]
                    self.grid_v[base + offset] += weight * (self.mass * self.v[p] + affine @ ((offset - fx) * self.dx))
                    self.grid_m[base + offset] += weight * self.mass
            for node in lw.grouped(self.grid_m):
                if self.grid_m[node] > 0:
                    v = self.grid_v[node] / self.grid_m[node]
                    v.y -= DT * GRAVITY
                    for d in lw.static(range(3)):
                        if (node[d] < WALL and v[d] < 0) or (node[d] > n - WALL and v[d] > 0):
                            v[d] = 0
                    self.grid_v[node] = v
            for p in self.x:
                base, fx, w = self.stencil(p)
                v = lw.Vector.zero(lw.f32, 3)
                C = lw.Matrix.zero(lw.f32, 3, 3)
                for i, j, k in lw.static(lw.ndrange(3, 3, 3)):
                    offset = lw.Vector([i, j, k])
                    weight = w[i, 0] * w[j, 1] * w[k, 2]
                    node_v = self.grid_v[base + offset]
                    v += weight * node_v
                    C += 4 * n * weight * node_v.outer_product(offset - fx)
                self.v[p], self.C[p] = v, C
                self.x[p] += DT * v

    snow = Snow(len(positions))

    def run():
        for _ in range(STEPS):
            snow.step()

    def reset():
        snow.x.from_numpy(positions)
        snow.v.from_numpy(velocities)
        snow.F.from_numpy(deformations)
        snow.C.fill(0)

    return Program(run, lambda: {name: getattr(snow, name).to_numpy() for name in "xvCF"}, reset)


def with_numba(n, positions, velocities, deformations):
    from benchmarks import numba_tools as nt

    f32 = np.float32
    count, nodes, threads = len(positions), n**3, nt.get_num_threads()
    dx, mass, dt = f32(1 / n), f32((0.5 / n) ** 3), f32(DT)
    initial = {"x": positions, "v": velocities, "C": np.zeros_like(deformations), "F": deformations}
    state = {name: array.copy() for name, array in initial.items()}
    grids_v, grids_m = np.zeros(threads * nodes * 3, f32), np.zeros(threads * nodes, f32)  # one for each thread

    @nt.inline
    def axis_stencil(coordinate):
        base = np.int32(coordinate * f32(n) - f32(0.5))
        fx = coordinate * f32(n) - f32(base)
        low, middle, high = f32(1.5) - fx, fx - f32(1), fx - f32(0.5)
        return base, fx, (f32(0.5) * low * low, f32(0.75) - middle * middle, f32(0.5) * high * high)

    @nt.inline
    def stencil(position):
        i, fx, wx = axis_stencil(position[0])
        j, fy, wy = axis_stencil(position[1])
        k, fz, wz = axis_stencil(position[2])
        return (i * n + j) * n + k, (fx, fy, fz), wx, wy, wz

    @nt.inline
    def clamp(stretch):
        return min(max(stretch, f32(MIN_STRETCH)), f32(MAX_STRETCH))

    @nt.inline
    def deform(F, C):
        U, sigma, V = nt.svd(nt.matmul(nt.add_scaled_matrix(nt.diagonal(f32(1)), C, dt), F))
        a, b, c = clamp(sigma[0]), clamp(sigma[1]), clamp(sigma[2])
        Vt, J = nt.transpose(V), a * b * c
        F = nt.matmul(U, (nt.scale(Vt[0], a), nt.scale(Vt[1], b), nt.scale(Vt[2], c)))
        shear = nt.matmul(nt.add_scaled_matrix(F, nt.matmul(U, Vt), f32(-1)), nt.transpose(F))
        return F, nt.add_scaled_matrix(nt.diagonal(f32(LAMBDA) * J * (J - f32(1))), shear, f32(2 * MU))

    @nt.inline
    def scatter(p, x, v, C, F, grid_v, grid_m):
        base, fx, wx, wy, wz = stencil(nt.load(x, p))
        gradient = nt.load_matrix(C, p)
        deformation, stress = deform(nt.load_matrix(F, p), gradient)
        nt.store_matrix(F, p, deformation)
        affine = nt.add_scaled_matrix(gradient, stress, f32(-DT * 4 * n * n))
        velocity = nt.load(v, p)
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    node, weight = np.uint64(base + (i * n + j) * n + k), wx[i] * wy[j] * wz[k] * mass
                    node_v = nt.add_scaled(velocity, nt.apply(affine, nt.sub(nt.vec(i, j, k), fx)), dx)
                    nt.store(grid_v, node, nt.add_scaled(nt.load(grid_v, node), node_v, weight))
                    grid_m[node] += weight

    @nt.inline
    def gather(p, x, v, C, grid_v):
        base, fx, wx, wy, wz = stencil(nt.load(x, p))
        velocity, gradient = nt.vec(0, 0, 0), nt.diagonal(f32(0))
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    node_v = nt.scale(nt.load(grid_v, base + (i * n + j) * n + k), wx[i] * wy[j] * wz[k])
                    velocity = nt.add(velocity, node_v)
                    gradient = nt.add_scaled_matrix(gradient, nt.outer(node_v, nt.sub(nt.vec(i, j, k), fx)), f32(4 * n))
        nt.store(v, p, velocity)
        nt.store_matrix(C, p, gradient)
        nt.store(x, p, nt.add_scaled(nt.load(x, p), velocity, dt))

    @nt.inline
    def stopped(index, speed):
        return f32(0) if (index < WALL and speed < f32(0)) or (index > n - WALL and speed > f32(0)) else speed

    @nt.inline
    def merge(i, j, k, grids_v, grids_m):
        """Sum the threads' grids at one node, and leave its velocity in the first."""
        node = (i * n + j) * n + k
        node_m, momentum = f32(0), nt.vec(0, 0, 0)
        for thread in range(threads):
            node_m += grids_m[np.uint64(thread * nodes + node)]
        if node_m > f32(0):
            for thread in range(threads):
                momentum = nt.add(momentum, nt.load(grids_v, thread * nodes + node))
            vx, vy, vz = nt.scale(momentum, f32(1) / node_m)
            nt.store(grids_v, node, (stopped(i, vx), stopped(j, vy - f32(DT * GRAVITY)), stopped(k, vz)))

    @nt.parallel
    def step(x, v, C, F, grids_v, grids_m):
        for thread in nt.prange(threads):
            grid_v, grid_m = grids_v.reshape(threads, 3 * nodes)[thread], grids_m.reshape(threads, nodes)[thread]
            grid_v[:] = f32(0)
            grid_m[:] = f32(0)
            for p in nt.share(count, thread, threads):
                scatter(p, x, v, C, F, grid_v, grid_m)
        for i in nt.prange(n):
            for j in range(n):
                for k in range(n):
                    merge(np.int64(i), j, k, grids_v, grids_m)
        for p in nt.prange(count):
            gather(p, x, v, C, grids_v)

    def run():
        for _ in range(STEPS):
            step(*(array.ravel() for array in state.values()), grids_v, grids_m)

    def reset():
        for name, array in initial.items():
            state[name][:] = array

    return Program(run, lambda: state, reset)
