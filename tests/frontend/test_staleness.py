"""Whatever changes on the host between two launches, the second gives what a fresh compilation would."""

import enum
import random
import types

import numpy as np
import pytest

import lanewise as lw
from lanewise import sin


@lw.data_oriented
class Baked:
    def __init__(self, **members):
        for name, value in members.items():
            setattr(self, name, value)


@lw.data_oriented(template_primitives=False)
class Passed(Baked):
    pass


class Slotted:
    __slots__ = ("left", "right")
    __init__ = Baked.__init__


class Forwarding:
    """Its members come from `__getattr__`."""

    def __init__(self, **members):
        vars(self)["hidden"] = members

    def __getattr__(self, name):
        if name not in self.hidden:
            raise AttributeError(name)
        return self.hidden[name]

    def __setattr__(self, name, value):
        self.hidden[name] = value

    def __delattr__(self, name):
        del self.hidden[name]


class Computed(Baked):
    @property
    def left(self):
        return self._left

    @left.setter
    def left(self, value):
        self._left = value


class Inheriting(Baked):
    right = 7  # what is left when the instance's own is deleted


class Mode(enum.IntEnum):
    LOW = 1
    HIGH = 2


NODES = (Baked, Passed, Slotted, Forwarding, Computed, Inheriting)
Pair = lw.types.struct(a=int, b=float)


@lw.func
def digest(item: lw.Template):
    """A number that depends on everything in a tree of containers."""
    total = 0.0
    if lw.static(isinstance(item, NODES)):
        total = 2 * digest(item.left)
        if lw.static(hasattr(item, "right")):
            total += 3 * digest(item.right)
    elif lw.static(isinstance(item, dict)):
        for key in lw.static(item):
            total = 2 * total + digest(item[key]) + len(key)
    elif lw.static(isinstance(item, (list, tuple))):
        for part in lw.static(item):
            total = 3 * total + digest(part)
    elif lw.static(isinstance(item, (lw.Tensor, np.ndarray))):
        total = item[0] + 2 * item[1] + item.shape[0]
    elif lw.static(isinstance(item, lw.Vector)):
        total = item.sum()
    elif lw.static(isinstance(item, lw.Struct)):
        total = item.a + item.b
    elif lw.static(item is not None):
        total = item * 100_000 * 100_000 // 2**30  # which wraps for a run-time i32, and not for a static one
    return total


def new_kernel():
    @lw.kernel
    def run(root: lw.Template) -> float:
        return digest(root)

    return run


def leaf(rng):
    n = rng.randrange(4)
    tensor = rng.choice([lw.field, lw.ndarray])(rng.choice([lw.i32, lw.f32]), rng.choice([2, 3]))
    tensor.fill(n)
    numbers = [n, n, n + 0.5, n > 1, np.float32(n), np.int64(n), 2**33, Mode(1 + n % 2)]
    return rng.choice([*numbers, None, tensor, tensor, np.full(2, n), lw.Vector([n] * (2 + n % 2)), Pair(n, 0.5)])


