"""Tensors that go to PyTorch and come back: as copies, as views and as kernel arguments."""

import torch

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu)

points = lw.Vector.field(3, lw.f32, (4, 5))
lengths = lw.field(lw.f32, (4, 5))


@lw.kernel
def measure(offsets: lw.types.ndarray(dtype=lw.math.vec3, ndim=2)):
    for i, j in points:
        offsets[i, j] += points[i, j]
        lengths[i, j] = offsets[i, j].norm()


points.from_torch(torch.arange(60, dtype=torch.float64).reshape(4, 5, 3))
copy, view = points.to_torch(device="cpu"), points.to_torch(copy=False)
view[1, 2] = -7
offsets = torch.ones(4, 5, 3)
measure(offsets)
lw.sync()
results = {"copy": copy, "view": view, "offsets": offsets, "lengths": torch.from_dlpack(lengths.to_dlpack())}
record("torch", {name: tensor.numpy() for name, tensor in results.items()})
