"""Captured NumPy arrays as tables of constants, which they are only while the kernel cannot write to their memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.frontend import paths
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import Host
from lanewise.tensors import Tensor
from lanewise.tensors.binding import host_memory


def note_table(tracer: Tracer, table: Host) -> None:
    """An element of `table` is taken for a constant."""
    if table.path not in tracer.tables:
        tracer.tables[table.path] = table
        for written in tracer.written_tensors.values():
            _keep_apart(tracer, table, written)


def note_write(tracer: Tracer, written: Host) -> None:
    tracer.written_arrays.add(written.path)
    if written.path not in tracer.written_tensors:
        tracer.written_tensors[written.path] = written
        for table in tracer.tables.values():
            _keep_apart(tracer, table, written)


def _keep_apart(tracer: Tracer, table: Host, written: Host) -> None:
    if _may_overlap(table.value, written.value):
        tracer.written_arrays.add(table.path)  # so the next attempt at the kernel passes it as a tensor
    elif table.value.base is None and isinstance(written.value, Tensor):  # each owns its memory: a quicker test
        tracer.record.require("{0}.base is None", table.path)
    else:
        tracer.record.require("not {0}", paths.call(_may_overlap, table.path, written.path))


def _may_overlap(table: Any, tensor: Any) -> bool:
    return any(np.may_share_memory(table, block) for block in host_memory(tensor))
