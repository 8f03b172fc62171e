"""Which classes of exception each common mistake raises."""

import numpy as np

import lanewise as lw
from comparisons.recording import record, record_failure

lw.init(arch=lw.cpu, debug=True)

NAMES = ("Compilation", "Syntax", "Name", "Type", "Runtime", "Assertion", "RuntimeType")
OWN = {name: getattr(lw, f"Quadrants{name}Error") for name in NAMES}
BUILTIN = {kind.__name__: kind for kind in (SyntaxError, NameError, TypeError, ValueError, KeyError, AssertionError)}
cells = lw.field(lw.f32, 4)


@lw.kernel
def out_of_scope(flag: int) -> int:
    if flag:
        result = 1
    return result


@lw.kernel
def break_in_parallel():
    for i in cells:
        if i == 2:
            break


@lw.kernel
def assign_to_parameter(n: int):
    n = n + 1


@lw.kernel
def reuse_as_loop_variable():
    i = 0
    for i in range(4):
        cells[i] = 1


@lw.kernel
def static_of_a_runtime_value(n: int):
    if lw.static(n > 1):
        cells[0] = 1


@lw.kernel
def failed_static_assert():
    lw.static_assert(cells.shape[0] == 5)


@lw.kernel
def float_condition(x: float):
    if x:
        cells[0] = 1


@lw.kernel
def float_shift(x: float):
    cells[0] = x << 1


@lw.kernel
def oversized_literal(n: int):
    cells[0] = n + 0xFFFFFFFFF


@lw.kernel
def store(i: lw.i32):
    cells[i] = 1


@lw.kernel
def positive(x: float):
    assert x > 0, f"{x} is not positive"


@lw.kernel
def first(x: lw.types.ndarray(lw.f32, 1)) -> float:
    return x[0]


store(3)
positive(1)
record("a good call", first(np.ones(2, np.float32)))

mistakes = {
    "out of scope": lambda: out_of_scope(1),
    "break in parallel": break_in_parallel,
    "assign to a parameter": lambda: assign_to_parameter(1),
    "reuse as a loop variable": reuse_as_loop_variable,
    "static of a run-time value": lambda: static_of_a_runtime_value(2),
    "failed static assert": failed_static_assert,
    "float condition": lambda: float_condition(1),
    "float shift": lambda: float_shift(1),
    "oversized literal": lambda: oversized_literal(1),
    "out of bounds": lambda: store(4),
    "negative index": lambda: store(-1),
    "failed assert": lambda: positive(-1),
    "float for an integer": lambda: store(1.5),
    "missing argument": store,
    "field for an ndarray": lambda: first(cells),
}
for name, mistake in mistakes.items():
    record_failure(name, mistake, OWN | BUILTIN)

# Only the built-in class is promised for these.
for name, mistake in {
    "wrong dtype": lambda: first(lw.ndarray(lw.i32, 2)),
    "wrong rank": lambda: first(np.ones((2, 2), np.float32)),
    "wrong shape": lambda: cells.from_numpy(np.ones(5, np.float32)),
    "unknown option": lambda: lw.init(arch=lw.cpu, speed=11),
}.items():
    record_failure(name, mistake, BUILTIN)
