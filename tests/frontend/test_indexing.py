import numpy as np
import pytest

import lanewise as lw

Array = lw.types.ndarray()


def test_an_index_may_mix_scalars_vectors_and_sequences():
    @lw.kernel
    def read(a: Array, one: lw.u8, two: lw.i64) -> tuple[int, int, int, int]:
        pair = lw.Vector([1, 2])
        return a[one, two, 3], a[pair, 3], a[[1, two, 3]], a[1, (2, lw.u32(3))]

    assert read(np.arange(24, dtype=np.int32).reshape(2, 3, 4), 1, 2) == (23,) * 4


def test_slices_and_swizzles_are_read_and_assigned():
    @lw.kernel
    def rearrange(k: int) -> tuple[lw.math.ivec3, lw.types.matrix(2, 3, int)]:
        v = lw.Vector([1, 2, 3])
        v.xy = v.yx
        v.b += 10
        m = lw.Matrix([[1, 2, 3], [4, 5, 6]])
        m[k, :] = v[::-1]
        m[:, 0] *= 2
        m[0, 1:] = [m[1, k], (v * 2)[k]]
        return v, m

    v, m = rearrange(1)
    assert (v.to_list(), m.to_list()) == ([2, 1, 13], [[2, 1, 2], [26, 1, 2]])


@pytest.mark.parametrize("layout", [lw.Layout.AOS, lw.Layout.SOA])
def test_members_of_struct_elements_are_places(layout):
    inner = lw.types.struct(v=lw.math.vec2, n=lw.u8)
    cells = lw.types.struct(inner=inner, mass=lw.f64).field(shape=3, layout=layout)

    @lw.kernel
    def update(k: int):
        for i in cells:
            cells[i].inner = inner(v=[i, 2 * i], n=1)
            cells.inner.v[i][k] += 0.5
            cells[i].mass = cells.inner[i].v.sum()
        cells[0] = cells[2]

    update(1)
    assert cells.mass.to_numpy().tolist() == [6.5, 3.5, 6.5]
    assert cells[0].inner.to_dict() == {"v": [2, 4.5], "n": 1}


def test_the_shape_of_a_field_is_static_and_that_of_an_ndarray_is_not():
    x = lw.Matrix.field(2, 3, lw.f64, shape=(4, 5))

    @lw.kernel
    def sizes(a: Array) -> tuple[int, int, int]:
        lw.static_assert(x.shape == (4, 5) and x.dtype == lw.f64 and len(a.shape) == 1)
        return lw.static(x.n * x.m), a.shape[0], len(a)

    assert (sizes(np.zeros(3)), sizes(np.zeros(8)), sizes.variant_count) == ((6, 3, 3), (6, 8, 8), 1)


@pytest.mark.parametrize("index", [-1, 3, 2**32, -(2**40)])
def test_an_index_out_of_range_names_the_tensor_the_axis_and_the_shape(index):
    @lw.kernel
    def poke(grid: Array, j: lw.i64):
        grid[1, j] = 1

    memory = np.zeros((12, 3), np.int32)
    with pytest.raises(IndexError) as caught:
        poke(memory[:10], index)
    assert isinstance(caught.value, lw.QuadrantsAssertionError)
    first, *quoted = str(caught.value).splitlines()
    assert first.endswith(f"in poke: index {index} is out of range for axis 1 of `grid`, of shape (10, 3)")
    assert quoted == ["    grid[1, j] = 1", "    ^^^^^^^^^^"]
    assert not memory.any()


def test_a_failed_check_in_a_func_shows_the_offset_and_the_chain_of_calls():
    x = lw.field(int, 4, offset=-2)

    @lw.func
    def read(i):
        return x[i]

    @lw.kernel
    def total(n: int) -> int:
        s = 0
        for i in range(-2, n):
            s += read(i)
        return s

    assert total(2) == 0
    with pytest.raises(IndexError, match=r"(?s)in read: index 2 .*\(4,\) and offset \(-2,\).*called from .*in total"):
        total(3)


def test_a_run_time_index_into_a_local_is_checked():
    @lw.kernel
    def component(k: int) -> int:
        v = lw.Vector([5, 6])
        return v[k]

    assert component(1) == 6
    with pytest.raises(IndexError, match="index 2 is out of range for axis 0 of `v`"):
        component(2)


def test_checks_can_be_turned_off():
    @lw.kernel
    def read(a: Array, i: int) -> int:
        return a[i]

    a = np.arange(4, dtype=np.int32)
    assert "cf.assert" in read.inspect(a, 0)
    lw.init(check_out_of_bound=False)
    assert "cf.assert" not in read.inspect(a, 0)


def test_a_read_only_array_can_be_read_but_not_written():
    @lw.kernel
    def copy(source: Array, target: Array):
        for i in source:
            target[i] = source[i]

    fixed, free = np.arange(3.0), np.zeros(3)
    copy(free, free.copy())
    fixed.flags.writeable = False
    copy(fixed, free)
    assert free.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="cannot write to `target`, which is read-only"):
        copy(free, fixed)


def test_a_captured_numpy_array_is_a_table_of_constants_or_else_a_tensor():
    table, scratch = np.array([[2, 3], [5, 7]]), np.zeros(2, np.int32)

    @lw.kernel
    def use(k: int) -> int:
        before = scratch[0]
        scratch[0] = table[k, 1] + lw.static(table[0][0])
        return scratch[0] - before

    assert (use(1), use(0), scratch[0]) == (9, -4, 5)


def test_a_field_can_be_filled_in_a_kernel():
    x = lw.Vector.field(2, lw.f64, shape=(2, 3))

    @lw.kernel
    def fill():
        x.fill(0.1)

    fill()
    assert (x.to_numpy() == 0.1).all()
