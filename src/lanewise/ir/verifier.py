"""Checks that IR is well formed, in one walk over each function."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.errors import InternalError
from lanewise.ir import ops
from lanewise.ir.memory import MemRef
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import (
    Argument,
    Constant,
    Effect,
    Elementwise,
    Function,
    IRType,
    Label,
    Op,
    OpKind,
    Region,
    Value,
)
from lanewise.types.scalars import Scalar, i32, i64, u1, u32

_ON_BOOLEANS = (ops.AND, ops.OR, ops.XOR, ops.EQ, ops.NE, ops.LT, ops.LE, ops.SELECT, ops.CAST, ops.RARELY)


def verify(function: Function) -> None:
    """Raise `InternalError` at the first malformed op of `function` or of a function that it reaches."""
    try:
        _Verifier(function, {}).check_function()
    except _Malformed as problem:
        raise InternalError(f"invalid function {function.name}: {problem}") from None


class _Malformed(Exception):
    """What is wrong with the op that is being checked."""


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise _Malformed(problem)


def _types(values: Sequence[Value]) -> list[IRType]:
    return [value.type for value in values]


def _expect(what: str, values: Sequence[Value], types: Sequence[IRType]) -> None:
    if _types(values) != list(types):
        raise _Malformed(f"{what} must be {list(types)}, not {_types(values)}")


def _expect_scalars(what: str, values: Sequence[Value]) -> None:
    _require(all(isinstance(value.type, Scalar) for value in values), f"{what} must be scalars")


def _expect_indices(what: str, values: Sequence[Value]) -> None:
    if not all(value.type is i32 or value.type is i64 for value in values):
        raise _Malformed(f"{what} must be i32 or i64, not {_types(values)}")


def _expect_defined_on(kind: Elementwise, dtype: Scalar) -> None:
    if (dtype is u1 and kind not in _ON_BOOLEANS) or not isinstance(dtype, kind.accepts):
        raise _Malformed(f"{kind} is not defined on {dtype}")


def _expect_reduction(kind: Elementwise, dtype: Scalar) -> None:
    _require(kind in ops.REDUCTIONS, f"{kind} is not a reduction")
    _expect_defined_on(kind, dtype)


def _check_elementwise(op: Op, kind: Elementwise) -> None:
    if len(op.operands) != kind.arity or len(op.results) != 1:
        raise _Malformed(f"it must have {kind.arity} operands and one result")
    _expect_scalars("operands and results", [*op.operands, *op.results])
    dtype = op.operands[-1].dtype
    _expect_defined_on(kind, dtype)
    _expect("operands", op.operands, [u1, dtype, dtype] if kind is ops.SELECT else [dtype] * kind.arity)
    if kind is ops.BITCAST:
        _require(op.result.dtype.bitwidth == dtype.bitwidth, "it must keep the width")
    elif kind is not ops.CAST:
        _expect("results", op.results, [u1 if kind.compares else dtype])


def _check_access(op: Op, values: int, results: int) -> Scalar:
    """The type of the cell that `op` reaches, with `values` more operands after its indices."""
    _require(op.operands and isinstance(op.operands[0].type, MemRef), "its first operand must be a memref")
    view = op.operands[0].memref
    rank = len(view.shape)
    _require(len(op.operands) == 1 + rank + values, f"it must have {rank} indices and {values} values")
    _expect_indices("indices", op.operands[1 : 1 + rank])
    _expect("values", op.operands[1 + rank :], [view.dtype] * values)
    _expect("results", op.results, [view.dtype] * results)
    return view.dtype


def _check_message(op: Op, numbers: Sequence[Value]) -> None:
    _require(isinstance(op.attribute, Message), "its attribute must be a Message")
    holes = sum(isinstance(piece, Hole) for piece in op.attribute.pieces)
    _require(holes == len(numbers), f"its message has {holes} holes for {len(numbers)} numbers")
    _expect_scalars("numbers", numbers)
    _expect("results", op.results, [])


class _Verifier:
    """Checks one function. Each method that checks a kind of op also checks the op's regions."""

    def __init__(self, function: Function, verifiers: dict[Function, _Verifier]) -> None:
        self.function = function
        self.verifiers = verifiers  # of all the functions met so far
        verifiers[function] = self
        self.finished = False
        self.defined: set[Value] = set()
        self.visible: set[Value] = set()
        self.labels: dict[Label, list[IRType]] = {}  # those that an EXIT may name, with their scopes' results
        self.yielded: Sequence[IRType] = ()  # what the innermost region must yield
        self.in_parallel = False
        self.starts_threads = False

    def check_function(self) -> None:
        body = self.function.body
        _require(body.is_closed and body.terminator.kind is ops.YIELD, "a function must end in a yield")
        self.check_region(body, _types(body.arguments), self.function.result_types)
        self.finished = True

    def check_region(self, region: Region, arguments: Sequence[IRType], yielded: Sequence[IRType]) -> None:
        _expect("region arguments", region.arguments, arguments)
        _require(region.is_closed, "a region must end in a jump")
        outer, self.yielded = self.yielded, yielded
        self.define(region.arguments, None)
        for op in region.ops:
            try:
                self.check_op(op, region)
            except _Malformed as problem:
                text = f"invalid {op.kind} in {self.function.name}: {problem}"
                raise InternalError(op.location.explain(text) if op.location else text) from None
        self.visible.difference_update(region.arguments, *(op.results for op in region.ops))
        self.yielded = outer

    def check_op(self, op: Op, region: Region) -> None:
        for position, operand in enumerate(op.operands):
            if operand not in self.visible and not isinstance(operand, Constant | Argument):
                source = operand.op.kind if operand.op else "a region"
                raise _Malformed(f"operand {position}, from {source}, is not visible here")
        _require(op is region.terminator or Effect.JUMP not in op.kind.effects, "a jump must end its region")
        if isinstance(op.kind, Elementwise):
            _require(not op.regions, "it must have no regions")
            _check_elementwise(op, op.kind)
        else:
            _require(op.kind in RULES, "the verifier has no rule for it")
            regions, rule = RULES[op.kind]
            _require(len(op.regions) == regions, f"it must have {regions} regions")
            rule(self, op)
        self.define(op.results, op)

    def define(self, values: Sequence[Value], op: Op | None) -> None:
        for value in values:
            _require(value not in self.defined, "a value is defined twice")
            _require(value.op is op, "a value names another op as its source")
            self.defined.add(value)
            self.visible.add(value)

    def check_sealed_region(self, region: Region, arguments: Sequence[IRType], yielded: Sequence[IRType]) -> None:
        """Check a region that no EXIT may leave."""
        outer, self.labels = self.labels, {}
        self.check_region(region, arguments, yielded)
        self.labels = outer

    def note_threads(self) -> None:
        _require(not self.in_parallel, "a parallel loop is nested in another")
        self.starts_threads = True

    # Memory.

    def alloca(self, op: Op) -> None:
        _expect("operands", op.operands, [])
        _require(len(op.results) == 1 and isinstance(op.result.type, MemRef), "its result must be a memref")
        view = op.result.memref
        _require(view.buffer is None and all(isinstance(extent, int) for extent in view.shape), "it must make a local")

    def load(self, op: Op) -> None:
        _check_access(op, values=0, results=1)

    def store(self, op: Op) -> None:
        _check_access(op, values=1, results=0)

    def atomic(self, op: Op) -> None:
        dtype = _check_access(op, values=1, results=1)
        if op.attribute is not None:
            _expect_reduction(op.attribute, dtype)

    def atomic_update(self, op: Op) -> None:
        dtype = _check_access(op, values=0, results=1)
        self.check_sealed_region(op.body, [dtype], [dtype])

    def compare_exchange(self, op: Op) -> None:
        _check_access(op, values=2, results=1)

    def privatize(self, op: Op) -> None:
        _require(op.operands and isinstance(op.operands[0].type, MemRef), "its first operand must be a memref")
        _expect("the count", op.operands[1:], [i64])
        _expect_reduction(op.attribute, op.operands[0].dtype)

    # Control.

    def branch(self, op: Op) -> None:
        _expect("operands", op.operands, [u1])
        for arm in op.regions:
            self.check_region(arm, [], _types(op.results))

    def count(self, op: Op) -> None:
        _require(len(op.operands) >= 2, "it must have two bounds")
        index, carried = op.operands[0].type, _types(op.results)
        _expect_indices("bounds", op.operands[:2])
        _expect("operands", op.operands, [index, index, *carried])
        self.check_region(op.body, [index, *carried], carried)

    def loop(self, op: Op) -> None:
        _expect("results", op.results, [])
        self.check_region(op.body, _types(op.operands), _types(op.operands))

    def parallel(self, op: Op) -> None:
        _require(isinstance(op.attribute, ops.Schedule), "its attribute must be a Schedule")
        indices = op.body.arguments
        _expect_indices("indices", indices)
        _expect("bounds", op.operands, _types(indices) * 2)
        _require(len(op.attribute.reductions) == len(op.results), "it must have one result for each reduction")
        _expect_scalars("results", op.results)
        for kind, result in zip(op.attribute.reductions, op.results, strict=True):
            _expect_reduction(kind, result.dtype)
        if op.attribute.lanes:
            _require(len(indices) == 1, "a loop in lanes must have one index")
        else:
            self.note_threads()
        outer, self.in_parallel = self.in_parallel, True
        self.check_sealed_region(op.body, _types(indices), _types(op.results))
        self.in_parallel = outer

    def scope(self, op: Op) -> None:
        _expect("operands", op.operands, [])
        _require(isinstance(op.attribute, Label), "its attribute must be a Label")
        _require(op.attribute not in self.labels, "a scope around it has the same label")
        self.labels[op.attribute] = _types(op.results)
        self.check_region(op.body, [], _types(op.results))
        del self.labels[op.attribute]

    def yield_(self, op: Op) -> None:
        _expect("operands", op.operands, self.yielded)
        _expect("results", op.results, [])

    def exit(self, op: Op) -> None:
        _require(op.attribute in self.labels, "its scope is not around it, or lies beyond a parallel loop or an update")
        _expect("operands", op.operands, self.labels[op.attribute])
        _expect("results", op.results, [])

    def call(self, op: Op) -> None:
        callee = op.attribute
        _require(isinstance(callee, Function), "its attribute must be a Function")
        if callee not in self.verifiers:
            _Verifier(callee, self.verifiers).check_function()
        _require(self.verifiers[callee].finished, f"{callee.name} reaches itself")
        _expect("operands", op.operands, _types(callee.body.arguments))
        _expect("results", op.results, callee.result_types)
        if self.verifiers[callee].starts_threads:
            self.note_threads()

    # Grids.

    def grid(self, op: Op) -> None:
        _expect("extents", op.operands, [i32] * 2 * len(ops.AXES))
        _expect("results", op.results, [])
        self.note_threads()
        outer = self.in_parallel, self.visible
        self.in_parallel, self.visible = True, set()
        self.check_sealed_region(op.body, [], [])
        self.in_parallel, self.visible = outer

    def position(self, op: Op) -> None:
        _expect("operands", op.operands, [])
        _expect("results", op.results, [i32])
        _require(op.attribute in ops.AXES, "its attribute must be an axis")

    def foreign(self, op: Op) -> None:
        _require(isinstance(op.attribute, ops.Foreign), "its attribute must be a Foreign")
        _expect_scalars("operands and results", [*op.operands, *op.results])

    # The host.

    def assert_(self, op: Op) -> None:
        _expect("the condition", op.operands[:1], [u1])
        _check_message(op, op.operands[1:])
        _require(op.attribute.error, "its message must name an exception")

    def print(self, op: Op) -> None:
        _check_message(op, op.operands)

    def random(self, op: Op) -> None:
        _expect("operands", op.operands, [])
        _expect("results", op.results, [u32])


