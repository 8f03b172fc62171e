"""New types, typing rules and lowerings."""

import operator
import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import extending, types
from lanewise.dialects import arith, llvm
from lanewise.extending import lowering_registry, typing_registry
from lanewise.numba import cuda


@dataclass
class Span:
    low: float
    high: float


class SpanType(types.Type):
    def __init__(self):
        super().__init__("span")

    def can_convert_from(self, typingctx, other):
        return extending.Conversion.safe if isinstance(other, types.Float) else None


span = SpanType()
extending.typeof_impl.register(Span)(lambda value, context: SpanType())
extending.make_attribute_wrapper(SpanType, "low", "start")


@extending.register_model(SpanType)
class SpanModel(extending.StructModel):
    def __init__(self, dmm, fe_type):
        super().__init__(dmm, fe_type, [("low", lw.f64), ("high", lw.f64)])


@lowering_registry.lower_getattr(SpanType, "high")
def get_high(context, builder, target, value):
    builder.store_var(target, llvm.extractvalue(lw.f64, builder.load_var(value), [1]))


@lowering_registry.lower_setattr(SpanType, "high")
def set_high(context, builder, sig, args):
    builder.store_var(args[0], llvm.insertvalue(*builder.load_vars(args), [1]))


@typing_registry.register_attr
class SpanAttributes(extending.AttributeTemplate):
    key = SpanType

    def resolve_high(self, typ):
        return lw.f64


@extending.lower_cast(types.Float, SpanType)
def point(context, builder, fromty, toty, value):
    value = builder.mlir_convert(value, lw.f64)
    return llvm.insertvalue(llvm.insertvalue(llvm.mlir_undef(toty), value, [0]), value, [1])


def test_a_new_type_as_an_argument_a_global_a_local_and_a_result():
    captured = Span(1, 2)

    @lw.kernel
    def kernel(given: span, template: lw.Template) -> span:
        lw.static_assert(isinstance(given, span))
        local = given
        local.high += captured.high + template.start
        return local

    assert kernel(Span(3, 4), Span(10, 0)).to_dict() == {"low": 3, "high": 16}
    captured.high = 5
    assert kernel(Span(3, 4), Span(20, 0)).high == 29
    captured.high = 6
    assert (kernel(Span(3, 4), Span(30, 0)).high, kernel(Span(3, 4), Span(40, 0)).high) == (40, 50)
    variants = kernel.variant_count
    captured.high = 7
    assert (kernel(Span(3, 4), Span(50, 0)).high, kernel.variant_count) == (61, variants)
    with pytest.raises(lw.ArgumentTypeError, match="where a span is declared"):
        kernel((3, 4), captured)


def test_typeof():
    values = [Span(1, 2), 1, (0.5, 0.5), lw.Vector([1, 2]), np.zeros((2, 3)), None]
    expected = [span, lw.i32, types.UniTuple(lw.f32, 2), types.vector(2, int), lw.f64[:, ::1], types.none]
    assert list(map(extending.typeof, values)) == expected


def test_a_new_type_in_a_cuda_kernel():
    @cuda.jit
    def kernel(given, out):
        i = cuda.grid(1)
        if i % 2:
            given = 0.1
        given.high += i
        out[i] = given.high

    out = np.zeros(4)
    kernel[1, 4](Span(0, 5), out)
    assert out.tolist() == [5, 1.1, 7, 3.1]


@pytest.mark.parametrize("layout", [lw.Layout.AOS, lw.Layout.SOA])
def test_a_new_type_as_the_element_of_a_tensor(layout):
    @extending.overload_attribute(types.Array, "holds_spans")
    def holds_spans(array):
        answer = array.dtype == span
        return lambda array: answer

    spans = lw.field(span, 37, layout=layout)
    spans[3] = Span(1, 2)

    @lw.kernel
    def kernel():
        lw.static_assert(spans.holds_spans)
        for i in spans:
            if i > 30:
                spans[i] = 0.1
            spans[i].high += spans[i].start + i

    kernel()
    expected = np.arange(37.0)
    expected[3] += 3
    expected[31:] = 0.1 + (0.1 + expected[31:])
    assert spans.to_numpy()["high"].tolist() == expected.tolist()


def test_mistakes_with_a_new_type():
    @lw.kernel
    def reads_a_member(s: span):
        print(s.low)

    @lw.kernel
    def writes_a_wrapper(s: span):
        copy = s
        copy.start = 1.0

    @lw.kernel
    def converts(s: span) -> float:
        return s

    @lw.kernel
    def joins(s: span, n: int):
        print(s if n else n)

    for kernel, extra, message in [
        (reads_a_member, (), "span has no attribute `low`"),
        (writes_a_wrapper, (), "cannot assign to `copy.start`"),
        (converts, (), "cannot convert span to f32"),
        (joins, (1,), "span and another i32, which have no type in common"),
    ]:
        with pytest.raises(lw.CompilationError, match=message):
            kernel(Span(0, 1), *extra)


