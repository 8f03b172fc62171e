"""Annotations for parameters that are not plain values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from lanewise.errors import KernelTypeError
from lanewise.types.arrays import Array
from lanewise.types.base import Type, ValueType
from lanewise.types.matrices import MatrixPattern, MatrixType
from lanewise.types.resolution import resolve
from lanewise.types.scalars import Scalar


class Template:
    """Marks a parameter whose argument is known while compiling, or that a func takes by reference."""


def is_template(annotation: object) -> bool:
    return annotation is Template or isinstance(annotation, Template)


@dataclass(frozen=True, repr=False)
class NDArray:
    """Marks a parameter that takes an ndarray, a NumPy array or a torch tensor. What is None is left open.

    `ndim` does not count the axes of the element, which are the last `element_dim` axes of a NumPy array.
    """

    dtype: Any = None
    ndim: int | None = None
    element_dim: int | None = None

    def __post_init__(self) -> None:
        if self.ndim is not None and (not isinstance(self.ndim, int) or self.ndim < 0):
            raise KernelTypeError(f"ndim must be a number of axes, not {self.ndim!r}")
        if self.element_dim not in (None, 0, 1, 2):
            raise KernelTypeError(f"element_dim must be 0, 1 or 2, not {self.element_dim!r}")
        element = self.element
        if isinstance(element, MatrixType | MatrixPattern) and self.element_dim not in (None, len(element.shape)):
            raise KernelTypeError(f"element_dim={self.element_dim} contradicts the dtype {element}")

    def __class_getitem__(cls, arguments: Any) -> NDArray:
        return cls(*arguments) if isinstance(arguments, tuple) else cls(arguments)

    def __repr__(self) -> str:
        return f"ndarray({', '.join(f'{key}={given}' for key, given in vars(self).items() if given is not None)})"

    @property
    def element(self) -> ValueType | MatrixPattern | None:
        """The dtype under the current defaults, for an annotation may be written before `init`."""
        if self.dtype is None or isinstance(self.dtype, MatrixPattern):
            return self.dtype
        return resolve(self.dtype)

    @property
    def element_axes(self) -> int:
        element = self.element
        return len(element.shape) if isinstance(element, MatrixType | MatrixPattern) else self.element_dim or 0

    def check(self, array: Array, name: str) -> None:
        """Raise unless `array` is a fit argument for the parameter called `name`."""
        if not self._accepts_element(array.element):
            raise TypeError(f"{name} is declared as {self}, but its elements are {array.element}")
        if self.ndim not in (None, array.ndim):
            raise ValueError(f"{name} is declared as {self}, but it has ndim={array.ndim}")

    def _accepts_element(self, actual: ValueType) -> bool:
        wanted = self.element
        if self.element_dim not in (None, actual.numpy.ndim):
            return False
        if isinstance(wanted, MatrixPattern):
            return wanted.matches(actual)
        if isinstance(wanted, Scalar) and isinstance(actual, MatrixType) and self.element_dim:
            return wanted is actual.dtype
        return wanted is None or wanted is actual


@dataclass(frozen=True, repr=False, eq=False)
class ArrayPattern(NDArray, Type):
    """Spelled as in `f32[:, ::1]`. It is equal to the array types with this dtype, ndim and layout."""

    layout: str = "A"

    @staticmethod
    def from_slices(dtype: Scalar, index: Any) -> ArrayPattern:
        axes = index if isinstance(index, tuple) else (index,)
        whole, unit = slice(None), slice(None, None, 1)
        rest = [whole] * (len(axes) - 1)
        for layout, spelling in ("C", [*rest, unit]), ("F", [unit, *rest]), ("A", [whole, *rest]):
            if list(axes) == spelling:
                return ArrayPattern(dtype, len(axes), layout=layout)
        raise KernelTypeError(f"an array type has `:` for each axis, with `::1` first or last, as in {dtype}[:, ::1]")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Array | ArrayPattern):
            return NotImplemented
        return self.key == (other.dtype, other.ndim, other.layout)

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def key(self) -> tuple[Any, ...]:
        return self.dtype, self.ndim, self.layout

    def check(self, array: Array, name: str) -> None:
        super().check(array, name)
        if self.layout not in ("A", array.layout):
            raise ValueError(f"{name} is declared as {self}, but its layout is {array.layout}")
