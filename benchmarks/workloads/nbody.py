"""One step of all-pairs gravity: a long inner loop over bodies that every item shares."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 8192, 19
DT, SOFTENING = 0.01, 1e-3

# A velocity is a float32 sum of thousands of terms, which the libraries add in different orders.
TOLERANCE = Tolerance(error=4e-5)


def inputs(size):
    rng = np.random.default_rng(1)
    return {
        "positions": rng.standard_normal((size, 3), np.float32),
        "masses": (rng.uniform(0.5, 1.5, size) / size).astype(np.float32),
    }


def with_kernels(lw, positions, masses):
    n = len(masses)
    position = lw.Vector.field(3, lw.f32, shape=n)
    velocity = lw.Vector.field(3, lw.f32, shape=n)
    mass = lw.field(lw.f32, shape=n)
    mass.from_numpy(masses)

    @lw.kernel
    def step(dt: float):
        for i in position:
            here = position[i]
            acceleration = lw.Vector([0.0, 0.0, 0.0])
            for j in range(n):
                offset = position[j] - here
                acceleration += offset * (mass[j] / offset.norm(SOFTENING) ** 3)
            velocity[i] += dt * acceleration
        for i in position:
            position[i] += dt * velocity[i]

    def reset():
        position.from_numpy(positions)
        velocity.fill(0)

    return Program(lambda: step(DT), lambda: {"position": position.to_numpy(), "velocity": velocity.to_numpy()}, reset)


def with_numba(positions, masses):
    from benchmarks import numba_tools as nt

    position, velocity = np.empty_like(positions), np.empty_like(positions)

    @nt.parallel
    def step(position, velocity, mass, dt):
        for i in nt.prange(len(mass)):
            here = nt.load(position, i)
            acceleration = nt.vec(0, 0, 0)
            for j in range(len(mass)):
                offset = nt.sub(nt.load(position, j), here)
                squared = nt.dot(offset, offset) + np.float32(SOFTENING)
                acceleration = nt.add_scaled(acceleration, offset, mass[j] / (squared * np.sqrt(squared)))
            nt.store(velocity, i, nt.add_scaled(nt.load(velocity, i), acceleration, dt))
        for k in nt.prange(len(position)):
            position[k] += dt * velocity[k]

    def reset():
        position[:] = positions
        velocity[:] = 0

    return Program(
        lambda: step(position.ravel(), velocity.ravel(), masses, np.float32(DT)),
        lambda: {"position": position, "velocity": velocity},
        reset,
    )
