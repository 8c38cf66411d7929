"""How well a PASSAGE player stands: the pegs still needed to link the edges."""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.position import legal_action
from sackson_envs.engine.rewards import NOTES
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.geometry import BLACK, EDGE_HOLES, HOLES, LOWER, SPOTS, UPPER
from sackson_envs.games.passage.rules import Passages, neighbours
from sackson_envs.games.passage.simd import add_to_cells
from sackson_envs.jit import bitboard_vectors
from sackson_envs.jit.bitboard_vectors import empty_lanes, load_vector, store_vector, where_empty
from sackson_envs.jit.bitboards import Cells, count, each, has, lowest_cell
from sackson_envs.jit.byte_vectors import bytes_dtype
from sackson_envs.jit.compiler import integer, kernel, unsigned
from sackson_envs.jit.scratch import copy_of, fill, overwrite, scratch, struct_dtype

FAR = 12  # Edges that would take more pegs than this, or cannot be reached, count as this many.
DIGITS = FAR.bit_length()
SIDES = len(EDGE_HOLES)

_BY_EDGE = bitboard_vectors.vector_dtype(SIDES)
_EVERY_EDGE = 2**SIDES - 1

SURVEY = struct_dtype(
    # A hole's distance from an edge is the new pegs that would link them, its own included.
    rings=(_BY_EDGE, FAR),  # The holes at each distance.
    digits=(_BY_EDGE, DIGITS),  # Those whose distance has each binary digit. Far has all.
    lookup=_BY_EDGE,
    groups=(np.int64, len(HOLES)),
    halos=(np.int64, len(HOLES)),  # Each group with its neighbours.
    group_count=np.int64,
    needed=np.int64,  # The pegs that the best group lacks, edge by edge.
    best=np.int64,  # The groups that lack no more than that.
    nearer=np.int64,  # Holes beside those groups that bring one nearer to a missing edge.
    goals=np.int64,  # Those of them that the player may enter.
)

# A player's notes: all that a survey depends on, and what a standing needs of it.
_PEGS, _BLACK_UPPER, _BLACK_LOWER, _NEEDED, _NEARER = range(hooks.NOTE_WORDS)

# What counts beside the pegs needed, in pegs. Together these stay under one peg.
_PER_PEG = 0.01
_PER_GOAL_BY_MASTER = 0.12
_PER_EXIT = 0.03
_GOAL_IN_REACH = 0.3
_WIN = 20.0
# The same for `outlook`, where a certain way to a goal on the next throw counts as one peg.
_ANY_WAY = 0.4
_GOAL_THIS_TURN = 0.8
_OWN_DICE_FIT = 0.3  # Where a player's own dice can be turned to open such a way.
# Without throws a search would repeat a position for ever, so late in a game its values waver.
_PATIENCE, _WAVER = 20, 1.0
_PER_PEG_HELD = 0.2
_PER_TURN = 0.5  # What a turn gains on average. It is charged, so deep and shallow leaves compare.
_ODDS = struct_dtype(to_goal=bytes_dtype(SPOTS), to_any=bytes_dtype(SPOTS))  # In throws.


@kernel
def _find_groups(pegs: Cells, through: Passages, found: Struct) -> None:
    groups = 0
    while pegs:
        group = rules.spread(1 << lowest_cell(pegs), pegs, through)
        found.groups[groups] = group
        found.halos[groups] = group | neighbours(group, through)
        groups += 1
        pegs &= ~group
    found.group_count = groups


@kernel
def _grow_from_edges(own: Cells, through: Passages, found: Struct) -> None:
    """Fill `rings` and `digits`, for the four edges at once. Own groups come free."""
    for side in range(SIDES):
        found.lookup.words[side] = EDGE_HOLES[side]
    edges = load_vector(found.lookup)
    holes, reached = edges & own, edges & 0
    fill(found.rings, 0)
    for pegs in range(FAR):
        joined = holes
        for index in range(found.group_count):
            joined = joined | ~where_empty(holes & found.halos[index]) & found.groups[index]
        ring, reached = joined & ~reached, joined
        if pegs and empty_lanes(ring) == _EVERY_EDGE:
            break
        store_vector(found.rings[pegs], ring)
        holes = joined | (neighbours(joined, through) | edges) & ~own
    for digit in range(DIGITS):
        having = ~reached
        for pegs in range(FAR):
            if pegs >> digit & 1:
                having = having | load_vector(found.rings[pegs])
        store_vector(found.digits[digit], having)


