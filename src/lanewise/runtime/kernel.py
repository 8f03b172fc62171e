"""Kernel objects: each finds or compiles the variant that fits its arguments, and launches it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

from lanewise.errors import CompilationError, InternalError, KernelNameError, KernelSyntaxError
from lanewise.frontend import paths
from lanewise.frontend.definitions import KERNEL_RULES, ArgumentMismatchError, Definition, HostOnly
from lanewise.frontend.kernels import Interface, TracedKernel, parameter_annotations, trace_kernel
from lanewise.frontend.record import History
from lanewise.runtime import session
from lanewise.runtime.descriptors import method_descriptor
from lanewise.runtime.launchers import MISSING, OWN_PREFIX, Launcher, launcher_factory
from lanewise.targets.compiling import compiling
from lanewise.targets.cpu import inspect_kernel
from lanewise.targets.executable import Executable
from lanewise.types.resolution import as_value_type

STAGES = ("ir", "llvm", "asm", "report")
_MAX_COMPILES_PER_LAUNCH = 3  # a number that changes at every read is baked once, and lifted after that
_MAX_LIKELY = 4096

_NO_FIT = object()


class _Variant(NamedTuple):
    launch: Launcher  # looks for another variant if its guard fails
    attempt: Launcher  # returns _NO_FIT if its guard fails


@method_descriptor
class Kernel(HostOnly):
    # As a slot, `__call__` belongs to each kernel: a launch goes straight to the variant that was used last.
    __slots__ = ("__call__",)
    __call__: Launcher

    def __init__(self, function: Callable[..., Any]) -> None:
        self._define(Definition(function, KERNEL_RULES))
        with contextlib.suppress(KernelNameError):  # a postponed annotation may name something defined further down
            parameter_annotations(self._definition)

    def _define(self, definition: Definition, *leading: str) -> None:
        """A launch takes the parameters in `leading` before those of the function."""
        functools.update_wrapper(self, definition.function)
        self._definition = definition
        parameters = definition.signature.parameters
        if reserved := [name for name in parameters if name.startswith(OWN_PREFIX)]:
            raise KernelSyntaxError(f"rename `{reserved[0]}`: a kernel's parameter cannot start with `{OWN_PREFIX}`")
        own = {name: MISSING if p.default is p.empty else p.default for name, p in parameters.items()}
        self._defaults = dict.fromkeys(leading, MISSING) | own
        self.forget()

    def _selectors(self) -> list[bool]:
        return [as_value_type(kind) is None for kind in parameter_annotations(self._definition).values()]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else BoundKernel(self, instance)

    def __repr__(self) -> str:
        return f"<kernel {self._definition.function.__qualname__}>"

    def __reduce__(self) -> str:
        return self._definition.function.__qualname__

    @property
    def variant_count(self) -> int:
        """How many times this kernel has been compiled since `init`."""
        return len(self._variants)

    def forget(self) -> None:
        self._variants: list[_Variant] = []
        self._likely: dict[tuple[int, ...], _Variant] = {}  # by the identities of the arguments that it last ran for
        self._is_selector: list[bool] = []  # for each parameter, whether its argument can decide the variant
        self._history = History()
        self.__call__ = self._first_launch

    def inspect(self, *args: Any, stage: str = "ir", **kwargs: Any) -> str:
        """What a launch with these arguments compiles to: "ir", "llvm", "asm", or a "report" on each loop."""
        if stage not in STAGES:
            raise ValueError(f"stage must be one of {', '.join(STAGES)}, not {stage!r}")
        with compiling():
            traced = self._trace(self._by_name(self._in_order(args, kwargs)), History(set(self._history.changing)))
            return inspect_kernel(traced.function, session.current().options, stage)

    def _in_order(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        return tuple((self._defaults | self._definition.bind(args, kwargs)).values())

    def _first_launch(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._launch_any(self._in_order(args, kwargs))

    def _launch_any(self, arguments: tuple[Any, ...]) -> Any:
        key = tuple(map(id, compress(arguments, self._is_selector)))
        if (likely := self._likely.get(key)) and likely.launch is not self.__call__:
            self.__call__ = likely.launch
            if (result := likely.attempt(*arguments)) is not _NO_FIT:
                return result
        tried = 0
        for _ in range(_MAX_COMPILES_PER_LAUNCH + 1):
            untried = self._variants[tried:]
            for variant in reversed(untried):
                self.__call__ = variant.launch
                if (result := variant.attempt(*arguments)) is not _NO_FIT:
                    if len(self._likely) >= _MAX_LIKELY:
                        self._likely.clear()
                    self._likely[key] = variant
                    return result
            tried += len(untried)
            with compiling():
                try:
                    if tried == len(self._variants):  # or else another thread has just compiled one
                        self._variants.append(self._compile(arguments))
                except (CompilationError, TypeError, ValueError) as error:  # the user's, so our frames are noise
                    raise error.with_traceback(None) from error.__cause__
        raise CompilationError(
            f"something that `{self._definition.name}` needs while compiling is different each time it is read, "
            "such as the result of a Python call or a property. Compute it before the launch and pass it"
        )

    def _by_name(self, arguments: tuple[Any, ...]) -> dict[str, Any]:
        by_name = dict(zip(self._defaults, arguments, strict=True))
        for name, value in by_name.items():
            if value is MISSING:
                raise ArgumentMismatchError(f"cannot call `{self._definition.name}`: missing the argument `{name}`")
        return by_name

    def _trace(self, arguments: dict[str, Any], history: History) -> TracedKernel:
        return trace_kernel(self._definition, arguments, session.current().options, history)

    def _compile(self, arguments: tuple[Any, ...]) -> _Variant:
        active = session.current()
        interface, executable = self._find_or_build(active, self._by_name(arguments))
        read = {part for words in interface.words for part in (words.path, *words.path.parts)}
        for name in self._defaults:
            if (parameter := paths.parameter(name)) not in read:
                interface.conditions.append(paths.Path("{0} is not {1}", parameter, paths.Known(MISSING)))
        self._is_selector = self._selectors()
        make = launcher_factory(self._defaults, interface, executable, active.seeds)
        active.compiled.add(self)
        return _Variant(make(self._launch_any), make(lambda arguments: _NO_FIT))

    def _find_or_build(self, active: session.Session, arguments: dict[str, Any]) -> tuple[Interface, Executable]:
        saved = active.saved_records(self._definition)
        if saved and (found := saved.find(arguments, self._history)) and (loaded := active.load(found[1])):
            return found[0], loaded
        traced = self._trace(arguments, self._history)
        try:
            executable = active.compile(traced.function)
        except CompilationError:
            raise
        except Exception as error:
            raise InternalError(f"a bug in lanewise was met while compiling {self!r}: {error!r}") from error
        interface = traced.interface
        if saved and executable.name:
            saved.add(traced.record, interface, executable.name)
        return interface, executable


class BoundKernel(functools.partial[Any], HostOnly):
    # A kernel with its first argument: the object of a method, or the geometry of a grid.
    __doc__ = property(lambda self: self.func.__doc__)

    def __getattr__(self, name: str) -> Any:
        if name not in ("__name__", "__qualname__", "variant_count"):
            raise AttributeError(f"a bound kernel has no attribute {name!r}")
        return getattr(self.func, name)

    def __eq__(self, other: object) -> bool:
        """As for a bound method, so that a list of callbacks can find one again."""
        return isinstance(other, BoundKernel) and self.func is other.func and self.args[0] is other.args[0]

    def __hash__(self) -> int:
        return hash((self.func, id(self.args[0])))

    def inspect(self, *args: Any, **kwargs: Any) -> str:
        assert isinstance(self.func, Kernel)
        return self.func.inspect(*self.args, *args, **kwargs)


def kernel(function: Callable[..., Any] | None = None, /, *, fastcache: bool = False) -> Any:
    """Declare a function that is compiled at its first call. Its outermost loops run in parallel.

    `fastcache` is a promise about what the kernel reads, which lanewise checks for itself and so does not need.
    """
    return Kernel if function is None else Kernel(function)
