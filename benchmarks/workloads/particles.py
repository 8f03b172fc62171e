"""Sparks that swirl around an attractor and bounce off the floor, stored as an array of structs."""

import numpy as np

from benchmarks.workload import Program, Tolerance

SIZE, TINY_SIZE = 500_000, 19
STEPS = 8
DT, GRAVITY, DRAG, PULL, BOUNCE = 0.01, 9.8, 0.1, 2.0, 0.6
ATTRACTOR = (0.0, 1.0, 0.0)
RECORD = np.dtype([("position", "f4", 3), ("velocity", "f4", 3), ("mass", "f4"), ("age", "f4")], align=True)

# A few roundings a step. A spark that lands within one of them of the floor may bounce a step earlier.
TOLERANCE = Tolerance(error=1e-5, outliers=1e-4)


def inputs(size):
    rng = np.random.default_rng(6)
    initial = np.zeros(size, RECORD)
    initial["position"] = rng.uniform((-1, 0, -1), (1, 2, 1), (size, 3))
    initial["velocity"] = rng.normal(0, 2, (size, 3))
    initial["mass"] = rng.uniform(0.5, 2, size)
    return {"initial": initial}


def with_kernels(lw, initial):
    vec3 = lw.math.vec3

    @lw.dataclass
    class Spark:
        position: vec3
        velocity: vec3
        mass: lw.f32
        age: lw.f32

        @lw.func
        def force(self):
            offset = vec3(ATTRACTOR) - self.position
            return PULL * offset / offset.norm(0.05) ** 3 - DRAG * self.velocity.norm() * self.velocity

    sparks = Spark.field(shape=len(initial))
    members = {name: np.ascontiguousarray(initial[name]) for name in RECORD.names}

    @lw.kernel
    def step(dt: float):
        for i in sparks:
            spark = sparks[i]
            spark.velocity += dt * (spark.force() / spark.mass - vec3(0.0, GRAVITY, 0.0))
            spark.position += dt * spark.velocity
            spark.age += dt
            if spark.position.y < 0:
                spark.position.y = -spark.position.y
                spark.velocity.y = -BOUNCE * spark.velocity.y
                spark.age = 0.0
            sparks[i] = spark

    def run():
        for _ in range(STEPS):
            step(DT)

    return Program(run, sparks.to_numpy, lambda: sparks.from_numpy(members))


def with_numba(initial):
    from benchmarks import numba_tools as nt

    f32 = np.float32
    sparks = initial.copy()
    flat_record = np.dtype([(name, "f4") for name in ("x", "y", "z", "vx", "vy", "vz", "mass", "age")], align=True)

    @nt.inline
    def advance(spark, dt):
        position, velocity = (spark.x, spark.y, spark.z), (spark.vx, spark.vy, spark.vz)
        offset = nt.sub(nt.vec(*ATTRACTOR), position)
        squared = nt.dot(offset, offset) + f32(0.05)
        pull = nt.scale(offset, f32(PULL) / (squared * np.sqrt(squared)))
        force = nt.add_scaled(pull, velocity, f32(-DRAG) * nt.norm(velocity))
        vx, vy, vz = nt.add_scaled(velocity, nt.add_scaled(nt.vec(0, -GRAVITY, 0), force, f32(1) / spark.mass), dt)
        x, y, z = nt.add_scaled(position, (vx, vy, vz), dt)
        age = spark.age + dt
        if y < f32(0):
            y, vy, age = -y, f32(-BOUNCE) * vy, f32(0)
        spark.x, spark.y, spark.z, spark.vx, spark.vy, spark.vz, spark.age = x, y, z, vx, vy, vz, age

    @nt.parallel
    def step(sparks, dt):
        for i in nt.prange(len(sparks)):
            advance(sparks[i], dt)

    def run():
        for _ in range(STEPS):
            step(sparks.view(flat_record), f32(DT))

    return Program(run, lambda: {name: sparks[name] for name in RECORD.names}, lambda: np.copyto(sparks, initial))
