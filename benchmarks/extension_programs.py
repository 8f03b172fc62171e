"""The programs of the extension benchmark: one hash written in each way, and a chain of overloads."""

import importlib
import time

import numpy as np

import lanewise as lw
from lanewise import extending, types
from lanewise.dialects import arith

MULTIPLIER = 0x2C1B3C6D
ROUNDS = 64  # of the hash, for each element
DEPTH = 10


def expected(cells):
    for _ in range(ROUNDS):
        cells = (cells ^ (cells >> 15)) * np.uint32(MULTIPLIER)
    return cells


def mix(x):
    return (x ^ (x >> 15)) * lw.u32(MULTIPLIER)


def emit_mix(builder, target, args, kwargs):
    x = builder.load_var(args[0])
    shifted = arith.shrui(x, arith.constant(lw.u32, 15))
    builder.store_var(target, arith.muli(arith.xori(x, shifted), arith.constant(lw.u32, MULTIPLIER)))


def overloaded(x): ...


def lowered(x): ...


@extending.overload(overloaded)
@extending.overload_method(types.Integer, "mix")
@extending.overload_attribute(types.Integer, "mixed")
def select_mix(x):
    return mix


@extending.register_jitable
def jitable(x):
    return (x ^ (x >> 15)) * lw.u32(MULTIPLIER)


@extending.intrinsic
def intrinsic(typingctx, x):
    return x(x), emit_mix


extending.type_callable(lowered)(lambda context: lambda x: x)
extending.lowering_registry.lower(lowered, types.Integer)(emit_mix)

WAYS = (
    "inline",
    "overload",
    "overload_method",
    "overload_attribute",
    "register_jitable",
    "intrinsic",
    "type_callable",
)


@lw.kernel
def hash_all(cells: types.ndarray(), out: types.ndarray(), way: lw.Template):
    for i in cells:
        x = cells[i]
        for _ in range(ROUNDS):
            if lw.static(way == "inline"):
                x = (x ^ (x >> 15)) * lw.u32(MULTIPLIER)
            elif lw.static(way == "overload"):
                x = overloaded(x)
            elif lw.static(way == "overload_method"):
                x = x.mix()
            elif lw.static(way == "overload_attribute"):
                x = x.mixed
            elif lw.static(way == "register_jitable"):
                x = jitable(x)
            elif lw.static(way == "intrinsic"):
                x = intrinsic(x)
            else:
                x = lowered(x)
        out[i] = x


def chain(overload):
    """A function that reaches its argument through `DEPTH` overloads."""

    def link(inner):
        def function(x): ...

        @overload(function)
        def select(x):
            def first(x):
                return x * 0.5 + 1.0

            def later(x):
                return inner(x) * 0.5 + 1.0

            return later if inner else first

        return function

    outermost = None
    for _ in range(DEPTH):
        outermost = link(outermost)
    return outermost


def first_call(library):
    """The seconds that a loop over the chain takes to compile and run, after a kernel without it, and its results."""
    if library == "numba":
        numba, outermost = importlib.import_module("numba"), chain(importlib.import_module("numba.extending").overload)
        compiled, annotation = numba.njit, None
    else:
        lw.init(arch=lw.cpu, offline_cache=False)
        compiled, outermost, annotation = lw.kernel, chain(extending.overload), types.ndarray()

    @compiled
    def warm_up(a: annotation):
        for i in range(a.shape[0]):
            a[i] = a[i] * 0.5 + 1.0

    @compiled
    def chained(a: annotation):
        for i in range(a.shape[0]):
            a[i] = outermost(a[i])

    warm_up(np.zeros(64))
    values = np.arange(64.0)
    start = time.perf_counter()
    chained(values)
    return time.perf_counter() - start, values
