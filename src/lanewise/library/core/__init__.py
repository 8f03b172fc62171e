"""What the rest of the library stands on: everything that goes straight to ops, or that steers the front end."""

from lanewise.frontend.calls import static
from lanewise.library.core import constructors, operators, printing, python_builtins
from lanewise.library.core.atomics import (
    atomic_add,
    atomic_and,
    atomic_max,
    atomic_min,
    atomic_mul,
    atomic_or,
    atomic_sub,
    atomic_xor,
)
from lanewise.library.core.casts import bit_cast, cast
from lanewise.library.core.compile_time import static_assert, static_print
from lanewise.library.core.functions import absolute, ceil, floor, maximum, minimum, on_host, power, select, sqrt
from lanewise.library.core.iteration import grouped, loop_config, ndrange

__all__ = [
    "absolute",
    "atomic_add",
    "atomic_and",
    "atomic_max",
    "atomic_min",
    "atomic_mul",
    "atomic_or",
    "atomic_sub",
    "atomic_xor",
    "bit_cast",
    "cast",
    "ceil",
    "constructors",
    "floor",
    "grouped",
    "loop_config",
    "maximum",
    "minimum",
    "ndrange",
    "on_host",
    "operators",
    "power",
    "printing",
    "python_builtins",
    "select",
    "sqrt",
    "static",
    "static_assert",
    "static_print",
]
