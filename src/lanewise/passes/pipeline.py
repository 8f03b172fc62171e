"""The order of the passes that every target runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from lanewise.errors import InternalError
from lanewise.ir.nodes import Function
from lanewise.ir.verifier import verify
from lanewise.passes.aliasing import Aliasing
from lanewise.passes.atomics import plan_atomics
from lanewise.passes.cells import keep_cells_in_locals
from lanewise.passes.dead_code import remove_dead_code
from lanewise.passes.factoring import factor_sums
from lanewise.passes.grids import grids_to_loops
from lanewise.passes.guards import tighten_bounds
from lanewise.passes.inline import inline_calls
from lanewise.passes.promote import promote_locals
from lanewise.passes.random import expand_random
from lanewise.passes.simplify import simplify

Pass = Callable[[Function], Function]


def scalar_passes(aliasing: Aliasing) -> list[Pass]:
    """From the front end's IR to plain SSA with no calls."""
    return [
        inline_calls,
        grids_to_loops,
        expand_random,  # before any loop changes shape, because streams are keyed on loop indices
        promote_locals,
        partial(simplify, aliasing=aliasing),
        partial(tighten_bounds, aliasing=aliasing),
        remove_dead_code,
    ]


def memory_passes(aliasing: Aliasing, *, fast_math: bool) -> list[Pass]:
    """These need equal indices to be one value and invariant ones to stand outside loops, as `simplify` leaves them."""
    return [
        partial(plan_atomics, aliasing=aliasing, fast_math=fast_math),
        partial(promote_locals, with_selects=True),  # now that loops are unrolled and shared locals are reduced
        partial(keep_cells_in_locals, aliasing=aliasing),  # also the cells of updates that have just become plain
        promote_locals,
        factor_sums,
        partial(simplify, aliasing=aliasing),
        remove_dead_code,
    ]


def run_passes(function: Function, passes: Iterable[Pass], *, verify_each: bool) -> Function:
    if verify_each:
        verify(function)
    for rewrite in passes:
        function = rewrite(function)
        if verify_each:
            try:
                verify(function)
            except InternalError as error:
                raise InternalError(f"after {getattr(rewrite, 'func', rewrite)}: {error}") from None
    return function
