"""Work on bytes, a whole vector at a time: above all, from bitboards to the layers of planes.

Most of these take a whole record, or an array in one, whose size is known when compiling.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sackson_envs.core.vectors import BYTE, WORD, hidden, picked, repeated, span, vector_at

_REGISTER = ir.VectorType(BYTE, 16)
_RIFFLES = [[half + k // 2 + k % 2 * 16 for k in range(16)] for half in (0, 8)]


def bytes_dtype(count: int) -> np.dtype[Any]:
    return np.dtype([("bytes", np.uint8, (count,))])


def _first_byte(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    is_record = isinstance(kind, types.Record)
    return value if is_record else context.make_array(kind)(context, builder, value).data


def _load(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """All bytes of a record, or of an array in one."""
    vector = ir.VectorType(BYTE, kind.size if isinstance(kind, types.Record) else _size(kind))
    first = _first_byte(context, builder, kind, value)
    return builder.load(vector_at(builder, first, vector), align=1)


def _size(array: Any) -> int:
    item = array.dtype
    return array.nitems * (item.size if isinstance(item, types.Record) else item.bitwidth // 8)


def _write(context: Any, builder: Any, sig: Any, args: Any, value: Any) -> Any:
    """Store bytes in the array of integers that is the first argument, from the second on."""
    item = context.get_data_type(sig.args[0].dtype)
    value = builder.bitcast(value, ir.VectorType(item, value.type.count * 8 // item.width))
    builder.store(value, span(context, builder, sig.args[0], args[0], args[1], value.type), align=1)
    return context.get_dummy_value()


def _having(builder: Any, vector: Any, bits: Any) -> Any:
    """255 for each byte that has its bit, else 0."""
    return builder.sext(builder.icmp_unsigned("==", builder.and_(vector, bits), bits), vector.type)


@intrinsic
def copy_bytes(_: Any, planes: Any, start: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return _write(context, builder, sig, args, _load(context, builder, source, args[2]))

    return types.none(planes, types.int64, source), emit


@intrinsic
def fill(_: Any, target: Any, level: Any) -> Any:
    """Set every byte of a record or a contiguous array."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        if isinstance(target, types.Record):
            first, size = args[0], WORD(target.size)
        else:
            array = context.make_array(target)(context, builder, args[0])
            each = context.get_abi_sizeof(context.get_data_type(target.dtype))
            first, size = array.data, builder.mul(array.nitems, WORD(each))
        cgutils.memset(builder, first, size, builder.trunc(args[1], BYTE))
        return context.get_dummy_value()

    return (
        (types.none(target, types.int64), emit) if getattr(target, "layout", "C") == "C" else None
    )


@intrinsic
def fill_from(_: Any, planes: Any, source: Any) -> Any:
    """`planes[:] = source[: len(planes)]`, for flat arrays of bytes."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        target = context.make_array(planes)(context, builder, args[0])
        size = builder.extract_value(target.shape, 0)
        with builder.if_then(builder.icmp_unsigned("!=", size, WORD(0))):
            last = builder.sub(size, WORD(1))
            span(context, builder, source, args[1], last, ir.VectorType(BYTE, 1))  # Its bounds.
        first = context.make_array(source)(context, builder, args[1]).data
        cgutils.raw_memcpy(builder, target.data, first, size, 1)
        return context.get_dummy_value()

    return (types.none(planes, source), emit) if planes.layout == "C" else None


def _layers_at(builder: Any, bits: Any, x: Any) -> Any:
    bit = repeated(builder, builder.shl(BYTE(1), builder.trunc(x, BYTE)), bits.type.count)
    return _having(builder, bits, bit)


@intrinsic
def paint_cell(_: Any, planes: Any, start: Any, row: Any, x: Any) -> Any:
    """Write a plane for each byte of `row`: 255 if it has bit `x`, else 0."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        levels = _layers_at(builder, _load(context, builder, row, args[2]), args[3])
        return _write(context, builder, sig, args, levels)

    return types.none(planes, types.int64, row, types.int64), emit


