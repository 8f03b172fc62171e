"""Adds functions, methods and attributes to the kernel language. The standard library is written with these."""

from lanewise.extending.intrinsics import Signature, intrinsic, operation, signature
from lanewise.extending.overloading import overload, overload_attribute, overload_method, register_jitable
from lanewise.extending.typing import Literal
from lanewise.frontend.overloads import Decline, Operands

__all__ = [
    "Decline",
    "Literal",
    "Operands",
    "Signature",
    "intrinsic",
    "operation",
    "overload",
    "overload_attribute",
    "overload_method",
    "register_jitable",
    "signature",
]
