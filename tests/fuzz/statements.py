"""Random statements. A rule takes the scope, and returns a statement or a `Declaration`."""

from typing import NamedTuple

from lanewise.types.scalars import u1
from tests.fuzz import indices
from tests.fuzz.code import Block, Code, Type, code, listed
from tests.fuzz.expressions import INT, arbitrary, call_of, condition, convert, divisor, expression
from tests.fuzz.scope import Variable

AUGMENTED = {"add": "+=", "sub": "-=", "mul": "*=", "and": "&=", "or": "|=", "xor": "^="}


class Declaration(NamedTuple):
    statement: Code
    variable: Variable


def block(scope, length=None):
    """Statements that end by using the variables that they declare, so that few are dead."""
    statements, declared = [], []
    for _ in range(length or scope.dice.choice([1, 1, 1, 2, 2, 3])):
        scope.dice.statements_left -= 1
        statement = scope.dice.produce(STATEMENTS if scope.depth and scope.dice.statements_left > 0 else SIMPLE, scope)
        if isinstance(statement, Declaration):
            declared.append(statement.variable)
            statement, scope = statement.statement, scope.declare(statement.variable)
        statements.append(statement)
    return Block((*statements, *filter(None, (keep(scope, variable) for variable in declared))))


def keep(scope, variable):
    """Fold `variable` into memory."""
    dice, source = scope.dice, Type(variable.type.dtype)
    access = writable(scope)
    if access is None:
        return None
    target = Type(access.type.dtype)
    value = f"{variable.name}[{dice.randrange(variable.type.length)}]" if variable.type.length else variable.name
    operator = "=" if not access.reads else "+=" if target.is_float else "^="
    return code(
        f"{{}} {operator} {{}}", indices.element(scope, access, arbitrary(scope)), convert(value, source, target)
    )


# Assignments.


def declaration(scope):
    type, source = scope.dice.type(vectors=0.2), scope.sometimes_uniform()
    variable = Variable(scope.dice.name("v"), type, mutable=True, uniform=source.only_uniform)
    return Declaration(code(f"{variable.name} = {{}}", expression(source, type)), variable)


def local_array(scope):
    """A vector too long to be kept in registers once it has a run-time index."""
    dice = scope.dice
    variable = Variable(dice.name("v"), Type(dice.type().dtype, dice.choice([6, 10, 21])), mutable=True)
    form = f"{variable.name} = lw.Vector([{{}}] * {variable.type.length})"
    return Declaration(code(form, expression(scope, Type(variable.type.dtype), 0)), variable)


def sometimes_component(scope, target, type, probability=0.4):
    if type.length > 4 or (type.length and scope.dice.chance(probability)):
        return indices.component(scope, target, type.length, arbitrary(scope)), Type(type.dtype)
    return target, type


def update(scope, target, type, reads=True):
    dice = scope.dice
    target, type = sometimes_component(scope, target, type)
    operators = ["+=", "+=", "-=", "*="] if type.is_float else ["&=", "|=", "^="]
    if reads and not type.is_float and type.dtype is not u1:
        if dice.chance(0.05):
            return code(f"{{}} {dice.choice(['//=', '%='])} {{}}", target, divisor(scope, Type(type.dtype), 1))
        operators += ["+=", "+=", "+=", "-=", "*="]
    operator = dice.choice(operators) if reads and dice.chance(0.5) else "="
    return code(f"{{}} {operator} {{}}", target, expression(scope.sometimes_uniform(), type, dice.choice([1, 2, 2, 3])))


def mutable_variable(scope):
    return scope.pick(variable for variable in scope.variables if variable.mutable)


def assignment(scope):
    variable = mutable_variable(scope)
    return variable and update(scope, variable.name, variable.type)


def swap(scope):
    if first := mutable_variable(scope):
        second = scope.pick(
            variable for variable in scope.variables if variable.mutable and variable.type == first.type
        )
        return code(f"{first.name}, {second.name} = {second.name}, {first.name}")
    return None


def writable(scope):
    return scope.pick(access for access in scope.accesses if access.writes)


def store(scope):
    access = writable(scope)
    return access and update(scope, indices.element(scope, access, arbitrary(scope)), access.type, access.reads)


