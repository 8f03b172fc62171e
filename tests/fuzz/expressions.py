"""Random expressions of a given type. None has an unspecified value, or fails unless the program is meant to.

A rule takes the scope, the type, and how much deeper it may nest.
"""

import numpy as np

from lanewise.types.scalars import Float, f16, f32, f64, i32, integer, u1
from tests.fuzz import indices
from tests.fuzz.code import Type, code, listed, typed
from tests.samples import edge_cases

INT, BOOL = Type(i32), Type(u1)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def expression(scope, type, depth=2):
    if depth == 0 and type == BOOL:
        rules = TESTS
    elif depth <= 0 or scope.dice.chance(0.15):
        rules = LEAVES
    elif type.length:
        rules = VECTORS
    else:
        rules = BOOLEANS if type.dtype is u1 else FLOATS if type.is_float else INTEGERS
    return scope.dice.produce(rules, scope, type, depth - 1)


def condition(scope):
    return expression(scope.sometimes_uniform(), BOOL, scope.dice.choice([1, 1, 2]))


def arbitrary(scope, depth=1):
    """A source of integers for indices."""
    return lambda: expression(scope, INT, depth)


def number(dice, dtype):
    if dice.chance(0.15):
        return dice.choice([x for x in edge_cases(dtype.numpy).tolist() if np.isfinite(float(x))]) * 1
    if isinstance(dtype, Float):
        return dice.choice([0.0, 1.0, -1.0, 2.0, 0.5, 0.1, 3.0, -2.75, 7.0])
    return min(max(dice.choice([0, 1, 1, 2, 3, 4, 5, 8, 16, -1, -3]), dtype.min), dtype.max)


def convert(value, source, target):
    """`value` cast from one type to another. A float is clamped first, since it must fit an integer."""
    if source == target:
        return value
    if source.is_float and target.dtype is u1:
        return typed(target, "({} > 1)", value)
    if source.is_float and not target.is_float:
        low, high = max(target.dtype.min, -30000), min(target.dtype.max, 30000)
        return typed(target, f"lw.cast(lw.max(lw.min({{}}, {high}), {low}), lw.{target.dtype})", value)
    return typed(target, f"lw.cast({{}}, lw.{target.dtype})", value)


def adapt(scope, value, source, target, depth):
    """A value of any type as one of type `target`, or None."""
    if source.length and not target.length:
        value, source = indices.component(scope, value, source.length, arbitrary(scope, depth)), Type(source.dtype)
    return convert(typed(source, "{}", value), source, target) if source.length == target.length else None


def pick_source(scope, candidates, type):
    """Mostly one that needs no cast."""
    usable = [candidate for candidate in candidates if type.length in (0, candidate.type.length)]
    alike = [candidate for candidate in usable if candidate.type.dtype is type.dtype]
    if alike and scope.dice.chance(0.8):
        return scope.pick(alike)
    clamps = scope.dice.chance(0.2)  # a float needs clamping to become an integer, which makes for long lines
    return scope.pick(candidate for candidate in usable if type.is_float or clamps or not candidate.type.is_float)


# Leaves.


def literal(scope, type, depth):
    if type.length:
        return vector(scope, type, depth)
    return typed(type, f"lw.{type.dtype}({number(scope.dice, type.dtype)!r})")


def variable(scope, type, depth):
    source = pick_source(scope, scope.variables, type)
    return source and adapt(scope, source.name, source.type, type, depth)


def load(scope, type, depth):
    access = pick_source(scope, [access for access in scope.accesses if access.reads], type)
    if access is None or depth < -2:
        return None
    return adapt(scope, indices.element(scope, access, arbitrary(scope, depth)), access.type, type, depth)


def guarded_load(scope, type, depth):
    access = pick_source(scope, [access for access in scope.accesses if access.reads], type)
    if access is None or depth < -1 or not (guarded := indices.guarded_element(scope, access)):
        return None
    test, element = guarded
    value = code(f"({element} if {test} else {{}})", literal(scope, access.type, depth - 1))
    return adapt(scope, value, access.type, type, depth)


