"""What `inspect(stage="ir")` prints is MLIR's generic syntax, as xDSL reads it."""

import re

import numpy as np
from xdsl.context import Context
from xdsl.dialects import arith, builtin, math
from xdsl.parser import Parser

import lanewise as lw
from lanewise import extending, types
from lanewise.dialects import llvm


@extending.intrinsic
def swap_bytes(typingctx, x):
    def codegen(builder, target, args, kwargs):
        swapped = llvm.call_intrinsic(x, "llvm.bswap", [builder.load_var(args[0])])
        builder.store_var(target, llvm.inline_asm(x, [swapped], '# "\n', "=r,0"))

    return x(x), codegen


@lw.kernel
def varied(points: types.ndarray(), counts: types.ndarray(), scale: lw.f64) -> lw.f64:
    total = lw.f64(0)
    for i, j in lw.ndrange(points.shape[0], counts.shape[0]):
        v = lw.Vector([points[i], lw.sin(points[i]), lw.random()])
        n = counts[j]
        while n > 1:
            if n % 7 == 0:
                break
            n = n // 2 + int(lw.u8(n) >> 7)
        counts[swap_bytes(n) % 3] *= 2
        total += max(v[n % 3], -lw.math.inf) * scale
    print("total", total)
    return total


def test_xdsl_parses_every_op_and_verifies_the_arithmetic():
    text = varied.inspect(np.zeros(9, np.float32), np.zeros(3, np.int32), 2.0, stage="ir")
    context = Context(allow_unregistered=True)
    for dialect in builtin.Builtin, arith.Arith, math.Math:
        context.load_dialect(dialect)
    module = Parser(context, text).parse_module()

    parsed = [op for op in module.walk() if op is not module]
    names = [op.op_name.data if isinstance(op, builtin.UnregisteredOp) else op.name for op in parsed]
    assert names == re.findall(r'^ *(?:%.* = )?"([\w.]+)"\(', text, re.MULTILINE)
    assert {"scf.parallel", "scf.if", "lw.loop", "lw.foreign", "cf.assert", "memref.load", "lw.print"} <= set(names)
    for op, name in zip(parsed, names, strict=True):
        if name.startswith(("arith.", "math.")):
            assert not isinstance(op, builtin.UnregisteredOp), name
            op.verify()
