"""Traces the body of a function: in place, or once for each specialisation into a function of the IR."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Container, Hashable, Iterator
from typing import Any

from lanewise.errors import CompilationError, KernelSyntaxError, KernelTypeError
from lanewise.frontend import conversions, diagnostics, hints, host, joins, places
from lanewise.frontend.definitions import Definition
from lanewise.frontend.paths import Known, Path
from lanewise.frontend.tracer import Binding, Flow, Frame, Specialisation, Tracer, cut
from lanewise.frontend.values import (
    Host,
    Item,
    LocalArray,
    MatrixValue,
    Reference,
    TensorValue,
    describe,
    is_literal,
    is_number,
    is_sequence,
    leaves,
    outline,
    parts,
    scalars,
    unwrap,
    with_scalars,
)
from lanewise.ir import ops
from lanewise.ir.nodes import Function, Op, Region, Value, constant
from lanewise.types import MatrixPattern, MatrixType, NDArray, Scalar, Template, ValueType
from lanewise.types.promotion import promote
from lanewise.types.resolution import as_value_type, defaults

MAX_NESTED_CALLS = 200

# Library code reads nothing from the host, so one trace of it serves every kernel.
library_specialisations: dict[Hashable, Specialisation | None] = {}


def call(
    tracer: Tracer, definition: Definition, args: tuple[Item, ...], kwargs: dict[str, Item], inline: bool = False
) -> Item:
    if definition.debug and not tracer.options.debug:
        with _debugging(tracer):
            return call(tracer, definition, args, kwargs, inline)
    rely_on(tracer, definition)
    rules = definition.rules_under(tracer.rules)
    given = definition.bind(args, kwargs)
    arguments, literals = {}, set()
    for name, parameter in definition.signature.parameters.items():
        item = given[name] if name in given else _default(definition, parameter)
        annotation = definition.annotations.get(name)
        if annotation is not Template:
            item = _pass_by_value(tracer, tracer.load(item), annotation, f"`{name}` of `{definition.name}`")
            if is_literal(item) and not definition.rules.static_arguments:
                literals.add(name)
                item = conversions.materialise(tracer, item)
        arguments[name] = item

    bind = functools.partial(bind_parameters, tracer, literals=literals)
    may_start_stages = tracer.depth == 0 and definition.rules.parallel_loops
    has_pending_config = tracer.loop_config is not None and definition.rules.parallel_loops
    everything = leaves(arguments)
    if inline or may_start_stages or has_pending_config or any(map(_is_memory, everything)):
        return trace_in_place(tracer, definition, lambda: bind(arguments))
    key: Hashable = definition, rules is definition.rules or rules, _key(arguments), frozenset(literals)
    known = tracer.specialisations
    if definition.in_library and not any(isinstance(leaf, Host | TensorValue) for leaf in everything):
        options = tracer.options
        key = key, defaults.fp, defaults.ip, options.fast_math, options.debug, options.check_out_of_bound
        known = library_specialisations
    times_assumed = tracer.record.times_assumed
    if key not in known:
        known[key] = None
        try:
            known[key] = _specialise(tracer, definition, arguments, bind)
        except BaseException:
            known.pop(key, None)
            raise
    if (found := known[key]) is None:
        raise _endless_recursion(definition)
    if known is library_specialisations and tracer.record.times_assumed != times_assumed:
        del known[key]  # it reached the user's code, whose reads belong in the record of each kernel
    op = tracer.builder.emit(ops.CALL, scalars(arguments), found.function.result_types, found.function)
    return with_scalars(found.result, op.results)


@contextlib.contextmanager
def _debugging(tracer: Tracer) -> Iterator[None]:
    options, specialisations = tracer.options, tracer.specialisations
    tracer.options, tracer.specialisations = dataclasses.replace(options, debug=True), {}
    try:
        yield
    finally:
        tracer.options, tracer.specialisations = options, specialisations


def bind_parameters(tracer: Tracer, arguments: dict[str, Item], literals: Container[str] = ()) -> None:
    for name, item in arguments.items():
        tracer.frame.scopes[0][name] = _parameter(tracer, name, item, name in literals)


def _is_memory(leaf: Item) -> bool:
    """Whether `leaf` is memory of the caller's, which a function of the IR cannot be given."""
    return isinstance(leaf, (Reference, LocalArray))


