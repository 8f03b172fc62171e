"""A 2-D position-based fluid whose neighbour tables are placed with nested dense levels."""

import math

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu)

count, cells, per_cell, max_neighbours = 300, (12, 12), 32, 64
h, dt, box = 1.1, 1 / 20, (15.0, 15.0)
cell_size = 1.25

old, positions, deltas, velocities = (lw.Vector.field(2, float) for _ in range(4))
lambdas = lw.field(float)
occupancy, occupants, neighbour_count, neighbours = (lw.field(int) for _ in range(4))

lw.root.dense(lw.i, count).place(old, positions, velocities)
lw.root.dense(lw.i, count).place(lambdas, deltas)
grid = lw.root.dense(lw.ij, cells)
grid.place(occupancy)
grid.dense(lw.k, per_cell).place(occupants)
table = lw.root.dense(lw.i, count)
table.place(neighbour_count)
table.dense(lw.j, max_neighbours).place(neighbours)


@lw.func
def poly6(distance):
    result = 0.0
    if 0 < distance < h:
        x = (h * h - distance * distance) / h**3
        result = 315 / 64 / math.pi * x * x * x
    return result


@lw.func
def spiky_gradient(r):
    result = lw.Vector([0.0, 0.0])
    if 0 < r.norm() < h:
        result = r * (-45 / math.pi * pow((h - r.norm()) / h**3, 2)) * r.norm_inv()
    return result


@lw.func
def cell_of(position):
    return lw.floor(position / cell_size, int)


@lw.func
def confine(p):
    for axis in lw.static(range(2)):
        p[axis] = lw.math.clamp(p[axis], 0.3, box[axis] - 0.3)
    return p


@lw.kernel
def predict():
    for p in positions:
        old[p] = positions[p]
        positions[p] = confine(positions[p] + dt * (velocities[p] + dt * lw.Vector([0.0, -9.8])))
    occupancy.fill(0)
    for p in positions:
        cell = cell_of(positions[p])
        occupants[cell, lw.atomic_add(occupancy[cell], 1)] = p
    for p in positions:
        found = 0
        for shift in lw.static(lw.grouped(lw.ndrange((-1, 2), (-1, 2)))):
            cell = cell_of(positions[p]) + shift
            if (cell >= 0).all() and not (cell >= lw.Vector(cells)).any():
                for slot in range(occupancy[cell]):
                    q = occupants[cell, slot]
                    if q == p or (positions[p] - positions[q]).norm() > 1.05 * h:
                        continue
                    neighbours[p, found] = q
                    found += 1
        neighbour_count[p] = found


@lw.kernel
def relax():
    for p in positions:
        own, squares, density = lw.Vector.zero(float, 2), 0.0, 0.0
        for k in range(neighbour_count[p]):
            r = positions[p] - positions[neighbours[p, k]]
            gradient = spiky_gradient(r)
            own += gradient
            squares += gradient.dot(gradient)
            density += poly6(r.norm())
        lambdas[p] = (1 - density) / (squares + own @ own + 100)
    for p in positions:
        deltas[p] = 0
        for k in range(neighbour_count[p]):
            q = neighbours[p, k]
            r = positions[p] - positions[q]
            deltas[p] += (lambdas[p] + lambdas[q] - 1e-3 * (poly6(r.norm()) / poly6(0.3 * h)) ** 4) * spiky_gradient(r)
    for p in positions:
        positions[p] = confine(positions[p] + deltas[p])
        velocities[p] = (positions[p] - old[p]) / dt


lattice = np.indices((20, 15)).reshape(2, -1).T
positions.from_numpy(1 + 0.6 * lattice + np.random.default_rng(1).uniform(0, 0.1, (count, 2)))
predict()
record("occupancy", occupancy)
record("neighbours", np.sort(neighbours.to_numpy(), axis=1))
for _ in range(5):
    for _ in range(3):
        relax()
    predict()
record("positions", positions, error=1e-4)
record("velocities", velocities, error=1e-3)
