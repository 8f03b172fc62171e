"""The class decorators of the compound types."""

from __future__ import annotations

import sys
from typing import Any

from lanewise.errors import KernelSyntaxError
from lanewise.frontend.declarations import PASSES_NUMBERS
from lanewise.frontend.definitions import HostOnly
from lanewise.types import StructType
from lanewise.types.structs import struct_from_class


def data_oriented(cls: type | None = None, /, *, template_primitives: bool = True, stable_members: bool = False) -> Any:
    """Declare a class whose methods can be kernels and funcs, which read its attributes.

    Its numbers are static unless `template_primitives` is off. Every launch sees the attributes as they are then, so
    the promise of `stable_members` is not needed.
    """

    def decorate(decorated: type) -> type:
        setattr(decorated, PASSES_NUMBERS, not template_primitives)
        return decorated

    return decorate if cls is None else decorate(cls)


def dataclass(cls: type) -> StructType:
    """The struct type whose members are the annotations of a class, and whose methods are its funcs."""
    struct = struct_from_class(cls, sys._getframe(1).f_locals)
    for name, method in struct.methods.items():
        if isinstance(method, HostOnly):
            raise KernelSyntaxError(
                f"`{struct}.{name}` is a kernel, but a struct can have only funcs. "
                "Make it a func, or make the class data_oriented"
            )
    return struct
