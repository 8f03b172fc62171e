"""A mass-spring cloth that falls on a ball, with its springs unrolled from a Python list of vectors."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu, cpu_max_num_threads=2)

n = 21
quad, dt = 1 / n, 5e-4
gravity = lw.Vector([0, -9.8, 0])
stiffness, dashpot, drag = 1e3, 1e3, 1
ball_radius = 0.3

ball = lw.Vector.field(3, dtype=float, shape=(1,))
ball[0] = [0.02, 0, -0.03]
x = lw.Vector.field(3, dtype=float, shape=(n, n))
v = lw.Vector.field(3, dtype=float, shape=(n, n))
pull = lw.Vector.field(3, dtype=float, shape=(n, n))
triangles = lw.field(int, shape=(n - 1) * (n - 1) * 6)
vertices = lw.Vector.field(3, dtype=float, shape=n * n)

springs = [lw.Vector([i, j]) for i, j in np.ndindex(5, 5) if 0 < abs(i - 2) + abs(j - 2) <= 2]
springs = [spring - 2 for spring in springs]


@lw.kernel
def build():
    for i, j in x:
        x[i, j] = [i * quad - 0.5, 0.32, j * quad - 0.5]
    for i, j in lw.ndrange(n - 1, n - 1):
        first = 6 * (i * (n - 1) + j)
        for k, corner in lw.static(enumerate((0, n, 1, n + 1, 1, n))):
            triangles[first + k] = i * n + j + corner


@lw.kernel
def substep():
    for i in lw.grouped(x):
        force = gravity * 1.0
        for spring in lw.static(springs):
            j = i + spring
            if 0 <= j[0] < n and 0 <= j[1] < n:
                apart = x[i] - x[j]
                direction = apart.normalized()
                force -= stiffness * direction * (apart.norm() / (quad * float(i - j).norm()) - 1)
                force -= (v[i] - v[j]).dot(direction) * direction * dashpot * quad
        pull[i] = force
    for i in lw.grouped(x):
        v[i] += pull[i] * dt
        v[i] *= lw.exp(-drag * dt)
        outward = x[i] - ball[0]
        depth = ball_radius - outward.norm()
        if depth > 0:
            v[i] += 2e4 * dt * depth * outward.normalized()
        x[i] += dt * v[i]


@lw.kernel
def export():
    for i, j in lw.ndrange(n, n):
        vertices[i * n + j] = x[i, j]


build()
for _ in range(300):
    substep()
export()
record("triangles", triangles)
record("vertices", vertices, error=1e-4)
record("v", v, error=1e-3)
