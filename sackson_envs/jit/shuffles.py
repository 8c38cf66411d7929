"""Rearranges an array of bytes a vector register at a time, by a plan that Python makes once.

A *run* is bytes that follow each other in the target and lie within one register of the source.
Runs can make any order, but have only a byte or two each in a transposition, which *tiles* make.
Both read up to a register past the end of the source.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from sackson_envs.base.types import Array
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.instructions import BYTE, WORD, Memory, instruction, picked
from sackson_envs.jit.scratch import struct_dtype

REGISTER = ir.VectorType(BYTE, 16)
_WIDTH = REGISTER.count
TILE_ROWS = 2 * _WIDTH  # AVX2 transposes two squares at once.

_AT_ONCE = 8  # Loading so many runs before storing any is 1.7 times as fast as one by one.
_RUNS = struct_dtype(
    orders=("u1", (_AT_ONCE, _WIDTH)), sources=("i2", _AT_ONCE), targets=("i2", _AT_ONCE)
)
# Each column of a tile has its own place in the target, which is negative if it is left out.
_TILE = struct_dtype(targets=(np.int16, _WIDTH), source=np.uint16)


def plan_runs(sources: Array) -> tuple[Array, Array]:
    """For Python: plan how `copy_runs` makes `source[sources]`."""
    starts, low, high = [0], int(sources[0]), int(sources[0])
    for index, place in enumerate(sources.tolist()):
        low, high = min(low, place), max(high, place)
        if max(high - low, index - starts[-1]) >= _WIDTH:
            starts.append(index)
            low = high = place
    whole = sum(start + _WIDTH <= len(sources) for start in starts)
    runs = np.zeros(-(-whole // _AT_ONCE), _RUNS)
    numbers = np.arange(len(runs) * _AT_ONCE).reshape(-1, _AT_ONCE).clip(max=whole - 1)
    targets, lowest = np.array(starts)[numbers], np.minimum.reduceat(sources, starts)[numbers]
    orders = (sources[targets[..., None] + np.arange(_WIDTH)] - lowest[..., None]) % _WIDTH
    runs["targets"], runs["sources"], runs["orders"] = targets, lowest, orders
    return runs, sources[[*starts, len(sources)][whole] :].astype(np.uint16)


def plan_tiles(rows: int, width: int, columns: list[int]) -> Array:
    """For Python: plan how `transpose_tiles` makes `source[:, columns].T`.

    The source has at least `TILE_ROWS` rows. The column with the number `width` is not written.
    """
    targets = np.full(width + _WIDTH, -rows)
    targets[columns] = rows * np.arange(len(columns))
    targets[width] = -rows
    tiles = [
        (part + row, row * width + first)
        for row in (*range(0, rows - TILE_ROWS, TILE_ROWS), rows - TILE_ROWS)
        for first in range(0, width, _WIDTH)
        if (part := targets[first : first + _WIDTH]).max() >= 0
    ]
    return np.array(tiles, _TILE)


def riffled(builder: Any, parts: list[Any], times: int) -> list[Any]:
    """Interleave the bytes of the first half of some registers with those of the second half.

    CPUs have an instruction for that, and none for a transposition, which is a few of these. In a
    wider vector, each 16 bytes are a register of their own.
    """
    size, half = parts[0].type.count, len(parts) // 2
    low = [k - k % _WIDTH + k % _WIDTH // 2 + k % 2 * size for k in range(size)]
    orders = low, [place + _WIDTH // 2 for place in low]
    for _ in range(times):
        pairs = zip(parts[:half], parts[half:], strict=True)
        parts = [picked(builder, a, order, b) for a, b in pairs for order in orders]
    return parts


def _item(builder: Any, table: Memory, index: int) -> Any:
    return builder.sext(builder.load(table.at(WORD(index), table.item_type)), WORD)


@instruction()
def _copy_some(
    builder: Any, target: Memory, targets: Memory, source: Memory, sources: Memory, orders: Memory
) -> None:
    """LLVM makes one shuffle of each run, where the CPU has such an instruction."""
    stores = []
    for run in range(_AT_ONCE):
        held = source.read(REGISTER, _item(builder, sources, run))
        order = builder.load(builder.gep(orders.start(REGISTER), [WORD(run)]), align=1)
        result = REGISTER(None)
        for index in map(WORD, range(_WIDTH)):
            level = builder.extract_element(held, builder.extract_element(order, index))
            result = builder.insert_element(result, level, index)
        stores.append((result, _item(builder, targets, run)))
    for store in stores:
        target.write(*store)


@kernel
def copy_runs(target: Array, source: Array, runs: Array, last: Array) -> None:
    """Each run spills into what follows it, so the `last` few bytes are copied one by one."""
    for some in runs:
        _copy_some(target, some.targets, source, some.sources, some.orders)
    for index, place in enumerate(last):
        target[unsigned(len(target) - len(last) + index)] = source[place]


@instruction()
def _transpose_tile(
    builder: Any, target: Memory, places: Memory, source: Memory, start: Any, width: Any
) -> None:
    starts = [builder.add(start, builder.mul(width, WORD(row))) for row in range(TILE_ROWS)]
    rows = [source.read(REGISTER, start) for start in starts]
    parts = [picked(builder, rows[k], range(TILE_ROWS), rows[k + _WIDTH]) for k in range(_WIDTH)]
    for index, column in enumerate(riffled(builder, parts, _WIDTH.bit_length() - 1)):
        place = _item(builder, places, index)
        with builder.if_then(builder.icmp_signed(">=", place, WORD(0))):
            target.write(column, place)


@kernel
def transpose_tiles(target: Array, source: Array, width: int, tiles: Array) -> None:
    for tile in tiles:
        _transpose_tile(target, tile.targets, source, tile.source, width)
