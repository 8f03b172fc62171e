import copy
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw


def doubler(element):
    @lw.kernel
    def double(x: lw.types.ndarray(element, 1)):
        for i in x:
            x[i] = x[i] + x[i]

    return double


@pytest.mark.parametrize("dtype", [lw.bf16, lw.tf32, lw.f8ue4m3, lw.f4e2m1, lw.i4, lw.i6], ids=str)
def test_tensors_of_narrow_numbers_share_their_memory_with_numpy(dtype):
    tensor, double = lw.ndarray(dtype, 3), doubler(dtype)
    tensor.from_numpy([0, 1, 3])
    tensor[0] = 2
    cells = tensor.to_numpy(copy=False)
    double(cells)
    assert cells.dtype == dtype.numpy
    assert [tensor[i] for i in range(3)] == [4, 2, 6]
    assert type(tensor[0]) in (int, float)


def test_the_host_converts_as_a_kernel_does():
    tensor, vectors = lw.ndarray(ml_dtypes.float8_e4m3fn, 3), lw.Vector.ndarray(2, lw.f8e4m3, 1)
    tensor.from_numpy(np.array([1000, -np.inf, 0], ml_dtypes.bfloat16))
    tensor[2] = vectors[0][1] = 1e9
    assert (tensor.to_numpy(lw.f32).tolist(), (vectors[0] * 2).to_list()) == ([448, -448, 448], [0, 896])
    assert tensor.to_numpy(lw.f8e8m0).tolist() == [512] * 3


@pytest.mark.parametrize("layout", [None, lw.Layout.SOA, (1, 0)])
@pytest.mark.parametrize("element", [lw.Array[lw.i4, 3], lw.AlignedArray[lw.bf16, 3, 8]], ids=str)
def test_tensors_of_arrays_have_one_more_axis(element, layout):
    tensor, other = lw.field(element, (2, 4), layout=layout), lw.ndarray(element, (2, 4))
    cells = np.arange(24).reshape(2, 4, 3) % 16 - 8
    tensor.from_numpy(cells)
    tensor[1, 2][0] = cells[1, 2, 0] = 7
    tensor[0, 0] = cells[0, 0] = [1, 2, 3]
    other.copy_from(tensor)
    assert np.asarray(other).tolist() == cells.tolist()
    assert other.to_numpy().dtype == element.dtype.numpy
    with pytest.raises(ValueError, match=r"\(2, 4, 3\)"):
        tensor.from_numpy(cells[..., :2])


def test_whole_bytes_are_shared_and_packed_bits_are_passed_as_words():
    halves, nibbles = lw.ndarray(lw.Array[lw.bf16, 4], 5), lw.ndarray(lw.Array[lw.u4, 8], 5)
    halves.fill(3)
    nibbles.fill(3)
    doubler(halves.dtype)(halves.to_numpy(copy=False))
    doubler(nibbles.dtype)(nibbles.raw_data().view(np.uint8))
    assert (halves[4].to_list(), nibbles[4].to_list()) == ([6] * 4, [6] * 8)
    with pytest.raises(ValueError, match="copy=False"):
        nibbles.to_numpy(copy=False)
    for tensor, wrong in (nibbles, nibbles.to_numpy()), (halves, np.ones((5, 8), ml_dtypes.bfloat16)[:, ::2]):
        with pytest.raises(lw.ArgumentTypeError, match="contiguous last axis"):
            doubler(tensor.dtype)(wrong)


@pytest.mark.parametrize(
    ("element", "name", "shape"),
    [
        (lw.bf16, "bfloat16", (5,)),
        (lw.f8e8m0, "float8_e8m0fnu", (5,)),
        (lw.Array[lw.f8e4m3, 3], "float8_e4m3fn", (5, 3)),
        (lw.Array[lw.f4e2m1, 8], "float4_e2m1fn_x2", (5, 4)),
    ],
    ids=str,
)
def test_torch_shares_the_memory(element, name, shape):
    torch = pytest.importorskip("torch")
    tensor, other = lw.ndarray(element, 5), lw.ndarray(element, 5)
    tensor.fill(2)
    shared = tensor.to_torch(copy=False)
    assert (shared.dtype, shared.shape) == (getattr(torch, name), shape)
    doubler(element)(shared)
    other.from_torch(shared)
    assert (tensor.to_numpy(lw.f32) == 4).all()
    assert (other.to_numpy(lw.f32) == 4).all()


