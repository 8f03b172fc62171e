"""`init`, `reset` and `sync`, and the state that they govern."""

from __future__ import annotations

import dataclasses
import enum
import itertools
import logging
import os
import platform
import weakref
from collections.abc import Iterator
from typing import Any, Protocol

from lanewise.cache import store
from lanewise.errors import KernelRuntimeError
from lanewise.frontend.definitions import Definition
from lanewise.ir.nodes import Function
from lanewise.options import CacheOptions, Options
from lanewise.runtime.replay import SavedRecords
from lanewise.runtime.settings import read_cache_options, read_settings
from lanewise.targets import cpu as cpu_target
from lanewise.targets.executable import Executable
from lanewise.types.resolution import Defaults, defaults

_SEED_SPACING = 0x9E3779B97F4A7C15  # odd, so that each `random_seed` starts its count somewhere else

logger = logging.getLogger("lanewise")


class Arch(enum.Enum):
    """The targets that `init` knows by name."""

    x64 = enum.auto()
    arm64 = enum.auto()
    cuda = enum.auto()
    metal = enum.auto()
    vulkan = enum.auto()
    amdgpu = enum.auto()
    python = enum.auto()  # the interpreter of the IR


cpu = Arch.arm64 if platform.machine().lower() in ("arm64", "aarch64") else Arch.x64
gpu = [Arch.cuda, Arch.metal, Arch.vulkan, Arch.amdgpu]


class Compiled(Protocol):
    """Something that holds code which was compiled for the session."""

    def forget(self) -> None: ...


class Session:
    def __init__(self, arch: Arch = cpu, options: Options | None = None) -> None:
        self.arch = arch
        self.options = options or Options()
        self.compiled: weakref.WeakSet[Compiled] = weakref.WeakSet()
        # One for each launch of a kernel that draws random numbers.
        self.seeds: Iterator[int] = itertools.count(self.options.random_seed * _SEED_SPACING % (1 << 63))

    def compile(self, function: Function) -> Executable:
        if self.arch is Arch.python:
            from lanewise.targets import interpreted

            return interpreted.compile_kernel(function, self.options)
        return cpu_target.compile_kernel(function, self.options)

    def load(self, name: str) -> Executable | None:
        return cpu_target.load_kernel(name, self.options)

    def saved_records(self, kernel: Definition) -> SavedRecords | None:
        if self.arch is Arch.python or (disk := store.active()) is None:
            return None
        for_tracing = dataclasses.replace(self.options, random_seed=0, cpu_max_num_threads=None)
        return SavedRecords(disk, kernel, store.digest(cpu_target.version(), for_tracing))


_session: Session | None = None


def current() -> Session:
    if _session is None:
        reset()
    assert _session is not None
    return _session


def init(arch: Any = None, default_fp: Any = None, default_ip: Any = None, **options: Any) -> None:
    """Choose the target and the options. Every kernel is compiled again at its next launch.

    An option that is not given is read from the environment variable `LW_<NAME>` or `QD_<NAME>`.
    """
    given = {"default_fp": default_fp, "default_ip": default_ip, **options}
    settings = read_settings({name: value for name, value in given.items() if value is not None})
    logger.setLevel(settings.log_level)
    chosen = _choose_arch(os.environ.get("LW_ARCH") or os.environ.get("QD_ARCH") or arch, settings.enable_fallback)
    _start(Session(chosen, settings.options), settings.defaults, settings.cache)


def reset() -> None:
    """Drop all compiled code, and go back to the default options. Tensors live for as long as they are referred to."""
    _start(Session(), Defaults(), read_cache_options({}))


def sync() -> None:
    """Wait for every launch to finish. On the CPU, each has when it returns."""


def _start(session: Session, dtypes: Defaults, cache: CacheOptions) -> None:
    global _session
    ended, _session = _session, session
    for compiled in list(ended.compiled if ended else ()):
        compiled.forget()
    vars(defaults).update(dataclasses.asdict(dtypes))
    store.choose(cache)
    cpu_target.set_thread_limit(session.options.cpu_max_num_threads)


def _choose_arch(request: Any, may_fall_back: bool) -> Arch:
    if isinstance(request, str):
        request = {"cpu": cpu, "gpu": gpu, **Arch.__members__}.get(request, request)
    wanted = [cpu] if request is None else list(request) if isinstance(request, list | tuple) else [request]
    if not wanted or not all(isinstance(arch, Arch) for arch in wanted):
        raise ValueError(f"arch must be cpu, gpu or one of {', '.join(Arch.__members__)}, not {request!r}")
    if available := [arch for arch in wanted if arch in (cpu, Arch.python)]:
        return available[0]
    problem = f"lanewise cannot run on {' or '.join(arch.name for arch in wanted)} here"
    if not may_fall_back:
        raise KernelRuntimeError(f"{problem}. Use arch=cpu, or leave enable_fallback on")
    logger.warning("%s, so it runs on the CPU", problem)
    return cpu