def struct_update(scope):
    """Copy a whole struct, change a member and copy it back."""
    access = scope.pick(access for access in scope.accesses if access.writes and access.member.name)
    if access is None:
        return None
    siblings = [other for other in scope.accesses if other.tensor == access.tensor and other.writes]
    if len(siblings) < len(access.tensor.members):
        return None
    name = scope.dice.name("s")
    source, target = (listed(indices.element_indices(scope, access, arbitrary(scope)) or ["None"]) for _ in "ab")
    form = f"{name} = {access.tensor.name}[{{}}]\n{{}}\n{access.tensor.name}[{{}}] = {name}"
    return code(form, source, update(scope, f"{name}.{access.member.name}", access.type), target)


def fetch_and_update(scope):
    """An atomic whose result is used, on a cell that no other iteration touches."""
    access = writable(scope)
    if access is None or access.type.dtype is u1:
        return None
    target, type = sometimes_component(scope, indices.element(scope, access, arbitrary(scope)), access.type, 1)
    operation = scope.dice.choice(["add", "sub", "mul"] if type.is_float else [*AUGMENTED, "min", "max"])
    variable = Variable(scope.dice.name("v"), type, mutable=True)
    statement = code(f"{variable.name} = lw.atomic_{operation}({{}}, {{}})", target, expression(scope, type, 1))
    return Declaration(statement, variable)


# Updates that collide.


def reduction(scope, access, target):
    dice, operation = scope.dice, access.reduction
    target, type = sometimes_component(scope, target, access.type)
    if operation == "mark":  # stores race, but all store one number
        return code(f"{{}} = lw.cast(p, lw.{type.dtype})", target)
    if operation == "shift":  # processors have no such atomic
        return code(f"{{}} <<= lw.cast({{}}, lw.{type.dtype})", target, condition(scope))
    if type.is_float:
        whole = expression(scope.sometimes_uniform(), Type(INT.dtype, type.length))
        term = code(f"lw.cast(({{}} & 3) - 1, lw.{type.dtype})", whole)
    else:
        term = expression(scope.sometimes_uniform(), type)
    if operation == "add" and dice.chance(0.2):
        operation = "sub"
    if operation in AUGMENTED and dice.chance(0.8):
        return code(f"{{}} {AUGMENTED[operation]} {{}}", target, term)
    return code(f"lw.atomic_{operation}({{}}, {{}})", target, term)


def reducible(scope):
    return scope.pick(access for access in scope.accesses if access.reduction)


def scatter(scope):
    access = reducible(scope)
    return access and reduction(scope, access, indices.element(scope.sometimes_uniform(), access, arbitrary(scope)))


def guarded_scatter(scope):
    access = reducible(scope) or writable(scope)
    if access is None or not (guarded := indices.guarded_element(scope, access)):
        return None
    test, element = guarded
    statement = reduction(scope, access, element) if access.reduction else update(scope, element, access.type)
    return code(f"if {test}:\n{{}}", Block((statement,)))


def ticket(scope):
    """Iterations draw numbers from counters. Who gets which is a race, but the set of numbers drawn is not."""
    counter = expression(scope.sometimes_uniform(), INT, 1)
    return code("drawn[lw.atomic_add(counters[{} & 3], 1) % drawn.shape[0]] += 1", counter)


# Control.


def nested(scope, **changes):
    return scope.but(depth=scope.depth - 1, **changes)


def branch(scope):
    inner = nested(scope)
    form, parts = "if {}:\n{}", [condition(scope), block(inner)]
    if scope.dice.chance(0.15):
        form, parts = form + "\nelif {}:\n{}", [*parts, condition(scope), block(inner)]
    if scope.dice.chance(0.4):
        form, parts = form + "\nelse:\n{}", [*parts, block(inner)]
    return code(form, *parts, unwraps=True)


def jump(scope):
    dice = scope.dice
    if not scope.jumps:
        return None

    def arm():
        keyword = dice.choice(scope.jumps)
        last = (
            code("return {}", expression(scope, scope.result, 1)) if keyword == "return" and scope.result else keyword
        )
        return Block((*(block(nested(scope)).parts if scope.depth and dice.chance(0.3) else ()), last))

    if dice.chance(0.1):
        return code("if {}:\n{}\nelse:\n{}", condition(scope), arm(), arm(), unwraps=True)
    return code("if {}:\n{}", condition(scope), arm(), unwraps=True)


