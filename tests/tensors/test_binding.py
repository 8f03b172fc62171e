import copy
import ctypes
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from lanewise.errors import ArgumentTypeError
from lanewise.ir.memory import Slot
from lanewise.tensors import Layout, field, ndarray
from lanewise.tensors.binding import Binder, is_tensor, views
from lanewise.types import NDArray, f32, f64, i16, matrix, struct, u8, vector
from lanewise.types.structs import struct_from_class

FIRST = 3
VEC3 = vector(3, f32)
BODY = struct(tag=u8, inner=struct(spin=matrix(2, 2, i16), mass=f64), position=VEC3)


class Bound:
    """An argument as generated code would see it."""

    def __init__(self, value, annotation=None):
        self.value = value
        self.type, words = Binder(annotation, "x")(value)
        self.views = views(self.type, Slot(FIRST), "x")
        self.words = np.frombuffer(words, np.int64).tolist()
        self.buffer = next(iter(self.views.members.values())).buffer
        assert len(self.words) == self.views.word_count

    def numbers(self, extents):
        return tuple(self.words[extent.index - FIRST] if isinstance(extent, Slot) else extent for extent in extents)

    def addresses(self, path=()):
        view = self.views.members[path]
        (base,), shape, strides = map(self.numbers, ([view.buffer.address], view.shape, view.strides))
        return base + view.offset + np.einsum("a,a...->...", np.array(strides, int), np.indices(shape))

    def read(self, path=()):
        dtype, addresses = self.views.members[path].dtype.numpy, self.addresses(path)
        data = b"".join(ctypes.string_at(int(address), dtype.itemsize) for address in addresses.flat)
        return np.frombuffer(data, dtype).reshape(addresses.shape)

    def baked_strides(self):
        return tuple(None if isinstance(stride, Slot) else stride for stride in self.buffer.strides)


def random_view(rng):
    shape = rng.integers(0 if rng.random() < 0.1 else 1, 7, rng.integers(0, 5))
    dtype = np.dtype(rng.choice(["u1", "i2", "f4", "f8"]))
    misalignment = rng.integers(2)
    array = np.zeros(shape.prod() * dtype.itemsize + misalignment, np.uint8)[misalignment:].view(dtype).reshape(shape)
    array[...] = rng.integers(0, 100, shape)
    cuts = [slice(rng.choice([None, None, 1]), None, rng.choice([1, 1, 1, 2, 3, -1])) for _ in shape]
    return array[(*cuts, ...)].transpose(rng.permutation(len(shape)))


def test_views_and_flags_are_true_of_any_numpy_array():
    rng = np.random.default_rng(0)
    for _ in range(1500):
        array = random_view(rng)
        element_dim = int(rng.integers(min(array.ndim, 2) + 1)) if array.size else 0
        bound = Bound(array, NDArray(element_dim=element_dim))
        np.testing.assert_array_equal(bound.read(), array, strict=True)
        assert bound.numbers(bound.views.shape) == array.shape[: array.ndim - element_dim]
        filled = array.ctypes.data + array.itemsize * np.arange(array.size)
        assert bound.buffer.dense == np.array_equal(np.sort(bound.addresses(), axis=None), filled)
        assert bound.type.writable and not bound.buffer.padded and not bound.buffer.wide


@pytest.mark.parametrize(
    ("array", "annotation", "shape", "strides"),
    [
        (np.zeros(3, "f4"), None, (None,), (4,)),
        (np.zeros(9, "f4")[::2], None, (None,), (None,)),
        (np.zeros(9, "f4")[::-1], None, (None,), (None,)),
        (np.zeros((9, 17), "f4"), None, (None, None), (None, 4)),
        (np.zeros((9, 17), "f4", order="F"), None, (None, None), (4, None)),
        (np.zeros((9, 3), "f4"), None, (None, 3), (12, 4)),
        (np.zeros((9, 1), "f4"), None, (None, 1), (4, 4)),
        (np.zeros((9, 16), "f4"), None, (None, 16), (64, 4)),
        (np.zeros((9, 4), "f4")[:, :3], None, (None, 3), (None, 4)),
        (np.zeros((9, 9, 4), "u1"), None, (None, None, 4), (None, 4, 1)),
        (np.zeros((2, 3), "f4"), NDArray[VEC3], (None,), (12, 4)),
        (np.zeros((9, 3), "f4", order="F"), NDArray[VEC3], (None,), (4, None)),
        (np.zeros((9, 2, 5, 6), "f4"), NDArray(element_dim=2), (None, 2), (240, 120, 24, 4)),
    ],
)
def test_what_is_baked(array, annotation, shape, strides):
    bound = Bound(array, annotation)
    assert (bound.type.shape, bound.baked_strides()) == (shape, strides)


