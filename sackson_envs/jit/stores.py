"""Stores bytes in users' arrays, as they are or as floats, a cache line at a time.

Planes that would not fit the CPU's cache are *streamed* past it. An ordinary store first reads the
memory that it replaces, which halves the bandwidth, and pushes the rules' tables out of the cache.
Streaming makes a default batch of hex THRUST 1.8 times as fast.
Other threads see streamed bytes after an atomic operation, as at the end of a task's block.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sackson_envs.base.types import Array, F
from sackson_envs.jit.byte_vectors import fill_from
from sackson_envs.jit.compiler import chosen_kernel, kernel
from sackson_envs.jit.instructions import BYTE, CACHE_LINE, Memory, address_of, hidden, instruction

ON = 255  # The byte that stands for 1.0 in a plane.
FLOAT_BYTES = 4
FEWEST_LEVELS = CACHE_LINE // FLOAT_BYTES  # Planes are converted a line at a time.


def _converter(items: int | None, streaming: bool) -> Any:
    """An instruction that converts so many levels from `start`, by default a cache line's worth."""

    def emit(builder: Any, planes: Memory, levels: Memory | None, start: Any) -> None:
        count = items or CACHE_LINE // planes.item_size
        value = ir.VectorType(BYTE, count)(None)
        if isinstance(levels, Memory):
            value = levels.read(value.type, start)
        if planes.item_type != BYTE:
            floats = ir.VectorType(ir.FloatType(), count)
            value = builder.fmul(builder.uitofp(value, floats), floats([1 / ON] * count))
        target = planes.at(start, value.type)
        if planes.item_type == BYTE and not streaming:
            # Or the loop would become `memcpy` or `memset`, which are slower at these sizes.
            target = hidden(builder, target)
        store = builder.store(value, target, align=CACHE_LINE if streaming else 1)
        if streaming:
            store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return instruction()(emit)


_convert_one = _converter(1, streaming=False)
_convert_line = _converter(None, streaming=False)
_stream_line = _converter(None, streaming=True)


@intrinsic
def as_bytes(_: Any, mask: Any) -> Any:
    return mask.copy(dtype=types.uint8)(mask), lambda context, builder, sig, args: args[0]


@kernel
def whole_lines(planes: Array, size: int) -> tuple[int, int, int]:
    """The start, stop and step of the whole cache lines in an array with items of that size."""
    start = min((-address_of(planes) & CACHE_LINE - 1) // size, len(planes))
    step = CACHE_LINE // size
    return start, start + (len(planes) - start & -step), step


@kernel
def convert(planes: Array, levels: Array | None, size: int) -> None:
    """`planes[:] = levels[: len(planes)]`, or zeros for `None`, with items of `size` bytes.

    The planes must fill a cache line at least.
    """
    start, stop, step = whole_lines(planes, size)
    _convert_line(planes, levels, 0)
    for line in range(start, stop, step):
        _convert_line(planes, levels, line)
    _convert_line(planes, levels, len(planes) - step)


def by_type(for_bytes: F, for_floats: F) -> F:
    """A kernel that is one of two, by the type of its first argument."""
    return chosen_kernel(
        lambda array, *_: for_floats if array.dtype == types.float32 else for_bytes
    )


def _stream_bytes(planes: Array, levels: Array) -> None:
    start, stop, step = whole_lines(planes, 1)
    fill_from(planes[:start], levels)
    for line in range(start, stop, step):
        _stream_line(planes, levels, line)
    fill_from(planes[stop:], levels[stop:])


def _stream_floats(planes: Array, levels: Array) -> None:
    start, stop, step = whole_lines(planes, FLOAT_BYTES)
    for index in range(start):
        _convert_one(planes, levels, index)
    for line in range(start, stop, step):
        _stream_line(planes, levels, line)
    for index in range(stop, len(planes)):
        _convert_one(planes, levels, index)


stream = by_type(_stream_bytes, _stream_floats)
