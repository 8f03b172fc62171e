"""One handler for each kind of expression. Each gives a place if the expression has one."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any

from lanewise.errors import KernelSyntaxError, KernelTypeError
from lanewise.frontend import assignment, attributes, calls, containers, conversions, host, indexing, joins, overloads
from lanewise.frontend.diagnostics import on_host
from lanewise.frontend.merges import Conflict
from lanewise.frontend.tracer import Tracer
from lanewise.frontend.values import RUN_TIME, Host, Item, MatrixValue, Text, describe, is_static, unwrap
from lanewise.ir.nodes import Value

Operator = Callable[..., Any]

BINARY: dict[type[ast.AST], tuple[str, Operator, Operator]] = {
    ast.Add: ("+", operator.add, operator.iadd),
    ast.Sub: ("-", operator.sub, operator.isub),
    ast.Mult: ("*", operator.mul, operator.imul),
    ast.Div: ("/", operator.truediv, operator.itruediv),
    ast.FloorDiv: ("//", operator.floordiv, operator.ifloordiv),
    ast.Mod: ("%", operator.mod, operator.imod),
    ast.Pow: ("**", operator.pow, operator.ipow),
    ast.MatMult: ("@", operator.matmul, operator.imatmul),
    ast.LShift: ("<<", operator.lshift, operator.ilshift),
    ast.RShift: (">>", operator.rshift, operator.irshift),
    ast.BitAnd: ("&", operator.and_, operator.iand),
    ast.BitOr: ("|", operator.or_, operator.ior),
    ast.BitXor: ("^", operator.xor, operator.ixor),
}
_OTHERS: dict[type[ast.AST], tuple[str, Operator]] = {
    ast.UAdd: ("+", operator.pos),
    ast.USub: ("-", operator.neg),
    ast.Invert: ("~", operator.invert),
    ast.Not: ("not", operator.not_),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Is: ("is", operator.is_),
    ast.IsNot: ("is not", operator.is_not),
    ast.In: ("in", operator.contains),
    ast.NotIn: ("in", operator.contains),
}
overloads.SYMBOLS |= {plain: symbol for symbol, plain in _OTHERS.values()}
overloads.SYMBOLS |= {plain: symbol for symbol, plain, _ in BINARY.values()}
overloads.SYMBOLS |= {in_place: f"{symbol}=" for symbol, _, in_place in BINARY.values()}
overloads.SYMBOLS |= {operator.getitem: "[]", operator.setitem: "[]="}


def evaluate_marked(tracer: Tracer, node: ast.expr) -> tuple[Item, bool]:
    """The value of an expression, and whether it is written as `static(...)`."""
    if isinstance(node, ast.Call):
        item, marked = calls.evaluate_call(tracer, node)
        return tracer.load(item), marked
    if isinstance(node, ast.IfExp):
        test = tracer.evaluate(node.test)
        if _is_decided(test):
            tracer.at(node.test)
            return evaluate_marked(tracer, node.body if host.truth(tracer, test) else node.orelse)
        return _choose_at_run_time(tracer, node, test), False
    return tracer.evaluate(node), False


def _is_decided(test: Item) -> bool:
    return not isinstance(test, RUN_TIME)


def _name(tracer: Tracer, node: ast.Name) -> Item:
    if (binding := tracer.frame.lookup(node.id)) is not None:
        if type(binding.item) is Conflict:
            tracer.at(node)
            raise binding.item.error(node.id)
        return binding.item
    tracer.at(node)
    definition = tracer.frame.definition
    key = definition, node.id
    if key not in tracer.reads:
        tracer.reads[key] = containers.adopt(tracer, host.outer_name(tracer, definition.source.mangle(node.id)))
    return tracer.reads[key]


def _attribute(tracer: Tracer, node: ast.Attribute) -> Item:
    owner = tracer.locate(node.value)
    tracer.at(node)
    name = tracer.frame.definition.source.mangle(node.attr)
    if isinstance(node.ctx, ast.Store) and isinstance(owner, Host) and name not in dir(owner.value):
        return Host(None, owner.path.attribute(name))  # a kernel cannot add a member, just as it cannot rebind one
    if isinstance(node.ctx, ast.Store) and (accessor := attributes.accessor(tracer, owner, name)):
        return accessor
    return attributes.attribute(tracer, owner, name)


def _subscript(tracer: Tracer, node: ast.Subscript) -> Item:
    owner, index = tracer.locate(node.value), tracer.evaluate(node.slice)
    tracer.at(node)
    return indexing.subscript(tracer, owner, index, writing=isinstance(node.ctx, ast.Store))


def _slice(tracer: Tracer, node: ast.Slice) -> slice:
    ends = [end and tracer.evaluate(end) for end in (node.lower, node.upper, node.step)]
    tracer.at(node)
    return slice(*(ends if tracer.rules.numpy_arrays and not is_static(ends) else host.pin(tracer, ends)))


def _binary(tracer: Tracer, node: ast.BinOp) -> Item:
    left, right = tracer.evaluate(node.left), tracer.evaluate(node.right)
    tracer.at(node)
    return calls.operate(tracer, BINARY[type(node.op)][1], left, right)


def _unary(tracer: Tracer, node: ast.UnaryOp) -> Item:
    operand = tracer.evaluate(node.operand)
    tracer.at(node)
    return calls.operate(tracer, _OTHERS[type(node.op)][1], operand)


def _comparison(tracer: Tracer, node: ast.Compare) -> Item:
    def compare_from(position: int, left: Item) -> Item:
        right = tracer.evaluate(node.comparators[position])
        tracer.at(node)
        result = _compare(tracer, node.ops[position], left, right)
        if position + 1 == len(node.ops):
            return result
        return _short_circuit(tracer, result, lambda: compare_from(position + 1, right), stops_on=False)

    return compare_from(0, tracer.evaluate(node.left))


def _compare(tracer: Tracer, kind: ast.cmpop, left: Item, right: Item) -> Item:
    if isinstance(kind, ast.In | ast.NotIn):
        found = calls.operate(tracer, operator.contains, right, left)
        return calls.operate(tracer, operator.not_, found) if isinstance(kind, ast.NotIn) else found
    if isinstance(kind, ast.Is | ast.IsNot) and (isinstance(left, RUN_TIME) or not is_static(left)) and right is None:
        return isinstance(kind, ast.IsNot)
    return calls.operate(tracer, _OTHERS[type(kind)][1], left, right)


def _boolean(tracer: Tracer, node: ast.BoolOp) -> Item:
    def evaluate_from(position: int) -> Item:
        left = tracer.evaluate(node.values[position])
        tracer.at(node.values[position])
        if position + 1 == len(node.values):
            if position and isinstance(left, Value):
                conversions.condition(tracer, left)  # which refuses floats
            return left
        return _short_circuit(tracer, left, lambda: evaluate_from(position + 1), isinstance(node.op, ast.Or))

    return evaluate_from(0)


def _short_circuit(tracer: Tracer, left: Item, right: Callable[[], Item], stops_on: bool) -> Item:
    """`left or right()` if it `stops_on` true, and otherwise `left and right()`."""
    if _is_decided(left):
        return left if host.truth(tracer, left) is stops_on else right()
    if isinstance(left, MatrixValue):

        def per_entry(a: Item, b: Item) -> Item:
            return _short_circuit(tracer, a, lambda: b, stops_on)

        return conversions.broadcast(tracer, per_entry, left, right())
    test = conversions.condition(tracer, left)
    arms = (lambda: left, right) if stops_on else (right, lambda: left)
    return joins.conditional(tracer, test, *arms)


def _conditional(tracer: Tracer, node: ast.IfExp) -> Item:
    test = tracer.evaluate(node.test)
    if not _is_decided(test):
        return _choose_at_run_time(tracer, node, test)
    tracer.at(node.test)
    return tracer.locate(node.body if host.truth(tracer, test) else node.orelse)


def _choose_at_run_time(tracer: Tracer, node: ast.IfExp, test: Item) -> Item:
    tracer.at(node.test)
    chosen = conversions.condition(tracer, test)
    tracer.at(node)
    return joins.conditional(tracer, chosen, lambda: tracer.evaluate(node.body), lambda: tracer.evaluate(node.orelse))


def _named(tracer: Tracer, node: ast.NamedExpr) -> Item:
    item, marked = evaluate_marked(tracer, node.value)
    assignment.assign(tracer, node.target, item, marked)
    return _name(tracer, node.target)


def _items(tracer: Tracer, node: ast.List | ast.Tuple) -> list[Item]:
    items = []
    for part in node.elts:
        if isinstance(part, ast.Starred):
            items += host.elements(tracer, tracer.evaluate(part.value))
        else:
            items.append(tracer.evaluate(part))
    return items


def _dict(tracer: Tracer, node: ast.Dict) -> dict[Any, Item]:
    if not all(node.keys):
        tracer.at(node)
        raise KernelSyntaxError("`**` cannot unpack into a dict in a kernel")
    return dict(_entry(tracer, key, value) for key, value in zip(node.keys, node.values, strict=True) if key)


def _entry(tracer: Tracer, key: ast.expr, value: ast.expr) -> tuple[Any, Item]:
    item = tracer.evaluate(key)
    tracer.at(key)
    word = host.pin(tracer, item)
    on_host(hash, word)
    return word, tracer.evaluate(value)


def _unrolled(tracer: Tracer, clauses: list[ast.comprehension]) -> Iterator[None]:
    """Bind the variables of a comprehension to each combination of items that passes its filters."""
    if not clauses:
        yield
        return
    clause, *inner = clauses
    iterable = tracer.evaluate(clause.iter)
    tracer.at(clause.iter)
    for item in host.elements(tracer, iterable):
        with tracer.frame.scope():
            assignment.bind_loop_variables(tracer, clause.target, containers.adopt(tracer, item), may_hide=True)
            if all(_passes(tracer, test) for test in clause.ifs):
                yield from _unrolled(tracer, inner)


def _passes(tracer: Tracer, test: ast.expr) -> bool:
    item = tracer.evaluate(test)
    tracer.at(test)
    return host.truth(tracer, item)


def _list_comprehension(tracer: Tracer, node: ast.ListComp | ast.GeneratorExp) -> list[Item]:
    return [tracer.evaluate(node.elt) for _ in _unrolled(tracer, node.generators)]


def _dict_comprehension(tracer: Tracer, node: ast.DictComp) -> dict[Any, Item]:
    return dict([_entry(tracer, node.key, node.value) for _ in _unrolled(tracer, node.generators)])


def _formatted_string(tracer: Tracer, node: ast.JoinedStr) -> Text:
    text = Text()
    for part in node.values:
        if not isinstance(part, ast.FormattedValue):
            text.pieces.append(tracer.evaluate(part))
            continue
        item = tracer.evaluate(part.value)
        spec = host.pin(tracer, tracer.evaluate(part.format_spec)) if part.format_spec else ""
        if part.conversion != -1 and is_static(item):
            item = host.apply(tracer, {"r": repr, "s": str, "a": ascii}[chr(part.conversion)], item)
        text.pieces.append((item, spec))
    return text


def _constant(tracer: Tracer, node: ast.Constant) -> Item:
    if isinstance(node.value, complex):
        tracer.at(node)
        raise KernelTypeError(f"kernels have no complex numbers, such as {describe(unwrap(node.value))}. Use a vector")
    return node.value


HANDLERS: dict[type[ast.AST], Callable[[Tracer, Any], Item]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Call: lambda tracer, node: calls.evaluate_call(tracer, node)[0],
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.Compare: _comparison,
    ast.BoolOp: _boolean,
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.List: _items,
    ast.Tuple: lambda tracer, node: tuple(_items(tracer, node)),
    ast.Dict: _dict,
    ast.ListComp: _list_comprehension,
    ast.GeneratorExp: _list_comprehension,
    ast.DictComp: _dict_comprehension,
    ast.JoinedStr: _formatted_string,
}
