import copy
import pickle

import numpy as np
import pytest

import lanewise as lw

Tensor = lw.types.ndarray()
Nibbles = lw.Array[lw.i4, 3]
SHAPES = [(lw.u1, 9), (lw.i2, 17), (lw.i4, 3), (lw.u6, 16), (lw.f4e2m1, 8), (lw.f8e4m3, 1), (lw.f16, 17), (lw.i64, 3)]


def samples(dtype, *shape):
    return np.random.default_rng(0).integers(-2 * (str(dtype)[0] != "u"), 2, shape)


@pytest.mark.parametrize(("dtype", "n"), SHAPES, ids=str)
def test_run_time_indices_read_and_write_every_element(dtype, n):
    @lw.kernel
    def shuffle(source: Tensor, order: Tensor, target: Tensor):
        for i in source:
            a, b = source[i], source.dtype()
            for k in range(order.shape[0]):
                b[k] = a.at(order[k])
            target[i] = b

    cells, order = samples(dtype, 21, n), np.random.default_rng(1).permutation(n)
    source, target, expected = (lw.ndarray(lw.Array[dtype, n], 21) for _ in range(3))
    source.from_numpy(cells)
    expected.from_numpy(cells[:, order])
    shuffle(source, order, target)
    assert target.to_numpy().tolist() == cells[:, order].tolist()
    assert target.raw_data().tobytes() == expected.raw_data().tobytes()


