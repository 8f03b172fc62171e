"""Makes the exits of gangs cheaper. In `while count < limit and norm < 4`, the uniform half needs no mask."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile

from lanewise.ir import ops
from lanewise.ir.nodes import Constant, Elementwise, Function, Op, Region, Value
from lanewise.passes.rewriter import Rewriter
from lanewise.targets.cpu.lanes import Lanes

_MAX_MOVED_OPS = 16
_MAX_DEPTH = 4  # of the ANDs and ORs in a test

_Reason = tuple[Value, bool]  # a condition, and the value of it that makes a lane leave


def split_exits(function: Function) -> Function:
    return _ExitSplitter().run(function) if any(len(_reasons(op)) > 1 for op in function.body.walk()) else function


def _reasons(op: Op) -> list[_Reason]:
    """If `op` is a branch that only exits: the conditions of which any one makes it do so."""

    def expand(condition: Value, holds: bool, depth: int) -> list[_Reason]:
        if depth and (operands := condition.made_by(ops.OR if holds else ops.AND)):
            return [reason for operand in operands for reason in expand(operand, holds, depth - 1)]
        match condition.made_by(ops.XOR):
            case [opposite, Constant(number=1)]:
                return expand(opposite, not holds, depth)
        return [(condition, holds)]

    only_exits = op.kind is ops.IF and [arm.ops[0].kind for arm in op.regions] == [ops.EXIT, ops.YIELD]
    return expand(op.operands[0], True, _MAX_DEPTH) if only_exits and not op.results else []


def _with_exit_last(region: Region) -> Region:
    """Moves a short computation above the exit that it follows. Then fewer values live across the branch."""
    *body, last = region.ops
    tail = list(takewhile(lambda op: isinstance(op.kind, Elementwise), reversed(body)))[::-1]
    head = body[: len(body) - len(tail)]
    if not (head and _reasons(head[-1]) and len(tail) <= _MAX_MOVED_OPS):
        return region
    reordered = Region()
    reordered.arguments, reordered.ops = region.arguments, [*head[:-1], *tail, head[-1], last]
    return reordered


class _ExitSplitter(Rewriter):
    lanes: Lanes | None = None

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.kind is ops.PARALLEL and op.attribute.lanes > 1:
            self.lanes = Lanes(op.body, *op.body.arguments)
            results, self.lanes = self.copy(op), None
            return results
        if self.lanes and (reasons := _reasons(op)):
            uniform = [reason for reason in reasons if self.lanes.is_uniform(reason[0])]
            if 0 < len(uniform) < len(reasons):
                for group in (uniform, [reason for reason in reasons if reason not in uniform]):
                    self.branch(self.any_of(group), lambda: self.splice(op.regions[0]))
                return ()
        return self.copy(op)

    def splice(self, region: Region, arguments: Sequence[Value] = ()) -> list[Value]:
        return super().splice(_with_exit_last(region) if self.lanes else region, arguments)

    def any_of(self, reasons: list[_Reason]) -> Value:
        conditions = (self.lookup(value) if holds else self.logical_not(self.lookup(value)) for value, holds in reasons)
        return reduce(lambda a, b: self.apply(ops.OR, a, b), conditions)
