"""The conditions under which anything is traced, compiled or linked."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
import threading
from collections.abc import Iterator

_EXTRA_STACK = 12_000  # Python frames, for long expressions and for recursion at compile time

_lock = threading.RLock()
# A child must not inherit a half-made variant, or a lock that no thread of its own holds.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """One thread compiles at a time. The collector is paused, or it would search the growing IR again and again."""
    with _lock:
        limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(limit + _EXTRA_STACK)
        gc.disable()
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
            if was_collecting:
                gc.enable()
                gc.collect(0)  # a trace leaves cycles that hold its arguments, and all of them are still young
