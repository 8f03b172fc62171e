"""Views, local and constant arrays, atomics and the functions of bits."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from lanewise.numba import cuda, extending, float32, types

TABLE = np.array([10, 20, 30], "i2")


@cuda.jit(device=True)
def digits(row):
    """Shows which items `row` has, and in which order."""
    total = 0
    for item in row:
        total = total * 10 + item
    return total


def test_slices_mean_what_they_do_in_python():
    @cuda.jit
    def kernel(a, ends, out):
        i = cuda.grid(1)
        start, stop = ends[i][0], ends[i, 1]
        out[i, 0], out[i, 1] = digits(a[start:stop]), digits(a[start:stop:2])
        out[i, 2], out[i, 3] = digits(a[start:stop:-3]), digits(a[::-1][start:][:stop])

    a, ends = np.arange(1, 8), np.array(list(itertools.product(range(-9, 10), repeat=2)))
    out = np.zeros((len(ends), 4), "i8")
    kernel[1, len(ends)](a, ends, out)
    for (start, stop), found in zip(ends, out, strict=True):
        parts = a[start:stop], a[start:stop:2], a[start:stop:-3], a[::-1][start:][:stop]
        assert found.tolist() == [int("".join(map(str, [0, *part]))) for part in parts]


def test_rows_columns_and_shapes():
    @cuda.jit(device=True)
    def pick(a, is_last):
        if is_last:
            return a[-1]
        return a[0]

    @cuda.jit
    def kernel(a, out):
        plane = a[0]
        for i in range(2):
            plane = a[i]
        position = (1, 2, 3)
        out[0], out[1], out[2] = digits(plane[:, 1]), digits(pick(plane, out[9] == 0)), a[position]
        out[3], out[4], out[5] = plane.shape[1], a[..., 0].size, len(plane[1:]) * plane.ndim
        plane[1:, ::2] = -1
        a[0][0][0] += 5

    a, out = np.arange(24).reshape(2, 3, 4) % 10, np.zeros(10, "i8")
    expected = a.copy()
    expected[1, 1:, ::2], expected[0, 0, 0] = -1, 5
    kernel[1, 1](a, out)
    assert out[:6].tolist() == [371, 123, 3, 4, 6, 4] and (a == expected).all()


def test_loops_over_arrays_together():
    @cuda.jit
    def kernel(a, b, out):
        for i, (x, row) in enumerate(zip(a, b[1:]), 1):  # noqa: B905
            for j, y in enumerate(row):
                out[i, j] = x * y

    a, b, out = np.arange(1.0, 9), np.arange(8.0).reshape(4, 2), np.zeros((5, 2))
    kernel[1, 1](a, b, out)
    assert out.tolist() == [[0, 0], [2, 3], [8, 10], [18, 21], [0, 0]]


def test_an_index_is_checked_against_the_view():
    @cuda.jit
    def kernel(a, i):
        a[1:3][i] = 1

    a = np.zeros(8)
    for index in 2, -1:
        with pytest.raises(
            IndexError, match=f"index {index} is out of range for a slice of axis 0 of `a`, of length 2"
        ):
            kernel[1, 1](a, index)
    assert not a.any()


def test_a_selector_sees_the_type_of_a_view():
    seen = []

    @extending.overload_method(types.Array, "first_of_view")
    def _(array):
        seen.append((array.ndim, array.layout, array.dtype))
        return lambda array: array[0]

    @cuda.jit
    def kernel(a):
        own = cuda.local.array(2, np.int8)
        own[0] = 4
        a[0, 0] = a[1].first_of_view() + a[:, 1].first_of_view() + own.first_of_view()

    a = np.arange(64.0).reshape(8, 8)
    kernel[1, 1](a)
    assert a[0, 0] == 13 and seen == [(1, "C", lw.f64), (1, "A", lw.f64), (1, "C", lw.i8)]


def test_each_thread_has_its_own_local_array():
    @cuda.jit(device=True)
    def insertion_sort(items):
        for i in range(1, len(items)):
            j = i
            while j > 0 and items[j - 1] > items[j]:
                items[j - 1], items[j] = items[j], items[j - 1]
                j -= 1

    @cuda.jit
    def kernel(a):
        i, width = cuda.grid(1), 12
        own = cuda.local.array((2, width), dtype=a.dtype)
        for k in range(own.shape[1]):
            own[1, k] = a[i, k] + 0.5
        insertion_sort(own[1])
        for k in range(width):
            a[i, k] = own[1][k]

    a = np.random.default_rng(0).integers(0, 99, (50, 12))
    expected = np.sort(a)
    kernel[2, 25](a)
    assert (a == expected).all()


def test_constant_arrays():
    @cuda.jit
    def kernel(out):
        table, i = cuda.const.array_like(TABLE), cuda.grid(1)
        out[i] = table[i] + TABLE[0] + table.size

    out = np.zeros(3)
    kernel[1, 3](out)
    assert out.tolist() == [23, 33, 43]


@cuda.jit(device=True)
def escape():
    return cuda.local.array(2, float32)


def swap(a, b):
    for _ in range(2):
        a, b = b, a


def write_constant(a, b):
    cuda.const.array_like(TABLE)[0] = 1


def copy_slice(a, b):
    a[:] = b


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda a, b: cuda.local.array(a.size, float32), "known only at run time"),
        (lambda a, b: cuda.local.array(10**6, float32), "at most 131072 bytes"),
        (lambda a, b: a[0, 0], "takes 1 indices here"),
        (lambda a, b: cuda.atomic.add(a[0], 0, 1), "takes an array and an index"),
        (lambda a, b: cuda.atomic.inc(a, 0, 1), "unsigned integers"),
        (swap, "on different paths"),
        (write_constant, "cannot write to `TABLE`"),
        (copy_slice, "filled with one value"),
        (lambda a, b: escape(), "cannot be returned"),
    ],
)
def test_mistakes(function, text):
    with pytest.raises(lw.CompilationError, match=text):
        cuda.jit(function)[1, 1](np.zeros(8), np.zeros(8))


def test_atomics_lose_no_update():
    @cuda.jit
    def kernel(keys, counts, cells, order, wrapped):
        i = cuda.grid(1)
        cuda.atomic.add(counts, (keys[i], 0), 1)
        cuda.atomic.sub(counts[keys[i]], 1, 2)
        order[cuda.atomic.add(cells, 0, 1)] = i
        cuda.atomic.max(cells, 1, i)
        cuda.atomic.min(cells, 2, -i)
        cuda.atomic.or_(cells, 3, 1 << keys[i])
        cuda.atomic.xor(cells, 4, i)
        cuda.atomic.inc(wrapped, 0, 6)
        cuda.atomic.dec(wrapped, 1, 6)

    n = 40_001
    keys = np.random.default_rng(0).integers(0, 9, n)
    counts, cells, order, wrapped = np.zeros((9, 2), "f4"), np.zeros(5, "i4"), np.zeros(n, "i4"), np.zeros(2, "u4")
    kernel[n // 221, 221](keys, counts, cells, order, wrapped)
    assert (counts == np.bincount(keys)[:, None] * [1, -2]).all() and (np.sort(order) == np.arange(n)).all()
    assert cells.tolist() == [n, n - 1, 1 - n, 511, np.bitwise_xor.reduce(np.arange(n))]
    assert wrapped.tolist() == [n % 7, -n % 7]


def test_atomics_return_the_previous_value():
    @cuda.jit
    def kernel(a, x, old):
        old[0], old[1] = cuda.atomic.exch(a, 1, 9), cuda.atomic.and_(a, 1, 5)
        old[2], old[3] = cuda.atomic.cas(a, 2, 0, 7), cuda.atomic.cas(a, 2, 3, 8)
        old[4], old[5] = cuda.atomic.compare_and_swap(a, 1, 6), cuda.atomic.nanmax(x, 0, 2.0)
        old[6] = cuda.atomic.nanmin(x, 0, np.nan)

    a, x, old = np.array([1, 2, 3]), np.array([np.nan]), np.zeros(7)
    kernel[1, 1](a, x, old)
    np.testing.assert_array_equal([*a, *x, *old], [6, 1, 8, 2, 2, 9, 3, 3, 1, np.nan, 2])


@pytest.mark.parametrize("dtype", ["i4", "u8"])
def test_functions_of_bits(dtype):
    @cuda.jit
    def kernel(a, out):
        i = cuda.grid(1)
        x = a[i]
        out[0, i], out[1, i], out[2, i], out[3, i] = cuda.popc(x), cuda.clz(x), cuda.ffs(x), cuda.brev(x)
        out[4, i] = cuda.selp(x & 1, 5, 6)

    a = np.array([0, 1, 6, 0x1234500, -1, -(2**31)]).astype(dtype)
    out, width = np.zeros((5, len(a)), dtype), 8 * a.itemsize
    kernel[1, len(a)](a, out)
    for x, found in zip(a.tolist(), out.T.tolist(), strict=True):
        bits = format(x % 2**width, f"0{width}b")
        expected = [bits.count("1"), width - len(bits.lstrip("0")), bits[::-1].find("1") + 1, int(bits[::-1], 2)]
        assert [number % 2**width for number in found] == [*expected, 6 - x % 2]


def test_fma_rounds_once():
    @cuda.jit
    def kernel(a):
        a[0] = cuda.fma(a[0], a[1], -1)

    a = np.array([1 + 2.0**-30, 1 - 2.0**-30])
    kernel[1, 1](a)
    assert a[0] == -(2.0**-60)


def test_an_index_that_all_threads_share():
    @cuda.jit
    def kernel(a, where, out):
        out[cuda.grid(1)] = a[where[0] - 2] + a[len(a) - 2]

    out = np.zeros(64)
    kernel[1, 64](np.array([1.0, 20, 300, 4000]), np.array([3], np.int32), out)
    assert out.tolist() == [320] * 64
