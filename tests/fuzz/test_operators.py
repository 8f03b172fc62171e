"""Every scalar operator on the edge cases of every dtype, in compiled code, against NumPy."""

import numpy as np
import pytest

import lanewise as lw
from lanewise.types.scalars import SCALARS, Float, u1
from tests.fuzz.compare import load
from tests.samples import combinations, differences, edge_cases, fits

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COMPARISONS = [f"a {operator} b" for operator in ("<", "<=", ">", ">=", "==", "!=")]
BITWISE = ["a & b", "a | b", "a ^ b"]
ARITHMETIC = ["a + b", "a - b", "a * b", "-a", "+a", "abs(a)"]


def check(expected, lanes, **operands):
    """Compute each expression in one kernel. It must have the dtype and, unless masked, the values of its array."""
    lw.init(arch=lw.cpu, cpu_lanes=lanes, fast_math=False, verify_ir=True)
    outputs = {f"out{n}": np.zeros(len(array), array.dtype) for n, array in enumerate(expected.values())}
    arrays = {f"{name}_array": array for name, array in operands.items()} | outputs
    lines = [f"{name} = {name}_array[i]" for name in operands]
    for output, text in zip(outputs, expected, strict=True):
        lines += [f"{output}_i = {text}", f"{output}[i] = {output}_i"]
        lines += [f"lw.static_assert({output}_i.dtype == {output}.dtype, {text!r})"]
    parameters = ", ".join(f"{name}: lw.types.ndarray()" for name in arrays)
    body = "".join(f"        {line}\n" for line in lines)
    load(f"@lw.kernel\ndef kernel({parameters}):\n    for i in out0:\n{body}", {})["kernel"](*arrays.values())
    for (text, right), actual in zip(expected.items(), outputs.values(), strict=True):
        wrong = differences(actual, np.ma.getdata(right)) & ~np.ma.getmaskarray(right)
        inputs = {name: array[wrong][:4] for name, array in operands.items() if name in text}
        assert not wrong.any(), f"{text} gives {actual[wrong][:4]} and not {right[wrong][:4]} for {inputs}"


def by_numpy(texts, **operands):
    return {text: eval(text, operands) for text in texts}


def integer_results(a, b, d, dtype):
    return by_numpy([*ARITHMETIC, *BITWISE, "~a", "a // d", "a % d", "a // d * d + a % d"], a=a, b=b, d=d) | {
        "a / d": a.astype("f4") / d.astype("f4"),
        f"a // lw.{dtype}(7)": a // 7,
        f"a % lw.{dtype}(8)": a % 8,
        "a << b": a << b,
        "a >> b": a >> b,
        f"a ** (b & lw.{dtype}(15))": a ** (b & 15),
        "min(a, b)": np.minimum(a, b),
        "max(a, b)": np.maximum(a, b),
        "a and b": np.where(a, b, a),
        "a or b": np.where(a, a, b),
        "not a": a == 0,
    }


def float_results(a, b):
    zeros = (a == 0) & (b == 0)
    return by_numpy([*ARITHMETIC, "a / b"], a=a, b=b) | {
        "min(a, b)": np.ma.array(np.fmin(a, b), mask=zeros),
        "max(a, b)": np.ma.array(np.fmax(a, b), mask=zeros),
        "lw.sqrt(a)": np.sqrt(a),
        "lw.floor(a)": np.floor(a),
        "lw.ceil(a)": np.ceil(a),
    }


@pytest.mark.parametrize("lanes", [1, None])
@pytest.mark.parametrize("dtype", SCALARS, ids=str)
def test_operands_of_one_type(dtype, lanes):
    a, b = combinations(*[edge_cases(dtype.numpy)] * 2)
    d = np.where(b == 0, np.ones_like(b), b)
    expected = by_numpy(COMPARISONS, a=a, b=b) | {"a if a < b else b": np.where(a < b, a, b)}
    if dtype is u1:
        expected |= by_numpy(BITWISE, a=a, b=b) | {"a + b": a.astype("i4") + b, "not a": ~a}
    elif isinstance(dtype, Float):
        expected |= float_results(a, b)
    else:
        expected |= integer_results(a, b, d, dtype)
    check(expected, lanes, a=a, b=b, d=d)


def promoted(a, b):
    """A float beats an integer, then the wider type wins, then the unsigned one."""
    if a is b is u1:
        return lw.i32
    return max(a, b, key=lambda t: (isinstance(t, Float), t.bitwidth, t.numpy.kind == "u"))


def converted(numbers, dtype):
    return numbers.astype(dtype.numpy)


@pytest.mark.parametrize("left", SCALARS, ids=str)
def test_casts_and_operands_of_two_types(left):
    period = max(len(edge_cases(dtype.numpy)) for dtype in SCALARS)
    a = np.repeat(edge_cases(left.numpy), period)
    operands, expected = {"a": a}, {}
    for right in SCALARS:
        b = operands[f"b_{right}"] = np.resize(edge_cases(right.numpy), len(a))
        common = promoted(left, right)
        expected[f"a - b_{right}"] = converted(a, common) - converted(b, common)
        if isinstance(common, Float):
            expected[f"a < b_{right}"] = converted(a, common) < converted(b, common)
        else:
            expected[f"a < b_{right}"] = a.astype(object) < b.astype(object)
        truncates = isinstance(left, Float) and right.numpy.kind in "iu"
        expected[f"lw.cast(a, lw.{right})"] = np.ma.array(converted(a, right), mask=truncates and ~fits(a, right.numpy))
    check(expected, None, **operands)
