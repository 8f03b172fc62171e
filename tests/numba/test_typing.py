"""Numba's typing and scope rules. The expected types and values are those that Numba gives on the CPU."""

import dataclasses
import math
import runpy

import numpy as np
import pytest

import lanewise as lw
from lanewise.numba import cuda, extending, types

PROGRAM = """
import math
import numpy as np
HALF, N = np.float32(0.5), 3

def f(a, b):
{}
"""

# The body, with `|` between its lines; the dtypes of a = 7 and b = 3; the dtype and the value of the result.
CASES = [
    ("return a + b", "i4 i4", "i8", 10),
    ("return a + b", "u1 u1", "u8", 10),
    ("return a * b", "u8 i8", "i8", 21),
    ("return a * 40", "i1 i1", "i8", 280),
    ("return a + b", "i4 f4", "f8", 10),
    ("return a + b", "i2 f4", "f4", 10),
    ("return a + b", "u2 f4", "f8", 10),
    ("return a * 2.0", "f4 f4", "f8", 14),
    ("return a * HALF", "f4 f4", "f4", 3.5),
    ("return HALF * 0.1", "f4 f4", "f8", 0.05),
    ("return a / b", "i4 i4", "f8", 7 / 3),
    ("return -a // b", "i4 i4", "i8", -3),
    ("return -a % b", "f4 f4", "f4", 2),
    ("return a**2", "f4 i4", "f4", 49),
    ("return a**b", "f4 i8", "f4", 343),
    ("return a**b", "i1 i1", "i8", 343),
    ("return a << 40", "i4 i4", "i8", 7 << 40),
    ("return ~a", "u4 u4", "u8", 2**32 - 8),
    ("return (a > b) + (a > b)", "f4 f4", "i8", 2),
    ("return (a > b) & (a > b)", "f4 f4", "?", 1),
    ("return -a < b", "i8 u8", "?", 1),
    ("return abs(a)", "i1 i1", "i1", 7),
    ("return min(a, b)", "i1 u1", "i2", 3),
    ("return int(a)", "f4 f4", "i8", 7),
    ("return round(a / 2 - 1)", "f4 f4", "i8", 2),
    ("return math.floor(a / b)", "f4 f4", "i8", 2),
    ("return math.sqrt(a + 2)", "i4 i4", "f8", 3),
    ("return np.int16(a)", "f8 f8", "i2", 7),
    ("return (a, b)[b - 2]", "i4 i4", "i4", 3),
    ("return a if a < b else b", "i8 u8", "f8", 3),
    ("if a < b:| return a|return b", "i4 f4", "f8", 3),
    ("a += b|return a", "i4 i4", "i8", 10),
    ("s = 0|for i in range(N):| s += a / 2|return s", "f4 f4", "f8", 10.5),
    ("x = a|y = x|if b:| x = 1.5|return y", "i4 f4", "i4", 7),
    ("x = a|if b:| x = 1.5| x = b|return x", "i2 i4", "i4", 3),
    ("if a > b:| x = a|else:| x = b|return x", "i1 u1", "i2", 7),
    ("for i in range(N):| x = a|return x + i", "f4 f4", "f8", 9),
    ("for i in range(N):| i += 10|return i", "f4 f4", "i8", 12),
    ("while a < 20:| a, b = b + 9, a|return b", "i4 f4", "f8", 16),
    ("while a < 9:| a += 1| x = a * 0.5|return x", "i4 i4", "f8", 4.5),
    ("for i in range(9):| if i == 2:|  continue| if i > b:|  break| a += i|return a", "i1 i1", "i8", 11),
    ("for i in range(3):| for j in range(3):|  b = a|  a = a * 0.5|return b", "i4 i4", "f8", 7 / 256),
    ("t = 0|for k in range(a, 20, b):| t += k|return t", "i4 i4", "i8", 65),
    ("t = 0|for k in range(a, 0, np.int32(-b)):| t += k|return t", "i4 i4", "i8", 12),
    ("for x in (b, b):| a *= x|return a", "f4 f4", "f4", 63),
    ("for i, x in enumerate((b, a, b)):| if x > 5:|  break|return i", "i4 i4", "i8", 1),
    ("return (a in (1, 7)) + (b not in (a, b))", "i4 i4", "i8", 1),
    ("return isinstance(a, float) + 2 * isinstance(b, int) + b", "f8 i4", "i8", 4),
    ("t = 0|for i in range(2):| t = (a, b)| a = t[1]|return a", "i4 i4", "i4", 3),
]


def load(tmp_path, body):
    script = tmp_path / "program.py"
    script.write_text(PROGRAM.format("\n".join("    " + line for line in body.split("|"))))
    return runpy.run_path(str(script))["f"]