# For each kind that is not elementwise: its number of regions, and the rest of its rule.
RULES: dict[OpKind, tuple[int, Callable[[_Verifier, Op], None]]] = {
    ops.ALLOCA: (0, _Verifier.alloca),
    ops.LOAD: (0, _Verifier.load),
    ops.STORE: (0, _Verifier.store),
    ops.ATOMIC: (0, _Verifier.atomic),
    ops.ATOMIC_UPDATE: (1, _Verifier.atomic_update),
    ops.COMPARE_EXCHANGE: (0, _Verifier.compare_exchange),
    ops.PRIVATIZE: (0, _Verifier.privatize),
    ops.IF: (2, _Verifier.branch),
    ops.FOR: (1, _Verifier.count),
    ops.LOOP: (1, _Verifier.loop),
    ops.PARALLEL: (1, _Verifier.parallel),
    ops.SCOPE: (1, _Verifier.scope),
    ops.YIELD: (0, _Verifier.yield_),
    ops.EXIT: (0, _Verifier.exit),
    ops.CALL: (0, _Verifier.call),
    ops.PURE_CALL: (0, _Verifier.call),
    ops.GRID: (1, _Verifier.grid),
    **dict.fromkeys(ops.POSITIONS, (0, _Verifier.position)),
    ops.FOREIGN: (0, _Verifier.foreign),
    ops.ASSERT: (0, _Verifier.assert_),
    ops.PRINT: (0, _Verifier.print),
    ops.RANDOM: (0, _Verifier.random),
}
