"""Functions that act while a kernel compiles."""

from __future__ import annotations

from typing import Any

from lanewise.errors import CompilationError
from lanewise.frontend import containers, host
from lanewise.frontend.calls import static
from lanewise.frontend.overloads import lowers
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import RUN_TIME, Item, IterationSpace, describe, is_static, unwrap


def static_assert(cond: Any, msg: Any = None) -> None:
    """Stop compiling unless a static condition holds."""
    if not cond:
        raise CompilationError("a static assertion failed" + ("" if msg is None else f": {msg}"))


def static_print(*args: Any, **options: Any) -> None:
    """Print while compiling. A run-time value shows its type."""
    print(*args, **options)


@lowers(static)
def _static(tracer: Tracer, value: Item, *more: Item) -> Item:
    for item in value, *more:
        if isinstance(item, (*RUN_TIME, IterationSpace)) and not is_static(item):
            raise containers.not_static(tracer, item)
    return static(value, *more)


@lowers(static_assert)
def _static_assert(tracer: Tracer, cond: Item, msg: Item = None) -> None:
    if not host.truth(tracer, cond):
        static_assert(False, _shown(tracer, msg))


@lowers(static_print)
def _static_print(tracer: Tracer, *args: Item, **options: Item) -> None:
    tracer.record.is_replayable = False  # so that every run prints
    static_print(*(_shown(tracer, arg) for arg in args), **{key: _shown(tracer, x) for key, x in options.items()})


def _shown(tracer: Tracer, item: Item) -> Any:
    return unwrap(host.to_host(tracer, item)) if is_static(item) else f"<{describe(item)}>"
