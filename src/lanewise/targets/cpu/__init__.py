"""The CPU target: iterations in SIMD lanes, and chunks of them on threads."""

from lanewise.targets.cpu.executable import compile_kernel, inspect_kernel, load_kernel
from lanewise.targets.cpu.support import set_thread_limit
from lanewise.targets.cpu.toolchain import version

__all__ = ["compile_kernel", "inspect_kernel", "load_kernel", "set_thread_limit", "version"]
