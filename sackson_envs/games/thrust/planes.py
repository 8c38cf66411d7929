"""What a THRUST player sees: all planes, or the raw ones, which show only the position."""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine.position import PLAYING, legal_action, mover
from sackson_envs.games.thrust import movegen, rules
from sackson_envs.games.thrust.evaluation import gain, score_lead
from sackson_envs.games.thrust.geometry import COLOURS, LEFT, OFF_BOARD, PICK, RANGES, RIGHT, Field
from sackson_envs.games.thrust.movegen import decoded
from sackson_envs.games.thrust.rules import CHAIN, SWITCH, army, occupied, range_of
from sackson_envs.games.thrust.simd import number_cells
from sackson_envs.jit.bitboard_vectors import load_vector, union, where_empty
from sackson_envs.jit.bitboards import Cells, count, each, has, including, load, no_cells, store
from sackson_envs.jit.byte_vectors import copy_bytes
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import copy_of, fill, scratch, struct_dtype
from sackson_envs.jit.stores import ON, convert

_FIXED_PLANES = (
    *("red", "green", "blue", "range", "worth", "seats", "picked", "chaining", "to_move"),
    *("bank_low", "bank_high", "lead", "gain_left", "gain_right", "attacked"),
)
RANGE, WORTH, SEATS, PICKED, CHAINING, TO_MOVE = range(3, 9)
BANK_LOW, BANK_HIGH, LEAD, GAIN, _, ATTACKED, OWN = range(9, 16)
_WORKED_OUT = ("range", "worth", "lead", "gain_left", "gain_right", "attacked")

_WORD = 8  # With channels last, a piece's planes are written as two words, which overlap.
_COLOURS = len(COLOURS)
_PER_STEP = ON // (RANGES - 1)
_PER_POINT_GAINED = 7
_EVEN, _PER_POINT_AHEAD = 128, 2
_PER_OWNER = 4  # A piece's code is its colour's number, plus this times its player's, from 1.
_BEST = struct_dtype(gains=(np.uint8, (_COLOURS, 2)))  # By colour and side.


def plane_names(field: Field, players: int) -> tuple[str, ...]:
    opponents = [f"opponent_{k}" for k in range(1, players)]
    return (*_FIXED_PLANES, "own", *opponents, *["neutral"] * bool(field.neutral_seats(players)))


def raw_plane_names(field: Field, players: int) -> tuple[str, ...]:
    """Name the raw planes. `seats` is one only if the players sit unevenly around the board."""
    left_out = _WORKED_OUT if len(field.views) % players else (*_WORKED_OUT, "seats")
    return tuple(name for name in plane_names(field, players) if name not in left_out)


def add_tables(board: Array, field: Field, players: int) -> None:
    """Give the board what the painters copy or look up."""
    depth, views = len(plane_names(field, players)), board["views"][0]
    views["planes_at"] = views["spot"] * depth
    worth = views["worth"][0].astype(int) * ON // field.worth[-1]
    board["background"][0, views["planes_at"][0] + WORTH] = worth
    for observer, view in enumerate(views[:players]):
        later = (np.arange(players) - observer) % players
        view["owner_planes"][: players + 1] = OWN + np.append(players, later)
        view["seat_levels"][:players] = ON * (players - later) // players
        view["seat_at"][:players] = [view["planes_at"][v["worth"] == 0] for v in views[:players]]
    views["seat_spots"] = views["seat_at"] // depth
    _add_raw_tables(board, field, players)


def _add_raw_tables(board: Array, field: Field, players: int) -> None:
    names, views = raw_plane_names(field, players), board["views"][0]
    board["raw_depth"], board["raw_seats"] = len(names), "seats" in names
    views["raw_at"] = views["spot"] * len(names)
    for view in views[:players]:
        marks = np.zeros(view["raw_marks"].shape, int)
        for owner, colour in np.ndindex(players + 1, len(COLOURS)):
            code, army = _PER_OWNER * owner + colour, int(view["owner_planes"][owner]) - OWN
            marks[:, code] = colour, names.index("own") + army, colour
            marks[owner, code, 2] = names.index("to_move") if owner else colour
        levels = ON * (marks[..., None] == np.arange(len(names))).any(axis=2)
        view["raw_levels"]["bytes"] = np.stack([levels[..., :_WORD], levels[..., -_WORD:]], axis=2)
        view["raw_marks"] = marks * field.spots


@kernel
def _set(planes: Array, view: Struct, cell: int, plane: int, level: int) -> None:
    planes[unsigned(view.planes_at[cell]) + unsigned(plane)] = level


