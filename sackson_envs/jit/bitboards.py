"""Bitboards: sets of cells, one bit each.

A board of up to 63 cells uses `int64`. A larger one uses a vector of two words, which NumPy lacks,
so structs hold it as `WIDE` and compiled code goes through `load` and `store`. The functions here,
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
from numba.extending import lower_builtin, models, register_model, type_callable

from sackson_envs.jit import instructions
from sackson_envs.jit.instructions import WORD, Memory, call_intrinsic, instruction, like_first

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
PAIR, _WHOLE = ir.VectorType(WORD, 2), ir.IntType(2 * WORD.width)
register_model(_WideType)(lambda manager, kind: models.PrimitiveModel(manager, kind, PAIR))


def _define(function: Any, arity: int, result: Any, emit: Callable[..., Any]) -> None:
    """Give a Python operator its meaning on wide bitboards."""

    def unary(a: Any) -> Any:
        return result if a == WIDE_CELLS else None

    def binary(a: Any, b: Any) -> Any:
        return result if a == b == WIDE_CELLS else None

    type_callable(function)(lambda context: unary if arity == 1 else binary)
    lower_builtin(function, *[WIDE_CELLS] * arity)(lambda c, builder, s, args: emit(builder, *args))


def _as_number(builder: Any, cells: Any) -> Any:
    """Turn the value of a bitboard of either width into one integer."""
    return builder.bitcast(cells, _WHOLE) if cells.type == PAIR else cells


def _is_any(builder: Any, cells: Any) -> Any:
    number = _as_number(builder, cells)
    return builder.icmp_unsigned("!=", number, number.type(0))


def _single(builder: Any, like: Any, cell: Any, condition: Any = cgutils.true_bit) -> Any:
    """The bitboard of one cell, or of none if the condition is false."""
    if like.type != PAIR:
        return builder.shl(builder.zext(condition, WORD), cell)
    # Looking it up is quicker than shifting across two words.
    if (table := builder.module.globals.get("single_cells")) is None:
        bits = [1 << k for k in range(WORD.width)]
        pairs = [(0, 0), *((bit, 0) for bit in bits), *((0, bit) for bit in bits)]
        singles = [PAIR(pair) for pair in pairs]
        contents = ir.ArrayType(PAIR, len(singles))(singles)
        table = cgutils.global_constant(builder, "single_cells", contents, "linkonce_odr")
    index = builder.and_(builder.add(cell, WORD(1)), builder.sext(condition, WORD))
    return builder.load(builder.gep(table, [WORD(0), index]))


_define(operator.and_, 2, WIDE_CELLS, ir.IRBuilder.and_)
_define(operator.iand, 2, WIDE_CELLS, ir.IRBuilder.and_)
_define(operator.or_, 2, WIDE_CELLS, ir.IRBuilder.or_)
_define(operator.ior, 2, WIDE_CELLS, ir.IRBuilder.or_)
_define(operator.invert, 1, WIDE_CELLS, ir.IRBuilder.not_)
_define(operator.not_, 1, types.boolean, lambda b, cells: b.not_(_is_any(b, cells)))
_define(bool, 1, types.boolean, _is_any)


def _held_in(field: Any) -> Any:
    return WIDE_CELLS if isinstance(field, types.Record) else types.int64


def _has(builder: Any, cells: Any, cell: Any) -> Any:
    return _is_any(builder, builder.and_(cells, _single(builder, cells, cell)))


@instruction(_held_in)
def load(builder: Any, field: Any) -> Any:
    """The bitboard in a field of a struct."""
    return field.read(PAIR) if isinstance(field, Memory) else field


@instruction()
def store(builder: Any, fields: Memory, index: Any, cells: Any) -> None:
    """`fields[index] = cells`."""
    fields.write(cells, index)


has = instruction(types.boolean)(_has)


@instruction(lambda fields, _: _held_in(fields.dtype))
def holder(builder: Any, fields: Memory, cell: Any) -> Any:
    """Among a struct's bitboards that share no cell, find the one that has `cell`."""
    if fields.item_type == WORD:
        found = fields.read(WORD)
        for k in range(1, fields.kind.nitems):
            cells = builder.load(fields.at(WORD(k), WORD))
            found = builder.select(_has(builder, cells, cell), cells, found)
            found.set_metadata("unpredictable", builder.module.add_metadata([]))
        return found
    # A choice between vectors would be a branch, so this works out where to read.
    halves, index = builder.gep(fields.start(WORD), [builder.lshr(cell, WORD(6))]), WORD(0)
    for k in range(1, fields.kind.nitems):
        half = builder.load(builder.gep(halves, [WORD(2 * k)]))
        bit = builder.and_(builder.lshr(half, builder.and_(cell, WORD(_WORD - 1))), WORD(1))
        index = builder.add(index, builder.mul(bit, WORD(k)))
    return builder.load(fields.at(index, PAIR), align=8)


