"""Allocation, indexing, exchange with NumPy, kernel results and matrix arithmetic, all from Python."""

import platform

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.x64 if "x86" in platform.machine().lower() else lw.arm64, random_seed=3)

record("targets", [hasattr(lw, name) for name in ("gpu", "cuda", "metal", "vulkan", "amdgpu")])

tensors = {
    "field": lw.field(lw.f32, (2, 3)),
    "ndarray": lw.ndarray(lw.i32, (2, 3)),
    "tensor": lw.tensor(lw.f64, (2, 3)),
    "vector field": lw.Vector.field(2, lw.i32, (2, 3)),
    "vector ndarray": lw.Vector.ndarray(3, lw.f32, (2, 3)),
    "vector tensor": lw.Vector.tensor(2, lw.f32, (2, 3), backend=lw.Backend.FIELD),
    "matrix field": lw.Matrix.field(2, 3, lw.f32, (2, 3)),
    "matrix ndarray": lw.Matrix.ndarray(2, 2, lw.f64, (2, 3)),
    "matrix tensor": lw.Matrix.tensor(3, 2, lw.i32, (2, 3), backend=lw.Backend.NDARRAY),
}
for name, tensor in tensors.items():
    record(f"{name} when new", {"values": tensor, "shape": tensor.shape, "is f32": tensor.dtype == lw.f32})
    tensor.fill(7)
    snapshot = tensor.to_numpy()
    tensor.from_numpy(np.arange(snapshot.size, dtype=snapshot.dtype).reshape(snapshot.shape))
    tensor[1, 2] = tensor[0, 1]
    record(f"{name} when written", {"snapshot": snapshot, "values": tensor})

matrices, vectors, scalars = tensors["matrix field"], tensors["vector field"], tensors["field"]
matrices[0, 0][1, 2] = -1
vectors[1, 0].y = -2
vectors[0, 0] = [8, 9]
vectors[0, 2][0] += 100
scalars[1, 1] = 0.5
record("elements", {"matrices": matrices, "vectors": vectors, "sizes": [matrices.n, matrices.m, vectors.n]})
record("converted", scalars.to_numpy(dtype=np.int64))
record("python types", [type(x[0, 0]).__name__ for x in (scalars, tensors["ndarray"], tensors["tensor"])])

twin = lw.Vector.field(2, lw.i32, (2, 3))
twin.copy_from(vectors)
vectors.fill([3, 4])
record("copies", {"twin": twin, "original": vectors})

total = lw.field(lw.i64, ())
total[None] = 1 << 40
total[()] += 5
record("no axes", {"value": total[None], "array": total})

Particle = lw.types.struct(position=lw.math.vec3, charge=lw.i8)
particles = Particle.field(shape=4)
particles[1] = Particle(position=[1, 2, 3], charge=-1)
particles[2].position.z = 5
particles.charge[3] = 2
record("particles", particles)
particles.from_numpy({"position": np.ones((4, 3), np.float32), "charge": np.arange(4, dtype=np.int8)})


@lw.kernel
def shifted(particle: Particle, by: lw.math.vec3) -> Particle:
    pair = lw.Struct(near=particle.position + by, far=particles[3].position)
    return Particle(pair.near * pair.far, particles[3].charge)


@lw.kernel
def gram(m: lw.types.matrix(2, 3, lw.f32)) -> lw.math.mat2:
    return m @ m.transpose()


moved = shifted(Particle([1, 2, 3], 1), by=[0.5, 0.5, 0.5])
record("struct result", {"position": moved.position.to_list(), "charge": moved.charge})
record("matrix result", gram(lw.Matrix([[1, 2, 3], [4, 5, 6]])).to_list())

a, b, m = lw.Vector([3.0, 4.0, 12.0]), lw.math.vec3(1, 0, 2), lw.Matrix([[2.0, 1.0, 0.0], [1.0, 3.0, 1.0]])
results = [a + b, a * 2 - 1, a / 4, -a, a.cross(b), a.normalized(), m @ a, m.transpose(), m @ m.transpose(), a.zx]
record("host matrices", {index: result.to_list() for index, result in enumerate(results)})
record("host numbers", [a.norm(), a.norm_sqr(), a.dot(b), a.sum(), a.max(), m[1, 2], m.n, m.m, len(a), *b])


@lw.kernel
def double(x: lw.types.ndarray(ndim=2)):
    for i, j in x:
        x[i, j] *= 2


class Exporter:
    """Lets NumPy take a bare DLPack capsule."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **_):
        return self.tensor.to_dlpack()


shared = tensors["ndarray"]
view, imported = shared.to_numpy(copy=False), np.from_dlpack(Exporter(shared))
view[0, 0] = 21
double(shared)
lw.sync()
record("views", {"view": view, "imported": imported})
column_major = np.asfortranarray(np.arange(6.0).reshape(2, 3))
double(column_major)
record("column major", column_major)


@lw.kernel
def draw(out: lw.types.ndarray()):
    for i in range(out.shape[1]):
        out[0, i], out[1, i], out[2, i] = lw.random(), lw.randn(), lw.random(int) < 0


# The libraries draw different numbers, so only the distributions are compared, to many standard errors.
samples = np.zeros((3, 400_000), np.float32)
draw(samples)
record("uniform range", [samples[0].min() >= 0, samples[0].max() < 1])
record("moments", [samples.mean(axis=1), samples.std(axis=1)], error=0.015)

lw.reset()
lw.init(arch=lw.cpu, enable_fallback=True, log_level="error")
double(column_major)
record("after a reset", column_major)
