"""What a THRUST player sees."""

from sackson_envs.core.bits import Cells, each, load, natural, no_cells, only_if
from sackson_envs.core.compiler import Array, Board, Position, Struct, kernel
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
    may_thrust,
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


def add_backgrounds(board: Array, field: Field, players: int) -> None:
    """Give each player's view the planes that never change."""
    depth = len(plane_names(field, players))
    board["planes"] = depth
    for observer in range(players):
        view = board["views"][0, observer]
        planes = view["background"][: len(view["cell"]) * depth].reshape(-1, depth)
        planes[view["spot"], WORTH] = view["worth"].astype(int) * ON // field.worth[-1]
        for later in range(players):
            points = field.seen_from(field.seats[players][(observer + later) % players])
            first_row = [y == 0 for _, y in points]
            planes[view["spot"][first_row], SEATS] = ON * (players - later) // players


@kernel
def _at(board: Board, view: Struct, cell: int) -> int:
    """Where a cell's planes begin."""
    return natural(view.spot[cell]) * natural(board.planes)


@kernel
def _set(planes: Array, at: int, plane: int, level: int) -> None:
    planes[natural(at + plane)] = level


@kernel
def _paint_piece(planes: Array, at: int, colour: int, steps: int, plane: int, to_move: int) -> None:
    _set(planes, at, colour, ON)
    _set(planes, at, RANGE, steps * _PER_STEP)
    _set(planes, at, TO_MOVE, to_move)
    _set(planes, at, plane, ON)


@kernel
def _to_move(position: Position, player: int) -> int:
    return ON * ((player == position.player) & (position.status == PLAYING))


@kernel
def _paint_opponent(
    board: Board, position: Position, view: Struct, owner: int, plane: int, planes: Array
) -> Cells:
    """Returns the cells that the opponent's pieces can thrust to."""
    theirs, own, pieces = board.views[owner], army(position, owner), occupied(position)
    reached, to_move = no_cells(own), _to_move(position, owner)
    for cell in each(own):
        colour = colour_at(position, cell)
        steps = range_of(theirs, position, own, cell, colour)
        _paint_piece(planes, _at(board, view, cell), colour, steps, plane, to_move)
        for side in range(2):
            free = may_thrust(theirs, pieces, no_cells(own), cell, steps, side)
            reached |= only_if(load(theirs.routes[cell, steps, side].target), free)
    return reached & ~own


@kernel
def _paint_own(board: Board, position: Position, observer: int, lead: int, planes: Array) -> None:
    view, own = board.views[observer], army(position, observer)
    level, to_move = min(max(_EVEN + _PER_POINT_AHEAD * lead, 0), ON), _to_move(position, observer)
    for cell in each(own):
        colour, at = colour_at(position, cell), _at(board, view, cell)
        steps = range_of(view, position, own, cell, colour)
        _paint_piece(planes, at, colour, steps, OWN, to_move)
        _set(planes, at, LEAD, level)


@kernel
def _paint_bank(board: Board, position: Position, view: Struct, owner: int, planes: Array) -> None:
    for cell in each(load(board.views[owner].first_row)):
        _set(planes, _at(board, view, cell), BANK_LOW, position.banked[owner] & ON)
        _set(planes, _at(board, view, cell), BANK_HIGH, position.banked[owner] >> 8)


@kernel
def _paint_gains(board: Board, position: Position, view: Struct, planes: Array) -> None:
    for index in range(position.choices):
        kind, place = divmod(legal_action(position, index), len(view.cell))
        if kind < PICK:
            cell = natural(view.cell[place])
            level = gain(view, position, cell, kind) * _PER_POINT_GAINED
            _set(planes, _at(board, view, cell), GAIN + kind, level)


@kernel
def _paint_switched_ranges(board: Board, position: Position, view: Struct, planes: Array) -> None:
    """After a pick, a cell that the piece can thrust from shows the range that it has there."""
    own, colour = army(position, mover(position)), colour_at(position, natural(position.at))
    for index in range(position.choices):
        cell = natural(view.cell[legal_action(position, index) % len(view.cell)])
        steps = range_of(view, position, own, cell, colour)
        _set(planes, _at(board, view, cell), RANGE, steps * _PER_STEP)


@kernel
def _paint_pick_gains(board: Board, position: Position, view: Struct, planes: Array) -> None:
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
            _set(planes, _at(board, view, cell), GAIN + LEFT, left)
            _set(planes, _at(board, view, cell), GAIN + RIGHT, right)


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    view = board.views[natural(observer)]
    for index in range(len(planes)):
        planes[index] = view.background[index]
    neutral = occupied(position) & ~army(position, observer)
    attacked, best_other = no_cells(neutral), 0
    for later in range(1, board.players):
        owner = natural(observer + later - board.players * (observer + later >= board.players))
        attacked |= _paint_opponent(board, position, view, owner, OWN + later, planes)
        _paint_bank(board, position, view, owner, planes)
        best_other = max(best_other, score(board, position, owner))
        neutral &= ~army(position, owner)
    _paint_own(board, position, observer, score(board, position, observer) - best_other, planes)
    _paint_bank(board, position, view, observer, planes)
    for cell in each(neutral):
        _set(planes, _at(board, view, cell), colour_at(position, cell), ON)
        _set(planes, _at(board, view, cell), OWN + board.players, ON)
    for cell in each(attacked):
        _set(planes, _at(board, view, cell), ATTACKED, ON)
    if position.phase in (SWITCH, CHAIN):
        plane = PICKED if position.phase == SWITCH else CHAINING
        _set(planes, _at(board, view, natural(position.at)), plane, ON)
    if observer == position.player:
        _paint_gains(board, position, view, planes)
        if position.phase == SWITCH:
            _paint_switched_ranges(board, position, view, planes)
        elif position.choices and legal_action(position, 0) // len(view.cell) == PICK:
            _paint_pick_gains(board, position, view, planes)
