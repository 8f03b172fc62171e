"""Conversions that follow a value's own sign, and that also take Python numbers."""

from __future__ import annotations

from functools import partial
from typing import Any

from lanewise.dialects import arith
from lanewise.extending.codegen import current_builder
from lanewise.types import f32, f64, i32, i64


def constant(value: Any, ty: Any) -> Any:
    return arith.constant(ty, value)


def convert(value: Any, ty: Any) -> Any:
    return current_builder().mlir_convert(value, ty)


int_of = convert
index_of, i32_of, i64_of, f32_of, f64_of = (partial(convert, ty=dtype) for dtype in (i64, i32, i64, f32, f64))