def result_of(function, *args):
    """The dtype and the value that a device function gives."""
    dtypes = []

    def note(x): ...

    @extending.overload(note)
    def _(x):
        dtypes.append(x.numpy)
        return lambda x: x

    @cuda.jit
    def kernel(args, out):
        out[0] = note(function(*args))

    out = np.zeros(1)
    kernel[1, 1](args, out)
    return dtypes[-1], out[0]


def operands(given):
    return [np.dtype(code).type(number) for code, number in zip(given.split(), (7, 3), strict=True)]


@pytest.mark.parametrize(("body", "given", "dtype", "value"), CASES)
def test_type_and_value(tmp_path, body, given, dtype, value):
    assert result_of(cuda.jit(load(tmp_path, body), device=True), *operands(given)) == (dtype, value)


def test_numba_agrees(tmp_path):
    numba = pytest.importorskip("numba")
    for body, given, dtype, value in CASES:
        function = numba.njit(load(tmp_path, body))
        assert function(*operands(given)) == value, body
        assert np.dtype(str(function.nopython_signatures[0].return_type)) == dtype, body


def test_arguments_bring_their_types():
    same = cuda.jit(device=True)(lambda x: x)
    found = [result_of(same, x) for x in (1, 0.1, True, np.float32(2), np.uint8(3), 2**63)]
    assert found == [("i8", 1), ("f8", 0.1), ("?", 1), ("f4", 2), ("u1", 3), ("u8", 2**63)]


def test_a_kernel_is_specialised_for_each_launch():
    @cuda.jit
    def halve(x: "ignored", out, extra=None):  # noqa: F821
        out[0] = x / 2 if extra is None else x + extra

    out = np.zeros(1)
    for x, expected in (5, 2.5), (7, 3.5), (2**63 + 2048, 2**62 + 1024), (-3.0, -1.5), (True, 0.5), (-5, -2.5):
        halve[1, 1](x, out)
        assert out[0] == expected
    halve[1, 1](1, extra=0.5, out=out)
    assert (out[0], halve.variant_count) == (1.5, 5)


def test_a_signature_converts_and_checks():
    @cuda.jit("int32(float64)", device=True)
    def whole(x):
        return x

    @cuda.jit(types.void(types.float32, types.float64[:]))
    def kernel(x, out):
        out[0], out[1] = x, whole(x * 25)

    out = np.zeros(2)
    kernel[1, 1](0.1, out)
    assert out.tolist() == [np.float32(0.1), 2]
    with pytest.raises(TypeError, match="`out` is declared"):
        kernel[1, 1](0.1, np.zeros(2, "f4"))


def test_a_jitable_takes_the_rules_of_its_caller_and_a_func_keeps_its_own():
    @extending.register_jitable
    def twice(x):
        return x + x

    @lw.func
    def through_func(x):
        return twice(x)

    @cuda.jit
    def grid_kernel(x, out):
        out[0], out[1], out[2] = twice(x), through_func(x), twice(x)

    @lw.kernel
    def loop_kernel(x: lw.i8) -> lw.i64:
        return twice(x)

    out = np.zeros(3)
    grid_kernel[1, 1](np.int8(100), out)
    assert (out.tolist(), loop_kernel(100)) == ([200, -56, 200], -56)


def test_the_library_keeps_its_own_rules():
    assert result_of(lw.math.fract, np.float32(1.25)) == ("f4", 0.25)
    assert result_of(math.sin, np.float32(1))[0] == "f4"


def test_vectors_structs_and_containers():
    point = lw.types.struct(position=lw.math.vec3, mass=lw.f32)

    @dataclasses.dataclass
    class Scene:
        points: lw.Tensor
        scale: lw.f32

    @cuda.jit
    def kernel(scene, shift, out):
        i = cuda.grid(1)
        p = scene.points[i]
        for _ in range(2):
            p.mass += 1
            p = point(p.position + shift, p.mass)
        out[i] = p.position.sum() * p.mass * scene.scale

    out = np.zeros(4)
    kernel[1, 4](Scene(point.ndarray(4), 0.5), lw.math.vec3(1, 2, 3), out)
    assert out.tolist() == [12] * 4


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("x = a|if b:| x = (a, b)|return x", "`x` is a tuple of 2 or i32 on different paths"),
        ("x = a|for i in range(b):| x = (x, b)|return x", "`x` is .* on different paths"),
        ("x = a|y = b and (x := 2)|return x", "`:=` cannot change `x`"),
        ("x = [0, 0]|x[0] = 1.5|return x[0]", "would lose its fraction"),
        ("return a & 1.5", "it takes integers"),
    ],
)
def test_mistakes(tmp_path, body, text):
    with pytest.raises(lw.CompilationError, match=text):
        result_of(cuda.jit(load(tmp_path, body), device=True), *operands("i4 i4"))
