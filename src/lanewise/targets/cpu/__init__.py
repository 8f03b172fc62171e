"""The CPU target: iterations in SIMD lanes, and chunks of them on threads."""

from lanewise.targets.cpu.compiler import compile_kernel, inspect_kernel
from lanewise.targets.cpu.support import set_thread_limit

__all__ = ["compile_kernel", "inspect_kernel", "set_thread_limit"]