@kernel
def _look_up(found: Struct, hole: int) -> None:
    """Put a hole's distance from each edge in `lookup`."""
    distances = load_vector(found.digits[0]) >> hole & 1
    for digit in range(1, DIGITS):
        distances = distances | (load_vector(found.digits[digit]) >> hole & 1) << digit
    store_vector(found.lookup, distances)


@kernel
def _distance(found: Struct, side: int) -> int:
    return min(unsigned(found.lookup.words[side]), FAR)


@kernel
def _nearest_edges(found: Struct, edges: int) -> tuple[int, int]:
    """The pegs from the hole in `lookup` to that many edges, and to the last of them."""
    a, b, c, d = _distance(found, 0), _distance(found, 1), _distance(found, 2), _distance(found, 3)
    a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
    a, b, c, d = min(a, c), max(a, c), min(b, d), max(b, d)
    b, c = min(b, c), max(b, c)
    return a + b + c * (edges > 2) + d * (edges > 3), b if edges == 2 else c if edges == 3 else d


@kernel
def survey(board: Board, position: Position, player: int, found: Struct) -> None:
    """Fill a `SURVEY`. Others' pegs are no obstacle, since a path removes them."""
    own, free = position.pegs[player], rules.enterable(board, position, player)
    through = rules.links(board, position)
    _find_groups(own, through, found)
    _grow_from_edges(own, through, found)
    least, best, goals = board.edges * FAR, 0, 0
    for index in range(found.group_count):
        _look_up(found, lowest_cell(found.groups[index]))
        needed, farthest = _nearest_edges(found, board.edges)
        if needed < least:
            least, best, goals = needed, 0, 0
        if needed == least:
            best |= found.groups[index]
            for side in range(SIDES):
                pegs = _distance(found, side)
                if pegs <= min(farthest, FAR - 1):
                    goals |= integer(found.rings[pegs].words[side]) & found.halos[index]
    found.needed, found.best, found.nearer, found.goals = least, best, goals, goals & free


@kernel
def _prospects(hole: int, goals: Cells, free: Cells, through: Passages) -> float:
    """What a Master in this hole may hope for from its next turn."""
    exits = neighbours(1 << hole, through) & free
    return _PER_GOAL_BY_MASTER * count(exits & goals) + _PER_EXIT * count(exits)


@kernel
def _is_decided(position: Position, player: int) -> bool:
    """Whether there is nothing to survey: the player has won, or has no peg."""
    return not position.pegs[player] or (position.phase == rules.OVER and player == position.player)


@kernel
def _decided_standing(board: Board, position: Position, player: int) -> float:
    if not position.pegs[player]:
        return -3.5 * board.edges  # As from the middle of the board.
    return _WIN + rules.score(board, position, player) * _PER_PEG


@kernel
def _next_starts(position: Position, player: int) -> Cells:
    """Where the player's next path may start: the Master, or any peg while it may still move.

    A player whose Master was taken has none, and so loses what the next turn promised.
    """
    in_turn = player == position.player and position.phase in (rules.PLACE, rules.MOVE_MASTER)
    return position.pegs[player] if in_turn else rules.master_of(position, player)


@kernel
def _goal_in_reach(board: Board, position: Position, player: int, goals: Cells) -> bool:
    if player != position.player or position.phase != rules.PLACE:
        return False
    free, through = rules.enterable(board, position, player), rules.open_passages(board, position)
    return bool(rules.spread(1 << position.at, free, through) & goals)


