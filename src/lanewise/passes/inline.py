"""Replaces every call with the body of its callee."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from lanewise.errors import Location
from lanewise.ir import ops
from lanewise.ir.nodes import Argument, Function, Op, Region, Value
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.dead_code import remove_dead_code
from lanewise.passes.promote import promote_locals
from lanewise.passes.rewriter import Rewriter
from lanewise.passes.simplify import simplify
from lanewise.types.scalars import Scalar

_MIN_OUTLINED_OPS = 30
_once_for_each = lru_cache(maxsize=1024)  # the library's functions serve every kernel


def inline_calls(function: Function) -> Function:
    """A large callee without effects stays out of line in a rare branch, where it would only cost compile time."""
    if not any(op.kind is ops.CALL for op in function.body.walk()):
        return function
    return _Inliner().run(function)


@_once_for_each
def _prepared(callee: Function) -> Function:
    """Promoting a callee's locals first leaves about a third of its ops to copy at each call."""
    return promote_locals(callee)


@_once_for_each
def _outlined(callee: Function) -> Function | None:
    function = remove_dead_code(simplify(promote_locals(inline_calls(callee)), Aliasing()))
    body = list(function.body.walk())
    is_pure = all(op.kind.jumps or not op.kind.effects for op in body)
    reads_launch = any(isinstance(value, Argument) for value in function.body.uses())
    takes_scalars = all(isinstance(value.type, Scalar) for value in function.body.arguments)
    return function if is_pure and takes_scalars and not reads_launch and len(body) >= _MIN_OUTLINED_OPS else None


class _Inliner(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.call_site: Location | None = None
        self.is_rare = False

    def rewrite(self, op: Op) -> Sequence[Value]:
        # Only these ops are ever reported to the user, so only they pay for a chain of calls.
        if self.call_site and op.location and (op.kind.matters_if_unused or op.kind.accesses or op.regions):
            self.location = op.location.called_from(self.call_site)
        if op.kind is not ops.CALL:
            return self.copy(op)
        arguments = self.lookup_all(op.operands)
        if self.is_rare and (outlined := _outlined(op.attribute)):
            return self.emit(ops.PURE_CALL, arguments, outlined.result_types, outlined).results
        outer, self.call_site = self.call_site, self.location
        results = self.splice(_prepared(op.attribute).body, arguments)
        self.call_site = outer
        return results

    def copy_region(self, region: Region, owner: Op | None = None) -> Region:
        outer = self.is_rare
        self.is_rare |= owner is not None and ops.is_rare(owner) and region is owner.regions[0]
        copy = super().copy_region(region, owner)
        self.is_rare = outer
        return copy
