"""Elementary functions, inlined into the lanes that call them. docs/maths.md gives their error bounds.

Each has one algorithm for f32 and f64, which differ only in constants. The path that ordinary arguments take has no
branch, table or call. Polynomials are minimax fits that minimise the relative error of the function's result.
"""

from lanewise.library.elementary import division, power
from lanewise.library.elementary.classification import isinf, isnan
from lanewise.library.elementary.exponential import exp, tanh
from lanewise.library.elementary.inverse_trigonometric import acos, asin, atan2
from lanewise.library.elementary.logarithm import log, log2
from lanewise.library.elementary.power import rsqrt
from lanewise.library.elementary.rounding import round
from lanewise.library.elementary.trigonometric import cos, sin, tan

__all__ = [
    "acos", "asin", "atan2", "cos", "division", "exp", "isinf", "isnan", "log", "log2", "power", "round", "rsqrt",
    "sin", "tan", "tanh",
]  # fmt: skip
