"""Scans, three sorts and a search: stages, serial loops, `while`, and every atomic."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu)

integers = lw.types.ndarray(dtype=lw.i32, ndim=1)
rng = np.random.default_rng(4)


@lw.kernel
def bitonic_pass(keys: integers, block: int, stride: int):
    for i in range(keys.shape[0]):
        partner = i ^ stride
        if partner > i and (keys[i] > keys[partner]) == ((i & block) == 0):
            keys[i], keys[partner] = keys[partner], keys[i]


keys = rng.integers(-1000, 1000, 512, np.int32)
for level in range(1, 10):
    for stride in reversed(range(level)):
        bitonic_pass(keys, 1 << level, 1 << stride)
record("bitonic", keys)


@lw.func
def exclusive_scan(values: lw.template(), totals: lw.template()):
    block = lw.static(values.shape[0] // totals.shape[0])
    for b in totals:
        running = 0
        for i in range(b * block, (b + 1) * block):
            values[i], running = running, running + values[i]
        totals[b] = running
    lw.loop_config(serialize=True)
    for b in range(1, totals.shape[0]):
        totals[b] += totals[b - 1]
    for i in range(block, values.shape[0]):
        values[i] += totals[i // block - 1]


starts, block_totals = lw.field(lw.i32, 64), lw.field(lw.i32, 8)


@lw.kernel
def counting_sort(source: integers, target: integers):
    for i in source:
        starts[source[i]] += 1
    exclusive_scan(starts, block_totals)
    for i in source:
        target[lw.atomic_add(starts[source[i]], 1)] = source[i]


digits, ordered = rng.integers(0, 64, 1001, np.int32), lw.ndarray(lw.i32, 1001)
counting_sort(digits, ordered)
record("counting", {"ordered": ordered, "ends": starts})


@lw.kernel
def sort_rows(rows: lw.types.ndarray(dtype=lw.types.vector(7, lw.f32), ndim=1)):
    for r in rows:
        row = rows[r]
        for i in range(1, row.n):
            moving, j = row[i], i
            while j > 0 and row[j - 1] > moving:
                row[j] = row[j - 1]
                j -= 1
            row[j] = moving
        rows[r] = row


rows = rng.random((37, 7), np.float32)
sort_rows(rows)
record("rows", rows, error=0)


@lw.kernel
def search(haystack: integers, needles: integers, places: integers):
    for i in needles:
        low, high = 0, haystack.shape[0]
        while True:
            if low >= high:
                break
            if haystack[middle := (low + high) >> 1] < needles[i]:
                low = middle + 1
            else:
                high = middle
        places[i] = low


places = np.zeros(99, np.int32)
search(keys, rng.integers(-1100, 1100, 99, np.int32), places)
record("places", places)


@lw.kernel
def first_above(values: integers, limit: int) -> lw.types.vector(2, int):
    where = lw.Vector([-1, -1])
    lw.loop_config(parallelize=1)
    for i, j in lw.ndrange(values.shape[0] // 10, 10):
        if values[10 * i + j] > limit:
            where = [i, j]
            break
    return where


@lw.kernel
def summarise(values: integers, out: integers):
    lw.loop_config(parallelize=2)
    for i in values:
        lw.atomic_add(out[0], values[i])
        lw.atomic_sub(out[1], values[i])
        lw.atomic_mul(out[2], values[i] | 1)
        lw.atomic_min(out[3], values[i])
        lw.atomic_max(out[4], values[i])
        lw.atomic_and(out[5], values[i] | 0x5A5)
        lw.atomic_or(out[6], values[i] & 0x333)
        lw.atomic_xor(out[7], values[i])
        out[8] |= 1 << (i % 20)
        out[9] &= ~(1 << (i % 20))
        out[10] ^= i * values[i]


record("first above", [first_above(keys, limit).to_list() for limit in (-2000, 333, 2000)])
summary = np.array([0, 0, 1, 0, 0, -1, 0, 0, 0, -1, 0], np.int32)
summarise(keys, summary)
record("summary", summary)