@kernel
def noted_standing(board: Board, position: Position, player: int, notes: Array) -> float:
    """Minus the pegs needed, with small credits for pegs, a well-placed Master and an open path.

    Most actions leave most players' pegs alone, and those need no new survey.
    """
    if _is_decided(position, player):
        return _decided_standing(board, position, player)
    basis = position.pegs[player], position.discs[BLACK, UPPER], position.discs[BLACK, LOWER]
    if basis != (notes[_PEGS], notes[_BLACK_UPPER], notes[_BLACK_LOWER]):
        found = scratch(SURVEY)
        survey(board, position, player, found)
        notes[_PEGS], notes[_BLACK_UPPER], notes[_BLACK_LOWER] = basis
        notes[_NEEDED], notes[_NEARER] = found.needed, found.nearer
    free, through = rules.enterable(board, position, player), rules.links(board, position)
    goals, credit = notes[_NEARER] & free, 0.0
    for hole in each(_next_starts(position, player)):
        credit = max(credit, _prospects(hole, goals, free, through))
    credit += _GOAL_IN_REACH * _goal_in_reach(board, position, player, goals)
    return credit + _PER_PEG * count(position.pegs[player]) - notes[_NEEDED]


@kernel
def standing(board: Board, position: Position, player: int) -> float:
    notes = scratch(NOTES).words[0]
    fill(notes, 0)
    return noted_standing(board, position, player, notes)


@kernel
def foresee(board: Board, position: Position, standings: Array) -> None:
    """Try each action, with one set of notes for them all."""
    trial, notes = copy_of(position), scratch(NOTES).words
    fill(notes, 0)
    for index in range(position.num_legal):
        overwrite(trial, position)
        hooks.play(board, trial, legal_action(position, index))
        for player in range(board.players):
            standings[index, player] = noted_standing(board, trial, player, notes[player])


@kernel
def _approaches(goals: Cells, free: Cells, through: Passages) -> Cells:
    """The holes from which one or two pegs reach a goal."""
    return neighbours(goals | neighbours(goals, through) & free, through)


@kernel
def outlook(board: Board, position: Position, player: int) -> float:
    """Minus the pegs needed, plus the odds that the next throw opens a way to a goal."""
    if _is_decided(position, player):
        return _decided_standing(board, position, player)
    found, odds = scratch(SURVEY), scratch(_ODDS)
    survey(board, position, player, found)
    free = rules.enterable(board, position, player)
    fill(odds, 0)
    for hand in range(len(board.hands)):
        through = rules.opened_by(board, position, board.hands[hand])
        add_to_cells(odds.to_goal, _approaches(found.goals, free, through), board.hand_throws[hand])
        add_to_cells(odds.to_any, neighbours(free, through), board.hand_throws[hand])
    credit, sure = 0.0, 0
    for turn in range(len(board.turns) * board.own_dice):
        sure |= _approaches(found.goals, free, rules.opened_after(board, position, player, turn))
    for hole in each(_next_starts(position, player)):
        throws = odds.to_goal.bytes[hole] + _ANY_WAY * odds.to_any.bytes[hole]
        credit = max(credit, throws / board.throws + _OWN_DICE_FIT * has(sure, hole))
    credit += _GOAL_THIS_TURN * _goal_in_reach(board, position, player, found.goals)
    if board.own_dice and position.round >= _PATIENCE:
        credit += _WAVER * (integer(rules.key(board, position)) >> 8 * player & 255) / 255
    credit -= _PER_TURN * (player < position.player + (position.phase != rules.THROW))
    return credit + _PER_PEG_HELD * count(position.pegs[player]) - found.needed


@kernel
def identity(board: Board, position: Position) -> Any:
    """A hash will do, as nothing is proven of PASSAGE."""
    return (rules.key(board, position),)


@kernel
def promise(board: Board, position: Position, action: int) -> int:
    """Pegs before `stop`. Each round favours another turn of the dice, so that they do not rest."""
    favoured = rules.TURN + position.round % len(board.turns)
    return integer(action < rules.MASTER or action == favoured)
