"""Shows IR in MLIR's generic syntax. Equal functions give equal text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from lanewise.ir import ops
from lanewise.ir.calls import reachable
from lanewise.ir.memory import Extent, MemRef, Slot
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Argument, Constant, Function, Label, Op, OpKind, Region, Value
from lanewise.ir.spelling import kind_name, literal, op_name, predicate, string, type_list, type_name

Attributes = dict[str, str]


def show(function: Function) -> str:
    """The text of `function`, followed by that of each function that it reaches."""
    symbols: dict[Function, str] = {}
    namesakes: Counter[str] = Counter()
    for reached in reachable(function):
        earlier = namesakes[reached.name]
        symbols[reached] = string(f"{reached.name}#{earlier}" if earlier else reached.name)
        namesakes[reached.name] += 1
    return "".join(_Printer(symbols).function(reached) for reached in symbols)


def _dictionary(attributes: Attributes) -> str:
    return "{" + ", ".join(f"{name} = {text}" for name, text in attributes.items()) + "}"


def _array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _word(word: Extent) -> str:
    return _dictionary({"slot": str(word.index)}) if isinstance(word, Slot) else str(word)


def _argument_attributes(argument: Argument) -> Attributes:
    attributes = {"slot": str(argument.slot.index)}
    view = argument.type
    if isinstance(view, MemRef) and view.buffer:
        attributes |= {
            "name": string(view.buffer.name),
            "shape": _array(map(_word, view.shape)),
            "byte_strides": _array(map(_word, view.strides)),
            "byte_offset": str(view.offset),
        }
    return attributes


def _message_attributes(message: Message) -> Attributes:
    def piece(piece: str | Hole | Slot) -> str:
        if isinstance(piece, Hole):
            return _dictionary({"format": string(piece.spec)})
        return _word(piece) if isinstance(piece, Slot) else string(piece)

    error = {"error": string(message.error.__name__)} if message.error else {}
    return {"message": _array(map(piece, message.pieces)), **error}


def _schedule_attributes(schedule: ops.Schedule, loop: Op) -> Attributes:
    kinds = map(kind_name, schedule.reductions, (result.dtype for result in loop.results))
    attributes = {"reductions": _array(map(string, kinds))}
    if schedule.max_threads:
        attributes["max_threads"] = str(schedule.max_threads)
    if schedule.lanes:
        attributes |= {"lanes": str(schedule.lanes), "tail": string(schedule.tail.name.lower())}
    return attributes


class _Printer:
    """Prints one function. It also prints malformed IR, which is when the text is needed most."""

    def __init__(self, symbols: dict[Function, str]) -> None:
        self.symbols = symbols
        self.numbers: dict[Value, int] = {}
        self.labels: dict[Label, int] = {}
        self.lines: list[str] = []

    def function(self, function: Function) -> str:
        body = function.body
        signature = f"{type_list(value.type for value in body.arguments)} -> {type_list(function.result_types)}"
        header = {"sym_name": self.symbols[function], "function_type": signature}
        self.lines.append(f'"func.func"() <{_dictionary(header)}> ({{')
        self.block_header(body, "")
        for value in dict.fromkeys(operand for op in body.walk() for operand in op.operands):
            self.materialise(value)
        for op in body.ops:
            self.op(op, "func.return" if op is body.terminator and op.kind is ops.YIELD else op_name(op), "  ")
        return "\n".join([*self.lines, "}) : () -> ()\n"])

    def materialise(self, value: Value) -> None:
        """Constants and arguments belong to no region, but MLIR needs an op for each."""
        if isinstance(value, Constant):
            source = f'"arith.constant"() <{{value = {literal(value.dtype, value.number)}}}>'
        elif isinstance(value, Argument):
            source = f'"lw.argument"() <{_dictionary(_argument_attributes(value))}>'
        else:
            return
        self.lines.append(f"  {self.names([value])} = {source} : () -> {type_name(value.type)}")

    def names(self, values: Sequence[Value]) -> str:
        return ", ".join(f"%{self.numbers.setdefault(value, len(self.numbers))}" for value in values)

    def block_header(self, region: Region, indent: str) -> None:
        if region.arguments:
            arguments = ", ".join(f"{self.names([value])}: {type_name(value.type)}" for value in region.arguments)
            self.lines.append(f"{indent}^bb0({arguments}):")

    def op(self, op: Op, name: str, indent: str) -> None:
        results = f"{self.names(op.results)} = " if op.results else ""
        attributes = self.attributes(op)
        # MLIR's ops take no properties but their own, so a mark of ours goes where any attribute may stand.
        marks = {mark: attributes.pop(mark) for mark in list(attributes) if mark.startswith("lw.")}
        self.lines.append(f'{indent}{results}"{name}"({self.names(op.operands)})')
        if attributes:
            self.lines[-1] += f" <{_dictionary(attributes)}>"
        for position, region in enumerate(op.regions):
            self.lines[-1] += ", {" if position else " ({"
            self.block_header(region, indent)
            for inner in region.ops:
                self.op(inner, op_name(inner), indent + "  ")
            self.lines.append(indent + "}")
        if op.regions:
            self.lines[-1] += ")"
        if marks:
            self.lines[-1] += f" {_dictionary(marks)}"
        result_types = type_name(op.result.type) if len(op.results) == 1 else type_list(r.type for r in op.results)
        self.lines[-1] += f" : {type_list(value.type for value in op.operands)} -> {result_types}"

    def attributes(self, op: Op) -> Attributes:
        match op.attribute:
            case None:
                comparison = predicate(op)
                return {"predicate": comparison} if comparison else {}
            case ops.FUSABLE:
                return {"fastmath": "#arith.fastmath<contract>"}
            case OpKind() as kind:
                return {"kind": string(kind_name(kind, op.operands[0].dtype))}
            case Label() as label:
                return {"label": str(self.labels.setdefault(label, len(self.labels)))}
            case Function() as callee:
                return {"callee": "@" + self.symbols[callee]}
            case Message() as message:
                return _message_attributes(message)
            case ops.Schedule() as schedule:
                return _schedule_attributes(schedule, op)
            case str() as axis if op.kind in ops.POSITIONS:
                return {"dimension": f"#gpu<dim {axis}>"}
            case ops.Foreign(intrinsic=name) if name:
                return {"intrinsic": string(name)}
            case ops.Foreign(assembly=choices):
                return {"assembly": _array(_array(map(string, choice)) for choice in choices)}
            case str() as mark:
                return {f"lw.{mark}": "true"}
            case other:
                return {"attribute": string(repr(other))}
