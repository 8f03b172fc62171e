"""One handler for each kind of statement. Each says why the statements after it are not compiled, if they are not."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from lanewise.errors import KernelAssertionError, KernelSyntaxError
from lanewise.frontend import (
    assignment,
    attributes,
    bodies,
    calls,
    conversions,
    hints,
    host,
    loops,
    overloads,
    places,
    text,
)
from lanewise.frontend.expressions import BINARY, evaluate_marked
from lanewise.frontend.merges import Meeting
from lanewise.frontend.tracer import Flow, Tracer
from lanewise.frontend.values import RUN_TIME, is_passed_tensor, is_scalar
from lanewise.ir import ops
from lanewise.ir.nodes import Region, constant
from lanewise.types import u1
from lanewise.types.resolution import as_value_type


def _expression(tracer: Tracer, node: ast.Expr) -> None:
    tracer.locate(node.value)


def _assign(tracer: Tracer, node: ast.Assign) -> None:
    item, marked = evaluate_marked(tracer, node.value)
    for target in node.targets:
        assignment.assign(tracer, target, item, marked)


def _annotated_assign(tracer: Tracer, node: ast.AnnAssign) -> None:
    definition = tracer.frame.definition
    annotation = None if definition.in_library else host.pin(tracer, tracer.evaluate(node.annotation))
    wanted = as_value_type(hints.evaluate(annotation, definition.function.__globals__, definition.enclosing_names))
    if node.value is None:
        if wanted is not None:
            assignment.assign(tracer, node.target, conversions.zero(tracer, wanted))
        return
    item, marked = evaluate_marked(tracer, node.value)
    tracer.at(node.value)
    if wanted is not None and not marked:
        item = conversions.convert(tracer, item, wanted)
    assignment.assign(tracer, node.target, item, marked)


def _augmented_assign(tracer: Tracer, node: ast.AugAssign) -> None:
    if tracer.rules.rebinds and isinstance(node.target, ast.Name) and is_scalar(old := tracer.evaluate(node.target)):
        item = tracer.evaluate(node.value)
        tracer.at(node)
        assignment.assign(tracer, node.target, calls.operate(tracer, BINARY[type(node.op)][1], old, item))
        return
    place = assignment.locate_target(tracer, node.target)
    item = tracer.evaluate(node.value)
    tracer.at(node)
    _, plain, in_place = BINARY[type(node.op)]
    if isinstance(place, attributes.Accessor):
        place.set(calls.operate(tracer, plain, place.get(), item))
        places.note_compound_update(tracer, place.owner)
    elif (result := overloads.resolve(tracer, in_place, place, item)) is not None:  # a built-in one stores for itself
        places.store(tracer, place, result)
        places.note_compound_update(tracer, place)


def _if(tracer: Tracer, node: ast.If) -> Flow | None:
    test, marked = evaluate_marked(tracer, node.test)
    tracer.at(node.test)
    if marked or (tracer.rules.python_control and not isinstance(test, RUN_TIME) and not is_passed_tensor(test)):
        with tracer.frame.scope() if tracer.frame.rules.block_scope else nullcontext():
            return tracer.run(node.body if host.truth(tracer, test) else node.orelse)
    chosen, location = conversions.condition(tracer, test), tracer.builder.location
    regions, flows, meeting = (Region(), Region()), [], Meeting(tracer)
    for region, statements in zip(regions, (node.body, node.orelse), strict=True):
        with tracer.block(region):
            meeting.rewind()
            flows.append(tracer.run(statements))
            if flows[-1] is None:
                meeting.arrive()
    tracer.builder.location = location
    meeting.go_on()
    tracer.builder.emit(ops.IF, (chosen,), regions=[tracer.close(region) for region in regions])
    return Flow.JUMPED if all(flows) else None


def _return(tracer: Tracer, node: ast.Return) -> Flow:
    if any(loop.next_iteration and not loop.after for loop in tracer.frame.loops):
        raise loops.leaves_parallel_loop("return")
    item = tracer.evaluate(node.value) if node.value else None
    tracer.at(node)
    bodies.give_back(tracer, item)
    return Flow.JUMPED


def _assert(tracer: Tracer, node: ast.Assert) -> None:
    if not tracer.options.debug:
        return
    test = tracer.evaluate(node.test)
    tracer.at(node.test)
    holds = conversions.condition(tracer, test)
    with tracer.block(Region()) as failure:  # only a failure evaluates the message
        explanation = tracer.evaluate(node.msg) if node.msg else f"`{ast.unparse(node.test)}` is false"
        tracer.at(node)
        message, numbers = text.message(tracer, [explanation], KernelAssertionError)
        tracer.builder.emit(ops.ASSERT, (holds, *numbers), attribute=message)
    tracer.builder.emit(ops.IF, (holds,), regions=(tracer.close(Region()), tracer.close(failure)))


def _raise(tracer: Tracer, node: ast.Raise) -> Flow:
    if not tracer.rules.python_control:
        raise KernelSyntaxError(
            "this `raise` was reached while compiling. "
            "Put it under `if static(...)`, or use `assert` for run-time tests"
        )
    named, args = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
    error = named and host.pin(tracer, tracer.evaluate(named))
    explanation = [tracer.evaluate(arg) for arg in args]
    tracer.at(node)
    if not (isinstance(error, type) and issubclass(error, Exception)) or len(args) > 1:
        raise KernelSyntaxError('`raise` takes a class of exceptions and at most a message, as in `ValueError("...")`')
    message, numbers = text.message(tracer, explanation or [error.__name__], error)
    tracer.builder.emit(ops.ASSERT, (constant(u1, 0), *numbers), attribute=message)
    return Flow.JUMPED


HANDLERS: dict[type[ast.AST], Callable[[Tracer, Any], Flow | None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _annotated_assign,
    ast.AugAssign: _augmented_assign,
    ast.If: _if,
    ast.For: loops.for_loop,
    ast.While: loops.while_loop,
    ast.Break: loops.leave_loop,
    ast.Continue: loops.leave_loop,
    ast.Return: _return,
    ast.Assert: _assert,
    ast.Raise: _raise,
    ast.Pass: lambda tracer, node: None,
}
