"""Bitboards: sets of cells, one bit each.

A board of up to 63 cells uses `int64`. A larger one uses a vector of two words, which NumPy lacks,
so records hold it as `WIDE` and compiled code goes through `load` and `store`. The functions here,
and `&`, `|`, `~` and `if`, work on both widths and compile to a few instructions.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model

from sackson_envs.core.vectors import WORD, picked, vector_at
from sackson_envs.core.wide import PAIR, WIDE_CELLS, as_number, is_any, single, words_of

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


def _width(cells: Any) -> Any:
    return WIDE_CELLS if cells == WIDE_CELLS else types.int64


def _emit(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda context, builder, sig, args: emit(builder, *args)


def _has(builder: Any, cells: Any, cell: Any) -> Any:
    return is_any(builder, builder.and_(cells, single(builder, cells, cell)))


def _lowest(builder: Any, word: Any) -> Any:
    return builder.cttz(word, cgutils.false_bit)


@intrinsic
def natural(_: Any, number: Any) -> Any:
    """A number that is never negative. Indexing with it needs no test for counting from the end."""

    def emit(builder: Any, value: Any) -> Any:
        if value.type.width < _WORD:
            return builder.zext(value, WORD)
        builder.assume(builder.icmp_signed(">=", value, value.type(0)))
        return value

    return _emit(types.int64(number), emit)


@intrinsic
def load(_: Any, field: Any) -> Any:
    """The bitboard in a field of a record."""
    if not isinstance(field, types.Record):
        return _emit(types.int64(types.int64), lambda b, cells: cells)
    return _emit(WIDE_CELLS(field), lambda b, at: b.load(vector_at(b, at, PAIR), align=8))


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
    return _emit(types.boolean(_width(cells), types.int64), _has)


def _narrow_holder(builder: Any, words: Any, boards: int, cell: Any) -> Any:
    found = builder.load(words)
    for k in range(1, boards):
        cells = builder.load(builder.gep(words, [WORD(k)]))
        found = builder.select(_has(builder, cells, cell), cells, found)
        found.set_metadata("unpredictable", builder.module.add_metadata([]))
    return found


def _wide_holder(builder: Any, words: Any, boards: int, cell: Any) -> Any:
    """A choice between vectors would be a branch, so this works out where to read."""
    halves, index = builder.gep(words, [builder.lshr(cell, WORD(6))]), WORD(0)
    for k in range(1, boards):
        half = builder.load(builder.gep(halves, [WORD(2 * k)]))
        bit = builder.and_(builder.lshr(half, builder.and_(cell, WORD(_WORD - 1))), WORD(1))
        index = builder.add(index, builder.mul(bit, WORD(k)))
    return builder.load(builder.gep(vector_at(builder, words, PAIR), [index]), align=8)


@intrinsic
def holder(_: Any, fields: Any, cell: Any) -> Any:
    """Of some bitboards in a record that share no cell, the one that has this one."""
    is_wide = isinstance(fields.dtype, types.Record)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        words = vector_at(builder, context.make_array(fields)(context, builder, args[0]).data, WORD)
        return (_wide_holder if is_wide else _narrow_holder)(builder, words, fields.nitems, args[1])

    return (WIDE_CELLS if is_wide else types.int64)(fields, types.int64), emit


@intrinsic
def moved(_: Any, cells: Any, start: Any, end: Any) -> Any:
    """The bitboard without `start`, and with `end` only if it had `start`."""

    def emit(builder: Any, cells: Any, start: Any, end: Any) -> Any:
        first, last = single(builder, cells, start), single(builder, cells, end)
        kept = builder.and_(cells, builder.not_(builder.or_(first, last)))
        had = builder.icmp_unsigned("==", builder.and_(cells, first), first)
        carries = builder.sext(had, cells.type)
        if cells.type == PAIR:
            carries = builder.and_(carries, picked(builder, carries, (1, 0)))
        return builder.or_(kept, builder.and_(carries, last))

    return _emit(_width(cells)(_width(cells), types.int64, types.int64), emit)


@intrinsic
def only_if(_: Any, like: Any, cell: Any, condition: Any) -> Any:
    """The bitboard of one cell or, without a branch, of none. It has the width of `like`."""
    return _emit(_width(like)(_width(like), types.int64, types.boolean), single)


@intrinsic
def including(_: Any, cells: Any, cell: Any) -> Any:
    return _emit(
        _width(cells)(_width(cells), types.int64),
        lambda b, cells, cell: b.or_(cells, single(b, cells, cell)),
    )


@intrinsic
def no_cells(_: Any, like: Any) -> Any:
    """The empty bitboard of the same width as `like`."""
    return _emit(_width(like)(_width(like)), lambda b, cells: cells.type(None))


@intrinsic
def count(_: Any, cells: Any) -> Any:
    return _emit(
        types.int64(_width(cells)), lambda b, cells: b.trunc(b.ctpop(as_number(b, cells)), WORD)
    )


@intrinsic
def lowest_cell(_: Any, cells: Any) -> Any:
    """The first cell of a narrow bitboard, or 64 if it has none."""
    return _emit(types.int64(types.int64), _lowest)


@intrinsic
def rotated(_: Any, cells: Any, amount: Any) -> Any:
    """Each cell's number goes up by an amount, which may be negative."""

    def emit(builder: Any, cells: Any, amount: Any) -> Any:
        number = as_number(builder, cells)
        kind = ir.FunctionType(number.type, [number.type] * 3)
        rotate = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fshl.{number.type}")
        turned = builder.call(rotate, [number, number, builder.sext(amount, number.type)])
        return builder.bitcast(turned, cells.type)

    return _emit(_width(cells)(_width(cells), types.int64), emit)


class _CellIterator(types.SimpleIteratorType):
    """Points at a word of cells that a loop has yet to visit, its first cell, and the next word."""

    def __init__(self, cells: Any) -> None:
        self.cells = cells
        super().__init__(f"each({cells})", types.int64)


register_model(_CellIterator)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, WORD.as_pointer())
)


def _parts(builder: Any, iterator: Any) -> list[Any]:
    return [builder.gep(iterator, [WORD(part)]) for part in range(3)]


@lower_builtin("iternext", _CellIterator)
@iternext_impl(RefType.UNTRACKED)
def _next_cell(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    word, first, following = _parts(builder, args[0])
    if sig.args[0].cells == WIDE_CELLS:
        with builder.if_then(builder.not_(is_any(builder, builder.load(word))), likely=False):
            builder.store(builder.load(following), word)
            builder.store(WORD(_WORD), first)
            builder.store(WORD(0), following)
    cells = builder.load(word)
    more = is_any(builder, cells)
    result.set_valid(more)
    with builder.if_then(more):
        cell = builder.or_(builder.load(first), _lowest(builder, cells))
        builder.assume(builder.icmp_unsigned("<", cell, WORD(2 * _WORD)))
        result.yield_(cell)
        builder.store(builder.and_(cells, builder.sub(cells, WORD(1))), word)


@intrinsic
def each(_: Any, cells: Any) -> Any:
    """`for cell in each(cells)` visits the cells in ascending order."""

    def emit(builder: Any, cells: Any) -> Any:
        with builder.goto_entry_block():
            iterator = builder.alloca(WORD, 3)
        low, high, *_ = *words_of(builder, cells), WORD(0)
        values = low, WORD(0), high
        for value, part in zip(values, _parts(builder, iterator), strict=True):
            builder.store(value, part)
        return iterator

    return _emit(_CellIterator(_width(cells))(_width(cells)), emit)
