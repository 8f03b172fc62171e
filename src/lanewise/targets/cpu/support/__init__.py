"""The native code that all kernels share: launches, reports to the host, the thread pool and private copies.

Threads, locks and exceptions all come from CPython's C API, so nothing here depends on the operating system.
"""

from __future__ import annotations

import ctypes
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from lanewise.targets.cpu.machine import Machine, available_cores, machine_for
from lanewise.targets.cpu.toolchain import Library, cached_object, link

ENTRY = "lw.entry"  # i32 (ptr table, ptr results). It returns 1, having done nothing, if arguments overlap.
REPORTER = "lw.reporter"  # the Python object that takes this module's reports

MAX_THREADS = 256
OVERLAP_GROUP = 32  # how many buffers `lw.overlaps` compares with another at once
COPY_HEADER_BYTES = 64  # before each private copy, to say whether it is in use

_SPIN_MICROSECONDS = 200  # how long an idle worker stays awake
_POLL_MICROSECONDS = 50_000  # how often the launching thread looks for Ctrl-C
_HANDOVER_SECONDS = 5e-5  # the helper waits this long for the GIL after each of its many calls into LLVM
_COPY_BYTES_PER_UPDATE = 32  # filling and merging more than this costs more than an atomic does
_MAX_COPY_BYTES = 1 << 30
_POOL_BYTES = 128 * (2 + MAX_THREADS)

_thread_limit = ctypes.c_int64()
_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def set_thread_limit(limit: int | None) -> None:
    """None means one thread for each core that this process may run on."""
    _thread_limit.value = min(limit or available_cores(), MAX_THREADS)


set_thread_limit(None)


@cache
def _read(name: str) -> str:
    return Path(__file__).with_name(f"{name}.ll").read_text()


def _definitions() -> str:
    return "".join(map(_read, ("builtins", "overlap", "launch", "pool", "copies")))


@cache
def _exports() -> dict[str, str]:
    """The header of each function that kernels may call."""
    return {name: header for header, name in re.findall(r"^define (\w+ @(lw\.\w+)\(.*\)) {$", _definitions(), re.M)}


def declarations() -> str:
    """What a kernel's module starts with."""
    return _read("shared") + "".join(f"declare {header}\n" for header in _exports().values())


def support_module(machine: Machine) -> str:
    return _read("shared") + Template(_definitions()).substitute(
        words_before_class=object.__basicsize__ // ctypes.sizeof(ctypes.c_void_p) - 1,
        pause=machine.spin_hint,
        pool_bytes=_POOL_BYTES,
        spin_ticks=_SPIN_MICROSECONDS * machine.ticks_per_microsecond,
        poll_ticks=_POLL_MICROSECONDS * machine.ticks_per_microsecond,
        header=COPY_HEADER_BYTES,
        bytes_per_update=_COPY_BYTES_PER_UPDATE,
        max_copy_bytes=_MAX_COPY_BYTES,
    )


@cache
def _library() -> Library:
    machine = machine_for(None)
    source = support_module(machine)
    python_api = re.findall(r"^declare \w+ @(Py\w+)", source, re.M)
    imports = {name: ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0 for name in python_api}
    imports["lw.thread_limit"] = ctypes.addressof(_thread_limit)
    imports["lw.ndarray"] = id(np.ndarray)
    library = link(
        cached_object(source, machine, optimise=False), imports, [*_exports(), "lw.pool", "lw.enter", "lw.recall"]
    )
    library.detach()  # workers may be running this code while the interpreter exits
    if hasattr(os, "register_at_fork"):  # a child has none of the workers
        os.register_at_fork(after_in_child=lambda: ctypes.memset(library["lw.pool"], 0, _POOL_BYTES))
    return library


@contextmanager
def loading() -> Iterator[None]:
    """The first time, LLVM compiles the support code on another thread while this one runs the passes."""
    with ExitStack() as stack:
        if not _library.cache_info().currsize:
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(_HANDOVER_SECONDS)
            helper = threading.Thread(target=_library)
            helper.start()
            stack.callback(helper.join)
        yield


def builtin(name: str, *bound: object) -> Callable[..., Any]:
    """One of the functions in `builtins.ll`. It holds on to `bound`, which is its `self`."""
    function: Callable[..., Any] = _new_builtin(_library()[f"lw.{name}"], bound, None)
    return function


def addresses() -> dict[str, int]:
    """Of the functions that kernels may call. They are compiled on first use."""
    return {name: _library()[name] for name in _exports()}
