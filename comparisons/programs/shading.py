"""Every scalar function and the `math` module, on scalars and on vectors, in both precisions."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

maths = lw.math


@lw.kernel
def scalar_functions(values: lw.types.ndarray(), out: lw.types.ndarray()):
    for i in values:
        x = values[i]
        size = lw.abs(x) + 0.125
        results = [
            lw.sin(9 * x),
            lw.cos(9 * x),
            lw.tan(x),
            lw.asin(x),
            lw.acos(x),
            lw.atan2(x, 0.3 - size),
            lw.tanh(3 * x),
            lw.exp(4 * x),
            lw.log(size),
            lw.sqrt(size),
            lw.rsqrt(size),
            lw.pow(size, x),
            lw.sqrt(i),
            lw.atan2(i, 3.0),
            lw.min(x, 0.25, size),
            lw.max(x, -0.25),
            lw.select(x > 0, x, 2),
            maths.log2(size),
            maths.e**x,
            maths.sin(x),
            maths.cos(x),
            maths.exp(x),
            maths.floor(3 * x),
            maths.sqrt(size),
            maths.pow(size, 1.5),
            maths.degrees(x),
            maths.radians(90 * x),
            maths.sign(x),
            maths.fract(3 * x),
            maths.mod(3 * x, 0.75),
            maths.clamp(x, -0.5, 0.25),
            maths.step(0.125, x),
            maths.smoothstep(-0.5, 0.75, x),
            maths.mix(2, 5, x),
        ]
        for k, result in lw.static(enumerate(results)):
            out[k, i] = result


@lw.kernel
def pattern(image: lw.template()):
    for i, j in image:
        uv = (maths.vec2(i, j) + 0.5) / maths.vec2(image.shape) * 2 - 1
        turned = maths.mat2([[0.8, -0.6], [0.6, 0.8]]) @ uv
        glow = maths.vec3(0)
        for ring in range(1, 4):
            distance = maths.distance(turned, maths.vec2(0.1 * ring, 0))
            glow += maths.smoothstep(0.0, 1.0, 0.5 + 0.5 * lw.cos(maths.pi * (distance + maths.vec3(0, 0.3, 0.7))))
        colour = maths.vec4(maths.clamp(glow / 3, 0.1, 0.9).bgr, 1)
        colour.rg = colour.gr * lw.exp(-uv * uv)
        colour.a = maths.cross(colour.stp, maths.vec3(uv, 1)).z + maths.cross(uv, turned)
        image[i, j] = colour + maths.sign(uv).xyyx * maths.step(0.25, uv.yx).xxyy


@lw.kernel
def special_values(zero: float, nan: float) -> lw.types.matrix(4, 4, int):
    probes = maths.vec4(nan, -1 / zero, zero, maths.nan + zero)
    return lw.Matrix.rows([maths.isnan(probes), maths.isinf(probes), probes == -maths.inf, lw.max(probes, -1) == -1])


@lw.kernel
def integer_vectors(seed: int) -> lw.math.ivec4:
    cell = maths.ivec3(seed, -seed, 3) * maths.ivec2(2, 5).xyx // 4
    mixed = maths.uvec4(maths.uvec2(seed, 7), maths.uvec3(1, 2, 3).zy) << 3 ^ 21
    return maths.ivec4(cell, 0) + mixed.cast(int)


for name, dtype, error in (("f32", np.float32, 2e-6), ("f64", np.float64, 1e-14)):
    lw.init(arch=lw.cpu, default_fp=getattr(lw, name), fast_math=False)
    out = np.zeros((34, 65), dtype)
    scalar_functions(np.linspace(-1, 1, 65, dtype=dtype), out)
    record(f"{name} function", dict(enumerate(out)), error)
    image = lw.Vector.field(4, float, (18, 10))
    pattern(image)
    record(f"{name} pattern", image, error)
    record(f"{name} special values", special_values(0, np.nan).to_list())
record("integer vectors", integer_vectors(11).to_list())