@pytest.mark.parametrize("tail", [(), (3,), (8,), (5, 2)])
def test_the_length_never_changes_the_type(tail):
    bind = Binder(None, "x")
    assert len({bind(np.zeros((length, *tail)))[0] for length in range(300)}) == 1


def test_a_remembered_layout_still_gives_each_address_and_flag():
    bind = Binder(None, "x")
    first, second = np.zeros(5), np.zeros(5)
    assert [int.from_bytes(bind(a)[1][:8], sys.byteorder) for a in (first, second)] == [
        first.ctypes.data,
        second.ctypes.data,
    ]
    second.flags.writeable = False
    assert bind(first)[0].writable and not bind(second)[0].writable


@pytest.mark.parametrize(
    "array",
    [
        as_strided(np.arange(4.0), (3, 4), (0, 8)),
        as_strided(np.arange(4.0), (3,), (4,)),
        sliding_window_view(np.arange(6.0), 3, writeable=True),
        np.broadcast_arrays(np.arange(3.0), np.zeros((2, 1)))[0],
        np.frombuffer(bytes(16)),
    ],
)
def test_overlapping_and_read_only_arrays_cannot_be_written(array):
    bound = Bound(array)
    assert not bound.type.writable
    np.testing.assert_array_equal(bound.read(), array)


def test_wide_arrays():
    huge = np.zeros(1 << 30, np.uint8)  # untouched pages take no memory
    assert not Bound(huge[1:]).buffer.wide
    for array in (huge, huge[:: (1 << 30) - 1], huge[::-1], np.broadcast_to(0, 1 << 31), np.zeros((0, 1 << 31))):
        assert Bound(array).buffer.wide and Bound(array).type.wide


def test_a_field_passes_only_its_address():
    bound = Bound(field(VEC3, (5, 7), order="ji", offset=(-1, 2)))
    assert (bound.views.word_count, bound.type.origin, bound.type.is_field) == (1, (-1, 2), True)
    assert (bound.buffer.shape, bound.buffer.strides) == ((5, 7, 3), (12, 60, 4))
    assert bound.buffer.dense and bound.buffer.padded


@pytest.mark.parametrize("length", [1, 7, 5000])
def test_only_a_whole_allocation_is_padded(length):
    aos, soa = (field(BODY, length, layout=layout) for layout in (Layout.AOS, Layout.SOA))
    components = [field(VEC3, length, layout=layout).get_scalar_field(0) for layout in (Layout.AOS, Layout.SOA)]
    assert all(Bound(whole).buffer.padded for whole in (aos, soa, soa.position, soa.inner, copy.deepcopy(aos.position)))
    assert not any(Bound(part).buffer.padded for part in (aos.position, aos.inner, aos.inner.mass, *components))


def test_alignment_is_claimed_only_where_it_is_certain():
    memory = np.zeros(9, np.int64).view(np.uint8)
    assert Bound(memory[8:].view(np.int64)).buffer.aligned and Bound(field(BODY, 3).inner).buffer.aligned
    assert not Bound(memory[1:65].view(np.int64)).buffer.aligned
    assert not Bound(memory[:65].view([("tag", "u1"), ("count", "i4")])).buffer.aligned


