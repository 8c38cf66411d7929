"""From 64-bit bitboards to bytes, a whole vector at a time, for boards of 8 × 8 cells."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CELLS, LAYERS = 64, 32

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_FIRST = _WORD(0)


def span(
    context: Any, builder: Any, kind: Any, array: Any, vector: Any, start: Any = _FIRST
) -> Any:
    """A pointer to a vector's worth of items of a flat array."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, _WORD(vector.count - 1))):
            cgutils.get_item_pointer(context, builder, kind, array, [index], False, True)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def repeated(builder: Any, value: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(ir.IntType(32), count), None)
    )


@intrinsic
def add_to_cells(_: Any, counts: Any, cells: Any, amount: Any) -> Any:
    """Add to each of the 64 bytes of `counts` whose cell is in the bitboard."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        vector = ir.VectorType(_BYTE, CELLS)
        at = span(context, builder, counts, args[0], vector)
        ones = builder.zext(builder.bitcast(args[1], ir.VectorType(ir.IntType(1), CELLS)), vector)
        added = builder.mul(ones, repeated(builder, builder.trunc(args[2], _BYTE), CELLS))
        builder.store(builder.add(builder.load(at, align=1), added), at, align=1)
        return context.get_dummy_value()

    return types.none(counts, types.int64, types.int64), emit


@intrinsic
def take_row(_: Any, row: Any, layers: Any, y: Any) -> Any:
    """Write row `y` of each of 32 bitboards to one byte of `row`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        words, bytes_ = ir.VectorType(_WORD, LAYERS), ir.VectorType(_BYTE, LAYERS)
        boards = builder.load(span(context, builder, layers, args[1], words), align=8)
        shifted = builder.lshr(boards, repeated(builder, builder.mul(args[2], _WORD(8)), LAYERS))
        at = span(context, builder, row, args[0], bytes_)
        builder.store(builder.trunc(shifted, bytes_), at, align=1)
        return context.get_dummy_value()

    return types.none(row, layers, types.int64), emit


@intrinsic
def paint_cell(_: Any, planes: Any, start: Any, row: Any, x: Any) -> Any:
    """Write 32 planes from `start`: 255 for each byte of `row` that has bit `x`, else 0."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        vector = ir.VectorType(_BYTE, LAYERS)
        bits = builder.load(span(context, builder, row, args[2], vector), align=1)
        bit = repeated(builder, builder.shl(_BYTE(1), builder.trunc(args[3], _BYTE)), LAYERS)
        levels = builder.sext(builder.icmp_unsigned("==", builder.and_(bits, bit), bit), vector)
        builder.store(levels, span(context, builder, planes, args[0], vector, args[1]), align=1)
        return context.get_dummy_value()

    return types.none(planes, types.int64, row, types.int64), emit


@intrinsic
def copy_bytes(_: Any, target: Any, start: Any, source: Any) -> Any:
    """`target[start:]` takes the bytes of a record's array, whose size is known when compiling."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        vector = ir.VectorType(_BYTE, source.shape[0])
        value = builder.load(span(context, builder, source, args[2], vector), align=1)
        builder.store(value, span(context, builder, target, args[0], vector, args[1]), align=1)
        return context.get_dummy_value()

    return types.none(target, types.int64, source), emit
