"""The rules of PASSAGE, on either board.

Actions are a grid of pegs, a grid of Master moves, `stop`, and the 20 turns of the dice.
"""

from typing import TypeAlias

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine.position import PLAYING, TERMINATED, TRUNCATED, list_legal, mover
from sackson_envs.engine.random_streams import below, draw, hash_of
from sackson_envs.games.passage.geometry import (
    ALL_HOLES,
    ALL_SQUARES,
    BLACK,
    COLOURS,
    DIAGONAL,
    DICE,
    DISCS_PER_COLOUR,
    EAST,
    EDGE_HOLES,
    LOWER,
    MOST_PLAYERS,
    NO_HOLE,
    NORTH,
    SPOTS,
    UPPER,
)
from sackson_envs.jit.bitboards import Cells, count, each, has, including, lowest_cell
from sackson_envs.jit.byte_vectors import words_in
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import fill, scratch, struct_dtype

Passages: TypeAlias = tuple[Cells, Cells, Cells]  # East, north and diagonal.

PHASES = ("setup", "dice", "place", "master", "over", "truncated", "limit")
SETUP, TURN_DICE, PLACE, MOVE_MASTER, OVER, OUT_OF_ROUNDS, LIMIT = range(7)
THROW = len(PHASES)  # Between two turns, until the dice fall. Only compiled code sees it.
PEG, MASTER, STOP, TURN = 0, SPOTS, 2 * SPOTS, 2 * SPOTS + 1  # The first action of each kind.
MOST_PER_EDGE = 5
EDGES_AT_LIMIT = 2

_COLOURS = len(COLOURS)
_ACTIONS = np.arange(256, dtype=np.uint8)  # `list_legal` also reads past the last action.
_SET = _COLOURS * DISCS_PER_COLOUR + 1
_DICE = struct_dtype(faces=(np.int8, DICE))
_BAG = struct_dtype(discs=(np.int8, 2 * _SET))


# Passages


@kernel
def flanked_by(board: Board, upper: Cells, lower: Cells) -> Passages:
    """The passages both of whose discs are among those given."""
    return (
        board.passages[0] & lower & (upper << NORTH),
        board.passages[1] & upper & (lower << EAST),
        board.passages[2] & upper & lower,
    )


@kernel
def opened_by(board: Board, position: Position, dice: Array) -> Passages:
    """Open where the dice show the colours of both discs. One die may serve both."""
    upper = lower = 0
    for die in range(DICE):
        upper |= position.discs[unsigned(dice[die]), UPPER]
        lower |= position.discs[unsigned(dice[die]), LOWER]
    return flanked_by(board, upper, lower)


@kernel
def open_passages(board: Board, position: Position) -> Passages:
    return opened_by(board, position, position.dice)


@kernel
def links(board: Board, position: Position) -> Passages:
    """Pegs are linked through every passage that black does not close."""
    return flanked_by(board, ~position.discs[BLACK, UPPER], ~position.discs[BLACK, LOWER])


@kernel
def neighbours(holes: Cells, through: Passages) -> Cells:
    east, north, diagonal = through
    onward = (holes & east) << EAST | (holes & north) << NORTH | (holes & diagonal) << DIAGONAL
    return onward | holes >> EAST & east | holes >> NORTH & north | holes >> DIAGONAL & diagonal


@kernel
def spread(holes: Cells, within: Cells, through: Passages) -> Cells:
    """The holes, and all of `within` that paths inside it join to them."""
    while True:
        grown = holes | neighbours(holes, through) & within
        if grown == holes:
            return holes
        holes = grown


# Winning


@kernel
def edges_touched(holes: Cells) -> int:
    touched = 0
    for edge in EDGE_HOLES:
        touched += (holes & edge) != 0
    return touched


@kernel
def group_score(group: Cells) -> int:
    """The product of the holes held on each linked edge, each counted up to five."""
    product = 1
    for edge in EDGE_HOLES:
        product *= min(max(count(group & edge), 1), MOST_PER_EDGE)
    return product


@kernel
def best_group_score(pegs: Cells, through: Passages, edges: int, anchors: Cells) -> int:
    """Of the groups that touch that many edges, or 0. Each of those holds an anchor."""
    best, unseen = 0, pegs & anchors
    while unseen:
        group = spread(1 << lowest_cell(unseen), pegs, through)
        if edges_touched(group) >= edges:
            best = max(best, group_score(group))
        unseen &= ~group
    return best


