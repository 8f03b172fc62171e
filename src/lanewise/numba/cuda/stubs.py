"""Declares the functions that mean something only in a kernel."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from lanewise.errors import KernelSyntaxError
from lanewise.frontend.overloads import lowers

Function = Callable[..., Any]


def kernel_scope(lowering: Function) -> Function:
    """A function whose call in a kernel is `lowering(tracer, ...)`, and which host code cannot call."""

    @functools.wraps(lowering)
    def stub(*args: Any, **kwargs: Any) -> Any:
        raise KernelSyntaxError(f"`{lowering.__name__}` can be called only in a kernel")

    lowers(stub)(lowering)
    return stub
