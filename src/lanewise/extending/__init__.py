"""Adds functions, methods, attributes and types to the kernel language. The standard library is written with these."""

import importlib
from typing import TYPE_CHECKING, Any

from lanewise.errors import KernelTypeError as TypingError
from lanewise.extending.intrinsics import intrinsic, operation, signature
from lanewise.extending.overloading import (
    overload,
    overload_attribute,
    overload_classmethod,
    overload_method,
    register_jitable,
)
from lanewise.extending.typing import ForceLiteralArg, typeof
from lanewise.frontend.overloads import Decline, Operands
from lanewise.types import Conversion, Literal, Signature
from lanewise.types.models import PrimitiveModel, StructModel, register_model, typeof_impl

if TYPE_CHECKING:
    from lanewise.extending.lowering import (
        lower,
        lower_builtin,
        lower_cast,
        lowering_registry,
        make_attribute_wrapper,
        refresh_registries,
    )
    from lanewise.extending.templates import (
        AbstractTemplate,
        AttributeTemplate,
        ConcreteTemplate,
        type_callable,
        typing_registry,
    )

__all__ = [
    "AbstractTemplate",
    "AttributeTemplate",
    "ConcreteTemplate",
    "Conversion",
    "Decline",
    "ForceLiteralArg",
    "Literal",
    "Operands",
    "PrimitiveModel",
    "Signature",
    "StructModel",
    "TypingError",
    "intrinsic",
    "lower",
    "lower_builtin",
    "lower_cast",
    "lowering_registry",
    "make_attribute_wrapper",
    "operation",
    "overload",
    "overload_attribute",
    "overload_classmethod",
    "overload_method",
    "refresh_registries",
    "register_jitable",
    "register_model",
    "signature",
    "type_callable",
    "typeof",
    "typeof_impl",
    "typing_registry",
]


def __getattr__(name: str) -> Any:
    """The standard library does without the low-level part, so `import lanewise` does not load it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (importlib.import_module(f"{__name__}.{part}") for part in ("lowering", "templates"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))
