"""The disk cache as a program sees it. Most tests stand in for a new process by loading the program's files afresh."""

import dataclasses
import linecache
import os
import runpy
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

import pytest

import lanewise as lw
from lanewise.cache import versions
from lanewise.frontend import overloads
from lanewise.runtime import kernel
from lanewise.targets.cpu import compiler, toolchain

HEADER = """import dataclasses, enum, math, operator, typing
import numpy as np
import lanewise as lw
from lanewise.extending import *
"""
LOADED, TRACED, COMPILED = "loaded", "traced", "compiled"


class Project:
    """`main.py`, which sets `result`, and `helper.py`, which it may import."""

    def __init__(self, directory, monkeypatch):
        self.directory, self.cache = directory, directory / "cache"
        self.monkeypatch = monkeypatch
        self.counts = Counter()
        self._count(kernel, "trace_kernel", TRACED)
        self._count(compiler, "generate", COMPILED)
        monkeypatch.chdir(directory)
        monkeypatch.syspath_prepend(directory)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def _count(self, module, name, step):
        function = getattr(module, name)
        self.monkeypatch.setattr(module, name, lambda *args: self.counts.update([step]) or function(*args))

    def write(self, **files):
        for name, text in files.items():
            (self.directory / f"{name}.py").write_text(HEADER + textwrap.dedent(text))

    def run(self, name="main", **options):
        """The program's result, and the most that had to be done for any kernel."""
        self.counts.clear()
        linecache.clearcache()
        lw.init(offline_cache=True, offline_cache_file_path=self.cache, **options)
        earlier = {candidate for known in overloads._candidates.values() for candidate in known}
        try:
            result = runpy.run_path(str(self.directory / f"{name}.py"))["result"]
        finally:
            sys.modules.pop("helper", None)
            for known in overloads._candidates.values():  # the program's overloads end with it
                known[:] = [candidate for candidate in known if candidate in earlier or not candidate.is_extension]
        return result, next((step for step in (COMPILED, TRACED) if self.counts[step]), LOADED)

    def start(self, ending=""):
        """Run it in a process of its own."""
        environment = os.environ | {"LW_OFFLINE_CACHE": "1", "LW_OFFLINE_CACHE_FILE_PATH": str(self.cache)}
        command = [sys.executable, "-c", f"import sys, main; print(main.result, {ending})"]
        return subprocess.Popen(command, cwd=self.directory, env=environment, stdout=subprocess.PIPE, text=True)

    def entries(self):
        return list(self.cache.glob("*/*/*"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)


def output_of(process):
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    return output.strip()


def program(expression):
    return f"""import helper
from helper import *

@lw.kernel
def k(x: lw.f32) -> lw.f32:
    return {expression}
result = k(1.5)
"""


# The kernel's expression, a helper with a hole, and for each of two ways to fill the hole, the result.
EDITS = {
    "callee": ("f(x)", "@lw.func\ndef f(x): return x * HOLE", {"2": 3, "4": 6}),
    "callee's callee": (
        "helper.f(x)",
        "@lw.func\ndef g(x): return x HOLE 1\n@lw.func\ndef f(x): return g(x)",
        {"+": 2.5, "-": 0.5},
    ),
    "constant": ("x * GAIN", "GAIN = HOLE", {"2": 3, "2.5": 3.75}),
    "exponent": ("x ** N", "N = HOLE", {"2": 2.25, "3": 3.375}),
    "sign of zero": ("1 / (x * helper.ZERO)", "ZERO = HOLE", {"0.0": float("inf"), "-0.0": float("-inf")}),
    "vector": ("(V * x).sum()", "V = lw.Vector([1, HOLE])", {"1": 3, "3": 6}),
    "table": ("x * T[1]", "T = np.array([1.0, HOLE])", {"2": 3, "4": 6}),
    "enum": ("x * Mode.ON", "class Mode(enum.IntEnum): ON = HOLE", {"2": 3, "4": 6}),
    "dtype": ("lw.cast(x, T)", "T = lw.HOLE", {"f32": 1.5, "i32": 1}),
    "imported name": ("f(x)", "from lanewise import HOLE as f", {"floor": 1, "ceil": 2}),
    "module": ("x * m.pi", "import types\nm = HOLE", {"types.SimpleNamespace(pi=2)": 3, "math": 4.712389}),
    "hidden builtin": ("abs(x)", "HOLE = lw.floor", {"other": 1.5, "abs": 1}),
    "field": ("a[a.shape[0] - 1]", "a = lw.field(lw.HOLE)\na.fill(2)", {"f32, 3": 2, "i8, 5": 2}),
    "plain call": ("x * C.get('a')", "C = {'a': HOLE}", {"2": 3, "4": 6}),
    "property": ("x * c.p", "class C:\n @property\n def p(self): return HOLE\nc = C()", {"2": 3, "4": 6}),
    "func property": (
        "x * c.p",
        "class C:\n @property\n @lw.func\n def p(self): return HOLE\nc = C()",
        {"2": 3, "4": 6},
    ),
    "overriding method": (
        "c.f(x)",
        "class B:\n @lw.func\n def f(self, x): return x\n"
        "class C(B):\n @lw.func\n def HOLE(self, x): return super().f(x) * 2\nc = C()",
        {"g": 1.5, "f": 3},
    ),
    "new operator": (
        "a * b",
        "class A:\n @lw.func\n def HOLE(self, other): return 1\n"
        "class B:\n @lw.func\n def __rmul__(self, other): return other.n\na, b = A(), B()\na.n = 2",
        {"other": 2, "__mul__": 1},
    ),
    "struct member": ("S(x).a", "S = lw.types.struct(a=lw.HOLE)", {"f32": 1.5, "i32": 1}),
    "struct method": (
        "S(x).f()",
        "@lw.dataclass\nclass S:\n a: lw.f32\n @lw.func\n def f(self): return self.a * HOLE",
        {"2": 3, "4": 6},
    ),
    "struct constant": (
        "x * a[0].f()",
        "@lw.dataclass\nclass S:\n a: lw.f32\n K = HOLE\n @classmethod\n @lw.func\n def f(cls): return cls.K\n"
        "a = S.field(1)",
        {"2": 3, "4": 6},
    ),
    "jitable": ("f(x)", "@register_jitable\ndef f(x): return x * HOLE", {"2": 3, "4": 6}),
    "overload": ("f(x)", "def f(x): ...\n@overload(f)\ndef _(x): return lambda x: x * HOLE", {"2": 3, "4": 6}),
    "overloaded method": (
        "x.m()",
        "@overload_method(lw.f32, 'm')\ndef _(x): return lambda x: HOLE",
        {"x": 1.5, "2": 2},
    ),
    "overload that the library calls": (
        "lw.math.length(S(x)) + lw.math.length(S(x))",
        "S = lw.types.struct(a=lw.f32)\n@overload_method(S, 'norm')\ndef _(s): return lambda s: s.a * HOLE",
        {"1": 3, "2": 6},
    ),
    "later overload": ("math.erf(0.0)", "if HOLE: overload(math.erf)(lambda x: lambda x: 7.0)", {"0": 0, "1": 7}),
}

# The same, but the text of every file stays as it is: the hole is filled from the environment.
SURROUNDINGS = {
    "closure": (
        "f(x)",
        "def make(n):\n @lw.func\n def f(x): return x * n\n return f\nf = make(HOLE)",
        {"2": 3, "4": 6},
    ),
    "default": ("f(x)", "@lw.func\ndef f(x, n=HOLE): return x * n", {"2": 3, "4": 6}),
    "default list": ("f(x)", "@lw.func\ndef f(x, n=[HOLE]): return x * n[0]", {"2": 3, "4": 6}),
    "annotation": ("f(x)", "@lw.func\ndef f(x: HOLE): return x", {"lw.f32": 1.5, "lw.i32": 1}),
    "result annotation": ("f(x)", "T = HOLE\n@lw.func\ndef f(x) -> 'T': return x", {"float": 1.5, "int": 1}),
    "choice of func": (
        "f(x)",
        "@lw.func\ndef a(x): return x\n@lw.func\ndef b(x): return -x\nf = HOLE",
        {"a": 1.5, "b": -1.5},
    ),
    "choice of lambda": ("f(x)", "f = lw.func([lambda x: x, lambda x: -x][HOLE])", {"0": 1.5, "1": -1.5}),
    "choice of module": (
        "g(x)",
        "a, b = map(type(math), 'mm')\na.n, b.n = 2, 4\nm = HOLE\n@lw.func\ndef g(x): return x * m.n",
        {"a": 3, "b": 6},
    ),
    "choice by a selector": (
        "f(x)",
        "def f(x): ...\n@overload(f)\ndef _(x): return (lambda x: x) if HOLE else (lambda x: -x)",
        {"1": 1.5, "0": -1.5},
    ),
    "later overload of the library's function": (
        "lw.sqrt(x * 0)",
        "if HOLE: overload(lw.sqrt)(lambda x: lambda x: 7.0)",
        {"0": 0, "1": 7},
    ),
    "later overload for a preferred target": (
        "f(x)",
        "def f(x): ...\noverload(f)(lambda x: lambda x: 1.0)\n"
        "if HOLE: overload(f, target='cuda')(lambda x: lambda x: 7.0)",
        {"0": 1, "1": 7},
    ),
    "overload on a tuple, a literal and a dataclass": (
        "f((x, x), 'a', c)",
        "@dataclasses.dataclass\nclass C: a: float\nc = C(1.0)\ndef f(t, s, c): ...\n"
        "overload(f)(lambda t, s, c: (lambda t, s, c: c.a) if HOLE else (lambda t, s, c: 7.0))",
        {"0": 7, "1": 1},
    ),
    "order of overloads": (
        "f(x)",
        "def f(x): ...\nfor s in [lambda x: lambda x: x,\n lambda x: lambda x: -x][::HOLE]: overload(f)(s)",
        {"1": 1.5, "-1": -1.5},
    ),
    "name of an enum": ("x * len(lw.static(M(1).name))", "M = enum.Enum('M', HOLE)", {"'ab'": 3, "'abcd'": 6}),
    "callee that becomes a type": ("f(2.75) / 2", "f = HOLE", {"math.floor": 1, "lw.f32": 1.375}),
}
UNRECORDED = {
    "file": ("x * float(open('n.txt').read())", "open('n.txt', 'w').write(str(HOLE))"),
    "NumPy file": ("x * np.load('n.npy')[0]", "np.save('n.npy', [HOLE])"),
    "eval": ("x * eval('__import__(\"helper\").N')", "N = HOLE"),
    "intrinsic": (
        "x * f()",
        "from lanewise.ir.nodes import constant\n@intrinsic\ndef f(_):\n"
        " return signature(lw.f32), lambda b, out, *_: b.store_var(out, constant(lw.f32, HOLE))",
    ),
    "lowering": (
        "x * f()",
        "from lanewise.dialects import arith\ndef f(): ...\ntype_callable(f)(lambda _: lambda: lw.f32)\n"
        "lower(f)(lambda b, out, *_: b.store_var(out, arith.constant(lw.f32, HOLE)))",
    ),
    "cast of a new type": (
        "x * float(new(x))",
        "from lanewise.dialects import arith\nclass New(lw.types.Type): ...\nnew = New('new')\n"
        "register_model(New)(lambda dmm, t: PrimitiveModel(dmm, t, lw.f32))\n"
        "lower_cast(New, lw.f32)(lambda *_: arith.constant(lw.f32, HOLE))",
    ),
    "Python method of a struct": (
        "x * S(x).f()",
        "@lw.dataclass\nclass S:\n a: lw.f32\n @staticmethod\n def f(): return HOLE",
    ),
}


@pytest.mark.parametrize("case", EDITS)
def test_an_edit_to_another_file_is_seen(case, project):
    expression, helper, results = EDITS[case]
    for how in COMPILED, LOADED:
        for filling, expected in results.items():
            project.write(main=program(expression), helper=helper.replace("HOLE", filling))
            assert project.run() == (pytest.approx(expected), how)


def run_with_hole(project, expression, helper, filling):
    project.write(
        main=program(expression), helper="import os\n" + helper.replace("HOLE", "eval(os.environ['FILLING'])")
    )
    project.monkeypatch.setenv("FILLING", filling)
    return project.run()


@pytest.mark.parametrize("case", SURROUNDINGS)
def test_a_change_is_seen_although_no_file_has_changed(case, project):
    expression, helper, results = SURROUNDINGS[case]
    for how in COMPILED, LOADED:
        for filling, expected in results.items():
            assert run_with_hole(project, expression, helper, filling) == (expected, how)


@pytest.mark.filterwarnings("ignore:.*is not a func")
@pytest.mark.parametrize("case", UNRECORDED)
def test_what_cannot_be_replayed_is_traced_but_not_compiled_again(case, project):
    expression, helper = UNRECORDED[case]
    for how in COMPILED, TRACED:
        for filling, expected in ("2", 3), ("4", 6):
            assert run_with_hole(project, expression, helper, filling) == (expected, how)


def test_an_implementation_that_did_not_compile_is_tried_again(project):
    helper = (
        "def f(x): ...\noverload(f)(lambda x: lambda x: x * missing)\noverload(f)(lambda x: lambda x: x * 2)\n"
        "if HOLE: missing = 4"
    )
    assert run_with_hole(project, "f(x)", helper, "False") == (3, COMPILED)
    assert run_with_hole(project, "f(x)", helper, "True") == (6, COMPILED)


def test_prints_and_warnings_of_the_compiler_show_on_every_run(project, capsys):
    project.write(
        main=program("[lw.static_print('compiling'), x][1]"), other=program("f(x)"), helper="def f(x): return x"
    )
    for how in COMPILED, TRACED:
        assert project.run() == (1.5, how)
        assert capsys.readouterr().out == "compiling\n"
        with pytest.warns(UserWarning, match="`f` is not a func"):
            assert project.run("other") == (1.5, how)


CONTAINERS = """
    import helper

    @lw.kernel
    def through_dataclass(s: helper.State) -> lw.f64:
        s.inner.a[0] = 1
        return s.inner.a[0] * s.inner.gain

    @lw.kernel
    def through_template(o: lw.Template) -> lw.f64:
        return lw.f64(o.gain)

    inner = helper.Inner(lw.ndarray(lw.f32, 2), 0.1)
    result = through_dataclass(helper.State(inner)), through_template(helper.Object())
"""
CLASSES = """
    @dataclasses.dataclass(frozen=True)
    class Inner:
        a: lw.types.ndarray()
        gain: {gain}

    @dataclasses.dataclass(frozen=True)
    class State:
        inner: Inner
        unused: {unused} = 0

    @lw.data_oriented(template_primitives={static})
    class Object:
        gain = 0.1
        _qd_unused = object()
"""


def test_the_declarations_of_containers_are_seen(project):
    rounded = lw.f32.wrap(0.1)
    for how in COMPILED, LOADED:
        for gain, static, expected in ("lw.f32", True, (rounded, 0.1)), ("lw.f64", False, (0.1, rounded)):
            project.write(main=CONTAINERS, helper=CLASSES.format(gain=gain, static=static, unused="int"))
            assert project.run() == (expected, how)
    project.write(helper=CLASSES.format(gain="lw.f64", static=False, unused="typing.Final[list]"))
    with pytest.raises(lw.KernelTypeError, match=r"s\.unused"):
        project.run()


def test_a_final_enum_that_gains_a_method_is_refused_although_the_kernel_is_cached(project):
    main = """
        from helper import Mode

        @dataclasses.dataclass(frozen=True)
        class Config:
            mode: typing.Final[Mode]

        @lw.kernel
        def k(config: Config) -> int:
            return config.mode.value

        result = k(Config(Mode.ON))
    """
    plain = "class Mode(enum.Enum):\n ON = 3\n"
    project.write(main=main, helper=plain)
    assert [project.run(), project.run()] == [(3, COMPILED), (3, LOADED)]
    project.write(helper=plain + " def label(self): ...")
    with pytest.raises(lw.KernelTypeError, match="must be plain"):
        project.run()


def test_a_loaded_kernel_still_guards_and_lifts_as_a_compiled_one_does(project):
    project.write(
        main="""
        a, TIME = lw.field(lw.f32, 1), 0.0

        @lw.kernel
        def step():
            a[0] = TIME

        result = []
        for TIME in (1.0, 2.0, 3.0):
            a = lw.field(lw.f32, 1)
            step()
            result.append((a[0], step.variant_count))
        """
    )
    for how in COMPILED, LOADED:
        assert project.run() == ([(1, 1), (2, 2), (3, 2)], how)


def test_a_bad_argument_is_refused_although_the_kernel_is_cached(project):
    text = "@lw.kernel\ndef k(n: lw.u8) -> int: return n\nimport helper\nresult = k(helper.N)"
    project.write(main=text, helper="N = 3")
    assert project.run() == (3, COMPILED)
    project.write(helper="N = 300")
    with pytest.raises(OverflowError, match="cannot hold 300"):
        project.run()


def test_errors_name_the_place_where_the_code_is_now(project):
    helper, main = "@lw.func\ndef f(x): return a[int(x) + 5]\na = lw.field(lw.f32, 2)", program("f(x)")
    for name, blank_lines, traces in ("main", 0, 1), ("main", 0, 0), ("main", 3, 1), ("renamed", 3, 1):
        project.write(helper="\n" * blank_lines + helper, **{name: main})
        with pytest.raises(IndexError, match=rf"(?s)helper\.py:{6 + blank_lines}, in f: .*6.*from \S*{name}\.py:10,"):
            project.run(name)
        assert project.counts[TRACED] == traces


def test_an_edit_that_leaves_the_ir_alone_costs_only_a_trace(project):
    project.write(main=program("x"), helper="")
    assert project.run() == (1.5, COMPILED)
    project.write(main=program("x") + "# a comment")
    assert [project.run(), project.run()] == [(1.5, TRACED), (1.5, LOADED)]


@pytest.mark.parametrize(
    ("options", "how"),
    [
        ({"default_fp": lw.f64}, COMPILED),
        ({"check_out_of_bound": False}, COMPILED),
        ({"fast_math": False}, COMPILED),
        ({"cpu_lanes": 2}, COMPILED),
        ({"random_seed": 3, "cpu_max_num_threads": 1}, LOADED),
    ],
)
def test_options(options, how, project):
    project.write(main=program("float(x) + a[int(x)]"), helper="a = lw.field(lw.f32, 2)")
    project.run()
    assert project.run(**options) == (1.5, how)
    assert project.run() == (1.5, LOADED)


@pytest.mark.parametrize("change", ["source", "llvm", "processor"])
def test_another_compiler_or_processor_compiles_again(change, project, monkeypatch):
    project.write(main=program("x"), helper="")
    project.run()
    other = dataclasses.replace(toolchain.machine_for(None), processor="other")
    target, name, value = {
        "source": (versions, "COMPILER", ("other", *versions.COMPILER[1:])),
        "llvm": (toolchain.llvm, "llvm_version_info", (1, 0, 0)),
        "processor": (toolchain, "machine_for", lambda model: other),
    }[change]
    with monkeypatch.context() as patch:
        patch.setattr(target, name, value)
        toolchain.version.cache_clear()
        try:
            assert project.run() == (1.5, COMPILED)
        finally:
            toolchain.version.cache_clear()
    assert project.run() == (1.5, LOADED)


def test_any_file_of_lanewise_is_part_of_its_version(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "_PACKAGE", str(tmp_path))
    (tmp_path / "inner").mkdir()
    seen = {versions._hash_source()}
    for name, text in ("a.py", "1"), ("a.py", "2"), ("inner/b.ll", "1"), ("inner/b.ll", "2"):
        (tmp_path / name).write_text(text)
        seen.add(versions._hash_source())
    assert len(seen) == 5


def test_variants_for_overlapping_arguments_are_cached_and_need_no_trace(project):
    main = """
        import helper

        @lw.kernel
        def shift(a: lw.types.ndarray(), b: lw.types.ndarray()):
            lw.loop_config(serialize=True)
            for i in range(a.shape[0]):
                b[i] = a[i] + 1

        x = np.zeros(41, np.int32)
        shift(x[:-1], x[1:] if helper.OVERLAP else x[1:].copy())
        result = x[-1]
    """
    project.write(main=main, helper="OVERLAP = False")
    assert project.run() == (0, COMPILED)
    project.write(helper="OVERLAP = True")
    assert project.run() == (40, COMPILED) and not project.counts[TRACED]
    assert project.run() == (40, LOADED)


def test_random_numbers_prints_and_struct_results_survive(project, capsys):
    project.write(
        main="""
        @lw.dataclass
        class Pair:
            p: lw.math.vec2
            n: lw.i64

        @lw.kernel
        def k(pair: Pair) -> tuple[Pair, float]:
            print(f"n is {pair.n:03d}")
            return Pair(pair.p * 2, pair.n), lw.random()

        (first, a), (_, b) = k(Pair([1, 2], 7)), k(Pair([1, 2], 8))
        result = isinstance(first, Pair), first.p.to_list(), a, a != b
        """
    )
    result, _ = project.run()
    assert project.run() == ((True, [2, 4], result[2], True), LOADED)
    assert capsys.readouterr().out == "n is 007\nn is 008\n" * 2
    assert project.run(random_seed=1)[0] != result


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-1])])
def test_a_lost_or_damaged_entry_is_made_again(damage, project):
    project.write(main=program("x"), helper="")
    project.run()
    entries = project.entries()
    redone = set()
    for path in entries:
        damage(path)
        result, how = project.run()
        redone.add(how)
        assert result == 1.5 and project.run() == (1.5, LOADED)
    assert {TRACED, COMPILED} <= redone