def test_constants_and_generic_attributes_of_a_primitive_type():
    class Flags:
        def __init__(self, names):
            self.names = names

    class FlagsType(types.Type):
        pass

    extending.register_model(FlagsType)(lambda dmm, fe_type: extending.PrimitiveModel(dmm, fe_type, lw.u8))
    extending.typeof_impl.register(Flags)(lambda value, context: FlagsType("flags"))

    def bit(name):
        return arith.constant(lw.u8, 1 << "abc".index(name))

    @lowering_registry.lower_constant(FlagsType)
    def make(context, builder, typ, flags):
        return arith.ori(bit(flags.names[0]), bit(flags.names[-1]))

    @lowering_registry.lower_getattr_generic(FlagsType)
    def has(context, builder, target, flags, name):
        builder.store_var(target, arith.cmpi("eq", arith.andi(builder.load_var(flags), bit(name)), bit(name)))

    @lowering_registry.lower_setattr_generic(FlagsType)
    def toggle(context, builder, sig, args, name):
        builder.store_var(args[0], arith.xori(builder.load_var(args[0]), bit(name)))

    flags = Flags("ab")

    @lw.kernel
    def kernel() -> tuple[bool, bool, bool]:
        copy = flags
        copy.a = True
        return copy.a, copy.b, copy.c

    assert kernel() == (False, True, False)
    flags.names = "bc"
    assert kernel() == (True, True, True)


def giving(number):
    return lambda builder, target, args, kwargs: builder.store_var(target, arith.constant(lw.i32, number))


def test_the_most_specific_lowering_wins():
    def f(*args): ...

    extending.type_callable(f)(lambda context: lambda *args: lw.i32)
    for number, patterns in enumerate([(types.VarArg(types.Any),), (types.Number,), (lw.i64,), (types.Integer,)]):
        lowering_registry.lower(f, *patterns)(giving(number))

    @lw.kernel
    def caller(x: int) -> tuple[int, int, int, int]:
        return f(x, x), f(0.5), f(lw.i64(x)), f(x)

    assert caller(1) == (0, 1, 2, 3)
    lowering_registry.lower(f, types.Integer)(giving(4))
    with pytest.raises(lw.KernelTypeError, match=r"\(Integer\) and \(Integer\) fit \(i32\) equally well"):
        caller.inspect(1)


def test_templates():
    def f(x): ...

    @typing_registry.register_global(f)
    class ForVectors(extending.AbstractTemplate):
        def generic(self, args, kws):
            return lw.i32(*args) if isinstance(args[0], types.MatrixType) else None

    @typing_registry.register_global(f)
    class ForScalars(extending.ConcreteTemplate):
        cases = (lw.i32(lw.f64), lw.i32(lw.i64))

    for number, pattern in enumerate([types.MatrixType, lw.f64, lw.i64]):
        lowering_registry.lower(f, pattern)(giving(number))

    @lw.kernel
    def caller(x: int) -> tuple[int, int, int]:
        return f(lw.Vector([x])), f(0.5), f(x)

    assert caller(1) == (0, 1, 2)


def test_typing_and_lowering_need_each_other():
    def typed(): ...

    def lowered(): ...

    extending.type_callable(typed)(lambda context: lambda: lw.i32)
    lowering_registry.lower(lowered)(giving(1))

    @lw.kernel
    def caller(function: lw.Template):
        function()

    with pytest.raises(lw.KernelTypeError, match="no lowering takes"):
        caller(typed)
    with pytest.raises(lw.KernelTypeError, match="needs a typing rule"):
        caller(lowered)


def test_the_example_of_dual_numbers_runs_in_lanes(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "dual_numbers.py"), run_name="__main__")
    report, residual = capsys.readouterr().out.split("largest residual:")
    assert " lanes" in report
    assert float(residual) < 1e-5


def test_iterations_that_update_one_value_of_a_new_type_lose_nothing():
    @extending.overload(operator.iadd)
    def lengthen(a, b):
        def longer(a, b):
            a.high += b
            return a

        return longer if a == span and isinstance(b, types.Integer) else None

    @lw.kernel
    def kernel(s: span, n: int) -> lw.f64:
        total = s
        for _ in range(n):
            total += 1
        for _ in range(n):
            total.high += 2
        return total.high

    assert kernel(Span(0, 1), 100_000) == 300_001
