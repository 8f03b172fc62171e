"""What every workload provides, and how two libraries' results are compared.

A workload is a module in `benchmarks.workloads` with:

- `inputs(size)`, seeded NumPy data as a dict, with `SIZE` for timing and `TINY_SIZE` for tests;
- `with_kernels(lw, **inputs)`, a `Program` in the kernel language, where `lw` is lanewise or Quadrants;
- `with_numba(**inputs)`, the same algorithm on the same data layout in Numba;
- `TOLERANCE`, how far their results may differ.
"""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np

NAMES = (
    "mandelbrot",
    "nbody",
    "raymarch",
    "heat",
    "sharpen",
    "mpm",
    "sph",
    "particles",
    "lu",
    "pagerank",
    "histogram",
    "dot",
    "saxpy",
)

Results = dict[str, np.ndarray]


class Program(NamedTuple):
    """A workload, ready to run. Only `run` is timed."""

    run: Callable[[], object]
    results: Callable[[], Results]
    reset: Callable[[], object] = lambda: None  # restores what `run` overwrites; called before every run


class Tolerance(NamedTuple):
    """How far two results may differ. The default asks for equality."""

    error: float = 0.0  # as a share of the largest magnitude in the expected array
    outliers: float = 0.0  # the share of an array's entries that may be further off than that

    def violations(self, actual: Results, expected: Results) -> list[str]:
        """A sentence for each array of `actual` that is too far from its counterpart in `expected`."""
        problems = []
        for name in expected:
            got, wanted = np.asarray(actual[name], np.float64), np.asarray(expected[name], np.float64)
            if got.shape != wanted.shape:
                problems.append(f"{name} has shape {got.shape}, not {wanted.shape}")
            elif not (np.isfinite(got).all() and np.isfinite(wanted).all()):
                problems.append(f"{name} is not finite")
            else:
                errors, limit = np.abs(got - wanted), self.error * np.abs(wanted).max()
                count = np.count_nonzero(errors > limit)
                if count > self.outliers * wanted.size:
                    problems.append(
                        f"{name} is off by more than {limit:.3g} in {count} of {wanted.size} entries, "
                        f"by {errors.max():.3g} at worst"
                    )
        return problems


def load(name: str) -> ModuleType:
    return importlib.import_module(f"benchmarks.workloads.{name}")
