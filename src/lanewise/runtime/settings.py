"""Reads and checks the options of `init`, from its keywords and from the environment."""

from __future__ import annotations

import dataclasses
import logging
import numbers
import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from lanewise.options import CacheOptions, Options
from lanewise.types import Scalar, f32, f64, i32, i64
from lanewise.types.resolution import Defaults, as_value_type

TRACE, DEBUG, INFO, WARN, ERROR, CRITICAL = "trace", "debug", "info", "warn", "error", "critical"

_LOG_LEVELS = {
    TRACE: logging.DEBUG,
    DEBUG: logging.DEBUG,
    INFO: logging.INFO,
    WARN: logging.WARNING,
    ERROR: logging.ERROR,
    CRITICAL: logging.CRITICAL,
}
_FLAGS = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}
_LANE_COUNTS = (1, 2, 4, 8, 16, 32, 64)

# These tune another compiler's passes or memory pool, and cannot change a result.
_WITHOUT_EFFECT = (
    "advanced_optimization",
    "cfg_optimization",
    "device_memory_GB",
    "device_memory_fraction",
    "force_scalarize_matrix",
    "num_compile_threads",
)


class Settings(NamedTuple):
    options: Options
    cache: CacheOptions
    defaults: Defaults
    enable_fallback: bool
    log_level: int


def _flag(value: Any) -> bool:
    if (flag := _FLAGS.get(str(value).lower())) is None:
        raise ValueError("it must be true or false")
    return flag


def _integer(value: Any) -> int:
    if not isinstance(value, numbers.Integral) and not (isinstance(value, str) and value.lstrip("-").isdecimal()):
        raise ValueError("it must be an integer")
    return int(value)


def _positive(value: Any) -> int:
    if (count := _integer(value)) < 1:
        raise ValueError("it must be at least 1")
    return count


def _one_of(choices: dict[Any, Any], key: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        if key(value) not in choices:
            raise ValueError(f"it must be one of {', '.join(map(str, choices))}")
        return choices[key(value)]

    return parse


def _dtype(*choices: Scalar) -> Callable[[Any], Any]:
    def name(value: Any) -> str:
        return choices[0].name[0] + value if value in ("32", "64") else str(as_value_type(value) or value)

    return _one_of({dtype.name: dtype for dtype in choices}, name)


def _cpu_model(value: Any) -> Any:
    from lanewise.targets.cpu.machine import machine_for

    machine_for(value)
    return value


def _directory(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not (path := os.fsdecode(value)) or "\0" in path:
        raise ValueError("it must be the path of a directory")
    return os.path.abspath(os.path.expanduser(path))


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "check_out_of_bound": _flag,
    "cpu_lanes": _one_of({count: count for count in _LANE_COUNTS}, _integer),
    "cpu_max_num_threads": _positive,
    "cpu_model": _cpu_model,
    "debug": _flag,
    "default_fp": _dtype(f32, f64),
    "default_ip": _dtype(i32, i64),
    "enable_fallback": _flag,
    "fast_math": _flag,
    "log_level": _one_of(_LOG_LEVELS, str),
    "raise_on_templated_floats": _flag,
    "offline_cache": _flag,
    "offline_cache_file_path": _directory,
    "offline_cache_max_size_of_files": _positive,
    "random_seed": _integer,
    "verify_ir": _flag,
}


def read_settings(given: dict[str, Any]) -> Settings:
    known = [*_PARSERS, *_WITHOUT_EFFECT]
    for name in given:
        if name not in known:
            import difflib

            hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, known, 1))
            raise KeyError(f"`init` has no option {name}.{hint}")
    values = _read_values(_PARSERS, given)
    if values.get("debug"):
        values["check_out_of_bound"] = True
    options = Options(**{name: values[name] for name in _names(Options) if name in values})
    dtypes = Defaults(values.get("default_fp", f32), values.get("default_ip", i32))
    fallback, log_level = values.get("enable_fallback", True), values.get("log_level", logging.INFO)
    return Settings(options, read_cache_options(given), dtypes, fallback, log_level)


def read_cache_options(given: dict[str, Any]) -> CacheOptions:
    """The environment decides these even for a program that never calls `init`."""
    return CacheOptions(**_read_values(_names(CacheOptions), given))


def _names(options: type) -> list[str]:
    return [field.name for field in dataclasses.fields(options)]


def _read_values(names: Iterable[str], given: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for name in names:
        variables = [variable for prefix in ("LW_", "QD_") if os.environ.get(variable := prefix + name.upper())]
        if name not in given and not variables:
            continue
        origin, value = (name, given[name]) if name in given else (variables[0], os.environ[variables[0]])
        try:
            values[name] = _PARSERS[name](value)
        except ValueError as error:
            raise ValueError(f"{origin} cannot be {value!r}: {error}") from None
    return values
