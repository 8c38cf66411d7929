"""A few bitboards side by side in one vector register, each in a lane of its own.

`&`, `|`, `~`, and on narrow bitboards `<<` and `>>`, act on each lane. A plain bitboard or number
on the right stands for a copy in every lane. So a rule that is written for one bitboard also runs
on several at once.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sackson_envs.jit.bitboards import NARROW, WIDE_CELLS
from sackson_envs.jit.instructions import WORD, Memory, instruction, picked, repeated

BitboardVector: TypeAlias = Any


def vector_dtype(count: int, bitboard: np.dtype[Any] = NARROW) -> np.dtype[Any]:
    """The struct that holds `count` bitboards. Wide ones have all low words first."""
    halves = ("words",) if bitboard == NARROW else ("words", "high_words")
    return np.dtype([(half, np.uint64, (count,)) for half in halves], align=True)


def packed_vectors(flags: Any, bitboard: np.dtype[Any] = NARROW) -> Any:
    """For Python: such structs, from booleans whose last two axes are the lane and the cell."""
    *shape, count, cells = flags.shape
    padded = np.zeros((*shape, count, 8 * bitboard.itemsize), np.bool_)
    padded[..., :cells] = flags
    words = np.packbits(padded, axis=-1, bitorder="little").view("<u8").swapaxes(-1, -2)
    flat = np.ascontiguousarray(words).reshape(*shape, -1)
    return flat.view(vector_dtype(count, bitboard))[..., 0]


class _VectorType(types.Type):
    def __init__(self, count: int, halves: int) -> None:
        self.count, self.halves = count, halves
        self.vector = ir.VectorType(WORD, count * halves)
        super().__init__(f"BitboardVector({count}, {halves})")


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _in_every_lane(builder: Any, kind: _VectorType, value: Any) -> Any:
    if value.type == kind.vector:
        return value
    if kind.halves == 1:
        return repeated(builder, value, kind.count)
    return picked(builder, value, [0] * kind.count + [1] * kind.count)


def _define(function: Any, instruction: Any, wide: bool) -> None:
    def typer(a: Any, b: Any) -> Any:
        if not isinstance(a, _VectorType) or (a.halves > 1 and not wide):
            return None
        return a if types.unliteral(b) in (a, WIDE_CELLS if a.halves > 1 else types.int64) else None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return instruction(builder, args[0], _in_every_lane(builder, sig.args[0], args[1]))

    type_callable(function)(lambda context: typer)
    for right in (_VectorType, types.Integer, WIDE_CELLS):
        lower_builtin(function, _VectorType, right)(emit)


_define(operator.and_, ir.IRBuilder.and_, wide=True)
_define(operator.or_, ir.IRBuilder.or_, wide=True)
_define(operator.lshift, ir.IRBuilder.shl, wide=False)
_define(operator.rshift, ir.IRBuilder.lshr, wide=False)
type_callable(operator.invert)(lambda context: lambda a: a if isinstance(a, _VectorType) else None)
lower_builtin(operator.invert, _VectorType)(lambda c, builder, s, args: builder.not_(args[0]))


def _held_in(struct: Any) -> _VectorType:
    return _VectorType(struct.typeof("words").shape[0], len(struct.fields))


@instruction(_held_in)
def load_vector(builder: Any, struct: Memory) -> Any:
    return struct.read(_held_in(struct.kind).vector)


@instruction()
def store_vector(builder: Any, struct: Memory, lanes: Any) -> None:
    struct.write(lanes)


def _are_empty(builder: Any, kind: _VectorType, lanes: Any) -> Any:
    words = picked(builder, lanes, range(kind.count))
    if kind.halves > 1:
        words = builder.or_(words, picked(builder, lanes, range(kind.count, 2 * kind.count)))
    return builder.icmp_unsigned("==", words, ir.Constant(words.type, None))


@intrinsic
def empty_lanes(_: Any, lanes: Any) -> Any:
    """A bit for each lane that has no cell."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        bits = builder.bitcast(_are_empty(builder, lanes, args[0]), ir.IntType(lanes.count))
        return builder.zext(bits, WORD)

    return types.int64(lanes), emit


@intrinsic
def where_empty(_: Any, lanes: Any) -> Any:
    """All cells in each lane that has none, and none in the others."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        words = builder.sext(_are_empty(builder, lanes, args[0]), ir.VectorType(WORD, lanes.count))
        return picked(builder, words, [*range(lanes.count)] * lanes.halves)

    return lanes(lanes), emit


@intrinsic
def union(_: Any, lanes: Any) -> Any:
    """The bitboard of the cells that are in any lane."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        cells = ir.Constant(ir.VectorType(WORD, lanes.halves), None)
        for lane in range(lanes.count):
            words = picked(builder, args[0], range(lane, lanes.vector.count, lanes.count))
            cells = builder.or_(cells, words)
        return cells if lanes.halves > 1 else builder.bitcast(cells, WORD)

    return (WIDE_CELLS if lanes.halves > 1 else types.int64)(lanes), emit
