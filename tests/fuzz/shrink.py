"""Makes a failing program small, keeping the way in which it fails."""

from dataclasses import replace

from tests.fuzz.code import Block, Code, with_part


def descendants(node):
    for part in node.parts:
        if isinstance(part, Code):
            yield part
            yield from descendants(part)


def without_statements(node):
    """Variants of `node` that lack a statement, or the `if` or loop around some."""
    if isinstance(node, Block):
        for position, statement in reversed(list(enumerate(node.parts))):
            yield with_part(node, position)
            if isinstance(statement, Code) and statement.unwraps:
                yield from (
                    with_part(node, position, *part.parts) for part in statement.parts if isinstance(part, Block)
                )
    yield from variants_of_parts(node, without_statements)


def with_simpler_expressions(node):
    if isinstance(node, Code) and node.simplest:
        if str(node) != node.simplest:
            yield replace(node, template=node.simplest, parts=())
        if node.type:
            yield from (part for part in descendants(node) if part.type == node.type and str(part) != str(node))
    yield from variants_of_parts(node, with_simpler_expressions)


def variants_of_parts(node, variants):
    for position, part in enumerate(node.parts):
        if isinstance(part, Block | Code):
            yield from (with_part(node, position, variant) for variant in variants(part))


def code_variants(variants):
    def of_program(program):
        yield from (replace(program, body=body) for body in variants(program.body))
        yield from (replace(program, funcs=funcs) for funcs in variants_of_parts(program.funcs, variants))

    return of_program


def with_fewer_runs(program):
    yield from (replace(program, targets=(target,)) for target in program.targets)
    yield from (replace(program, launches=(launch,)) for launch in reversed(program.launches))


def shrink(program, fails):
    """The smallest program found for which `fails(case)` holds."""
    tried = {repr(program.case())}

    def is_progress(candidate):
        case = candidate.case()
        if repr(case) in tried:
            return False
        tried.add(repr(case))
        return fails(case)

    while True:
        before = program
        for variants in (with_fewer_runs, code_variants(without_statements), code_variants(with_simpler_expressions)):
            # Carry on from the same position after a success, since earlier variants have just failed to help.
            candidates, position = list(variants(program)), 0
            while position < len(candidates):
                if is_progress(candidates[position]):
                    program = candidates[position]
                    candidates = list(variants(program))
                else:
                    position += 1
        if program is before:
            return program