@intrinsic(prefer_literal=True)
def paint_cell_with(_: Any, planes: Any, start: Any, row: Any, x: Any, inset: Any, at: Any) -> Any:
    """`paint_cell`, with `inset` in its planes from a constant `at` on. Their layers are empty."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        levels = _layers_at(builder, _load(context, builder, row, args[2]), args[3])
        given = _load(context, builder, inset, args[4])
        places = [k - at.literal_value for k in range(row.size)]
        zero = inset.size  # The first item of the second vector.
        placed = picked(builder, given, [k if 0 <= k < inset.size else zero for k in places])
        return _write(context, builder, sig, args, builder.or_(levels, placed))

    return types.none(planes, types.int64, row, types.int64, inset, at), emit


def _registers(context: Any, builder: Any, kind: Any, array: Any) -> list[Any]:
    """The addresses of an array's parts that each fill a register."""
    first = vector_at(builder, _first_byte(context, builder, kind, array), _REGISTER)
    first = hidden(builder, first)  # Or the optimiser would take a `scratch` apart into bytes.
    return [builder.gep(first, [WORD(k)]) for k in range(_size(kind) // _REGISTER.count)]


@intrinsic
def transpose(_: Any, target: Any, source: Any) -> Any:
    """Item `k` of an array of 8 takes row `k` of each of an array's 4, 8, 16 … bitboards."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        into, out_of = (
            _registers(context, builder, *each) for each in zip(sig.args, args, strict=True)
        )
        parts = [builder.load(address, align=1) for address in out_of]
        # CPUs have an instruction that riffles two registers, and none for the whole.
        for _ in range((_size(source) // target.nitems).bit_length() - 1):
            pairs = zip(parts[: len(parts) // 2], parts[len(parts) // 2 :], strict=True)
            parts = [picked(builder, a, order, b) for a, b in pairs for order in _RIFFLES]
        for address, part in zip(into, parts, strict=True):
            builder.store(part, address, align=1)
        return context.get_dummy_value()

    return (types.none(target, source), emit) if _size(target) == _size(source) else None


def _chosen(builder: Any, cells: Any, size: int) -> Any:
    """A byte for each of a bitboard's bits: 255 if it is set, else 0."""
    rows = builder.bitcast(cells, ir.VectorType(BYTE, size // 8))
    rows = picked(builder, rows, [cell // 8 for cell in range(size)])
    return _having(builder, rows, rows.type([1 << cell % 8 for cell in range(size)]))


@intrinsic
def number_cells(_: Any, record: Any, digits: Any) -> Any:
    """Set a byte for each cell, with a binary digit from each of a tuple of bitboards."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        numbers = ir.VectorType(BYTE, record.size)(None)
        for digit, cells in enumerate(cgutils.unpack_tuple(builder, args[1])):
            ones = builder.and_(
                _chosen(builder, cells, record.size), numbers.type([1 << digit] * record.size)
            )
            numbers = builder.or_(numbers, ones)
        builder.store(numbers, vector_at(builder, args[0], numbers.type), align=1)
        return context.get_dummy_value()

    return types.none(record, digits), emit


def _saturated(builder: Any, operation: str, a: Any, b: Any) -> Any:
    kind, name = ir.FunctionType(a.type, [a.type] * 2), f"llvm.{operation}.sat.v{a.type.count}i8"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a, b])


@intrinsic
def add_to_cells(_: Any, record: Any, cells: Any, amount: Any) -> Any:
    """Add an amount to each of a record's 64 bytes whose cell is in a bitboard, up to 255."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        amounts = repeated(builder, builder.trunc(args[2], BYTE), record.size)
        change = builder.and_(_chosen(builder, args[1], record.size), amounts)
        after = _saturated(builder, "uadd", _load(context, builder, record, args[0]), change)
        builder.store(after, vector_at(builder, args[0], after.type), align=1)
        return context.get_dummy_value()

    return types.none(record, types.int64, types.int64), emit


@intrinsic
def shade_row(_: Any, cells: Any, digits: Any, step: Any) -> Any:
    """Give a row's 8 cells their planes, each 255 less `step` times a number, and at least 0.

    `digits` has a byte of the row's bits for each plane, for one binary digit after another.
    """
    depth = cells.size // 8

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        rows = _load(context, builder, digits, args[1])
        levels = ir.VectorType(BYTE, cells.size)([255] * cells.size)
        bits = levels.type([1 << k // depth for k in range(cells.size)])
        for digit in range(digits.size // depth):
            row = picked(builder, rows, [digit * depth + k % depth for k in range(cells.size)])
            amount = builder.shl(builder.trunc(args[2], BYTE), BYTE(digit))
            less = builder.and_(_having(builder, row, bits), repeated(builder, amount, cells.size))
            levels = _saturated(builder, "usub", levels, less)
        builder.store(levels, vector_at(builder, args[0], levels.type), align=1)
        return context.get_dummy_value()

    return types.none(cells, digits, types.int64), emit


@intrinsic
def among_first(_: Any, items: Any, count: Any, value: Any) -> Any:
    """`value in items[:count]` for an array of small integers in a record, without a branch."""
    item = ir.IntType(items.dtype.bitwidth)
    vector = ir.VectorType(item, items.nitems)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        held = builder.bitcast(_load(context, builder, items, args[0]), vector)
        narrowed = builder.trunc(args[2], item)
        equal = builder.icmp_unsigned("==", held, repeated(builder, narrowed, vector.count))
        places = builder.bitcast(equal, ir.IntType(vector.count))
        first = builder.cttz(places, cgutils.false_bit)
        first = builder.trunc(builder.zext(first, ir.IntType(max(vector.count, WORD.width))), WORD)
        fits = builder.icmp_unsigned("==", builder.zext(narrowed, WORD), args[2])
        return builder.and_(fits, builder.icmp_signed("<", first, args[1]))

    return types.boolean(items, types.int64, types.int64), emit
