"""A matrix-vector product with 4-bit weights, as in the layers of a quantised language model.

Each row is cut into groups of 32 weights, which share one scale. The vector and the sums stay in f32.
"""

import numpy as np

import lanewise as lw

GROUP = 32
Group = lw.Array[lw.i4, GROUP]
Groups = lw.types.ndarray(Group, 2)
Scales = lw.types.ndarray(lw.f16, 2)
Floats = lw.types.ndarray(lw.f32, 1)


@lw.kernel
def quantise(matrix: lw.types.ndarray(lw.f32, 2), groups: Groups, scales: Scales):
    for row, g in groups:
        values = lw.Vector([matrix[row, g * GROUP + k] for k in range(GROUP)])
        scale = lw.f16(abs(values).max() / 7)
        scales[row, g] = scale
        groups[row, g] = lw.convert(values / scale, Group)  # 0 / 0 is a NaN, which converts to 0


@lw.kernel
def matvec(groups: Groups, scales: Scales, x: Floats, y: Floats):
    for row in y:
        total = 0.0
        for g in range(groups.shape[1]):
            sums = lw.Vector.zero(lw.f32, 4)  # several, so that each addition need not wait for the last
            for k, weight in enumerate(groups[row, g]):
                sums[k % 4] += weight * x[g * GROUP + k]
            total += scales[row, g] * sums.sum()
        y[row] = total


def quantised(matrix):
    """The groups and their scales. Rows run in neighbouring lanes, so they are neighbours in memory too."""
    shape = matrix.shape[0], matrix.shape[1] // GROUP
    groups, scales = lw.ndarray(Group, shape, layout=(1, 0)), lw.ndarray(lw.f16, shape, layout=(1, 0))
    quantise(matrix, groups, scales)
    return groups, scales


def main():
    rng = np.random.default_rng(0)
    matrix, x = rng.standard_normal((512, 1024), np.float32), rng.standard_normal(1024, np.float32)
    groups, scales = quantised(matrix)
    y = np.empty(len(matrix), np.float32)
    matvec(groups, scales, x, y)
    size = groups.raw_data().nbytes + scales.to_numpy().nbytes
    error = np.linalg.norm(y - matrix @ x) / np.linalg.norm(matrix @ x)
    print(f"{matrix.nbytes / size:.1f} times smaller, with a relative error of {error:.3f}")


if __name__ == "__main__":
    main()
