"""Runs op builders on arrays, one element in each lane."""

import numpy as np

import lanewise as lw
from lanewise import extending, types


def as_intrinsic(build, result):
    """An intrinsic whose code is `build(*values)`."""

    @extending.intrinsic
    def function(typingctx, *arguments):
        def codegen(builder, target, args, kwargs):
            builder.store_var(target, build(*builder.load_vars(args)))

        return result(*arguments), codegen

    return function


def mapping(build, result, count, width=1):
    """A kernel that stores `width` results of `build` for each element of `count` arrays."""
    function = as_intrinsic(lambda *values: tuple(build(*values)), types.UniTuple(result, width))

    @lw.kernel
    def kernel(inputs: types.ndarray(), out: types.ndarray()):
        for i in range(out.shape[1]):
            results = function(*[inputs[k, i] for k in range(count)])
            for k in lw.static(range(width)):
                out[k, i] = results[k]

    return kernel


def run_all(builds, result, *arrays):
    """A row of results for each of `builds`."""
    out = np.zeros((len(builds), len(arrays[0])), result.numpy)
    kernel = mapping(lambda *values: [build(*values) for build in builds], result, len(arrays), len(builds))
    kernel(np.stack(arrays), out)
    return out


def run(build, result, *arrays):
    return run_all([build], result, *arrays)[0]
