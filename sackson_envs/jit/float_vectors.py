"""Arithmetic on blocks of floats that fill a few vector registers, for the networks."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from sackson_envs.jit.instructions import Memory, call_intrinsic, instruction, picked, repeated

LANES = 64
BLOCK = np.dtype([("lanes", np.float32, (LANES,))])
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


@instruction()
def add_block(builder: Any, sums: Memory, block: Memory) -> None:
    sums.write(builder.fadd(sums.read(_FLOATS), block.read(_FLOATS)))


@instruction()
def add_scaled(builder: Any, sums: Memory, block: Memory, factor: Any) -> None:
    """`sums += factor * block`, for a float32 factor."""
    addends = repeated(builder, factor, LANES), block.read(_FLOATS), sums.read(_FLOATS)
    sums.write(call_intrinsic(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, *addends))


@instruction()
def rectify(builder: Any, sums: Memory) -> None:
    values, zeros = sums.read(_FLOATS), _FLOATS(None)
    sums.write(builder.select(builder.fcmp_ordered(">", values, zeros), values, zeros))


@instruction(types.int64)
def positive_lanes(builder: Any, block: Memory) -> Any:
    """As the bits of a word."""
    flags = builder.fcmp_ordered(">", block.read(_FLOATS), _FLOATS(None))
    return builder.bitcast(flags, ir.IntType(LANES))


@instruction(types.float32)
def dot(builder: Any, a: Memory, b: Memory) -> Any:
    addends = builder.fmul(a.read(_FLOATS), b.read(_FLOATS))
    while (half := addends.type.count // 2) > 0:
        halves = (picked(builder, addends, range(first, first + half)) for first in (0, half))
        addends = builder.fadd(*halves)
    return builder.bitcast(addends, ir.FloatType())
