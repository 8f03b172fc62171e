"""What a dataclass may declare when it is the type of a kernel's parameter, and what its `Final` members may hold."""

from __future__ import annotations

import enum
import inspect
import typing
from typing import Any

import numpy as np

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import hints
from lanewise.frontend.definitions import Definition
from lanewise.frontend.diagnostics import compile_time
from lanewise.frontend.values import describe
from lanewise.options import Options

PASSES_NUMBERS = "_lanewise_passes_numbers"  # `data_oriented` sets this class attribute to `not template_primitives`

_FINAL_TYPES = (bool, int, float, str)
_FINAL_VALUES = (*_FINAL_TYPES, np.bool_, np.integer, np.floating)


def is_data_oriented(cls: object) -> bool:
    return isinstance(cls, type) and hasattr(cls, PASSES_NUMBERS)


def check_dataclass(
    cls: Any, instance: object, path: str, kernel: Definition, options: Options, holders: tuple[type, ...] = ()
) -> None:
    """Check every member that `cls` declares, used or not. `holders` are the classes on the path to `instance`."""
    holders = (*holders, cls)
    for name in cls.__dataclass_fields__:
        annotation, member_path = hints.of_member(cls, name, kernel), f"{path}.{name}"
        if hints.is_final(annotation):
            _check_final_type(annotation, member_path, options)
            _check_frozen(holders, member_path)
        elif hints.is_container(annotation) or isinstance(annotation, hints.Unresolved):
            member = getattr(instance, name, None)
            inner = annotation if hints.is_container(annotation) else type(member)
            if hints.is_container(inner) and inner not in holders:
                check_dataclass(inner, member, member_path, kernel, options, holders)
        elif is_data_oriented(annotation):
            raise KernelSyntaxError(
                f"`{member_path}` is declared as {annotation.__name__}, but a dataclass cannot have a data_oriented "
                f"class as the type of a member. Declare the member as Template, or make {cls.__name__} data_oriented"
            )


def _check_frozen(holders: tuple[Any, ...], path: str) -> None:
    for cls in holders:
        if not (cls.__dataclass_params__.frozen or cls.__dataclass_params__.unsafe_hash):
            raise KernelTypeError(
                f"`{path}` is Final, so every dataclass on the way to it must be frozen, and {cls.__name__} is not. "
                "Declare it with `frozen=True` or `unsafe_hash=True`"
            )


def _check_final_type(annotation: Any, path: str, options: Options) -> None:
    (inner,) = typing.get_args(annotation) or (None,)
    if inner is float:
        refuse_templated_floats(0.0, path, options)
    elif not (inner in _FINAL_TYPES or isinstance(inner, enum.EnumType | hints.Unresolved)):
        written = "a bare Final" if inner is None else f"Final[{describe(inner)}]"
        advice = "Mark its members instead" if hints.is_container(inner) else "Use one of those, or drop the Final"
        raise KernelTypeError(
            f"`{path}` is declared as {written}, but Final takes only bool, int, float, str or an enum. {advice}"
        )


def check_final_value(value: object, path: str, options: Options) -> None:
    if isinstance(value, enum.Enum):
        if extra := _more_than_a_constant(value):
            raise KernelTypeError(
                f"`{path}` is Final, so its enum must be plain, but {type(value).__name__} has {extra}. "
                "Give that a member of its own, or drop the Final"
            )
    elif not isinstance(value, _FINAL_VALUES):
        raise KernelTypeError(
            f"`{path}` is Final, so it must be a bool, an int, a float, a str or a member of an enum, not {value!r}"
        )
    refuse_templated_floats(value, path, options)


def _more_than_a_constant(member: enum.Enum) -> str:
    """What the member of an enum has besides a name and a scalar value, if anything."""
    if not isinstance(member.value, _FINAL_VALUES):
        return f"the value {member.value!r}, which is not a number or a string"
    own_classes = [cls for cls in type(member).__mro__ if cls.__module__ not in ("builtins", "enum")]
    attributes = [item for owner in (member, *own_classes) for item in vars(owner).items()]
    for name, attribute in attributes:
        if name.startswith("_") and name.endswith("_"):  # the enum module's own, unless it is the user's operator
            is_extra = name.startswith("__") and inspect.isfunction(attribute) and attribute.__module__ != "enum"
        else:
            is_extra = name not in type(member).__members__
        if is_extra:
            return f"the attribute `{name}`"
    return ""


def refuse_templated_floats(value: object, path: str, options: Options) -> None:
    """`value` gets a variant of its own."""
    if options.raise_on_templated_floats and _holds_float(value):
        raise compile_time(ValueError)(
            f"`{path}` would compile the kernel again for each float, which `raise_on_templated_floats` forbids. "
            "Declare it as a plain `float`"
        )


def _holds_float(value: object) -> bool:
    return any(map(_holds_float, value)) if isinstance(value, tuple) else isinstance(value, float | np.floating)
