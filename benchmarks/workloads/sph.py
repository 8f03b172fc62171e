"""Densities and forces of a 3-D SPH fluid: a counting sort into cells, then ragged loops over neighbouring cells."""

import math

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 36, 3  # particles along an edge of the block
SPACING = 0.02
RADIUS = 2 * SPACING  # of the smoothing kernels, and the size of a cell
REST_DENSITY, STIFFNESS, VISCOSITY = 1000.0, 50.0, 2.0
MASS = REST_DENSITY * SPACING**3
POLY6 = MASS * 315 / (64 * math.pi * RADIUS**9)
SPIKY = MASS * 45 / (math.pi * RADIUS**6)

# Neighbours are summed in any order, and pressure comes from the small excess of a density over the rest density.
TOLERANCE = Tolerance(error=1e-5)


def inputs(size):
    rng = np.random.default_rng(5)
    lattice = np.indices((size, size, size)).reshape(3, -1).T
    return {
        "n": size // 2 + 1,
        "positions": ((lattice + 1 + rng.uniform(-0.4, 0.4, lattice.shape)) * SPACING).astype(np.float32, order="C"),
        "velocities": rng.normal(0, 0.5, lattice.shape).astype(np.float32),
    }


def with_kernels(lw, n, positions, velocities):
    @lw.data_oriented
    class Fluid:
        def __init__(self, count):
            self.x = lw.Vector.field(3, lw.f32, count)
            self.v = lw.Vector.field(3, lw.f32, count)
            self.acceleration = lw.Vector.field(3, lw.f32, count)
            self.density = lw.field(lw.f32, count)
            self.pressure = lw.field(lw.f32, count)
            self.cell_count = lw.field(lw.i32, n**3)
            self.cell_start = lw.field(lw.i32, n**3 + 1)
            self.rank = lw.field(lw.i32, count)
            self.order = lw.field(lw.i32, count)

        @lw.func
        def cell_of(self, p):
            return lw.cast(self.x[p] / RADIUS, lw.i32)

        @lw.func
        def flatten(self, cell):
            return (cell.x * n + cell.y) * n + cell.z

        @lw.kernel
        def sort(self):
            for c in self.cell_count:
                self.cell_count[c] = 0
            for p in self.x:
                self.rank[p] = lw.atomic_add(self.cell_count[self.flatten(self.cell_of(p))], 1)
            lw.loop_config(serialize=True)
            for c in range(n**3):
                self.cell_start[c + 1] = self.cell_start[c] + self.cell_count[c]
            for p in self.x:
                self.order[self.cell_start[self.flatten(self.cell_of(p))] + self.rank[p]] = p

        @lw.func
        def for_neighbours(self, p, task: lw.template(), total: lw.template()):
            home = self.cell_of(p)
            for shift in lw.grouped(lw.ndrange((-1, 2), (-1, 2), (-1, 2))):
                cell = home + shift
                if cell.min() >= 0 and cell.max() < n:
                    c = self.flatten(cell)
                    for slot in range(self.cell_start[c], self.cell_start[c + 1]):
                        q = self.order[slot]
                        offset = self.x[p] - self.x[q]
                        if offset.norm_sqr() < RADIUS**2:
                            total += task(p, q, offset)

        @lw.func
        def density_from(self, p, q, offset):
            return POLY6 * (RADIUS**2 - offset.norm_sqr()) ** 3

        @lw.func
        def force_from(self, p, q, offset):
            distance = offset.norm(1e-12)
            gap = RADIUS - distance
            push = 0.5 * (self.pressure[p] + self.pressure[q]) * gap / distance
            return (SPIKY * gap / self.density[q]) * (push * offset + VISCOSITY * (self.v[q] - self.v[p]))

        @lw.kernel
        def interact(self):
            for p in self.x:
                density = 0.0
                self.for_neighbours(p, self.density_from, density)
                self.density[p] = density
                self.pressure[p] = STIFFNESS * max(density - REST_DENSITY, 0.0)
            for p in self.x:
                force = lw.Vector([0.0, 0.0, 0.0])
                self.for_neighbours(p, self.force_from, force)
                self.acceleration[p] = force / self.density[p]

    fluid = Fluid(len(positions))
    fluid.x.from_numpy(positions)
    fluid.v.from_numpy(velocities)

    def run():
        fluid.sort()
        fluid.interact()

    return Program(run, lambda: {"density": fluid.density.to_numpy(), "acceleration": fluid.acceleration.to_numpy()})


