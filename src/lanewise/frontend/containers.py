"""Objects that enter a kernel from the host: arguments, the members of containers, and vectors and structs."""

from __future__ import annotations

import enum
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.errors import ArgumentTypeError, KernelSyntaxError, KernelTypeError, Location
from lanewise.frontend import coercions, conversions, declarations, diagnostics, hints, host, paths
from lanewise.frontend.definitions import Definition, func_definition
from lanewise.frontend.diagnostics import on_host
from lanewise.frontend.paths import Known
from lanewise.frontend.record import Record, packs_exactly
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    RUN_TIME,
    Host,
    Item,
    MatrixValue,
    Members,
    Method,
    Reading,
    StructValue,
    is_number,
    leaves,
    number_of,
    scalars,
    unwrap,
)
from lanewise.ir.nodes import Value
from lanewise.tensors import Matrix, Struct, Tensor
from lanewise.tensors.binding import is_tensor
from lanewise.tensors.values import members_of
from lanewise.types import Integer, MatrixType, NDArray, Scalar, StructType, Template, ValueType, f64, u1
from lanewise.types.models import registered_type
from lanewise.types.promotion import counting
from lanewise.types.resolution import as_value_type


def receive_argument(tracer: Tracer, kernel: Definition, given: Host, annotation: Any) -> Item:
    value, name = given.value, str(given.path)
    if hints.is_container(annotation):
        _check(tracer, declarations.check_dataclass, annotation, given, name, kernel, tracer.options)
    elif annotation is Template:
        declarations.refuse_templated_floats(value, name, tracer.options)
        if hints.is_container(type(value)) and not (
            declarations.is_data_oriented(type(value)) or registered_type(value)
        ):
            _deprecate_template(tracer, kernel, name, type(value))
    return receive(tracer, given, annotation)


def _check(tracer: Tracer, check: Callable[..., None], *arguments: Item) -> None:
    """Run a check now, and in each process that replays the record, so that a warm start refuses what this would."""
    check(*map(unwrap, arguments))
    tracer.record.assume(paths.call(check, *map(host.path_of, arguments)), None)


def _deprecate_template(tracer: Tracer, kernel: Definition, name: str, cls: type) -> None:
    node = kernel.source.node
    location = Location(kernel.source.file, node.lineno, node.col_offset, None, kernel.name)
    if name == "self":
        text = f"{cls.__name__} is a plain dataclass, so it cannot have kernels. Decorate it with `data_oriented` too"
        raise KernelSyntaxError(location.explain(text))
    tracer.record.is_replayable = False  # so that every run warns
    text = f"passing a dataclass as a Template is deprecated. Declare `{name}` of `{kernel.name}` as {cls.__name__}"
    diagnostics.warn(text, DeprecationWarning, location, kernel.function.__globals__)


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
    elif hints.is_final(annotation):
        _check(tracer, declarations.check_final_value, given, str(given.path), tracer.options)
        tracer.record.require_value(given)
        return Host(value, given.path)  # however often it changes, it is never passed
    elif annotation is Template and _is_plain_number(value):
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
        # Packing would take any object for a u1, and for an integer no NumPy boolean or scalar of ml_dtypes.
        if wanted is u1 or (isinstance(given.value, np.generic) and not isinstance(given.value, np.number)):
            return record.scalar(paths.call(_check_number, given.path, *map(Known, (wanted, name, wanted))), wanted)
        return record.scalar(given.path, wanted)
    for number, leaf in zip(_flatten(wanted, given.value, name), wanted.leaves, strict=True):
        _check_number(number, leaf, name, wanted)
    numbers = paths.call(_flatten, Known(wanted), given.path, Known(name))
    return _assemble(wanted, [record.scalar(numbers.item(index), leaf) for index, leaf in enumerate(wanted.leaves)])


def _check_number(value: Any, dtype: Scalar, name: str, declared: ValueType) -> Any:
    if type(value) is bool:  # every launch checks a flag here
        return value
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
    if isinstance(wanted, MatrixType):
        cells = value.to_numpy() if isinstance(value, Matrix) else value
        if type(cells) is not np.ndarray:
            cells = np.asarray(cells, dtype=object)
        if cells.shape == wanted.shape:
            return list(cells.ravel().tolist())
    elif isinstance(wanted, StructType):
        value = wanted.unbox(value)
        members = members_of(value) if isinstance(value, (Struct, dict)) else {}
        if members.keys() == wanted.members.keys():
            return [number for key, kind in wanted.members.items() for number in _flatten(kind, members[key], name)]
    else:
        return [value]
    raise ArgumentTypeError(f"{name} holds {reprlib.repr(value)} where a {wanted} is declared")


