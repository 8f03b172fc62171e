"""What a launch needs from a target."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

Results = bytearray


class Executable(Protocol):
    """A compiled kernel. To launch it, from any thread:

    if status := executable.entry(table, results):
        executable.recover(status, table, results)

    `table` is a new `bytes` that holds the launch table. `results` gets one word for each scalar that the kernel
    yields, laid out as in the table.
    """

    name: str | None  # under which the disk cache holds it
    entry: Callable[[bytes, Results], int]

    def recover(self, status: int, table: bytes, results: Results) -> None:
        """Raise the kernel's error, or finish a launch that `entry` declined to start."""
