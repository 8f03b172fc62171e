"""A directory of entries that many processes share. Whatever goes wrong with one, it is only a miss.

An entry is written under another name and then renamed, and it starts with a checksum, so nothing needs a lock.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import logging
import math
import os
import re
import stat
from collections.abc import Iterator
from typing import Any, BinaryIO, Literal, NamedTuple

from lanewise.options import CacheOptions

_CHECKSUM_BYTES = 32
_BLOCK_BYTES = 4096  # a file takes whole blocks of the disk
_LEDGER = "written"  # grows by a byte for each block that any process has written since the size was last measured
_TRIMS_PER_FILL = 8  # how often the size is measured, and how far below its limit the cache is then cut back
_OUR_NAMES = re.compile(r"[0-9a-f]{32}(\.[0-9a-f]{16}\.tmp)?")
_USER = os.geteuid() if hasattr(os, "geteuid") else None  # on Windows, access lists keep a user's cache private

logger = logging.getLogger("lanewise")


class Entry(NamedTuple):
    header: Any  # plain data, as JSON holds it
    blobs: tuple[bytes, ...] = ()


class File(NamedTuple):
    last_used: float
    size: int
    path: str


def digest(*parts: object) -> str:
    """A name for things whose `repr` tells them apart."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Store:
    """Entries in groups. The names of both are digests."""

    def __init__(self, options: CacheOptions) -> None:
        self.limit = options.offline_cache_max_size_of_files
        if (parent := options.offline_cache_file_path) is None:
            import platformdirs

            parent = platformdirs.user_cache_dir("lanewise", appauthor=False)
        self.directory = os.path.join(parent, f"user-{_USER or 0}")  # so that users can share the parent

    @functools.cached_property
    def is_usable(self) -> bool:
        """Entries hold code, so nobody else may be able to write here."""
        try:
            os.makedirs(self.directory, 0o700, exist_ok=True)
            if _is_private(os.lstat(self.directory)):
                return True
            logger.warning("the disk cache is off, because other users could write to %s", self.directory)
        except OSError as error:
            logger.debug("the disk cache is off: %s", error)
        return False

    def get(self, group: str, name: str) -> Entry | None:
        try:
            with open(os.path.join(self.directory, group, name), "rb") as file:
                if not _is_private(os.fstat(file.fileno())):
                    return None
                checksum, content = file.read(_CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        if checksum != _checksum(group, name, content):
            return None
        line, _, rest = content.partition(b"\n")
        header, lengths = json.loads(line)
        blobs = []
        for length in lengths:
            blobs.append(rest[:length])
            rest = rest[length:]
        return Entry(header, tuple(blobs))

    def mark_used(self, group: str, name: str) -> None:
        with contextlib.suppress(OSError):
            os.utime(os.path.join(self.directory, group, name))

    def put(self, group: str, name: str, entry: Entry) -> None:
        line = json.dumps([entry.header, list(map(len, entry.blobs))], separators=(",", ":"))
        content = b"".join([line.encode(), b"\n", *entry.blobs])
        path = os.path.join(self.directory, group, name)
        draft = f"{path}.{os.urandom(8).hex()}.tmp"
        is_due = False
        try:
            for directory in self.directory, os.path.dirname(path):  # another process may have cleared the cache
                os.makedirs(directory, 0o700, exist_ok=True)
            with _open_privately(os.path.join(self.directory, _LEDGER), "ab") as ledger:
                ledger.write(bytes(_on_disk(_CHECKSUM_BYTES + len(content)) // _BLOCK_BYTES))
                if is_due := ledger.tell() * _BLOCK_BYTES > self.limit / _TRIMS_PER_FILL:
                    ledger.truncate(0)
            with _open_privately(draft, "xb") as file:
                file.write(_checksum(group, name, content) + content)
            os.replace(draft, path)
        except OSError as error:
            logger.debug("cannot write to the disk cache: %s", error)
            _remove(draft)
        if is_due:
            self._trim()

    def names(self, group: str) -> list[str]:
        """Those of a group's entries, from the one that was used last."""
        files = sorted(_files_in(os.path.join(self.directory, group)), reverse=True)
        return [os.path.basename(file.path) for file in files if not file.path.endswith(".tmp")]

    def files(self) -> list[File]:
        """Every entry, and every draft that a killed process left."""
        return [file for group in _ours_in(self.directory) for file in _files_in(group.path)]

    def clear(self) -> int:
        """Remove every entry, and say how many could not be."""
        files = self.files()
        for file in files:
            _remove(file.path)
        return sum(os.path.exists(file.path) for file in files)

    def _trim(self) -> None:
        """Drop the entries that were used longest ago, until what is written before the next trim must fit."""
        files = sorted(self.files())
        excess = sum(file.size for file in files) - self.limit * (1 - 1 / _TRIMS_PER_FILL)
        for file in files:
            if excess <= 0:
                break
            _remove(file.path)
            excess -= file.size


def _open_privately(path: str, mode: Literal["ab", "xb"]) -> BinaryIO:
    return open(path, mode, opener=functools.partial(os.open, mode=0o600))


def _is_private(status: os.stat_result) -> bool:
    return _USER is None or (status.st_uid == _USER and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))


def _checksum(group: str, name: str, content: bytes) -> bytes:
    """It covers the names, so that one entry cannot pass for another."""
    return hashlib.sha256(f"{group}/{name}".encode() + content).digest()


def _on_disk(size: int) -> int:
    """With a block for the directory, which most entries have to themselves."""
    return (math.ceil(size / _BLOCK_BYTES) + 1) * _BLOCK_BYTES


def _ours_in(directory: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as found:
            return [item for item in found if _OUR_NAMES.fullmatch(item.name) and not item.is_symlink()]
    except OSError:
        return []


def _files_in(directory: str) -> Iterator[File]:
    for item in _ours_in(directory):
        with contextlib.suppress(OSError):  # another process has just removed it
            status = item.stat()
            yield File(status.st_mtime, _on_disk(status.st_size), item.path)


def _remove(path: str) -> None:
    """Remove a file, and its group if that leaves it empty."""
    with contextlib.suppress(OSError):
        os.remove(path)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(path))


_chosen: Store | None = None


def choose(options: CacheOptions) -> None:
    """Set the store of this process."""
    global _chosen
    try:
        _chosen = Store(options) if options.offline_cache else None
    except RuntimeError as error:  # the user has no home directory
        logger.debug("the disk cache is off: %s", error)
        _chosen = None


def active() -> Store | None:
    return _chosen if _chosen is not None and _chosen.is_usable else None
