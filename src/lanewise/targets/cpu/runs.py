"""Finds accesses to neighbouring bytes that each lane can make as one, such as the components of `x[i]`."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field

from lanewise.ir import ops
from lanewise.ir.builder import unproven_bounds
from lanewise.ir.nodes import Op, Region
from lanewise.passes.aliasing import Access, Aliasing, Storage, storage
from lanewise.targets.cpu.lanes import UNIFORM, Lanes
from lanewise.targets.llvm.addressing import Address

RUN_BYTES = 16
_MAX_RUN = 4
_MAX_OPEN_GROUPS = 24  # with the next limit, keeps the search linear
_MAX_GROUP = 64


@dataclass
class Run:
    """Loads, stores or accumulations of one size at consecutive addresses. Only loads may leave gaps."""

    slots: list[Op | None]
    anchor: Op  # where all of them happen: at the first load, or at the last write
    group: Op | None = None  # the first access of all that could move together with these

    @property
    def first(self) -> Op:
        assert self.slots[0] is not None
        return self.slots[0]


@dataclass
class _Group:
    """Accesses whose addresses differ by constants, and which may all move to one place."""

    first: Op
    members: dict[int, Op] = field(default_factory=dict)  # by displacement, in program order
    writes_since: list[Access] = field(default_factory=list)
    checks_since: bool = False


def find_runs(body: Region, lanes: Lanes, aliasing: Aliasing, accumulated: Collection[Storage]) -> dict[Op, Run]:
    """The run of each access that the lanes make neither to one cell nor to consecutive ones.

    Among atomics, only those on `accumulated` storage have one.
    """
    regions = [body, *(region for op in body.walk() for region in op.regions)]
    groups = (group for region in regions for group in _Grouper(lanes, aliasing, accumulated).groups(region))
    return {op: run for group in groups for run in _cut(group) for op in run.slots if op}


class _Grouper:
    def __init__(self, lanes: Lanes, aliasing: Aliasing, accumulated: Collection[Storage]) -> None:
        self.lanes = lanes
        self.aliasing = aliasing
        self.accumulated = accumulated
        self.open: dict[Hashable, _Group] = {}
        self.all: list[_Group] = []

    def groups(self, region: Region) -> list[_Group]:
        for op in region.ops:
            if op.regions or op.kind is ops.PRINT:
                self.open.clear()
            elif op.kind is ops.ASSERT:
                for group in self.open.values():
                    group.checks_since = True
            elif op.kind.accesses:
                self.pass_by(op)
                self.add(op)
        return self.all

    def pass_by(self, op: Op) -> None:
        """Note that open groups would have to move across `op`."""
        access = Access.of(op)
        for key, group in list(self.open.items()):
            if group.first.kind is ops.LOAD:
                if op.kind.writes:
                    group.writes_since.append(access)
            elif group.first.kind is ops.STORE and not all(
                self.aliasing.apart(access, Access.of(member)) for member in group.members.values()
            ):
                del self.open[key]

    def add(self, op: Op) -> None:
        address, memref = Address.of(op), op.operands[0]
        size = memref.dtype.nbytes
        if op.kind in ops.ATOMICS and storage(memref) not in self.accumulated:
            return
        if not self.lanes.is_uniform(memref) or self.lanes.byte_stride(address) in (UNIFORM, size):
            return
        key = op.kind, storage(memref), address.terms, size, address.displacement % size
        group = self.open.get(key)
        if group is None or address.displacement in group.members or not self.can_join(group, op):
            self.open.pop(key, None)
            if len(self.open) == _MAX_OPEN_GROUPS:
                del self.open[next(iter(self.open))]
            group = self.open[key] = _Group(op)
            self.all.append(group)
            # The stores of open groups may yet sink below this point.
            stores = (other for other in self.open.values() if other.first.kind is ops.STORE)
            group.writes_since = [Access.of(store) for other in stores for store in other.members.values()]
        group.members[address.displacement] = op

    def can_join(self, group: _Group, op: Op) -> bool:
        if op.kind is not ops.LOAD:
            return len(group.members) < _MAX_GROUP
        if len(group.members) + len(group.writes_since) >= 2 * _MAX_GROUP:
            return False
        # A load must not move above the check of its own indices.
        if group.checks_since and _needs_checked(op) != _needs_checked(group.first):
            return False
        return all(self.aliasing.apart(Access.of(op), write) for write in group.writes_since)


def _needs_checked(op: Op) -> Hashable:
    return unproven_bounds(op.operands[0], op.indices)


def _cut(group: _Group) -> Iterator[Run]:
    size, loads = group.first.operands[0].dtype.nbytes, group.first.kind is ops.LOAD
    order = {op: position for position, op in enumerate(group.members.values())}
    remaining = dict(sorted(group.members.items()))
    while remaining:
        start = next(iter(remaining))
        slots: list[Op | None] = []
        while len(slots) < min(_MAX_RUN, RUN_BYTES // size) and (loads or start + len(slots) * size in remaining):
            slots.append(remaining.pop(start + len(slots) * size, None))
        while slots[-1] is None:
            slots.pop()
        yield Run(slots, (min if loads else max)(filter(None, slots), key=order.__getitem__), group.first)
