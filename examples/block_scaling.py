"""Block-scaled quantisation: 32 fp8 or fp4 numbers share one power of two, as in the MX formats."""

import numpy as np

import lanewise as lw

BLOCK = 32
Values = lw.types.ndarray(lw.Array[lw.f32, BLOCK], 1)
Scales = lw.types.ndarray(lw.f8e8m0, 1)


@lw.kernel
def quantise(values: Values, blocks: lw.types.ndarray(ndim=1), scales: Scales):
    largest = lw.f32(lw.convert(np.inf, blocks.dtype.dtype, saturate=True))
    for i in values:
        block = values[i]
        scale = lw.f8e8m0(abs(block).to_vector().max() / largest)  # it rounds up, so that nothing saturates
        scales[i] = scale
        blocks[i] = lw.cast(block * (1.0 / scale), blocks.dtype)


@lw.kernel
def dequantise(blocks: lw.types.ndarray(ndim=1), scales: Scales, values: Values):
    for i in values:
        values[i] = lw.cast(blocks[i], lw.f32) * lw.f32(scales[i])


def quantised(values, dtype):
    """The blocks and scales for an array of shape (count, 32)."""
    blocks, scales = lw.ndarray(lw.Array[dtype, BLOCK], len(values)), lw.ndarray(lw.f8e8m0, len(values))
    quantise(values, blocks, scales)
    return blocks, scales


def main():
    rng = np.random.default_rng(0)
    values = (rng.standard_normal((4096, BLOCK)) * 10 ** rng.uniform(-6, 6, (4096, 1))).astype(np.float32)
    for dtype in lw.f8e4m3, lw.f4e2m1:
        blocks, scales = quantised(values, dtype)
        restored = np.empty_like(values)
        dequantise(blocks, scales, restored)
        error = np.mean(np.linalg.norm(restored - values, axis=1) / np.linalg.norm(values, axis=1))
        bits = (lw.sizeof_bits(blocks.dtype) + lw.sizeof_bits(scales.dtype)) / BLOCK
        print(f"{dtype}: {bits} bits for each number, with a relative error of {error:.3f}")


if __name__ == "__main__":
    main()
