import numpy as np
import pytest

import lanewise as lw

# The bytes and alignments of cutlass::Array.
LAYOUTS = [
    (lw.f32, 3, 12, 4),
    (lw.f64, 2, 16, 8),
    (lw.f16, 3, 6, 2),
    (lw.f16, 8, 16, 4),
    (lw.i8, 3, 3, 1),
    (lw.i8, 4, 4, 4),
    (lw.i4, 3, 2, 1),
    (lw.i4, 8, 4, 4),
    (lw.i4, 12, 6, 2),
    (lw.u1, 9, 2, 1),
    (bool, 32, 4, 4),
    (lw.i6, 4, 4, 1),
    (lw.f6e3m2, 8, 8, 2),
    (lw.u6, 16, 16, 4),
    (lw.f6e2m3, 32, 28, 4),
]


@pytest.mark.parametrize(("dtype", "n", "nbytes", "alignment"), LAYOUTS, ids=str)
def test_the_layout_is_that_of_cutlass(dtype, n, nbytes, alignment):
    array = lw.Array[dtype, n]
    assert (array.nbytes, array.alignment, lw.sizeof_bits(array)) == (nbytes, alignment, 8 * nbytes)


def test_element_zero_is_least_significant_and_padding_is_zero():
    assert lw.Array[lw.i4, 8](range(8)).raw_data().tolist() == [0x76543210]
    assert bytes(lw.Array[lw.i4, 3](-1)) == b"\xff\x0f"
    assert lw.Array[lw.i6, 8](-1).raw_data().tolist() == [0xFFF] * 4
    assert lw.Array[lw.f8e8m0, 2]().to_list() == [2.0**-127] * 2


def test_the_constants_of_a_type():
    array = lw.Array[lw.u6, 32]
    assert array is lw.Array[lw.u6, np.int64(32)]
    assert (array.dtype, array.n, array.storage_dtype, array.storage_n, array.per_word) == (lw.u6, 32, lw.u32, 7, 5)
    assert [lw.sizeof_bits(dtype) for dtype in (lw.u1, lw.f6e2m3, lw.tf32)] == [1, 6, 32]


def test_alignment_pads_the_array_and_the_struct_around_it():
    aligned = lw.AlignedArray[lw.f32, 3, 16]
    outer = lw.types.struct(a=lw.u8, inner=lw.types.struct(b=aligned), c=lw.u1)
    assert (aligned.nbytes, outer.numpy.fields["inner"][1], outer.nbytes) == (16, 16, 48)
    assert lw.AlignedArray[lw.f16, 8] is lw.AlignedArray[lw.f16, 8, 16]


@pytest.mark.parametrize("arguments", [(lw.f16, 3), (lw.f16, 8, 2), (lw.f16, 8, 24), (lw.f16, -1, 4)], ids=str)
def test_impossible_layouts_are_refused(arguments):
    with pytest.raises(lw.KernelTypeError, match=r"alignment|length"):
        lw.AlignedArray[arguments]


@pytest.mark.parametrize("dtype", [complex, np.complex64, np.longdouble])
def test_complex_and_128_bit_elements_are_refused_by_name(dtype):
    with pytest.raises(lw.KernelTypeError, match=f"cannot hold {dtype.__name__}.*no complex or 128-bit"):
        lw.Array[dtype, 2]
