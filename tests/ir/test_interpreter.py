import struct

import numpy as np
import pytest

from lanewise.errors import InternalError, KernelAssertionError, Location
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.interpreter import MEANINGS, interpret
from lanewise.ir.memory import Buffer, MemRef, Slot
from lanewise.ir.messages import Hole, Message
from lanewise.ir.nodes import Elementwise, Function, Label, OpKind, Region, argument, constant, tensor
from lanewise.ir.verifier import verify
from lanewise.options import CpuOptions
from lanewise.targets.interpreted import compile_kernel
from lanewise.types.scalars import f32, f64, i8, i32, u1, u32


def function(body, parameters=()):
    builder = Builder(Region())
    result = Function("f", builder.build(parameters, lambda *arguments: body(builder, *arguments)))
    verify(result)
    return result


def run(body, table=b""):
    return interpret(function(body), table)


def number(value):
    return constant(i32, value)


def pass_array(array, dtype=i32):
    """A value for a 1-D array whose extent and stride are read at launch, and its launch table."""
    buffer = Buffer(Slot(1), (Slot(2),), (Slot(3),), dtype.nbytes)
    table = struct.pack("4q", 0, array.ctypes.data, len(array), *array.strides)
    return tensor(MemRef(dtype, buffer.shape, buffer.strides, buffer)), table


def test_every_kind_has_a_meaning():
    kinds = {kind for kind in vars(ops).values() if isinstance(kind, OpKind) and not isinstance(kind, Elementwise)}
    assert kinds - set(MEANINGS) == {ops.RANDOM}


def test_narrow_arguments_sit_at_the_start_of_their_words():
    table = struct.pack("q b7x f4x ?7x", 0, -3, 1.5, True)
    assert run(lambda b: [argument(t, Slot(n + 1)) for n, t in enumerate((i8, f32, u1))], table) == [-3, 1.5, 1]


def test_accesses_follow_negative_strides():
    memory = np.arange(6, dtype=np.int32)
    view, table = pass_array(memory[::-2])
    run(lambda b: b.store(view, [number(2)], b.apply(ops.NEG, b.load(view, [number(0)]))), table)
    assert memory.tolist() == [0, -5, 2, 3, 4, 5]


@pytest.mark.parametrize("index", [-1, 2])
def test_an_unchecked_access_out_of_range_touches_nothing(index):
    memory = np.zeros(4, np.int32)
    view, table = pass_array(memory[1:3])
    with pytest.raises(InternalError, match=r"memref\.store.*outside shape \[2\]"):
        run(lambda b: b.store(view, [number(index)], number(1)), table)
    assert not memory.any()


def test_a_local_must_be_written_before_it_is_read():
    with pytest.raises(InternalError, match="before it is written"):
        run(lambda b: [b.load(b.alloca(f32))])


def test_atomics_return_the_old_value():
    memory = np.array([5], np.int32)
    view, table = pass_array(memory)
    cell = view, number(0)

    def body(b):
        square = b.build([i32], lambda old: [b.apply(ops.MUL, old, old)])
        return [
            b.emit(ops.ATOMIC, (*cell, number(2)), [i32], ops.ADD).result,
            b.emit(ops.ATOMIC, (*cell, number(3)), [i32]).result,
            b.emit(ops.ATOMIC_UPDATE, cell, [i32], regions=[square]).result,
            b.emit(ops.COMPARE_EXCHANGE, (*cell, number(8), number(0)), [i32]).result,
            b.emit(ops.COMPARE_EXCHANGE, (*cell, number(9), number(1)), [i32]).result,
        ]

    assert run(body, table) == [5, 7, 3, 9, 9]
    assert memory[0] == 1


def test_compare_exchange_compares_bits():
    memory = np.array([-0.0, np.nan], np.float32)
    view, table = pass_array(memory, f32)

    def body(b):
        for index, expected in enumerate([0.0, np.nan]):
            b.emit(ops.COMPARE_EXCHANGE, (view, number(index), constant(f32, expected), constant(f32, 1)), [f32])

    run(body, table)
    assert memory.tolist() == [0, 1]


@pytest.mark.parametrize(("upper", "total"), [(5, 109), (2, 100), (-1, 100)])
def test_for_carries_values(upper, total):
    def body(b):
        return b.count(number(2), number(upper), lambda i, carried: [b.apply(ops.ADD, carried, i)], [number(100)])

    assert run(body) == [total]


def test_exit_leaves_inner_scopes_and_loops():
    def body(b):
        outer = Label()

        def stop_past_100(n):
            b.branch(b.apply(ops.LT, 100, n), lambda: b.emit(ops.EXIT, [n], attribute=outer))

        def double(n):
            b.emit(ops.SCOPE, attribute=Label(), regions=[b.build((), lambda: stop_past_100(n))])
            return [b.apply(ops.MUL, n, 2)]

        loop = b.build((), lambda: b.emit(ops.LOOP, [number(3)], regions=[b.build([i32], double)]))
        return b.emit(ops.SCOPE, (), [i32], outer, [loop]).results

    assert run(body) == [192]


@pytest.mark.parametrize(("rows", "text", "totals"), [(2, "0,3 0,4 1,3 1,4 ", [2, 4]), (0, "", [0, i32.min])])
def test_parallel_runs_in_order_and_reduces(rows, text, totals, capsys):
    def body(b):
        def iteration(i, j):
            b.emit(ops.PRINT, (i, j), attribute=Message((Hole(), ",", Hole(), " ")))
            return i, j

        bounds = [number(bound) for bound in (0, 3, rows, 5)]
        schedule = ops.Schedule((ops.ADD, ops.MAX))
        return b.emit(ops.PARALLEL, bounds, [i32, i32], schedule, [b.build([i32, i32], iteration)]).results

    assert run(body) == totals
    assert capsys.readouterr().out == text


def test_a_callee_can_write_to_its_callers_local():
    callee = function(lambda b, cell, value: b.store(cell, (), value), [MemRef.local(i32), i32])

    def body(b):
        cell = b.alloca(i32)
        b.emit(ops.CALL, (cell, number(7)), attribute=callee)
        return [b.load(cell)]

    assert run(body) == [7]


def test_a_failed_assert_names_the_chain_of_calls():
    def at(line, *op):
        def body(b):
            b.location = Location("a.py", line, 0, None, "f")
            b.emit(*op)

        return function(body)

    check = at(1, ops.ASSERT, (constant(u1, 0), number(7)), (), Message(("got ", Hole()), KernelAssertionError))
    with pytest.raises(KernelAssertionError, match=r"a\.py:1, in f: got 7\n.*a\.py:2, in f\n.*a\.py:3, in f$"):
        interpret(at(3, ops.CALL, (), (), at(2, ops.CALL, (), (), check)))


def test_random_must_be_expanded():
    with pytest.raises(InternalError, match=r"lw\.random.*expanded"):
        run(lambda b: b.emit(ops.RANDOM, (), [u32]).results)


def test_the_interpreted_target_returns_one_word_for_each_result():
    executable = compile_kernel(function(lambda b: [constant(i8, -2), constant(f64, 0.1)]), CpuOptions())
    results = bytearray(16)
    if status := executable.entry(b"", results):
        executable.recover(status, b"", results)
    assert struct.unpack("b7xd", results) == (-2, 0.1)
