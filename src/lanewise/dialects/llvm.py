"""MLIR's `llvm` dialect: structs, calls of intrinsics, and inline assembly."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lanewise import types
from lanewise.dialects import arith, math, operands
from lanewise.extending.codegen import CodegenError, Operation, as_held, current_builder
from lanewise.frontend import conversions
from lanewise.frontend.values import Item, StructValue, describe, with_scalars
from lanewise.ir import ops
from lanewise.types.structs import struct_type

# The intrinsics that the IR has ops for, so that they run in lanes.
_VECTORISED: dict[str, Callable[..., Any]] = {
    "fabs": math.absf,
    "fmuladd": math.fma,
    "pow": math.powf,
    "minnum": arith.minnumf,
    "maxnum": arith.maxnumf,
    "smin": arith.minsi,
    "smax": arith.maxsi,
    "umin": arith.minui,
    "umax": arith.maxui,
    "abs": lambda x, is_poison: math.absi(x),
    "ctlz": lambda x, is_poison: math.ctlz(x),
    "cttz": lambda x, is_poison: math.cttz(x),
} | {
    name: getattr(math, name)
    for name in "ceil copysign cos ctpop exp floor fma log log2 round roundeven sin sqrt trunc".split()  # noqa: SIM905
}
_ARCHITECTURES = ("x86_64", "aarch64", "nvptx")


class StructType:
    @staticmethod
    def get_literal(elements: Sequence[Any]) -> types.StructType:
        """Its members are called `value0`, `value1` and so on, or `value` if there is one."""
        names = ["value"] if len(elements) == 1 else [f"value{position}" for position in range(len(elements))]
        return struct_type(dict(zip(names, elements, strict=True)))


def mlir_undef(res: Any) -> Any:
    """A value to insert members into. It is all zeros."""
    builder = current_builder()
    return conversions.zero(builder.tracer, builder.get_mlir_type(res))


mlir_zero = mlir_poison = mlir_undef


class UndefOp(Operation):
    def __init__(self, res: Any) -> None:
        super().__init__([mlir_undef(res)])


def _member_name(container: Item, position: int) -> str:
    if not isinstance(container, StructValue) or not 0 <= position < len(container.members):
        raise CodegenError(f"{describe(container)} has no member at position {position}")
    return list(container.members)[position]


def extractvalue(res: Any, container: Any, position: Sequence[int]) -> Any:
    builder = current_builder()
    item = builder.operand(container)
    for step in position:
        name = _member_name(item, step)
        item = as_held(item.members[name])
    return builder.conform(item, builder.get_mlir_type(res))


def insertvalue(container: Any, value: Any, position: Sequence[int]) -> StructValue:
    builder = current_builder()
    struct, (first, *rest) = builder.operand(container), position
    name = _member_name(struct, first)
    new = insertvalue(as_held(struct.members[name]), value, rest) if rest else value
    return StructValue(struct.type, struct.members | {name: builder.conform(new, struct.type.members[name])})


def call_intrinsic(result: Any, intrin: str, args: Sequence[Any], *bundles: Sequence[Any]) -> Any:
    """Call an LLVM intrinsic. `result` is a scalar type, a struct of them, or None."""
    if not re.fullmatch(r"llvm(\.\w+)+", intrin) or any(bundles):
        raise CodegenError(f"expected the name of an intrinsic, such as 'llvm.bswap', and no bundles, not {intrin!r}")
    stem = re.sub(r"^llvm\.|\.(v\d+)?[if]\d+$", "", intrin)
    if stem in _VECTORISED:
        return current_builder().conform(_VECTORISED[stem](*args), result)
    return _foreign("llvm.call_intrinsic", ops.Foreign(intrinsic=intrin), result, args)


def inline_asm(
    res: Any,
    operands_: Sequence[Any],
    asm_string: str | Mapping[str, str],
    constraints: str | Mapping[str, str],
    *,
    has_side_effects: bool = True,
) -> Any:
    """Inline assembly, which is always taken to have side effects. Either string can be a dict by architecture."""
    given = [choice for choice in (asm_string, constraints) if not isinstance(choice, str)]
    if any(choice.keys() != given[0].keys() or not choice or choice.keys() - set(_ARCHITECTURES) for choice in given):
        raise CodegenError(f"the text and the constraints must be given for the same ones of {_ARCHITECTURES}")

    def on(architecture: str, choice: str | Mapping[str, str]) -> str:
        return choice if isinstance(choice, str) else choice[architecture]

    assembly = tuple((name, on(name, asm_string), on(name, constraints)) for name in (given[0] if given else [""]))
    return _foreign("llvm.inline_asm", ops.Foreign(assembly=assembly), res, operands_)


def _foreign(name: str, foreign: ops.Foreign, result: Any, args: Sequence[Any]) -> Any:
    builder = current_builder()
    wanted = None if result is None else builder.get_mlir_type(result)
    parts = wanted.members.values() if isinstance(wanted, types.StructType) else [wanted] if wanted else []
    if not all(isinstance(part, types.Scalar) for part in parts):
        raise CodegenError(f"`{name}` gives a scalar or a struct of scalars, not {wanted}")
    given = [operands.scalar(name, arg) for arg in args]
    if narrow := [dtype for dtype in (*parts, *(value.dtype for value in given)) if dtype.leaves[0].is_narrow]:
        raise CodegenError(f"`{name}` cannot take or give {narrow[0]}. Convert it with `builder.mlir_convert`")
    op = builder.emit(ops.FOREIGN, given, list(parts), foreign)
    op.location = builder.authors_line()
    return wanted and with_scalars(conversions.zero(builder.tracer, wanted), op.results)
