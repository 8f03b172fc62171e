from dataclasses import replace

import numpy as np
import pytest

from lanewise.targets.cpu.machine import Machine
from tests.fuzz.case import Member, Tensor
from tests.fuzz.compare import Outcome, compare, disagreement
from tests.fuzz.kernels import generate
from tests.fuzz.memory import VIEWS, Memory
from tests.fuzz.shrink import shrink


@pytest.mark.parametrize("seed", range(30))
def test_compiled_code_agrees_with_the_interpreter(seed):
    case = generate(seed).case()
    failure = compare(case)
    assert failure is None, f"{case.source}\n{failure}\nTo shrink it: python -m tests.fuzz --seconds 0 --seed {seed}"


@pytest.mark.parametrize("seed", range(30, 36))
def test_code_for_mask_registers_agrees_too(seed, monkeypatch):
    """LLVM spells it with whatever instructions this processor has."""
    monkeypatch.setattr(Machine, "has_mask_registers", True)
    assert compare(generate(seed).case()) is None


def test_a_seed_always_gives_the_same_case():
    assert generate(1).case() == generate(1).case() != generate(2).case()


def test_the_comparison_tells_zeros_apart_but_not_nans():
    def outcome(*numbers):
        return Outcome(None, {"x": np.array(numbers)}, "", [])

    assert disagreement(outcome(1, np.nan), outcome(1, -np.nan)) is None
    assert disagreement(outcome(1, 0.0), outcome(1, -0.0)).kind == "wrong value"


@pytest.mark.parametrize("storage", VIEWS)
def test_canaries_notice_a_write_next_to_a_view(storage):
    first = Tensor("x", (5, 3), (Member("i16", 2),), storage)
    memory = Memory((first, replace(first, name="y", overlaps="x", shift=2)))
    memory.fill()
    assert np.shares_memory(*memory.objects.values())
    assert not memory.damaged()
    arena = memory.arenas["x"]
    arena.bytes.view(np.int16)[np.flatnonzero(np.diff(arena.is_canary))[0] :][:2] = 0
    assert memory.damaged() == ["x"]


def test_shrinking_keeps_only_what_fails():
    def fails(case):
        return "while" in case.source

    program = next(p for p in map(generate, range(100)) if fails(p.case()) and len(p.case().source) > 2000)
    case = shrink(program, fails).case()
    assert fails(case)
    assert len(case.source) < 500
    assert len(case.launches) == len(case.targets) == 1
