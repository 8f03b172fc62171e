import math

import pytest

import lanewise as lw
import lanewise.math as lm
from lanewise.math import ivec2, mat2, uvec2, vec2, vec3

DOWN = vec3(0.6, -0.8, 0.0)
UP = vec3(0.0, 1.0, 0.0)
VALUES = vec3(-1.25, 0.0, 2.5)

CASES = [
    (lm.clamp, (VALUES, -1.0, 2.0), [-1, 0, 2]),
    (lm.mix, (VALUES, UP, 0.25), [-0.9375, 0.25, 1.875]),
    (lm.step, (0.0, VALUES), [0, 1, 1]),
    (lm.smoothstep, (-1.0, 1.0, VALUES), [0, 0.5, 1]),
    (lm.fract, (VALUES,), [0.75, 0, 0.5]),
    (lm.mod, (VALUES, -2.0), [-1.25, 0, -1.5]),
    (lm.sign, (VALUES,), [-1, 0, 1]),
    (lm.sign, (-3.0,), -1),
    (lm.radians, (90.0,), math.pi / 2),
    (lm.degrees, (math.pi,), 180),
    (lm.length, (2 * DOWN,), 2),
    (lm.distance, (DOWN, UP), math.sqrt(3.6)),
    (lm.normalize, (3 * DOWN,), [0.6, -0.8, 0]),
    (lm.dot, (DOWN, UP), -0.8),
    (lm.cross, (DOWN, UP), [0, 0, 0.6]),
    (lm.reflect, (DOWN, UP), [0.6, 0.8, 0]),
    (lm.refract, (DOWN, UP, 4 / 3), [0.8, -0.6, 0]),
    (lm.refract, (DOWN, UP, 2.0), [0, 0, 0]),
]


def plain(value):
    return value.to_list() if isinstance(value, lw.Matrix) else value


@pytest.mark.parametrize(("function", "arguments", "expected"), CASES, ids=lambda case: getattr(case, "__name__", ""))
def test_functions_agree_in_kernels_and_host_scope(function, arguments, expected):
    result_type = vec3 if isinstance(expected, list) else float

    @lw.kernel
    def call(one: float) -> result_type:
        return function(*[one * argument for argument in arguments])

    assert plain(call(1.0)) == pytest.approx(expected, abs=1e-5)
    assert plain(function(*arguments)) == pytest.approx(expected, abs=1e-5)


def test_integers():
    @lw.kernel
    def evaluate(n: lw.i32) -> lw.types.vector(6, lw.f32):
        clamped = lm.clamp(n, 0, 2) << 1
        return lw.Vector([clamped, lm.mod(-n, 2), lm.smoothstep(0, 4, n), lm.popcnt(-n), lm.clz(n), lm.isnan(n)])

    assert evaluate(3).to_list() == [4, 1, 0.84375, 31, 30, 0]
    assert (lm.popcnt(-3), lm.clz(ivec2(3, 0)).to_list()) == (31, [30, 32])


def test_types_imported_before_init_follow_its_defaults():
    @lw.kernel
    def scale(v: vec2) -> vec2:
        return mat2(0.1, 0, 0, 0.1) @ v

    lw.init(default_fp=lw.f64, default_ip=lw.i64)
    assert (vec2.dtype, ivec2.dtype, uvec2.dtype, vec3.field(shape=1).dtype) == (lw.f64, lw.i64, lw.u64, lw.f64)
    assert scale(vec2(0.3, 1)).to_list() == [0.1 * 0.3, 0.1]
    lw.init()
    assert (vec2.dtype, ivec2.dtype, uvec2.dtype) == (lw.f32, lw.i32, lw.u32)


def test_the_module_is_an_attribute_of_the_package():
    assert lw.math is lm
    assert lm.sin is lw.sin
