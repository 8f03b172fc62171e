"""The programs of the `packed` suite. Each function builds one contestant, in that contestant's own process."""

import ml_dtypes
import numpy as np

from benchmarks import machine
from benchmarks.workload import Program

HALVES = {"f16": "float16", "bf16": "bfloat16"}


def _lanewise():
    import lanewise as lw

    lw.init(arch=lw.cpu, offline_cache=False)
    return lw


def _torch():
    import torch

    torch.set_num_threads(machine.THREADS)
    return torch


def _normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def _tensor(lw, dtype, width, numbers):
    """A tensor of single numbers, or of arrays of `width`."""
    cells = numbers.reshape(-1, width) if width > 1 else numbers
    tensor = lw.ndarray(lw.Array[dtype, width] if width > 1 else dtype, len(cells))
    tensor.from_numpy(cells)
    return tensor


def convert_in_lanewise(count, dtype, width):
    lw = _lanewise()
    x, y = _tensor(lw, lw.f32, width, _normal(count)), _tensor(lw, getattr(lw, dtype), width, np.zeros(count))

    @lw.kernel
    def convert(x: lw.types.ndarray(), y: lw.types.ndarray()):
        for i in x:
            y[i] = lw.cast(x[i], y.dtype)

    return Program(run=lambda: convert(x, y), results=lambda: y.to_numpy(np.float32))


def fp8_in_torch(count):
    torch = _torch()
    x, y = torch.from_numpy(_normal(count)), torch.empty(count, dtype=torch.float8_e4m3fn)
    return Program(run=lambda: y.copy_(x), results=lambda: y.float().numpy())


def fp4_in_ml_dtypes(count):
    x, y = _normal(count), np.empty(count, ml_dtypes.float4_e2m1fn)
    return Program(run=lambda: np.copyto(y, x, casting="unsafe"), results=lambda: y.astype(np.float32))


def relu_in_lanewise(count, dtype, width):
    lw = _lanewise()
    a, b, c, out = (_tensor(lw, getattr(lw, dtype), width, _normal(count, seed=seed)) for seed in range(4))

    @lw.kernel
    def relu(a: lw.types.ndarray(), b: lw.types.ndarray(), c: lw.types.ndarray(), out: lw.types.ndarray()):
        for i in out:
            out[i] = lw.multiply_add_relu0(a[i], b[i], c[i])

    return Program(run=lambda: relu(a, b, c, out), results=lambda: out.to_numpy(np.float32))


def relu_in_torch(count, dtype):
    torch = _torch()
    a, b, c, out = (torch.from_numpy(_normal(count, seed=seed)).to(getattr(torch, HALVES[dtype])) for seed in range(4))
    return Program(run=lambda: torch.addcmul(c, a, b, out=out).relu_(), results=lambda: out.float().numpy())


def _weights(rows, columns):
    """A matrix that 4 bits and a scale hold exactly, so that both contestants compute the same product."""
    levels = np.random.default_rng(1).integers(-7, 8, (rows, columns), np.int8)
    levels[:, ::32] = 7
    return levels * np.float32(0.125)


def matvec_in_lanewise(rows, columns):
    _lanewise()
    from examples import int4_matvec

    groups, scales = int4_matvec.quantised(_weights(rows, columns))
    x, y = _normal(columns), np.empty(rows, np.float32)
    return Program(run=lambda: int4_matvec.matvec(groups, scales, x, y), results=lambda: y)


def matvec_in_numpy(rows, columns):
    matrix, x, y = _weights(rows, columns), _normal(columns), np.empty(rows, np.float32)
    return Program(run=lambda: np.matmul(matrix, x, out=y), results=lambda: y)
