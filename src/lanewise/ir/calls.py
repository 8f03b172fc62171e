"""The call graph."""

from __future__ import annotations

from lanewise.ir.nodes import Function


def reachable(function: Function) -> list[Function]:
    """`function`, then each function that it can reach, once and in the order that they are found."""
    functions, seen = [function], {function}
    for caller in functions:
        for op in caller.body.walk():
            if isinstance(op.attribute, Function) and op.attribute not in seen:
                seen.add(op.attribute)
                functions.append(op.attribute)
    return functions
