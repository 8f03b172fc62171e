"""What the elementary functions are built from, and how one is declared."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from lanewise.extending import Operands, operation, overload, register_jitable
from lanewise.ir import ops
from lanewise.library.core import bit_cast, cast, on_host, select, static
from lanewise.library.elementary.formats import FORMATS
from lanewise.types.scalars import Scalar, f16, f32

Function = Callable[..., Any]

fma = operation(ops.FMA)
copysign = operation(ops.COPYSIGN)
trunc = operation(ops.TRUNC)
rarely = operation(ops.RARELY)  # marks the condition of a branch that few lanes ever take

# Every rounding in such a function is the one written: only `fma` fuses.
exact = register_jitable(fastmath=False)


def in_precision(dtype: Scalar, function: Function, arity: int) -> Function:
    """An implementation for `dtype` of a jitable that is written for f32 and f64. Narrower floats use f32."""
    working = f32 if dtype is f16 else dtype.wide
    if arity == 1:
        return lambda x: cast(function(cast(x, working)), dtype)
    return lambda x1, x2: cast(function(cast(x1, working), cast(x2, working)), dtype)


def elementary(reference: Function) -> Callable[[Function], Function]:
    """Declares a function of floats that applies to each component of a matrix.

    Kernels compile the decorated body. Host scope and static arguments use `reference`, which is NumPy's version.
    """

    def declare(body: Function) -> Function:
        jitable, arity = exact(body), body.__code__.co_argcount

        @functools.wraps(body)
        def function(*operands: Any) -> Any:
            return on_host(reference, *(1.0 * operand for operand in operands))

        overload(function, elementwise=Operands.FLOAT)(
            (lambda x: in_precision(x, jitable, 1)) if arity == 1 else (lambda x1, x2: in_precision(x1, jitable, 2))
        )
        return function

    return declare


@exact
def polynomial(x: Any, coefficients: Any) -> Any:
    """The constant term comes first. Even and odd terms form two chains, which halves the latency of a long one."""
    if static(len(coefficients) < 5):
        return _horner(x, coefficients)
    square = x * x
    return fma(_horner(square, coefficients[1::2]), x, _horner(square, coefficients[0::2]))


@exact
def _horner(x: Any, coefficients: Any) -> Any:
    total = cast(coefficients[-1], x.dtype)
    for coefficient in static(coefficients[-2::-1]):
        total = fma(total, x, coefficient)
    return total


@exact
def at_most(x: Any, limit: Any) -> Any:
    """Unlike `min`, this keeps a NaN."""
    return select(x > limit, limit, x)


@exact
def at_least(x: Any, limit: Any) -> Any:
    """Unlike `max`, this keeps a NaN."""
    return select(x < limit, limit, x)


@exact
def to_bits(x: Any) -> Any:
    return bit_cast(x, FORMATS[x.dtype].unsigned)


@exact
def flip_sign(x: Any, bits: Any) -> Any:
    """`x`, negated if the top bit of `bits` is set."""
    return bit_cast(to_bits(x) ^ (bits & FORMATS[x.dtype].sign_mask), x.dtype)
