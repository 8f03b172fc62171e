import numpy as np

import lanewise as lw

Integers = lw.types.NDArray[lw.i32, 1]


def test_load_does_not_rise_above_a_store_that_sinks():
    @lw.kernel
    def cross(v: lw.types.ndarray(), a: Integers, b: Integers, out: lw.types.ndarray()):
        for i in a:
            p, q = a[i], b[i]
            v[p][0] = 7.0
            t = v[q][2]
            v[p][1] = 8.0
            out[i] = t + v[q][0]

    lw.init(arch=lw.cpu, cpu_lanes=8)
    cells, out = np.arange(100, dtype=np.int32), np.zeros(100, np.float32)
    cross(lw.Vector.ndarray(3, lw.f32, 100), cells, cells.copy(), out)
    assert (out == 7).all()
