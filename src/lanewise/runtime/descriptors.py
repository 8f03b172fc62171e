"""Lets an object of ours be called as a method as cheaply as a function can."""

from __future__ import annotations

import ctypes
from typing import TypeVar, cast

T = TypeVar("T", bound=type)

_BASETYPE, _METHOD_DESCRIPTOR = 1 << 10, 1 << 17  # Py_TPFLAGS_...


class _Spec(ctypes.Structure):
    """PyType_Spec, which is part of CPython's stable ABI."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("basicsize", ctypes.c_int),
        ("itemsize", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("slots", ctypes.POINTER(ctypes.c_void_p)),
    )


_new_type = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.POINTER(_Spec), ctypes.py_object)(
    ("PyType_FromSpecWithBases", ctypes.pythonapi)
)


def method_descriptor(cls: T) -> T:
    """Promise that `x.__get__(owner)(...)` means `x(owner, ...)`, so that `owner.x(...)` makes no bound object.

    A class statement cannot set that flag, so the result is a subclass that adds nothing else.
    """
    no_slots = (ctypes.c_void_p * 2)()
    name = f"{cls.__module__}.{cls.__name__}".encode()
    return cast(T, _new_type(_Spec(name, 0, 0, _BASETYPE | _METHOD_DESCRIPTOR, no_slots), (cls,)))
