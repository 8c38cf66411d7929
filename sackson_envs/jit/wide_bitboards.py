"""The compiled type of a bitboard of two words, and the instructions behind `bitboards`.

The functions here take the value of a bitboard of either width.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from sackson_envs.jit.instructions import WORD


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


def as_number(builder: Any, cells: Any) -> Any:
    return builder.bitcast(cells, _WHOLE) if cells.type == PAIR else cells


def words_of(builder: Any, cells: Any) -> list[Any]:
    if cells.type != PAIR:
        return [cells]
    return [builder.extract_element(cells, WORD(half)) for half in range(2)]


def is_any(builder: Any, cells: Any) -> Any:
    number = as_number(builder, cells)
    return builder.icmp_unsigned("!=", number, number.type(0))


def single(builder: Any, like: Any, cell: Any, condition: Any = cgutils.true_bit) -> Any:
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
_define(operator.not_, 1, types.boolean, lambda b, cells: b.not_(is_any(b, cells)))
_define(bool, 1, types.boolean, is_any)
