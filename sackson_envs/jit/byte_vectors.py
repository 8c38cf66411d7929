"""Work on bytes, a whole vector register at a time.

Most of these take a whole struct, or an array in one, whose size is known when compiling.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sackson_envs.jit.instructions import BYTE, WORD, Memory, instruction, picked, repeated


def bytes_dtype(count: int) -> np.dtype[Any]:
    return np.dtype([("bytes", np.uint8, (count,))])


def having_bits(builder: Any, vector: Any, bits: Any) -> Any:
    """255 for each byte that has its bit, else 0."""
    return builder.sext(builder.icmp_unsigned("==", builder.and_(vector, bits), bits), vector.type)


@instruction()
def copy_bytes(builder: Any, target: Memory, start: Any, source: Memory) -> None:
    target.write(source.read(), start)


@instruction()
def fill_from(builder: Any, target: Memory, source: Memory) -> None:
    """`target[:] = source[: len(target)]`, for flat, contiguous arrays of bytes."""
    assert target.kind.layout == "C"
    size = builder.extract_value(target.array.shape, 0)
    with builder.if_then(builder.icmp_unsigned("!=", size, WORD(0))):
        source.at(builder.sub(size, WORD(1)), BYTE)  # Checks its bounds.
    cgutils.raw_memcpy(builder, target.start(), source.start(), size, 1)


def bytes_of_bits(builder: Any, cells: Any, size: int) -> Any:
    """A byte for each of a bitboard's bits: 255 if it is set, else 0."""
    rows = builder.bitcast(cells, ir.VectorType(BYTE, size // 8))
    rows = picked(builder, rows, [cell // 8 for cell in range(size)])
    return having_bits(builder, rows, rows.type([1 << cell % 8 for cell in range(size)]))


@instruction(types.boolean)
def among_first(builder: Any, items: Memory, count: Any, value: Any) -> Any:
    """`value in items[:count]` for an array of small integers in a struct, without a branch.

    It compares parts that fill a register, and that may overlap. LLVM would take a vector of any
    other length apart, which made a batch of PASSAGE a fifth slower.
    """
    length, narrowed = items.kind.nitems, builder.trunc(value, items.item_type)
    part = min(16 // items.item_size, 1 << length.bit_length() - 1)
    wanted, found = repeated(builder, narrowed, part), ir.IntType(-(-length // 64) * 64)(0)
    for start in (*range(0, length - part, part), length - part):
        held = items.read(wanted.type, WORD(start))
        equal = builder.bitcast(builder.icmp_unsigned("==", held, wanted), ir.IntType(part))
        found = builder.or_(found, builder.shl(builder.zext(equal, found.type), found.type(start)))
    first = builder.trunc(builder.cttz(found, cgutils.false_bit), WORD)
    fits = builder.icmp_unsigned("==", builder.zext(narrowed, WORD), value)
    return builder.and_(fits, builder.icmp_signed("<", first, count))


@instruction(types.int64)
def nonzero_bytes(builder: Any, source: Memory, start: Any) -> Any:
    """Of 64 bytes of an array, as the bits of a word."""
    held = source.read(ir.VectorType(BYTE, WORD.width), start)
    return builder.bitcast(builder.icmp_unsigned("!=", held, held.type(None)), WORD)


def _word_count(kind: Any) -> int:
    item = kind.dtype.size if isinstance(kind.dtype, types.Record) else kind.dtype.bitwidth // 8
    return -(-kind.nitems * item // 8)


@instruction(lambda array: types.UniTuple(types.uint64, _word_count(array)))
def words_in(builder: Any, array: Memory) -> Any:
    """The bytes of an array in a struct as a tuple of words, the last filled up with zeros."""
    words = []
    for first in range(0, array.size, 8):
        part = ir.IntType(8 * min(8, array.size - first))
        address = builder.bitcast(builder.gep(array.start(), [WORD(first)]), part.as_pointer())
        words.append(builder.zext(builder.load(address, align=1), WORD))
    return cgutils.pack_array(builder, words)
