"""Runs IR one scalar at a time. This defines what each op means, and every pass and target is tested against it."""

from __future__ import annotations

import ctypes
import itertools
import struct
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lanewise.errors import InternalError, KernelRuntimeError, Location
from lanewise.ir import ops
from lanewise.ir.memory import WORD_BYTES, Extent, MemRef
from lanewise.ir.nodes import Argument, Constant, Elementwise, Function, Label, Op, OpKind, Region, Value
from lanewise.types.scalars import Scalar, i64

Indices = tuple[int, ...]


def interpret(function: Function, table: bytes = b"", arguments: Sequence[Any] = ()) -> list[Any]:
    """The numbers that `function` yields, given the launch table."""
    return _Interpreter(table).run(function.body, arguments)


def encode(dtype: Scalar, number: Any) -> bytes:
    return struct.pack(dtype.numpy.char, number)


def decode(dtype: Scalar, data: bytes, offset: int = 0) -> Any:
    return dtype.wrap(struct.unpack_from(dtype.numpy.char, data, offset)[0])


class _Undefined(Exception):
    """The IR does something that has no meaning."""


class _Exit(Exception):
    def __init__(self, label: Label, numbers: list[Any]) -> None:
        self.label = label
        self.numbers = numbers


def _check_range(indices: Indices, shape: Sequence[int]) -> None:
    if not all(0 <= index < extent for index, extent in zip(indices, shape, strict=True)):
        raise _Undefined(f"index {list(indices)} is outside shape {list(shape)}")


