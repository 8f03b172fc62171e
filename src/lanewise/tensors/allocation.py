"""Making fields and ndarrays."""

from __future__ import annotations

import enum
import operator
from collections.abc import Sequence
from typing import Any

from lanewise.errors import KernelSyntaxError
from lanewise.tensors.base import Tensor
from lanewise.tensors.kinds import tensor_class
from lanewise.tensors.placement import AXIS_NAMES, UnplacedField
from lanewise.tensors.storage import Layout, allocate, as_layout, as_origin, as_shape
from lanewise.types.base import ValueType
from lanewise.types.resolution import resolve

Shape = int | Sequence[int]


class Backend(enum.IntEnum):
    """What `tensor` makes."""

    FIELD = 0
    NDARRAY = 1


def field(
    dtype: Any,
    shape: Shape | None = None,
    order: str | None = None,
    name: str = "",
    offset: Shape | None = None,
    needs_grad: bool = False,
    *,
    layout: Layout | Sequence[int] | None = None,
) -> Any:
    """A zeroed tensor whose shape is known while compiling. Without a shape, it waits for `place`.

    `layout` is a `Layout`, or lists the axes from outermost to innermost in memory, as `order` does with letters
    such as "ji". `offset` is the lowest index on each axis.
    """
    _refuse_gradients(needs_grad)
    element = resolve(dtype)
    made: Any
    if shape is not None:
        axes = None if order is None else [AXIS_NAMES.find(letter) for letter in order]
        made = _new(element, shape, layout, is_field=True, axes=axes, offset=offset)
    elif order is None and offset is None and (layout is None or isinstance(layout, Layout)):
        made = UnplacedField(element, layout or Layout.AOS)
    else:
        raise KernelSyntaxError("a field without a shape gets its order and offset from `dense` and `place`")
    made.name = name
    return made


def ndarray(dtype: Any, shape: Shape, needs_grad: bool = False, *, layout: Layout | Sequence[int] | None = None) -> Any:
    """A zeroed tensor whose extents a kernel learns at launch. `layout` is as for `field`."""
    _refuse_gradients(needs_grad)
    return _new(resolve(dtype), shape, layout, is_field=False)


def tensor(dtype: Any, shape: Shape, *, backend: Backend = Backend.NDARRAY, **options: Any) -> Any:
    """A field or an ndarray, as `backend` says, with the options of either."""
    make = field if Backend(backend) is Backend.FIELD else ndarray
    return make(dtype, shape, **options)


def _new(
    element: ValueType,
    shape: Shape,
    layout: Layout | Sequence[int] | None,
    *,
    is_field: bool,
    axes: Sequence[int] | None = None,
    offset: Shape | None = None,
) -> Tensor:
    if layout is not None and not isinstance(layout, Layout):
        if axes is not None:
            raise ValueError("give the order of the axes with `order` or with `layout`, not both")
        axes = [operator.index(axis) for axis in layout]
    extents = as_shape(shape)
    order = as_layout(axes, len(extents))
    origin = as_origin(offset, len(extents))
    blocks = allocate(element, extents, order, layout if isinstance(layout, Layout) else Layout.AOS)
    return tensor_class(element, is_field)(element, blocks, origin, order)


def _refuse_gradients(needs_grad: bool) -> None:
    if needs_grad:
        raise NotImplementedError("lanewise has no automatic differentiation, so needs_grad must be False")
