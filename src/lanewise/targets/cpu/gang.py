"""The state of a gang: consecutive iterations of a loop that run in lockstep, one in each lane."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from lanewise.ir.nodes import Constant, Elementwise, Value
from lanewise.targets.cpu.lanes import VARYING, Lanes
from lanewise.targets.cpu.machine import Machine
from lanewise.targets.llvm.arithmetic import Arithmetic, stored_type
from lanewise.targets.llvm.emitter import Emitter
from lanewise.targets.llvm.text import Operand, constant_vector, vector_type, word
from lanewise.types.scalars import u1


class Gang:
    """A uniform or strided value is held as the scalar of lane 0, and a varying one as a vector.

    Idle lanes hold garbage. Whenever memory is touched, at least one lane is active.
    """

    def __init__(self, emitter: Emitter, machine: Machine, lanes: Lanes, width: int) -> None:
        self.emitter = emitter
        self.code = emitter.code
        self.machine = machine
        self.lanes = lanes
        self.width = width
        self.arithmetic = Arithmetic(self.code, width, wide_booleans=not machine.has_mask_registers)
        self._mask = self.code.variable(self.arithmetic.constant(u1, 1))
        self.is_full = True  # whether all lanes are known to be active here
        self.has_first_lane = True  # whether lane 0 is
        self.drained = ""  # the label to go to when none is
        self._remembered: dict[Hashable, Any] = {}

    # Values.

    def vector(self, value: Value) -> Operand:
        if isinstance(value, Constant):
            return self.arithmetic.constant(value.dtype, value.number)
        operand, stride = self.emitter.operand(value), self.lanes.stride(value)
        if stride is VARYING:
            return operand
        vector = self.emitter.hoister.once((value, self.width), (value,), lambda: self.arithmetic.broadcast(operand))
        return self.code.binary("add", vector, self.steps(operand.type, stride)) if stride else vector

    def steps(self, element: str, stride: int = 1) -> Operand:
        return constant_vector(element, [lane * stride for lane in range(self.width)])

    def lane_of(self, value: Value, lane: Operand) -> Operand:
        if self.lanes.is_uniform(value):
            return self.emitter.operand(value)
        vector = self.vector(value)
        return self.code.extract(self.arithmetic.as_bits(vector) if value.type is u1 else vector, lane)

    def widened_lanes(self, offsets: Operand) -> list[Operand]:
        """Each lane of an integer vector as an i64. Leaving the SIMD unit is slow, so i32s go two at a time."""
        code = self.code
        words = (
            code.convert("bitcast", offsets, vector_type("i64", self.width // 2))
            if offsets.element == "i32"
            else offsets
        )
        extracted = [code.extract(words, word(i)) for i in range(words.length)] if words.length > 1 else [words]
        if words is offsets:
            return extracted
        pairs = [code.value("i64", f'call i64 asm "", "=r,0"({pair})') for pair in extracted]  # or LLVM undoes it
        return [code.binary("ashr", half, 32) for pair in pairs for half in (code.binary("shl", pair, 32), pair)]

    def stored(self, value: Value) -> Operand:
        return self.arithmetic.to_memory(self.vector(value), value.dtype)

    def define_loaded(self, value: Value, vector: Operand) -> None:
        self.emitter.values[value] = self.arithmetic.from_memory(vector, value.dtype)

    def remember(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Emit something once for as long as the mask and the region stay the same."""
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]

    def forget(self) -> None:
        self._remembered = {}

    def cases(self, condition: Operand, *, likely: bool | None = None) -> Iterator[bool]:
        """Like `FunctionText.cases`. What is emitted in one arm cannot be reused outside it."""
        before = self._remembered
        for taken in self.code.cases(condition, likely=likely):
            self._remembered = dict(before)
            yield taken
        self._remembered = before

    # The mask.

    @property
    def mask(self) -> Operand:
        return self.arithmetic.constant(u1, 1) if self.is_full else self.code.read(self._mask)

    def set_mask(self, mask: Operand, *, is_full: bool = False, has_first_lane: bool = False) -> None:
        self.code.write(self._mask, mask)
        self.is_full, self.has_first_lane = is_full, has_first_lane
        self.forget()

    def bits(self, mask: Operand) -> Operand:
        """A mask as an integer, lane 0 lowest."""
        return self.code.convert("bitcast", self.arithmetic.as_bits(mask), f"i{self.width}")

    def _one_register(self, opcode: str, mask: Operand) -> Operand:
        """The bits of a mask's registers combined, which LLVM would get by packing them."""
        code = self.code
        while (half := mask.length // 2) >= self.machine.native_lanes and self.arithmetic.wide_booleans:
            mask = code.binary(
                opcode, code.shuffle(mask, None, range(half)), code.shuffle(mask, None, range(half, 2 * half))
            )
        return code.convert("bitcast", self.arithmetic.as_bits(mask), f"i{mask.length}")

    def any(self, mask: Operand) -> Operand:
        return self.code.compare("icmp ne", self._one_register("or", mask), 0)

    def all_active(self) -> Operand:
        return self.code.compare("icmp eq", self._one_register("and", self.mask), -1)

    def skip_if_drained(self, *, likely_active: bool | None = None) -> None:
        self.code.continue_if(self.any(self.mask), self.drained, likely=likely_active)

    def first_active(self) -> Operand:
        return word(0) if self.is_full or self.has_first_lane else self._lowest(self.bits(self.mask))

    def _lowest(self, bits: Operand) -> Operand:
        return self.code.call("i64", "llvm.cttz", self.code.convert("zext", bits, "i64"), "i1 1")

    def blend(self, new: Operand, old: Operand) -> Operand:
        return new if self.is_full else self.arithmetic.select(self.mask, new, old)

    def with_idle_as_first_active(self, vector: Operand) -> Operand:
        """Idle lanes then repeat an access that is known to be safe, which is cheaper than branching on each."""
        if self.is_full:
            return vector
        lane = self.remember("first active", self.first_active)
        return self.blend(vector, self.code.splat(self.code.extract(vector, lane), self.width))

    def with_idle_as_identity(self, value: Value, reduction: Elementwise) -> Operand:
        return self.blend(self.vector(value), self.arithmetic.identity(reduction, value.dtype))

    def lane_by_lane(self, results: Sequence[Value], work: Callable[[Operand], Sequence[Operand]]) -> None:
        """Loop over the active lanes. `work` takes a lane's number, and gives its `results` as memory holds them."""
        code = self.code
        vectors = [
            code.variable(Operand(vector_type(stored_type(value.dtype), self.width), "zeroinitializer"))
            for value in results
        ]
        remaining = code.variable(self.bits(self.mask))
        top = code.start()
        bits = code.read(remaining)
        lane = self._lowest(bits)
        for vector, scalar in zip(vectors, work(lane), strict=False):
            code.write(vector, code.insert(code.read(vector), scalar, lane))
        rest = code.binary("and", bits, code.binary("sub", bits, 1))
        code.write(remaining, rest)
        code.continue_if(code.compare("icmp eq", rest, 0), top)
        for value, vector in zip(results, vectors, strict=True):
            self.define_loaded(value, code.read(vector))
