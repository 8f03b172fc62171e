"""Runs a function over arrays in a kernel, and measures its error."""

from decimal import Decimal

import numpy as np

import lanewise as lw


def compiled(function, *operands):
    """`function` of each element, or of each pair of elements. It is a func or a library function."""
    unary = len(operands) == 1

    @lw.kernel
    def apply(a: lw.types.ndarray(), b: lw.types.ndarray(), result: lw.types.ndarray()):
        for i in result:
            result[i] = function(a[i]) if lw.static(unary) else function(a[i], b[i])

    result = np.empty_like(operands[0])
    apply(operands[0], operands[-1], result)
    return result


def in_double(reference, *operands):
    with np.errstate(all="ignore"):
        return reference(*(operand.astype(np.float64) for operand in operands))


def special_values(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, 0.5, 1, 1.5, 2, 3, 1000, 1001, limits.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)


def all_pairs(values):
    return [grid.ravel() for grid in np.meshgrid(values, values)]


def any_floats(rng, dtype, count):
    """Finite floats, with every exponent as likely as another."""
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isfinite(values), values, dtype(1))


def ulp(values, dtype):
    limits = np.finfo(dtype)
    return np.ldexp(1.0, np.frexp(np.maximum(abs(values), limits.smallest_normal))[1] - 1 - limits.nmant)


def assert_close(actual, expected, bound, *operands):
    """Holds `actual` within `bound` ulp of the f64 `expected`, and to its NaNs, infinities and signs, even of zero."""
    with np.errstate(all="ignore"):
        rounded = expected.astype(actual.dtype)
        error = abs(actual - expected) / ulp(expected, actual.dtype)
    is_right = np.where(np.isfinite(rounded), error <= bound, actual == rounded)
    is_right = np.where(np.isnan(expected), np.isnan(actual), is_right & (np.signbit(actual) == np.signbit(expected)))
    wrong = np.flatnonzero(~is_right)[:5]
    assert not wrong.size, [([x[i] for x in operands], actual[i], expected[i]) for i in wrong]


def assert_close_to_decimal(actual, reference, bound, *operands):
    """The same for finite f64 results, which need a more precise reference than NumPy."""
    for result, unit, *numbers in zip(actual.tolist(), ulp(actual, np.float64), *operands, strict=True):
        assert abs(Decimal(result) - reference(*numbers)) <= Decimal(bound) * Decimal(unit), numbers
