"""`for` and `while`: unrolled, serial or parallel."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import assignment, containers, conversions, cursors, host
from lanewise.frontend.expressions import evaluate_marked
from lanewise.frontend.merges import LoopHead, Meeting
from lanewise.frontend.packed import Elements, is_packed
from lanewise.frontend.tracer import Exit, Flow, Loop, LoopConfig, Tracer
from lanewise.frontend.values import (
    Item,
    IterationSpace,
    TensorValue,
    describe,
    is_number,
    is_scalar,
    number_of,
    unwrap,
)
from lanewise.ir import ops
from lanewise.ir.builder import extent_value
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Label, Region, Value, constant
from lanewise.tensors.placement import Node
from lanewise.types import Integer, i32, i64, u32, u64
from lanewise.types.promotion import fits
from lanewise.types.scalars import integer


def for_loop(tracer: Tracer, node: ast.For) -> Flow | None:
    _refuse_else(node)
    iterable, marked = (cursors.evaluate if tracer.rules.numpy_arrays else evaluate_marked)(tracer, node.iter)
    tracer.at(node.iter)
    if cursor := cursors.as_cursor(tracer, iterable):
        lowers, uppers, _ = _index_ranges(tracer, IterationSpace([(0, cursor.length)]))
        _in_order(tracer, node, lowers, uppers, lambda counters: cursor.item_at(*counters))
        return None
    is_listed = tracer.rules.python_control and isinstance(unwrap(iterable), list | tuple)
    if not marked and (is_listed or is_packed(iterable) or isinstance(iterable, Elements)):
        _over_elements(tracer, node, host.elements(tracer, iterable))
        return None
    if marked:
        return _unroll(tracer, node, host.elements(tracer, iterable))
    space = iteration_space(tracer, iterable)
    _check_variable_count(tracer, node, space)
    if tracer.rules.numerics.widens and _is_short_integer(space.step) and _is_short_integer(space.bounds[0][0]):
        _in_steps(tracer, node, space)
        return None
    config = LoopConfig()
    if tracer.frame.rules.parallel_loops:
        config, tracer.loop_config = tracer.loop_config or config, None
    is_parallel = tracer.frame.rules.parallel_loops and tracer.depth == 0 and not config.serialize
    order = space.order or range(len(space.bounds))
    lowers, uppers, index_at = _index_ranges(tracer, space)
    lowers, uppers = [lowers[axis] for axis in order], [uppers[axis] for axis in order]
    if not space.bounds:  # a tensor without axes has one element
        lowers, uppers = [constant(i32, 0)], [constant(i32, 1)]

    def item_at(counters: list[Value]) -> Item:
        indices = [index_at(counters[order.index(axis)]) for axis in range(len(space.bounds))]
        if tracer.rules.numerics.widens and _is_64_bit(tracer, space):
            indices = [tracer.builder.cast(index, i64) for index in indices]
        is_unpacked = not space.grouped and not isinstance(node.target, ast.Name)
        return indices if is_unpacked else host.loop_item(space, indices)

    if is_parallel:
        head = Meeting(tracer)
        _parallel(tracer, lowers, uppers, lambda indices: _iterate(tracer, node, item_at(indices), None, head), config)
    else:
        _in_order(tracer, node, lowers, uppers, item_at)
    return None


def _is_64_bit(tracer: Tracer, space: IterationSpace) -> bool:
    """Whether the types of the bounds call for a 64-bit index, whatever their values need."""
    ends = [end for pair in space.bounds for end in pair]
    return any(conversions.operand_type(tracer, [end]) in (u32, i64, u64) for end in ends)


def _over_elements(tracer: Tracer, node: ast.For, items: list[Item]) -> None:
    """A loop over a packed array or a tuple is unrolled, and yet it can be left at run time."""
    role = "the variable of a loop over an Array, which only `a[i] = ...` changes"
    end, location = Meeting(tracer), tracer.builder.location
    with tracer.exit_point(end.arrive) as after:
        for item in items:
            following = Meeting(tracer)
            with tracer.block(Region()) as region:
                assignment.bind_loop_variables(tracer, node.target, item, role=role)
                _run_body(tracer, node, after, following)
            tracer.builder.location = location
            tracer.builder.emit(ops.SCOPE, attribute=Label(), regions=(tracer.close(region),))
            following.go_on()
        end.arrive()
    end.go_on()


def _in_order(
    tracer: Tracer, node: ast.For, lowers: list[Value], uppers: list[Value], item_at: Callable[[list[Value]], Item]
) -> None:
    head = LoopHead(tracer, node)
    with tracer.exit_point(head.end.arrive) as after:
        _serial(tracer, lowers, uppers, [], lambda counters: _iterate(tracer, node, item_at(counters), after, head))
        head.go_on()
        head.end.arrive()
    head.end.go_on()


def _is_short_integer(item: Item) -> bool:
    return isinstance(item, Value) and isinstance(item.type, Integer) and item.type.bitwidth <= 32


def _in_steps(tracer: Tracer, node: ast.For, space: IterationSpace) -> None:
    """A range whose 64-bit index has no time to overflow, as when threads stride over an array.

    Such loops are short, and counting their trips would take a division in each lane.
    """
    builder = tracer.builder
    _needs_64_bits(tracer, space.bounds[0][1])  # which refuses what is not a number
    start, stop, step = (_bound(tracer, end, i64) for end in (*space.bounds[0], space.step))
    _refuse_zero(tracer, step)
    counter, rises = builder.alloca(i64), builder.apply(ops.LT, 0, step)
    builder.store(counter, (), start)

    def goes_on() -> Value:
        index = builder.load(counter)
        return builder.apply(ops.SELECT, rises, builder.apply(ops.LT, index, stop), builder.apply(ops.LT, stop, index))

    def begin() -> None:
        index = builder.load(counter)
        builder.store(counter, (), builder.apply(ops.ADD, index, step))
        dtype = i64 if _is_64_bit(tracer, space) else i32
        assignment.bind_loop_variables(tracer, node.target, builder.cast(index, dtype))

    _repeat(tracer, node, goes_on, begin)


def _refuse_zero(tracer: Tracer, step: Value) -> None:
    message = Message(("the step of a range must not be zero",), ValueError)
    tracer.builder.emit(ops.ASSERT, (tracer.builder.apply(ops.NE, step, 0),), attribute=message)


def _iterate(tracer: Tracer, node: ast.For, item: Item, after: Exit | None, head: Meeting) -> None:
    assignment.bind_loop_variables(tracer, node.target, item)
    _run_body(tracer, node, after, head)


def _refuse_else(node: ast.For | ast.While) -> None:
    if node.orelse:
        raise KernelSyntaxError("a loop in a kernel cannot have an `else`. Set a flag in the loop and test it after")


def _unroll(tracer: Tracer, node: ast.For, items: list[Item]) -> Flow | None:
    frame = tracer.frame
    frame.loops.append(Loop(tracer.depth))
    flow = None
    for item in items:
        with frame.scope():
            assignment.bind_loop_variables(tracer, node.target, containers.adopt(tracer, item))
            flow = tracer.run(node.body)
        if flow is Flow.JUMPED or flow is Flow.STATIC_BREAK:
            break
    frame.loops.pop()
    return flow if flow is Flow.JUMPED else None


def iteration_space(tracer: Tracer, iterable: Item) -> IterationSpace:
    if isinstance(iterable, IterationSpace):
        return iterable
    if isinstance(unwrap(iterable), range):
        start, stop, step = (host.attribute(tracer, iterable, name) for name in ("start", "stop", "step"))
        return IterationSpace([(start, stop)], step)
    if isinstance(unwrap(iterable), Node):
        host.pin(tracer, host.apply(tracer, type, iterable))  # a tensor has a shape too, but also an offset
        shape = host.elements(tracer, host.attribute(tracer, iterable, "shape"))
        return IterationSpace([(0, extent) for extent in shape], order=tuple(range(len(shape))))
    if (tensor := host.as_tensor(tracer, iterable)) is not None:
        return _indices_of(tracer, tensor)
    raise KernelTypeError(
        f"a run-time loop needs a range, an ndrange or a tensor, not {describe(iterable)}. "
        "Wrap anything else in `static(...)` to unroll the loop"
    )


def _indices_of(tracer: Tracer, tensor: TensorValue) -> IterationSpace:
    array = tensor.array
    bounds: list[tuple[Item, Item]] = []
    for first, extent in zip(array.origin, tensor.shape, strict=True):
        if isinstance(extent, int) and array.is_field:
            bounds.append((first, first + extent))
        else:
            bounds.append((0, extent_value(extent, i64 if array.wide else i32)))
    if tracer.depth > 0 or (tracer.loop_config and tracer.loop_config.serialize):
        return IterationSpace(bounds, order=tuple(range(array.ndim)))
    # A parallel loop promises no order, so it takes that of the memory.
    strides = [math.inf if stride is None else abs(stride) for stride in array.blocks[0].strides]
    return IterationSpace(bounds, order=tuple(sorted(range(array.ndim), key=lambda axis: -strides[axis])))


def _check_variable_count(tracer: Tracer, node: ast.For, space: IterationSpace) -> None:
    count = len(node.target.elts) if isinstance(node.target, ast.Tuple | ast.List) else 1
    if not space.grouped and count != len(space.bounds):
        tracer.at(node.target)
        raise KernelSyntaxError(
            f"this loop has {len(space.bounds)} {'axis' if len(space.bounds) == 1 else 'axes'}, "
            f"so it needs that many variables, not {count}. "
            "Use `grouped(...)` to get them as one vector"
        )


def _index_ranges(tracer: Tracer, space: IterationSpace) -> tuple[list[Value], list[Value], Callable[[Value], Value]]:
    """Bounds for counters that step by one, and the function from a counter to its index."""
    ends = [end for pair in space.bounds for end in pair]
    dtype = i64 if True in {_needs_64_bits(tracer, end) for end in (*ends, space.step)} else i32
    values = [_bound(tracer, end, dtype) for end in ends]
    lowers, uppers = values[::2], values[1::2]
    if is_number(space.step) and host.truth(tracer, host.step(tracer, "{0} == 1", lambda step: step == 1, space.step)):
        return lowers, uppers, lambda counter: counter
    builder = tracer.builder
    (start,), (stop,), step = lowers, uppers, _bound(tracer, space.step, dtype)
    _refuse_zero(tracer, step)
    rises = builder.apply(ops.LT, constant(dtype, 0), step)
    low, high = builder.apply(ops.SELECT, rises, start, stop), builder.apply(ops.SELECT, rises, stop, start)
    # Without a sign, the distance cannot overflow.
    unsigned = integer(dtype.bitwidth, signed=False)
    distance, stride = builder.cast(builder.apply(ops.SUB, high, low), unsigned), builder.apply(ops.ABS, step)
    later_steps = builder.apply(ops.FLOOR_DIV, builder.apply(ops.SUB, distance, 1), builder.cast(stride, unsigned))
    count = builder.apply(ops.ADD, builder.cast(later_steps, dtype), 1)
    count = builder.apply(ops.SELECT, builder.apply(ops.LT, low, high), count, constant(dtype, 0))
    return [constant(dtype, 0)], [count], lambda k: builder.apply(ops.ADD, start, builder.apply(ops.MUL, k, step))


def _needs_64_bits(tracer: Tracer, bound: Item) -> bool:
    if not is_scalar(bound):
        raise KernelTypeError(f"the bound of a loop must be an integer, not {describe(bound)}")
    if isinstance(bound, Value):
        return bound.type in (i64, u64)
    host.dtype_of(tracer, bound)
    return isinstance(number_of(bound), int) and not fits(number_of(bound), i32)


def _bound(tracer: Tracer, bound: Item, dtype: Integer) -> Value:
    value = conversions.scalar(tracer, bound, dtype)
    if isinstance(bound, Value) and (bound.type, dtype) in ((u32, i32), (u64, i64)):
        builder = tracer.builder
        message = Message(("the loop bound ", Hole(), f" does not fit the index, which is {dtype}"), OverflowError)
        builder.emit(ops.ASSERT, (builder.apply(ops.LE, constant(dtype, 0), value), bound), attribute=message)
    return value


def _parallel(
    tracer: Tracer,
    lowers: list[Value],
    uppers: list[Value],
    body: Callable[[list[Value]], None],
    config: LoopConfig,
) -> None:
    location = tracer.builder.location
    region = Region([lower.type for lower in lowers])
    tracer.parallel_loop = region
    try:
        with tracer.block(region):
            body(region.arguments)
    finally:
        tracer.parallel_loop = None
    tracer.builder.location = location
    schedule = ops.Schedule(max_threads=config.max_threads)
    tracer.builder.emit(ops.PARALLEL, (*lowers, *uppers), attribute=schedule, regions=(tracer.close(region),))


def _serial(
    tracer: Tracer, lowers: list[Value], uppers: list[Value], outer: list[Value], body: Callable[[list[Value]], None]
) -> None:
    axis = len(outer)
    if axis == len(lowers):
        body(outer)
        return
    location = tracer.builder.location
    with tracer.block(Region([lowers[axis].type])) as region:
        _serial(tracer, lowers, uppers, [*outer, *region.arguments], body)
    tracer.builder.location = location
    tracer.builder.emit(ops.FOR, (lowers[axis], uppers[axis]), regions=(tracer.close(region),))


def _run_body(tracer: Tracer, node: ast.For | ast.While, after: Exit | None, head: Meeting) -> None:
    with tracer.exit_point(head.arrive) as next_iteration:
        tracer.frame.loops.append(Loop(tracer.depth, after, next_iteration))
        if tracer.run(node.body) is None:
            head.arrive()
        tracer.frame.loops.pop()


def while_loop(tracer: Tracer, node: ast.While) -> Flow | None:
    _refuse_else(node)

    def goes_on() -> Value | None:
        test = tracer.evaluate(node.test)
        tracer.at(node.test)
        return None if isinstance(test, int) and test else conversions.condition(tracer, test)

    return _repeat(tracer, node, goes_on, lambda: None)


def _repeat(
    tracer: Tracer, node: ast.For | ast.While, goes_on: Callable[[], Value | None], begin: Callable[[], None]
) -> Flow | None:
    """Before each run of the body, test the condition that `goes_on` gives, if any, and then call `begin`."""
    builder = tracer.builder
    location = builder.location
    head = LoopHead(tracer, node)
    with tracer.exit_point(head.end.arrive) as after:
        with tracer.block(Region()) as region:
            if (test := goes_on()) is not None:
                builder.branch(builder.logical_not(test), lambda: tracer.jump(after).results)
            begin()
            _run_body(tracer, node, after, head)
        builder.location = location
        builder.emit(ops.LOOP, regions=(tracer.close(region),))
        head.go_on()
    head.end.go_on()
    return None if after.used else Flow.JUMPED


def leave_loop(tracer: Tracer, node: ast.Break | ast.Continue) -> Flow:
    loop, is_break = tracer.frame.loops[-1], isinstance(node, ast.Break)
    if loop.next_iteration is None:
        if loop.depth != tracer.depth:
            raise KernelSyntaxError(
                f"a run-time `if` cannot {'break' if is_break else 'continue'} a static loop, which is unrolled. "
                "Make the test static, or the loop an ordinary one"
            )
        return Flow.STATIC_BREAK if is_break else Flow.STATIC_CONTINUE
    target = loop.after if is_break else loop.next_iteration
    if target is None:
        raise leaves_parallel_loop("break")
    tracer.jump(target)
    return Flow.JUMPED


def leaves_parallel_loop(keyword: str) -> KernelSyntaxError:
    return KernelSyntaxError(
        f"`{keyword}` cannot leave a parallel loop, whose iterations have no order. "
        "Use `continue`, or call `loop_config(serialize=True)` before the loop"
    )