def random_number(scope, type, depth):
    if type.length or type.dtype is u1 or scope.only_uniform:
        return None
    drawn = Type(scope.dice.choice([f32, f64]) if type.is_float else i32)
    return convert(typed(drawn, f"lw.random({drawn})"), drawn, type)


# Any type.


def operands(scope, type, depth, count=2):
    return [expression(scope, type, depth) for _ in range(count)]


def cast(scope, type, depth):
    source = Type(scope.dice.type().dtype, type.length)
    return convert(expression(scope, source, depth), source, type)


def conditional(scope, type, depth):
    form = scope.dice.choice(["({1} if {0} else {2})", "lw.select({0}, {1}, {2})"])
    return typed(type, form, expression(scope.sometimes_uniform(), BOOL, depth), *operands(scope, type, depth))


def reference(scope, type, depth):
    """A variable or an element to pass to a template parameter, or None."""
    if scope.dice.chance(0.5) and (access := scope.pick(a for a in scope.accesses if a.writes and a.type == type)):
        return indices.element(scope, access, arbitrary(scope, depth))
    local = scope.pick(variable for variable in scope.variables if variable.mutable and variable.type == type)
    return local and local.name


def call_of(scope, func, depth):
    if func is None or scope.trips > func.trips:
        return None
    references = [reference(scope, type, depth) for type in func.references]
    if None in references:
        return None
    values = [expression(scope.sometimes_uniform(), type, depth) for type in func.values]
    return code(f"{func.name}({{}})", listed([*func.context, *values, *references]))


def call(scope, type, depth):
    func = scope.pick(func for func in scope.funcs if func.result)
    value = call_of(scope, func, depth - 1) if depth >= 0 else None
    return value and adapt(scope, value, func.result, type, depth)


# Numbers.


def arithmetic(scope, type, depth):
    if type.dtype is u1:
        return None
    operator = scope.dice.choice("++-*/" if type.is_float else "++-*&|^")
    left, right = operands(scope, type, depth)
    if type.length and scope.dice.chance(0.4):
        right = expression(scope, Type(type.dtype), depth)
    return typed(type, f"({{}} {operator} {{}})", left, right)


def mixed_arithmetic(scope, type, depth):
    """The operands have different types, and one may be a bare literal."""
    dice = scope.dice
    left, right = dice.type(), dice.type()
    if dice.chance(0.5):
        right = Type(dice.choice([i32, f32]))
        second = f"({number(dice, right.dtype)!r})"
    else:
        second = expression(scope, right, depth)
    operator = dice.choice("+-*/")
    value = code(f"({{}} {operator} {{}})", expression(scope, left, depth), second)
    if left.is_float or right.is_float or operator == "/":
        return convert(typed(Type(f64), "lw.cast({}, lw.f64)", value), Type(f64), type)
    return typed(type, f"lw.cast({{}}, {type})", value)


def unary(scope, type, depth):
    if type.dtype is u1:
        return None
    forms = ["lw.sqrt({})", "lw.floor({})", "lw.ceil({})", "lw.round({})"] if type.is_float else ["(~{})"]
    return typed(type, scope.dice.choice(["(-{})", "abs({})", *forms]), expression(scope, type, depth))


def extremum(scope, type, depth):
    if type.dtype is u1:
        return None
    form = f"lw.{scope.dice.choice(['min', 'max'])}({{}}, {{}})"
    # Either zero is a right minimum of 0.0 and -0.0, and adding 0.0 makes them one.
    return typed(type, f"({form} + lw.{type.dtype}(0.0))" if type.is_float else form, *operands(scope, type, depth))


def library_function(scope, type, depth):
    forms = ["lw.sin({0})", "lw.exp({0})", "lw.log({0})", "lw.tanh({0})", "({0} % {1})", "({0} // {1})", "({0} ** 2)"]
    return typed(type, scope.dice.choice(forms), *operands(scope, type, depth))


def divisor(scope, type, depth):
    dice = scope.dice
    if dice.fault == "divisor" and dice.chance(0.3):
        return code(f"(lw.cast(p, {type}) ^ {{}})", expression(scope.sometimes_uniform(), type, depth))
    if dice.chance(0.5):
        return f"{type}({number(dice, type.dtype) or 7})"
    return code(f"({{}} | {type}(1))", expression(scope.sometimes_uniform(), type, depth))


