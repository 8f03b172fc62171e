"""Names that pick components of a vector, such as `zyx` and `rg`."""

from __future__ import annotations

import functools

ALPHABETS = ("xyzw", "rgba", "stpq")


@functools.lru_cache(1024)
def swizzle(name: str, n: int) -> tuple[int, ...] | None:
    """The components that `name` picks from a vector of `n`, or None if it is not a swizzle of one."""
    for alphabet in ALPHABETS:
        indices = tuple(map(alphabet[:n].find, name))
        if 1 <= len(indices) <= 4 and -1 not in indices:
            return indices
    return None
