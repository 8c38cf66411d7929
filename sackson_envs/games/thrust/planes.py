"""What a THRUST player sees."""

from sackson_envs.core.bits import Cells, each, load, natural, no_cells
from sackson_envs.core.compiler import Array, Board, Position, Struct, kernel
from sackson_envs.core.lanes import load_lanes, union, where_empty
from sackson_envs.core.layers import copy_bytes, fill_from
from sackson_envs.core.position import ON, PLAYING, legal_action, mover
from sackson_envs.core.scratch import copy_of
from sackson_envs.games.thrust.evaluation import gain
from sackson_envs.games.thrust.geometry import COLOURS, LEFT, RANGES, RIGHT, Field
from sackson_envs.games.thrust.rules import (
    CHAIN,
    PICK,
    SWITCH,
    army,
    begin_switch,
    colour_at,
    obstacles,
    occupied,
    range_of,
    score,
)

_FIXED_PLANES = (
    *("red", "green", "blue", "range", "worth", "seats", "picked", "chaining", "to_move"),
    *("bank_low", "bank_high", "lead", "gain_left", "gain_right", "attacked"),
)
RANGE, WORTH, SEATS, PICKED, CHAINING, TO_MOVE = range(3, 9)
BANK_LOW, BANK_HIGH, LEAD, GAIN, _, ATTACKED, OWN = range(9, 16)

_COLOURS = len(COLOURS)
_PER_STEP = ON // (RANGES - 1)
_PER_POINT_GAINED = 7
_EVEN, _PER_POINT_AHEAD = 128, 2


def plane_names(field: Field, players: int) -> tuple[str, ...]:
    opponents = [f"opponent_{k}" for k in range(1, players)]
    return (*_FIXED_PLANES, "own", *opponents, *["neutral"] * bool(field.neutral_seats(players)))


