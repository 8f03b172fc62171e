"""A multigrid cycle and a wave on fields with offsets, blocks, interleaving and other memory orders."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu)

N, LEVELS = 32, 3
solution, residual = ([lw.field(lw.f32) for _ in range(LEVELS)] for _ in range(2))
for level in range(LEVELS):
    lw.root.dense(lw.ij, N // 4 >> level).dense(lw.ij, 4).place(solution[level], residual[level])


@lw.func
def around(x: lw.template(), cell):
    total = 0.0
    for axis in lw.static(range(2)):
        step = lw.Vector.unit(2, axis, lw.i32)
        if cell[axis] > 0:
            total += x[cell - step]
        if cell[axis] < x.shape[axis] - 1:
            total += x[cell + step]
    return total


@lw.kernel
def smooth(level: lw.template(), colour: lw.template()):
    x, r = lw.static(solution[level], residual[level])
    for cell in lw.grouped(x):
        if cell.sum() & 1 == colour:
            x[cell] = (r[cell] + around(x, cell)) / 4


@lw.kernel
def restrict(level: lw.template()):
    x = lw.static(solution[level])
    for cell in lw.grouped(x):
        residual[level + 1][cell // 2] += 0.5 * (residual[level][cell] - 4 * x[cell] + around(x, cell))


@lw.kernel
def prolong(level: lw.template()):
    for cell in lw.grouped(solution[level]):
        solution[level][cell] += solution[level + 1][cell // 2]


def cycle(level):
    for colour in (0, 1, 0, 1):
        smooth(level, colour)
    if level + 1 < LEVELS:
        solution[level + 1].fill(0)
        residual[level + 1].fill(0)
        restrict(level)
        cycle(level + 1)
        prolong(level)


residual[0].from_numpy(np.random.default_rng(5).normal(size=(N, N)))
for _ in range(3):
    cycle(0)
record("multigrid", solution[0])
record("shapes", [x.shape for x in solution])

height = lw.field(lw.f32, shape=(21, 19), offset=(-10, -9))
speed = lw.field(lw.f32)
lw.root.dense(lw.j, 19).dense(lw.i, 21).place(speed, offset=(-10, -9))
slope = lw.Vector.field(2, lw.f32, shape=(21, 19), offset=(-10, -9))


@lw.kernel
def ripple():
    for i, j in lw.ndrange((-9, 10), (-8, 9)):
        speed[i, j] += 0.2 * (height[i - 1, j] + height[i + 1, j] + height[i, j - 1] + height[i, j + 1])
        speed[i, j] -= 0.8 * height[i, j]
    for i, j in height:
        height[i, j] += speed[i, j]
        slope[i, j] = lw.Vector([i, j]) * height[i, j]


height[-3, 2] = 1
for _ in range(15):
    ripple()
record("wave", {"height": height, "speed": speed, "slope": slope, "probe": height[-5, -1]})

scalar, volume, hyper, reordered = (lw.field(lw.i32) for _ in range(4))
lw.root.place(scalar)
lw.root.dense(lw.ijk, (2, 3, 2)).dense(lw.k, 3).place(volume)
lw.root.dense(lw.ijk, 2).dense(lw.l, 5).place(hyper)
lw.root.dense(lw.axes(2), 4).dense(lw.axes(0, 1), (2, 3)).place(reordered)
numbered = {"scalar": scalar, "volume": volume, "hyper": hyper, "reordered": reordered}
for backend in (lw.Backend.FIELD, lw.Backend.NDARRAY):
    numbered[backend.name] = lw.tensor(lw.i32, (2, 3, 5), backend=backend, layout=(2, 0, 1))


@lw.kernel
def number(x: lw.Tensor):
    for index in lw.grouped(x):
        code = 1
        for axis in lw.static(range(len(x.shape))):
            code = 10 * code + index[axis]
        x[index] = code


for tensor in numbered.values():
    number(tensor)
record("numbered", numbered)
