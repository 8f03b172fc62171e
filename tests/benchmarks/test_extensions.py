import numpy as np

from benchmarks import extension_programs
from benchmarks.extension_programs import WAYS, hash_all


def test_every_way_of_calling_compiles_to_the_inline_code():
    cells = np.arange(100, dtype=np.uint32)
    out = np.zeros_like(cells)
    hash_all(cells, out, "inline")
    assert np.array_equal(out, extension_programs.expected(cells))
    assert len({hash_all.inspect(cells, out, way, stage="ir") for way in WAYS}) == 1


def test_the_chain_reaches_every_overload():
    _, values = extension_programs.first_call("lanewise")
    assert np.array_equal(values, (np.arange(64.0) - 2) / 2**extension_programs.DEPTH + 2)