def with_numba(n, positions, velocities):
    from benchmarks import numba_tools as nt

    f32 = np.float32
    count = len(positions)
    acceleration, density, pressure = np.zeros_like(positions), np.zeros(count, f32), np.zeros(count, f32)
    cell_count, cell_start = np.zeros(n**3, np.uint32), np.zeros(n**3 + 1, np.uint32)
    rank, order = np.zeros(count, np.uint32), np.zeros(count, np.uint32)

    @nt.inline
    def cell_of(position):
        x, y, z = nt.scale(position, f32(1 / RADIUS))
        return int(x), int(y), int(z)

    @nt.inline
    def flatten(i, j, k):
        return np.uint64((i * n + j) * n + k)

    @nt.inline
    def near(index):
        return range(max(index - 1, 0), min(index + 2, n))

    @nt.inline
    def sort(x, cell_count, cell_start, rank, order):
        """Serial: a small share of the work, and too short for private counts to pay."""
        cell_count[:] = 0
        for p in range(count):
            c = flatten(*cell_of(nt.load(x, p)))
            rank[p] = cell_count[c]
            cell_count[c] += 1
        for c in range(n**3):
            cell_start[c + 1] = cell_start[c] + cell_count[c]
        for p in range(count):
            order[cell_start[flatten(*cell_of(nt.load(x, p)))] + rank[p]] = p

    @nt.inline
    def density_at(here, x, cell_start, order):
        total = f32(0)
        home = cell_of(here)
        for i in near(home[0]):
            for j in near(home[1]):
                for k in near(home[2]):
                    for slot in range(cell_start[flatten(i, j, k)], cell_start[flatten(i, j, k + 1)]):
                        offset = nt.sub(here, nt.load(x, order[slot]))
                        gap = f32(RADIUS**2) - nt.dot(offset, offset)
                        if gap > f32(0):
                            total += f32(POLY6) * (gap * gap * gap)
        return total

    @nt.inline
    def force_on(p, x, v, density, pressure, cell_start, order):
        total, here = nt.vec(0, 0, 0), nt.load(x, p)
        home = cell_of(here)
        for i in near(home[0]):
            for j in near(home[1]):
                for k in near(home[2]):
                    for slot in range(cell_start[flatten(i, j, k)], cell_start[flatten(i, j, k + 1)]):
                        q = order[slot]
                        offset = nt.sub(here, nt.load(x, q))
                        if nt.dot(offset, offset) < f32(RADIUS**2):
                            distance = np.sqrt(nt.dot(offset, offset) + f32(1e-12))
                            gap = f32(RADIUS) - distance
                            push = f32(0.5) * (pressure[p] + pressure[q]) * gap / distance
                            drag = nt.scale(nt.sub(nt.load(v, q), nt.load(v, p)), f32(VISCOSITY))
                            force = nt.add_scaled(drag, offset, push)
                            total = nt.add_scaled(total, force, f32(SPIKY) * gap / density[q])
        return total

    @nt.parallel
    def interact(x, v, acceleration, density, pressure, cell_start, order):
        for p in nt.prange(count):
            density[p] = density_at(nt.load(x, p), x, cell_start, order)
            pressure[p] = f32(STIFFNESS) * max(density[p] - f32(REST_DENSITY), f32(0))
        for p in nt.prange(count):
            force = force_on(p, x, v, density, pressure, cell_start, order)
            nt.store(acceleration, p, nt.scale(force, f32(1) / density[p]))

    def run():
        sort(positions.ravel(), cell_count, cell_start, rank, order)
        interact(positions.ravel(), velocities.ravel(), acceleration.ravel(), density, pressure, cell_start, order)

    return Program(run, lambda: {"density": density, "acceleration": acceleration})
