"""Memory that each thread has to itself."""

from __future__ import annotations

import numpy as np

from lanewise.errors import KernelTypeError
from lanewise.frontend import host
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Item, Local, LocalArray, Reference, View, is_sequence
from lanewise.ir import ops
from lanewise.ir.memory import MemRef
from lanewise.ir.nodes import Op
from lanewise.numba.cuda.stubs import kernel_scope
from lanewise.types.arrays import Block, Member, array_type
from lanewise.types.resolution import resolve_scalar

MAX_BYTES = 1 << 17  # it lives on the stack


@kernel_scope
def array(tracer: Tracer, shape: Item, dtype: Item) -> View:
    """An array of a constant shape, whose contents start undefined."""
    given = host.elements(tracer, shape) if is_sequence(shape) else [shape]
    extents = tuple(host.pin_integer(tracer, extent, "an extent of a local array") for extent in given)
    spelling = host.pin(tracer, dtype)
    element = resolve_scalar(np.dtype(spelling) if spelling is float or spelling is int else spelling)
    memory = MemRef.local(element, extents)
    if min(extents, default=0) < 1 or memory.size * element.nbytes > MAX_BYTES:
        raise KernelTypeError(
            f"a local array needs positive extents and at most {MAX_BYTES} bytes, but this is {extents} of {element}"
        )
    alloca = Op(ops.ALLOCA, (), (memory,), location=tracer.builder.location)
    tracer.frame.hoisted.ops.append(alloca)
    strides = (None,) * len(extents)
    block = Block(extents, strides, element.nbytes, (Member((), 0),), True, False, False, True, "C")
    typed = array_type(element, (0,) * len(extents), (block,), is_field=False, writable=True)
    variable = Reference(alloca.result, (), Local("a local array", tracer.parallel_loop, is_array=True))
    return View(LocalArray(variable, typed, tracer.frame), (None,) * len(extents))
