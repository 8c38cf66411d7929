"""THRUST's legal actions and their play, with what makes that quick.

Actions are numbered in the mover's view: a grid of thrusts to the left, one of thrusts to the
right, one of switches, then `advance` and `stop`. Beside the pieces, a position keeps each army's
worth, and the pieces that are known to have range 0.
"""

import numpy as np

from sackson_envs.base.types import Board, Position, Struct
from sackson_envs.engine.position import MAX_LEGAL, list_legal, mover
from sackson_envs.engine.random_streams import hash_of
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import ADVANCE, LEFT, OFF_BOARD, OTHER, PICK, RIGHT, STOP
from sackson_envs.games.thrust.rules import CHAIN, SWITCH, army, colour_of, occupied, range_of
from sackson_envs.jit import bitboards
from sackson_envs.jit.bitboards import Cells, count, each, has, load, no_cells, only_if, store
from sackson_envs.jit.byte_vectors import copy_bytes, words_in
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import fill, scratch, struct_dtype

_CANDIDATES = struct_dtype(actions=(np.int16, MAX_LEGAL + 1))


@kernel
def awake(position: Position, pieces: Cells) -> Cells:
    """Those that may have a range. Looking at the others would be a waste of time."""
    return pieces & ~load(position.resting[0])


@kernel
def wake(board: Board, position: Position, player: int, cell: int, colour: Cells) -> None:
    """A piece that arrives gives a range to others' pieces in line with it, and may have one."""
    own, in_line = army(position, player), no_cells(colour)
    for owner in range(len(position.armies)):
        in_line |= army(position, owner) & load(board.views[owner].column[cell])
    resting = load(position.resting[0]) & ~bitboards.including(in_line & colour & ~own, cell)
    idle = only_if(own, cell, range_of(board.views[player], own, cell, colour) == 0)
    store(position.resting, 0, resting | idle)


@kernel
def count_worth(board: Board, position: Position) -> None:
    for player in range(board.players):
        position.worth[player] = rules.rows_worth(board.views[player], army(position, player))


@kernel
def action_at(view: Struct, kind: int, place: int) -> int:
    return kind * len(view.cell) + place


@kernel
def decoded(view: Struct, action: int) -> tuple[int, int]:
    """An action's kind, and its cell or else its place after the grids."""
    return unsigned(view.actions[action].kind), unsigned(view.actions[action].place)


@kernel
def offer_thrusts(
    view: Struct, position: Position, own: Cells, starts: Cells, picked: Cells | None
) -> tuple[int, Cells]:
    """List the thrusts from some cells, by the pieces there or by one of the colour `picked`.

    Returns their number, and the cells with range 0.
    """
    pieces, candidates = occupied(position), scratch(_CANDIDATES).actions
    candidates[MAX_LEGAL] = 0  # `list_legal` reads it, and equal games must have equal bytes.
    sides, idle = 0, no_cells(own)
    for number, cell in enumerate(each(starts)):
        steps = range_of(view, own, cell, colour_of(position, cell) if picked is None else picked)
        sides |= rules.thrust_sides(view, pieces, cell, steps, own) << 2 * number
        idle |= only_if(own, cell, steps == 0)
        copy_bytes(candidates, 2 * number, view.thrusts[cell])
    # Listing each at once would make a piece wait for the verdict on the one before.
    return list_legal(position, candidates, sides), idle


@kernel
def offer_moves(view: Struct, position: Position, own: Cells) -> int:
    """List the thrusts of all pieces, and note those that turn out to have range 0."""
    listed, idle = offer_thrusts(view, position, own, awake(position, own), None)
    store(position.resting, 0, load(position.resting[0]) | idle)
    return listed


@kernel
def offer_switches(view: Struct, position: Position, own: Cells) -> int:
    pickable = rules.may_switch(view, position, own)
    for listed, cell in enumerate(each(pickable)):
        position.legal[unsigned(listed)] = action_at(view, PICK, view.spot[cell])
    return count(pickable)


