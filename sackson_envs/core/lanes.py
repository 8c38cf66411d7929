"""Four 64-bit bitboards in one vector register.

`&`, `|`, `^`, `<<` and `>>` act on each lane, and a plain integer on the right stands for four
copies of itself. So a rule that is written for one bitboard also runs on four at once.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sackson_envs.core.layers import repeated, span

LANES = 4
_VECTOR = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(function: Any, instruction: Any) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _lanes if a == _lanes and types.unliteral(b) in (_lanes, types.int64) else None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        a, b = args
        return instruction(builder, a, b if b.type == _VECTOR else repeated(builder, b, LANES))

    type_callable(function)(lambda context: typer)
    lower_builtin(function, _lanes, _lanes)(emit)
    lower_builtin(function, _lanes, types.Integer)(emit)


_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)


@intrinsic
def load_lanes(_: Any, words: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.load(span(context, builder, words, args[0], _VECTOR), align=8)

    return _lanes(words), emit


@intrinsic
def store_lanes(_: Any, words: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        builder.store(args[1], span(context, builder, words, args[0], _VECTOR), align=8)
        return context.get_dummy_value()

    return types.none(words, _lanes), emit


@intrinsic
def where_any(_: Any, lanes: Any) -> Any:
    """All cells in each lane that has any, and none in the others."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        empty = ir.Constant(_VECTOR, None)
        return builder.sext(builder.icmp_unsigned("!=", args[0], empty), _VECTOR)

    return _lanes(_lanes), emit
