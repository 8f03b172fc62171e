import errno
import os
import random
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import platformdirs
import pytest

from lanewise.cache import store as store_module
from lanewise.cache.store import Entry, Store, digest
from lanewise.options import CacheOptions

GROUP, NAME = digest("group"), digest("name")
ENTRY = Entry({"numbers": [1, -0.0, "\n"]}, (b"code\n", b"", b"\0more"))


def open_store(directory, limit=1 << 30):
    store = Store(CacheOptions(True, str(directory), limit))
    assert store.is_usable
    return store


@pytest.fixture
def store(tmp_path):
    store = open_store(tmp_path)
    store.put(GROUP, NAME, ENTRY)
    return store


def test_an_entry_comes_back(store):
    assert store.get(GROUP, NAME) == ENTRY
    assert store.names(GROUP) == [NAME]
    assert store.get(GROUP, digest("other")) is None
    assert store.names(digest("other")) == []


def test_any_damage_is_a_miss(store):
    path = Path(store.directory, GROUP, NAME)
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [*flipped, *(whole[:length] for length in range(len(whole))), whole + b"\0"]:
        path.write_bytes(damaged)
        assert store.get(GROUP, NAME) is None
    store.put(GROUP, NAME, ENTRY)
    assert store.get(GROUP, NAME) == ENTRY


def test_one_entry_cannot_pass_for_another(store):
    Path(store.directory, GROUP, NAME).rename(Path(store.directory, GROUP, digest("other")))
    assert store.get(GROUP, digest("other")) is None


def test_only_the_user_has_access_whatever_the_umask(tmp_path):
    before = os.umask(0)
    try:
        store = open_store(tmp_path)
        store.put(GROUP, NAME, ENTRY)
    finally:
        os.umask(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o700, 0o600}


def test_an_entry_that_another_user_could_have_written_is_a_miss(store, monkeypatch):
    path = Path(store.directory, GROUP, NAME)
    path.chmod(0o620)
    assert store.get(GROUP, NAME) is None
    path.chmod(0o600)
    monkeypatch.setattr(store_module, "_USER", os.geteuid() + 1)
    assert store.get(GROUP, NAME) is None


@pytest.mark.parametrize("fault", ["writable", "link"])
def test_a_directory_that_others_could_write_to_is_not_used(fault, store, tmp_path, caplog):
    directory = Path(store.directory)
    if fault == "writable":
        directory.chmod(0o777)
    else:
        directory.symlink_to(directory.rename(tmp_path / "elsewhere"))
    assert not Store(CacheOptions(True, str(tmp_path))).is_usable
    assert "other users could write" in caplog.text


def test_the_default_is_the_users_cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_dir", lambda name, appauthor: str(tmp_path / name))
    assert Path(Store(CacheOptions()).directory).parent == tmp_path / "lanewise"


def test_a_user_without_a_home_has_no_cache(monkeypatch):
    def fail(name, appauthor):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(platformdirs, "user_cache_dir", fail)
    store_module.choose(CacheOptions())
    assert store_module.active() is None


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC, errno.EACCES])
@pytest.mark.parametrize("call", ["makedirs", "replace", "utime", "remove"])
def test_a_failing_disk_raises_nothing_and_keeps_what_it_has(call, code, store, monkeypatch):
    def fail(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, call, fail)
    store.put(GROUP, digest("other"), ENTRY)
    store.mark_used(GROUP, NAME)
    assert store.get(GROUP, NAME) == ENTRY
    assert not [file for file in store.files() if file.path.endswith(".tmp")]


def test_the_size_is_bounded_and_what_is_in_use_stays(tmp_path):
    limit, rng = 400_000, random.Random(1)
    open_store(tmp_path).put(GROUP, NAME, ENTRY)
    for number in range(150):
        store = open_store(tmp_path, limit)  # as if each were written by a process of its own
        store.put(digest(number), NAME, Entry(None, (bytes(rng.randrange(20_000)),)))
        os.utime(Path(store.directory, digest(number), NAME), (number, number))
        store.mark_used(GROUP, NAME)
        assert sum(file.size for file in store.files()) <= limit
    assert sum(file.size for file in store.files()) > limit / 2
    assert store.get(GROUP, NAME) == ENTRY and store.get(digest(149), NAME) and not store.get(digest(0), NAME)
    assert len(os.listdir(store.directory)) == len(store.files()) + 1  # the ledger, and no empty group


def test_clear_removes_drafts_and_nothing_of_the_users(store, tmp_path):
    Path(store.directory, GROUP, f"{NAME}.{'0' * 16}.tmp").write_bytes(b"half")
    others = [tmp_path / NAME, Path(store.directory, "notes.txt")]
    for path in others:
        path.write_text("mine")
    assert store.names(GROUP) == [NAME]
    assert store.clear() == 0
    assert store.files() == [] and all(path.exists() for path in others)
    store.put(GROUP, NAME, ENTRY)
    assert store.get(GROUP, NAME) == ENTRY


WRITER = """
import itertools, sys
from lanewise.cache.store import Entry, Store
from lanewise.options import CacheOptions

store = Store(CacheOptions(True, sys.argv[1]))
for count in itertools.count():
    store.put(*sys.argv[2:], Entry(count, (bytes([count % 256]) * 1_000_000,)))
    if count == 0:
        print(flush=True)
"""


def test_readers_see_whole_entries_while_writers_race_and_are_killed(tmp_path):
    store, command = open_store(tmp_path), [sys.executable, "-c", WRITER, str(tmp_path), GROUP, NAME]

    def check():
        count, (blob,) = store.get(GROUP, NAME)
        assert blob == bytes([count % 256]) * 1_000_000

    with subprocess.Popen(command, stdout=-1) as first, subprocess.Popen(command, stdout=-1) as second:
        try:
            assert first.stdout.readline() and second.stdout.readline()
            for _ in range(40):
                # A stopped writer leaves the files as one would that was killed at this point.
                first.send_signal(signal.SIGSTOP)
                check()
                first.send_signal(signal.SIGCONT)
                time.sleep(0.001)
        finally:
            first.kill()
            second.kill()
    check()
    assert store.names(GROUP) == [NAME]
