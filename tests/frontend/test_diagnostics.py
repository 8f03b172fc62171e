"""The class, the wording and the span of each compile error."""

import re
import runpy
import textwrap
import traceback

import numpy as np
import pytest

import lanewise as lw
from lanewise import errors
from lanewise.frontend import statements

PROGRAM = """\
import math
import lanewise as lw

x = lw.field(lw.f32, (4, 4))
weights = [1, 2]
count = 3
Pair = lw.types.struct(a=int, b=float)

@lw.func
def twice(value):
    return 2 * lw.static(value)

@lw.func
def forever(value):
    return forever(value - 1)

@lw.func
def partial(value):
    if value > 0:
        return 1

@lw.func
def flat(v: lw.math.vec2):
    return v

@lw.kernel
def other():
    pass

@lw.kernel
def k(n: int, a: float, v: lw.math.vec3, cells: lw.types.ndarray()):
{}
"""

Syntax, Type, Name = errors.KernelSyntaxError, errors.KernelTypeError, errors.KernelNameError
Index, Attribute = errors.KernelIndexError, errors.KernelAttributeError

# The body of the kernel, the class of its error, the span that is underlined, and a part of the message.
MISTAKES = [
    ("y = missing + 1", Name, "missing", "`missing` is not defined"),
    ("if n:\n    y = 1\nelse:\n    y = 2\nz = y", Name, "y", "Give it a value before that block"),
    ("if lw.static(True):\n    y = 1\nz = y", Name, "y", "ends with the block"),
    ("y = n\ny = a", Type, "y", "`y` is i32, so storing this f32 would lose its fraction. Convert the value with i32"),
    ("y = n\ny /= 2", Type, "y /= 2", "would lose its fraction"),
    ("y = Pair()\ny.a += 0.5", Type, "y.a += 0.5", "would lose its fraction"),
    ("y = a\ny = v", Type, "y", "expected a scalar, not vector(3, f32)"),
    ("y = v\ny = [1, 2]", Type, "y", "expected a vector of shape (3,), not a list of 2"),
    ("n = 1", Syntax, "n", "`n` is a kernel parameter, so it cannot be assigned"),
    ("v[0] = 1", Syntax, "v[0]", "cannot assign to `v[0]`"),
    ("count += 1", Syntax, "count", "It belongs to the host"),
    ("y = lw.static(3)\ny = 4", Syntax, "y", "`y` is a static value"),
    ("y = x\nif n:\n    y = cells", Syntax, "y", "a run-time branch or loop cannot assign it"),
    ("y, z = v", Syntax, "y, z", "cannot unpack 3 values into 2 targets"),
    ("for i in range(3):\n    i += 1", Syntax, "i", "`i` is a loop variable"),
    ("for n in range(3):\n    pass", Syntax, "n", "`n` is already in use here"),
    ("for i in range(3):\n    break", Syntax, "break", "loop_config(serialize=True)"),
    ("for i in range(3):\n    return", Syntax, "return", "`return` cannot leave a parallel loop"),
    ("for i in lw.static(range(3)):\n    if n:\n        break", Syntax, "break", "cannot break a static loop"),
    ("for i in x:\n    pass", Syntax, "i", "this loop has 2 axes"),
    ("for w in weights:\n    pass", Type, "weights", "Wrap anything else in `static(...)`"),
    ("for i in lw.static(range(n)):\n    pass", Syntax, "lw.static(range(n))", "known only at run time"),
    ("while n:\n    pass\nelse:\n    pass", Syntax, "while n:", "cannot have an `else`"),
    ("if a:\n    pass", Type, "a", "a condition must be an integer, not f32"),
    ("if v > 0:\n    pass", Type, "v > 0", "`.any()` or `.all()`"),
    ("y = n and a", Type, "a", "a condition must be an integer"),
    ("y = x if n else cells", Type, "x if n else cells", "Choose with `static`"),
    ("y = a << 1", Type, "a << 1", "`<<` does not accept (f32, 1): it takes integers"),
    ("y = x + 1", Type, "x + 1", "`x` (ScalarField) is a whole tensor. Index it"),
    ("y = cells == 0", Type, "cells == 0", "is a whole tensor"),
    ("if x:\n    pass", Type, "x", "is a whole tensor"),
    ("y, *z = v", Syntax, "y, *z", "`*` cannot be the target"),
    ("y = v + v.xy", Type, "v + v.xy", "one shape, but they are vector(3, f32) and vector(2, f32)"),
    ("y = n in (1, 2)", Type, "n in (1, 2)", "both sides must be static"),
    ("y = n + 2**40", Type, "n + 2**40", "1099511627776 does not fit i32. Give it a dtype"),
    ("y = lw.u32(-1)", Type, "lw.u32(-1)", "-1 does not fit u32"),
    ("y = n**-1", ValueError, "n**-1", "negative power"),
    ("y = count // 0", ZeroDivisionError, "count // 0", "by zero"),
    ("y = lw.floor(n)", Type, "lw.floor(n)", "it takes floats"),
    ("y = lw.sqrt(a, a)", Type, "lw.sqrt(a, a)", "too many positional arguments"),
    ("y = lw.bit_cast(a, lw.i64)", Type, "lw.bit_cast(a, lw.i64)", "needs a value of 64 bits"),
    ("y = math.gamma(a)", Type, "math.gamma(a)", "`gamma` is plain Python"),
    ("y = x[n]", Index, "x[n]", "`x` takes 2 indices, but it is given 1"),
    ("y = x[n, a]", Type, "x[n, a]", "an index must be an integer, not f32"),
    ("y = x[n, :]", Index, "x[n, :]", "cannot be sliced"),
    ("y = v[-1]", Syntax, "v[-1]", "Negative indices do not count from the end"),
    ("y = v[3]", Index, "v[3]", "index 3 is out of range for axis 0 of a vector(3, f32)"),
    ("y = weights[n]", Type, "weights[n]", "needs a static index"),
    ("y = v.w", Attribute, "v.w", "vector(3, f32) has no attribute `w`"),
    ("y = Pair().c", Attribute, "Pair().c", "only a, b"),
    ("y = weights.size", Attribute, "weights.size", "cannot read `weights.size`"),
    ("y = x.to_numpy()", Syntax, "x.to_numpy", "works only in host scope"),
    ("y = lw.static(cells.shape[0])", Syntax, "lw.static(cells.shape[0])", "known only at run time"),
    ("y = lw.math.vec3(1, 2)", Syntax, "lw.math.vec3(1, 2)", "has 3 components, but it is given 2"),
    ("y = lw.Matrix([[1, 2], [3]])", Type, "lw.Matrix([[1, 2], [3]])", "rows of a matrix must have one length"),
    ("lw.atomic_add(a, 1)", Syntax, "lw.atomic_add(a, 1)", "must update a variable or an element"),
    ("twice()", Syntax, "twice()", "missing a required argument: 'value'"),
    ("twice(1)", Syntax, "lw.static(value)", "annotate a parameter with `Template`"),
    ("flat(v)", Type, "flat(v)", "`v` of `flat` is declared as"),
    ("forever(n)", Syntax, "forever(value - 1)", "`forever` calls itself"),
    ("if n:\n    forever(n)", Syntax, "forever(value - 1)", "`forever` calls itself"),
    ("partial(n)", Syntax, "def partial(value):", "can reach its end without returning a value"),
    ("other()", Syntax, "other", "a kernel cannot call a kernel"),
    ("lw.static_assert(count > 5, f'only {count}')", errors.CompilationError, None, "assertion failed: only 3"),
    ("print(f'{a:d}')", Type, "print(f'{a:d}')", "the format `d` cannot show a number of type f32"),
    ("raise ValueError", Syntax, "raise ValueError", "reached while compiling"),
    ("y = lambda: 1", Syntax, "lambda: 1", "`lambda` is not supported"),
    ("try:\n    pass\nfinally:\n    pass", Syntax, "try:", "`try` is not supported"),
    ("größe = 'é' + missing", Name, "missing", "is not defined"),
    ("y = wieghts", Name, "wieghts", "Did you mean `weights`?"),
    ("y = v.normalize()", Attribute, "v.normalize", "Did you mean `normalized`?"),
    ("y = lw.clamp(a, 0, 1)", Attribute, "lw.clamp", "Did you mean `math.clamp`?"),
    ("y = weights.apend", Attribute, "weights.apend", "Did you mean `append`?"),
    ("x += 1", Syntax, "x", "It is a whole tensor. Assign to its elements"),
    ("math.tau2 = 1", Attribute, "math.tau2", "Did you mean `tau`?"),
    ("twice.calls = 1", Syntax, "twice.calls", "cannot assign to `twice.calls`"),
    ("v.fill(0)", Syntax, "v.fill(0)", "changes a value in place"),
    ("weights.append(n)", Type, "weights.append(n)", "cannot change a container on the host"),
    ("y = lw.field(int, 3)", Syntax, "lw.field(int, 3)", "cannot allocate a tensor"),
    ("y = v\ny.xy = [x, x]", Type, "y.xy", "expected a number, not `x`"),
    ("y = {weights: 1}", Type, "weights", "unhashable"),
    ("y = {'a': n}\nif n:\n    y = {'b': n}", Type, "y", "a dict of 1 to a dict whose keys are fixed as ['a']"),
    ("y = Pair()\nlw.atomic_add(y, 1)", Type, "lw.atomic_add(y, 1)", "only a number, a vector or a matrix"),
    ("y = lw.ndrange(2, 2, axes=[x, x])", Type, "lw.ndrange(2, 2, axes=[x, x])", "an axis must be an integer"),
    ("return n", Syntax, None, "needs an annotation for it"),
]


