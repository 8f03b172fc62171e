"""From the ways in which users spell a type to the type itself."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lanewise.errors import KernelTypeError
from lanewise.types.base import Type, ValueType
from lanewise.types.narrow import BY_NUMPY_NAME
from lanewise.types.scalars import SCALARS, Float, Integer, Scalar, f32, i32, u1

_BY_NUMPY = {scalar.numpy: scalar for scalar in SCALARS}


@dataclass
class Defaults:
    """What `float` and `int` mean."""

    fp: Float = f32
    ip: Integer = i32


defaults = Defaults()  # `init` and `reset` assign its members


class DeferredType:
    """Stands for a type that follows the defaults, as `float` does, even if it was imported before `init`."""

    def __init__(self, name: str, current: Callable[[], ValueType]) -> None:
        self.name = name
        self.current = current

    def __call__(self, /, *args: Any, **members: Any) -> Any:
        return self.current()(*args, **members)

    def __instancecheck__(self, value: object) -> bool:
        return self.current().__instancecheck__(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.current(), name)

    def __repr__(self) -> str:
        return self.name


def as_value_type(spelling: object) -> ValueType | None:
    """The type that `spelling` names under the current defaults, or None if it names none."""
    if isinstance(spelling, Type):
        return spelling.value_type
    if isinstance(spelling, DeferredType):
        return spelling.current()
    if spelling is float:
        return defaults.fp
    if spelling is int:
        return defaults.ip
    if spelling is bool:
        return u1
    if isinstance(spelling, np.dtype):
        return _BY_NUMPY.get(spelling) or BY_NUMPY_NAME.get(spelling.type.__name__)
    if isinstance(spelling, type) and spelling in np.sctypeDict.values():
        return as_value_type(np.dtype(spelling))
    return None


def resolve(spelling: object) -> ValueType:
    found = as_value_type(spelling)
    if found is None:
        raise KernelTypeError(
            f"expected a scalar, vector, matrix or struct type, such as f32, not {spelling!r}{_absent(spelling)}"
        )
    return found


def _absent(spelling: object) -> str:
    return ". There are no complex or 128-bit numbers" if re.search("complex|128|longdouble", str(spelling)) else ""


def resolve_scalar(spelling: object) -> Scalar:
    found = as_value_type(spelling)
    if not isinstance(found, Scalar):
        raise KernelTypeError(f"expected a scalar type, such as f32 or int, not {spelling!r}")
    return found
