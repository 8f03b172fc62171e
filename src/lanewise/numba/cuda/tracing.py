"""Traces a function as the body of a grid, with arguments that bring their own types."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from lanewise.errors import ArgumentTypeError, KernelSyntaxError, Location
from lanewise.frontend import bodies, containers, hints, host, paths
from lanewise.frontend.definitions import NUMBA_RULES, Definition
from lanewise.frontend.kernels import TracedKernel
from lanewise.frontend.paths import Path
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Host, Item, describe, is_number, number_of
from lanewise.ir import ops
from lanewise.ir.nodes import Function, Region, Value, constant
from lanewise.numba.cuda.device_arrays import DeviceNDArray
from lanewise.tensors import Tensor
from lanewise.tensors.binding import is_tensor
from lanewise.types import NDArray, Signature, Template, i32, i64, u64, void
from lanewise.types.models import registered_type
from lanewise.types.promotion import literal_type

GEOMETRY = "_lw_geometry"  # the parameter of a launch that comes before those of the function


class CudaDefinition(Definition):
    """A function under `cuda.jit`. Only a signature declares its types: Python's annotations mean nothing."""

    def __init__(self, function: Any, declared: Signature | None, fast_math: bool, debug: bool) -> None:
        super().__init__(function, NUMBA_RULES, fast_math, debug)
        self.annotations = {}
        if declared is not None:
            names = list(self.signature.parameters)
            if len(names) != len(declared.args):
                raise TypeError(f"`{self.name}` has {len(names)} parameters, but its signature {len(declared.args)}")
            self.annotations = dict(zip(names, declared.args, strict=True))
            if declared.return_type not in (None, void):
                self.annotations["return"] = declared.return_type


def trace_grid(tracer: Tracer, definition: Definition, arguments: dict[str, Any]) -> TracedKernel:
    bodies.rely_on(tracer, definition)
    hosts = {name: Host(value, paths.parameter(name)) for name, value in arguments.items()}
    extents = _extents(tracer, hosts.pop(GEOMETRY))
    items = {name: _receive(tracer, given, definition.annotations.get(name)) for name, given in hosts.items()}
    builder, body, node = tracer.builder, Region(), definition.source.node
    tracer.in_grid, tracer.parallel_loop, tracer.depth = True, body, 1
    with builder.inside(body):
        result = bodies.trace_in_place(tracer, definition, functools.partial(bodies.bind_parameters, tracer, items))
    builder.location = Location(definition.source.file, node.lineno, node.col_offset, None, definition.name)
    if result is not None:
        text = f"a kernel returns nothing, but this one returns {describe(result)}. Store it in an array"
        raise KernelSyntaxError(builder.location.explain(text))
    builder.emit(ops.GRID, extents, regions=(tracer.close(body),))
    return TracedKernel(Function(definition.name, tracer.close(builder.region)), tracer.record, None)


def _extents(tracer: Tracer, geometry: Host) -> list[Value]:
    baked = host.pin(tracer, Host(geometry.value.baked, geometry.path.attribute("baked")))
    extents = geometry.path.attribute("extents")
    return [
        constant(i32, 1) if baked >> position & 1 else tracer.record.scalar(extents.item(position), i32)
        for position in range(len(geometry.value.extents))
    ]


def _receive(tracer: Tracer, given: Host, declared: Any) -> Item:
    value = given.value
    if isinstance(value, DeviceNDArray):
        given = Host(value.memory, Path("{0}.memory", given.path, label=str(given.path)))
        tracer.record.require_class(Host(value, given.path.parts[0]))
    elif declared is None and not is_tensor(value):
        tracer.record.require_class(given)
    if declared is None and type(value) is tuple:
        tracer.record.require("{0} == {1}", paths.call(len, given.path), paths.Known(len(value)))
        return tuple(_receive(tracer, Host(part, given.path.item(index)), None) for index, part in enumerate(value))
    item = containers.receive(tracer, given, declared or _annotation_for(tracer, given))
    if isinstance(item, Host) and is_tensor(item.value):
        tracer.record.tensor(item)
    return item


def _annotation_for(tracer: Tracer, given: Host) -> Any:
    value = given.value
    if is_tensor(value):
        return Template if isinstance(value, Tensor) and value.kernel_type.is_field else NDArray()
    if isinstance(value, int) and value > i64.max:  # under the variant for an i64, it fails to be packed
        tracer.record.require("{0} > {1}", given.path, paths.Known(i64.max))
        return u64
    if is_number(value):
        return NUMBA_RULES.numerics.own_type(value, literal_type(number_of(value)))
    if isinstance(value, list | complex | np.complexfloating):
        raise ArgumentTypeError(f"a kernel cannot take `{given.path}`, which is a {type(value).__name__}. Use an array")
    if (registered := registered_type(value)) is not None:
        return registered
    return type(value) if hints.is_container(type(value)) else Template
