"""A test case as plain data, whose `repr` reproduces it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Member:
    """The scalars or vectors of a tensor, or one member of its structs."""

    dtype: str
    length: int = 0  # of a vector; 0 for a scalar
    name: str = ""
    exact: bool = False  # holds small whole numbers, so float sums do not depend on their order


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    members: tuple[Member, ...]
    storage: str  # one of `memory.FIELDS`, `memory.VIEWS` or "ndarray"
    seed: int = 0  # of its contents
    captured: bool = False  # a global and not a parameter
    overlaps: str = ""  # an earlier tensor whose memory this one shares
    shift: int = 0  # how many items further along the first axis it starts

    @property
    def is_struct(self):
        return bool(self.members[0].name)


@dataclass(frozen=True)
class Case:
    source: str  # defines `kernel`
    tensors: tuple[Tensor, ...]
    launches: tuple[dict, ...]  # the scalar arguments of each
    targets: tuple[dict, ...]  # the options of `lw.init` for each way to compile it
    large: bool = False  # too long for the interpreter, so scalar code on one thread is the reference