@kernel
def winning_score(board: Board, position: Position, player: int) -> int:
    """The score of the player's best group that touches enough edges, or 0 if none does."""
    pegs = position.pegs[player]
    if edges_touched(pegs) < board.edges:
        return 0
    return best_group_score(pegs, links(board, position), board.edges, board.anchors)


@kernel
def score(board: Board, position: Position, player: int) -> int:
    """Only the winner scores. At the limit everyone may, with a group that links two edges."""
    if position.phase == LIMIT:
        pegs = position.pegs[player]
        return best_group_score(pegs, links(board, position), EDGES_AT_LIMIT, pegs)
    won = position.phase == OVER and player == position.player
    return winning_score(board, position, player) if won else 0


# The phases of a turn


@kernel
def offer(position: Position, phase: int, first: int, holes: Cells) -> None:
    """Enter a phase with one action, counted from `first`, for each of the holes."""
    position.num_legal = list_legal(position, _ACTIONS[first:], holes)
    position.phase, position.at = phase, NO_HOLE


@kernel
def finish(position: Position, phase: int, status: int) -> None:
    position.phase, position.status, position.num_legal, position.at = phase, status, 0, NO_HOLE


@kernel
def end_at_limit(board: Board, position: Position) -> None:
    """After the last round the game is over or, with `at_limit="truncate"`, truncated."""
    if board.scores_at_limit:
        finish(position, LIMIT, TERMINATED)
    else:
        finish(position, OUT_OF_ROUNDS, TRUNCATED)


@kernel
def master_of(position: Position, player: int) -> Cells:
    return position.masters & position.pegs[player]


@kernel
def enterable(board: Board, position: Position, player: int) -> Cells:
    """A path stops at the player's own pegs and, with `masters="blocking"`, at any Master."""
    return ALL_HOLES & ~position.pegs[player] & ~(position.masters & board.blocking)


@kernel
def begin_setup(position: Position) -> None:
    offer(position, SETUP, MASTER, ALL_HOLES & ~position.masters)


@kernel
def begin_dice(board: Board, position: Position) -> None:
    offer(position, TURN_DICE, TURN, (1 << len(board.turns)) - 1)


@kernel
def begin_master(position: Position) -> None:
    """Any of the player's pegs may be the Master. With no peg, any hole without a Master may."""
    pegs = position.pegs[mover(position)]
    offer(position, MOVE_MASTER, MASTER, pegs if pegs else ALL_HOLES & ~position.masters)


@kernel
def end_placing(board: Board, position: Position) -> None:
    if winning_score(board, position, mover(position)):
        finish(position, OVER, TERMINATED)
    else:
        begin_master(position)


@kernel
def continue_path(board: Board, position: Position, end: Cells) -> None:
    """From the end of the path, offer the holes behind open passages. With none, placing ends."""
    holes = neighbours(end, open_passages(board, position))
    holes &= enterable(board, position, mover(position))
    if not holes:
        end_placing(board, position)
        return
    offer(position, PLACE, PEG, holes)
    position.legal[unsigned(position.num_legal)] = STOP
    position.num_legal += 1
    position.at = lowest_cell(end)


@kernel
def begin_path(board: Board, position: Position) -> None:
    """A player whose Master was removed has no path."""
    continue_path(board, position, master_of(position, mover(position)))


@kernel
def take_up_dice(board: Board, position: Position) -> None:
    """A player's own dice are as that player left them."""
    if board.own_dice:
        show_dice(board, position, unsigned(position.own_dice[mover(position)]))


@kernel
def next_turn(board: Board, position: Position) -> bool:
    """Pass the turn on. True if it begins with a throw."""
    position.player += 1
    if position.player == board.players:
        position.player = 0
        if position.round == board.max_rounds:
            take_up_dice(board, position)
            end_at_limit(board, position)
            return False
        position.round += 1
    if position.round == 0:
        begin_setup(position)
    elif board.skill:
        take_up_dice(board, position)
        begin_dice(board, position)
    else:
        position.phase, position.num_legal = THROW, 0
    return position.phase == THROW


# What an action does


@kernel
def place_peg(position: Position, hole: int) -> None:
    """Another player's peg in the hole is removed, and so is a Master."""
    for player in range(MOST_PLAYERS):
        position.pegs[player] &= ~(1 << hole)
    position.pegs[mover(position)] |= 1 << hole
    position.masters &= ~(1 << hole)


