"""Structs for compiled code. One on the stack lives until the function that made it returns."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sackson_envs.jit.instructions import BYTE, CACHE_LINE, WORD, Memory, instruction, like_first


def struct_dtype(**fields: Any) -> np.dtype[Any]:
    """Lay out a struct as C does. A field is a type or, for an array, `(type, shape)`."""
    return np.dtype(list(fields.items()), align=True)


def _allocate(builder: Any, size: int) -> Any:
    with builder.goto_entry_block():
        memory = builder.alloca(ir.ArrayType(BYTE, size))
    memory.align = CACHE_LINE
    return memory


@intrinsic
def scratch(_: Any, dtype: Any) -> Any:
    """A struct of a NumPy dtype, with undefined contents."""
    return dtype.dtype(dtype), lambda context, builder, *_: _allocate(builder, dtype.dtype.size)


@instruction(like_first)
def copy_of(builder: Any, struct: Memory) -> Any:
    memory = _allocate(builder, struct.size)
    cgutils.raw_memcpy(builder, memory, struct.start(), WORD(struct.size), 1)
    return memory


@instruction()
def overwrite(builder: Any, target: Memory, source: Memory) -> None:
    """Make one struct equal to another of its type."""
    assert target.kind == source.kind
    cgutils.raw_memcpy(builder, target.start(), source.start(), WORD(target.size), 1)


@instruction()
def fill(builder: Any, target: Memory, level: Any) -> None:
    """Set every byte of a struct or a contiguous array."""
    if isinstance(target.kind, types.Record):
        size = WORD(target.size)
    else:
        assert target.kind.layout == "C"
        size = builder.mul(target.array.nitems, WORD(target.item_size))
    cgutils.memset(builder, target.start(), size, builder.trunc(level, BYTE))
