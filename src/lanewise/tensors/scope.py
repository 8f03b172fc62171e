"""Stops Python code that a kernel calls from indexing tensors, which it would do before the kernel runs."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from lanewise.errors import KernelSyntaxError

watched_threads: list[int] = []


class KernelScopeError(KernelSyntaxError):
    """Plain Python did something that only compiled code can do. The compiler catches it, and compiles that code."""


@contextlib.contextmanager
def refusing_host_indexing() -> Iterator[None]:
    watched_threads.append(threading.get_ident())
    try:
        yield
    finally:
        watched_threads.remove(threading.get_ident())


def refuse_if_watched() -> None:
    if threading.get_ident() in watched_threads:
        raise KernelScopeError("Python code that a kernel calls cannot index a tensor. Make it a func")
