"""What loops run over, and how."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import bodies, host, loops
from lanewise.frontend.definitions import KERNEL_RULES, ArgumentMismatchError, Definition
from lanewise.frontend.overloads import MethodName, lowers
from lanewise.frontend.tracer import LoopConfig, Tracer
from lanewise.frontend.values import Item, IterationSpace, TensorValue, describe, is_scalar, unwrap
from lanewise.tensors import Vector
from lanewise.types import Template


def ndrange(*dimensions: Any, axes: Any = None) -> Iterator[Any]:
    """Every combination of indices, given a count or a (begin, end) pair for each axis.

    The last axis varies fastest, unless `axes` lists them from slowest to fastest.
    """
    ranges = [range(*ends) if isinstance(ends, Iterable) else range(ends) for ends in dimensions]
    order = list(range(len(ranges)) if axes is None else axes)
    for point in itertools.product(*(ranges[axis] for axis in order)):
        yield tuple(point[order.index(axis)] for axis in range(len(ranges)))


def grouped(x: Any) -> Iterator[Vector]:
    """The indices of a tensor or an `ndrange`, each as one vector."""
    return map(Vector, ndrange(*x.shape) if hasattr(x, "shape") else x)


def loop_config(
    *, serialize: bool = False, parallelize: int | None = None, block_dim: int | None = None, name: str | None = None
) -> None:
    """Run the next loop in order, or on at most `parallelize` threads. The CPU needs no `block_dim` or `name`."""
    raise KernelSyntaxError("`loop_config` can be called only in a kernel")


@lowers(range)
def _range(tracer: Tracer, *args: Item) -> Item:
    if not 1 <= len(args) <= 3:
        raise ArgumentMismatchError(f"`range` takes one, two or three arguments, not {len(args)}")
    if all(type(arg) is int for arg in args):
        return host.apply(tracer, range, *args)
    start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
    return IterationSpace([(start, stop)], step)


@lowers(ndrange)
def _ndrange(tracer: Tracer, *dimensions: Item, axes: Item = None) -> IterationSpace:
    bounds = []
    for dimension in dimensions:
        ends = [0, dimension] if is_scalar(dimension) else host.elements(tracer, dimension)
        if len(ends) != 2:
            raise KernelSyntaxError(
                f"an axis of `ndrange` is a count or a (begin, end) pair, not {describe(dimension)}"
            )
        bounds.append((ends[0], ends[1]))
    if unwrap(axes) is None:
        host.pin(tracer, axes)
        return IterationSpace(bounds, order=tuple(range(len(bounds))))
    order = tuple(host.pin_integer(tracer, axis, "an axis") for axis in host.elements(tracer, axes))
    if sorted(order) != list(range(len(bounds))):
        raise KernelSyntaxError(f"`axes` must list each of the {len(bounds)} axes once, but it is {order}")
    return IterationSpace(bounds, order=order)


@lowers(grouped)
def _grouped(tracer: Tracer, x: Item) -> IterationSpace:
    return dataclasses.replace(loops.iteration_space(tracer, x), grouped=True)


@lowers(loop_config)
def _loop_config(
    tracer: Tracer, *, serialize: Item = False, parallelize: Item = None, block_dim: Item = None, name: Item = None
) -> None:
    threads = host.pin(tracer, parallelize)
    if threads is not None and host.pin_integer(tracer, threads, "`parallelize`") < 1:
        raise KernelTypeError(f"`parallelize` must be at least 1, not {threads}")
    host.to_host(tracer, (block_dim, name))
    earlier = tracer.loop_config or LoopConfig()
    is_serial = earlier.serialize or host.truth(tracer, serialize) or threads == 1
    tracer.loop_config = LoopConfig(is_serial, earlier.max_threads if threads is None else int(threads))


def _fill(tensor: Template, value: Template) -> None:
    for index in grouped(tensor):
        tensor[index] = value  # type: ignore[index]


_FILL = Definition(_fill, KERNEL_RULES)


@lowers(MethodName("fill"), receiver=TensorValue)
def _fill_tensor(tracer: Tracer, tensor: TensorValue, val: Item) -> None:
    bodies.call(tracer, _FILL, (tensor, val), {})
