"""Objects that enter a kernel from the host: arguments, the members of containers, and vectors and structs."""

from __future__ import annotations

import enum
import reprlib
from typing import Any

import numpy as np

from lanewise.errors import ArgumentTypeError, KernelTypeError
from lanewise.frontend import conversions, hints, host, paths
from lanewise.frontend.diagnostics import on_host
from lanewise.frontend.paths import Known
from lanewise.frontend.record import Record, packs_exactly
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Host, Item, MatrixValue, Members, StructValue, is_number, number_of, unwrap
from lanewise.ir.nodes import Value
from lanewise.tensors import Matrix, Struct
from lanewise.tensors.binding import is_tensor
from lanewise.tensors.values import members_of
from lanewise.types import Integer, MatrixType, NDArray, Scalar, StructType, Template, ValueType, u1
from lanewise.types.promotion import counting
from lanewise.types.resolution import as_value_type

PASSES_NUMBERS = "_lanewise_passes_numbers"  # the class attribute that `template_primitives=False` sets


def receive(tracer: Tracer, given: Host, annotation: Any) -> Item:
    """A kernel's argument, or a member of a dataclass, as its annotation says."""
    value, name = given.value, f"`{given.path}`"
    if (wanted := as_value_type(annotation)) is not None:
        return _pass_value(tracer.record, given, wanted)
    if isinstance(annotation, NDArray) or hints.is_tensor_class(annotation):
        if not is_tensor(value) and (isinstance(annotation, NDArray) or value is not None):
            raise ArgumentTypeError(f"{name} is declared as a tensor, but it is {_kind(value)}")
        given.declared = annotation if isinstance(annotation, NDArray) else None
        if isinstance(value, np.ndarray):
            given.declared = given.declared or NDArray()
    elif hints.is_container(annotation):
        if not isinstance(value, annotation):
            raise ArgumentTypeError(f"{name} is declared as {annotation.__name__}, but it is {_kind(value)}")
        tracer.record.require_class(given)
        given.members = Members.PASSED if given.members is Members.PASSED else Members.DECLARED
    elif isinstance(annotation, hints.Unresolved) and is_number(value):
        raise KernelTypeError(f"{name}: {annotation.reason}. Define that name at the top of its module")
    elif (annotation is Template or hints.is_final(annotation)) and _is_plain_number(value):
        return host.pin(tracer, given)  # the user asks for a variant for each value
    return adopt(tracer, given)


def _is_plain_number(value: object) -> bool:
    return is_number(value) and not isinstance(value, enum.Enum)


def _kind(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def _pass_value(record: Record, given: Host, wanted: ValueType) -> Item:
    """A value that travels in the launch table. Packing it there is what checks its numbers at later launches."""
    name = f"`{given.path}`"
    if isinstance(wanted, Scalar):
        _check_number(given.value, wanted, name, wanted)
        if wanted is u1 or isinstance(
            given.value, np.bool_
        ):  # packing would take anything for the one, and not the other
            return record.scalar(paths.call(_check_number, given.path, *map(Known, (wanted, name, wanted))), wanted)
        return record.scalar(given.path, wanted)
    for number, leaf in zip(_flatten(wanted, given.value, name), wanted.leaves, strict=True):
        _check_number(number, leaf, name, wanted)
    numbers = paths.call(_flatten, Known(wanted), given.path, Known(name))
    return _assemble(wanted, [record.scalar(numbers.item(index), leaf) for index, leaf in enumerate(wanted.leaves)])


def _check_number(value: Any, dtype: Scalar, name: str, declared: ValueType) -> Any:
    number = value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else value
    if not is_number(number):
        raise ArgumentTypeError(f"{name} is declared as {declared}, but it is given {_kind(value)}")
    number = number_of(number)
    if isinstance(dtype, Integer) and isinstance(number, float):
        raise ArgumentTypeError(
            f"{name} is declared as {declared}, but it is given the float {number}. Convert it with int()"
        )
    if dtype is not u1 and not packs_exactly(number, dtype):
        raise NumberRangeError(f"{name} is declared as {declared}, which cannot hold {number}. Declare a wider dtype")
    return number


class NumberRangeError(ArgumentTypeError, OverflowError):
    """A number does not fit its parameter."""


def _flatten(wanted: ValueType, value: Any, name: str) -> list[Any]:
    """What `value` has for each leaf of the type, not yet converted."""
    if isinstance(wanted, StructType):
        members = members_of(value) if isinstance(value, Struct | dict) else {}
        if members.keys() == wanted.members.keys():
            return [number for key, kind in wanted.members.items() for number in _flatten(kind, members[key], name)]
    elif not isinstance(wanted, MatrixType):
        return [value]
    elif (cells := np.asarray(value, dtype=object)).shape == wanted.shape:
        return list(cells.ravel().tolist())
    raise ArgumentTypeError(f"{name} holds {reprlib.repr(value)} where a {wanted} is declared")


def _assemble(wanted: ValueType, scalars: list[Value]) -> Item:
    """A value made of the first of `scalars`, which are removed."""
    if isinstance(wanted, StructType):
        return StructValue(wanted, {name: _assemble(member, scalars) for name, member in wanted.members.items()})
    entries = [scalars.pop(0) for _ in wanted.leaves]
    return MatrixValue(wanted.shape, wanted.dtype, entries) if isinstance(wanted, MatrixType) else entries[0]


def member(tracer: Tracer, owner: Item, name: str) -> Item:
    """An attribute of a static object. Like the guard, a trace reads each one once."""
    if not isinstance(owner, Host):
        return adopt(tracer, host.attribute(tracer, owner, name))
    key = owner.path, owner.members, name
    if key not in tracer.reads:
        tracer.reads[key] = _read_member(tracer, owner, name)
    return tracer.reads[key]


def _read_member(tracer: Tracer, owner: Host, name: str) -> Item:
    found = host.attribute(tracer, owner, name)
    cls = type(owner.value)
    if getattr(cls, PASSES_NUMBERS, False):
        found.members = Members.PASSED
    annotation = hints.of_member(cls, name)
    if annotation is not None and (found.members is not Members.BAKED or isinstance(annotation, NDArray)):
        tracer.record.require_class(owner)
        return on_host(receive, tracer, found, annotation)
    if found.members is Members.DECLARED:
        found.members = Members.BAKED
    if found.members is Members.PASSED and _is_plain_number(found.value):
        dtype = counting(host.dtype_of(tracer, found))
        return _pass_value(tracer.record, found, dtype)
    return adopt(tracer, found)


def adopt(tracer: Tracer, item: Item) -> Item:
    """A host vector, matrix or struct as a value of the kernel language. Anything else stands for itself."""
    value = unwrap(item)
    if not isinstance(value, Matrix | Struct):
        return item
    declared = host.pin(tracer, host.apply(tracer, _declared_type, item))
    if isinstance(value, Struct):
        given = host.apply(tracer, members_of, item)
        names = host.pin(tracer, host.elements(tracer, given))
        members = {name: adopt(tracer, host.subscript(tracer, given, name)) for name in names}
        return conversions.convert(tracer, members, declared) if declared else conversions.make_struct(tracer, members)
    matrix = conversions.as_matrix(tracer, host.apply(tracer, Matrix.to_list, item))
    return matrix if declared in (None, matrix.type) else conversions.convert(tracer, matrix, declared)


def _declared_type(value: Matrix | Struct) -> Any:
    return object.__getattribute__(value, "declared_type")  # even if a struct has a member of that name
