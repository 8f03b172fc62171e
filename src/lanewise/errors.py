"""The exceptions that users see, and the source locations that they quote."""

from __future__ import annotations

import linecache
from collections.abc import Iterator
from typing import NamedTuple


class Location(NamedTuple):
    """A span on one line of source, with the call that led there. Columns count UTF-8 bytes, as in `ast`."""

    file: str
    line: int
    column: int
    end_column: int | None  # None when the span runs to the end of the line
    function: str
    in_library: bool = False  # lanewise's own kernel code, which messages skip
    caller: Location | None = None

    def called_from(self, site: Location | None) -> Location:
        """This location with `site` added at the outer end of its chain of calls."""
        return self._replace(caller=self.caller.called_from(site) if self.caller else site)

    def chain(self) -> Iterator[Location]:
        """The user's part of the chain of calls, innermost first."""
        if not self.in_library:
            yield self
        if self.caller:
            yield from self.caller.chain()

    def explain(self, message: str) -> str:
        """`message` with the file, the line, the underlined source and the chain of calls."""
        here, *callers = list(self.chain()) or [self]
        lines = [f"{here.file}:{here.line}, in {here.function}: {message}", *here._underlined()]
        for call in callers:
            lines += [f"  called from {call.file}:{call.line}, in {call.function}", *call._underlined()]
        return "\n".join(lines)

    def _underlined(self) -> list[str]:
        source = linecache.getline(self.file, self.line).rstrip().encode()
        if not source:
            return []
        before = source[: self.column].decode(errors="replace").lstrip().expandtabs()
        span = source[self.column : self.end_column].decode(errors="replace")
        return [f"    {source.decode().lstrip().expandtabs()}", f"    {' ' * len(before)}{'^' * max(len(span), 1)}"]


class CompilationError(Exception):
    """A kernel cannot be compiled."""


class KernelSyntaxError(CompilationError, SyntaxError):
    """A construct that kernels do not allow."""


class KernelNameError(CompilationError, NameError):
    """A name that is undefined or out of scope."""


class KernelTypeError(CompilationError, TypeError):
    """A bad operand, shape or literal."""


class KernelIndexError(CompilationError, IndexError):
    """Indexing that is wrong whatever the data."""


class KernelAttributeError(CompilationError, AttributeError):
    """A member that does not exist."""


class InternalError(CompilationError):
    """A bug in lanewise."""


class KernelRuntimeError(RuntimeError):
    """An allocation or a launch failed."""


class KernelAssertionError(KernelRuntimeError, AssertionError):
    """An `assert` failed."""


class OutOfBoundsError(KernelAssertionError, IndexError):
    """An index was out of range, in a kernel or on the host."""


class ArgumentTypeError(KernelRuntimeError, TypeError):
    """A kernel was given an argument of the wrong kind."""
