"""The options of `lw.init`."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class CpuOptions:
    """What the CPU target needs to know to compile a kernel."""

    fast_math: bool = True  # lets float reductions in serial loops be reordered
    cpu_lanes: int | None = None  # iterations that run together; None lets the compiler choose for each loop
    cpu_model: str | None = None  # an LLVM processor name; None is this machine
    verify_ir: bool = False  # check the IR after every pass


@dataclass(frozen=True)
class CacheOptions:
    offline_cache: bool = True
    offline_cache_file_path: str | None = None  # None is the user's cache directory
    offline_cache_max_size_of_files: int = 256 << 20  # bytes


@dataclass(frozen=True)
class Options(CpuOptions):
    """All that `lw.init` decides, apart from the target and the default dtypes."""

    debug: bool = False  # checks `assert`, reports integer overflow, and implies `check_out_of_bound`
    check_out_of_bound: bool = True
    random_seed: int = 0
    raise_on_templated_floats: bool = False  # refuses a float as a Template argument or a Final member
    cpu_max_num_threads: int | None = None  # None is one for each core that the process may use
