"""Allocates a case's tensors. NumPy arguments lie among canaries, between pages that cannot be touched."""

import ctypes
import mmap

import numpy as np

import lanewise as lw
from tests.samples import edge_cases

FIELDS = ("field", "soa field")
VIEWS = ("at start", "at end", "inside", "every other", "reversed", "fortran")
MAX_SHIFT = 3
CANARY = 0xA5


def contents(member, shape, generator):
    dtype = getattr(lw, member.dtype).numpy
    shape = (*shape, member.length) if member.length else shape
    numbers = generator.integers(-4, 12, shape)
    if member.exact:
        return np.array(numbers, dtype)
    if dtype.kind == "b":
        return np.array(numbers > 3)
    if dtype.kind == "f":
        numbers = numbers + generator.random(shape) * generator.integers(2)
    unusual = generator.random(shape) < generator.choice([0, 0.05, 0.3])
    return np.where(unusual, generator.choice(edge_cases(dtype), shape), np.array(numbers).astype(dtype))


def element_type(member):
    dtype = getattr(lw, member.dtype)
    return lw.types.vector(member.length, dtype) if member.length else dtype


def fenced_bytes(size):
    """At least `size` bytes. An access just before or after them kills the process."""
    page = mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, (size // page + 3) * page), np.uint8)
    for fence in (pages[:page], pages[-page:]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), ctypes.c_size_t(page), 0) == 0
    return pages[page:-page]


class Arena:
    """The memory of one NumPy argument and of those that overlap it."""

    def __init__(self, tensor, max_shift):
        (member,) = tensor.members
        self.dtype = getattr(lw, member.dtype).numpy
        self.storage = tensor.storage
        self.rank = len(tensor.shape)
        shape = [*tensor.shape, member.length] if member.length else [*tensor.shape]
        if self.rank:
            shape[0] += max_shift
        if self.storage == "every other":
            shape[self.rank - 1] *= 2
        self.shape = shape
        self.size = int(np.prod(shape)) * self.dtype.itemsize
        self.bytes = fenced_bytes(self.size + 256)
        self.bytes[:] = CANARY
        self.is_canary = np.ones(len(self.bytes) // self.dtype.itemsize, bool)

    def arrange(self, items, tensor):
        count = self.size // self.dtype.itemsize
        start = {"at start": 0, "at end": len(items) - count}.get(self.storage, 17)
        array = items[start : start + count].reshape(self.shape, order="F" if self.storage == "fortran" else "C")
        if step := {"every other": 2, "reversed": -1}.get(self.storage):
            array = array[(slice(None),) * (self.rank - 1) + (slice(None, None, step),)]
        return array[tensor.shift :][: tensor.shape[0]] if self.rank else array

    def view(self, tensor):
        self.arrange(self.is_canary, tensor)[...] = False
        return self.arrange(self.bytes.view(self.dtype), tensor)

    def is_intact(self):
        return (self.bytes.reshape(len(self.is_canary), -1)[self.is_canary] == CANARY).all()


class Memory:
    def __init__(self, tensors):
        self.tensors = tensors
        self.arenas = {}
        self.objects = {}
        for tensor in tensors:
            self.objects[tensor.name] = self.allocate(tensor)

    def allocate(self, tensor):
        if tensor.storage in VIEWS:
            if not tensor.overlaps:
                max_shift = max((other.shift for other in self.tensors if other.overlaps == tensor.name), default=0)
                self.arenas[tensor.name] = Arena(tensor, max_shift)
            return self.arenas[tensor.overlaps or tensor.name].view(tensor)
        if tensor.overlaps:
            return self.objects[tensor.overlaps]
        types = {member.name: element_type(member) for member in tensor.members}
        element = lw.types.struct(**types) if tensor.is_struct else types[""]
        if tensor.storage == "ndarray":
            return lw.ndarray(element, tensor.shape)
        if tensor.storage == "soa field":
            return element.field(shape=tensor.shape, layout=lw.Layout.SOA)
        return element.field(shape=tensor.shape) if tensor.is_struct else lw.field(element, tensor.shape)

    def columns(self):
        """Each member of each tensor, with its name and the object that holds it."""
        for tensor in self.tensors:
            whole = self.objects[tensor.name]
            for member in tensor.members:
                if member.name:
                    yield f"{tensor.name}.{member.name}", tensor, member, getattr(whole, member.name)
                else:
                    yield tensor.name, tensor, member, whole

    def fill(self):
        for _, tensor, member, column in self.columns():
            numbers = contents(member, tensor.shape, np.random.default_rng([tensor.seed, *member.name.encode()]))
            if isinstance(column, np.ndarray):
                column[...] = numbers
            else:
                column.from_numpy(numbers)

    def snapshot(self):
        return {name: x.copy() if isinstance(x, np.ndarray) else x.to_numpy() for name, _, _, x in self.columns()}

    def damaged(self):
        """The names of the NumPy arguments next to which something was written."""
        return [name for name, arena in self.arenas.items() if not arena.is_intact()]