@kernel
def _owners_with(position: Position, digit: int) -> Cells:
    """The pieces of the players whose number, from 1, has that binary digit."""
    cells = no_cells(occupied(position))
    for player in range(len(position.armies)):
        if has(player + 1, digit):
            cells |= army(position, player)
    return cells


@kernel
def _encode(position: Position, codes: Struct) -> None:
    """Give each piece its code, so that one loop can serve all armies."""
    colours = load(position.colours[1]), load(position.colours[2])
    owners = _owners_with(position, 0), _owners_with(position, 1), _owners_with(position, 2)
    number_cells(codes, (*colours, *owners))


@kernel
def _paint_own(
    board: Board, position: Position, observer: int, codes: Array, planes: Array
) -> None:
    view, own = board.views[observer], army(position, observer)
    lead = min(max(_EVEN + _PER_POINT_AHEAD * score_lead(board, position, observer), 0), ON)
    to_move = ON * ((observer == position.player) & (position.status == PLAYING))
    for cell in each(own):
        colour = unsigned(codes[cell]) % _PER_OWNER
        steps = range_of(view, own, cell, load(position.colours[colour]))
        _set(planes, view, cell, colour, ON)
        _set(planes, view, cell, RANGE, steps * _PER_STEP)
        _set(planes, view, cell, TO_MOVE, to_move)
        _set(planes, view, cell, LEAD, lead)
        _set(planes, view, cell, OWN, ON)