def _assemble(wanted: ValueType, values: list[Value]) -> Item:
    """A value made of the first of `values`, which are removed."""
    if isinstance(wanted, StructType):
        return StructValue(wanted, {name: _assemble(member, values) for name, member in wanted.members.items()})
    entries = [values.pop(0) for _ in wanted.leaves]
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
    if getattr(cls, declarations.PASSES_NUMBERS, False):
        found.members = Members.PASSED
    if not isinstance(found.value, Tensor):  # the class decides whether the numbers in it are static
        tracer.record.require_class(owner)
    annotation = hints.of_member(cls, name, tracer.frame.definition)
    if annotation != hints.of_member(cls, name):
        tracer.record.is_replayable = False  # it relies on the locals around the class
    if annotation is not None and (found.members is not Members.BAKED or isinstance(annotation, NDArray)):
        tracer.record.require_class(owner)
        item = on_host(receive, tracer, found, annotation)
        return _passed(tracer, item, found, "Declare it as Final in a frozen dataclass")
    if found.members is Members.DECLARED:
        found.members = Members.BAKED
    if found.members is Members.PASSED and _is_plain_number(found.value):
        item = on_host(_pass_value, tracer.record, found, _dtype_that_holds(tracer, found))
        return _passed(tracer, item, found, "Hold it in an object without `template_primitives=False`")
    return adopt(tracer, found)


def _dtype_that_holds(tracer: Tracer, number: Host) -> Scalar:
    dtype = counting(host.dtype_of(tracer, number))
    if isinstance(dtype, Integer) or packs_exactly(number_of(number), dtype):
        return dtype
    tracer.record.require("not {0}", paths.call(packs_exactly, number.path, Known(dtype)))
    return f64


def _passed(tracer: Tracer, item: Item, origin: Host, remedy: str) -> Item:
    tracer.passed_members |= dict.fromkeys(scalars(item), (origin.path, remedy))
    return item


def not_static(tracer: Tracer, item: Item) -> KernelSyntaxError:
    """The error for `static(item)`. It names the member that `item` was computed from, if there is one."""
    pending, seen = scalars(item), set()
    while pending:
        if (value := pending.pop()) in tracer.passed_members:
            path, remedy = tracer.passed_members[value]
            return KernelSyntaxError(f"a static value is needed here, but `{path}` is passed at run time. {remedy}")
        if value.op is not None and value not in seen:
            seen.add(value)
            pending += value.op.operands
    return host.not_static(next(leaf for leaf in (item, *leaves(item)) if isinstance(leaf, RUN_TIME)))


def special_method(tracer: Tracer, owner: Item, name: str) -> Method | None:
    """The func that the class of a struct or of a host object has for an operator, if it has one."""
    if isinstance(owner, StructValue) and (definition := func_definition(owner.type.methods.get(name))):
        definition.take_receiver_by_reference()
        function = class_body_item(tracer, owner.type, name)
    elif isinstance(owner, Host) and func_definition(getattr(type(owner.value), name, None)):
        function = host.attribute(tracer, host.attribute(tracer, owner, "__class__"), name)
    else:
        return None
    return Method(host.pin(tracer, function), owner)


def class_body_item(tracer: Tracer, struct: StructType, name: str) -> Item:
    """A method or a constant of a struct type, which can be replaced like those of any class."""
    path = Known(struct).attribute("methods").item(name, label=f"{struct}.{name}")
    return host.read(tracer, struct.methods[name], path)


def adopt(tracer: Tracer, item: Item) -> Item:
    """A host vector, matrix or struct as a value of the kernel language. Anything else stands for itself."""
    value = unwrap(item)
    if type(value) is Reading:
        return host.pin(tracer, item)
    if not isinstance(value, Matrix | Struct):
        return item if registered_type(value) is None else coercions.from_host(tracer, item)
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