def rely_on(tracer: Tracer, definition: Definition) -> None:
    if not definition.in_library:
        path = Path("{0}.traits()", Known(definition))
        known = tracer.record.assumptions
        tracer.record.assume(path, known.get(path) or definition.traits())


def _default(definition: Definition, parameter: Any) -> Item:
    if parameter.default is parameter.empty:
        return () if parameter.kind is parameter.VAR_POSITIONAL else {}
    value = parameter.default
    if definition.in_library or value is None or is_number(value):
        return value
    return Host(value, Known(value, label=parameter.name))


def _pass_by_value(tracer: Tracer, item: Item, annotation: Any, role: str) -> Item:
    if annotation is None:
        return item
    annotation = as_value_type(annotation) or annotation
    if isinstance(annotation, NDArray):
        if isinstance(item, Host) and item.declared is None:
            item = dataclasses.replace(item, declared=annotation)
        if (tensor := host.as_tensor(tracer, item)) is None:
            raise KernelTypeError(f"{role} is declared as {annotation}, but it is given {describe(item)}")
        if tensor.element is tensor.array.element:  # and not one member of it
            diagnostics.on_host(annotation.check, tensor.array, role)
    elif isinstance(annotation, MatrixType | MatrixPattern):
        item = conversions.as_matrix(tracer, item)
        if not isinstance(item, MatrixValue) or not MatrixPattern(annotation.shape).matches(item.type):
            raise KernelTypeError(f"{role} is declared as {annotation}, but it is given {describe(item)}")
        if isinstance(annotation, MatrixType):
            return _annotated_matrix(tracer, item, annotation)
    elif isinstance(annotation, Scalar) and isinstance(item, MatrixValue):
        return _annotated_matrix(tracer, item, annotation)
    elif isinstance(annotation, ValueType):
        try:
            return conversions.convert(tracer, item, annotation)
        except KernelTypeError as error:
            raise KernelTypeError(f"{role} is declared as {annotation}: {error}") from None
    elif hints.is_container(annotation) and not isinstance(unwrap(item), annotation):
        raise KernelTypeError(f"{role} is declared as {annotation.__name__}, but it is given {describe(item)}")
    return item


def _annotated_matrix(tracer: Tracer, matrix: MatrixValue, annotation: Scalar | MatrixType) -> Item:
    """A func's argument or result. A dtype converts each entry, but a matrix type converts only literals."""
    if isinstance(annotation, Scalar):
        return conversions.cast(tracer, matrix, annotation)
    return conversions.cast(tracer, matrix, promote(matrix.dtype, annotation.dtype)) if matrix.is_literal else matrix


def _parameter(tracer: Tracer, name: str, item: Item, from_literals: bool) -> Binding:
    definition = tracer.frame.definition
    if definition.annotations.get(name) is Template:
        return Binding(item, "" if places.is_place(item) else "a Template parameter that was not given a variable")
    if tracer.rules.rebinds and is_number(item):
        return Binding(item)
    if definition.rules.static_arguments and name not in definition.source.assigned_names:
        return Binding(item, depth=tracer.depth)
    return Binding(places.declare(tracer, name, item, from_literals), depth=tracer.depth)


def _key(item: Item) -> Hashable:
    """Equal for arguments that are traced alike."""
    if isinstance(item, Value):
        return item.type
    if isinstance(item, TensorValue):
        item = item.host
    if isinstance(item, Host):
        return item.path, item.members, item.declared
    if inner := parts(item):
        return outline(item), tuple(map(_key, inner))
    return outline(item) if isinstance(item, list | dict) else Known(item)


def _specialise(
    tracer: Tracer, definition: Definition, arguments: dict[str, Item], bind: Callable[[dict[str, Item]], None]
) -> Specialisation:
    builder = tracer.builder
    body = Region([value.type for value in scalars(arguments)])
    site, config = builder.location, tracer.loop_config
    builder.location = tracer.loop_config = None  # the inliner adds each call site to the locations in the body
    try:
        with tracer.block(body):  # it may be called from anywhere, so its loops are serial
            result = trace_in_place(tracer, definition, lambda: bind(with_scalars(arguments, body.arguments)))
            builder.emit(ops.YIELD, scalars(result))
    except Exception as error:
        diagnostics.add_caller(error, site)
        raise
    finally:
        builder.location, tracer.loop_config = site, config
    return Specialisation(Function(definition.name, body), result)


def _endless_recursion(definition: Definition) -> KernelSyntaxError:
    return KernelSyntaxError(
        f"`{definition.name}` calls itself, and nothing that is known while compiling ends the recursion. "
        "Use a loop, or test a Template parameter with `if static(...)`"
    )


