import concurrent.futures
import gc
import inspect
import re
import weakref

import numpy as np
import pytest

import lanewise as lw
from lanewise.types.scalars import SCALARS, Integer


@pytest.mark.parametrize("dtype", SCALARS, ids=str)
def test_a_scalar_makes_the_round_trip(dtype):
    @lw.kernel
    def echo(x: dtype) -> dtype:
        return x

    for value in (dtype.min, dtype.max, dtype.numpy.type(1)) if isinstance(dtype, Integer) else (-1.5, 2, np.inf):
        result = echo(value)
        assert (result, type(result)) == (value, int if isinstance(dtype, Integer) else float)


def test_keywords_and_defaults():
    @lw.kernel
    def digits(len: int, type: int = 2, *, min: int = 3) -> int:
        return 100 * len + 10 * type + min

    assert [digits(1), digits(1, min=5), digits(type=7, len=4), digits.variant_count] == [123, 125, 473, 1]


@lw.kernel
def take(n: lw.u8, x: lw.f32, v: lw.math.ivec2, a: lw.types.ndarray(lw.i32, 1), unused: lw.Template):
    a[0] = n + v.x


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        ({"n": 1.0}, lw.QuadrantsRuntimeTypeError, "`n` is declared as u8, but it is given the float 1.0"),
        ({"n": 256}, OverflowError, "`n` is declared as u8, which cannot hold 256"),
        ({"n": -1}, OverflowError, "cannot hold -1"),
        ({"x": 1e300}, OverflowError, "`x` is declared as f32, which cannot hold"),
        ({"x": "1"}, lw.QuadrantsRuntimeTypeError, "`x` is declared as f32, but it is given a str"),
        ({"v": [1, 2, 3]}, lw.QuadrantsRuntimeTypeError, "`v` holds [1, 2, 3] where a vector(2, i32) is declared"),
        ({"v": [2**31, 0]}, OverflowError, "`v` is declared as vector(2, i32), which cannot hold 2147483648"),
        ({"a": np.zeros(1)}, TypeError, "its elements are f64"),
        ({"a": np.zeros((1, 1), np.int32)}, ValueError, "it has ndim=2"),
        ({"a": lw.field(lw.i32, 1)}, lw.QuadrantsRuntimeTypeError, "but it is a field"),
        ({"a": None}, lw.QuadrantsRuntimeTypeError, "`a` is declared as a tensor, but it is None"),
        ({"n": ...}, lw.QuadrantsSyntaxError, "missing"),
        ({"unused": ...}, lw.QuadrantsSyntaxError, "missing"),
        ({"extra": 1}, TypeError, "unexpected keyword argument 'extra'"),
    ],
)
def test_a_bad_argument_is_named(is_compiled, change, error, text):
    lw.init(arch=lw.python)
    good = {"n": 1, "x": 1, "v": [1, 2], "a": np.zeros(1, np.int32), "unused": None}
    if is_compiled:
        take(**good)
    with pytest.raises(error, match=re.escape(text)):
        take(**{name: value for name, value in (good | change).items() if value is not ...})


def test_variants_follow_the_types_of_arrays_and_not_their_sizes():
    @lw.kernel
    def total(a: lw.types.ndarray(ndim=1)) -> lw.f64:
        s = lw.f64(0)
        for i in a:
            s += a[i]
        return s

    arrays = [np.ones(3), np.ones(5), np.ones(4, np.int8), np.ones(12)[::2], np.ones(0), np.ones(7)]
    assert [total(a) for a in arrays] == [3, 5, 4, 6, 0, 7]
    assert total.variant_count == 3


def test_threads_compile_and_launch_at_once():
    @lw.kernel
    def scaled(n: int, factor: lw.Template) -> int:
        return n * factor

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: scaled(n, n % 3), range(300)))
    assert (results, scaled.variant_count) == ([n * (n % 3) for n in range(300)], 3)


def test_inspect_shows_each_stage_without_launching():
    @lw.data_oriented
    class Grid:
        cells = lw.field(float, 64)

        @lw.kernel
        def fill(self, value: float):
            for i in self.cells:
                self.cells[i] = value

    texts = {stage: Grid().fill.inspect(1.0, stage=stage) for stage in ("ir", "llvm", "asm", "report")}
    assert "memref.store" in texts["ir"]
    assert "define" in texts["llvm"]
    assert len(set(texts.values())) == 4
    assert Grid.cells[0] == 0
    with pytest.raises(ValueError, match="stage must be one of ir, llvm, asm, report"):
        Grid().fill.inspect(1.0, stage="ast")


@lw.data_oriented
class Counter:
    def __init__(self):
        self.counts = lw.field(lw.i32, 4)

    @lw.func
    def next(self, i):
        if i == 0:
            return 0
        return self.counts[i] + 1

    @lw.kernel
    def step(self, weights: lw.types.ndarray()) -> float:
        """Count once more."""
        total = 0
        for i in self.counts:
            self.counts[i] = self.next(i)
            total += lw.Vector([weights[i], 1]).norm()
        return total


def test_a_bound_kernel_is_like_a_bound_method():
    counter = Counter()
    step = counter.step
    assert (step.__name__, step.__qualname__, step.__doc__) == ("step", "Counter.step", "Count once more.")
    assert list(inspect.signature(step).parameters) == ["weights"]
    assert step in {counter.step}
    assert step != Counter().step
    assert step.variant_count == Counter.step.variant_count


def test_the_launch_that_compiles_keeps_no_argument_alive():
    lw.reset()
    counter, weights = Counter(), np.zeros(4, np.float32)
    references = [weakref.ref(given) for given in (counter, counter.counts, weights)]
    thresholds = gc.get_threshold()
    gc.set_threshold(1 << 30)  # so that no collection happens by chance
    try:
        assert counter.step(weights) == 4
        del counter, weights
        assert [reference() for reference in references] == [None] * 3
    finally:
        gc.set_threshold(*thresholds)


def test_a_parameter_cannot_hide_a_variable_of_the_launcher():
    with pytest.raises(lw.KernelSyntaxError, match="rename `_lw_table`"):

        @lw.kernel
        def k(_lw_table: int):
            pass