@pytest.mark.parametrize("make", [field, ndarray])
@pytest.mark.parametrize("layout", [Layout.AOS, Layout.SOA, (1, 0)])
def test_struct_members(make, layout):
    bodies = make(BODY, (2, 5), layout=layout)
    members = {("tag",): bodies.tag, ("inner", "spin"): bodies.inner.spin, ("inner", "mass"): bodies.inner.mass}
    members["position",] = bodies.position
    rng = np.random.default_rng(0)
    for member in members.values():
        member.from_numpy(rng.integers(100, size=member.shape + member.element_shape))
    bound = Bound(bodies)
    assert list(bound.views.members) == list(members)
    assert len({view.buffer for view in bound.views.members.values()}) == (4 if layout is Layout.SOA else 1)
    for path, member in members.items():
        np.testing.assert_array_equal(bound.read(path), member.to_numpy())
        np.testing.assert_array_equal(Bound(member).read(), member.to_numpy())
        assert Bound(member).buffer.dense == (layout is Layout.SOA)


def test_a_packed_structured_array_keeps_its_offsets_and_takes_the_declared_type():
    class Point:
        tag: u8
        position: VEC3

    point = struct_from_class(Point)
    records = np.array([((1, 2, 3), 4), ((5, 6, 7), 8)], [("position", "f4", 3), ("tag", "u1")])
    bound = Bound(records, NDArray[point, 1])
    assert bound.type.element is point and bound.buffer.itemsize == 13
    assert bound.read(("tag",)).tolist() == [4, 8]
    assert bound.read(("position",)).tolist() == [[1, 2, 3], [5, 6, 7]]
    assert Bound(records).type.element is struct(position=VEC3, tag=u8)
    with pytest.raises(TypeError, match="x is declared"):
        Bound(records, NDArray[BODY])


def test_a_subclass_is_bound_as_its_memory(tmp_path):
    mapped = np.memmap(tmp_path / "data", "f4", "w+", shape=3)
    mapped[:] = [1, 2, 3]
    assert Bound(mapped).read().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("value", "annotation", "error", "message"),
    [
        (np.zeros(2, np.dtype("f4").newbyteorder()), None, ArgumentTypeError, "byte order"),
        (np.zeros(2, "c8"), None, ArgumentTypeError, "complex64"),
        (np.zeros(2, object), None, ArgumentTypeError, "object"),
        (np.zeros(2, [("label", "S3")]), None, ArgumentTypeError, r"x\['label'\]"),
        (np.ma.masked_array([1.0, 2.0], [True, False]), None, ArgumentTypeError, "mask"),
        (
            np.zeros(2, {"names": ["a", "b"], "formats": ["i4", "f4"], "offsets": [0, 0]}),
            None,
            ArgumentTypeError,
            "overlap",
        ),
        ([1, 2], None, ArgumentTypeError, "not list"),
        (np.zeros(2), NDArray[f32], TypeError, "f64"),
        (np.zeros((2, 4), "f4"), NDArray[VEC3], TypeError, r"vector\(4, f32\)"),
        (np.zeros(2, "f4"), NDArray[f32, 2], ValueError, "ndim=1"),
        (np.zeros((), "f4"), NDArray[VEC3], ValueError, "no such elements"),
        (ndarray(f64, 2), NDArray[f32], TypeError, "f64"),
    ],
)
def test_refusals(value, annotation, error, message):
    with pytest.raises(error, match=message):
        Bound(value, annotation)


def test_what_counts_as_a_tensor():
    assert is_tensor(np.zeros(1)) and is_tensor(field(f32)) and not is_tensor([1.0]) and not is_tensor(np.float32(1))


def test_torch_tensors_are_not_copied():
    torch = pytest.importorskip("torch")
    tensor = torch.arange(24.0, requires_grad=True).reshape(4, 6)[1:, ::2].T
    bound = Bound(tensor)
    assert is_tensor(tensor) and bound.words[0] == tensor.data_ptr() and bound.read().tolist() == tensor.tolist()
    assert not Bound(torch.ones(1).expand(3)).type.writable
    for unusable, cause in [(torch.empty(2, dtype=torch.bits8), "Bits8"), (torch.ones(2, device="meta"), "meta")]:
        with pytest.raises(ArgumentTypeError, match=cause):
            Bound(unusable)
