"""Traces a kernel for one set of arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise.errors import KernelSyntaxError, Location
from lanewise.frontend import bodies, containers, diagnostics, expressions, hints, paths, statements
from lanewise.frontend.definitions import Definition
from lanewise.frontend.paths import Path
from lanewise.frontend.record import History, Record, Words
from lanewise.frontend.tracer import Binding, Tracer
from lanewise.frontend.values import Host, Item, describe, scalars
from lanewise.ir import ops
from lanewise.ir.calls import reachable
from lanewise.ir.nodes import Function
from lanewise.options import Options
from lanewise.types import NDArray, Scalar, Template
from lanewise.types.resolution import as_value_type

_HANDLERS = expressions.HANDLERS | statements.HANDLERS


class Interface(NamedTuple):
    """All that a launch needs to know about a variant, besides its code."""

    name: str
    conditions: list[Path]
    words: list[Words]
    result_type: Any  # None, a value type, or a tuple of these
    result_dtypes: tuple[Scalar, ...]
    draws_random: bool


class TracedKernel(NamedTuple):
    function: Function
    record: Record
    result_type: Any

    @property
    def interface(self) -> Interface:
        function, record = self.function, self.record
        dtypes = tuple(value.dtype for value in function.body.terminator.operands)
        draws = any(op.kind is ops.RANDOM for reached in reachable(function) for op in reached.body.walk())
        return Interface(function.name, list(record.conditions), record.words, self.result_type, dtypes, draws)


def parameter_annotations(definition: Definition) -> dict[str, Any]:
    """The annotation of each parameter of a kernel. This raises if its signature is not one that a kernel can have."""
    found = {}
    is_method = "." in definition.function.__qualname__.rpartition("<locals>.")[2]
    for position, (name, parameter) in enumerate(definition.signature.parameters.items()):
        annotation = definition.annotations.get(name, Template if is_method and position == 0 else None)
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise _bad_signature(definition, f"a kernel cannot take `{parameter}`. Pass a tuple as a Template")
        if annotation is None:
            raise _bad_signature(definition, f"the parameter `{name}` needs an annotation, such as `{name}: f32`")
        if not _is_parameter_annotation(annotation):
            raise _bad_signature(
                definition,
                f"the parameter `{name}` cannot be declared as {describe(annotation)}. "
                "Use a dtype, a vector, matrix or struct type, types.ndarray(), Tensor, Template or a dataclass",
            )
        found[name] = annotation
    _result_type(definition, definition.annotations.get("return"))
    return found


def _is_parameter_annotation(annotation: Any) -> bool:
    if hints.is_container(annotation) or hints.is_tensor_class(annotation):
        return True
    return annotation is Template or isinstance(annotation, NDArray) or as_value_type(annotation) is not None


def _result_type(definition: Definition, annotation: Any) -> Any:
    if isinstance(annotation, tuple):
        return tuple(_result_type(definition, part) for part in annotation)
    found = as_value_type(annotation)
    if found is None and annotation is not None:
        raise _bad_signature(
            definition,
            f"a kernel cannot return {describe(annotation)}. Use a dtype, a vector, matrix or struct type, or a tuple",
        )
    return found


def _bad_signature(definition: Definition, text: str) -> KernelSyntaxError:
    node = definition.source.node
    location = Location(definition.source.file, node.lineno, node.col_offset, None, definition.name)
    return KernelSyntaxError(location.explain(text))


def _trace(tracer: Tracer, definition: Definition, arguments: dict[str, Any]) -> TracedKernel:
    bodies.rely_on(tracer, definition)
    parameters: dict[str, Item] = {}
    for name, annotation in parameter_annotations(definition).items():
        item = containers.receive_argument(tracer, definition, Host(arguments[name], paths.parameter(name)), annotation)
        if isinstance(annotation, NDArray):
            tracer.record.tensor(item)
        parameters[name] = item

    def bind_parameters() -> None:
        tracer.frame.scopes[0] |= {name: Binding(item, "a kernel parameter") for name, item in parameters.items()}

    result = bodies.trace_in_place(tracer, definition, bind_parameters)
    result_type = _result_type(definition, definition.annotations.get("return"))
    if result_type is None and result is not None:
        raise _bad_signature(definition, "a kernel that returns a value needs an annotation for it, such as `-> f32`")
    if result_type is not None and result is None:
        raise _bad_signature(definition, f"this kernel is declared to return {result_type}, but it returns nothing")
    tracer.builder.emit(ops.YIELD, scalars(result))
    return TracedKernel(Function(definition.name, tracer.builder.region), tracer.record, result_type)


def trace_kernel(
    definition: Definition,
    arguments: dict[str, Any],
    options: Options,
    history: History,
    trace: Callable[[Tracer, Definition, dict[str, Any]], TracedKernel] = _trace,
) -> TracedKernel:
    owners: dict[str | None, int] = {name: id(value) for name, value in arguments.items()}
    written_arrays: set[Path] = set()
    while True:
        tracer = Tracer(_HANDLERS, options, history, owners, written_arrays)
        assumed = set(written_arrays)
        try:
            traced = trace(tracer, definition, arguments)
        except Exception as error:
            explained = diagnostics.explained(error)
            raise explained from explained.__cause__
        # A captured array that turned out to be written must not have had its elements baked.
        if not tracer.tables.keys() & (written_arrays - assumed):
            return traced
