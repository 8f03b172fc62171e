"""Computing with static values. Each step on a `Host` extends its path, so that a launch can take the step again."""

from __future__ import annotations

import builtins
import itertools
import operator
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from lanewise.errors import KernelNameError, KernelSyntaxError, KernelTypeError
from lanewise.frontend import hints, packed, paths, tables
from lanewise.frontend.diagnostics import compile_time, did_you_mean, on_host
from lanewise.frontend.paths import Known, Path
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import (
    RUN_TIME,
    Host,
    Item,
    IterationSpace,
    MatrixValue,
    Members,
    Method,
    StructValue,
    TensorValue,
    Text,
    describe,
    is_number,
    is_passed_tensor,
    is_sequence,
    number_of,
    unwrap,
)
from lanewise.tensors import Matrix, Vector
from lanewise.tensors.binding import is_tensor
from lanewise.types import Scalar, Type
from lanewise.types.promotion import fits, literal_type
from lanewise.types.resolution import as_value_type, defaults

_FIXED_MODULES = ("builtins", "math", "numpy", "operator")
_BUILTINS_THAT_LOOK_AROUND = (__import__, dir, eval, exec, globals, hash, id, input, locals, vars)


def is_fixed(module: str) -> bool:
    """Whether the names in a module are taken never to change, so that they need no guard."""
    return module in _FIXED_MODULES or module.partition(".")[0] == "lanewise"


def is_inert(value: Any) -> bool:
    """Whether computing with `value` gives the same in every process."""
    if isinstance(value, list | tuple):
        return all(map(is_inert, value))
    if isinstance(value, dict):
        return is_inert(list(value.items()))
    if isinstance(value, ModuleType):
        return is_fixed(value.__name__)
    if not callable(value):
        return is_fixed(type(value).__module__)
    if isinstance(value, Type | np.ufunc) or as_value_type(value) is not None:
        return True
    if not isinstance(owner := getattr(value, "__self__", None), ModuleType | None):
        return is_inert(owner)
    module = str(getattr(value, "__module__", "")).lstrip("_")
    return is_fixed(module) and module != "numpy" and value not in _BUILTINS_THAT_LOOK_AROUND  # NumPy reads files


def read(tracer: Tracer, value: Any, path: Path, changes: bool = False, members: Members = Members.BAKED) -> Host:
    if is_number(value):
        tracer.record.numbers[path] = tracer.history.changes(path, value, tracer.owners.get(path.parameter))
        changes = changes or tracer.record.numbers[path]
    return Host(value, path, changes, members)


def outer_name(tracer: Tracer, name: str) -> Item:
    """A variable of an enclosing function, a global or a builtin."""
    frame = tracer.frame
    definition = frame.definition
    global_names = definition.function.__globals__
    if (cell := definition.cells.get(name)) is not None:
        try:
            value, path = cell.cell_contents, Path("{0}.cell_contents", Known(cell), label=name)
        except ValueError:
            raise KernelNameError(f"`{name}` has no value yet in the function around this one") from None
    elif name in definition.enclosing_names and name not in definition.source.code.co_names:
        value = definition.enclosing_names[name]  # only a postponed annotation mentions it
        return _assumed(tracer, value, Known(definition).attribute("enclosing_names").item(name))
    elif name in global_names:
        value, path = global_names[name], Known(global_names).item(name, label=name)
    elif name in vars(builtins):
        _assumed(tracer, False, Path("{0} in {1}", Known(name), Known(global_names)))
        return _assumed(tracer, vars(builtins)[name], Known(builtins).attribute(name))
    elif name in frame.ended_names:
        raise KernelNameError(
            f"`{name}` is not defined here, because a variable ends with the block that first assigns it. "
            "Give it a value before that block"
        )
    else:
        raise KernelNameError(f"`{name}` is not defined{did_you_mean(name, _names_in_sight(tracer))}")
    if definition.in_library or (isinstance(value, ModuleType) and is_fixed(value.__name__)):
        return _assumed(tracer, value, path)
    found = read(tracer, value, path)
    return pin(tracer, found) if _is_imported_as_itself(name, value) else found


def _names_in_sight(tracer: Tracer) -> list[str]:
    frame = tracer.frame
    names = [name for scope in frame.scopes for name in scope]
    if (receiver := frame.lookup("self")) is not None:
        members = receiver.item.members if isinstance(receiver.item, StructValue) else dir(unwrap(receiver.item))
        names += [f"self.{name}" for name in members]
    return [*names, *frame.definition.function.__globals__]


def _assumed(tracer: Tracer, value: Any, path: Path) -> Any:
    if not tracer.frame.definition.in_library:
        tracer.record.assume(path, value)
    return value


