"""The elementwise ops in LLVM, on scalars or vectors. No spelling here can trap or give poison."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from lanewise.ir import ops
from lanewise.ir.nodes import Elementwise, Op
from lanewise.targets.llvm.text import FunctionText, Operand, vector_type, word
from lanewise.types.scalars import Float, Integer, Scalar, f16, f32, f64, u1

_FLOAT_TYPES: dict[Scalar, str] = {f16: "half", f32: "float", f64: "double"}

_FLOAT_INSTRUCTIONS = {ops.ADD: "fadd", ops.SUB: "fsub", ops.MUL: "fmul", ops.DIV: "fdiv"}
_FLOAT_PREDICATES = {ops.EQ: "oeq", ops.NE: "une", ops.LT: "olt", ops.LE: "ole"}
_FLOAT_INTRINSICS = {
    ops.ABS: "fabs",
    ops.SQRT: "sqrt",
    ops.FMA: "fma",
    ops.COPYSIGN: "copysign",
    ops.FLOOR: "floor",
    ops.CEIL: "ceil",
    ops.TRUNC: "trunc",
    ops.ROUND_EVEN: "roundeven",
}
# In the integer tables, {} is `s` or `u`.
_INTEGER_INSTRUCTIONS = {ops.ADD: "add", ops.SUB: "sub", ops.MUL: "mul", ops.AND: "and", ops.OR: "or", ops.XOR: "xor"}
_INTEGER_PREDICATES = {ops.EQ: "eq", ops.NE: "ne", ops.LT: "{}lt", ops.LE: "{}le", ops.IN_RANGE: "ult"}
_INTEGER_INTRINSICS = {ops.MIN: "{}min", ops.MAX: "{}max", ops.POPCOUNT: "ctpop"}


def element_type(dtype: Scalar) -> str:
    return _FLOAT_TYPES.get(dtype) or f"i{dtype.bitwidth}"


def bits_type(dtype: Scalar) -> str:
    return f"i{8 * dtype.nbytes}"


def stored_type(dtype: Scalar) -> str:
    """The type of a scalar in memory, where a u1 takes a byte."""
    return _FLOAT_TYPES.get(dtype) or bits_type(dtype)


def literal(dtype: Scalar, number: Any) -> Operand:
    text = f"0x{struct.pack('>d', number).hex()}" if isinstance(dtype, Float) else str(number)
    return Operand(element_type(dtype), text)


def _integer(operand: Operand) -> int | None:
    """The number of an integer literal."""
    return None if operand.name[0] == "%" else int(operand.name.rstrip(")").rpartition(" ")[2])


class Arithmetic:
    """Emits ops on `width` lanes.

    With `wide_booleans` a u1 is an i32 of all ones or all zeros. That is what SIMD units without mask registers
    compute, and LLVM would pack and unpack a vector of i1 at every block boundary.
    """

    def __init__(self, code: FunctionText, width: int = 1, *, wide_booleans: bool = False) -> None:
        self.code = code
        self.width = width
        self.boolean = vector_type("i32" if wide_booleans else "i1", width)
        self.wide_booleans = wide_booleans

    def type(self, dtype: Scalar) -> str:
        return self.boolean if dtype is u1 else vector_type(element_type(dtype), self.width)

    def constant(self, dtype: Scalar, number: Any) -> Operand:
        if dtype is u1 and self.wide_booleans:
            return self.code.splat(Operand("i32", str(-number)), self.width)
        return self.code.splat(literal(dtype, number), self.width)

    def identity(self, reduction: Elementwise, dtype: Scalar) -> Operand:
        return self.constant(dtype, ops.identity(reduction, dtype))

    def broadcast(self, scalar: Operand) -> Operand:
        if scalar.type == "i1" and self.wide_booleans:
            scalar = self.code.convert("sext", scalar, "i32")
        return self.code.splat(scalar, self.width)

    def as_bits(self, boolean: Operand) -> Operand:
        """A u1 as LLVM's own i1."""
        return self.code.compare("icmp slt", boolean, 0) if self.wide_booleans else boolean

    def from_bits(self, bits: Operand) -> Operand:
        return self.code.convert("sext", bits, self.boolean)

    def to_memory(self, operand: Operand, dtype: Scalar) -> Operand:
        return (
            self.code.convert("zext", self.as_bits(operand), vector_type("i8", self.width)) if dtype is u1 else operand
        )

    def from_memory(self, operand: Operand, dtype: Scalar) -> Operand:
        if dtype is u1:
            return self.from_bits(self.code.compare("icmp ne", operand, 0))
        return self.code.convert("bitcast", operand, self.type(dtype))

    def select(self, condition: Operand, yes: Operand, no: Operand) -> Operand:
        """The condition may also be one i1 for all lanes."""
        return self.code.select(condition if condition.type == "i1" else self.as_bits(condition), yes, no)

    def logical_not(self, boolean: Operand) -> Operand:
        return self.code.binary("xor", boolean, -1)

    def compute(self, op: Op, operands: Sequence[Operand]) -> Operand:
        kind, dtype = op.kind, op.operands[-1].dtype
        assert isinstance(kind, Elementwise)
        if kind is ops.CAST or kind is ops.BITCAST:
            return self.convert(kind, dtype, op.results[0].dtype, *operands)
        return self.apply(kind, dtype, *operands, attribute=op.attribute)

    def apply(self, kind: Elementwise, dtype: Scalar, *operands: Operand, attribute: Any = None) -> Operand:
        """Any op but a cast. `dtype` is the type of the last operand."""
        if kind is ops.SELECT:
            return self.select(*operands)
        if kind is ops.RARELY:
            return operands[0]
        if isinstance(dtype, Integer):
            return self._on_integers(kind, dtype, operands, attribute)
        return self._on_floats(kind, operands, attribute)

    def reduce(self, kind: Elementwise, dtype: Scalar, vector: Operand, length: int = 1) -> Operand:
        """Combine the lanes pairwise until `length` are left, so that the order is fixed."""
        if dtype is u1:
            vector = self.as_bits(vector)
        while (half := vector.length // 2) >= length:
            parts = [
                self.code.shuffle(vector, None, range(start, start + half))
                if half > 1
                else self.code.extract(vector, word(start))
                for start in (0, half)
            ]
            vector = Arithmetic(self.code, half).apply(kind, dtype, *parts)
        return vector

    def convert(self, kind: Elementwise, source: Scalar, target: Scalar, operand: Operand) -> Operand:
        code, type = self.code, self.type(target)
        if kind is ops.BITCAST:
            return code.convert("bitcast", operand, type)
        if target is u1:
            return self.apply(ops.NE, source, operand, self.constant(source, 0))
        if source is u1:
            return self.select(operand, self.constant(target, 1), self.constant(target, 0))
        if f16 in (source, target) and f32 not in (source, target):  # any other way would call a helper
            return self.convert(kind, f32, target, self.convert(kind, source, f32, operand))
        widens = target.bitwidth > source.bitwidth
        if isinstance(source, Integer):
            if isinstance(target, Integer):
                return code.convert(("sext" if source.signed else "zext") if widens else "trunc", operand, type)
            return code.convert("sitofp" if source.signed else "uitofp", operand, type)
        if not isinstance(target, Integer):
            return code.convert("fpext" if widens else "fptrunc", operand, type)
        # A float that does not fit gives poison. Freezing it means that a bounds check and its access agree.
        opcode = "fptoui" if target.bitwidth >= 32 and not target.signed else "fptosi"
        whole = code.convert(opcode, operand, vector_type(f"i{max(target.bitwidth, 32)}", self.width))
        return code.convert("trunc", code.value(whole.type, f"freeze {whole}"), type)

    def _on_floats(self, kind: Elementwise, operands: Sequence[Operand], attribute: Any) -> Operand:
        code, first = self.code, operands[0]
        if opcode := _FLOAT_INSTRUCTIONS.get(kind):
            return code.binary(f"{opcode} contract" if attribute == ops.FUSABLE else opcode, *operands)
        if predicate := _FLOAT_PREDICATES.get(kind):
            return self.from_bits(code.compare(f"fcmp {predicate}", *operands))
        if kind is ops.NEG:
            return code.value(first.type, f"fneg {first}")
        if kind is ops.MIN or kind is ops.MAX:
            return self._extremum("fcmp olt" if kind is ops.MIN else "fcmp ogt", *operands)
        return code.call(first.type, f"llvm.{_FLOAT_INTRINSICS[kind]}", *operands)

    def _extremum(self, beats: str, left: Operand, right: Operand) -> Operand:
        """LLVM's minnum may call the C library, and may let a signalling NaN win. A constant folds the second test."""
        result = self.code.select(self.code.compare(beats, left, right), left, right)
        return self.code.select(self.code.compare("fcmp uno", right, right), left, result)

    def _on_integers(self, kind: Elementwise, dtype: Integer, operands: Sequence[Operand], attribute: Any) -> Operand:
        code, first, sign = self.code, operands[0], "s" if dtype.signed else "u"
        if opcode := _INTEGER_INSTRUCTIONS.get(kind):
            return code.binary(opcode, *operands)
        if predicate := _INTEGER_PREDICATES.get(kind):
            return self.from_bits(code.compare(f"icmp {predicate.format(sign)}", *operands))
        if intrinsic := _INTEGER_INTRINSICS.get(kind):
            return code.call(first.type, f"llvm.{intrinsic.format(sign)}", *operands)
        if kind is ops.NEG:
            return code.binary("sub", self.constant(dtype, 0), first)
        if kind is ops.ABS:
            return code.call(first.type, "llvm.abs", first, "i1 0") if dtype.signed else first
        if kind is ops.LEADING_ZEROS:
            return code.call(first.type, "llvm.ctlz", first, "i1 0")
        if kind is ops.SHL or kind is ops.SHR:
            return self._shift(kind, dtype, *operands)
        return self._divide(kind, dtype, *operands, attribute=attribute)

    def _shift(self, kind: Elementwise, dtype: Integer, operand: Operand, count: Operand) -> Operand:
        code, opcode = self.code, "shl" if kind is ops.SHL else "ashr" if dtype.signed else "lshr"
        if _integer(count) in range(dtype.bitwidth):
            return code.binary(opcode, operand, count)
        if opcode == "ashr":
            limit = self.constant(dtype, dtype.bitwidth - 1)
            return code.binary(opcode, operand, code.call(count.type, "llvm.umin", count, limit))
        shifted = code.binary(opcode, operand, count)
        return code.select(code.compare("icmp ult", count, dtype.bitwidth), shifted, self.constant(dtype, 0))

    def _divide(self, kind: Elementwise, dtype: Integer, top: Operand, bottom: Operand, *, attribute: Any) -> Operand:
        code, zero, one = self.code, self.constant(dtype, 0), self.constant(dtype, 1)
        number, natural = _integer(bottom), attribute == ops.NATURAL or not dtype.signed
        if not number:
            bottom = code.select(code.compare("icmp eq", bottom, 0), one, bottom)
        if not natural and number in (None, -1):  # the most negative number divided by -1 traps
            flips = code.compare("icmp eq", bottom, -1)
            top = code.select(flips, code.binary("sub", zero, top), top)
            bottom = code.select(flips, one, bottom)
        if self.width > 1 and dtype.bitwidth <= 32 and number is None:
            # SIMD units divide only floats, and an f64 quotient of such numbers truncates to the exact one.
            wide = [self.convert(ops.CAST, dtype, f64, operand) for operand in (top, bottom)]
            quotient = self.convert(ops.CAST, f64, dtype, code.binary("fdiv", *wide))
        else:
            quotient = code.binary("udiv" if natural else "sdiv", top, bottom)
        remainder = code.binary("sub", top, code.binary("mul", quotient, bottom))
        if not natural and (kind is ops.FLOOR_DIV or kind is ops.FLOOR_MOD):
            opposed = code.compare("icmp slt", code.binary("xor", remainder, bottom), 0)
            rounded_up = code.binary("and", opposed, code.compare("icmp ne", remainder, 0))
            quotient = code.binary("add", quotient, code.convert("sext", rounded_up, quotient.type))
            remainder = code.binary("add", remainder, code.select(rounded_up, bottom, zero))
        return quotient if kind is ops.FLOOR_DIV or kind is ops.TRUNC_DIV else remainder
