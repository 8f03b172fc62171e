"""Kernels compile wherever and however their source is written."""

import ast
import linecache
import runpy

import pytest

import lanewise as lw
from lanewise.frontend.source import Source

PLAIN = '''\
import lanewise as lw

def make():
    @lw.kernel(
        fastcache=True)
    def größe(länge: int) -> int:
        """A docstring
that is not indented."""
# nor is this comment
        text = lw.static("""a
b""")
        return (länge +
  len(text))
    return größe

result = make()(4)
'''

POSTPONED = """\
from __future__ import annotations
import dataclasses
import lanewise as lw

@dataclasses.dataclass
class Pair:
    a: int
    b: lw.types.NDArray[lw.i32, 1]

def make(n):
    real = lw.f64
    cells = lw.ndarray(int, 1)

    @lw.dataclass
    class Cell:
        x: real

    @lw.data_oriented
    class Owner:
        @lw.kernel
        def read(self, v: lw.types.vector(n, real), pair: Pair, late: Late) -> real:
            total: real = 0
            return total + Cell(v.sum()).x + pair.a + pair.b[0] + late.x

    return lambda: Owner().read([1, 2], Pair(3, cells), Late(1))

run = make(2)

@lw.dataclass
class Late:
    x: float

result = run()
"""


@pytest.mark.parametrize(
    "text",
    [PLAIN, PLAIN.replace("\n", "\r\n"), PLAIN.replace("    ", "\t"), "\ufeff" + PLAIN, POSTPONED],
    ids=["plain", "crlf", "tabs", "bom", "postponed annotations"],
)
def test_a_script(tmp_path, text):
    script = tmp_path / "script.py"
    script.write_bytes(text.encode())
    assert runpy.run_path(str(script))["result"] == 7


def run_cell(monkeypatch, name, text, namespace):
    """As IPython does: the source is only in `linecache`."""
    monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(keepends=True), name))
    exec(compile(text, name, "exec"), namespace)


def test_notebook_cells_that_redefine_a_func(monkeypatch):
    namespace = {"lw": lw, "__name__": "__main__"}
    run_cell(monkeypatch, "<cell 1>", "@lw.func\ndef f():\n    return 1", namespace)
    run_cell(monkeypatch, "<cell 2>", "@lw.kernel\ndef k() -> int:\n    return f()", namespace)
    assert namespace["k"]() == 1
    run_cell(monkeypatch, "<cell 1>", "@lw.func\ndef f():\n    return 2", namespace)
    assert namespace["k"]() == 2


def test_editing_the_file_does_not_change_a_func_that_was_already_defined(tmp_path):
    script = tmp_path / "script.py"
    text = "import lanewise as lw\n@lw.func\ndef f():\n    return {}\n"
    script.write_text(text.format(1))
    old = runpy.run_path(str(script))["f"]
    script.write_text(text.format(20))
    new = runpy.run_path(str(script))["f"]

    @lw.kernel
    def both() -> int:
        return old() + new()

    assert both() == 21


FACTORY = "import lanewise as lw\ndef make():\n @lw.kernel\n def k() -> int: return {}\n return k\n"


@pytest.mark.parametrize("edited", [FACTORY.format(20), "\n\n" + FACTORY.format(1), FACTORY.format("(")])
def test_a_factory_makes_the_same_kernel_after_its_file_is_edited(edited, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(FACTORY.format(1))
    make = runpy.run_path(str(script))["make"]
    make()
    script.write_text(edited)
    assert make()() == 1


def test_a_kernel_whose_text_was_lost_to_an_edit_is_refused(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(FACTORY.format(1))
    make = runpy.run_path(str(script))["make"]
    script.write_text(FACTORY.format(1) + "# another part of the file\n")
    assert make()() == 1
    script.write_text(FACTORY.format(20))
    make = runpy.run_path(str(script))["make"]
    script.write_text(FACTORY.format(300))
    with pytest.raises(lw.KernelSyntaxError, match="has been edited since Python loaded it"):
        make()


def test_a_kernel_without_source_says_so():
    namespace = {"lw": lw}
    exec("@lw.kernel\ndef k():\n    pass", namespace)
    with pytest.raises(lw.KernelSyntaxError, match="cannot read the source of `k`"):
        namespace["k"]()


def test_each_lambda_on_a_line_is_found():
    made = [lambda x: 1, lambda x: x if x else 2, lambda x: not (x and 3), lambda x, y=4: (), (lambda: lambda x: -x)()]
    bodies = [ast.unparse(Source(function).node.body) for function in made]
    assert bodies == ["1", "x if x else 2", "not (x and 3)", "()", "-x"]
