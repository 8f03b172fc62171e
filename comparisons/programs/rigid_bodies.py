"""Batched spinning bodies, passed as nested dataclasses of tensors with a static configuration."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu)

BODIES, WORLDS = 3, 11
vec3, vec4, mat3 = lw.types.vector(3, lw.f32), lw.types.vector(4, lw.f32), lw.types.matrix(3, 3, lw.f32)


@dataclass(frozen=True)
class Pose:
    position: lw.types.NDArray[vec3, 2]
    orientation: lw.types.NDArray[vec4, 2]


@dataclass(frozen=True)
class Motion:
    linear: lw.types.ndarray(dtype=vec3, ndim=2)
    angular: lw.types.ndarray(dtype=vec3, ndim=2)


@dataclass
class Bodies:
    pose: Pose
    motion: Motion
    inertia: lw.types.NDArray[mat3, 1]
    unused: lw.types.NDArray[lw.f32]
    radius: lw.f32
    UP: ClassVar[int] = 2


@lw.data_oriented
class Settings:
    def __init__(self, serial, gyroscopic):
        self.serial, self.gyroscopic = serial, gyroscopic


@lw.data_oriented(template_primitives=False)
class Clock:
    def __init__(self):
        self.dt = 0.01


@lw.func
def multiply(p: lw.types.vector(4), q: lw.types.vector(4)):
    return vec4(p.w * q.xyz + q.w * p.xyz + p.xyz.cross(q.xyz), p.w * q.w - p.xyz.dot(q.xyz))


@lw.func
def drift(body, world, pose: Pose, motion: Motion, dt: lw.f32):
    pose.position[body, world] += dt * motion.linear[body, world]
    q = pose.orientation[body, world]
    pose.orientation[body, world] = (q + 0.5 * dt * multiply(q, vec4(motion.angular[body, world], 0))).normalized()


@lw.kernel(fastcache=True)
def step(bodies: Bodies, settings: lw.Template, clock: lw.Template):
    lw.loop_config(serialize=settings.serial)
    for body, world in lw.ndrange(bodies.inertia.shape[0], bodies.pose.position.shape[1]):
        if lw.static(settings.gyroscopic):
            spin, inertia = bodies.motion.angular[body, world], bodies.inertia[body]
            bodies.motion.angular[body, world] = spin - clock.dt * inertia.inverse() @ spin.cross(inertia @ spin)
        depth = lw.max(bodies.radius - bodies.pose.position[body, world].z, 0.0)
        bodies.motion.linear[body, world].z += clock.dt * (500 * depth - 9.8)
        drift(body, world, bodies.pose, motion=bodies.motion, dt=clock.dt)


@lw.kernel
def spin_energy(motion: Motion, inertia: lw.Tensor, energies: lw.Tensor):
    for world in range(energies.shape[0]):
        for body in range(inertia.shape[0]):
            energies[world] += 0.5 * motion.angular[body, world] @ inertia[body] @ motion.angular[body, world]


def filled(tensor, values):
    tensor.from_numpy(values.astype(np.float32))
    return tensor


def make_bodies():
    rng, shape = np.random.default_rng(3), (BODIES, WORLDS)
    position, linear, angular = (filled(lw.Vector.ndarray(3, lw.f32, shape), rng.random((*shape, 3))) for _ in "xvw")
    orientation = filled(lw.ndarray(vec4, shape), np.tile([0, 0, 0, 1], (*shape, 1)))
    inertia = filled(lw.Matrix.ndarray(3, 3, lw.f32, BODIES), np.diag([1, 2, 3]) + rng.random((BODIES, 1, 1)) / 4)
    return Bodies(Pose(position, orientation), Motion(linear, angular), inertia, lw.ndarray(lw.f32, ()), 0.2)


for backend, settings in ((lw.Backend.FIELD, Settings(True, False)), (lw.Backend.NDARRAY, Settings(False, True))):
    bodies, clock = make_bodies(), Clock()
    for frame in range(60):
        step(bodies, settings, clock)
        if frame == 30:
            clock.dt, bodies.radius = 0.005, 0.3
    energies = lw.tensor(lw.f32, (WORLDS,), backend=backend)
    spin_energy(bodies.motion, bodies.inertia, energies)
    results = {"position": bodies.pose.position, "orientation": bodies.pose.orientation, "energies": energies}
    record(backend.name, results, error=1e-4)
