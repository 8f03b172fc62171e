"""Turns whatever goes wrong in a trace into one exception that quotes the user's source.

The front end raises plain messages. The function being traced adds the location, and the kernel adds the text for it.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from lanewise.errors import (
    CompilationError,
    InternalError,
    KernelAttributeError,
    KernelIndexError,
    KernelNameError,
    KernelSyntaxError,
    KernelTypeError,
    Location,
)

_LOCATION = "_lanewise_location"
_OUR_CLASSES: dict[type[Exception], type[CompilationError]] = {
    AttributeError: KernelAttributeError,
    IndexError: KernelIndexError,
    NameError: KernelNameError,
    TypeError: KernelTypeError,
}


class ConstantIndexError(KernelSyntaxError, KernelIndexError):
    """A static index that lies outside a vector, a matrix or a list."""


def blame(error: Exception, location: Location | None) -> None:
    """Give `error` a location, unless it has a closer one."""
    if vars(error).get(_LOCATION) is None:
        vars(error)[_LOCATION] = location


def add_caller(error: Exception, site: Location | None) -> None:
    if (location := vars(error).get(_LOCATION)) is not None:
        vars(error)[_LOCATION] = location.called_from(site)


def explained(error: Exception) -> Exception:
    """What the user sees in place of `error`."""
    location = vars(error).get(_LOCATION)
    if location is None:
        return error
    location = _without_repeats(location)
    if isinstance(error, CompilationError):
        result = type(error)(location.explain(str(error)))
        result.__cause__ = error.__cause__
    else:
        result = InternalError(location.explain(f"a bug in lanewise was met while compiling this line: {error!r}"))
        result.__cause__ = error
    return result


def in_one_line(error: Exception) -> str:
    location = vars(error).get(_LOCATION)
    here = next(location.chain(), location) if location else None
    return f"{f'{here.file}:{here.line}: ' if here else ''}{' '.join(str(error).split())}"


def _without_repeats(location: Location) -> Location:
    """Each call site once, however deep a recursion went."""
    caller = None
    for site in reversed(dict.fromkeys(call._replace(caller=None) for call in location.chain())):
        caller = site._replace(caller=caller)
    return caller or location


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append about a misspelt name, or nothing. What is known may be qualified, as `self.dt` is."""
    import difflib  # only a mistake pays for the import

    by_last_part = {spelling.rpartition(".")[2]: spelling for spelling in reversed(list(known))}
    close = difflib.get_close_matches(name, by_last_part, 1, cutoff=0.75)
    return f". Did you mean `{by_last_part[close[0]]}`?" if close else ""


def warn(text: str, category: type[Warning], location: Location, global_names: dict[str, Any]) -> None:
    """Warn as if the user's line had, so that Python's filters treat it as theirs."""
    registry = global_names.setdefault("__warningregistry__", {})
    warnings.warn_explicit(text, category, location.file, location.line, global_names.get("__name__"), registry)


def on_host(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run Python code for the user. What it raises is their error, and keeps its class."""
    try:
        return function(*args, **kwargs)
    except CompilationError:
        raise
    except Exception as error:
        # The frames that matter are those of the user's own functions, if there are any.
        frames = error.__traceback__.tb_next if error.__traceback__ else None
        is_users = frames is not None and frames.tb_frame.f_globals["__name__"].partition(".")[0] != "lanewise"
        text = f"{type(error).__name__}: {error}" if is_users or isinstance(error, KeyError) else str(error)
        kind: Any = type(error)
        raise compile_time(kind)(text) from (error.with_traceback(frames) if is_users else None)


@functools.cache
def compile_time(kind: type[Exception]) -> type[CompilationError]:
    """The class of errors of this kind that are found while compiling."""
    if kind in _OUR_CLASSES:
        return _OUR_CLASSES[kind]
    if kind.__module__.partition(".")[0] not in ("builtins", "lanewise") or issubclass(kind, UnicodeError | OSError):
        return CompilationError  # its constructor may want more than a message
    return type(
        kind.__name__, (CompilationError, kind), {"__module__": "lanewise.errors", "__str__": Exception.__str__}
    )
