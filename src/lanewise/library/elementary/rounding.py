"""Rounding to the nearest whole number."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.extending import register_jitable
from lanewise.library.core import cast, static
from lanewise.library.elementary.formats import FORMATS
from lanewise.library.elementary.primitives import copysign, elementary, trunc


@register_jitable(inline="always")
def round(x: Any, dtype: Any = None) -> Any:
    """The nearest whole number, as a float unless a dtype is given.

    At run time a tie goes away from zero. In host scope and for a static `x` it goes to even, as in Python.
    """
    return _nearest(x) if static(dtype is None) else cast(_nearest(x), dtype)


@elementary(np.rint)
def _nearest(x: Any) -> Any:
    # Adding a full half would round the float just below 0.5 up to 1.
    nearly_half = static(0.5 - 2.0 ** -(FORMATS[x.dtype].mantissa_bits + 2))
    return trunc(x + copysign(nearly_half, x))
