"""Bitboards: sets of cells, one bit each.

A board of up to 63 cells uses `int64`. A larger one uses a 128-bit integer, which NumPy lacks, so
records hold it as `WIDE` and compiled code goes through `load` and `store`. Every function here,
and `&`, `|`, `~` and `if`, work on both widths and compile to a few instructions.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Cells: TypeAlias = int

NARROW = np.dtype(np.int64)
WIDE = np.dtype([("low", np.uint64), ("high", np.uint64)], align=True)
_WORD = 64


def packed(cells: Iterable[int], dtype: np.dtype[Any] = NARROW) -> Any:
    """For Python: the value to assign to a field of `dtype` so that it holds these cells."""
    bits = sum(1 << cell for cell in set(cells))
    return bits if dtype == NARROW else (bits % 2**_WORD, bits >> _WORD)


def unpacked(field: Any) -> list[int]:
    """For Python: the cells in a stored bitboard, ascending."""
    wide = isinstance(field, np.void)
    bits = int(field["low"]) | int(field["high"]) << _WORD if wide else int(field)
    return [cell for cell in range(bits.bit_length()) if bits >> cell & 1]


class _WideType(types.Type):
    pass


WIDE_CELLS = _WideType("WideCells")  # Its type in compiled code.
_I64, _I128 = ir.IntType(_WORD), ir.IntType(2 * _WORD)
register_model(_WideType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _I128))


def _define(function: Any, arity: int, result: Any, emit: Callable[..., Any]) -> None:
    """Give a Python operator its meaning on wide bitboards."""

    def unary(a: Any) -> Any:
        return result if a == WIDE_CELLS else None

    def binary(a: Any, b: Any) -> Any:
        return result if a == b == WIDE_CELLS else None

    type_callable(function)(lambda context: unary if arity == 1 else binary)
    lower_builtin(function, *[WIDE_CELLS] * arity)(lambda c, builder, s, args: emit(builder, *args))


def _is_any(builder: Any, cells: Any) -> Any:
    return builder.icmp_unsigned("!=", cells, cells.type(0))


_define(operator.and_, 2, WIDE_CELLS, ir.IRBuilder.and_)
_define(operator.iand, 2, WIDE_CELLS, ir.IRBuilder.and_)
_define(operator.or_, 2, WIDE_CELLS, ir.IRBuilder.or_)
_define(operator.ior, 2, WIDE_CELLS, ir.IRBuilder.or_)
_define(operator.invert, 1, WIDE_CELLS, ir.IRBuilder.not_)
_define(operator.not_, 1, types.boolean, lambda b, cells: b.not_(_is_any(b, cells)))
_define(bool, 1, types.boolean, _is_any)


def _width(cells: Any) -> Any:
    return WIDE_CELLS if cells == WIDE_CELLS else types.int64


def _emit(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda context, builder, sig, args: emit(builder, *args)


def _only(builder: Any, like: Any, cell: Any) -> Any:
    return builder.shl(like.type(1), builder.zext(cell, like.type))


def _to_int(builder: Any, value: Any) -> Any:
    return builder.trunc(value, _I64)


def _lowest(builder: Any, cells: Any) -> Any:
    return _to_int(builder, builder.cttz(cells, cgutils.true_bit))


@intrinsic
def natural(_: Any, number: Any) -> Any:
    """A number that is never negative. Indexing with it needs no test for counting from the end."""

    def emit(builder: Any, value: Any) -> Any:
        if value.type.width < _WORD:
            return builder.zext(value, _I64)
        builder.assume(builder.icmp_signed(">=", value, value.type(0)))
        return value

    return _emit(types.int64(number), emit)


@intrinsic
def load(_: Any, field: Any) -> Any:
    """The bitboard in a field of a record."""
    if not isinstance(field, types.Record):
        return _emit(types.int64(types.int64), lambda b, cells: cells)
    return _emit(
        WIDE_CELLS(field), lambda b, at: b.load(b.bitcast(at, _I128.as_pointer()), align=8)
    )


@intrinsic
def store(_: Any, fields: Any, index: Any, cells: Any) -> Any:
    """`fields[index] = cells`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        array = context.make_array(fields)(context, builder, args[0])
        at = cgutils.get_item_pointer(
            context, builder, fields, array, [args[1]], boundscheck=context.enable_boundscheck
        )
        builder.store(args[2], builder.bitcast(at, args[2].type.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.none(fields, types.int64, _width(cells)), emit


@intrinsic
def has(_: Any, cells: Any, cell: Any) -> Any:
    return _emit(
        types.boolean(_width(cells), types.int64),
        lambda b, cells, cell: b.trunc(b.lshr(cells, b.zext(cell, cells.type)), ir.IntType(1)),
    )


@intrinsic
def holds(_: Any, field: Any, cell: Any) -> Any:
    """`has(load(field), cell)`, reading only the half of a wide bitboard that has the cell."""

    def emit(builder: Any, cells: Any, cell: Any) -> Any:
        if isinstance(field, types.Record):
            words = builder.bitcast(cells, cell.type.as_pointer())
            cells = builder.load(builder.gep(words, [builder.lshr(cell, cell.type(6))]))
            cell = builder.and_(cell, cell.type(_WORD - 1))
        return builder.trunc(builder.lshr(cells, cell), ir.IntType(1))

    return _emit(types.boolean(field, types.int64), emit)


@intrinsic
def only(_: Any, like: Any, cell: Any) -> Any:
    """The bitboard of one cell, of the same width as `like`."""
    return _emit(_width(like)(_width(like), types.int64), _only)


@intrinsic
def including(_: Any, cells: Any, cell: Any) -> Any:
    return _emit(
        _width(cells)(_width(cells), types.int64),
        lambda b, cells, cell: b.or_(cells, _only(b, cells, cell)),
    )


@intrinsic
def no_cells(_: Any, like: Any) -> Any:
    """The empty bitboard of the same width as `like`."""
    return _emit(_width(like)(_width(like)), lambda b, cells: cells.type(0))


@intrinsic
def count(_: Any, cells: Any) -> Any:
    return _emit(types.int64(_width(cells)), lambda b, cells: _to_int(b, b.ctpop(cells)))


@intrinsic
def lowest_cell(_: Any, cells: Any) -> Any:
    """The first cell of a bitboard that is not empty."""
    return _emit(types.int64(_width(cells)), _lowest)


class _CellIterator(types.SimpleIteratorType):
    """Points at a word of cells that a loop has yet to visit, its first cell, and the next word."""

    def __init__(self, cells: Any) -> None:
        self.cells = cells
        super().__init__(f"each({cells})", types.int64)


register_model(_CellIterator)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _I64.as_pointer())
)


