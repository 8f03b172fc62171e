"""Every kind of op, declared once. Signs belong to types, so one kind serves signed, unsigned and float operands."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lanewise.ir import arithmetic
from lanewise.ir.arithmetic import rounding, shift_count, truncated_quotient, unsigned
from lanewise.ir.nodes import Effect, Elementwise, Op, OpKind, Value, constant
from lanewise.types.scalars import Boolean, Float, Integer, Scalar

# Arithmetic. Integers wrap, and u1 has only the bitwise ops, comparisons, SELECT and CAST.
# On float ADD, SUB and MUL, the attribute FUSABLE lets a product and a sum round once.

FUSABLE = "contract"
# On any of REDUCTIONS, this attribute says that the op combines parts of one reduction, in an order that is free.
REORDERABLE = "reassoc"

ADD = Elementwise("arith.add", evaluate=lambda _, a, b: a + b, commutative=True)
SUB = Elementwise("arith.sub", evaluate=lambda _, a, b: a - b)
MUL = Elementwise("arith.mul", evaluate=lambda _, a, b: a * b, commutative=True)
NEG = Elementwise("arith.neg", arity=1, evaluate=lambda _, a: -a)
ABS = Elementwise("math.abs", arity=1, evaluate=lambda _, a: abs(a))
MIN = Elementwise("arith.min", evaluate=arithmetic.minimum, commutative=True)  # a NaN loses to a number
MAX = Elementwise("arith.max", evaluate=arithmetic.maximum, commutative=True)

DIV = Elementwise("arith.div", accepts=Float, evaluate=arithmetic.divide, cost=6)
SQRT = Elementwise(
    "math.sqrt", arity=1, accepts=Float, evaluate=lambda _, a: math.sqrt(a) if a >= 0 else math.nan, cost=8
)
FMA = Elementwise("math.fma", arity=3, accepts=Float, evaluate=arithmetic.fused_multiply_add)
COPYSIGN = Elementwise("math.copysign", accepts=Float, evaluate=lambda _, a, b: math.copysign(a, b))
FLOOR = Elementwise("math.floor", arity=1, accepts=Float, evaluate=rounding(math.floor))
CEIL = Elementwise("math.ceil", arity=1, accepts=Float, evaluate=rounding(math.ceil))
TRUNC = Elementwise("math.trunc", arity=1, accepts=Float, evaluate=rounding(math.trunc))
ROUND_EVEN = Elementwise("math.roundeven", arity=1, accepts=Float, evaluate=rounding(round))

# A zero divisor acts as 1. The front end asserts that there is none.
# The attribute NATURAL says that wherever the result is used, the dividend is not negative and the divisor is positive.
NATURAL = "natural"
FLOOR_DIV = Elementwise("arith.floordiv", accepts=Integer, evaluate=lambda _, a, b: a // (b or 1), cost=12)
FLOOR_MOD = Elementwise("lw.floormod", accepts=Integer, evaluate=lambda _, a, b: a % (b or 1), cost=12)
TRUNC_DIV = Elementwise("arith.truncdiv", accepts=Integer, evaluate=truncated_quotient, cost=12)
TRUNC_MOD = Elementwise(
    "arith.rem", accepts=Integer, evaluate=lambda t, a, b: a - (b or 1) * truncated_quotient(t, a, b), cost=12
)

AND = Elementwise("arith.and", accepts=Integer, evaluate=lambda _, a, b: a & b, commutative=True)
OR = Elementwise("arith.or", accepts=Integer, evaluate=lambda _, a, b: a | b, commutative=True)
XOR = Elementwise("arith.xor", accepts=Integer, evaluate=lambda _, a, b: a ^ b, commutative=True)
SHL = Elementwise("arith.shl", accepts=Integer, evaluate=lambda t, a, b: a << shift_count(t, b))
SHR = Elementwise("arith.shr", accepts=Integer, evaluate=lambda t, a, b: a >> shift_count(t, b))
POPCOUNT = Elementwise("math.ctpop", arity=1, accepts=Integer, evaluate=lambda t, a: unsigned(t, a).bit_count(), cost=6)
LEADING_ZEROS = Elementwise(
    "math.ctlz", arity=1, accepts=Integer, evaluate=lambda t, a: t.bitwidth - unsigned(t, a).bit_length(), cost=8
)

# With a NaN operand only NE is true.
EQ = Elementwise("arith.cmp.eq", evaluate=lambda _, a, b: a == b, commutative=True, compares=True)
NE = Elementwise("arith.cmp.ne", evaluate=lambda _, a, b: a != b, commutative=True, compares=True)
LT = Elementwise("arith.cmp.lt", evaluate=lambda _, a, b: a < b, compares=True)
LE = Elementwise("arith.cmp.le", evaluate=lambda _, a, b: a <= b, compares=True)
# (index, extent): 0 <= index < extent, for an extent that is not negative.
IN_RANGE = Elementwise(
    "arith.cmp.ult", accepts=Integer, evaluate=lambda t, a, b: unsigned(t, a) < unsigned(t, b), compares=True
)

# Its operand, which is seldom true. An IF on it is laid out and costed as if its first arm never ran.
RARELY = Elementwise("lw.rarely", arity=1, accepts=Boolean, evaluate=lambda _, a: a, cost=0)

# (u1, if true, if false)
SELECT = Elementwise("arith.select", arity=3, evaluate=lambda _, condition, a, b: a if condition else b)

# These two take their result type from the op, and evaluate as (source type, result type, number).
# A float truncates to an integer, and gives an unspecified one if it does not fit. A cast to u1 tests for non-zero.
CAST = Elementwise("lw.cast", arity=1, evaluate=arithmetic.convert)
BITCAST = Elementwise("arith.bitcast", arity=1, evaluate=arithmetic.reinterpret, cost=0)

# Memory. An index is an i32 or an i64, and must be in range: checks are separate ASSERTs.

# () -> memref. Its contents are undefined. It is shared with the parallel loops that can see it.
ALLOCA = OpKind("memref.alloca", Effect.ALLOCATE)
# (memref, *indices) -> value
LOAD = OpKind("memref.load", Effect.READ)
# (memref, *indices, value)
STORE = OpKind("memref.store", Effect.WRITE)
# (memref, *indices, value) -> old value. The attribute is one of REDUCTIONS, or None to exchange.
ATOMIC = OpKind("memref.atomic_rmw", Effect.READ | Effect.WRITE)
# (memref, *indices) {(old value) yield new value} -> old value. The region may run more than once.
ATOMIC_UPDATE = OpKind("memref.generic_atomic_rmw", Effect.READ | Effect.WRITE)
# As its attribute, says that it changes nothing and stands for an update of several cells, which no instruction makes
# atomic. Iterations that may meet at this cell must therefore run one after another.
COMPOUND = "compound"
# (memref, *indices, expected, value) -> old value. It stores if the old value has the expected bits.
COMPARE_EXCHANGE = OpKind("lw.compare_exchange", Effect.READ | Effect.WRITE)
# (memref, i64). Says that the next PARALLEL reaches this memory only by about that many ATOMICs of one kind, the
# attribute, whose results are unused. A target may then give each thread a copy, and merge the copies afterwards.
PRIVATIZE = OpKind("lw.privatize", Effect.OBSERVE)

# Control.

# (u1) {then} {else} -> what the chosen region yields
IF = OpKind("scf.if")
# (lower, upper, *initial) {(index, *carried) yield carried} -> carried. The index is an i32 or an i64 and steps by 1.
FOR = OpKind("scf.for")
ROLLED = "rolled"  # as the attribute of a FOR, keeps it from being unrolled
# (*initial) {(*carried) yield carried}. Only an EXIT ends it, so it ends its own region.
LOOP = OpKind("lw.loop", Effect.JUMP)
# (*lowers, *uppers) {(*indices) yield contributions} -> their reductions. The attribute is a Schedule.
# Iterations run in any order and at the same time. None may EXIT the loop, and the last index varies fastest.
PARALLEL = OpKind("scf.parallel")
# () {body} -> what the body yields or an EXIT gives. The attribute is a Label.
SCOPE = OpKind("lw.scope")
# (*values). Ends a region, and hands the values to its op.
YIELD = OpKind("scf.yield", Effect.JUMP)
# (*values). Leaves the enclosing SCOPE with the same Label: this is `break`, `continue` and `return`.
EXIT = OpKind("lw.exit", Effect.JUMP)
# (*arguments) -> results. The attribute is a Function, which never reaches itself.
CALL = OpKind("func.call", Effect.READ | Effect.WRITE | Effect.FAIL | Effect.OBSERVE)
# A CALL that stays a call, of a function that has no effects and reads only its parameters.
PURE_CALL = OpKind("lw.pure_call")
# (*scalars) -> scalars. The attribute is a Foreign. It runs once for each iteration that reaches it.
FOREIGN = OpKind("lw.foreign", Effect.OBSERVE)

# Grids: blocks of threads, as on a GPU. A target that has no threads runs `passes.grids` first.

AXES = ("x", "y", "z")
# (*blocks, *threads in a block) {body}. Each extent is a positive i32 for one of AXES, and on each axis their product
# fits an i32. Every thread runs the body, in any order and at the same time. It uses no value from outside the op.
GRID = OpKind("gpu.launch")
# () -> i32, inside a GRID or a function that one calls. The attribute is one of AXES.
THREAD_ID = OpKind("gpu.thread_id", Effect.LOCATE)
BLOCK_ID = OpKind("gpu.block_id", Effect.LOCATE)
BLOCK_DIM = OpKind("gpu.block_dim", Effect.LOCATE)
GRID_DIM = OpKind("gpu.grid_dim", Effect.LOCATE)
POSITIONS = (THREAD_ID, BLOCK_ID, BLOCK_DIM, GRID_DIM)

# The host.

# (u1, *numbers). Ends the launch with an error unless the condition holds. The attribute is a Message.
ASSERT = OpKind("cf.assert", Effect.FAIL)
# (*numbers). The attribute is a Message, which holds its own line ending.
PRINT = OpKind("lw.print", Effect.OBSERVE)
# () -> 32 random bits as a u32. `passes.random` expands it, and so defines the numbers.
RANDOM = OpKind("lw.random", Effect.OBSERVE)

ATOMICS = (ATOMIC, ATOMIC_UPDATE, COMPARE_EXCHANGE)
LOOPS = (FOR, LOOP, PARALLEL)
REDUCTIONS = (ADD, MUL, MIN, MAX, AND, OR, XOR)
EXACT = (NEG, ABS, MIN, MAX, COPYSIGN, SELECT, BITCAST)  # these never round a float, so they never saturate one


class Tail(enum.Enum):
    """What a loop in lanes does about iterations that do not fill a gang."""

    MASKED = enum.auto()
    NONE = enum.auto()  # there are none
    REPEATED = enum.auto()  # gangs overlap: there is at least a whole one, and an iteration may run twice


@dataclass(frozen=True)
class Schedule:
    """The attribute of a PARALLEL op."""

    reductions: tuple[Elementwise, ...] = ()  # how each yielded value is combined over the iterations
    max_threads: int | None = None
    # If not 0, the loop has one index and stays on the thread that reaches it, which runs gangs of this many
    # iterations in lockstep. Only such a loop may stand inside another PARALLEL.
    lanes: int = 0
    tail: Tail = Tail.MASKED
    is_edge: bool = False  # it runs only what a faster version of the same loop leaves over
    is_rounded_up: bool = False  # it came from a grid, so its body probably tests which iterations have work


@dataclass(frozen=True)
class Foreign:
    """The attribute of a FOREIGN op: the name of an LLVM intrinsic, or else inline assembly."""

    intrinsic: str = ""
    assembly: tuple[tuple[str, str, str], ...] = ()  # an architecture or "" for any, its text and its constraints


def is_rare(op: Op) -> bool:
    return op.kind is IF and bool(op.operands[0].made_by(RARELY))


def identity(reduction: Elementwise, dtype: Scalar) -> Any:
    """The number that leaves every other unchanged under `reduction`."""
    if isinstance(dtype, Integer):
        return {MUL: 1, MIN: dtype.max, MAX: dtype.min, AND: dtype.wrap(-1)}.get(reduction, 0)
    return {ADD: -0.0, MUL: 1.0, MIN: math.nan, MAX: math.nan}[reduction]


def identities(reductions: Sequence[Elementwise], like: Sequence[Value]) -> list[Value]:
    return [constant(value.dtype, identity(kind, value.dtype)) for kind, value in zip(reductions, like, strict=True)]


def evaluate(kind: Elementwise, operand_type: Scalar, result_type: Scalar, numbers: list[Any]) -> Any:
    types = (operand_type, result_type) if kind is CAST or kind is BITCAST else (operand_type,)
    return result_type.wrap(kind.evaluate(*types, *numbers))