@kernel
def _paint_piece(planes: Array, view: Struct, cell: int, code: int) -> None:
    _set(planes, view, cell, code % _PER_OWNER, ON)
    _set(planes, view, cell, view.owner_planes[code // _PER_OWNER], ON)


@kernel
def _paint_others(
    board: Board, position: Position, observer: int, codes: Array, planes: Array
) -> None:
    """The pieces that are not the observer's, and the cells that they can thrust to."""
    view, pieces = board.views[observer], occupied(position)
    others, awake = pieces & ~army(position, observer), no_cells(pieces)
    for player in range(len(position.armies)):
        awake |= movegen.awake(position, army(position, player)) & others
    reached = load_vector(view.routes[0, 0].passed)  # No cells.
    for cell in each(awake):
        code = unsigned(codes[cell])
        owner, colour = divmod(unsigned(code - _PER_OWNER), _PER_OWNER)
        seat, own = board.views[owner], army(position, owner)
        steps = range_of(seat, own, cell, load(position.colours[colour]))
        route = seat.routes[steps, cell]
        free = where_empty(rules.obstacles(route, pieces, own))
        reached = reached | load_vector(route.target) & free
        _paint_piece(planes, view, cell, code)
        _set(planes, view, cell, RANGE, steps * _PER_STEP)
    for cell in each(others & ~awake):
        _paint_piece(planes, view, cell, unsigned(codes[cell]))
    for cell in each(union(reached)):
        _set(planes, view, cell, ATTACKED, ON)


@kernel
def _paint_seat(position: Position, view: Struct, player: int, planes: Array) -> None:
    """A player's first row shows the place in the order of turns, and the bank."""
    for index in range(view.seat_at.shape[1]):
        at = unsigned(view.seat_at[player, index])
        planes[at + SEATS] = view.seat_levels[player]
        planes[at + BANK_LOW] = position.banked[player] & ON
        planes[at + BANK_HIGH] = position.banked[player] >> 8


@kernel
def _paint_gains(position: Position, view: Struct, planes: Array) -> None:
    """After a pick, a cell that the piece can thrust from also shows its range there."""
    own = army(position, mover(position))
    for index in range(position.num_legal):
        kind, cell = decoded(view, legal_action(position, index))
        if kind < PICK:
            colour = rules.moving_colour(position, cell)
            level = gain(view, position, cell, colour, kind) * _PER_POINT_GAINED
            _set(planes, view, cell, RANGE, range_of(view, own, cell, colour) * _PER_STEP)
            _set(planes, view, cell, GAIN + kind, level)


@kernel
def _paint_pick_gains(position: Position, view: Struct, codes: Array, planes: Array) -> None:
    """On a piece that can be picked, the gain of the best thrust to each side that may follow."""
    own, best = army(position, mover(position)), scratch(_BEST).gains
    fill(best, 0)
    for cell in each(own):
        for index in range(_COLOURS):
            colour = load(position.colours[index])
            for side in each(rules.switched_sides(view, position, own, cell, colour)):
                best[index, side] = max(best[index, side], gain(view, position, cell, colour, side))
    for cell in each(own):
        for side in (LEFT, RIGHT):
            level = best[unsigned(codes[cell]) % _PER_OWNER, side] * _PER_POINT_GAINED
            _set(planes, view, cell, GAIN + side, level)


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    observer = unsigned(observer)
    view, codes = board.views[observer], copy_of(board.codes)
    _encode(position, codes)
    convert(planes, board.background, 1)
    _paint_own(board, position, observer, codes.bytes, planes)
    _paint_others(board, position, observer, codes.bytes, planes)
    for player in range(board.players):
        _paint_seat(position, view, player, planes)
    if position.phase in (SWITCH, CHAIN):
        plane = PICKED if position.phase == SWITCH else CHAINING
        _set(planes, view, unsigned(position.at), plane, ON)
    if position.status != PLAYING:
        return
    if observer != position.player:
        for cell in each(army(position, mover(position))):
            _set(planes, view, cell, TO_MOVE, ON)
    elif decoded(view, legal_action(position, 0))[0] == PICK:
        _paint_pick_gains(position, view, codes.bytes, planes)
    else:
        _paint_gains(position, view, planes)


@kernel
def _paint_raw(board: Board, position: Position, observer: int, planes: Array, first: Any) -> None:
    """`first` is `None` for channels last."""
    view, codes = board.views[unsigned(observer)], copy_of(board.codes)
    per_spot, per_plane = (unsigned(board.raw_depth), 1) if first is None else (1, len(view.cell))
    _encode(position, codes)
    convert(planes, None, 1)  # To zeros.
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
    # From `picked` to the banks the planes keep their order, right after the colours and `seats`.
    shift = (_COLOURS + unsigned(board.raw_seats) - PICKED) * per_plane
    for player in range(board.players):
        for index in range(view.seat_spots.shape[1]):
            at = unsigned(view.seat_spots[player, index] * per_spot)
            if board.raw_seats:
                planes[at + _COLOURS * per_plane] = view.seat_levels[player]
            planes[unsigned(at + shift + BANK_LOW * per_plane)] = position.banked[player] & ON
            planes[unsigned(at + shift + BANK_HIGH * per_plane)] = position.banked[player] >> 8
    if position.phase in (SWITCH, CHAIN):
        plane = PICKED if position.phase == SWITCH else CHAINING
        start = view.spot[unsigned(position.at)] * per_spot
        planes[unsigned(start + shift + plane * per_plane)] = ON


@kernel
def paint_raw(board: Board, position: Position, observer: int, planes: Array) -> None:
    _paint_raw(board, position, observer, planes, None)


@kernel
def paint_raw_first(board: Board, position: Position, observer: int, planes: Array) -> None:
    _paint_raw(board, position, observer, planes, True)


@kernel
def _seat_shown(board: Board, planes: Array) -> int:
    """The first player who sees the others' seats as the planes show them."""
    for observer in range(board.players):
        view, fits = board.views[observer], True
        for player in range(board.players):
            fits &= planes[unsigned(view.seat_at[player, 0]) + SEATS] == view.seat_levels[player]
        if fits:
            return observer
    return 0


@kernel
def unpaint(board: Board, planes: Array, position: Position) -> None:
    """Pieces beyond those that an army can have are left out."""
    position.player = observer = _seat_shown(board, planes)
    view, position.at = board.views[observer], OFF_BOARD
    for player in range(board.players):
        at = unsigned(view.seat_at[player, 0])
        position.banked[player] = planes[at + BANK_LOW] + (planes[at + BANK_HIGH] % 128 << 8)
    for cell in range(len(view.spot)):
        levels = planes[unsigned(view.planes_at[cell]) :]
        colour, owner = unsigned((levels[1] > 0) + 2 * (levels[2] > levels[1])) % _COLOURS, -1
        for player in range(board.players):
            owner = player if levels[view.owner_planes[player + 1]] else owner
        alike = load(position.colours[colour])
        if not levels[colour] or (owner < 0 and board.armies == board.players):
            continue
        if owner >= 0:
            own = army(position, owner)
            if count(own) == board.army_size or count(own & alike) == board.per_colour:
                continue
            store(position.armies, owner, including(own, cell))
        store(position.colours, colour, including(alike, cell))
        if owner == observer and (levels[PICKED] or levels[CHAINING]):
            position.phase, position.at = SWITCH if levels[PICKED] else CHAIN, cell