def _parts(builder: Any, iterator: Any) -> list[Any]:
    return [builder.gep(iterator, [_I64(part)]) for part in range(3)]


@lower_builtin("iternext", _CellIterator)
@iternext_impl(RefType.UNTRACKED)
def _next_cell(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    word, first, following = _parts(builder, args[0])
    if sig.args[0].cells == WIDE_CELLS:
        with builder.if_then(builder.not_(_is_any(builder, builder.load(word))), likely=False):
            builder.store(builder.load(following), word)
            builder.store(_I64(_WORD), first)
            builder.store(_I64(0), following)
    cells = builder.load(word)
    more = _is_any(builder, cells)
    result.set_valid(more)
    with builder.if_then(more):
        cell = builder.or_(builder.load(first), _lowest(builder, cells))
        builder.assume(builder.icmp_unsigned("<", cell, _I64(2 * _WORD)))
        result.yield_(cell)
        builder.store(builder.and_(cells, builder.sub(cells, _I64(1))), word)


@intrinsic
def each(_: Any, cells: Any) -> Any:
    """`for cell in each(cells)` visits the cells in ascending order."""

    def emit(builder: Any, cells: Any) -> Any:
        with builder.goto_entry_block():
            iterator = builder.alloca(_I64, 3)
        high = builder.lshr(builder.zext(cells, _I128), _I128(_WORD))
        values = _to_int(builder, cells), _I64(0), _to_int(builder, high)
        for value, part in zip(values, _parts(builder, iterator), strict=True):
            builder.store(value, part)
        return iterator

    return _emit(_CellIterator(_width(cells))(_width(cells)), emit)