@kernel
def move_master(position: Position, hole: int) -> None:
    own = position.pegs[mover(position)]
    if not has(own, hole):
        place_peg(position, hole)
    position.masters = including(position.masters & ~own, hole)


@kernel
def throw_of(dice: Array) -> int:
    """The number of the throw that shows these faces."""
    return unsigned((dice[0] * _COLOURS + dice[1]) * _COLOURS + dice[2])


@kernel
def dice_of(board: Board, position: Position, player: int) -> int:
    """The dice that a player would turn, as the number of a throw."""
    return unsigned(position.own_dice[player]) if board.own_dice else throw_of(position.dice)


@kernel
def opened_after(board: Board, position: Position, player: int, turn: int) -> Passages:
    """The passages that would be open to a player after a turn of the dice."""
    faces, dice = board.faces[dice_of(board, position, player)], scratch(_DICE).faces
    for die in range(DICE):
        dice[die] = (faces[die] + board.turns[turn, die]) % _COLOURS
    return opened_by(board, position, dice)


@kernel
def turn_dice(board: Board, position: Position, turn: int) -> None:
    for die in range(DICE):
        position.dice[die] = (position.dice[die] + board.turns[turn, die]) % _COLOURS
    if board.own_dice:
        position.own_dice[mover(position)] = throw_of(position.dice)


@kernel
def play(board: Board, position: Position, action: int) -> bool:
    if action < MASTER:
        place_peg(position, action - PEG)
        continue_path(board, position, 1 << action - PEG)
    elif action < STOP:
        move_master(position, action - MASTER)
        return next_turn(board, position)
    elif action == STOP:
        end_placing(board, position)
    else:
        turn_dice(board, position, action - TURN)
        begin_path(board, position)
    return False


@kernel
def show_dice(board: Board, position: Position, thrown: int) -> int:
    """Returns the set of colours that show."""
    showing = 0
    for die in range(DICE):
        position.dice[die] = board.faces[thrown, die]
        showing |= 1 << board.faces[thrown, die]
    return showing


@kernel
def throw(board: Board, position: Position, thrown: int) -> int:
    showing = show_dice(board, position, thrown)
    begin_path(board, position)
    return showing


@kernel
def deal(board: Board, position: Position, dice: Struct) -> None:
    """Lay one set of discs in the squares, or two in the triangles, and throw the dice."""
    bag, size = scratch(_BAG).discs, _SET * (1 + board.triangles)
    for disc in range(size):
        bag[disc] = disc % _SET // DISCS_PER_COLOUR
    fill(position.discs, 0)
    colour = 0
    for square in each(ALL_SQUARES):
        for half in (UPPER, LOWER):
            if half == UPPER or board.triangles:
                colour = draw(dice, bag, size)
                size -= 1
            position.discs[colour, half] |= 1 << square
    fill(position.pegs, 0)
    position.masters, position.round, position.player, position.status = 0, 0, 0, PLAYING
    thrown = below(dice, board.throws)
    show_dice(board, position, thrown)
    for player in range(MOST_PLAYERS):
        position.own_dice[player] = thrown if board.own_dice and player < board.players else 0
    begin_setup(position)


@kernel
def resume(board: Board, position: Position) -> bool:
    """Enter the position's phase as play would, which leaves another one if it cannot arise."""
    phase = position.phase
    take_up_dice(board, position)
    if phase == SETUP:
        begin_setup(position)
    elif phase == TURN_DICE:
        begin_dice(board, position)
    elif phase == PLACE:
        continue_path(board, position, 1 << unsigned(position.at))
    elif phase == MOVE_MASTER:
        begin_master(position)
    elif phase == OVER:
        end_placing(board, position)
    elif phase in (OUT_OF_ROUNDS, LIMIT):
        end_at_limit(board, position)
    return position.phase == phase


@kernel
def key(board: Board, position: Position) -> int:
    turn = unsigned(position.player) | unsigned(position.phase) << 8 | unsigned(position.at) << 16
    clock = unsigned(position.round) | unsigned(board.stamp) << 32
    dice = words_in(position.dice)[0] | words_in(position.own_dice)[0] << np.uint64(32)
    rest = np.uint64(turn), np.uint64(clock), np.uint64(position.masters), dice
    pieces = hash_of(words_in(position.discs), 1) + hash_of(words_in(position.pegs), 2)
    return pieces + hash_of(rest, 3)
