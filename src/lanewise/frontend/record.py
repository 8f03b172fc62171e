"""The record of what a kernel read from the host, and of what it relied on.

Its conditions guard a compiled variant, and its words are that variant's launch table. Both are paths, which keep no
argument alive and fit any other arguments of the same structure. Its assumptions are about what is taken never to
change while a program runs, such as the text of a func. Only another process has to check those.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from lanewise.errors import ArgumentTypeError
from lanewise.frontend import paths
from lanewise.frontend.paths import Known, Path
from lanewise.frontend.values import Host, TensorValue, number_of
from lanewise.ir.memory import SEED, WORD_BYTES, Slot
from lanewise.ir.nodes import Value, argument, constant
from lanewise.tensors import Tensor
from lanewise.tensors.binding import Binder, views
from lanewise.types import Float, Integer, Scalar, u1
from lanewise.types.literals import identity
from lanewise.types.narrow import Narrow
from lanewise.types.promotion import fits, literal_type
from lanewise.types.resolution import defaults

MAX_BAKED_VALUES = 3  # of one number, over different objects; further objects share a variant that is passed it

_INTEGER_CODES = {8: "b", 16: "h", 32: "i", 64: "q"}


class Words(NamedTuple):
    """A part of the launch table."""

    path: Path
    layout: str  # as for `struct.pack`


@dataclass
class History:
    """The numbers that earlier variants of one kernel read, to tell constants from numbers that change."""

    changing: set[Path] = field(default_factory=set)
    _seen: dict[Path, dict[int | None, Hashable]] = field(default_factory=dict)

    def changes(self, path: Path, number: object, owner: int | None) -> bool:
        """Note that `path` gave `number`, starting from the argument whose `id` is `owner`."""
        if path not in self.changing:
            seen = self._seen.setdefault(path, {})
            value = identity(number_of(number))
            if seen.setdefault(owner, value) != value or len(set(seen.values())) > MAX_BAKED_VALUES:
                self.changing.add(path)
        return path in self.changing


class Record:
    def __init__(self) -> None:
        # In order, because each may rely on those before it. With each is the number of assumptions before it.
        self.conditions: dict[Path, int] = {}
        self.assumptions: dict[Path, Any] = {}
        self.times_assumed = 0
        self.numbers: dict[Path, bool] = {}  # each that was read, and whether the `History` said that it changes
        self.is_replayable = True  # another process can tell from this record whether it would trace the same
        self.words: list[Words] = []  # those after the seed
        self._word_count = SEED.index + 1
        self._scalars: dict[tuple[Path, Scalar], Value] = {}
        self._tensors: dict[Hashable, TensorValue] = {}
        self._calls: Counter[Path] = Counter()
        self._baked: set[Path] = set()
        self._ranges: dict[Path, Path] = {}

    def require(self, template: str, *parts: Path) -> None:
        self.conditions.setdefault(Path(template, *parts), len(self.assumptions))

    def assume(self, path: Path, value: Any) -> None:
        self.assumptions.setdefault(path, value)
        self.times_assumed += 1

    def require_class(self, host: Host) -> None:
        self.require("{0}.__class__ is {1}", host.path, Known(host.value.__class__))

    def require_value(self, host: Host) -> None:
        value, path = host.value, host.path
        self._baked.add(path)
        if path in self._ranges:  # the test of its value says more
            del self.conditions[self._ranges.pop(path)]
        compares_by_value = isinstance(value, Hashable) and any(
            "__eq__" in vars(cls) for cls in type(value).__mro__[:-1]
        )
        if isinstance(value, bool) or not compares_by_value:
            self.require("{0} is {1}", path, Known(value))
            return
        self.require_class(host)
        if value != value:
            self.require("{0} != {0}", path)
            return
        self.require("{0} == {1}", path, Known(value))
        if isinstance(value, float | np.floating) and value == 0:
            self.require("{0}(1.0, {1}) == {2}", Known(math.copysign), path, Known(math.copysign(1, value)))

    def require_literal_type(self, host: Host) -> Scalar:
        """The dtype that a number has by itself."""
        dtype = literal_type(number_of(host))
        self.require_class(host)
        if isinstance(dtype, Integer) and dtype is not u1 and host.path not in self._baked:
            if dtype is defaults.ip:
                in_range = Path("{0} <= {1} <= {2}", Known(dtype.min), host.path, Known(dtype.max))
            else:
                in_range = Path("{0} is {1}", paths.call(literal_type, paths.call(int, host.path)), Known(dtype))
            self.require(in_range.template, *in_range.parts)
            self._ranges[host.path] = in_range
        return dtype

    def distinct(self, call: Path) -> Path:
        """`call`, told apart from earlier calls that are spelled alike and may have given something else."""
        self._calls[call] += 1
        return Path(call.template, *call.parts, tag=self._calls[call])

    def number(self, host: Host, dtype: Scalar) -> Value:
        """A static number as a `dtype`: baked, unless it keeps changing and nothing else needs it while compiling.

        Python then computes it at each launch and it is converted in the same way, so that no result differs.
        """
        if not host.changes or host.path in self._baked:
            self.require_value(host)
            return constant(dtype, number_of(host))
        self.require_class(host)
        if type(host.value) in (int, float) and dtype is not u1 and packs_exactly(host.value, dtype):
            return self.scalar(host.path, dtype)
        return self.scalar(paths.call(dtype.wrap, host.path), dtype)

    def scalar(self, path: Path, dtype: Scalar) -> Value:
        """A number that is passed at each launch. One that `dtype` cannot hold fails the guard."""
        if (path, dtype) not in self._scalars:
            word = paths.call(dtype.passed_bits, path) if isinstance(dtype, Narrow) else path
            slot = self._add_words(word, f"{layout_code(dtype)}{WORD_BYTES - dtype.nbytes}x", 1)
            self._scalars[path, dtype] = argument(dtype, slot)
        return self._scalars[path, dtype]

    def tensor(self, host: Host) -> TensorValue:
        """A tensor that is passed at each launch."""
        is_ours = isinstance(host.value, Tensor)
        key = id(host.value), None if is_ours else host.declared
        known = self._tensors.get(key)
        if known is None:
            known = self._tensors[key] = self._add_tensor(host, is_ours)
        elif known.host.path != host.path:
            # One buffer under two names spares the target from having to treat them as overlapping.
            self.require("{0} is {1}", host.path, known.host.path)
            known = replace(known, host=host)
        if host.declared is not None:
            if known.array.is_field:
                raise ArgumentTypeError(
                    f"`{host.path}` is declared as an ndarray, but it is a field. Declare it as Template or Tensor"
                )
            host.declared.check(known.array, f"`{host.path}`")
        return known

    def _add_tensor(self, host: Host, is_ours: bool) -> TensorValue:
        if is_ours:
            array = host.value.kernel_type
            type_path, words_path = host.path.attribute("kernel_type"), host.path.attribute("kernel_words")
        else:
            bind = paths.Made(Binder, host.declared, f"`{host.path}`")
            array, _ = bind.value(host.value)
            bound = paths.call(bind, host.path)
            type_path, words_path = bound.item(0), bound.item(1)
        self.require("{0} is {1}", type_path, Known(array))
        found = views(array, Slot(self._word_count), str(host.path))
        self._add_words(words_path, f"{found.word_count * WORD_BYTES}s", found.word_count)
        return TensorValue(host, array, array.element, found.shape, found.members)

    def _add_words(self, path: Path, layout: str, count: int) -> Slot:
        first = Slot(self._word_count)
        self._word_count += count
        self.words.append(Words(path, layout))
        return first


def layout_code(dtype: Scalar) -> str:
    """The letter for `dtype` in a `struct` format with standard sizes."""
    if isinstance(dtype, Narrow):
        return layout_code(dtype.carrier)
    if dtype is u1 or not isinstance(dtype, Integer):
        return dtype.numpy.char
    code = _INTEGER_CODES[dtype.bitwidth]
    return code if dtype.signed else code.upper()


def packs_exactly(number: Any, dtype: Scalar) -> bool:
    """Whether `dtype` holds `number` with no more than rounding."""
    if isinstance(dtype, Float):
        return math.isfinite(dtype.wrap(number)) or (isinstance(number, float) and not math.isfinite(number))
    return fits(number, dtype)
