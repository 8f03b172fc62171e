"""Stable fluids: semi-Lagrangian advection and a Jacobi pressure solve, on pairs of fields that swap."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu, fast_math=False)

RES, DT = 45, 0.03


class Pair:
    def __init__(self, make):
        self.now, self.next = make(), make()

    def swap(self):
        self.now, self.next = self.next, self.now


velocities = Pair(lambda: lw.Vector.field(2, float, shape=(RES, RES)))
dyes = Pair(lambda: lw.Vector.field(3, float, shape=(RES, RES)))
pressures = Pair(lambda: lw.field(float, shape=(RES, RES)))
divergences = lw.field(float, shape=(RES, RES))


@lw.func
def sample(quantity: lw.template(), u, v):
    index = lw.Vector([int(u), int(v)])
    return quantity[lw.max(0, lw.min(RES - 1, index))]


@lw.func
def bilinear(quantity: lw.template(), p):
    s, t = p - 0.5
    u, v = lw.floor(s), lw.floor(t)
    low = lw.math.mix(sample(quantity, u, v), sample(quantity, u + 1, v), s - u)
    high = lw.math.mix(sample(quantity, u, v + 1), sample(quantity, u + 1, v + 1), s - u)
    return lw.math.mix(low, high, t - v)


@lw.kernel
def advect(flow: lw.template(), old: lw.template(), new: lw.template(), decay: float):
    for i, j in flow:
        p = lw.Vector([i, j]) + 0.5
        midpoint = p - 0.5 * DT * bilinear(flow, p)
        new[i, j] = bilinear(old, p - DT * bilinear(flow, midpoint)) * decay


@lw.kernel
def stir(flow: lw.Template, dye: lw.Template, stroke: lw.types.ndarray(), colour: lw.math.vec3):
    for i, j in flow:
        away = lw.Vector([i + 0.5 - stroke[0], j + 0.5 - stroke[1]])
        strength = lw.exp(-away.norm_sqr() / 20)
        flow[i, j] += strength * lw.Vector([stroke[2], stroke[3]])
        dye[i, j] += strength * colour


@lw.kernel
def diverge(flow: lw.template()):
    for i, j in flow:
        left, right = sample(flow, i - 1, j).x, sample(flow, i + 1, j).x
        below, above = sample(flow, i, j - 1).y, sample(flow, i, j + 1).y
        if i == 0:
            left = -flow[i, j].x
        if j == RES - 1:
            above = -flow[i, j].y
        divergences[i, j] = (right - left + above - below) / 2


@lw.kernel
def jacobi(old: lw.template(), new: lw.template()):
    for i, j in old:
        total = -divergences[i, j]
        for di, dj in lw.static([(-1, 0), (1, 0), (0, -1), (0, 1)]):
            total += sample(old, i + di, j + dj)
        new[i, j] = total / 4


@lw.kernel
def project(flow: lw.template(), p: lw.template()) -> float:
    fastest = 0.0
    for i, j in flow:
        slope = lw.Vector([sample(p, i + 1, j) - sample(p, i - 1, j), sample(p, i, j + 1) - sample(p, i, j - 1)])
        flow[i, j] -= slope / 2
        lw.atomic_max(fastest, flow[i, j].norm())
    return fastest


speeds = []
for frame in range(12):
    advect(velocities.now, velocities.now, velocities.next, 1)
    advect(velocities.now, dyes.now, dyes.next, decay=0.99)
    velocities.swap()
    dyes.swap()
    stir(velocities.now, dyes.now, np.array([10 + frame, 15, 20, 30 - frame], np.float32), [0.1, frame / 12, 0.5])
    diverge(velocities.now)
    for _ in range(20):
        jacobi(pressures.now, pressures.next)
        pressures.swap()
    speeds.append(project(velocities.now, pressures.now))
lw.sync()
record("speeds", speeds)
record("velocity", velocities.now)
record("dye", dyes.now)
record("pressure", pressures.now)
