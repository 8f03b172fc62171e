"""Data models, which say what the values of a new type are made of. Inside the compiler such a value is a struct."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lanewise.errors import KernelTypeError
from lanewise.types.base import Type, ValueType
from lanewise.types.resolution import resolve
from lanewise.types.structs import StructType

M = TypeVar("M", bound=Callable[..., "DataModel"])


class DataModel:
    def __init__(self, fe_type: Type, members: Iterable[tuple[str, Any]], be_type: ValueType | None = None) -> None:
        self.fe_type = fe_type
        self.members = tuple((name, resolve(member)) for name, member in members)
        self.be_type = be_type  # what a code generator sees, if that is not the struct itself


class StructModel(DataModel):
    """A value is made of named members."""

    def __init__(self, dmm: object, fe_type: Type, members: Iterable[tuple[str, Any]]) -> None:
        super().__init__(fe_type, members)


class PrimitiveModel(DataModel):
    """A value is held as one of the type `be_type`. Unless that is a struct, it is a member called `value`."""

    def __init__(self, dmm: object, fe_type: Type, be_type: Any) -> None:
        held = resolve(be_type)
        super().__init__(fe_type, held.members.items() if isinstance(held, StructType) else [("value", held)], held)


class ModelledType(StructType):
    """The struct that stands for a new type."""

    is_opaque = True

    def __init__(self, model: DataModel) -> None:
        if not model.members:
            raise KernelTypeError(f"the data model of {model.fe_type} needs at least one member")
        super().__init__(model.members, model.fe_type.name)
        self.model = model

    @property
    def declared(self) -> Type:
        return self.model.fe_type

    def unbox(self, value: Any) -> Any:
        if registered_type(value) is not self:
            return value
        try:
            return {name: getattr(value, name) for name in self.members}
        except AttributeError as error:
            raise TypeError(f"a {self} is read from attributes that are named like its members, but {error}") from None


_models: dict[type, Callable[..., DataModel]] = {}
_structs: dict[Type, ModelledType] = {}


def register_model(*type_classes: type[Type]) -> Callable[[M], M]:
    """Give the decorated model to the types of these classes. It is made as `model(dmm, fe_type)`."""

    def decorate(model: M) -> M:
        _models.update(dict.fromkeys(type_classes, model))
        for stale in [known for known in _structs if isinstance(known, type_classes)]:
            del _structs[stale]
        return model

    return decorate


def modelled(fe_type: Type) -> ModelledType | None:
    """The struct for a type, if its class has a model."""
    if fe_type not in _structs:
        model = next((_models[cls] for cls in type(fe_type).__mro__ if cls in _models), None)
        if model is None:
            return None
        _structs.setdefault(fe_type, ModelledType(model(None, fe_type)))
    return _structs[fe_type]


@functools.singledispatch
def typeof_impl(value: Any, context: object) -> Type | None:
    """`@typeof_impl.register(cls)` decorates a function that gives the type of an instance of `cls`."""
    return None


def registered_type(value: object) -> ValueType | None:
    """The struct that a Python object becomes in a kernel, if `typeof_impl` knows its class."""
    if len(typeof_impl.registry) == 1 or (found := typeof_impl(value, None)) is None:
        return None
    if not isinstance(found, Type) or not isinstance(found.value_type, ModelledType):
        raise KernelTypeError(
            f"`typeof_impl` gives {found!r} for a {type(value).__name__}, which is not a type with a data model. "
            "Call `register_model` for its class"
        )
    return found.value_type