def division(scope, type, depth):
    form = scope.dice.choice(["({} // {})", "({} % {})"])
    return typed(type, form, expression(scope, type, depth), divisor(scope, type, depth))


def guarded_division(scope, type, depth):
    """Lanes that skip the division hold a zero divisor."""
    if source := scope.pick(variable for variable in scope.variables if variable.type == type):
        form = f"({{}} {scope.dice.choice(['//', '%'])} {source.name} if {source.name} != 0 else {{}})"
        return typed(type, form, *operands(scope, type, depth))
    return None


def shift(scope, type, depth):
    dice = scope.dice
    count = dice.randrange(type.dtype.bitwidth) if dice.chance(0.5) else expression(scope, INT, depth)
    return typed(type, f"({{}} {dice.choice(['<<', '>>'])} {{}})", expression(scope, type, depth), count)


def affine_value(scope, type, depth):
    text = indices.affine(scope)
    return text and typed(type, f"lw.cast({text}, {type})")


def float_bits(scope, type, depth):
    """The bits of a float. A NaN's are unspecified, so the minimum replaces it."""
    source = {16: f16, 32: f32, 64: f64}.get(type.dtype.bitwidth)
    form = f"lw.bit_cast(lw.min({{}}, lw.{source}(1000.0)), {type})"
    return source and typed(type, form, expression(scope, Type(source), depth))


def other_sign(scope, type, depth):
    source = Type(integer(type.dtype.bitwidth, not type.dtype.signed))
    return typed(type, f"lw.bit_cast({{}}, {type})", expression(scope, source, depth))


def logical(scope, type, depth):
    return typed(type, f"({{}} {scope.dice.choice(['and', 'or'])} {{}})", *operands(scope, type, depth))


def vector_sum(scope, type, depth):
    return typed(type, "{}.sum()", expression(scope, Type(type.dtype, scope.dice.randint(2, 4)), depth))


# Booleans.


def comparison(scope, type, depth):
    dice = scope.dice
    left = dice.type()
    right = left if dice.chance(0.7) else dice.type()
    form = f"({{}} {dice.choice(COMPARISONS)} {{}})"
    return typed(type, form, expression(scope, left, depth), expression(scope, right, min(depth, 0)))


def index_test(scope, type, depth):
    dice, text = scope.dice, indices.affine(scope)
    if text is None:
        return None
    if dice.chance(0.2):
        return typed(type, f"({text} % {dice.choice([2, 3, 8])} == 0)")
    bound = dice.choice([0, 1, dice.randint(-2, 20), "n0", "n0 - 1", "p", indices.affine(scope)])
    return typed(type, f"({text} {dice.choice(COMPARISONS)} {bound})")


def negation(scope, type, depth):
    return typed(type, "(not {})", expression(scope, type, depth))


def bitwise(scope, type, depth):
    return typed(type, f"({{}} {scope.dice.choice('&|^')} {{}})", *operands(scope, type, depth))


# Vectors.


def vector(scope, type, depth):
    return typed(type, "lw.Vector([{}])", listed(operands(scope, Type(type.dtype), depth, type.length)))


LEAVES = {variable: 8, load: 6, guarded_load: 1, literal: 2, random_number: 0.2}
COMMON = {cast: 1, conditional: 1, call: 4}
NUMBERS = {**COMMON, arithmetic: 8, unary: 1, extremum: 1}
FLOATS = {**NUMBERS, mixed_arithmetic: 2, affine_value: 0.5, vector_sum: 0.3, library_function: 0.2}
INTEGERS = {
    **NUMBERS,
    mixed_arithmetic: 1,
    affine_value: 1,
    vector_sum: 0.3,
    division: 2,
    guarded_division: 0.5,
    shift: 1,
    logical: 0.2,
    float_bits: 0.2,
    other_sign: 0.2,
}
TESTS = {comparison: 8, index_test: 5}
BOOLEANS = {**TESTS, logical: 2, negation: 0.5, bitwise: 0.5, call: 0.5}
VECTORS = {**NUMBERS, vector: 3}
