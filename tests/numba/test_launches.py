import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import lanewise as lw
from lanewise.numba import cuda
from lanewise.numba.cuda import laneid, threadIdx


@cuda.jit
def increment(a):
    i = cuda.grid(1)
    if i < a.size:
        a[i] += 1


@pytest.mark.parametrize("arch", [lw.cpu, lw.python])
def test_positions(arch):
    lw.init(arch=arch, verify_ir=True)

    @cuda.jit(device=True)
    def in_block():
        return threadIdx.x, threadIdx.y, cuda.threadIdx.z

    @cuda.jit
    def kernel(out):
        x, y, z = cuda.grid(3)
        block, dims = cuda.blockIdx, (cuda.blockDim.y, cuda.gridDim.z, cuda.warpsize)
        found = (*in_block(), block.x, block.y, block.z, laneid, *dims, *cuda.gridsize(3))
        for k in range(len(found)):
            out[x, y, z, k] = found[k]

    blocks, threads = (2, 1, 3), (7, 3, 2)
    out = np.zeros((14, 3, 6, 13), "i4")
    kernel[blocks, threads](out)
    for position in np.ndindex(out.shape[:3]):
        block, thread = np.divmod(position, threads)
        lane = (thread[0] + 7 * (thread[1] + 3 * thread[2])) % 32
        assert out[position].tolist() == [*thread, *block, lane, 3, 3, 32, 14, 3, 6]


def test_every_size_of_launch_shares_one_variant():
    for n, (blocks, threads) in itertools.product((0, 33, 1000), ((1, 7), (40, 25), ([3], (1024,)))):
        a = np.zeros(n + 20)[:n]
        increment[blocks, threads](a)
        assert (a.base == (np.arange(n + 20) < min(n, np.prod([blocks, threads])))).all()
    assert increment.variant_count <= 2  # the type of an empty array is another


def test_forall_and_streams():
    a, stream = np.zeros(1000), cuda.stream()
    increment.forall(1000)(a)
    increment.forall(0)(a)
    with stream.auto_synchronize():
        increment[1000, 1, stream, 0](a)
    assert (a == 2).all()


def test_a_guard_becomes_the_bounds_of_the_loop():
    @cuda.jit
    def kernel(out, low, high):
        x, y = cuda.grid(2)
        if y <= low or not y + 2 <= high:
            return
        if low <= x - 1 and high > x:
            out[y, x] += 1
        if y == 3:
            out[y, x] += 2

    @cuda.jit
    def nested(out, low, high):
        x, y = cuda.grid(2)
        if low < y <= high - 2:  # noqa: SIM102
            if not (x < low + 1 or x >= high):
                out[y, x] += 1

    y, x = np.indices((12, 40))
    for low, high in (-5, 50), (0, 9), (2, 33), (7, 3), (-(2**63), 2**63 - 1), (2**40, -(2**40)):
        out, inner = np.zeros((2, 12, 40), "i4")
        kernel[(2, 3), (20, 4)](out, low, high)
        nested[(2, 3), (20, 4)](inner, low, high)
        rows = (y > low) & (y + 2 <= high)
        assert (inner == rows & (low <= x - 1) & (high > x)).all()
        assert (out == inner + 2 * (rows & (y == 3))).all()


def test_threads_are_lanes_and_their_accesses_are_contiguous():
    @cuda.jit
    def by_hand(a):
        i = cuda.threadIdx.x + cuda.blockDim.x * cuda.blockIdx.x
        if i < len(a) - 1:
            a[i + 1] = 1

    @cuda.jit
    def image(a):
        x, y = cuda.grid(2)
        a[y, x] = a[y][x] * 2

    @cuda.jit
    def transposed(a):
        y, x = cuda.grid(2)
        a[y, x] += 1

    @cuda.jit
    def row_per_block(a):
        a[cuda.blockIdx.x, cuda.threadIdx.x] += a[0, cuda.grid(1) + 1]

    line, square = np.zeros(500, "f4"), np.zeros((64, 64), "f4")
    launches = [increment[4, 128], by_hand[4, 128], image[(4, 4), (16, 16)], transposed[(4, 4), (16, 16)]]
    for launch, a in zip([*launches, row_per_block[64, 64]], (line, line, square, square, square), strict=True):
        report = launch.inspect(a, stage="report")
        assert "lanes" in report and len(report.strip().splitlines()) == 1, report


def test_a_grid_stride_loop():
    @cuda.jit
    def kernel(a):
        for i in range(cuda.grid(1), a.shape[0], cuda.gridsize(1)):
            a[i] += i

    a = np.zeros(1001)
    kernel[3, 20](a)
    assert (a == np.arange(1001)).all()


def test_overlapping_arguments():
    @cuda.jit
    def kernel(a, b):
        i = cuda.grid(1)
        a[i] = 1
        b[i] = 2
        a[i] += 1

    a = np.zeros(40)
    kernel[1, 40](a, a[:])
    assert (a == 3).all()