def loop_body(scope, trips, *variables):
    jumps = ("break", "continue", *(keyword for keyword in scope.jumps if keyword == "return"))
    return block(nested(scope, trips=scope.trips * trips, jumps=jumps).declare(*variables))


def trip_count(scope):
    """How often a new loop may run, or None. It is often the length of an axis."""
    extents = [extent for access in scope.accesses for extent in access.tensor.shape]
    counts = [count for count in [2, 3, 4, 5, 9, 19, 40, *extents] if count * scope.trips <= scope.max_trips]
    return scope.dice.choice(counts) if counts else None


def for_loop(scope):
    dice, trips = scope.dice, trip_count(scope)
    if trips is None:
        return None
    source, start = scope.sometimes_uniform(), dice.choice([0, 0, 0, 1, -1])
    lower, upper = start, start + trips
    if dice.chance(0.6):
        upper = code(f"{{}} % {trips + 1} + {start}", expression(source, INT, 1), simplest=str(upper))
    if dice.chance(0.25):
        lower = code(f"{{}} % {trips // 2 + 1} + {start}", expression(source, INT, 1), simplest=str(lower))
    form = dice.choice(["range({0}, {1})"] * 8 + ["range({0}, {1}, 2)", "range({1} - 1, {0} - 1, -1)"])
    uniform = source.only_uniform or isinstance(lower, int)
    index = Variable(dice.name("j"), INT, uniform=uniform, bounds=range(start, start + trips))
    return code(f"for {index.name} in {form}:\n{{2}}", lower, upper, loop_body(scope, trips, index), unwraps=True)


def neighbourhood_loop(scope):
    if scope.trips * 6 > scope.max_trips:
        return None
    row, column = (Variable(scope.dice.name("j"), INT, uniform=True, bounds=b) for b in (range(2), range(-1, 2)))
    form = f"for {row.name}, {column.name} in lw.ndrange(2, (-1, 2)):\n{{}}"
    return code(form, loop_body(scope, 6, row, column), unwraps=True)


def static_loop(scope):
    trips = scope.dice.choice([2, 3])
    if scope.trips * trips > scope.max_trips:
        return None
    index = Variable(scope.dice.name("j"), INT, uniform=True, bounds=range(trips))
    body = block(scope.but(depth=min(scope.depth - 1, 1), trips=scope.trips * trips, jumps=()).declare(index))
    form = f"for {index.name}_ in lw.static(range({trips})):\n    {index.name} = lw.cast({index.name}_, lw.i32)\n{{}}"
    return code(form, body, unwraps=True)


def while_loop(scope):
    dice, trips = scope.dice, trip_count(scope)
    if trips is None:
        return None
    count = Variable(dice.name("w"), INT, uniform=True, bounds=range(1, trips + 1))
    form = dice.choice(
        [
            "{0} = 0\nwhile {0} < {1} and {2}:\n    {0} += 1\n{3}",
            "{0} = {2} * 1\nwhile {0} < {1}:\n    {0} += 1\n{3}",
            "{0} = 0\nwhile True:\n    {0} += 1\n    if {0} > {1}:\n        break\n{3}",
        ]
    )
    return code(form, count.name, trips, condition(scope), loop_body(scope, trips, count), unwraps=True)


def call(scope):
    return call_of(scope, scope.pick(scope.funcs), 1)


def output(scope):
    if not scope.ordered or scope.trips > 100:
        return None
    return code("print({})", expression(scope, scope.dice.type(vectors=0.2), 1))


SIMPLE = {
    declaration: 5,
    local_array: 1,
    assignment: 6,
    swap: 0.5,
    store: 8,
    struct_update: 1,
    fetch_and_update: 0.7,
    scatter: 5,
    guarded_scatter: 1,
    ticket: 0.3,
    jump: 3,
    call: 3,
    output: 0.2,
}
STATEMENTS = {**SIMPLE, branch: 6, for_loop: 5, neighbourhood_loop: 0.5, static_loop: 0.7, while_loop: 2}
