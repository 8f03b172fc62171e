"""Indices and tests of them, in the forms that range analysis and row splitting look for.

A rule for an index takes the scope, the axis, and a function that makes an arbitrary i32 expression.
"""

from typing import NamedTuple

from lanewise.types.scalars import i32
from tests.fuzz.code import code, listed

LOCAL = "local"  # the storage of a variable that the kernel shares with its parallel loops


class Axis(NamedTuple):
    size: int
    text: str  # its size in the kernel


def linear(scale, name, offset):
    """`scale * name + offset`. Wrapping the offset leaves the result as it was."""
    term = name if scale == 1 else f"{scale} * {name}"
    return f"({term} + {i32.wrap(offset)})" if offset else f"({term})"


def affine(scope):
    """An affine function of loop indices that is mostly near the range of an axis, but may overflow."""
    dice, index = scope.dice, scope.loop_index()
    if index is None:
        return None
    scale = dice.choice([1] * 10 + [-1, -1, 2, 3, -2, 1 << 30, 0x3FFFFFFF])
    offset = dice.choice([dice.randint(-3, 3)] * 8 + [len(index.bounds) - 1, i32.max - 5, i32.min + 5])
    text = linear(scale, index.name, offset - scale * index.bounds.start)
    if dice.chance(0.25):
        other = scope.pick(variable for variable in scope.variables if variable.type == (i32, 0))
        return f"({text} {dice.choice('+-')} {other.name})"
    return text


def fitted(scope, axis, _):
    """An affine index that is in range as it is."""
    dice, terms, low, high = scope.dice, [], 0, 0
    for _ in range(dice.choice([1, 1, 1, 2])):
        if index := scope.loop_index():
            scale = dice.choice([1, 1, 1, 1, 1, -1, 2, 3, 4])
            first, last = sorted([scale * index.bounds[0], scale * index.bounds[-1]])
            if (high + last) - (low + first) < axis.size:
                terms.append(linear(scale, index.name, -first))
                high += last - first
    if not terms:
        return None
    return code(f"{' + '.join(terms)} + {dice.randint(0, min(axis.size - 1 - high, 3))}".removesuffix(" + 0"))


def row_major(scope, axis, _):
    """Two loop indices as one. The length of a row is right, or too short so that rows collide."""
    row, column = scope.loop_index(), scope.loop_index()
    if row is None or row.bounds.start or column.bounds.start or len(row.bounds) * len(column.bounds) > axis.size:
        return None
    length = len(column.bounds)
    return code(f"{row.name} * {scope.dice.choice([length, length - 1, column.end or length])} + {column.name}")


def constant(scope, axis, _):
    return code(str(scope.dice.randrange(axis.size)))


def clamped(scope, axis, arbitrary):
    forms = ["lw.min(lw.max({0}, 0), {1} - 1)", "max(0, min({1} - 1, {0}))"]
    return code(scope.dice.choice(forms), affine(scope) or arbitrary(), axis.text)


def wrapped(scope, axis, _):
    text = affine(scope)
    return text and code(scope.dice.choice(["{0} % {1}", "({0} + {1}) % {1}"]), text, axis.text)


def divided(scope, axis, _):
    index, divisor = scope.loop_index(), scope.dice.choice([2, 3, 4])
    if index is None or (len(index.bounds) - 1) // divisor >= axis.size:
        return None
    return code(f"{linear(1, index.name, -index.bounds.start)} // {divisor}")


def scattered(scope, axis, arbitrary):
    mask = (1 << axis.size.bit_length() - 1) - 1
    return code(scope.dice.choice([f"{{}} % {axis.text}", f"{{}} & {mask}"]), arbitrary())


def faulty(scope, axis, arbitrary):
    if scope.dice.fault != "index":
        return None
    return code("{}", affine(scope) or code("p + {}", arbitrary()))


INDICES = {fitted: 12, row_major: 2, constant: 1, clamped: 2, wrapped: 2, divided: 1, scattered: 3, faulty: 1}


def index(scope, axis, arbitrary):
    return code("{}", scope.dice.produce(INDICES, scope, axis, arbitrary), simplest="0")


def axes(scope, tensor):
    from_shape = scope.dice.chance(0.5)
    return [Axis(n, f"{tensor.name}.shape[{d}]" if from_shape else str(n)) for d, n in enumerate(tensor.shape)]


def subscript(access, indices):
    if access.tensor.storage == LOCAL:
        return code(access.tensor.name)
    member = f".{access.member.name}" if access.member.name else ""
    return code(f"{access.tensor.name}[{{}}]{member}", listed(indices) if indices else "None")


def element_indices(scope, access, arbitrary):
    owned = access.owned or [None] * len(access.tensor.shape)
    return [
        scope.dice.choice(own) if own else index(scope, axis, arbitrary)
        for own, axis in zip(owned, axes(scope, access.tensor), strict=True)
    ]


def element(scope, access, arbitrary):
    """An element that the current iteration may use."""
    return subscript(access, element_indices(scope, access, arbitrary))


def guarded_element(scope, access):
    """A test, and an element that exists if it holds; or None."""
    if access.owned or not access.tensor.shape or not scope.loop_index():
        return None
    forms = ["0 <= {0} < {1}", "{0} >= 0 and {0} < {1}", "not ({0} < 0 or {0} > {1} - 1)", "({0} > -1) & ({1} > {0})"]
    indices = [affine(scope) for _ in access.tensor.shape]
    tests = [
        scope.dice.choice(forms).format(i, a.text) for i, a in zip(indices, axes(scope, access.tensor), strict=True)
    ]
    return " and ".join(f"({test})" for test in tests), str(subscript(access, indices))


def component(scope, vector, length, arbitrary):
    if scope.dice.chance(0.7 if length <= 4 else 0.2):
        return code(f"{{}}[{scope.dice.randrange(length)}]", vector)
    return code("{}[{}]", vector, index(scope, Axis(length, str(length)), arbitrary))
