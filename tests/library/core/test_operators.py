import itertools
import math
import operator

import numpy as np
import pytest

import lanewise as lw
from lanewise.types.scalars import SCALARS, Integer

Array = lw.types.ndarray()
INTEGERS = [dtype for dtype in SCALARS if isinstance(dtype, Integer) and dtype is not lw.u1]


def samples(dtype):
    return sorted({dtype.wrap(n) for n in (dtype.min, -7, -1, 0, 1, 2, 5, dtype.max)})


@lw.kernel
def tabulate(operation: lw.Template, a: Array, b: Array, out: Array):
    for i, j in out:
        out[i, j] = operation(a[i], b[j])


@lw.kernel
def check_type(operation: lw.Template, a: lw.Template, b: lw.Template, expected: lw.Template):
    right = lw.static(b) if lw.static(isinstance(b, int | float)) else lw.cast(1, b)
    lw.static_assert(operation(lw.cast(1, a), right).dtype == expected)


@pytest.mark.parametrize(
    ("operation", "a", "b", "expected"),
    [
        (operator.add, lw.i8, lw.i8, lw.i8),
        (operator.add, lw.u32, lw.i64, lw.i64),
        (operator.add, lw.u32, lw.i32, lw.u32),
        (operator.add, lw.i64, lw.f16, lw.f16),
        (operator.add, lw.f32, lw.f64, lw.f64),
        (operator.add, lw.u8, 1, lw.i32),
        (operator.add, lw.f16, 1.0, lw.f32),
        (operator.add, lw.f16, 1, lw.f16),
        (operator.add, lw.u1, lw.u1, lw.i32),
        (operator.and_, lw.u1, lw.u1, lw.u1),
        (operator.and_, lw.u32, 0xFFFFFFFF, lw.u32),
        (operator.mul, lw.i64, 2**40, lw.i64),
        (operator.truediv, lw.i64, lw.i64, lw.f32),
        (operator.truediv, lw.f16, lw.i8, lw.f32),
        (operator.truediv, lw.f64, 3, lw.f64),
        (operator.floordiv, lw.i32, 2.0, lw.f32),
        (operator.pow, lw.u8, 2, lw.i32),
        (operator.pow, lw.i32, 0.5, lw.f32),
        (operator.lshift, lw.u8, lw.i64, lw.u8),
        (operator.lt, lw.f64, lw.i8, lw.u1),
    ],
)
def test_result_type(operation, a, b, expected):
    assert check_type.inspect(operation, a, b, expected)


def test_literals_follow_the_default_types():
    lw.init(default_fp=lw.f64, default_ip=lw.i64)
    assert check_type.inspect(operator.add, lw.f32, 1.0, lw.f64)
    assert check_type.inspect(operator.add, lw.i32, 1, lw.i64)
    assert check_type.inspect(operator.truediv, lw.f32, lw.f32, lw.f32)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_operators_give_pythons_answer_wrapped(dtype):
    lw.init(arch=lw.python, verify_ir=True)
    left = samples(dtype)
    operations = dict.fromkeys((operator.add, operator.sub, operator.mul, operator.xor, min, max), left)
    operations |= dict.fromkeys((operator.floordiv, operator.mod), tuple(filter(None, left)))
    operations |= dict.fromkeys((operator.lshift, operator.rshift, operator.pow), (0, 1, 3, 7))
    for operation, right in operations.items():
        out = np.zeros((len(left), len(right)), dtype.numpy)
        tabulate(operation, np.array(left, dtype.numpy), np.array(right, dtype.numpy), out)
        assert out.tolist() == [[dtype.wrap(operation(a, b)) for b in right] for a in left], operation


@pytest.mark.parametrize(("a", "b"), [(lw.i32, lw.u32), (lw.u64, lw.i64), (lw.i8, lw.u16), (lw.u8, lw.i32)])
def test_signed_compares_with_unsigned_as_in_mathematics(a, b):
    lw.init(arch=lw.python, verify_ir=True)
    left, right = samples(a), samples(b)
    for operation in operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne:
        out = np.zeros((len(left), len(right)), bool)
        tabulate(operation, np.array(left, a.numpy), np.array(right, b.numpy), out)
        assert out.tolist() == [[operation(x, y) for y in right] for x in left]


