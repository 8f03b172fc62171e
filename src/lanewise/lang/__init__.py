"""Names that programs written for Quadrants import from here."""

from lanewise.lang import exception

__all__ = ["exception"]
