"""The planes of PASSAGE that show only the position, painted without working anything out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.geometry import BLACK, LOWER, SIZE, SPOTS, UPPER
from sackson_envs.games.passage.planes import FIXED_PLANES, fill_constants, paint_dice
from sackson_envs.games.passage.simd import paint_cell, paint_plane, transpose
from sackson_envs.jit.bitboards import unsigned
from sackson_envs.jit.byte_vectors import bytes_dtype, copy_bytes, fill, fill_from
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.scratch import scratch, struct_dtype

_WORKED_OUT = ("needed", "reachable", "best_group", "goals", "near_", "open_")
_PART = 16  # Bitboards are painted so many at a time. Only the triangle board has a second part.
_DISCS, _PEGS = 2, 2 + BLACK + 1  # Where they begin among the bitboards.
_BITBOARDS = struct_dtype(all=(np.int64, 2 * _PART))
_WORK = np.dtype(
    {
        "names": ["first", "second", "levels", "cell", "constants"],
        "formats": [
            *[(bytes_dtype(_PART), (SIZE,))] * 2,
            *((np.uint8, (n,)) for n in (16, 64, 16)),
        ],
        "offsets": [0, 128, 256, 320, 320],  # `cell` is the constants, and then zeros.
    }
)


def plane_names(names: tuple[str, ...], options: Mapping[str, Any]) -> tuple[str, ...]:
    """Pick the names of the raw planes from those of all planes."""
    left_out = [*_WORKED_OUT, "showing_" if options["variant"] == "skill" else "phase_dice"]
    digits = ("rounds_low", "rounds_middle", "rounds_high")
    left_out += digits[-(-options["max_rounds"].bit_length() // 8) :]
    return tuple(name for name in names if not name.startswith(tuple(left_out)))


def add_tables(board: Array, names: tuple[str, ...]) -> None:
    constants = [FIXED_PLANES.index(name) for name in names[: names.index("masters")]]
    board["raw_depth"], board["raw_constants"] = len(names), len(constants)
    board["raw_sources"][0, : len(constants)] = constants


@kernel
def _gather(
    board: Board, position: Position, observer: int, work: Struct, bitboards: Array
) -> None:
    """Put the constant planes' levels in `work.cell`, and the other planes in `bitboards`."""
    fill_constants(board, position, observer, 0, work.levels)
    fill(work.cell, 0)
    for index in range(board.raw_constants):
        work.cell[index] = work.levels[board.raw_sources[index]]
    fill(bitboards, 0)
    bitboards[0] = position.masters
    bitboards[1] = 1 << position.at if position.phase == rules.PLACE else 0
    for later in range(board.players):
        owner = observer + later - board.players * (observer + later >= board.players)
        bitboards[_PEGS + later] = position.pegs[unsigned(owner)]
    for colour in range(BLACK + 1):
        bitboards[_DISCS + colour] = position.discs[colour, UPPER]
        if board.triangles:
            bitboards[_PEGS + unsigned(board.players) + colour] = position.discs[colour, LOWER]


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    """Each store may spill into the next cell, which is painted after it. The last is a corner."""
    work, bitboards = scratch(_WORK), scratch(_BITBOARDS).all
    depth, constants = unsigned(board.raw_depth), unsigned(board.raw_constants)
    _gather(board, position, unsigned(observer), work, bitboards)
    transpose(work.first, bitboards)
    if board.triangles:
        transpose(work.second, bitboards[_PART:])
    for y in range(SIZE):
        for x in range(SIZE):
            if x + y < 2 * (SIZE - 1):
                at = unsigned(SIZE * y + x) * depth
                copy_bytes(planes, at, work.constants)
                paint_cell(planes, at + constants, work.first[y], x)
                if board.triangles:
                    paint_cell(planes, at + constants + _PART, work.second[y], x)
    fill_from(planes[(SPOTS - 1) * depth :], work.cell)
    if board.skill:
        paint_dice(board, position, unsigned(observer), depth, planes)


@kernel
def paint_first(board: Board, position: Position, observer: int, planes: Array) -> None:
    """With channels first. The dice, like the constants, are the same in all cells."""
    work, bitboards = scratch(_WORK), scratch(_BITBOARDS).all
    depth, constants = unsigned(board.raw_depth), unsigned(board.raw_constants)
    _gather(board, position, unsigned(observer), work, bitboards)
    paint_dice(board, position, unsigned(observer), depth, work.cell[:depth])
    for plane in range(depth):
        cells = bitboards[unsigned(plane - constants)] if plane >= constants else 0
        paint_plane(planes, unsigned(plane * SPOTS), cells, work.cell[plane])
