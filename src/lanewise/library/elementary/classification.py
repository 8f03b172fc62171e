"""Tests for the special values, which keep their meaning under `fast_math`."""

from __future__ import annotations

from math import inf
from typing import Any

from lanewise.extending import register_jitable


@register_jitable
def isnan(x: Any) -> Any:
    """Whether `x` is not a number."""
    return x != x


@register_jitable
def isinf(x: Any) -> Any:
    """Whether `x` is an infinity of either sign."""
    return abs(x) == inf
