"""Random programs: tensors, funcs, and a kernel of several stages."""

import math
from dataclasses import replace

from lanewise.types.scalars import f32, f64, i32, i64
from tests.fuzz.case import Member, Tensor
from tests.fuzz.code import Block, Type, code, names_in
from tests.fuzz.expressions import INT, condition, expression, literal
from tests.fuzz.indices import LOCAL
from tests.fuzz.memory import FIELDS, MAX_SHIFT, VIEWS
from tests.fuzz.program import Program
from tests.fuzz.scope import Dice, Func, Scope, Variable
from tests.fuzz.sharing import ordered_accesses, parallel_accesses, unused
from tests.fuzz.statements import block

AROUND_WIDTHS = [width + step for width in (4, 8, 16, 32, 64) for step in (-1, 0, 1)]
INTERPRETED_TRIPS = 700
COMPILED_TRIPS = 400_000  # few enough that exact sums stay below 2 ** 24

# Used by `statements.ticket` alone.
TICKETS = (Tensor("counters", (4,), (Member("i32"),), "ndarray"), Tensor("drawn", (97,), (Member("i32"),), "ndarray"))


def generate(seed):
    return Generator(Dice(seed)).program()


class Generator:
    def __init__(self, dice):
        self.dice = dice
        self.large = dice.chance(0.12)
        self.extents = self.choose_extents()
        self.funcs = []
        self.tensors = []
        for _ in range(dice.randint(2, 5)):
            self.tensors.append(self.tensor())
        self.locals = [Tensor(dice.name("r"), (), (self.member(0.7),), LOCAL) for _ in range(dice.choice([0, 1, 1, 2]))]

    # Data.

    def choose_extents(self):
        dice = self.dice
        rank = dice.choice([1, 1, 1, 2, 2, 3])
        total = dice.randint(20_000, 80_000) if self.large else dice.choice([70, 70, 150, 350])
        extents = []
        for _ in range(rank - 1):
            extents.append(dice.choice([n for n in [1, 2, 3, 3, 5, *AROUND_WIDTHS] if n * 3 <= total or n == 1]))
            total //= extents[-1]
        longest = [total] * (100 if self.large else 4) + [n for n in AROUND_WIDTHS if n <= total]
        extents.insert(dice.choice([0, rank - 1, rank - 1]), dice.choice(longest))
        return extents

    def shape(self):
        dice, extents = self.dice, self.extents
        padded = [extent + dice.choice([0, 0, 2]) for extent in extents]
        few = dice.choice([2, 3, 4, 9] if self.large else [2, 3, 4, 9, 21, 40])
        divisible = [
            extents,
            extents,
            padded,
            [*extents, few],
            [few, *extents],
            [math.prod(extents) * dice.randint(1, 4)],
        ]
        others = [extents[::-1], extents[:1], [few], [dice.randint(1, 70)], []]
        return tuple(dice.choice(divisible + others if self.tensors else divisible))

    def member(self, exactness, name=""):
        type = self.dice.type(vectors=0.3)
        return Member(type.dtype.name, type.length, name, type.dtype in (f32, f64) and self.dice.chance(exactness))

    def tensor(self):
        dice = self.dice
        name, seed = dice.name("t"), dice.randrange(1000)
        originals = [tensor for tensor in self.tensors if not tensor.overlaps]
        if originals and dice.chance(0.15):
            original = dice.choice(originals)
            shift = dice.randint(0, MAX_SHIFT) if original.storage in VIEWS and original.shape else 0
            return replace(original, name=name, seed=seed, overlaps=original.name, shift=shift)
        shape, exactness = self.shape(), 0.3 if self.tensors else 0
        if dice.chance(0.15):
            members = tuple(self.member(exactness, letter) for letter in "abcd"[: dice.randint(2, 4)])
            storage = dice.choice(["field", *FIELDS])
        else:
            members = (self.member(exactness),)
            storage = dice.choice(["field"] * 4 + ["ndarray"] * 3 + [*(VIEWS if shape else VIEWS[:3]), "at end"])
        return Tensor(name, shape, members, storage, seed, captured=storage in FIELDS and dice.chance(0.5))

    def launches(self):
        dice = self.dice
        lengths = [self.extents]
        for length in [0, 1, *dice.sample(AROUND_WIDTHS, 2), dice.choice([7, 8, 9])]:
            axis = dice.choice([-1, dice.randrange(len(self.extents))])
            lengths.append(list(self.extents))
            lengths[-1][axis] = min(length, self.extents[axis])
        return tuple(
            {f"n{axis}": n for axis, n in enumerate(extents)} | {"p": dice.randint(-2, 9), "q": dice.randint(-8, 8) / 4}
            for extents in lengths
        )

    def targets(self):
        dice = self.dice
        unusual = {
            "cpu_lanes": dice.choice([None, None, 2, 4, 16, 32, 64]),
            "cpu_model": dice.choice([None, "x86-64-v2", "x86-64-v3", "x86-64-v3"]),
            "check_out_of_bound": dice.fault == "index" or dice.chance(0.5),
        }
        return {"cpu_lanes": 1}, {"cpu_lanes": 8}, {"cpu_lanes": None}, unusual

    # Code.

    def func(self, scope):
        """Define a func that can be called anywhere in the stage whose outermost scope is `scope`."""
        dice = self.dice
        name, result = dice.name("g"), dice.type(vectors=0.15) if dice.chance(0.75) else None
        values = [Variable(dice.name("a"), dice.type(vectors=0.15), mutable=True) for _ in range(dice.randint(0, 3))]
        references = [Variable(dice.name("b"), dice.type(), mutable=True) for _ in range(dice.choice([0, 0, 1, 2]))]
        if dice.chance(0.2):  # this type is sure to have an element that can be passed
            references += [Variable(dice.name("b"), a.type, mutable=True) for a in scope.accesses if a.writes][:1]
        accesses = tuple(access for access in scope.accesses if access.tensor.storage != LOCAL)
        inner = scope.but(accesses=accesses, trips=scope.trips * 4, depth=2, jumps=("return",), result=result)
        inner = inner.declare(*values, *references)
        body = code("{}\n    return {}", block(inner), expression(inner, result)) if result else block(inner)

        context = {tensor.name: ": lw.template()" for tensor in (*self.tensors, *TICKETS) if not tensor.captured}
        context |= dict.fromkeys(["n1", "n2", *(variable.name for variable in scope.variables)], "")
        context = {name: annotation for name, annotation in context.items() if name in names_in(body)}
        parameters = [name + annotation for name, annotation in context.items()]
        parameters += [value.name for value in values] + [
            f"{reference.name}: lw.template()" for reference in references
        ]
        self.funcs.append(code(f"@lw.func\ndef {{}}({', '.join(parameters)}):\n{{}}", name, body))
        value_types, reference_types = (tuple(variable.type for variable in group) for group in (values, references))
        return Func(name, tuple(context), value_types, reference_types, result, inner.trips)

    def range_of(self, axis):
        """The bounds of one axis of a loop, and its index."""
        dice, extent = self.dice, self.extents[axis]
        count = dice.choice([f"n{axis}"] * 3 + [str(extent)])
        start = dice.choice([0] * 8 + [1, -3, i32.max - extent, i32.min])
        index = Variable(dice.name("i"), INT, bounds=range(start, start + extent), end=f"n{axis}")
        if start:
            return f"{start}, {count} + {start}", index
        return dice.choice([f"0, {count}"] * 6 + [f"1, {count} - 1", f"abs(p), {count}"]), index

    def loop_header(self, serial):
        """The first lines of a stage's loop, and its indices."""
        dice, rank = self.dice, len(self.extents)
        tensor = dice.choice(self.tensors)
        if (
            not serial
            and dice.chance(0.25)
            and len(tensor.shape) > 0
            and math.prod(tensor.shape) <= math.prod(self.extents)
        ):
            indices = [Variable(dice.name("i"), INT, bounds=range(extent)) for extent in tensor.shape]
            iterable = tensor.name
        else:
            axes = range(rank) if dice.chance(0.8) else [dice.randrange(rank)]
            ranges, indices = zip(*map(self.range_of, axes), strict=True)
            if len(indices) == 1 and not indices[0].bounds.start and dice.chance(0.1):
                return f"for {indices[0].name} in range(lw.cast(n{axes[0]}, lw.i64)):", [
                    replace(indices[0], type=Type(i64))
                ]
            if len(indices) == 1 and dice.chance(0.8):
                return f"for {indices[0].name} in range({ranges[0]}):", indices
            iterable = f"lw.ndrange({', '.join(f'({bounds})' for bounds in ranges)})"
        if dice.chance(0.2):
            group = dice.name("I")
            unpack = "".join(f"\n    {index.name} = {group}[{axis}]" for axis, index in enumerate(indices))
            return f"for {group} in lw.grouped({iterable}):{unpack}", indices
        return f"for {', '.join(index.name for index in indices)} in {iterable}:", indices

    def loop(self, scope, serial):
        dice = self.dice
        header, indices = self.loop_header(serial)
        scope = scope.declare(*indices).but(trips=math.prod(len(index.bounds) for index in indices))
        if not serial or dice.chance(0.5):  # a serial loop whose iterations are independent can run in lanes
            scope = scope.but(accesses=parallel_accesses(dice, self.tensors + self.locals, indices))
        if serial:
            header = f"lw.loop_config(serialize=True)\n{header}"
            scope = scope.but(jumps=dice.choice([("continue",), ("break", "continue", "return")]))
        else:
            scope = scope.but(jumps=("continue",), ordered=False)
        for _ in range(dice.choice([0, 0, 0, 1, 1, 2])):
            scope = scope.but(funcs=(*scope.funcs, self.func(scope)))
        return code(f"{header}\n{{}}", block(scope.but(depth=dice.choice([0, 1, 2, 3])), dice.choice([1, 2, 3, 4, 6])))

    def stage(self, scope):
        scope = scope.but(accesses=ordered_accesses(self.dice, self.tensors + self.locals))
        if self.dice.chance(0.85):
            return self.loop(scope, serial=self.dice.chance(0.22))
        # The `if` makes the loops inside it serial.
        return code("if p != 0 or {}:\n{}", condition(scope), block(scope.but(jumps=("return",)), 3))

    def program(self):
        dice = self.dice
        parameters = [
            Variable("n0", INT, uniform=True),
            Variable("q", Type(f32), uniform=True),
            Variable("p", INT, uniform=True),
        ]
        result = dice.type() if dice.chance(0.2) else None
        scope = Scope(dice, COMPILED_TRIPS if self.large else INTERPRETED_TRIPS, tuple(parameters), result=result)

        # Each local starts from a constant and ends in a tensor of its own.
        before, after, outputs = [], [], []
        for local in self.locals:
            (member,) = local.members
            type = unused(local, member).type
            start = literal(scope, Type(i32, type.length) if member.exact else type, 0)
            before.append(
                code(f"{local.name} = " + (f"lw.cast({{}} & 7, lw.{type.dtype})" if member.exact else "{}"), start)
            )
            outputs.append(replace(local, name=f"{local.name}_out", storage="field", captured=True))
            after.append(code(f"{local.name}_out[None] = {local.name}"))

        stages = [self.stage(scope) for _ in range(dice.choice([1, 1, 1, 2, 2, 3]))]
        body = code("{}", Block((*before, *stages, *after)))
        if result:
            final = scope.but(accesses=ordered_accesses(dice, self.tensors + self.locals))
            body = code("{}\n    return {}", body, expression(final, result))
        tensors = (*self.tensors, *outputs, *TICKETS)
        return Program(Block(tuple(self.funcs)), body, result, tensors, self.launches(), self.targets(), self.large)
