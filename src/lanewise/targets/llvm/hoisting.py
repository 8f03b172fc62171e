"""Moves what the emitter itself adds, such as addresses and broadcasts, out of the loops that it does not depend on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager

from lanewise.ir.nodes import Op, Value
from lanewise.targets.llvm.text import FunctionText, Operand


class Hoister:
    def __init__(self, code: FunctionText) -> None:
        self.code = code
        self._depths: dict[Value, int] = {}
        self._preheaders: list[tuple[list[str], dict[Hashable, Operand]]] = []  # of the open loops, outermost first

    def depth(self, value: Value) -> int:
        """The number of loops around the definition of `value`."""
        return self._depths.get(value, 0)

    @contextmanager
    def loop(self, op: Op) -> Iterator[None]:
        self._preheaders.append((self.code.gap(), {}))
        self._depths.update(dict.fromkeys(op.body.definitions(), len(self._preheaders)))
        yield
        self._preheaders.pop()

    def once(self, key: Hashable, needs: Iterable[Value], make: Callable[[], Operand]) -> Operand:
        """Run `make` before the outermost loop in which none of the values that it `needs` changes."""
        depth = max(map(self.depth, needs), default=0)
        if depth >= len(self._preheaders):
            return make()
        lines, made = self._preheaders[depth]
        if key not in made:
            with self.code.writing_to(lines):
                made[key] = make()
        return made[key]
