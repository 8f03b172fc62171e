"""Dual numbers, added to the kernel language from outside. Newton's method then finds its own derivatives.

A dual number carries a value and its slope, and its arithmetic applies the chain rule.
"""

import operator
from dataclasses import dataclass

import numpy as np

import lanewise as lw
from lanewise import extending, types
from lanewise.dialects import arith, llvm, math

# The type, what its values are made of, and the Python class that stands for them on the host.


@dataclass
class Dual:
    value: float
    slope: float


class DualType(types.Type):
    def __init__(self):
        super().__init__(name="dual")


dual = DualType()


@extending.register_model(DualType)
class DualModel(extending.StructModel):
    def __init__(self, dmm, fe_type):
        super().__init__(dmm, fe_type, [("value", lw.f32), ("slope", lw.f32)])


extending.make_attribute_wrapper(DualType, "value", "value")
extending.make_attribute_wrapper(DualType, "slope", "slope")


@extending.typeof_impl.register(Dual)
def type_of_dual(value, context):
    return dual


@extending.overload(Dual)
def make_dual(value, slope):
    return lambda value, slope: dual(value, slope)


# Operators. A number that meets a dual is a constant.


def lifted(x):
    """`x` as a dual."""


@extending.overload(lifted)
def lift(x):
    if x == dual:
        return lambda x: x
    if isinstance(x, types.Number):
        return lambda x: Dual(x, 0)


def dual_operator(operation):
    """Give `operation` the decorated meaning, which takes two duals, wherever either operand is one."""

    def register(rule):
        extending.register_jitable(rule)

        @extending.overload(operation)
        def select(a, b):
            if dual in (a, b):
                return lambda a, b: rule(lifted(a), lifted(b))

    return register


@dual_operator(operator.add)
def add(a, b):
    return Dual(a.value + b.value, a.slope + b.slope)


@dual_operator(operator.sub)
def subtract(a, b):
    return Dual(a.value - b.value, a.slope - b.slope)


@dual_operator(operator.mul)
def multiply(a, b):
    return Dual(a.value * b.value, a.value * b.slope + a.slope * b.value)


# A method, an attribute and an intrinsic.


@extending.overload_method(DualType, "squared")
def squared(x):
    return lambda x: Dual(x.value * x.value, 2 * x.value * x.slope)


@extending.overload_attribute(DualType, "newton_step")
def newton_step(x):
    return lambda x: x.value / x.slope


@extending.intrinsic
def sine(typingctx, x):
    def codegen(builder, target, args, kwargs):
        number = builder.load_var(args[0])
        value, slope = (llvm.extractvalue(lw.f32, number, [position]) for position in (0, 1))
        result = llvm.insertvalue(number, math.sin(value), [0])
        builder.store_var(target, llvm.insertvalue(result, arith.mulf(math.cos(value), slope), [1]))

    if x == dual:
        return dual(dual), codegen


# Each element of `x` solves x^2 + sin(x) = target, in a SIMD lane of its own.


@lw.kernel
def solve(x: lw.Template, targets: types.ndarray(), guess: dual):
    for i in x:
        x[i] = guess
        for _ in range(8):
            residual = x[i].squared() + sine(x[i]) - targets[i]
            x[i] -= residual.newton_step


def main():
    targets = np.linspace(1, 9, 1000, dtype=np.float32)
    x = lw.field(dual, shape=targets.shape)
    solve(x, targets, Dual(2, 1))
    roots = x.to_numpy()["value"]
    print(solve.inspect(x, targets, Dual(2, 1), stage="report"))
    print(f"largest residual: {np.abs(roots**2 + np.sin(roots) - targets).max():.1e}")


if __name__ == "__main__":
    main()
