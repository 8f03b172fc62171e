"""A launch sees its arguments as they are now, however much it remembers about earlier ones."""

import sys
import weakref

import numpy as np
import pytest

import lanewise as lw


@lw.kernel
def weigh(x: lw.types.ndarray()) -> lw.f64:
    total = lw.f64(0)
    for index in lw.grouped(x):
        total += lw.f64(x[index]) * (1 + index.sum())
    return total


def weight_of(x):
    return (x * (1 + np.indices(x.shape).sum(axis=0))).sum()


def test_arrays_that_differ_in_one_respect_are_told_apart():
    memory = np.arange(200, dtype=np.int32)
    square = memory[:36].reshape(6, 6)
    arrays = [memory[:6], memory[1:7], memory[:7], memory[:12:2], memory[5::-1], square, square.T, square[1:]]
    arrays += [memory[:6].view(np.uint32) - 3, memory[:6] - 3, memory[:6].view(np.matrix)[0], memory[:0]]
    for x in arrays * 2:
        assert weigh(x) == weight_of(np.asarray(x))


def test_an_array_that_is_edited_in_place_is_seen_afresh():
    @lw.kernel
    def clear(x: lw.types.ndarray()):
        for index in lw.grouped(x):
            x[index] = 0

    x = np.arange(36, dtype=np.int32)
    for _ in range(2):
        assert weigh(x) == weight_of(x)
    x.resize((6, 6))
    assert weigh(x) == weight_of(x)
    x.resize((6000, 6), refcheck=False)
    assert weigh(x) == weight_of(x)
    clear(x), clear(x)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        clear(x)


def test_renamed_members_of_a_dtype_are_seen():
    @lw.kernel
    def first_a(x: lw.types.ndarray()) -> int:
        return x[0].a

    x = np.array([(1, 2)], [("a", "i4"), ("b", "i4")])
    assert [first_a(x), first_a(x)] == [1, 1]
    x.dtype.names = ("b", "a")
    assert first_a(x) == 2


def test_more_sizes_than_are_remembered(monkeypatch):
    monkeypatch.setattr("lanewise.runtime.launchers.MAX_REMEMBERED_LAYOUTS", 5)
    monkeypatch.setattr("lanewise.tensors.binding.MAX_REMEMBERED_LAYOUTS", 7)
    ones = np.ones(20, np.int32)
    assert [weigh(ones[:n]) for n in [*range(20)] * 2] == [n * (n + 1) // 2 for n in range(20)] * 2


def test_launches_leak_nothing_and_keep_no_array():
    rows = np.ones((100, 8), np.float32)
    assert weigh(np.ones(8, np.float32)) == 36
    before = sys.getallocatedblocks(), sys.getrefcount(rows.dtype)
    for _ in range(20):
        for row in rows:
            weigh(row)
    assert sys.getallocatedblocks() - before[0] < 200
    assert sys.getrefcount(rows.dtype) - before[1] < 200
    watched = weakref.ref(rows)
    del rows, row
    assert watched() is None


def test_an_array_that_a_property_makes_lives_through_the_launch(monkeypatch):
    made, alive = [], []

    @lw.data_oriented
    class Source:
        @property
        def fresh(self):
            made.append(weakref.ref(array := np.ones(3, np.float32)))
            return array

    @lw.kernel
    def show(source: lw.Template):
        for i in range(source.fresh.shape[0]):
            print(source.fresh[i])

    monkeypatch.setattr(sys.stdout, "write", lambda text: alive.append(made[-1]() is not None))
    show(Source()), show(Source())
    assert alive == [True] * 6


@pytest.mark.parametrize("count", [29, 30, 31, 61])
@pytest.mark.parametrize("draws", [False, True])
def test_long_tables_keep_their_order(count, draws):
    @lw.kernel
    def number(arrays: lw.Template):
        for k in lw.static(range(count)):
            arrays[k][0] = k
            if lw.static(draws):
                arrays[k][0] += lw.random() / 2

    arrays = [lw.ndarray(lw.f32, 1) for _ in range(count)]
    number(arrays)
    assert [int(array[0]) for array in arrays] == list(range(count))


def test_results_are_host_values_of_their_types():
    record = lw.types.struct(flag=lw.u1, inner=lw.types.struct(big=lw.u64), turn=lw.types.matrix(2, 3, lw.i8))

    @lw.kernel
    def build(n: lw.u64) -> (record, lw.types.vector(2, lw.f16), lw.i16):
        made = record()
        made.flag, made.inner.big, made.turn = True, n, lw.Matrix([[1, 2, 3], [4, 5, -6]])
        return made, lw.Vector([0.5, -2.0]), -7

    (made, halves, small), (other, _, _) = build(2**64 - 1), build(3)
    assert made.to_dict() == {"flag": 1, "inner": {"big": 2**64 - 1}, "turn": [[1, 2, 3], [4, 5, -6]]}
    assert (halves.to_list(), halves.declared_type, small) == ([0.5, -2.0], lw.types.vector(2, lw.f16), -7)
    assert isinstance(made, record) and other.inner.big == 3
    made.turn[0, 0] = 9
    assert (made.turn[0, 0], other.turn[0, 0]) == (9, 1)


def test_the_variant_that_an_object_last_took_is_still_guarded():
    @lw.data_oriented
    class Setting:
        def __init__(self, mode):
            self.mode = mode

    @lw.kernel
    def length(setting: lw.Template) -> int:
        return lw.static(len(setting.mode) if setting.mode != "off" else -1)

    one, other = Setting("off"), Setting("on")
    assert [length(setting) for setting in (one, other) * 2] == [-1, 2] * 2
    one.mode, other.mode = other.mode, one.mode
    assert [length(setting) for setting in (one, other) * 2] == [2, -1] * 2
    assert length.variant_count == 2


def test_a_torch_tensor_is_seen_afresh():
    torch = pytest.importorskip("torch")
    x = torch.ones(4)
    assert [weigh(x), weigh(x), weigh(x.requires_grad_())] == [10, 10, 10]
    x.data = torch.ones(6)[::2]
    assert weigh(x) == 6
