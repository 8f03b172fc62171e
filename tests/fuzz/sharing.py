"""Decides how the iterations of a stage share each tensor, so that their order cannot matter.

In a parallel loop a member of a tensor is only read; or only updated by one commutative operation; or divided among
the iterations, each of which may do anything to its own part. Tensors that overlap get compatible roles.
"""

from dataclasses import replace

from lanewise.types import scalars
from tests.fuzz.code import Type
from tests.fuzz.indices import linear
from tests.fuzz.scope import Access


def unused(tensor, member):
    return Access(tensor, member, Type(getattr(scalars, member.dtype), member.length))


def exact_reduction(dice):
    return dice.choice(["add", "add", "add", "min", "max"])


def ordered_accesses(dice, tensors):
    """Code that runs in order may do anything, except put fractions in an exact tensor."""
    return tuple(
        replace(
            unused(tensor, member),
            reads=True,
            writes=not member.exact,
            reduction=member.exact and exact_reduction(dice),
        )
        for tensor in tensors
        for member in tensor.members
    )


def own_indices(dice, index, size):
    """Indices into an axis that no two values of the loop index `index` have in common."""
    span, first = len(index.bounds), index.bounds.start
    offset = dice.randint(0, min(size - span, 2))
    if size >= 2 * span and dice.chance(0.5):
        stride = dice.randint(2, min(size // span, 4))
        return [linear(stride, index.name, part - stride * first) for part in range(stride)]
    reverse = linear(-1, index.name, size - 1 + first)
    rotate = f"{linear(1, index.name, dice.randint(-2, 2) - first)} % {size}"
    return [dice.choice([linear(1, index.name, offset - first)] * 8 + [reverse, rotate])]


def partition(dice, shape, loop_indices):
    """A value for `Access.owned`, or () if the tensor is too small to give each iteration a part."""
    owned = [None] * len(shape)
    for index in loop_indices:
        axes = [axis for axis, size in enumerate(shape) if owned[axis] is None and size >= len(index.bounds)]
        if not axes:
            return flat_partition(shape, loop_indices)
        axis = axes[0] if dice.chance(0.9) else dice.choice(axes)
        owned[axis] = own_indices(dice, index, shape[axis])
    return tuple(owned)


def flat_partition(shape, loop_indices):
    terms, stride = [], 1
    for index in reversed(loop_indices):
        terms.insert(0, linear(stride, index.name, -stride * index.bounds.start))
        stride *= len(index.bounds)
    return ([" + ".join(terms)],) if len(shape) == 1 and shape[0] >= stride else ()


def parallel_access(dice, tensor, member, owned, preferred):
    access = unused(tensor, member)
    if owned and not member.exact and (preferred or dice.chance(0.4)):
        return replace(access, reads=dice.chance(0.7), writes=True, owned=owned)
    if member.exact and dice.chance(0.8):
        return replace(access, reduction=exact_reduction(dice))
    if not access.type.is_float and dice.chance(0.3 if owned else 0.6):
        arithmetic = [] if member.dtype == "u1" else ["add"] * 8 + ["mul", "min", "max", "shift"]
        return replace(access, reduction=dice.choice(["and", "or", "xor", "mark", *arithmetic]))
    return replace(access, reads=True)


def parallel_accesses(dice, tensors, loop_indices):
    accesses = []
    for tensor in tensors:
        if tensor.overlaps:
            originals = [access for access in accesses if access.tensor.name == tensor.overlaps]
            accesses += [replace(access, tensor=tensor) for access in originals if not (access.owned and tensor.shift)]
        else:
            owned = partition(dice, tensor.shape, loop_indices)
            preferred = not any(access.writes for access in accesses)
            accesses += [parallel_access(dice, tensor, member, owned, preferred) for member in tensor.members]
    return tuple(dice.sample(accesses, len(accesses)))
