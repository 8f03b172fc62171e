"""What the generator may use at one point of a program, and how it chooses."""

import itertools
import random
from dataclasses import dataclass, replace

from lanewise.types.scalars import SCALARS, f32, i32
from tests.fuzz.case import Member, Tensor
from tests.fuzz.code import Type


class Dice(random.Random):
    """The choices for one program.

    Each program leaves out some constructs and dtypes and favours others. That yields the plain loops that
    optimisations recognise, which an even mixture of everything almost never does.
    """

    def __init__(self, seed):
        super().__init__(seed)
        self.tastes = {}
        self.statements_left = self.choice([3, 8, 15, 30])  # after which nothing more is nested
        self.serials = itertools.count()
        self.dtypes = [i32, f32, *self.sample(SCALARS, self.choice([0, 1, 2, 3, len(SCALARS)]))]
        self.fault = self.choice(["index", "divisor", *[None] * 10])  # only one, so that order cannot pick the error

    def chance(self, probability):
        return self.random() < probability

    def name(self, prefix):
        return f"{prefix}{next(self.serials)}"

    def type(self, vectors=0.0):
        return Type(self.choice(self.dtypes), self.choice([2, 3, 3, 4]) if self.chance(vectors) else 0)

    def produce(self, weights, *arguments):
        """The result of a rule drawn by weight. A rule returns None where it does not apply."""
        for rule in weights:
            if rule not in self.tastes:
                self.tastes[rule] = self.choice([0.01, 0.01, 1, 1, 1, 4])
        remaining = {rule: weight * self.tastes[rule] for rule, weight in weights.items()}
        while True:
            (rule,) = self.choices(list(remaining), remaining.values())
            if (result := rule(*arguments)) is not None:
                return result
            del remaining[rule]


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    mutable: bool = False
    uniform: bool = False  # when it was declared; later assignments may make it vary
    bounds: range | None = None  # holds every value of a loop index
    end: str = ""  # a parameter that is at most the length of `bounds`, and often ends the loop


@dataclass(frozen=True)
class Access:
    """Permission to use one member of a tensor, or one of the kernel's locals, in the current stage."""

    tensor: Tensor
    member: Member
    type: Type
    reads: bool = False
    writes: bool = False
    reduction: str | None = None  # the only update allowed, whose result must not be used
    owned: tuple = ()  # for each axis, the indices that belong to this iteration, or None if all do


@dataclass(frozen=True)
class Func:
    name: str
    context: tuple[str, ...]  # tensors and indices, passed under their own names
    values: tuple[Type, ...]
    references: tuple[Type, ...]
    result: Type | None
    trips: int  # how often it can be called


@dataclass(frozen=True)
class Scope:
    dice: Dice
    max_trips: int
    variables: tuple[Variable, ...] = ()
    accesses: tuple[Access, ...] = ()
    funcs: tuple[Func, ...] = ()
    trips: int = 1  # how often code here can run
    depth: int = 3  # how much deeper statements may nest
    jumps: tuple[str, ...] = ()  # which of break, continue and return are allowed
    result: Type | None = None  # of a return
    ordered: bool = True  # outside parallel loops
    only_uniform: bool = False

    def but(self, **changes):
        return replace(self, **changes)

    def declare(self, *variables):
        return self.but(variables=(*self.variables, *variables))

    def uniform(self):
        """The part of this scope that is the same in all lanes."""
        variables = tuple(variable for variable in self.variables if variable.uniform)
        accesses = tuple(access for access in self.accesses if not access.owned)
        return self.but(variables=variables, accesses=accesses, funcs=(), only_uniform=True)

    def sometimes_uniform(self):
        return self.uniform() if self.dice.chance(0.3) else self

    def pick(self, candidates):
        """One of `candidates`, more often a late one, or None."""
        candidates = list(candidates)
        return self.dice.choices(candidates, range(1, len(candidates) + 1))[0] if candidates else None

    def loop_index(self):
        return self.pick(variable for variable in self.variables if variable.bounds)