def test_the_cache_can_be_off_unusable_or_tiny(project):
    project.write(main=program("x"), helper="")
    assert project.run(offline_cache_max_size_of_files=1) == (1.5, COMPILED) and not project.entries()
    project.cache = project.directory / "main.py" / "not a directory"
    assert project.run() == project.run() == (1.5, COMPILED)
    lw.init(offline_cache=False, offline_cache_file_path=project.directory / "unused")
    assert runpy.run_path(str(project.directory / "main.py"))["result"] == 1.5
    assert not (project.directory / "unused").exists()


def test_processes_fill_the_cache_together_and_a_warm_one_imports_no_compiler(project):
    project.write(main=program("lw.sin(x - 1.5) + f(x)"), helper="@lw.func\ndef f(x): return x * 2")
    assert [output_of(process) for process in [project.start() for _ in range(3)]] == ["3.0"] * 3
    before = {path: path.stat().st_ino for path in project.entries()}
    assert output_of(project.start("'lanewise.targets.cpu.compiler' in sys.modules")) == "3.0 False"
    assert {path: path.stat().st_ino for path in project.entries()} == before  # so the support code was loaded too


def test_a_full_disk_and_a_kill_while_writing_leave_a_cache_that_works(project):
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    project.write(main=program("x"), helper=full)
    assert output_of(project.start()) == "1.5" and not project.entries()
    project.write(helper="import os\nos.replace = lambda *paths: os.kill(os.getpid(), 9)")
    with project.start() as killed:
        assert killed.wait(120) == -9
    assert [path.suffix for path in project.entries()] == [".tmp"]
    project.write(helper="")
    assert [project.run(), project.run()] == [(1.5, COMPILED), (1.5, LOADED)]