@instruction(like_first)
def moved(builder: Any, cells: Any, start: Any, end: Any) -> Any:
    """The bitboard without `start`, and with `end` only if it had `start`."""
    first, last = _single(builder, cells, start), _single(builder, cells, end)
    kept = builder.and_(cells, builder.not_(builder.or_(first, last)))
    had = builder.icmp_unsigned("==", builder.and_(cells, first), first)
    carries = builder.sext(had, cells.type)
    if cells.type == PAIR:
        carries = builder.and_(carries, instructions.picked(builder, carries, (1, 0)))
    return builder.or_(kept, builder.and_(carries, last))


@instruction(like_first)
def only_if(builder: Any, like: Any, cell: Any, condition: Any) -> Any:
    """The bitboard of one cell or, without a branch, of none. It has the width of `like`."""
    return _single(builder, like, cell, condition)


@instruction(like_first)
def including(builder: Any, cells: Any, cell: Any) -> Any:
    return builder.or_(cells, _single(builder, cells, cell))


@instruction(like_first)
def no_cells(builder: Any, like: Any) -> Any:
    """The empty bitboard of the same width as `like`."""
    return like.type(None)


@instruction(types.int64)
def count(builder: Any, cells: Any) -> Any:
    return builder.trunc(builder.ctpop(_as_number(builder, cells)), WORD)


@instruction(types.int64)
def lowest_cell(builder: Any, cells: Any) -> Any:
    """The first cell of a narrow bitboard, or 64 if it has none."""
    return builder.cttz(cells, cgutils.false_bit)


@instruction(like_first)
def rotated(builder: Any, cells: Any, amount: Any) -> Any:
    """Each cell's number goes up by an amount, which may be negative."""
    number = _as_number(builder, cells)
    arguments = number, number, builder.sext(amount, number.type)
    turned = call_intrinsic(builder, f"llvm.fshl.{number.type}", number.type, *arguments)
    return builder.bitcast(turned, cells.type)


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
        with builder.if_then(builder.not_(_is_any(builder, builder.load(word))), likely=False):
            builder.store(builder.load(following), word)
            builder.store(WORD(_WORD), first)
            builder.store(WORD(0), following)
    cells = builder.load(word)
    more = _is_any(builder, cells)
    result.set_valid(more)
    with builder.if_then(more):
        cell = builder.or_(builder.load(first), builder.cttz(cells, cgutils.false_bit))
        builder.assume(builder.icmp_unsigned("<", cell, WORD(2 * _WORD)))
        result.yield_(cell)
        builder.store(builder.and_(cells, builder.sub(cells, WORD(1))), word)


@instruction(_CellIterator)
def each(builder: Any, cells: Any) -> Any:
    """`for cell in each(cells)` visits the cells in ascending order."""
    with builder.goto_entry_block():
        iterator = builder.alloca(WORD, 3)
    low, high = cells, WORD(0)
    if cells.type == PAIR:
        low, high = (builder.extract_element(cells, WORD(half)) for half in range(2))
    for value, part in zip((low, WORD(0), high), _parts(builder, iterator), strict=True):
        builder.store(value, part)
    return iterator
