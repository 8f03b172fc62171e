"""Turns one short record for each lane into one vector for each field, and back."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.targets.cpu.runs import RUN_BYTES
from lanewise.targets.llvm.text import FunctionText, Operand, vector_type, word


def to_fields(code: FunctionText, records: Sequence[Operand], field_bytes: int) -> list[Operand]:
    """The length of a record is a power of two, and a record of one field is a scalar."""
    width, count = len(records), records[0].length
    if count * field_bytes == RUN_BYTES and width >= count:
        return _transpose_blocks(code, [_concatenate(code, records[row::count]) for row in range(count)])
    packed_type = records[0].type if count == 1 else f"i{8 * count * field_bytes}"
    packed = Operand(vector_type(packed_type, width), "poison")
    for lane, record in enumerate(records):
        packed = code.insert(packed, code.convert("bitcast", record, packed_type), word(lane))
    flat = code.convert("bitcast", packed, vector_type(records[0].element, width * count))
    return deinterleave(code, flat, width, count, count)


def to_records(code: FunctionText, fields: Sequence[Operand], field_bytes: int) -> list[Operand]:
    """The inverse of `to_fields`."""
    width, count = fields[0].length, len(fields)
    if count == 1:
        return [code.extract(fields[0], word(lane)) for lane in range(width)]
    if count * field_bytes == RUN_BYTES and width >= count:
        rows = _transpose_blocks(code, fields)
        blocks = [range(start, start + count) for start in range(0, width, count)]
        return [code.shuffle(row, None, block) for block in blocks for row in rows]
    packed_type, record_type = f"i{8 * count * field_bytes}", vector_type(fields[0].element, count)
    packed = code.convert("bitcast", interleave(code, fields), vector_type(packed_type, width))
    return [code.convert("bitcast", code.extract(packed, word(lane)), record_type) for lane in range(width)]


def deinterleave(code: FunctionText, flat: Operand, width: int, count: int, step: int) -> list[Operand]:
    """The first `count` fields of records that start `step` elements apart."""
    if step == 1:
        return [flat]
    return [code.shuffle(flat, None, range(start, start + width * step, step)) for start in range(count)]


def interleave(code: FunctionText, fields: Sequence[Operand]) -> Operand:
    width = fields[0].length
    positions = [field * width + lane for lane in range(width) for field in range(len(fields))]
    return code.shuffle(_concatenate(code, pad(fields)), None, positions)


def pad(fields: Sequence[Operand]) -> list[Operand]:
    """Adds fields that nothing reads, up to a power of two."""
    return [*fields, *[Operand(fields[0].type, "undef")] * (padded_length(len(fields)) - len(fields))]


def padded_length(count: int) -> int:
    return 1 << (count - 1).bit_length()


def resize(code: FunctionText, record: Operand, count: int) -> Operand:
    return record if record.length == count else code.shuffle(record, None, range(count))


def _concatenate(code: FunctionText, parts: Sequence[Operand]) -> Operand:
    while len(parts) > 1:
        parts = [code.shuffle(a, b, range(2 * a.length)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _transpose_blocks(code: FunctionText, rows: Sequence[Operand]) -> list[Operand]:
    """Transposes each square of 16-byte blocks. No element leaves its block, so each shuffle is one cheap unpack."""
    count, length = len(rows), rows[0].length
    half = count // 2

    def unpack(first: Operand, second: Operand, start: int) -> Operand:
        sources = [block + start + position for block in range(0, length, count) for position in range(half)]
        return code.shuffle(first, second, [source + side for source in sources for side in (0, length)])

    for _ in range(count.bit_length() - 1):
        rows = [unpack(rows[row], rows[row + half], start) for row in range(half) for start in (0, half)]
    return list(rows)
