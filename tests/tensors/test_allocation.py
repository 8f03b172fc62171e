import gc
import weakref

import numpy as np
import pytest

from lanewise.errors import KernelRuntimeError, KernelSyntaxError
from lanewise.tensors import Backend, Field, Layout, Matrix, Ndarray, Struct, Vector, field, ndarray, tensor
from lanewise.types import f32, i32, matrix, struct, u8, vector


def test_every_spelling_allocates_the_same():
    for element, builder, arguments in [
        (vector(3, f32), Vector, (3, f32)),
        (matrix(2, 3, f32), Matrix, (2, 3, float)),
        (struct(a=i32), Struct, ({"a": int},)),
    ]:
        for make in (field, ndarray, tensor):
            made = [getattr(builder, make.__name__)(*arguments, shape=5), getattr(element, make.__name__)([5])]
            assert {x.kernel_type for x in made} == {make(element, np.int64(5)).kernel_type}


def test_backends():
    assert isinstance(tensor(f32, 2), Ndarray) and isinstance(tensor(f32, 2, backend=Backend.FIELD), Field)


@pytest.mark.parametrize(
    ("options", "strides", "layout"),
    [
        ({}, (96, 32, 8, 4), None),
        ({"layout": (0, 1, 2)}, (96, 32, 8, 4), None),
        ({"layout": (2, 0, 1)}, (24, 8, 48, 4), (2, 0, 1)),
        ({"order": "kij"}, (24, 8, 48, 4), (2, 0, 1)),
        ({"layout": Layout.SOA}, (48, 16, 4, 96), None),
        ({"layout": Layout.SOA, "order": "kij"}, (12, 4, 24, 96), (2, 0, 1)),
    ],
)
def test_layouts(options, strides, layout):
    x = Vector.field(2, f32, (2, 3, 4), **options)
    assert (x.shape, x.to_numpy(copy=False).strides, x.layout) == ((2, 3, 4), strides, layout)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"shape": (2, 0)}, KernelRuntimeError),
        ({"shape": -1}, KernelRuntimeError),
        ({"shape": 2.0}, TypeError),
        ({"shape": (2, 2), "layout": (0, 0)}, ValueError),
        ({"shape": (2, 2), "order": "ik"}, ValueError),
        ({"shape": (2, 2), "order": "ji", "layout": (1, 0)}, ValueError),
        ({"shape": (2, 2), "offset": 1}, KernelSyntaxError),
        ({"offset": 1}, KernelSyntaxError),
        ({"shape": 2, "needs_grad": True}, NotImplementedError),
        ({"shape": 1 << 55}, MemoryError),
        ({"shape": (1 << 40, 1 << 40)}, MemoryError),
    ],
)
def test_refusals(options, error):
    with pytest.raises(error):
        field(f32, **options)


@pytest.mark.parametrize("length", [1, 63, 64, 100_000])
def test_storage_is_zeroed_aligned_and_padded(length):
    for _ in range(130):
        cells = np.asarray(field(u8, length))
        assert cells.ctypes.data % 64 == 0 and not cells.any()
        assert cells.ctypes.data + length + 64 <= cells.base.ctypes.data + cells.base.nbytes


def test_large_tensors_start_in_different_cache_sets():
    tensors = [field(f32, 1 << 16) for _ in range(32)]
    assert len({np.asarray(x).ctypes.data % 4096 for x in tensors}) == 32


@pytest.mark.parametrize("element", [f32, vector(2, f32), struct(a=f32, b=struct(c=i32))])
def test_memory_goes_with_the_last_view_and_needs_no_collector(element):
    gc.disable()
    try:
        x = ndarray(element, 4)
        x[0] = 1
        view = np.asarray(x)
        memory = weakref.ref(view.base)
        del x
        assert memory() is not None
        del view
        assert memory() is None
    finally:
        gc.enable()
