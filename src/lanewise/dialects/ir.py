"""The few classes of MLIR's `ir` module that code generators name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from lanewise.dialects import types
from lanewise.extending.codegen import Block, CodegenError, current_builder
from lanewise.types import Integer, MatrixType, u1
from lanewise.types.scalars import integer


@contextmanager
def InsertionPoint(block: Block) -> Iterator[None]:
    """The ops that are built in this context go to the end of `block`."""
    builder = current_builder()
    if block not in builder.inner_blocks:
        raise CodegenError(f"an insertion point takes a block of an op that this code generator made, not {block!r}")
    outer, builder.block = builder.block, block
    try:
        with builder.inside(block.region):
            yield
    finally:
        builder.block = outer


class IntegerType:
    @staticmethod
    def get_signless(width: int) -> Integer:
        if width not in (1, 8, 16, 32, 64):
            raise CodegenError(f"an integer has 1, 8, 16, 32 or 64 bits, not {width}")
        return u1 if width == 1 else integer(width, signed=True)


class VectorType:
    @staticmethod
    def get(shape: Sequence[int], element_type: Any) -> MatrixType:
        return types.vector(*shape, element_type)


class MemRefType:
    @staticmethod
    def get(shape: Sequence[int], element_type: Any) -> types.MemRefType:
        return types.memref(*shape, element_type)


class DenseI64ArrayAttr:
    @staticmethod
    def get(values: Iterable[int]) -> list[int]:
        return list(values)


F16Type, F32Type, F64Type, IndexType = (
    SimpleNamespace(get=get) for get in (types.f16, types.f32, types.f64, types.index)
)