def add_tables(board: Array, field: Field, players: int) -> None:
    """Give the board what `paint` copies or looks up."""
    depth, views = len(plane_names(field, players)), board["views"][0]
    views["planes_at"] = views["spot"] * depth
    worth = views["worth"][0].astype(int) * ON // field.worth[-1]
    board["background"][0, views["planes_at"][0] + WORTH] = worth
    looks = board["looks"]["bytes"][0]
    for colour in range(_COLOURS):
        looks[:, colour, colour] = ON
        looks[:, colour, RANGE] = [steps * _PER_STEP for steps in range(RANGES)]
    board["seat_levels"][0, :players] = [ON * (players - k) // players for k in range(players)]


@kernel
def _set(planes: Array, view: Struct, cell: int, plane: int, level: int) -> None:
    planes[natural(view.planes_at[cell]) + natural(plane)] = level


@kernel
def _paint_piece(
    board: Board, position: Position, view: Struct, owner: int, cell: int, planes: Array
) -> int:
    """Its colour and its range, which is also the result."""
    colour = colour_at(position, cell)
    steps = range_of(board.views[owner], position, army(position, owner), cell, colour)
    copy_bytes(planes, view.planes_at[cell], board.looks[steps, colour])
    return steps


@kernel
def _paint_opponent(
    board: Board, position: Position, view: Struct, owner: int, plane: int, planes: Array
) -> Cells:
    """Returns the cells that the opponent's pieces can thrust to."""
    routes, own, pieces = board.views[owner].routes, army(position, owner), occupied(position)
    reached = load_lanes(routes[0, 0].passed)  # No cells.
    for cell in each(own):
        route = routes[_paint_piece(board, position, view, owner, cell, planes), cell]
        _set(planes, view, cell, plane, ON)
        free = where_empty(obstacles(route, pieces, no_cells(own)))
        reached = reached | load_lanes(route.target) & free
    return union(reached) & ~own


@kernel
def _paint_own(board: Board, position: Position, observer: int, lead: int, planes: Array) -> None:
    view, level = board.views[observer], min(max(_EVEN + _PER_POINT_AHEAD * lead, 0), ON)
    to_move = ON * ((observer == position.player) & (position.status == PLAYING))
    for cell in each(army(position, observer)):
        _paint_piece(board, position, view, observer, cell, planes)
        _set(planes, view, cell, OWN, ON)
        _set(planes, view, cell, LEAD, level)
        _set(planes, view, cell, TO_MOVE, to_move)


@kernel
def _paint_seat(
    board: Board, position: Position, view: Struct, owner: int, later: int, planes: Array
) -> None:
    """A player's first row shows the place in the order of turns, and the bank."""
    first_row = board.views[owner].first_row
    for index in range(len(first_row)):
        _set(planes, view, first_row[index], SEATS, board.seat_levels[later])
        _set(planes, view, first_row[index], BANK_LOW, position.banked[owner] & ON)
        _set(planes, view, first_row[index], BANK_HIGH, position.banked[owner] >> 8)


@kernel
def _paint_gains(position: Position, view: Struct, planes: Array) -> None:
    for index in range(position.choices):
        kind, place = divmod(legal_action(position, index), len(view.cell))
        if kind < PICK:
            cell = natural(view.cell[place])
            level = gain(view, position, cell, kind) * _PER_POINT_GAINED
            _set(planes, view, cell, GAIN + kind, level)


@kernel
def _paint_switched_ranges(position: Position, view: Struct, planes: Array) -> None:
    """After a pick, a cell that the piece can thrust from shows the range that it has there."""
    own, colour = army(position, mover(position)), colour_at(position, natural(position.at))
    for index in range(position.choices):
        cell = natural(view.cell[legal_action(position, index) % len(view.cell)])
        steps = range_of(view, position, own, cell, colour)
        _set(planes, view, cell, RANGE, steps * _PER_STEP)


@kernel
def _paint_pick_gains(position: Position, view: Struct, planes: Array) -> None:
    """On a piece that can be picked, the gain of the best thrust to each side that may follow."""
    own, trial = army(position, mover(position)), copy_of(position)
    for colour in range(_COLOURS):
        pieces = own & load(position.colours[colour])
        for picked in each(pieces):
            begin_switch(view, trial, picked)  # All pieces of one colour have the same thrusts.
            break
        left = right = 0
        for index in range(trial.choices if pieces else 0):
            side, place = divmod(legal_action(trial, index), len(view.cell))
            level = gain(view, trial, natural(view.cell[place]), side) * _PER_POINT_GAINED
            left, right = max(left, level * (side == LEFT)), max(right, level * (side == RIGHT))
        for cell in each(pieces):
            _set(planes, view, cell, GAIN + LEFT, left)
            _set(planes, view, cell, GAIN + RIGHT, right)


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    observer = natural(observer)
    view = board.views[observer]
    fill_from(planes, board.background)
    neutral = occupied(position) & ~army(position, observer)
    attacked, best_other = no_cells(neutral), 0
    for later in range(1, board.players):
        owner = natural(observer + later - board.players * (observer + later >= board.players))
        attacked |= _paint_opponent(board, position, view, owner, OWN + later, planes)
        _paint_seat(board, position, view, owner, later, planes)
        best_other = max(best_other, score(board, position, owner))
        neutral &= ~army(position, owner)
    _paint_own(board, position, observer, score(board, position, observer) - best_other, planes)
    _paint_seat(board, position, view, observer, 0, planes)
    for cell in each(neutral):
        _set(planes, view, cell, colour_at(position, cell), ON)
        _set(planes, view, cell, OWN + board.players, ON)
    for cell in each(attacked):
        _set(planes, view, cell, ATTACKED, ON)
    if position.phase in (SWITCH, CHAIN):
        plane = PICKED if position.phase == SWITCH else CHAINING
        _set(planes, view, natural(position.at), plane, ON)
    if observer == position.player:
        _paint_gains(position, view, planes)
        if position.phase == SWITCH:
            _paint_switched_ranges(position, view, planes)
        elif position.choices and legal_action(position, 0) // len(view.cell) == PICK:
            _paint_pick_gains(position, view, planes)
    elif position.status == PLAYING:
        for cell in each(army(position, mover(position))):
            _set(planes, view, cell, TO_MOVE, ON)