def test_an_unsigned_value_is_above_a_negative_literal():
    @lw.kernel
    def compare(n: lw.u32) -> tuple[bool, bool]:
        return n > -1, n == -1

    assert compare(2**32 - 1) == (1, 0)


def test_booleans_count():
    @lw.kernel
    def count(v: lw.math.vec4) -> tuple[int, int, int, bool]:
        yes = v.x > 0
        return (v > 0).sum(), yes + yes, -yes, ~yes

    assert count([1, 2, -3, 4]) == (3, 2, -1, 0)


def test_and_and_or_give_an_operand():
    @lw.kernel
    def both(a: int, b: int) -> tuple[int, int, lw.math.ivec2]:
        return a and b, a or b, lw.Vector([a, 0]) or lw.Vector([7, b])

    for a, b in itertools.product((0, 2), (0, 4)):
        first, second, vector = both(a, b)
        assert (first, second, vector.to_list()) == (a and b, a or b, [a or 7, b])


def test_nan_keeps_its_meaning():
    @lw.kernel
    def compare(x: float) -> tuple[bool, bool, bool, float, float]:
        return x != x, x == x, x >= 0, min(x, 1), lw.max(2, x, -1)

    assert compare(math.nan) == (1, 0, 0, 1, 2)


@pytest.mark.parametrize(
    ("operation", "b", "error", "text"),
    [
        (operator.floordiv, 0, ZeroDivisionError, "integer division by zero"),
        (operator.mod, 0, ZeroDivisionError, "integer modulo by zero"),
        (operator.pow, -2, ValueError, "negative power -2"),
    ],
)
def test_undefined_integer_arithmetic_raises(operation, b, error, text):
    with pytest.raises(error, match=text):
        tabulate(operation, np.array([3]), np.array([1, b]), np.zeros((1, 2)))


def test_static_integer_powers():
    @lw.kernel
    def powers(n: int) -> lw.types.vector(8, int):
        return [n**k for k in range(8)]

    assert powers(-3).to_list() == [(-3) ** k for k in range(8)]


def test_debug_mode_reports_overflow_and_still_wraps(capfd):
    lw.init(debug=True)

    @lw.kernel
    def square(n: lw.i64) -> lw.i64:
        return n * n

    assert (square(3037000499), capfd.readouterr().out) == (3037000499**2, "")
    assert square(2**32) == 0
    assert "i64 overflow in 4294967296 * 4294967296" in capfd.readouterr().out


def test_casts():
    @lw.kernel
    def convert(x: float, n: int) -> tuple[int, int, bool, lw.u32, float, lw.math.ivec2, int, int]:
        return (
            int(x),
            lw.u8(n),
            bool(x),
            lw.bit_cast(x, lw.u32),
            lw.bit_cast(0x3F800000, lw.f32),
            int(lw.Vector([x, 1.5])),
            lw.floor(x, int),
            lw.ceil(x, lw.i8),
        )

    *scalars, vector, down, up = convert(-2.5, 300)
    assert (scalars, vector.to_list(), down, up) == ([-2, 44, 1, 0xC0200000, 1.0], [-2, 1], -3, -2)


def test_the_functions_work_in_host_scope():
    v = lw.Vector([4.0, -1.5])
    assert (lw.sqrt(4), lw.floor(-1.5), lw.ceil(1.5, int), lw.min(3, 1, 2), lw.pow(2, 3)) == (2, -2, 2, 1, 8)
    assert (lw.max(v, 0).to_list(), lw.select(v > 0, 1, v).to_list()) == ([4, 0], [1, -1.5])
    assert [index.to_list() for index in lw.grouped(lw.ndrange(2, (3, 4)))] == [[0, 3], [1, 3]]
