"""Which candidate a call gets, what selectors are shown, and what is said when none fits."""

import dataclasses
import operator

import numpy as np
import pytest

import lanewise as lw
from lanewise import types
from lanewise.extending import TypingError, intrinsic, overload, overload_attribute, overload_method, register_jitable
from lanewise.frontend import overloads
from lanewise.numba import cuda


def call(function, *arguments):
    @lw.kernel
    def caller(x: int) -> float:
        return function(x, *arguments)

    return caller(5)


def test_an_implementation_that_does_not_compile_leaves_no_trace():
    def f(a): ...

    @overload(f)
    def broken(a):
        def impl(a):
            a[0] += 100
            return a.no_such_attribute

        return impl

    @overload(f)
    def working(a):
        return lambda a: a[0]

    @lw.kernel
    def caller(a: types.ndarray()) -> int:
        return f(a)

    assert caller(np.array([3], np.int32)) == 3


def test_the_error_has_a_line_for_each_candidate():
    def f(x): ...

    def refuse(error):
        raise error

    overload(f)(lambda x: None)
    overload(f)(lambda x: refuse(TypingError("it wants a float")))
    overload(f)(lambda x: refuse(TypeError("it wants a vector")))
    overload(f)(lambda x, y: None)
    overload(f)(lambda x: lambda y: y)
    overload(f)(lambda x: lambda x: x.norm())

    with pytest.raises(lw.KernelTypeError) as caught:
        call(f)
    first, *lines = str(caught.value).splitlines()
    assert first.endswith("`f` does not accept (i32)")
    reasons = [
        "it declined",
        "it wants a float",
        "it wants a vector",
        "argument: 'y'",
        "takes (y), and not (x)",
        "`norm`",
    ]
    for line, reason in zip(lines, reasons, strict=False):
        assert line.startswith(f"  - the overload at {__file__}:") and reason in line
    assert "x.norm()" in str(caught.value.__cause__)


def test_any_other_error_in_a_selector_ends_the_compilation_from_any_depth():
    def inner(x): ...

    def outer(x): ...

    overload(inner)(lambda x: x.no_such_attribute)
    overload(outer)(lambda x: lambda x: inner(x))
    overload(outer)(lambda x: lambda x: x)
    with pytest.raises(AttributeError, match="no_such_attribute"):
        call(outer)


def test_a_failure_deep_in_a_chain_is_traced_once():
    asked = []

    def chain(x, n): ...

    def link(inner):
        def function(x, n): ...

        overload(function)(lambda x, n: lambda x, n: inner(x, n))
        return function

    overload(chain)(lambda x, n: lambda x, n: lw.static(asked.append(1)) or x.nothing)
    for _ in range(8):
        chain = link(chain)
    with pytest.raises(lw.KernelTypeError, match="`nothing`"):
        call(chain, 2)
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("implementation", "matches"),
    [
        (lambda x, y=1: x + y, True),
        (lambda x, *rest: x + 1, True),
        (lambda x, y=2: x + 1, False),
        (lambda x, z=1: x + z, False),
        (lambda x, y=1, **rest: x + y, False),
    ],
)
def test_strict_compares_names_and_defaults(implementation, matches):
    def strict(x): ...

    def lax(x): ...

    overload(strict)(lambda x, y=1: implementation)
    overload(strict)(lambda x: lambda x: -1)
    overload(lax, strict=False)(lambda x, y=1: implementation)
    assert (call(strict), call(lax)) == (6 if matches else -1, 6)


def test_keywords_defaults_and_star_arguments():
    seen = []

    def f(*args, **kwargs): ...

    @overload(f)
    def select(x, *rest, scale=None):
        seen.append((rest, scale))
        if scale in (None, types.none):
            return lambda x, *rest, scale=None: x + sum(rest)
        return lambda x, *rest, scale=None: (x + sum(rest)) * scale

    @lw.kernel
    def caller(x: int) -> tuple[int, int, float]:
        return f(x), f(x, x, 1, scale=None), f(x, 1, scale=0.5)

    assert caller(5) == (5, 11, 3)
    assert seen == [((), None), ((lw.i32, lw.i32), types.none), ((lw.i32,), lw.f32)]


@pytest.mark.parametrize("prefer_literal", [False, True])
def test_each_candidate_is_tried_with_plain_and_with_literal_types(prefer_literal):
    seen = []

    def f(*args): ...

    overload(f, prefer_literal=prefer_literal)(lambda *args: seen.append([type(arg) for arg in args[1:]]))
    overload(f)(lambda *args: lambda *args: 0)
    call(f, 3, True, 0.5, "a", lw.f64, (0.5, 1.5))
    rest = [types.Float, types.StringLiteral, types.NumberClass, types.UniTuple]
    tries = [[types.Integer, types.Boolean, *rest], [types.IntegerLiteral, types.BooleanLiteral, *rest]]
    assert seen == (tries[::-1] if prefer_literal else tries)


def test_the_order_of_targets():
    def f(x): ...

    overload(f, target="cpu")(lambda x: lambda x: 1)
    overload(f)(lambda x: lambda x: 2)
    assert call(f) == 2
    overload(f, target="cuda")(lambda x: lambda x: 3)
    overload(f, target="cuda")(lambda x: lambda x: 4)
    assert call(f) == 3


def test_a_signature_converts_the_arguments_and_the_result():
    def f(x): ...

    overload(f)(lambda x: (lw.i32(lw.f32), lambda x: x * 0.5 if isinstance(x, lw.f32) else -1))
    assert call(f) == 2


