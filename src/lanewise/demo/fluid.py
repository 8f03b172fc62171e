"""A dam break in a tank with a paddle wheel, by the moving least squares material point method.

Lengths are in grid cells, times in seconds, and water at rest has density 1.
"""

import numpy as np

import lanewise as lw
from lanewise.math import clamp, mix, vec2

WIDTH, HEIGHT = 160, 90
WALL = 2  # cells that the tank's walls take, which keeps every particle's stencil on the grid
DAM = (56, 72)  # the block of water at the start
PARTICLE_MASS = 0.25

DT = 1 / 1600
GRAVITY = 110.0
STIFFNESS = 600.0**2  # the square of the speed of sound, which must cross well under a cell in a step
DRIFT_CORRECTION = 0.01  # how much of the error in a particle's volume is removed in each step

HUB = (104.0, 27.0)
BLADE_LENGTH, BLADE_RADIUS = 19.0, 1.8
SPIN = -3.0  # radians a second


@lw.func
def wheel_distance(point, time):
    """The signed distance from `point` to the paddle wheel, a cross with rounded ends."""
    arm = point - vec2(HUB)
    cos, sin = lw.cos(SPIN * time), lw.sin(SPIN * time)
    folded = abs(vec2(cos * arm.x + sin * arm.y, cos * arm.y - sin * arm.x))
    return vec2(max(folded.max() - BLADE_LENGTH, 0.0), folded.min()).norm() - BLADE_RADIUS


@lw.data_oriented
class Fluid:
    """Particles carry the water. At each step they meet on a grid, where pressure and obstacles act."""

    def __init__(self) -> None:
        sites = np.indices((2 * DAM[0], 2 * DAM[1])).reshape(2, -1).T
        positions = WALL + (sites + np.random.default_rng(0).random(sites.shape)) / 2
        self.count = len(positions)
        self.time = 0.0

        self.position = lw.Vector.field(2, lw.f32, self.count)
        self.velocity = lw.Vector.field(2, lw.f32, self.count)
        self.velocity_gradient = lw.Matrix.field(2, 2, lw.f32, self.count)
        self.volume = lw.field(lw.f32, self.count)  # relative to the volume at rest
        self.position.from_numpy(positions.astype(np.float32, order="C"))
        self.volume.fill(1)

        self.grid_velocity = lw.Vector.field(2, lw.f32, (WIDTH + 1, HEIGHT + 1))  # momentum, until `update_grid`
        self.grid_mass = lw.field(lw.f32, (WIDTH + 1, HEIGHT + 1))

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            self.step(self.time)
            self.time += DT

    @lw.kernel
    def step(self, time: float):
        for node in lw.grouped(self.grid_mass):
            self.grid_velocity[node] = vec2(0.0)
            self.grid_mass[node] = 0.0
        for p in self.position:
            self.scatter(p)
        for node in lw.grouped(self.grid_mass):
            if self.grid_mass[node] > 0:
                self.update_grid(node, time)
        for p in self.position:
            self.gather(p)

    @lw.func
    def stencil(self, p):
        """The first of a particle's 3x3 nodes, its position from there, and its B-spline weights on each axis."""
        corner = lw.cast(self.position[p] - 0.5, lw.i32)
        local = self.position[p] - corner
        weights = lw.Matrix.cols([0.5 * (1.5 - local) ** 2, 0.75 - (local - 1) ** 2, 0.5 * (local - 0.5) ** 2])
        return corner, local, weights

    @lw.func
    def scatter(self, p):
        corner, local, weights = self.stencil(p)
        pressure = STIFFNESS * max(1 - self.volume[p], 0.0)  # water pushes back, but never pulls
        velocity = self.velocity[p]
        gradient = self.velocity_gradient[p] + 4 * DT * pressure * lw.Matrix.identity(lw.f32, 2)
        for i, j in lw.static(lw.ndrange(3, 3)):
            offset = lw.Vector([i, j])
            mass = PARTICLE_MASS * weights[0, i] * weights[1, j]
            self.grid_velocity[corner + offset] += mass * (velocity + gradient @ (offset - local))
            self.grid_mass[corner + offset] += mass

    @lw.func
    def update_grid(self, node, time):
        velocity = self.grid_velocity[node] / self.grid_mass[node] - vec2(0.0, DT * GRAVITY)
        if wheel_distance(node, time) < 0:
            arm = node - vec2(HUB)
            velocity = SPIN * vec2(-arm.y, arm.x)
        for axis, extent in lw.static(enumerate((WIDTH, HEIGHT))):
            if node[axis] <= WALL:
                velocity[axis] = max(velocity[axis], 0.0)
            elif node[axis] >= extent - WALL:
                velocity[axis] = min(velocity[axis], 0.0)
        self.grid_velocity[node] = velocity

    @lw.func
    def gather(self, p):
        corner, local, weights = self.stencil(p)
        velocity, gradient, density = vec2(0.0), lw.Matrix.zero(lw.f32, 2, 2), 0.0
        for i, j in lw.static(lw.ndrange(3, 3)):
            offset = lw.Vector([i, j])
            weight = weights[0, i] * weights[1, j]
            share = weight * self.grid_velocity[corner + offset]
            velocity += share
            gradient += 4 * share.outer_product(offset - local)
            density += weight * self.grid_mass[corner + offset]
        self.velocity[p] = velocity
        self.velocity_gradient[p] = gradient
        self.position[p] = clamp(self.position[p] + DT * velocity, WALL, vec2(WIDTH, HEIGHT) - WALL)
        volume = self.volume[p] * (1 + DT * gradient.trace())
        self.volume[p] = min(mix(volume, 1 / density, DRIFT_CORRECTION), 1.0)