def compile_error(tmp_path, body):
    script = tmp_path / "program.py"
    script.write_text(PROGRAM.format(textwrap.indent(body, "    ")), encoding="utf-8")
    kernel = runpy.run_path(str(script), run_name="program")["k"]
    with pytest.raises(errors.CompilationError) as caught:
        kernel(1, 1.0, [1, 2, 3], np.zeros(3))
    return caught.value


@pytest.mark.parametrize(("body", "kind", "span", "text"), MISTAKES, ids=[case[0] for case in MISTAKES])
def test_a_mistake(tmp_path, body, kind, span, text):
    error = compile_error(tmp_path, body)
    message, line, carets, *callers = str(error).splitlines()
    assert isinstance(error, kind)
    assert message.startswith(str(tmp_path / "program.py:"))
    assert text in message
    assert span is None or line[carets.index("^") : len(carets)] == span
    assert len(callers) < 10
    assert error.__cause__ is None


@pytest.mark.parametrize("call", ["twice(n)", "if n:\n    twice(n)"], ids=["traced in place", "traced as a function"])
def test_the_whole_message_has_the_chain_of_calls(tmp_path, call):
    error, file = compile_error(tmp_path, call), tmp_path / "program.py"
    assert str(error).splitlines()[1:] == [
        "    return 2 * lw.static(value)",
        "               ^^^^^^^^^^^^^^^^",
        f"  called from {file}:{31 + len(call.splitlines())}, in k",
        "    twice(n)",
        "    ^^^^^^^^",
    ]
    assert str(error).startswith(f"{file}:11, in twice: a static value is needed here")