def test_a_cost_model_is_asked_at_each_call():
    asked = []

    def cost(call_expr, caller, callee):
        asked.append((caller.func_ir.name, callee.func_ir.name, callee.signature.args))
        return len(asked) == 1

    @register_jitable(inline=cost)
    def three(x):
        return 3

    @lw.kernel
    def caller(x: int) -> int:
        return three(x) + three(0.5)

    assert caller(1) == 6
    assert asked == [("caller", "three", (lw.i32,)), ("caller", "three", (lw.f32,))]


def test_jit_options():
    def f(x): ...

    @overload(f, jit_options={"debug": True, "lineinfo": True})
    def select(x):
        def impl(x):
            assert x < 0, "not negative"
            return x

        return impl

    with pytest.raises(lw.KernelAssertionError, match="not negative"):
        call(f)
    with pytest.raises(TypeError, match="'fast' is not an option"):
        overload(f, jit_options={"fast": True})
    with pytest.raises(ValueError, match="inline must be"):
        overload(f, inline="sometimes")


def test_builtins_and_operators_fall_back_on_their_defaults():
    pair = types.struct(resolution_a=int, resolution_b=int)
    overload(len)(lambda x: (lambda x: 2) if x is pair else None)
    overload(operator.getitem)(lambda x, i: (lambda x, i: x.resolution_b + i) if x is pair else None)
    overload(operator.contains)(lambda x, y: (lambda x, y: x.resolution_a == y) if x is pair else None)
    overload(operator.isub)(lambda x, y: (lambda x, y: pair(y, y)) if x is pair else None)

    @lw.kernel
    def caller(n: int) -> tuple[int, int, int, bool]:
        p = pair(1, 2)
        p -= n
        n2 = n
        n2 -= 1
        return len(p), len([n, n, n]), p[n2], 7 in p

    assert caller(7) == (2, 3, 13, True)


def test_a_method_falls_through_to_a_later_registration():
    overload_method(types.MatrixType, "second_try")(lambda v: None)
    overload_method(lw.math.vec2, "second_try")(lambda v: lambda v: v.y)

    @lw.kernel
    def caller(v: lw.math.vec2) -> float:
        return v.second_try()

    assert caller([1, 2]) == 2


def test_dispatch_on_dataclasses():
    @dataclasses.dataclass
    class Circle:
        radius: float

    @dataclasses.dataclass
    class Square:
        side: float

    def width(shape): ...

    overload(width)(lambda s: (lambda s: 2 * s.radius) if s == types.Container(Circle) else None)
    overload(width)(lambda s: (lambda s: s.side) if s.instance_class is Square else None)
    overload_attribute(Square, "area")(lambda s: lambda s: s.side**2)

    @lw.kernel
    def caller(circle: Circle, square: Square) -> tuple[float, float, float]:
        return width(circle), width(square), square.area

    assert caller(Circle(1.0), Square(3.0)) == (2, 3, 9)
    assert caller(Circle(2.0), Square(4.0)) == (4, 4, 16)
    assert caller.variant_count == 1


def test_dispatch_on_packed_arrays():
    def last(x): ...

    overload(last)(lambda x: (lambda x: x[3]) if x is lw.Array[lw.i32, 4] else None)

    @lw.kernel
    def caller(n: int) -> int:
        return last(lw.Array[lw.i32, 4](1, 2, 3, n))

    assert caller(9) == 9
    # Loading them is no extension, which would keep other kernels from sharing traces and from loading from the cache.
    assert not any(known.is_extension and not known.is_users for known in overloads.candidates(operator.iadd))


def test_dispatch_on_the_rank_dtype_and_layout_of_arrays():
    seen = []

    def probe(a): ...

    @overload(probe)
    def select(a):
        seen.append((a.ndim, a.dtype, a.layout, a == types.float32[:, ::1]))
        return lambda a: None

    @lw.kernel
    def caller(a: types.ndarray()):
        probe(a)

    cube = np.zeros((5, 6, 7), np.float32)
    for array in cube[0], cube[0].T, cube[0, ::2], cube, cube.transpose(1, 0, 2):
        caller(array)
    layouts = [(2, "C", True), (2, "F", False), (2, "A", False), (3, "C", False), (3, "A", False)]
    assert seen == [(ndim, lw.f32, layout, is_it) for ndim, layout, is_it in layouts]


def test_an_intrinsic_takes_keywords_in_any_order_and_types_its_defaults():
    @intrinsic
    def digits(typingctx, a, b=2, c=3):
        def codegen(builder, target, args, kwargs):
            values = builder.load_vars([*args, *(variable for _, variable in kwargs)])
            builder.store_var(target, values)

        return types.UniTuple(lw.i64, 3)(lw.i64, lw.i64, lw.i64), codegen

    @lw.kernel
    def caller(x: int) -> tuple[int, int, int, int, int, int]:
        return *digits(x, c=8, b=7), *digits(x, c=9)

    assert caller(1) == (1, 7, 8, 1, 2, 9)


def test_one_extension_serves_kernels_funcs_and_cuda_functions():
    def halve(x): ...

    overload(halve)(lambda x: lambda x: x // 2)

    @lw.func
    def through_func(x):
        return halve(x)

    @lw.kernel
    def kernel(a: types.ndarray()):
        a[0] = halve(through_func(a[0]))

    @cuda.jit
    def grid(a):
        a[0] = halve(a[0])

    a = np.array([80])
    kernel(a)
    grid[1, 1](a)
    assert a[0] == 10
