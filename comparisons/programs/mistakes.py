"""The class of exception that catches each common mistake."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu, debug=True)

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
    "out of scope": (lw.QuadrantsNameError, out_of_scope, 1),
    "break in parallel": (lw.QuadrantsSyntaxError, break_in_parallel),
    "assign to a parameter": (lw.QuadrantsSyntaxError, assign_to_parameter, 1),
    "reuse as a loop variable": (lw.QuadrantsSyntaxError, reuse_as_loop_variable),
    "missing argument": (lw.QuadrantsSyntaxError, store),
    "static of a run-time value": (lw.QuadrantsCompilationError, static_of_a_runtime_value, 2),
    "failed static assert": (lw.QuadrantsCompilationError, failed_static_assert),
    "float condition": (lw.QuadrantsTypeError, float_condition, 1),
    "float shift": (lw.QuadrantsTypeError, float_shift, 1),
    "oversized literal": (lw.QuadrantsTypeError, oversized_literal, 1),
    "out of bounds": (lw.QuadrantsAssertionError, store, 4),
    "negative index": (lw.QuadrantsAssertionError, store, -1),
    "failed assert": (lw.QuadrantsAssertionError, positive, -1),
    "float for an integer": (lw.QuadrantsRuntimeTypeError, store, 1.5),
    "field for an ndarray": (lw.QuadrantsRuntimeTypeError, first, cells),
    "wrong dtype": (TypeError, first, lw.ndarray(lw.i32, 2)),
    "wrong rank": (ValueError, first, np.ones((2, 2), np.float32)),
    "wrong shape": (ValueError, cells.from_numpy, np.ones(5, np.float32)),
    "unknown option": (KeyError, lambda: lw.init(arch=lw.cpu, speed=11)),
}
BASES = (lw.QuadrantsCompilationError, lw.QuadrantsRuntimeError, SyntaxError, NameError, TypeError, AssertionError)
for name, (expected, function, *arguments) in mistakes.items():
    try:
        function(*arguments)
    except expected:
        record(name, [issubclass(expected, base) for base in BASES])
    else:
        raise AssertionError(f"{name} raised nothing")
