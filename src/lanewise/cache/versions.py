"""Identifies the compiler itself, so that an entry serves only the one that made it."""

from __future__ import annotations

import functools
import hashlib
import os
import sys

import numpy as np

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


def _hash_source() -> str:
    """By content, because a version number misses edits, and a file's time changes when it is installed again."""
    total = hashlib.sha256()
    for directory, inner, names in os.walk(_PACKAGE):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        for name in sorted(name for name in names if name.endswith((".py", ".pyc", ".ll"))):
            with open(os.path.join(directory, name), "rb", buffering=0) as file:
                total.update(name.encode() + b"\0" + file.read())
    return total.hexdigest()


# Taken on import, for the files may be replaced while a program runs.
_SOURCE = _hash_source()
COMPILER = _SOURCE, sys.version, np.__version__


@functools.cache
def is_one_version() -> bool:
    """Whether the modules that were imported late are those that `COMPILER` names."""
    return _hash_source() == _SOURCE
