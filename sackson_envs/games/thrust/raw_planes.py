"""The planes of THRUST that show only the position, painted without working anything out."""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position
from sackson_envs.engine.position import PLAYING, mover
from sackson_envs.games.thrust import planes as all_planes
from sackson_envs.games.thrust.geometry import COLOURS, Field
from sackson_envs.games.thrust.planes import OWN, PER_OWNER, encode
from sackson_envs.games.thrust.rules import CHAIN, SWITCH, occupied
from sackson_envs.jit.bitboards import each, unsigned
from sackson_envs.jit.byte_vectors import copy_bytes
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.scratch import copy_of
from sackson_envs.jit.stores import ON, clear

_WORKED_OUT = ("range", "worth", "lead", "gain_left", "gain_right", "attacked")
_SEATS = len(COLOURS)
_PICKED, _CHAINING, _, _BANK_LOW, _BANK_HIGH = range(5)  # After colours and `seats`.
_WORD = 8  # With channels last, a piece's planes are written as two words, which overlap.


def plane_names(field: Field, players: int) -> tuple[str, ...]:
    """Name the raw planes. `seats` is one only if the players sit unevenly around the board."""
    left_out = _WORKED_OUT if len(field.views) % players else (*_WORKED_OUT, "seats")
    return tuple(name for name in all_planes.plane_names(field, players) if name not in left_out)


def add_tables(board: Array, field: Field, players: int) -> None:
    views = board["views"][0]
    views["seat_spots"] = views["seat_at"] // len(all_planes.plane_names(field, players))
    names = plane_names(field, players)
    board["raw_depth"], board["raw_seats"] = len(names), "seats" in names
    views["raw_at"] = views["spot"] * len(names)
    for view in views[:players]:
        marks = np.zeros(view["raw_marks"].shape, int)
        for owner, colour in np.ndindex(players + 1, len(COLOURS)):
            code, army = PER_OWNER * owner + colour, int(view["owner_planes"][owner]) - OWN
            marks[:, code] = colour, names.index("own") + army, colour
            marks[owner, code, 2] = names.index("to_move") if owner else colour
        levels = ON * (marks[..., None] == np.arange(len(names))).any(axis=2)
        view["raw_levels"]["bytes"] = np.stack([levels[..., :_WORD], levels[..., -_WORD:]], axis=2)
        view["raw_marks"] = marks * field.spots


@kernel
def _paint(board: Board, position: Position, observer: int, planes: Array, first: Any) -> None:
    """`first` is `None` for channels last."""
    view, codes = board.views[unsigned(observer)], copy_of(board.codes)
    per_spot, per_plane = (unsigned(board.raw_depth), 1) if first is None else (1, len(view.cell))
    encode(position, codes)
    clear(planes)
    moving = unsigned((1 + mover(position)) * (position.status == PLAYING))
    levels, marks = view.raw_levels[moving], view.raw_marks[moving]
    for cell in each(occupied(position)):
        at, code = unsigned(view.raw_at[cell]), unsigned(codes.bytes[cell])
        if first is None:
            copy_bytes(planes, at, levels[code, 0])
            copy_bytes(planes, at + per_spot - _WORD, levels[code, 1])
        else:
            spot, colour, owner = view.spot[cell], marks[code, 0], marks[code, 1]
            planes[spot + marks[code, 2]] = planes[spot + colour] = planes[spot + owner] = ON
    skipped = (_SEATS + unsigned(board.raw_seats)) * per_plane
    for player in range(board.players):
        for index in range(view.seat_spots.shape[1]):
            at = unsigned(view.seat_spots[player, index] * per_spot)
            if board.raw_seats:
                planes[at + _SEATS * per_plane] = view.seat_levels[player]
            planes[unsigned(at + skipped + _BANK_LOW * per_plane)] = position.banked[player] & ON
            planes[unsigned(at + skipped + _BANK_HIGH * per_plane)] = position.banked[player] >> 8
    if position.phase in (SWITCH, CHAIN):
        plane = _PICKED if position.phase == SWITCH else _CHAINING
        planes[view.spot[unsigned(position.at)] * per_spot + skipped + plane * per_plane] = ON


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    _paint(board, position, observer, planes, None)


@kernel
def paint_first(board: Board, position: Position, observer: int, planes: Array) -> None:
    _paint(board, position, observer, planes, True)
