"""Writes a player's planes and mask into the arrays that users get.

Planes that would not fit the CPU's cache are *streamed* past it. An ordinary store first reads the
memory that it replaces, which halves the bandwidth, and pushes the rules' tables out of the cache.
Other threads see streamed bytes after an atomic operation, as at the end of a crew's block.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sackson_envs.core import hooks
from sackson_envs.core.compiler import Array, Board, F, Position, chosen_kernel, kernel
from sackson_envs.core.layers import bytes_dtype, fill, fill_from
from sackson_envs.core.position import MAX_PLANE_BYTES, ON, legal_action
from sackson_envs.core.scratch import scratch
from sackson_envs.core.vectors import BYTE, CACHE_LINE, WORD, hidden, repeated, span

CANVAS = bytes_dtype(MAX_PLANE_BYTES)

_FLOAT_BYTES = 4
_LINES_PER_PART = 2
FEWEST_LEVELS = CACHE_LINE // _FLOAT_BYTES  # Planes are converted a line at a time.


def _converter(items: int | None, streaming: bool) -> Any:
    """An intrinsic that converts so many levels from `start`, by default a cache line's worth."""

    def typer(_: Any, planes: Any, levels: Any, start: Any) -> Any:
        count = items or CACHE_LINE * 8 // planes.dtype.bitwidth

        def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            source = span(context, builder, levels, args[1], args[2], ir.VectorType(BYTE, count))
            if planes.dtype == types.uint8:
                # Or the loop would become a call of `memcpy`, which is slower at these sizes.
                source = hidden(builder, source)
            value = builder.load(source, align=1)
            if planes.dtype == types.float32:
                floats = builder.uitofp(value, ir.VectorType(ir.FloatType(), count))
                value = builder.fmul(floats, repeated(builder, ir.FloatType()(1 / ON), count))
            target = span(context, builder, planes, args[0], args[2], value.type)
            store = builder.store(value, target, align=CACHE_LINE if streaming else 1)
            if streaming:
                store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))
            return context.get_dummy_value()

        return types.none(planes, levels, types.int64), emit

    return intrinsic(typer)


_convert_one = _converter(1, streaming=False)
_convert_line = _converter(None, streaming=False)
_stream_line = _converter(None, streaming=True)


@intrinsic
def _address(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, WORD)

    return types.int64(array), emit


@intrinsic
def _as_bytes(_: Any, mask: Any) -> Any:
    return mask.copy(dtype=types.uint8)(mask), lambda context, builder, sig, args: args[0]


@intrinsic
def _fetch(_: Any, array: Any, index: Any) -> Any:
    """Have the CPU get an item's cache line ready for writing, without waiting for it.

    A row shares its last line with the next row, so that line cannot be streamed, and waiting for
    it would hold up all that are. An index out of bounds does no harm.
    """

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        item = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        address, number = builder.bitcast(item, BYTE.as_pointer()), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        prefetch = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(prefetch, [address, number(1), number(3), number(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


@kernel
def whole_lines(planes: Array, size: int) -> tuple[int, int, int]:
    """The start, stop and step of the whole cache lines in an array with items of that size."""
    start = min((-_address(planes) & CACHE_LINE - 1) // size, len(planes))
    step = CACHE_LINE // size
    return start, start + (len(planes) - start & -step), step


@kernel
def _convert(planes: Array, levels: Array, size: int) -> None:
    start, stop, step = whole_lines(planes, size)
    _convert_line(planes, levels, 0)
    for line in range(start, stop, step):
        _convert_line(planes, levels, line)
    _convert_line(planes, levels, len(planes) - step)


@kernel
def copy_planes(planes: Array, source: Array) -> None:
    """`planes[:] = source[: len(planes)]`, for bytes that fill a cache line at least."""
    _convert(planes, source, 1)


@kernel
def fetch_ahead(planes: Array, part: int) -> None:
    """Fetch a part of what follows the planes, which in a batch is the next game's.

    Called for part 0, 1, 2 … between other work, it spares that game the wait for its memory.
    """
    for line in range(_LINES_PER_PART):
        _fetch(planes, len(planes) + (part * _LINES_PER_PART + line) * CACHE_LINE)


def _by_type(for_bytes: F, for_floats: F) -> F:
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
    start, stop, step = whole_lines(planes, _FLOAT_BYTES)
    for index in range(start):
        _convert_one(planes, levels, index)
    for line in range(start, stop, step):
        _stream_line(planes, levels, line)
    for index in range(stop, len(planes)):
        _convert_one(planes, levels, index)


stream = _by_type(_stream_bytes, _stream_floats)


def _write_bytes(
    planes: Array, board: Board, position: Position, player: int, streaming: bool
) -> None:
    levels = scratch(CANVAS).bytes[: len(planes)] if streaming else planes
    _fetch(planes, len(planes) - 1)
    hooks.paint(board, position, player, levels)
    if streaming:
        stream(planes, levels)


def _write_floats(
    planes: Array, board: Board, position: Position, player: int, streaming: bool
) -> None:
    levels = scratch(CANVAS).bytes[: len(planes)]
    _fetch(planes, len(planes) - 1)
    hooks.paint(board, position, player, levels)
    if streaming:
        stream(planes, levels)
    else:
        _convert(planes, levels, _FLOAT_BYTES)


write_planes = _by_type(_write_bytes, _write_floats)
"""A player's planes, flat: bytes as the game paints them, or the same divided by 255."""


@kernel
def write_mask(mask: Array, position: Position, player: int, streaming: bool) -> None:
    flags = scratch(CANVAS).bytes[: len(mask)] if streaming else _as_bytes(mask)
    fill(flags, 0)
    if player == position.player:
        for index in range(position.choices):
            flags[legal_action(position, index)] = 1
    if streaming:
        _fetch(mask, 2 * len(mask) - 1)  # The end of the next game's.
        stream(_as_bytes(mask), flags)
