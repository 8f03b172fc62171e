"""Writes the text of LLVM functions. Text is several times quicker to make than llvmlite's objects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

_WEIGHTS = {
    None: "",
    True: ', !prof !{!"branch_weights", i32 2000, i32 1}',
    False: ', !prof !{!"branch_weights", i32 1, i32 2000}',
}


class Operand(NamedTuple):
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def element(self) -> str:
        """The type of a scalar, or of a vector's elements."""
        return self.type.rstrip(">").rpartition(" ")[2]

    @property
    def length(self) -> int:
        return int(self.type[1 : self.type.index(" ")]) if self.type[0] == "<" else 1


TRUE = Operand("i1", "1")


class Variable(NamedTuple):
    """A stack slot, which LLVM turns into phis."""

    type: str
    pointer: Operand


def vector_type(element: str, length: int) -> str:
    return element if length == 1 else f"<{length} x {element}>"


def word(number: int) -> Operand:
    return Operand("i64", str(number))


def constant_vector(element: str, numbers: Sequence[int]) -> Operand:
    return Operand(f"<{len(numbers)} x {element}>", f"<{', '.join(f'{element} {number}' for number in numbers)}>")


class FunctionText:
    def __init__(self, header: str) -> None:
        self.header = header
        self.prologue: list[str] = []  # runs first, so its values are visible everywhere
        self.lines: list[str] = []  # where instructions go now
        self._pieces = [self.prologue, self.lines]
        self.count = 0
        self.is_open = True  # whether the current block still lacks its terminator

    def __str__(self) -> str:
        return "\n".join([f"define {self.header} {{", *(line for piece in self._pieces for line in piece), "}"])

    # Instructions.

    def value(self, type: str, instruction: str) -> Operand:
        self.count += 1
        self.lines.append(f"%v{self.count} = {instruction}")
        return Operand(type, f"%v{self.count}")

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def gap(self) -> list[str]:
        """Room at this point for instructions that are written later."""
        gap: list[str] = []
        self.lines = []
        self._pieces += [gap, self.lines]
        return gap

    @contextmanager
    def writing_to(self, lines: list[str]) -> Iterator[None]:
        current, self.lines = self.lines, lines
        yield
        self.lines = current

    def in_prologue(self) -> AbstractContextManager[None]:
        return self.writing_to(self.prologue)

    def binary(self, opcode: str, left: Operand, right: Operand | int) -> Operand:
        return self.value(left.type, f"{opcode} {left}, {_name(right, left)}")

    def compare(self, opcode: str, left: Operand, right: Operand | int) -> Operand:
        return self.value(vector_type("i1", left.length), f"{opcode} {left}, {_name(right, left)}")

    def convert(self, opcode: str, operand: Operand, type: str) -> Operand:
        return operand if operand.type == type else self.value(type, f"{opcode} {operand} to {type}")

    def select(self, condition: Operand, yes: Operand, no: Operand) -> Operand:
        return self.value(yes.type, f"select {condition}, {yes}, {no}")

    def call(self, type: str, function: str, *arguments: Operand | str) -> Operand:
        """Intrinsics need neither a declaration nor a mangled name."""
        instruction = f"call {type} @{function}({', '.join(map(str, arguments))})"
        if type != "void":
            return self.value(type, instruction)
        self.do(instruction)
        return Operand(type, "")

    # Vectors.

    def extract(self, vector: Operand, position: Operand) -> Operand:
        return self.value(vector.element, f"extractelement {vector}, {position}")

    def insert(self, vector: Operand, element: Operand, position: Operand) -> Operand:
        return self.value(vector.type, f"insertelement {vector}, {element}, {position}")

    def shuffle(self, first: Operand, second: Operand | None, positions: Sequence[int]) -> Operand:
        instruction = f"shufflevector {first}, {second or first.type + ' poison'}, {constant_vector('i32', positions)}"
        return self.value(f"<{len(positions)} x {first.element}>", instruction)

    def splat(self, scalar: Operand, length: int) -> Operand:
        type = vector_type(scalar.type, length)
        if length == 1 or scalar.name[0] != "%":
            return scalar if length == 1 else Operand(type, f"splat ({scalar})")
        single = self.insert(Operand(type, "poison"), scalar, word(0))
        return self.value(type, f"shufflevector {single}, {type} poison, <{length} x i32> zeroinitializer")

    # Memory.

    def offset(self, pointer: Operand, distance: Operand | int) -> Operand:
        if distance == 0:
            return pointer
        return self.value(
            "ptr", f"getelementptr i8, {pointer}, {word(distance) if isinstance(distance, int) else distance}"
        )

    def element_pointer(self, start: Operand, size: int, index: Operand) -> Operand:
        """A vector of indices gives a vector of pointers."""
        return self.value(vector_type("ptr", index.length), f"getelementptr [{size} x i8], {start}, {index}")

    def load(self, type: str, pointer: Operand, alignment: int = 1, suffix: str = "") -> Operand:
        return self.value(type, f"load {type}, {pointer}, align {alignment}{suffix}")

    def store(self, operand: Operand, pointer: Operand, alignment: int = 1) -> None:
        self.do(f"store {operand}, {pointer}, align {alignment}")

    def stack(self, type: str, alignment: int | None = None) -> Operand:
        with self.in_prologue():
            return self.value("ptr", f"alloca {type}" + (f", align {alignment}" if alignment else ""))

    def variable(self, initial: Operand) -> Variable:
        variable = Variable(initial.type, self.stack(initial.type))
        self.write(variable, initial)
        return variable

    def read(self, variable: Variable) -> Operand:
        return self.value(variable.type, f"load {variable.type}, {variable.pointer}")

    def write(self, variable: Variable, operand: Operand) -> None:
        self.do(f"store {operand}, {variable.pointer}")

    # Control.

    def label(self) -> str:
        self.count += 1
        return f"b{self.count}"

    def start(self, label: str | None = None) -> str:
        """Begin a block, which the current one falls into."""
        label = label or self.label()
        self.jump(label)
        self.lines.append(f"{label}:")
        self.is_open = True
        return label

    def close(self, terminator: str) -> None:
        if self.is_open:
            self.do(terminator)
        self.is_open = False

    def jump(self, label: str) -> None:
        self.close(f"br label %{label}")

    def continue_if(self, condition: Operand, otherwise: str, *, likely: bool | None = None) -> None:
        following = self.label()
        self.close(f"br {condition}, label %{following}, label %{otherwise}{_WEIGHTS[likely]}")
        self.start(following)

    @contextmanager
    def unless(self, condition: Operand) -> Iterator[None]:
        """A block that rarely runs."""
        rare, after = self.label(), self.label()
        self.close(f"br {condition}, label %{after}, label %{rare}{_WEIGHTS[True]}")
        self.start(rare)
        yield
        self.start(after)

    def cases(self, condition: Operand, *, likely: bool | None = None) -> Iterator[bool]:
        """Iterate over this to write the two arms of a branch, the true one first."""
        if condition is TRUE:
            yield True
            return
        otherwise, after = self.label(), self.label()
        self.continue_if(condition, otherwise, likely=likely)
        yield True
        self.jump(after)
        self.start(otherwise)
        yield False
        self.start(after)

    @contextmanager
    def counting(self, lower: Operand, upper: Operand, step: int = 1) -> Iterator[Operand]:
        """A loop over i64 bounds, with its test at the bottom."""
        counter, after = self.variable(lower), self.label()
        self.continue_if(self.compare("icmp slt", lower, upper), after)
        top = self.start()
        index = self.read(counter)
        yield index
        if self.is_open:
            following = self.binary("add nsw", index, step)
            self.write(counter, following)
            if step == 1:
                goes_on = self.compare("icmp slt", following, upper)
            else:  # the sum may overflow
                goes_on = self.compare("icmp ugt", self.binary("sub", upper, index), step)
            self.close(f"br {goes_on}, label %{top}, label %{after}")
        self.start(after)


def _name(operand: Operand | int, like: Operand) -> str:
    if isinstance(operand, Operand):
        return operand.name
    return str(operand) if like.length == 1 else f"splat ({like.element} {operand})"