class _Local:
    """The memory of an ALLOCA."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = shape
        self.written: dict[Indices, Any] = {}

    def __getitem__(self, indices: Indices) -> Any:
        _check_range(indices, self.shape)
        if indices not in self.written:
            raise _Undefined(f"element {list(indices)} of a local is read before it is written")
        return self.written[indices]

    def __setitem__(self, indices: Indices, number: Any) -> None:
        _check_range(indices, self.shape)
        self.written[indices] = number


@dataclass
class _Tensor:
    """The memory of a tensor argument."""

    dtype: Scalar
    address: int
    shape: Sequence[int]
    strides: Sequence[int]

    def locate(self, indices: Indices) -> int:
        _check_range(indices, self.shape)
        return self.address + sum(index * stride for index, stride in zip(indices, self.strides, strict=True))

    def __getitem__(self, indices: Indices) -> Any:
        return decode(self.dtype, ctypes.string_at(self.locate(indices), self.dtype.nbytes))

    def __setitem__(self, indices: Indices, number: Any) -> None:
        ctypes.memmove(self.locate(indices), encode(self.dtype, number), self.dtype.nbytes)


class _Interpreter:
    """One launch. Each method that implements an op takes the op and its operands, and returns its results."""

    def __init__(self, table: bytes) -> None:
        self.table = table
        self.values: dict[Value, Any] = {}  # no function reaches itself, so all can share one table
        self.call_sites: list[Location | None] = []
        self.positions: dict[OpKind, Sequence[int]] = {}  # of the thread that is running

    def run(self, region: Region, arguments: Sequence[Any] = ()) -> list[Any]:
        """What `region` yields."""
        self.values.update(zip(region.arguments, arguments, strict=True))
        *body, terminator = region.ops
        for op in body:
            self.values.update(zip(op.results, self.execute(op), strict=True))
        return self.execute(terminator)

    def execute(self, op: Op) -> list[Any]:
        try:
            operands = [self.read(value) for value in op.operands]
            if isinstance(op.kind, Elementwise):
                return [ops.evaluate(op.kind, op.operands[-1].dtype, op.results[0].dtype, operands)]
            if op.kind not in MEANINGS:
                raise _Undefined("it must be expanded before it can run")
            return MEANINGS[op.kind](self, op, *operands)
        except _Undefined as problem:
            text, location = f"invalid {op.kind}: {problem}", self.locate(op)
            raise InternalError(location.explain(text) if location else text) from None

    def locate(self, op: Op) -> Location | None:
        location = op.location
        for site in reversed(self.call_sites):
            location = location.called_from(site) if location else site
        return location

    # Values.

    def read(self, value: Value) -> Any:
        if isinstance(value, Constant):
            return value.number
        if isinstance(value, Argument) and value not in self.values:
            self.values[value] = self.read_argument(value)
        return self.values[value]

    def read_argument(self, argument: Argument) -> Any:
        view = argument.type
        if not isinstance(view, MemRef):
            return decode(view, self.table, argument.slot.index * WORD_BYTES)
        address = self.word(argument.slot) + view.offset
        return _Tensor(view.dtype, address, list(map(self.word, view.shape)), list(map(self.word, view.strides)))

    def word(self, extent: Extent) -> int:
        return extent if isinstance(extent, int) else int(decode(i64, self.table, extent.index * WORD_BYTES))

    # Memory.

    def alloca(self, op: Op) -> list[Any]:
        return [_Local(list(map(self.word, op.result.memref.shape)))]

    def load(self, op: Op, memory: _Local | _Tensor, *indices: int) -> list[Any]:
        return [memory[indices]]

    def store(self, op: Op, memory: _Local | _Tensor, *operands: Any) -> list[Any]:
        memory[operands[:-1]] = operands[-1]
        return []

    def atomic(self, op: Op, memory: _Local | _Tensor, *operands: Any) -> list[Any]:
        indices, number, dtype = operands[:-1], operands[-1], op.result.dtype
        old = memory[indices]
        memory[indices] = ops.evaluate(op.attribute, dtype, dtype, [old, number]) if op.attribute else number
        return [old]

    def atomic_update(self, op: Op, memory: _Local | _Tensor, *indices: int) -> list[Any]:
        old = memory[indices]
        (memory[indices],) = self.run(op.body, [old])
        return [old]

    def compare_exchange(self, op: Op, memory: _Local | _Tensor, *operands: Any) -> list[Any]:
        indices, (expected, number), dtype = operands[:-2], operands[-2:], op.result.dtype
        old = memory[indices]
        if encode(dtype, old) == encode(dtype, expected):
            memory[indices] = number
        return [old]

    # Control.

    def branch(self, op: Op, condition: int) -> list[Any]:
        return self.run(op.regions[0 if condition else 1])

    def count(self, op: Op, lower: int, upper: int, *initial: Any) -> list[Any]:
        carried = list(initial)
        for index in range(lower, upper):
            carried = self.run(op.body, [index, *carried])
        return carried

    def loop(self, op: Op, *initial: Any) -> list[Any]:
        carried = list(initial)
        while True:
            carried = self.run(op.body, carried)

    def parallel(self, op: Op, *bounds: int) -> list[Any]:
        """Any order of the iterations is right. This one runs them in order."""
        rank = len(op.body.arguments)
        reductions = [(kind, result.dtype) for kind, result in zip(op.attribute.reductions, op.results, strict=True)]
        totals = [ops.identity(kind, dtype) for kind, dtype in reductions]
        for indices in itertools.product(*map(range, bounds[:rank], bounds[rank:])):
            totals = [
                ops.evaluate(kind, dtype, dtype, [total, term])
                for (kind, dtype), total, term in zip(reductions, totals, self.run(op.body, indices), strict=True)
            ]
        return totals

    def scope(self, op: Op) -> list[Any]:
        try:
            return self.run(op.body)
        except _Exit as jump:
            if jump.label is not op.attribute:
                raise
            return jump.numbers

    def yield_(self, op: Op, *numbers: Any) -> list[Any]:
        return list(numbers)

    def exit(self, op: Op, *numbers: Any) -> list[Any]:
        raise _Exit(op.attribute, list(numbers))

    def call(self, op: Op, *arguments: Any) -> list[Any]:
        self.call_sites.append(op.location)
        results = self.run(op.attribute.body, arguments)
        self.call_sites.pop()
        return results

    # Grids.

    def grid(self, op: Op, *extents: int) -> list[Any]:
        """Any order of the threads is right. This one runs each to its end."""
        blocks, threads = extents[:3], extents[3:]
        for reversed_position in itertools.product(*map(range, reversed(threads + blocks))):
            position = reversed_position[::-1]
            self.positions = dict(zip(ops.POSITIONS, (position[:3], position[3:], threads, blocks), strict=True))
            self.run(op.body)
        self.positions = {}
        return []

    def position(self, op: Op) -> list[Any]:
        if not self.positions:
            raise _Undefined("it is outside any grid")
        return [self.positions[op.kind][ops.AXES.index(op.attribute)]]

    def foreign(self, op: Op, *numbers: Any) -> list[Any]:
        text, location = "inline assembly and LLVM intrinsics run only on a compiled target", self.locate(op)
        raise KernelRuntimeError(location.explain(text) if location else text)

    # The host.

    def assert_(self, op: Op, condition: int, *numbers: Any) -> list[Any]:
        if not condition:
            raise op.attribute.exception(numbers, self.table, self.locate(op))
        return []

    def print(self, op: Op, *numbers: Any) -> list[Any]:
        sys.stdout.write(op.attribute.text(numbers, self.table))
        return []


# RANDOM has no entry: the pass that expands it defines it.
MEANINGS: dict[OpKind, Callable[..., list[Any]]] = {
    ops.ALLOCA: _Interpreter.alloca,
    ops.LOAD: _Interpreter.load,
    ops.STORE: _Interpreter.store,
    ops.ATOMIC: _Interpreter.atomic,
    ops.ATOMIC_UPDATE: _Interpreter.atomic_update,
    ops.COMPARE_EXCHANGE: _Interpreter.compare_exchange,
    ops.PRIVATIZE: lambda *_: [],  # only a hint
    ops.IF: _Interpreter.branch,
    ops.FOR: _Interpreter.count,
    ops.LOOP: _Interpreter.loop,
    ops.PARALLEL: _Interpreter.parallel,
    ops.SCOPE: _Interpreter.scope,
    ops.YIELD: _Interpreter.yield_,
    ops.EXIT: _Interpreter.exit,
    ops.CALL: _Interpreter.call,
    ops.PURE_CALL: _Interpreter.call,
    ops.GRID: _Interpreter.grid,
    **dict.fromkeys(ops.POSITIONS, _Interpreter.position),
    ops.FOREIGN: _Interpreter.foreign,
    ops.ASSERT: _Interpreter.assert_,
    ops.PRINT: _Interpreter.print,
}
