"""The data structures of the IR: values, ops, regions and functions."""

from __future__ import annotations

import enum
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from lanewise.errors import Location
from lanewise.ir.memory import MemRef, Slot
from lanewise.types.scalars import Scalar

IRType = Scalar | MemRef


class Effect(enum.Flag):
    """What an op does besides computing its results. An op with regions also does what they do."""

    NONE = 0
    READ = enum.auto()
    WRITE = enum.auto()
    ALLOCATE = enum.auto()
    FAIL = enum.auto()
    OBSERVE = enum.auto()  # the number and order of executions can be seen
    JUMP = enum.auto()  # ends its region
    LOCATE = enum.auto()  # its result depends on the thread of a grid that runs it


@dataclass(frozen=True, eq=False)
class OpKind:
    name: str  # MLIR's, where it has one
    effects: Effect = Effect.NONE

    @cached_property
    def jumps(self) -> bool:
        return Effect.JUMP in self.effects

    @cached_property
    def writes(self) -> bool:
        return Effect.WRITE in self.effects

    @cached_property
    def accesses(self) -> bool:
        return bool(self.effects & (Effect.READ | Effect.WRITE))

    @cached_property
    def matters_if_unused(self) -> bool:
        return bool(self.effects & ~(Effect.READ | Effect.ALLOCATE | Effect.LOCATE))

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False, repr=False)
class Elementwise(OpKind):
    """A pure, total function of scalars, so any pass may run it early, twice or for idle lanes."""

    arity: int = 2
    accepts: type[Scalar] = Scalar  # the class of the operands, which all have one type
    evaluate: Callable[..., Any] = field(kw_only=True)  # (operand type, *numbers) to a number, before wrapping
    commutative: bool = False
    compares: bool = False  # the result is u1
    cost: int = 1  # rough issue slots, for cost models


class Value:
    """An SSA value: the result of `op`, or else an argument of a region. Values compare by identity."""

    __slots__ = ("__weakref__", "op", "type")

    def __init__(self, type: IRType, op: Op | None = None) -> None:
        self.type = type
        self.op = op

    @property
    def dtype(self) -> Scalar:
        """The type of a scalar, or of the scalars in a memref."""
        return self.type.dtype if isinstance(self.type, MemRef) else self.type

    @property
    def memref(self) -> MemRef:
        assert isinstance(self.type, MemRef)
        return self.type

    def made_by(self, kind: OpKind) -> Sequence[Value]:
        """The operands of the op that computes this value if it is of this kind, and otherwise nothing."""
        return self.op.operands if self.op is not None and self.op.kind is kind else ()


class Constant(Value):
    """A number. It belongs to no region, and equal ones are one object."""

    __slots__ = ("number",)
    number: Any


class Argument(Value):
    """A scalar in the launch table, or a view of a tensor argument. Like a constant, it is visible everywhere."""

    __slots__ = ("slot",)
    slot: Slot


_constants: WeakValueDictionary[tuple[Scalar, object], Constant] = WeakValueDictionary()
_arguments: WeakValueDictionary[tuple[IRType, Slot], Argument] = WeakValueDictionary()


def constant(dtype: Scalar, number: float) -> Constant:
    number = dtype.wrap(number)
    key = dtype, struct.pack("d", number) if isinstance(number, float) else number  # zeros and NaNs differ in bits
    if (value := _constants.get(key)) is None:
        value = Constant(dtype)
        value.number = number
        _constants[key] = value
    return value


def argument(type: IRType, slot: Slot) -> Argument:
    if (value := _arguments.get((type, slot))) is None:
        value = Argument(type)
        value.slot = slot
        _arguments[type, slot] = value
    return value


def tensor(view: MemRef) -> Argument:
    assert view.buffer is not None
    return argument(view, view.buffer.address)


class Op:
    __slots__ = ("attribute", "kind", "location", "operands", "regions", "results")

    def __init__(
        self,
        kind: OpKind,
        operands: Sequence[Value] = (),
        result_types: Sequence[IRType] = (),
        attribute: Any = None,
        regions: Sequence[Region] = (),
        location: Location | None = None,
    ) -> None:
        self.kind = kind
        self.operands = tuple(operands)
        self.results = [Value(type, self) for type in result_types]
        self.attribute = attribute  # hashable; `ops` says what it is for each kind
        self.regions = regions
        self.location = location

    @property
    def result(self) -> Value:
        (result,) = self.results
        return result

    @property
    def indices(self) -> tuple[Value, ...]:
        """Those of an access to memory, whose first operand is the memref."""
        return self.operands[1 : 1 + len(self.operands[0].memref.shape)]

    @property
    def body(self) -> Region:
        (region,) = self.regions
        return region

    def walk(self) -> Iterator[Op]:
        """This op, then all the ops inside it."""
        yield self
        for region in self.regions:
            yield from region.walk()


class Region:
    """A list of ops, of which the last and no other is a jump. It sees the values of the regions around it."""

    __slots__ = ("arguments", "ops")

    def __init__(self, argument_types: Sequence[IRType] = ()) -> None:
        self.arguments = [Value(type) for type in argument_types]
        self.ops: list[Op] = []

    @property
    def terminator(self) -> Op:
        return self.ops[-1]

    @property
    def is_closed(self) -> bool:
        return bool(self.ops) and self.ops[-1].kind.jumps

    def walk(self) -> Iterator[Op]:
        """All the ops in this region at any depth, in program order."""
        pending = [iter(self.ops)]
        while pending:
            for op in pending[-1]:
                yield op
                if op.regions:
                    pending += [iter(region.ops) for region in reversed(op.regions)]
                    break
            else:
                pending.pop()

    def definitions(self) -> set[Value]:
        """All the values made in this region. Any other value is the same at each execution of it."""
        values = set(self.arguments)
        for op in self.walk():
            values.update(op.results, *(region.arguments for region in op.regions))
        return values

    def uses(self) -> set[Value]:
        return {operand for op in self.walk() for operand in op.operands}


class Label:
    """Names a `scope`, so that an `exit` can leave it."""

    __slots__ = ()


@dataclass(eq=False)
class Function:
    """A kernel or a func. Its parameters are the body's arguments, and its results are what the body yields.

    A kernel has no parameters: it reads the launch table.
    """

    name: str
    body: Region

    @property
    def result_types(self) -> list[IRType]:
        return [value.type for value in self.body.terminator.operands]