def test_the_traceback_has_no_frames_of_the_compiler(tmp_path):
    printed = "".join(traceback.format_exception(compile_error(tmp_path, "y = v.dot(v.xy)")))
    assert set(re.findall(r'lanewise/(\w+/\w+).py", line', printed)) == {"runtime/kernel"}
    assert printed.count("Traceback") == 1


@pytest.mark.filterwarnings("ignore:`broken` is not a func")
def test_an_error_in_the_users_python_keeps_its_class_and_its_cause():
    def broken():
        raise LookupError("no such material")

    @lw.kernel
    def caller():
        broken()

    with pytest.raises(LookupError, match="in caller: LookupError: no such material") as caught:
        caller()
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[0].name == "broken"


def test_a_slip_in_the_compiler_is_reported_as_a_bug_at_the_users_line(tmp_path, monkeypatch):
    monkeypatch.setattr(statements, "evaluate_marked", None)
    error = compile_error(tmp_path, "y = 1")
    assert isinstance(error, errors.InternalError)
    assert isinstance(error.__cause__, TypeError)
    assert "y = 1" in str(error)


def test_signature_errors_come_from_the_decorator():
    def bare(n): ...

    def stars(*n: int): ...

    def text(n: str): ...

    def result() -> list: ...

    cases = {bare: "`n` needs an annotation", stars: "cannot take", text: "declared as str", result: "return list"}
    for function, message in cases.items():
        with pytest.raises(errors.KernelSyntaxError, match=message):
            lw.kernel(function)
