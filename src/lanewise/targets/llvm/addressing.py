"""The address of an access as a base, a constant and the terms that are known only at run time."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.memory import Extent
from lanewise.ir.nodes import Constant, Op, Value
from lanewise.passes.algebra import split_constant
from lanewise.types.scalars import i32

# An i32 sum that wraps while adding less than this lands outside any buffer that is not wide.
MAX_INDEX_STEP = 1 << 20

Term = tuple[Value, Extent]  # an index and its stride in bytes


class Address(NamedTuple):
    memref: Value
    terms: tuple[Term, ...]
    displacement: int  # in bytes

    @staticmethod
    def of(access: Op) -> Address:
        view = access.operands[0].memref
        terms: list[Term] = []
        displacement = view.offset
        for index, stride in zip(access.indices, view.strides, strict=True):
            variable, addend = split_constant(index)
            may_wrap = abs(addend) >= MAX_INDEX_STEP or (index.type is i32 and view.buffer and view.buffer.wide)
            if isinstance(stride, int) and (isinstance(index, Constant) or not may_wrap):
                displacement += addend * stride
                terms += [(variable, stride)] if variable else []
            else:
                terms.append((index, stride))
        return Address(access.operands[0], tuple(terms), displacement)