def tree(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return leaf(rng)
    left, right = tree(rng, depth - 1), tree(rng, depth - 1)
    return rng.choice(
        [rng.choice(NODES)(left=left, right=right)] * 3 + [[left, right], (left, right), {"a": left, "bb": right}]
    )


def descendants(item):
    yield item
    children = item.values() if isinstance(item, dict) else item if isinstance(item, list | tuple) else ()
    if isinstance(item, NODES):
        children = item.left, getattr(item, "right", None)
    for child in children:
        yield from descendants(child)


def mutate(rng, item):
    n, new, how = rng.randrange(9), tree(rng, 1), rng.randrange(4)
    if isinstance(item, NODES):
        if how == 0 and hasattr(item, "right") and not (type(item) is Inheriting and "right" not in vars(item)):
            del item.right
        elif how == 1:
            item.left, item.right = getattr(item, "right", n), item.left
        elif how == 2 and type(item) in (Baked, Passed, Inheriting):
            item.__class__ = rng.choice([Baked, Passed, Inheriting])
        else:
            setattr(item, rng.choice(["left", "right"]), new)
    elif isinstance(item, list):
        item[:] = [item[::-1], [*item, new], item[1:], [new, *item[1:]]][how]
    elif isinstance(item, dict):
        key = rng.choice(["a", "bb", "ccc"])
        if item.pop(key, None) is None or how:
            item[key] = new
    elif isinstance(item, lw.Struct):
        item.a = n
    elif isinstance(item, lw.Tensor | lw.Vector | np.ndarray):
        item[n % 2] = n
    else:
        Inheriting.right = n


@pytest.mark.parametrize("seed", range(12))
def test_random_changes_to_a_tree_of_containers(seed, monkeypatch):
    lw.init(arch=lw.python)
    monkeypatch.setattr(Inheriting, "right", 7)
    rng, veteran = random.Random(seed), new_kernel()
    root = Baked(left=tree(rng, 2), right=tree(rng, 2))
    for step in range(25):
        assert veteran(root) == new_kernel()(root), step
        mutate(rng, rng.choice(list(descendants(root))))


def test_a_class_decides_for_the_numbers_of_the_objects_inside_it():
    run = new_kernel()
    assert [run(cls(left=Baked(left=3))) for cls in (Baked, Passed, Baked)] == [108, -4, 108]


def test_a_list_that_becomes_a_dict_or_a_tensor():
    @lw.kernel
    def items(o: lw.Template) -> int:
        return sum(o.things)

    @lw.kernel
    def after_write(o: lw.Template) -> int:
        o.out[0] = 9
        return o.things[0]

    out = lw.ndarray(int, 2)
    assert [items(Baked(things=things)) for things in ([3, 4], {0: 3, 1: 4})] == [7, 1]
    assert [after_write(Baked(things=things, out=out)) for things in ([0, 0], out)] == [0, 9]


@pytest.mark.parametrize("ours", [False, True], ids=["NumPy", "ndarray"])
def test_a_table_of_constants_is_a_tensor_while_the_kernel_writes_to_its_memory(ours):
    @lw.kernel
    def bump(o: lw.Template) -> tuple[int, int]:
        before = o.table[0]
        o.out[0] += 1
        return before, o.table[0]

    out = lw.ndarray(int, 2) if ours else np.zeros(2, np.int32)
    assert bump(Baked(table=np.zeros(2, np.int32), out=out)) == (0, 0)
    out[0] = 0
    assert bump(Baked(table=np.asarray(out)[:], out=out)) == (0, 1)


def test_the_body_of_a_struct_type_can_change():
    @lw.dataclass
    class Cell:
        n: int
        scale = 1
        offsets = np.array([10])

        @lw.func
        def read(self):
            return self.n * self.scale + self.offsets[0]

    @lw.func
    def negated(self):
        return -self.n

    @lw.kernel
    def read() -> int:
        return Cell(2).read()

    assert read() == 12
    Cell.scale, Cell.offsets[0] = 3, 20
    assert (read(), Cell().scale) == (26, 3)
    Cell.read = negated
    assert read() == -2


def test_names_of_modules_and_of_imported_functions_can_be_rebound(monkeypatch):
    settings = types.ModuleType("first")
    settings.gain = 1

    @lw.kernel
    def read(x: float) -> float:
        return settings.gain + sin(x)

    assert read(0) == 1
    settings = types.ModuleType("second")
    settings.gain = 2
    assert read(0) == 2
    monkeypatch.setitem(globals(), "sin", lw.cos)
    assert read(0) == 3


def test_the_state_of_an_enum_member_and_of_an_index_object():
    class Material(enum.Enum):
        SAND = 1

    class Position:
        n = 0

        def __index__(self):
            return self.n

    @lw.kernel
    def read(o: lw.Template) -> int:
        return o.material.density + [10, 20][o.position]

    Material.SAND.density, o = 1, Baked(material=Material.SAND, position=Position())
    assert read(o) == 11
    Material.SAND.density = 2
    assert read(o) == 12
    o.position.n = 1
    assert read(o) == 22


def test_a_passed_float_widens_only_while_it_must():
    @lw.kernel
    def read(o: lw.Template) -> lw.f64:
        return o.x

    assert [read(Passed(x=x)) for x in (0.1, 1e300, 0.1)] == [np.float32(0.1), 1e300, np.float32(0.1)]
    assert read(Passed(x=0.1)) != 0.1
