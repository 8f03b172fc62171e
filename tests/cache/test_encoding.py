import json
import math
import operator

import numpy as np
import pytest

import lanewise as lw
from benchmarks import workload
from lanewise.cache import functions
from lanewise.cache.encoding import Codec, NotPortableError
from lanewise.ir import ops
from lanewise.ir.calls import reachable
from lanewise.ir.memory import Slot
from lanewise.ir.messages import Hole, Message
from lanewise.ir.printer import show
from lanewise.runtime.session import Session
from lanewise.targets import interpreted


def round_trip(value):
    return Codec().decode(json.loads(json.dumps(Codec().encode(value))))


@pytest.mark.parametrize(
    "value",
    [
        (None, True, 1, 1.0, -0.0, math.inf, math.nan, 1 << 80, "\udc80\n", ["tuple"]),
        (range(1, 9, 2), slice(None, 3), ..., np.float32(0.1), np.uint64(1 << 63), np.dtype(np.int16)),
        Message(("index ", Hole(".2f"), Slot(3)), lw.OutOfBoundsError),
        ops.Schedule((ops.ADD, ops.MAX), 2, 8, ops.Tail.REPEATED),
        lw.types.ndarray(dtype=lw.math.vec3, ndim=2),
        lw.f32.wrap,
    ],
)
def test_values_come_back_equal(value):
    assert repr(round_trip(value)) == repr(value)


def test_what_exists_once_comes_back_as_itself():
    struct = lw.types.struct(p=lw.types.vector(3, lw.f64), n=lw.u8)
    for value in lw.u1, struct, lw.field(struct, (2, 3)).kernel_type, lw.sqrt, len, operator.add, np.sin, math, float:
        assert round_trip(value) is value


@pytest.mark.parametrize("value", [object(), {}, round_trip, json.dumps, json, np.ones(2), [lambda: 0]])
def test_nothing_else_can_be_spelled(value):
    with pytest.raises(NotPortableError):
        Codec().encode(value)


def test_decoding_imports_nothing_else():
    with pytest.raises(NotPortableError):
        Codec().decode(["name", "json", "dumps"])


@pytest.mark.parametrize("name", ["raymarch", "mpm", "lu", "histogram"])
def test_the_ir_comes_back_whole(name, monkeypatch):
    def unprinted(kernel):
        every_op = [op for function in reachable(kernel) for op in function.body.walk()]
        assert all(result.op is op for op in every_op for result in op.results)
        return [(op.location, [value.type for value in op.operands]) for op in every_op]

    def compile_copy(session, kernel):
        copy = functions.load(functions.dump(kernel))
        assert show(copy) == show(kernel) and unprinted(copy) == unprinted(kernel)
        copies.append(copy)
        return interpreted.compile_kernel(copy, session.options)

    copies, module = [], workload.load(name)
    monkeypatch.setattr(Session, "compile", compile_copy)
    module.with_kernels(lw, **module.inputs(module.TINY_SIZE)).run()
    assert copies
