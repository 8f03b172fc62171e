"""The IR as bytes, and back. They name a kernel's code, and let a process compile variants without a trace."""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import Any

from lanewise.cache.encoding import Codec
from lanewise.errors import Location
from lanewise.ir.calls import reachable
from lanewise.ir.nodes import Argument, Constant, Function, Label, Op, Region, Value, argument, constant


def dump(kernel: Function) -> bytes:
    """Equal kernels give equal bytes."""
    writer = _Writer()
    bodies = [[writer.shared(function), writer.region(function.body)] for function in reachable(kernel)]
    return json.dumps([writer.table, bodies], separators=(",", ":")).encode()


def load(data: bytes) -> Function:
    table, bodies = json.loads(data)
    reader = _Reader(table)
    for function, body in bodies:
        reader.shared[function].body = reader.region(body)
    kernel: Function = reader.shared[bodies[0][0]]
    return kernel


class _Writer(Codec):
    """All that ops refer to is a row of one table. A value that a region defines has a row that says only its type."""

    def __init__(self) -> None:
        self.table: list[Any] = []
        self._rows: dict[Hashable, int] = {}

    def shared(self, item: Hashable) -> int:
        if (row := self._rows.get(item)) is None:
            self.table.append(self._row(item))
            row = self._rows[item] = len(self.table) - 1
        return row

    def _row(self, item: Any) -> list[Any]:
        match item:
            case Constant():
                return ["constant", self.shared(item.type), item.number]
            case Argument():
                return ["argument", self.shared(item.type), self.shared(item.slot)]
            case Value():
                return ["value", self.shared(item.type)]
            case Location():
                return ["location", self.shared(item.file), *item[1:-1], self.shared(item.caller)]
            case Function():
                return ["function", item.name]
            case Label():
                return ["label"]
        return ["other", self.encode(item)]

    def region(self, region: Region) -> list[Any]:
        return [list(map(self.shared, region.arguments)), list(map(self._op, region.ops))]

    def _op(self, op: Op) -> list[Any]:
        shared = self.shared
        values = list(map(shared, op.operands)), list(map(shared, op.results))
        return [shared(op.kind), shared(op.attribute), shared(op.location), *values, *map(self.region, op.regions)]


class _Reader(Codec):
    def __init__(self, table: list[Any]) -> None:
        self.shared: list[Any] = []
        for row in table:
            self.shared.append(self._item(row))

    def _item(self, row: list[Any]) -> Any:
        shared = self.shared
        match row:
            case ["constant", dtype, number]:
                return constant(shared[dtype], number)
            case ["argument", value_type, slot]:
                return argument(shared[value_type], shared[slot])
            case ["value", value_type]:
                return Value(shared[value_type])
            case ["location", file, *span, caller]:
                return Location._make([shared[file], *span, shared[caller]])
            case ["function", name]:
                return Function(name, Region())
            case ["label"]:
                return Label()
        return self.decode(row[1])

    def region(self, data: list[Any]) -> Region:
        arguments, ops = data
        region = Region()
        region.arguments = [self.shared[row] for row in arguments]
        region.ops = [self._op(*op) for op in ops]
        return region

    def _op(self, kind: int, attribute: int, location: int, operands: list[int], results: list[int], *inner: Any) -> Op:
        shared = self.shared
        regions = tuple(map(self.region, inner))
        op = Op(shared[kind], [shared[row] for row in operands], (), shared[attribute], regions, shared[location])
        op.results = [shared[row] for row in results]
        for result in op.results:
            result.op = op
        return op
