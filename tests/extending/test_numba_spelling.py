"""Extensions as they are written for Numba's CUDA target, with only their imports changed."""

import numpy as np
import pytest

import lanewise as lw
from lanewise.dialects import arith, cf, ir, llvm
from lanewise.dialects import types as T
from lanewise.dialects.lowering_utilities import convert
from lanewise.numba import cuda, extending, types


def test_implementing_functions():
    def my_func(x):
        if isinstance(x, int):
            return x + 1
        elif isinstance(x, float):
            return x * 2.0
        else:
            raise NotImplementedError

    @extending.overload(my_func)
    def my_func_overload(x):
        if isinstance(x, types.Integer):

            def impl(x):
                return x + 1

            return impl
        elif isinstance(x, types.Float):

            def impl(x):
                return x * 2.0

            return impl

    @cuda.jit
    def kernel(int_out, float_out):
        int_out[0] = my_func(int_out[0])
        float_out[0] = my_func(float_out[0])

    int_out, float_out = np.array([5]), np.array([1.25])
    kernel[1, 1](int_out, float_out)
    assert (int_out[0], float_out[0]) == (my_func(5), my_func(1.25)) == (6, 2.5)


def test_implementing_methods_and_attributes():
    @extending.overload_method(types.Array, "doubled_first")
    def array_doubled_first(arr):
        def impl(arr):
            return arr[0] * 2

        return impl

    @cuda.jit
    def kernel(arr, out):
        out[0] = arr.doubled_first()

    @extending.overload_method(types.Array, "elem_plus")
    def array_elem_plus(arr, idx, val):
        def impl(arr, idx, val):
            return arr[idx] + val

        return impl

    @extending.overload_attribute(types.Array, "doubled_size")
    def array_doubled_size(arr):
        def get(arr):
            return arr.size * 2

        return get

    @cuda.jit
    def others(arr, out):
        out[1] = arr.elem_plus(2, 10)
        out[2] = arr.doubled_size
        out[3] = arr[1:].doubled_first() + arr[1:].doubled_size

    arr, out = np.array([3, 4, 5]), np.zeros(4, np.int64)
    kernel[1, 1](arr, out)
    others[1, 1](arr, out)
    assert out.tolist() == [6, 15, 6, 12]


def test_registering_helper_functions(capsys):
    @extending.register_jitable
    def triple(x):
        return x * 3

    @cuda.jit
    def kernel(arr):
        arr[0] = triple(arr[0])

    print(triple(2))

    arr = np.array([7])
    kernel[1, 1](arr)
    assert (arr[0], capsys.readouterr().out) == (21, "6\n")


def test_implementing_intrinsics():
    @extending.intrinsic
    def do_nothing(typingctx, x):
        def codegen(builder, target, args, kwargs):
            true = arith.constant(result=T.bool(), value=1)
            cf.assert_(true, "This should not be executed")
            builder.store_var(target, builder.load_var(args[0]))

        return x(x), codegen

    @cuda.jit
    def kernel(arr):
        arr[1] = do_nothing(do_nothing(arr)[0])

    arr = np.array([2.5, 0])
    kernel[1, 1](arr)
    assert arr[1] == 2.5


class MyBoxedIntType(types.Type):
    def __init__(self):
        super().__init__(name="MyBoxedInt")

    def can_convert_to(self, typingctx, other):
        if isinstance(other, types.Integer):
            return extending.Conversion.safe


my_boxed_int = MyBoxedIntType()


@extending.register_model(MyBoxedIntType)
class MyBoxedIntModel(extending.PrimitiveModel):
    def __init__(self, dmm, fe_type):
        super().__init__(dmm, fe_type, llvm.StructType.get_literal([ir.IntegerType.get_signless(64)]))


def make_boxed_int(x):
    raise NotImplementedError("only callable inside a kernel")


@extending.type_callable(make_boxed_int)
def _type_make_boxed_int(context):
    def typer(x):
        if isinstance(x, types.Integer):
            return my_boxed_int

    return typer


@extending.lowering_registry.lower(make_boxed_int, types.Integer)
def _lower_make_boxed_int(builder, target, args, kwargs):
    value = convert(builder.load_var(args[0]), T.i64())
    undefined = llvm.UndefOp(builder.get_mlir_type(my_boxed_int))
    builder.store_var(
        target, llvm.insertvalue(container=undefined, value=value, position=ir.DenseI64ArrayAttr.get([0]))
    )


@extending.lower_cast(MyBoxedIntType, types.Integer)
def _unbox(context, builder, fromty, toty, value):
    return llvm.extractvalue(res=T.i64(), container=value, position=ir.DenseI64ArrayAttr.get([0]))


def test_a_boxed_integer_meets_a_plain_one_after_a_branch():
    @cuda.jit
    def kernel(flags, out):
        i = cuda.grid(1)
        if flags[i]:  # noqa: SIM108
            x = make_boxed_int(42)
        else:
            x = np.int64(99)
        out[i] = x

    flags, out = np.arange(40) % 3 == 0, np.zeros(40, np.int64)
    kernel[1, 40](flags, out)
    assert out.tolist() == np.where(flags, 42, 99).tolist()


def test_a_boxed_integer_works_the_same_in_kernels_and_funcs():
    @lw.func
    def pick(flag):
        return make_boxed_int(-42) if flag else lw.i64(99)

    @lw.kernel
    def kernel(flag: bool) -> tuple[lw.i64, lw.i32]:
        return pick(flag), int(make_boxed_int(x=7))

    @lw.kernel
    def mistyped():
        make_boxed_int(1.5)

    assert (kernel(True), kernel(False)) == ((-42, 7), (99, 7))
    with pytest.raises(lw.KernelTypeError, match=r"`make_boxed_int` does not accept \(1.5\): the overload at .*py:\d+"):
        mistyped()
