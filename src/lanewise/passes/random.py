"""Expands RANDOM into integer arithmetic.

Each iteration of a parallel loop, and the serial code around those loops, has a stream of its own: a 64-bit key
hashed from the launch's seed, the loop and the indices. A draw hashes the key with a counter. So the numbers depend
neither on the number of lanes nor on the number of threads.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.memory import SEED
from lanewise.ir.nodes import Function, Op, Region, Value, argument, constant
from lanewise.passes.inline import inline_calls
from lanewise.passes.rewriter import Rewriter
from lanewise.types.scalars import u32, u64

_GOLDEN_RATIO = 0x9E3779B9
# The shifts and multipliers of Chris Wellons's public-domain integer hash `triple32`.
_ROUNDS = ((17, 0xED5AD4BB), (11, 0xAC4C1B51), (15, 0x31848BAB))
_LAST_SHIFT = 14


def expand_random(function: Function) -> Function:
    function = inline_calls(function)
    return _Expander().run(function) if _draws(function.body) else function


def _draws(region: Region) -> bool:
    return any(op.kind is ops.RANDOM for op in region.walk())


class _Stream(NamedTuple):
    counter: Value  # a local that starts as the first half of the key
    salt: Value  # the second half


class _Expander(Rewriter):
    stream: _Stream

    def __init__(self) -> None:
        super().__init__()
        self.streams = 0

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.kind is not ops.RANDOM:
            return self.copy(op)
        count = self.apply(ops.ADD, self.load(self.stream.counter), _GOLDEN_RATIO)
        self.store(self.stream.counter, (), count)
        return (self.hash(count, self.stream.salt),)

    def copy_region(self, region: Region, owner: Op | None = None) -> Region:
        if owner is not None and not (owner.kind is ops.PARALLEL and _draws(region)):
            return super().copy_region(region, owner)

        def body(*indices: Value) -> list[Value]:
            self.stream = self.start_stream(indices)
            return self.splice(region, indices)

        outer = self.stream if owner else None
        copy = self.build([value.type for value in region.arguments], body)
        self.stream = outer or self.stream
        return copy

    def start_stream(self, indices: Sequence[Value]) -> _Stream:
        self.streams += 1
        first: Value = constant(u32, self.streams)
        second: Value = constant(u32, _GOLDEN_RATIO)
        for value in (argument(u64, SEED), *indices):
            for shift in range(0, value.dtype.bitwidth, 32):
                word = self.cast(self.apply(ops.SHR, value, shift), u32)
                first = self.hash(self.apply(ops.ADD, first, word), second)
                second = self.hash(second, first)
        counter = self.alloca(u32)
        self.store(counter, (), first)
        return _Stream(counter, second)

    def hash(self, bits: Value, salt: Value) -> Value:
        """A bijection of `bits` for each `salt`, and of `salt` for each `bits`."""
        for step, (shift, multiplier) in enumerate(_ROUNDS):
            if step == 1:
                bits = self.apply(ops.XOR, bits, salt)
            bits = self.apply(ops.MUL, self.fold_high_bits(bits, shift), multiplier)
        return self.fold_high_bits(bits, _LAST_SHIFT)

    def fold_high_bits(self, bits: Value, shift: int) -> Value:
        return self.apply(ops.XOR, bits, self.apply(ops.SHR, bits, shift))
