"""The standard library of the kernel language. Importing it registers every overload, those of `core` first."""

from lanewise.library import core  # isort: skip
from lanewise.library import builders, decompositions, elementary, inversion, matrices, python_math, random, shading

__all__ = [
    "builders",
    "core",
    "decompositions",
    "elementary",
    "inversion",
    "matrices",
    "python_math",
    "random",
    "shading",
]