@pytest.mark.parametrize(("dtype", "n"), [(lw.u1, 32), (lw.i4, 3), (lw.f4e2m1, 8), (lw.bf16, 2)], ids=str)
def test_iterations_that_write_neighbours_lose_nothing(dtype, n):
    @lw.kernel
    def scatter(values: Tensor, order: Tensor, packed: Tensor, single: Tensor):
        for i in order:
            k = order[i]
            packed[k // n][k % n] = values[k]
            single[k] = values[k]

    cells = samples(dtype, 60_000 // n, n)
    packed, single = lw.ndarray(lw.Array[dtype, n], len(cells)), lw.ndarray(dtype, cells.size)
    packed.fill(1)
    scatter(cells.ravel(), np.arange(cells.size).reshape(-1, n).T.ravel(), packed, single)
    assert np.array_equal(packed.to_numpy(np.float32), cells)
    assert np.array_equal(single.to_numpy(np.float32), cells.ravel())


def test_augmented_assignments_are_atomic():
    @lw.kernel
    def count(whole: Tensor, elements: Tensor, single: Tensor):
        for i in range(30_021):
            whole[0] += lw.Array[lw.u6, 3](1, 2, 3)
            lw.atomic_add(elements[0][i % 3], 1)
            single[0] -= 1

    whole, elements, single = lw.ndarray(lw.Array[lw.u6, 3], 1), lw.ndarray(Nibbles, 1), lw.ndarray(lw.i4, 1)
    count(whole, elements, single)
    assert whole[0].to_list() == [30_021 * k % 64 for k in (1, 2, 3)]
    assert (elements[0].to_list(), single[0]) == ([lw.i4.wrap(10_007)] * 3, lw.i4.wrap(-30_021))


def use_members(a):
    b = lw.make_array(a.back(), a.front(), 2)
    for i in range(len(b)):
        b[i] *= 2
    b[-1] += 1
    digits = 0
    for x in reversed(b):
        digits = digits * 100 + x
    for k, x in enumerate(a):
        if x < 0:
            continue
        if x > 2:
            break
        digits += 1_000_000 * (k + 1)
    filled, cleared = Nibbles(), Nibbles(1)
    filled.fill(-1)
    cleared.clear()
    sizes = a.size() + a.max_size() + a.empty() + Nibbles.storage_n + isinstance(a, lw.Array)
    return b, digits, filled.view(lw.u16), cleared.raw_data()[1], a.data()[1], sizes


@pytest.mark.parametrize("where", ["host", "cpu", "python"])
def test_members_mean_the_same_everywhere(where):
    compiled = lw.func(use_members)

    @lw.kernel
    def run(a: Nibbles) -> (Nibbles, lw.i32, lw.u16, lw.u8, lw.i4, lw.i32):
        return compiled(a)

    lw.init(arch=lw.python if where == "python" else lw.cpu, verify_ir=True)
    b, *rest = (use_members if where == "host" else run)(Nibbles(-1, 1, 3))
    assert (b.to_list(), rest) == ([6, -2, 5], [2_049_806, 0xFFF, 0, 1, 9])


def test_a_view_keeps_the_bits():
    Halves = lw.AlignedArray[lw.f16, 4]
    kinds = lw.u64, lw.Array[lw.u4, 16], lw.types.vector(8, lw.i8), lw.Array[lw.f32, 2]

    @lw.kernel
    def views(a: Halves) -> kinds:
        return [a.view(kind) for kind in kinds]

    @lw.kernel
    def back(a: lw.Array[lw.i8, 7]) -> lw.Array[lw.u1, 56]:
        return a.view(lw.Array[lw.u1, 56])

    cells = np.array([1, -2.5, 65504, 6e-8], np.float16)
    for word, nibbles, signed, floats in views(Halves(cells)), [Halves(cells).view(kind) for kind in kinds]:
        assert (
            word.to_bytes(8, "little")
            == bytes(nibbles)
            == signed.to_numpy().tobytes()
            == bytes(floats)
            == cells.tobytes()
        )
    assert bytes(back(range(7))) == bytes(range(7))
    with pytest.raises(lw.KernelTypeError, match="8 bytes and u32 4"):
        Halves().view(lw.u32)


def test_arrays_are_values_in_structs_globals_and_branches(capfd):
    Weights = lw.AlignedArray[lw.bf16, 8]
    Layer = lw.types.struct(flag=lw.u1, weights=Weights, codes=Nibbles, scale=lw.f8e8m0)
    layers, offset = Layer.field(3), Nibbles(1, 2, 3)

    @lw.kernel
    def update(given: Layer) -> Layer:
        for i in layers:
            layers[i] = given
            layers[i].codes = given.codes + offset if i == 1 else Nibbles(lw.Vector([i, i, -i]))
            layers.weights[i][i] = lw.Vector(given.weights).sum()
        print(layers[1].codes, given.scale)
        return layers[1]

    result = update(Layer(True, Weights(0.5), [1, 1, -8], 3))
    assert (result.codes, result.weights[1], result.scale) == (Nibbles(2, 3, -5), 4, 4)
    assert layers.to_numpy()["codes"].tolist() == [[0, 0, 0], [2, 3, -5], [2, 2, -2]]
    assert layers[2].weights.to_list() == [0.5, 0.5, 4, *[0.5] * 5]
    assert capfd.readouterr().out == "[2, 3, -5] 4.000000\n"
    offset[0] = 5
    assert update(result).codes[0] == 7
    assert copy.copy(offset) == pickle.loads(pickle.dumps(offset)) == offset


def test_an_empty_array_works():
    Empty = lw.Array[lw.f16, 0]

    @lw.kernel
    def use(a: Empty, t: Tensor) -> (Empty, lw.i32):
        count = a.empty() + len(a)
        for _ in a:
            count += 10
        t[0] = a * 2
        t[1] += a
        t[1].fill(1)
        return -a, count

    tensor = lw.ndarray(Empty, 2)
    assert use(Empty(), tensor) == (Empty(), 1)
    assert tensor.to_numpy().shape == (2, 0)


@pytest.mark.parametrize("index", [3, -1, 1 << 32])
def test_at_is_checked_even_when_indexing_is_not(index):
    @lw.kernel
    def at(a: Nibbles, i: lw.i64) -> lw.i32:
        return a.at(i)

    lw.init(arch=lw.cpu, check_out_of_bound=False)
    with pytest.raises(IndexError, match=rf"index {index} is out of range for an Array\[i4, 3\]"):
        at(Nibbles(), index)


def test_mistakes_are_explained():
    @lw.kernel
    def doubles(a: Nibbles):
        for x in a:
            x *= 2

    @lw.kernel
    def overruns(a: Nibbles):
        a[3]

    @lw.kernel
    def stores_another(a: Nibbles, t: Tensor):
        t[0] = a

    with pytest.raises(lw.KernelSyntaxError, match=r"loop over an Array, which only `a\[i\] = ...` changes"):
        doubles(1)
    with pytest.raises(IndexError, match="index 3 is out of range"):
        overruns(1)
    with pytest.raises(lw.KernelTypeError, match=r"expected Array\[u4, 3\], not Array\[i4, 3\]"):
        stores_another(1, lw.ndarray(lw.Array[lw.u4, 3], 1))
    with pytest.raises(TypeError, match=r"Array\[i4, 3\].*Array\[u4, 3\]"):
        stores_another(lw.Array[lw.u4, 3](), lw.ndarray(Nibbles, 1))


def test_a_narrow_argument_must_fit_at_every_launch():
    @lw.kernel
    def echo(n: lw.i4, x: lw.bf16) -> (lw.i4, lw.bf16):
        return n, x

    assert echo(-8, 1.004) == (-8, 1.0078125)
    for arguments in (8, 0), (0.5, 0), (0, 1e39), (0, "1"):
        with pytest.raises(lw.ArgumentTypeError):
            echo(*arguments)


def test_the_words_are_no_attribute_and_a_misspelt_method_gets_a_hint():
    @lw.kernel
    def misspells(a: Nibbles):
        a.siz()

    @lw.kernel
    def names_the_words(a: Nibbles):
        print(a.i4x3)

    with pytest.raises(AttributeError, match="Did you mean `size`"):
        misspells(Nibbles())
    with pytest.raises(AttributeError, match="no attribute `i4x3`"):
        names_the_words(Nibbles())
    with pytest.raises(lw.KernelSyntaxError, match="by position"):
        Nibbles(x=1)
