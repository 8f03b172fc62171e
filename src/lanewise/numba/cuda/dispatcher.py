"""`cuda.jit`, and the objects that launch its kernels."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any

from lanewise import types
from lanewise.extending.overloading import JIT_HINTS
from lanewise.frontend.definitions import HostOnly, as_func, mark_as_func
from lanewise.frontend.kernels import TracedKernel, trace_kernel
from lanewise.frontend.record import History
from lanewise.numba.cuda.geometry import geometry
from lanewise.numba.cuda.tracing import GEOMETRY, CudaDefinition, trace_grid
from lanewise.runtime import session
from lanewise.runtime.kernel import BoundKernel, Kernel
from lanewise.types import Signature

_FORALL_THREADS = 256
_MAX_CONFIGURATIONS = 1024


class _GridKernel(Kernel):
    """Its first argument is a `Geometry`."""

    def __init__(self, definition: CudaDefinition) -> None:
        self._define(definition, GEOMETRY)

    def _selectors(self) -> list[bool]:
        return [True] * len(self._defaults)

    def _in_order(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        return args[0], *super()._in_order(args[1:], kwargs)[1:]

    def _trace(self, arguments: dict[str, Any], history: History) -> TracedKernel:
        options = session.current().options
        if self._definition.debug:
            options = dataclasses.replace(options, debug=True, check_out_of_bound=True)
        return trace_kernel(self._definition, arguments, options, history, trace_grid)


class Dispatcher(HostOnly):
    """A kernel, which is launched as `kernel[grid, block](...)`. Another kernel can call it as a device function."""

    def __init__(self, definition: CudaDefinition) -> None:
        functools.update_wrapper(self, definition.function)
        mark_as_func(self, definition)
        self.py_func = definition.function
        self._definition = definition
        self._configured: dict[Any, BoundKernel] = {}

    def __repr__(self) -> str:
        return f"<cuda kernel {self.py_func.__qualname__}>"

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        name = self.py_func.__name__
        raise ValueError(
            f"a kernel needs a grid. Launch it as `{name}[blocks, threads](...)` or `{name}.forall(n)(...)`"
        )

    @functools.cached_property
    def _kernel(self) -> _GridKernel:
        for parameter in self._definition.signature.parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"a kernel cannot take `{parameter}`. Pass a tuple")
        return _GridKernel(self._definition)

    @property
    def variant_count(self) -> int:
        """How many times this kernel has been compiled since `init`."""
        return int(self._kernel.variant_count)

    def __getitem__(self, configuration: Any) -> BoundKernel:
        """`[grid, block]`, perhaps followed by a stream and a number of bytes of shared memory."""
        try:
            return self._configured[configuration]
        except KeyError:
            if len(self._configured) >= _MAX_CONFIGURATIONS:
                self._configured.clear()
            return self._configured.setdefault(configuration, self._configure(configuration))
        except TypeError:  # it holds a list
            return self._configure(configuration)

    def _configure(self, configuration: Any) -> BoundKernel:
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise ValueError("a launch takes `[grid, block]`, and then perhaps a stream and the bytes of shared memory")
        return BoundKernel(self._kernel, geometry(*configuration[:2]))

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Callable[..., None]:
        """A launch along x of at least `ntasks` threads, in blocks of `tpb`."""
        if operator.index(ntasks) < 0:
            raise ValueError(f"the number of tasks must not be negative, but it is {ntasks}")
        threads = tpb or _FORALL_THREADS
        return self[-(-ntasks // threads), threads] if ntasks else lambda *args, **kwargs: None


def jit(func_or_sig: Any = None, device: bool = False, debug: Any = None, fastmath: Any = False, **hints: Any) -> Any:
    """Declare a kernel, or with `device=True` a function that only kernels can call.

    It is compiled for the types of its arguments, unless a signature such as `void(float32[:], int64)` gives them.
    """
    if unknown := [name for name in hints if name not in JIT_HINTS]:
        raise TypeError(f"`cuda.jit` does not support the option `{unknown[0]}`")
    is_signature = isinstance(func_or_sig, Signature | str | tuple | list)
    declared = _signature(func_or_sig) if is_signature else None

    def decorate(function: Callable[..., Any]) -> Any:
        definition = CudaDefinition(function, declared, bool(fastmath), bool(debug))
        return as_func(definition) if device else Dispatcher(definition)

    return decorate if func_or_sig is None or is_signature else decorate(func_or_sig)


def _signature(given: Any) -> Signature:
    if isinstance(given, list):
        if len(given) != 1:
            raise TypeError("`cuda.jit` takes one signature. Leave them out, and it compiles for whatever it is given")
        (given,) = given
    if isinstance(given, str):
        # Numba's short names count bytes and ours count bits, so neither kind is accepted.
        names = {name: getattr(types, name) for name in types.__all__ if not name[1:].isdigit()}
        try:
            given = eval(given, {"__builtins__": {}}, names)
        except (NameError, SyntaxError) as error:
            raise TypeError(f"cannot read the signature {given!r}: {error}. Spell types like `float32[:]`") from None
    if isinstance(given, Signature):
        return given
    return Signature(None, given if isinstance(given, tuple) else (given,))
