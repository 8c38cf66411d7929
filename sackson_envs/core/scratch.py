"""Records on the stack, for compiled code. One lives until the function that made it returns."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sackson_envs.core.vectors import CACHE_LINE


def _allocate(context: Any, builder: Any, record: Any) -> Any:
    with builder.goto_entry_block():
        memory = builder.alloca(context.get_data_type(record))
    memory.align = CACHE_LINE
    return memory


def _copy(builder: Any, target: Any, source: Any, record: Any) -> None:
    cgutils.raw_memcpy(builder, target, source, ir.IntType(64)(record.size), 1)


@intrinsic
def scratch(_: Any, dtype: Any) -> Any:
    """A record of a NumPy dtype, with undefined contents."""
    return dtype.dtype(dtype), lambda c, builder, s, args: _allocate(c, builder, dtype.dtype)


@intrinsic
def copy_of(_: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        memory = _allocate(context, builder, record)
        _copy(builder, memory, args[0], record)
        return memory

    return record(record), emit


@intrinsic
def overwrite(_: Any, target: Any, source: Any) -> Any:
    """Make one record equal to another of its type."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        _copy(builder, args[0], args[1], target)
        return context.get_dummy_value()

    return types.none(target, target), emit