def test_a_kernel_can_be_called_as_a_device_function():
    @cuda.jit
    def twice(a):
        increment(a)
        increment(a)

    a = np.zeros(9)
    twice[1, 32](a)
    assert (a == 2).all()


def test_errors_at_run_time():
    def checked(a):
        i = cuda.grid(1)
        assert a[i] != 1, "one"
        if a[i] == 2:
            raise ValueError("two")

    plain, debug = cuda.jit(checked), cuda.jit(debug=True)(checked)
    plain[1, 4](np.ones(4))
    with pytest.raises(AssertionError, match="one"):
        debug[1, 4](np.ones(4))
    with pytest.raises(ValueError, match="two"):
        plain[1, 4](np.arange(4.0))
    with pytest.raises(IndexError, match=r"index 4 is out of range for axis 0 of `a`, of shape \(4,\)"):
        plain[1, 5](cuda.to_device(np.ones(4)))


@pytest.mark.parametrize(
    ("configuration", "error", "text"),
    [
        (4, ValueError, r"takes `\[grid, block\]`"),
        ((0, 32), ValueError, "the grid must have"),
        ((1, (1, 1, 1, 1)), ValueError, "the block must have"),
        ((1, (64, 32)), ValueError, "at most 1024 threads"),
        ((2**22, 1024), ValueError, "must fit an int32"),
        ((2.5, 32), TypeError, "the grid must be an integer"),
    ],
)
def test_a_bad_configuration(configuration, error, text):
    with pytest.raises(error, match=text):
        increment[configuration]


def test_mistakes():
    @lw.kernel
    def loop_kernel() -> int:
        return cuda.threadIdx.x

    with pytest.raises(ValueError, match="a kernel needs a grid"):
        increment(np.zeros(1))
    with pytest.raises(TypeError, match="which is a list"):
        increment[1, 1]([1.0])
    with pytest.raises(TypeError, match="missing a required argument: 'a'"):
        increment[1, 1]()
    with pytest.raises(lw.CompilationError, match="a kernel returns nothing"):
        cuda.jit(lambda: 1)[1, 1]()
    with pytest.raises(lw.CompilationError, match="have a position"):
        loop_kernel()
    with pytest.raises(lw.CompilationError, match="only in a kernel"):
        cuda.grid(1)
    with pytest.raises(TypeError, match="does not support the option `link`"):
        cuda.jit(link=["a.cu"])


@pytest.mark.parametrize("function", [cuda.syncthreads, cuda.shared.array, cuda.shfl_sync, cuda.threadfence])
def test_threads_cannot_cooperate_yet(function):
    @cuda.jit
    def kernel():
        function()

    with pytest.raises(lw.CompilationError, match=f"`cuda.{function.__name__}` is not supported yet"):
        kernel[1, 32]()


def test_device_arrays():
    host = np.arange(6.0).reshape(2, 3)
    device = cuda.to_device(host)
    increment[1, 32](device[1])
    increment[1, 32](cuda.as_cuda_array(device).ravel())
    cuda.synchronize()
    assert (host.sum(), device[1, 0], len(device)) == (15, 5, 2)
    other = cuda.device_array_like(device)
    other.copy_to_device(device)
    assert other.copy_to_host(host) is host and host.tolist() == [[1, 2, 3], [5, 6, 7]]
    assert cuda.device_array((2, 3), lw.f32, order="F").strides == (4, 8)
    with pytest.raises(TypeError, match="cannot copy"):
        other.copy_to_device(np.zeros((2, 3), "f4"))
    with pytest.raises(ValueError, match="cannot copy"):
        other.copy_to_host(np.zeros(3))


PROGRAM = """
import math, sys
import numpy as np
from lanewise.frontend import kernels
from lanewise.numba import cuda, extending, float32
from lanewise.numba.cuda import threadIdx
import helper

@cuda.jit
def offset(x):
    return x + threadIdx.x

def fill(a, n):
    part = cuda.local.array(2, float32)
    part[:] = math.sqrt(n)
    assert n < 0
    a[cuda.grid(1)] = offset(helper.scale(part[1]))

traces, tracer = [], kernels.Tracer
kernels.Tracer = lambda *args: traces.append(1) or tracer(*args)
a = cuda.device_array(2)
try:
    cuda.jit(fill, debug="debug" in sys.argv)[1, 2](a, 4)
except AssertionError:
    a[:] = -1
print(*a.copy_to_host(), len(traces))
"""


def test_the_disk_cache(tmp_path):
    def run(factor, *arguments):
        helper = f"from lanewise.extending import register_jitable\nscale = register_jitable(lambda x: x * {factor})\n"
        (tmp_path / "helper.py").write_text(helper)
        environment = os.environ | {"LW_OFFLINE_CACHE": "1", "LW_OFFLINE_CACHE_FILE_PATH": str(tmp_path)}
        command = [sys.executable, "-B", tmp_path / "main.py", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.strip()

    (tmp_path / "main.py").write_text(PROGRAM)
    assert [run(3), run(3), run(5), run(5, "debug")] == ["6.0 7.0 1", "6.0 7.0 0", "10.0 11.0 1", "-1.0 -1.0 1"]