def _is_imported_as_itself(name: str, value: Any) -> bool:
    return (
        callable(value) and getattr(value, "__name__", None) == name and is_fixed(str(getattr(value, "__module__", "")))
    )


def step(tracer: Tracer, template: str, compute: Callable[..., Any], *operands: Item) -> Item:
    """`compute(*operands)`, which `template` spells in Python."""
    operands = tuple(to_host(tracer, operand) for operand in operands)
    value = on_host(compute, *map(unwrap, operands))
    sources = [operand for operand in operands if isinstance(operand, Host)]
    if not sources or (
        all(map(_is_steady_number, sources)) and not (isinstance(value, int) and not fits(value, defaults.ip))
    ):
        # Testing the operands is quicker than computing again. Once one has changed, the next trace keeps the step.
        pin(tracer, sources)
        if not _is_in_library(tracer) and not all(is_inert(unwrap(operand)) for operand in operands):
            tracer.record.is_replayable = False
        return value
    path = Path(template, *map(path_of, operands))
    return read(tracer, value, path, any(source.changes for source in sources), sources[0].members)


def _is_in_library(tracer: Tracer) -> bool:
    """A kernel's arguments are read before it has a frame."""
    return (frame := getattr(tracer, "frame", None)) is not None and frame.definition.in_library


def _is_steady_number(source: Host) -> bool:
    return not source.changes and type(source.value) in (bool, int, float)


def apply(tracer: Tracer, function: Item, *args: Item, **kwargs: Item) -> Item:
    """A call of a Python function."""
    count = len(args) + 1
    spelled = [f"{{{position}}}" for position in range(1, count)]
    spelled += [f"{keyword}={{{position}}}" for position, keyword in enumerate(kwargs, count)]

    def compute(*values: Any) -> Any:
        return on_host(values[0], *values[1:count], **dict(zip(kwargs, values[count:], strict=True)))

    result = step(tracer, f"{{0}}({', '.join(spelled)})", compute, function, *args, *kwargs.values())
    if isinstance(result, Host) and (isinstance(function, Host) or function in (next, iter, map, filter, reversed)):
        return read(tracer, result.value, tracer.record.distinct(result.path), members=result.members)
    return result


def attribute(tracer: Tracer, owner: Item, name: str) -> Item:
    if isinstance(owner, ModuleType) and not is_fixed(owner.__name__) and not tracer.frame.definition.in_library:
        owner = Host(owner, Known(owner))
    if isinstance(owner, Host):  # its class says how the attribute reaches the kernel
        cls = type(owner.value)
        tracer.record.assume(paths.call(type, owner.path), cls)
        tracer.record.assume(paths.call(hints.of_member, Known(cls), Known(name)), hints.of_member(cls, name))
    try:
        return step(tracer, "{0}." + name, operator.attrgetter(name), owner)
    except AttributeError as error:
        if error.__cause__ is not None:  # it came from the user's own code
            raise
        known = dir(unwrap(owner))
        if isinstance(owner, ModuleType) and owner.__name__ == "lanewise":
            known += [f"math.{other}" for other in owner.math.__all__]
        subject = f"cannot read `{owner.path}.{name}`: " if isinstance(owner, Host) else ""
        raise compile_time(AttributeError)(f"{subject}{error}{did_you_mean(name, known)}") from None


def subscript(tracer: Tracer, owner: Item, index: Item) -> Item:
    if isinstance(owner, Host):
        tracer.record.require_class(owner)  # a dict or a tensor would take the same index, with another meaning
        if isinstance(owner.value, np.ndarray):
            tables.note_table(tracer, owner)
    return step(tracer, "{0}[{1}]", operator.getitem, owner, index)


def path_of(item: Item) -> Path:
    return item.path if isinstance(item, Host) else Known(item)


def to_host(tracer: Tracer, item: Item) -> Item:
    """A static value as one Python object, or as one `Host`."""
    if isinstance(item, Host):
        return item
    if isinstance(item, TensorValue):
        return item.host
    if isinstance(item, MatrixValue) and item.is_literal:
        if len(item.shape) == 1:
            return apply(tracer, Vector, item.entries)
        return apply(tracer, Matrix, [row.entries for row in item.rows()])
    if isinstance(item, (*RUN_TIME, Method)):
        raise not_static(item)
    if isinstance(item, IterationSpace):
        if item.order is None and not item.grouped:
            return apply(tracer, range, *item.bounds[0], item.step)
        return to_host(tracer, unroll(tracer, item))
    if isinstance(item, Text):
        pieces = [_format(tracer, *piece) if isinstance(piece, tuple) else piece for piece in item.pieces]
        return apply(tracer, "".join, pieces)
    if isinstance(item, dict):
        return apply(tracer, dict, list(item.items()))
    if isinstance(item, list) or type(item) is tuple:
        holes = "".join(f"{{{position}}}, " for position in range(len(item)))
        if isinstance(item, list):
            return step(tracer, f"[{holes}]", lambda *values: list(values), *item)
        return step(tracer, f"({holes})", lambda *values: values, *item)
    return item