def test_a_second_process_finds_the_kernel_in_the_cache_and_neither_loads_what_it_does_not_use(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "import sys, lanewise as lw\n"
        "assert not {'ml_dtypes', 'lanewise.library.packed'} & set(sys.modules)\n"
        f"lw.init(offline_cache=True, offline_cache_file_path={str(tmp_path)!r})\n"
        "@lw.kernel\n"
        "def step(a: lw.Array[lw.i4, 3], x: lw.bf16) -> lw.Array[lw.f8e4m3, 3]:\n"
        "    return lw.convert(a + 1, lw.f8e4m3) * lw.f8e4m3(x)\n"
        "print(step([1, 2, 3], 0.5), 'lanewise.passes.narrow' in sys.modules)\n"
    )
    outputs = [subprocess.run([sys.executable, program], capture_output=True, text=True).stdout for _ in range(2)]
    assert outputs == ["[1.0, 1.5, 2.0] True\n", "[1.0, 1.5, 2.0] False\n"]


def test_host_values_keep_their_types_and_lose_nothing_unasked():
    Nibbles = lw.Array[lw.i4, 3]
    assert (lw.divides(np.int32(7), 2), lw.plus(np.float16(2048), np.float16(1))) == (3, 2048)
    assert lw.types.struct(q=Nibbles)([1, 2, 3]).to_dict() == {"q": [1, 2, 3]}
    assert (Nibbles(9).to_list(), Nibbles().per_word) == ([-7] * 3, 2)
    for wrong in [1, 2, 99], [1, 2, 2.5]:
        with pytest.raises(TypeError, match="cannot hold"):
            lw.ndarray(Nibbles, 1)[0] = wrong
    with pytest.raises(TypeError, match="a sequence of numbers"):
        lw.convert(np.ones((2, 3)), Nibbles)
    with pytest.raises(lw.KernelTypeError, match="no complex or 128-bit"):
        lw.ndarray(np.complex64, 1)


def test_numpy_holds_arrays_and_members_that_have_no_dtype_of_their_own():
    Record = lw.types.struct(scale=lw.f8ue4m3, count=lw.i6, weight=lw.tf32)

    @lw.kernel
    def fill(records: lw.types.ndarray(Record, 1)):
        for i in records:
            records[i] = Record(-3, lw.cast(33, lw.i6), 1.0001)

    records = np.zeros(1, Record.numpy)
    fill(records)
    assert records.tolist() == [(3, -31, 1)]
    for dtype, given, doubled in (lw.tf32, [1, 2, 3], [2, 4, 6]), (lw.u6, [1, 2, 33], [2, 4, 2]):
        cells = np.array([given], dtype.numpy)
        doubler(lw.Array[dtype, 3])(cells)
        assert cells.tolist() == [doubled]
    with pytest.raises(TypeError, match="its words, 4 of uint16"):
        doubler(lw.Array[lw.u6, 8])(np.zeros((1, 8), np.uint8))


@pytest.mark.filterwarnings("error")
def test_the_scalars_of_ml_dtypes_are_arguments_of_any_type_that_holds_them():
    @lw.kernel
    def total(a: lw.i32, b: lw.u4, c: lw.f32, d: lw.f8e4m3) -> lw.f32:
        return a + b + c + d

    assert total(1, 2, 3, 4) == 10
    assert total(ml_dtypes.int4(-1), ml_dtypes.uint2(2), ml_dtypes.bfloat16(3), ml_dtypes.bfloat16(4)) == 8
    with pytest.raises(TypeError, match="`d` is declared as f8e4m3, but it is given a complex"):
        total(1, 2, 3, 4j)


def test_empty_arrays_dlpack_and_the_scalars_of_ml_dtypes_are_exchanged():
    @lw.kernel
    def fill(t: lw.types.ndarray(lw.Array[lw.f16, 4]), x: lw.bf16, n: lw.i4):
        for i in t:
            t[i].fill(x * n)

    tensor = lw.ndarray(lw.Array[lw.f16, 4], 2)
    for target in tensor, np.ones((0, 4), np.float16):
        fill(target, ml_dtypes.bfloat16(2), ml_dtypes.int4(-3))
    assert np.from_dlpack(tensor).tolist() == [[-6] * 4] * 2


@pytest.mark.parametrize("alignment", [128, 4096, 1 << 14])
@pytest.mark.parametrize("count", [1, 200])
def test_a_tensor_starts_where_its_elements_may(alignment, count):
    tensor = lw.ndarray(lw.AlignedArray[lw.f32, 3, alignment], count)
    tensor.fill(1)
    doubler(tensor.dtype)(tensor)
    for each in tensor, *(copy.deepcopy(tensor) for _ in range(8)):
        assert each.raw_data().ctypes.data % alignment == 0
        assert each.to_numpy().tolist() == [[2] * 3] * count
