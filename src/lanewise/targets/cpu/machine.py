"""All that the CPU target knows about particular processors."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm

CACHE_LINE = 64

_X86_V3 = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt"
# What `cpu_model` accepts: an architecture, a processor and its features.
MODELS = {
    "x86-64-v2": ("x86_64", "x86-64-v2", ""),
    "x86-64-v3": ("x86_64", "x86-64-v3", _X86_V3),
    "x86-64-v4": ("x86_64", "x86-64-v4", f"{_X86_V3},+avx512f,+avx512bw,+avx512dq,+avx512vl"),
    "aarch64": ("aarch64", "generic", "+neon"),
}


@dataclass(frozen=True)
class Machine:
    triple: str
    processor: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}," in f"{self.features},"

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0].replace("arm64", "aarch64")

    @property
    def has_mask_registers(self) -> bool:
        return self.has("avx512bw") and self.has("avx512vl")

    @property
    def vector_bytes(self) -> int:
        return 64 if self.has_mask_registers else 32 if self.has("avx2") else 16

    @property
    def native_lanes(self) -> int:
        """The 32-bit lanes of one register."""
        return self.vector_bytes // 4

    @property
    def converts_f16(self) -> bool:
        return self.architecture != "x86_64" or self.has("f16c")

    def can_mask_memory(self, nbytes: int) -> bool:
        """Whether one instruction loads or stores only some lanes of this size."""
        return self.has_mask_registers or (self.has("avx2") and nbytes >= 4)

    def can_gather(self, nbytes: int) -> bool:
        """AVX2's gathers are no quicker than a load for each lane, and on some processors far slower."""
        return self.has_mask_registers and nbytes >= 4

    @property
    def spin_hint(self) -> str:
        """An instruction for a loop that waits."""
        hints = {"x86_64": "call void @llvm.x86.sse2.pause()", "aarch64": "call void @llvm.aarch64.hint(i32 1)"}
        return hints.get(self.architecture, "")

    @property
    def ticks_per_microsecond(self) -> int:
        """Roughly, of `llvm.readcyclecounter`."""
        return 3000 if self.architecture == "x86_64" else 50

    def can_run_here(self) -> bool:
        host = machine_for(None)
        needed = (feature[1:] for feature in self.features.split(",") if feature.startswith("+"))
        return self.architecture == host.architecture and all(map(host.has, needed))


@cache
def machine_for(model: str | None) -> Machine:
    """This computer, or one of MODELS under the same operating system."""
    triple = llvm.get_process_triple()
    if model is None:
        return Machine(triple, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    if model not in MODELS:
        raise ValueError(f"cpu_model must be None or one of {', '.join(MODELS)}, not {model!r}")
    architecture, processor, features = MODELS[model]
    return Machine(f"{architecture}-{triple.partition('-')[2]}", processor, features)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