def _format(tracer: Tracer, item: Item, spec: str) -> Item:
    return apply(tracer, operator.mod, spec, (item,)) if spec.startswith("%") else apply(tracer, format, item, spec)


def not_static(item: Item) -> KernelSyntaxError:
    return KernelSyntaxError(
        f"a static value is needed here, but this {describe(item)} is known only at run time. "
        "Bind a name with `n = static(...)`, and annotate a parameter with `Template`, to keep it static"
    )


def whole_tensor(item: Item) -> KernelTypeError:
    return KernelTypeError(f"{describe(item)} is a whole tensor. Index it, with `[None]` if it has no axes")


def pin(tracer: Tracer, item: Item) -> Any:
    """The Python object of a static value, which the compiled code now relies on."""
    if isinstance(item, list):
        return [pin(tracer, part) for part in item]
    if type(item) is tuple:
        return tuple(pin(tracer, part) for part in item)
    item = to_host(tracer, item)
    if not isinstance(item, Host):
        return item
    if is_sequence(item):
        tracer.record.require_class(item)
        pin(tracer, elements(tracer, item))
    else:
        tracer.record.require_value(item)
    return item.value


def pin_integer(tracer: Tracer, item: Item, role: str) -> int:
    value = pin(tracer, item)
    if not isinstance(value, int | np.integer):
        raise KernelTypeError(f"{role} must be an integer, not {describe(item)}")
    return int(value)


def truth(tracer: Tracer, item: Item) -> bool:
    """Whether a static value is true. Only that is relied on, and not the value."""
    if isinstance(item, list | tuple):
        return bool(item)
    item = to_host(tracer, item)
    result: bool = on_host(bool, unwrap(item))
    if isinstance(item, Host):
        tracer.record.require("{0}" if result else "not {0}", item.path)
    return result


def dtype_of(tracer: Tracer, number: Item) -> Scalar:
    """The dtype that a static number has by itself."""
    found = tracer.record.require_literal_type(number) if isinstance(number, Host) else literal_type(number_of(number))
    return tracer.rules.numerics.own_type(unwrap(number), found)


def elements(tracer: Tracer, item: Item) -> list[Item]:
    """The items of something whose length is static."""
    if isinstance(item, list | tuple | dict):
        return list(item)
    if isinstance(item, MatrixValue):
        return item.rows()
    if isinstance(item, IterationSpace):
        return unroll(tracer, item)
    if packed.is_packed(item):
        return list(packed.unpack(tracer.builder, tracer.load(item)))
    if isinstance(item, RUN_TIME) or is_passed_tensor(item):
        raise KernelTypeError(f"cannot take the items of {describe(item)} while compiling")
    if not isinstance(item, Host):
        return on_host(list, item)  # type: ignore[no-any-return]
    if not is_sequence(item):
        item = apply(tracer, tuple, item)
    tracer.record.require("{0} == {1}", paths.call(len, item.path), Known(len(item.value)))
    return [subscript(tracer, item, index) for index in range(len(item.value))]


def unroll(tracer: Tracer, space: IterationSpace) -> list[Item]:
    """What a loop over `space` would give its variables."""
    stride = pin_integer(tracer, space.step, "the step of a range")
    bounds = [[pin_integer(tracer, end, "the bound of a static range") for end in ends] for ends in space.bounds]
    order = space.order or range(len(bounds))
    points = itertools.product(*(on_host(range, *bounds[axis], stride) for axis in order))
    indices = [tuple(point[order.index(axis)] for axis in range(len(bounds))) for point in points]
    is_ndrange = space.order is not None and not space.grouped  # its items are tuples even if it has one axis
    return [point if is_ndrange else loop_item(space, point) for point in indices]


def loop_item(space: IterationSpace, indices: Sequence[Item]) -> Item:
    if space.grouped and indices:
        first = indices[0]
        return MatrixValue((len(indices),), literal_type(0) if is_number(first) else first.dtype, list(indices))
    return indices[0] if len(indices) == 1 else tuple(indices)


def as_tensor(tracer: Tracer, item: Item) -> TensorValue | None:
    """`item` as a tensor, if it is one. Only this passes it to the kernel, which is what prunes unused members."""
    if isinstance(item, TensorValue):
        return item
    if not is_tensor(unwrap(item)):
        return None
    host = item if isinstance(item, Host) else Host(item, Known(item, label="the array"))
    tensor: TensorValue = on_host(tracer.record.tensor, host)
    return tensor
