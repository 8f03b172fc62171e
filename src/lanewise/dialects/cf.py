"""MLIR's `cf` dialect. Control flow is structured, so only its assertion is here."""

from __future__ import annotations

from typing import Any

from lanewise.dialects.operands import condition
from lanewise.errors import KernelAssertionError
from lanewise.extending.codegen import current_builder
from lanewise.ir import ops
from lanewise.ir.messages import Message


def assert_(arg: Any, msg: str) -> None:
    """End the launch with a `KernelAssertionError` unless `arg` holds. It does not depend on `debug`."""
    current_builder().emit(ops.ASSERT, (condition("cf.assert_", arg),), (), Message((str(msg),), KernelAssertionError))