@kernel
def begin_turn(board: Board, position: Position, player: int) -> None:
    """Thrusts or, without any, switches. An advance is on offer beside either."""
    view, own = board.views[player], army(position, player)
    listed = offer_moves(view, position, own) or offer_switches(view, position, own)
    position.legal[listed] = action_at(view, OTHER, ADVANCE)
    listed += rules.may_advance(board, view, position, own)
    position.player, position.at, position.num_legal = player, OFF_BOARD, listed
    rules.end_if_stuck(position, listed)


@kernel
def begin_switch(view: Struct, position: Position, cell: int) -> None:
    """The picked piece may thrust from any own cell that holds another colour."""
    own, colour = army(position, mover(position)), colour_of(position, cell)
    position.num_legal, _ = offer_thrusts(view, position, own, own & ~colour, colour)
    position.phase, position.at = SWITCH, cell


@kernel
def begin_chain(view: Struct, position: Position, cell: int) -> bool:
    """Offer the further captures of a piece, and `stop`. False if it has none."""
    sides = rules.chain_sides(view, position, army(position, mover(position)), cell)
    if not sides:
        return False
    listed = 0
    for side in (LEFT, RIGHT):
        position.legal[unsigned(listed)] = action_at(view, side, view.spot[cell])
        listed += has(sides, side)
    position.legal[unsigned(listed)] = action_at(view, OTHER, STOP)
    position.phase, position.at, position.num_legal = CHAIN, cell, listed + 1
    return True


@kernel
def play_thrust(board: Board, position: Position, player: int, cell: int, side: int) -> bool:
    """True if a chain follows."""
    if position.phase == SWITCH:
        picked = unsigned(position.at)
        rules.switch(position, picked, cell)
        wake(board, position, player, picked, colour_of(position, picked))
        wake(board, position, player, cell, colour_of(position, cell))
    view, colour = board.views[player], colour_of(position, cell)
    landing = rules.destination(view, army(position, player), cell, colour, side)
    captures = has(occupied(position), landing)
    rules.thrust(position, cell, landing)
    wake(board, position, player, landing, bitboards.moved(colour, cell, landing))
    if not captures:
        position.worth[player] += view.worth[landing] - view.worth[cell]
        return False
    count_worth(board, position)
    rules.capture(view, position, player, landing)
    return begin_chain(view, position, landing)


@kernel
def play(board: Board, position: Position, action: int) -> bool:
    player = mover(position)
    view = board.views[player]
    kind, place = decoded(view, unsigned(action))
    if kind == PICK:
        begin_switch(view, position, place)
        return False
    if kind in (LEFT, RIGHT):
        if play_thrust(board, position, player, place, kind):
            return False
    elif place == ADVANCE:
        rules.advance(view, position)
        fill(position.resting, 0)
        count_worth(board, position)
    begin_turn(board, position, unsigned(player + 1 if player + 1 < board.players else 0))
    return False


@kernel
def deal(board: Board, position: Position, dice: Struct) -> None:
    rules.set_up(board, position, dice)
    fill(position.resting, 0)
    count_worth(board, position)
    begin_turn(board, position, 0)


@kernel
def resume(board: Board, position: Position) -> bool:
    view, phase = board.views[mover(position)], position.phase
    count_worth(board, position)
    if phase == CHAIN:
        return begin_chain(view, position, unsigned(position.at))
    if phase == SWITCH:
        thrusts = offer_moves(view, position, army(position, mover(position)))
        begin_switch(view, position, unsigned(position.at))
        return thrusts == 0 and position.num_legal > 0
    begin_turn(board, position, mover(position))
    return position.phase == phase


@kernel
def key(board: Board, position: Position) -> int:
    turn = unsigned(position.player) | unsigned(position.phase) << 8 | unsigned(position.at) << 16
    pieces = hash_of(words_in(position.armies), 1) + hash_of(words_in(position.colours), 2)
    rest = hash_of((np.uint64(turn | unsigned(board.stamp) << 32),), 3)
    return pieces + rest + hash_of(words_in(position.banked), 4)
