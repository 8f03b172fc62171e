"""Evaluates annotations, which `from __future__ import annotations` leaves as text."""

from __future__ import annotations
import __future__

import dataclasses
import re
import sys
import typing
from collections import ChainMap
from collections.abc import Mapping
from types import FrameType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from lanewise.errors import KernelNameError
from lanewise.tensors import Tensor
from lanewise.types import MatrixPattern, NDArray, Template, Type
from lanewise.types.resolution import DeferredType

if TYPE_CHECKING:
    from lanewise.frontend.definitions import Definition

_ANNOTATION_PARTS = (Type, DeferredType, MatrixPattern, NDArray, type, ModuleType)


@dataclasses.dataclass(frozen=True)
class Unresolved:
    """The annotation of a dataclass member that names something which is no longer in sight."""

    text: str
    reason: str


def enclosing_names(function: FunctionType) -> dict[str, Any]:
    """The locals around a function that is being defined, as far as its postponed annotations may need them.

    Python keeps no closure for them. The rest is left out, so that no tensor is kept alive.
    """
    postponed = [text for text in function.__annotations__.values() if isinstance(text, str)]
    if not postponed and not function.__code__.co_flags & __future__.annotations.compiler_flag:
        return {}
    mentioned = set(re.findall(r"\w+", " ".join(postponed)))
    names: dict[str, Any] = {}
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_locals is not frame.f_globals and _encloses(frame, function):
            for name, value in frame.f_locals.items():
                if name in mentioned or isinstance(value, _ANNOTATION_PARTS):
                    names.setdefault(name, value)
        frame = frame.f_back
    return names


def _encloses(frame: FrameType, function: FunctionType) -> bool:
    inside = function.__code__.co_qualname.startswith(frame.f_code.co_qualname + ".")
    return inside and frame.f_globals is function.__globals__


def evaluate(annotation: Any, global_names: dict[str, Any], local_names: Mapping[str, Any]) -> Any:
    """The annotation as an object, in its one standard spelling."""
    while isinstance(annotation, str):
        try:
            annotation = eval(annotation, global_names, local_names)
        except (NameError, AttributeError) as error:
            raise KernelNameError(f"cannot evaluate the annotation `{annotation}`: {error}") from None
    if typing.get_origin(annotation) is tuple:
        annotation = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Final and isinstance(typing.get_args(annotation)[0], typing.ForwardRef):
        return typing.Final[evaluate(typing.get_args(annotation)[0].__forward_arg__, global_names, local_names)]
    if isinstance(annotation, tuple | list):
        return tuple(evaluate(item, global_names, local_names) for item in annotation)
    if isinstance(annotation, Template):
        return Template
    return NDArray() if annotation is NDArray else annotation


def of_member(cls: type, name: str, reader: Definition | None = None) -> Any:
    """The annotation of a member of a dataclass, or None if it has no such member.

    Python forgets the names around a local class. A function that reads the member and was defined beside it has them.
    """
    member = getattr(cls, "__dataclass_fields__", {}).get(name)
    if member is None:
        return None
    owner = next((base for base in cls.__mro__ if name in vars(base).get("__annotations__", ())), cls)
    module = sys.modules.get(owner.__module__)
    names = ChainMap(vars(module) if module else {}, vars(typing))
    if reader is not None and _is_defined_beside(owner, reader.function):
        names = names.new_child(reader.enclosing_names)
    try:
        return evaluate(member.type, {}, names)
    except KernelNameError as error:
        unresolved = Unresolved(str(member.type), str(error))
    return typing.Final[unresolved] if re.match(r"(\w+\.)?Final\[", unresolved.text) else unresolved


def _is_defined_beside(cls: type, function: FunctionType) -> bool:
    scope, marker, _ = cls.__qualname__.rpartition("<locals>.")
    return bool(marker) and cls.__module__ == function.__module__ and function.__qualname__.startswith(scope + marker)


def is_container(annotation: Any) -> bool:
    return isinstance(annotation, type) and dataclasses.is_dataclass(annotation)


def is_tensor_class(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Tensor)


def is_final(annotation: Any) -> bool:
    return annotation is typing.Final or typing.get_origin(annotation) is typing.Final
