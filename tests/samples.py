"""Numbers that find the edges of scalar operations."""

import numpy as np


def edge_cases(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        below_half = np.nextafter(dtype.type(0.5), dtype.type(0))
        positive = [0, info.smallest_subnormal, 0.1, below_half, 0.5, 1, 1.5, 2.5, 3, 100.75, 2 / info.eps, info.max]
        return np.array([*positive, *(-float(x) for x in positive), np.inf, -np.inf, np.nan], dtype)
    info = np.iinfo(dtype)
    numbers = {0, 1, 2, 3, 7, 100, info.bits - 1, info.bits, -1, -2, -7, -100}
    numbers |= {info.min, info.min + 1, info.max // 3, info.max // 2 + 1, info.max - 1, info.max}
    return np.array(sorted(n for n in numbers if n >= info.min), dtype)


def combinations(*arrays):
    """Arrays of one length that hold every combination of the items of `arrays`."""
    return [grid.ravel() for grid in np.meshgrid(*arrays, indexing="ij")]


def differences(actual, expected):
    """Where two arrays differ in their bits. All NaNs count as one."""
    if expected.dtype.kind != "f":
        return actual != expected
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    return ~(same | (np.isnan(actual) & np.isnan(expected)))


def fits(numbers, dtype):
    """Which floats have a specified result when cast to the integer type `dtype`."""
    info = np.iinfo(dtype)
    return np.array([np.isfinite(x) and info.min <= int(x) <= info.max for x in numbers])
