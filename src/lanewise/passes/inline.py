"""Replaces every call with the body of its callee."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.errors import Location
from lanewise.ir import ops
from lanewise.ir.nodes import Function, Op, Value
from lanewise.passes.promote import promote_locals
from lanewise.passes.rewriter import Rewriter


def inline_calls(function: Function, *, promote_callees: bool = True) -> Function:
    """Promoting a callee's locals first, once, leaves about a third of its ops to copy at each call."""
    if not any(op.kind is ops.CALL for op in function.body.walk()):
        return function
    return _Inliner(promote_callees).run(function)


class _Inliner(Rewriter):
    def __init__(self, promote_callees: bool) -> None:
        super().__init__()
        self.promote_callees = promote_callees
        self.callees: dict[Function, Function] = {}
        self.call_site: Location | None = None

    def rewrite(self, op: Op) -> Sequence[Value]:
        # Only these ops are ever reported to the user, so only they pay for a chain of calls.
        if self.call_site and op.location and (op.kind.matters_if_unused or op.kind.accesses or op.regions):
            self.location = op.location.called_from(self.call_site)
        if op.kind is not ops.CALL:
            return self.copy(op)
        callee = op.attribute
        if callee not in self.callees:
            self.callees[callee] = promote_locals(callee) if self.promote_callees else callee
        outer, self.call_site = self.call_site, self.location
        results = self.splice(self.callees[callee].body, self.lookup_all(op.operands))
        self.call_site = outer
        return results