def trace_in_place(tracer: Tracer, definition: Definition, bind: Callable[[], None]) -> Item:
    """Append the ops of a function's body to the current region, and give its result.

    The body is traced again whenever a variable that started from literals turns out to need a wider dtype.
    """
    if tracer.calls >= MAX_NESTED_CALLS:
        raise _endless_recursion(definition)
    builder = tracer.builder
    region, site, start = builder.region, builder.location, len(builder.region.ops)
    outer = getattr(tracer, "frame", None)
    config, rules = tracer.loop_config, definition.rules_under(tracer.rules)
    widened: dict[Hashable, Any] = {}
    tracer.calls += 1
    try:
        while True:
            assumed = dict(widened)
            tracer.frame = Frame(definition, rules, site, tracer.depth, widened)
            try:
                tracer.at(definition.source.node)
                bind()
                result = _finish(tracer, start, tracer.run(definition.source.body))
                if widened == assumed:
                    return result
            except Exception as error:
                if widened == assumed or not isinstance(error, CompilationError):
                    diagnostics.blame(error, builder.location)
                    raise
            del region.ops[start:]
            tracer.loop_config = config
    finally:
        tracer.calls -= 1
        builder.location = site
        tracer.frame = outer  # type: ignore[assignment]


def give_back(tracer: Tracer, item: Item) -> None:
    """A `return` statement."""
    frame = tracer.frame
    if any(isinstance(leaf, LocalArray) and leaf.frame is frame for leaf in leaves(item)):
        raise KernelTypeError("a local array ends with its function, so it cannot be returned. Make it in the caller")
    if "return" in frame.definition.annotations:
        item = _convert_result(tracer, item, frame.definition.annotations["return"])
    if tracer.depth == frame.depth and not frame.returns:
        frame.result = item
    else:
        frame.returns[tracer.jump(frame.exit)] = item


def _convert_result(tracer: Tracer, item: Item, annotation: Any) -> Item:
    name = tracer.frame.definition.name
    if isinstance(annotation, tuple) and Ellipsis not in annotation:
        items = host.elements(tracer, item) if is_sequence(item) or isinstance(item, MatrixValue) else [item]
        if len(items) != len(annotation):
            raise KernelTypeError(f"`{name}` is declared to return {len(annotation)} values, but this is {len(items)}")
        return tuple(_convert_result(tracer, *pair) for pair in zip(items, annotation, strict=True))
    if (wanted := as_value_type(annotation)) is None:
        return item
    is_func = tracer.calls > 1
    if is_func and isinstance(item, MatrixValue) and isinstance(wanted, Scalar | MatrixType):
        return _annotated_matrix(tracer, item, wanted)
    try:
        return conversions.convert(tracer, item, wanted)
    except KernelTypeError as error:
        raise KernelTypeError(f"`{name}` is declared to return {wanted}: {error}") from None


def _finish(tracer: Tracer, start: int, flow: Flow | None) -> Item:
    """Gather the `return`s of the body whose ops begin at `start`."""
    frame, builder = tracer.frame, tracer.builder
    builder.region.ops[start:start] = frame.hoisted.ops
    if not frame.returns and not builder.region.is_closed:
        return frame.result
    body = cut(builder.region, start)
    if flow is None and any(item is not None for item in frame.returns.values()):
        tracer.at(frame.definition.source.node)
        raise KernelSyntaxError(
            f"`{frame.definition.name}` can reach its end without returning a value. Add a final `return`"
        )
    regions = [body, *(region for op in body.walk() for region in op.regions)]
    regions = [region for region in regions if region.ops and region.terminator in frame.returns]
    exits = [region.ops.pop() for region in regions]
    builder.location = exits[-1].location if exits else builder.location
    items = [frame.returns[op] for op in exits]
    pattern, outputs = joins.join(tracer, regions, items) if exits else (None, [])
    for region, op, output in zip(regions, exits, outputs, strict=True):
        op.operands = tuple(output)
        region.ops.append(op)
    types = [value.dtype for value in scalars(pattern)]
    if not body.is_closed:  # every path has returned, or there is no value
        body.ops.append(Op(ops.YIELD, [constant(dtype, 0) for dtype in types], location=builder.location))
    return with_scalars(pattern, builder.emit(ops.SCOPE, (), types, frame.exit.label, (body,)).results)
