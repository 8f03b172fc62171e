"""The names through which threads work together. No target runs them yet, so each is a compile error."""

from __future__ import annotations

from lanewise.errors import KernelSyntaxError
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item
from lanewise.numba.cuda.stubs import Function, kernel_scope


def unsupported(name: str, what: str) -> Function:
    def refuse(tracer: Tracer, *args: Item, **kwargs: Item) -> None:
        raise KernelSyntaxError(
            f"`cuda.{name}` is not supported yet, because lanewise has no {what}. "
            "Let threads meet through `cuda.atomic`, or split the work into two launches"
        )

    refuse.__name__ = refuse.__qualname__ = name
    return kernel_scope(refuse)


syncthreads = unsupported("syncthreads", "barriers")
syncthreads_count = unsupported("syncthreads_count", "barriers")
syncthreads_and = unsupported("syncthreads_and", "barriers")
syncthreads_or = unsupported("syncthreads_or", "barriers")
threadfence = unsupported("threadfence", "memory fences")
threadfence_block = unsupported("threadfence_block", "memory fences")
threadfence_system = unsupported("threadfence_system", "memory fences")
syncwarp = unsupported("syncwarp", "warp operations")
activemask = unsupported("activemask", "warp operations")
all_sync = unsupported("all_sync", "warp operations")
any_sync = unsupported("any_sync", "warp operations")
ballot_sync = unsupported("ballot_sync", "warp operations")
shfl_sync = unsupported("shfl_sync", "warp operations")
shfl_up_sync = unsupported("shfl_up_sync", "warp operations")
shfl_down_sync = unsupported("shfl_down_sync", "warp operations")
shfl_xor_sync = unsupported("shfl_xor_sync", "warp operations")
