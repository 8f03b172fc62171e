"""Turns numbers, types and lanewise's own small objects into what JSON can hold, and back.

Each list starts with a tag. Nothing but names in lanewise, NumPy and a few built-in modules can be spelled, so decoding
imports and runs none of the user's code.
"""

from __future__ import annotations

import dataclasses
import enum
import importlib
import operator
import sys
from types import BuiltinMethodType, MethodType, ModuleType, NoneType
from typing import Any

import numpy as np

from lanewise.ir import ops
from lanewise.ir.nodes import OpKind
from lanewise.types.base import Type, interned
from lanewise.types.resolution import DeferredType
from lanewise.types.scalars import Scalar

_PACKAGES = ("_operator", "builtins", "lanewise", "math", "numpy", "operator")
_PLAIN = (NoneType, bool, int, float, str)
_OP_NAMES = {kind: name for name, kind in vars(ops).items() if isinstance(kind, OpKind)}


class NotPortableError(Exception):
    """Another process could not find this object, or tell whether its own is the same."""


class Codec:
    def encode(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if type(value) in (tuple, list):
            return [type(value).__name__, *map(self.encode, value)]
        if (name := _name_of(value)) is not None:
            return ["name", *name]
        if (recipe := _recipe_for(value)) is not None:
            return ["made", *map(self.encode, recipe)]
        return self.encode_other(value)

    def encode_other(self, value: Any) -> Any:
        raise NotPortableError(type(value).__name__)

    def decode(self, data: Any) -> Any:
        match data:
            case ["tuple", *items]:
                return tuple(map(self.decode, items))
            case ["list", *items]:
                return list(map(self.decode, items))
            case ["name", module, name] if _is_nameable(module):
                return _look_up(sys.modules.get(module) or importlib.import_module(module), name)
            case ["made", function, *arguments]:
                return self.decode(function)(*map(self.decode, arguments))
            case list():
                raise NotPortableError(data[0])
        return data


def _is_nameable(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in _PACKAGES


def _look_up(module: ModuleType | None, name: str) -> Any:
    return operator.attrgetter(name)(module) if name else module


def _name_of(value: Any) -> tuple[str, str] | None:
    """The module that holds `value`, and its name there."""
    if isinstance(value, Scalar):
        module, name = type(value).__module__, value.name
    elif isinstance(value, Type):
        return None
    elif isinstance(value, OpKind):
        module, name = ops.__name__, _OP_NAMES.get(value, "")
    elif isinstance(value, DeferredType):
        module, name = "lanewise.math", value.name
    elif isinstance(value, ModuleType):
        module, name = value.__name__, ""
    elif isinstance(value, enum.Enum):
        module, name = type(value).__module__, f"{type(value).__qualname__}.{value.name}"
    elif value is Ellipsis:
        module, name = "builtins", "Ellipsis"
    elif isinstance(value, np.ufunc):
        module, name = "numpy", value.__name__
    elif callable(value):
        module, name = getattr(value, "__module__", ""), getattr(value, "__qualname__", "")
    else:
        return None
    try:
        return (module, name) if _is_nameable(module) and _look_up(sys.modules.get(module), name) is value else None
    except AttributeError:
        return None


def _recipe_for(value: Any) -> tuple[Any, ...] | None:
    """A function and the arguments with which it makes the equal of `value`."""
    cls = type(value)
    if isinstance(value, Type) and value.interned_as:
        return interned, *value.interned_as
    if cls in (range, slice):
        return cls, value.start, value.stop, value.step
    if isinstance(value, np.number | np.bool_) and type(value.item()) in _PLAIN:
        return cls, value.item()
    if isinstance(value, np.dtype) and value == np.dtype(value.str):
        return np.dtype, value.str
    if cls in (MethodType, BuiltinMethodType) and getattr(value.__self__, value.__name__, None) == value:
        return getattr, value.__self__, value.__name__
    if not cls.__module__.startswith("lanewise."):
        return None
    if isinstance(value, tuple):
        return cls, *value
    if (declared := vars(cls).get("__dataclass_params__")) and declared.frozen and declared.eq:
        return cls, *(getattr(value, field.name) for field in dataclasses.fields(cls))
    return None
