"""How well a PASSAGE player stands: the pegs still needed to link the edges."""

import numpy as np

from sackson_envs.core.bits import Cells, count, each, lowest_cell
from sackson_envs.core.compiler import Board, Position, Struct, kernel
from sackson_envs.core.scratch import scratch
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.geometry import EDGE_HOLES, HOLES
from sackson_envs.games.passage.rules import Passages, neighbours

FAR = 12  # Edges that would take more pegs than this, or cannot be reached, count as this many.
SIDES = len(EDGE_HOLES)

SURVEY = np.dtype(
    [
        # `near[k, edge]`: the holes that k new pegs can link to the edge, the hole's own included.
        ("near", np.int64, (FAR, SIDES)),
        ("groups", np.int64, (len(HOLES),)),
        ("halos", np.int64, (len(HOLES),)),  # Each group with its neighbours.
        ("group_count", np.int64),
        ("needed", np.int64),  # The pegs that the best group lacks, edge by edge.
        ("best", np.int64),  # The groups that lack no more than that.
        ("goals", np.int64),  # Holes beside those groups that bring one nearer to a missing edge.
    ]
)

# What counts beside the pegs needed, in pegs. Together these stay under one peg.
_PER_PEG = 0.01
_PER_GOAL_BY_MASTER = 0.12
_PER_EXIT = 0.03
_GOAL_IN_REACH = 0.3
_WIN = 20.0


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
def _find_distances(own: Cells, through: Passages, found: Struct) -> None:
    """Grow out from each edge, one new peg at a time. The player's groups come free."""
    settled = False
    for pegs in range(FAR):
        if settled:
            for side in range(SIDES):
                found.near[pegs, side] = found.near[pegs - 1, side]
            continue
        settled = pegs > 0
        for side in range(SIDES):
            before = found.near[pegs - 1, side] if pegs else 0
            holes = EDGE_HOLES[side] & own
            if pegs:
                holes = before | (neighbours(before, through) | EDGE_HOLES[side]) & ~own
            grown = holes
            for index in range(found.group_count):
                grown |= found.groups[index] if found.halos[index] & holes else 0
            found.near[pegs, side] = grown
            settled &= grown == before


@kernel
def survey(board: Board, position: Position, player: int, found: Struct) -> None:
    """Fill a `SURVEY`. Others' pegs are no obstacle, since a path removes them and Masters move."""
    own, free = position.pegs[player], rules.enterable(position, player)
    through = rules.links(board, position)
    _find_groups(own, through, found)
    _find_distances(own, through, found)
    found.needed, found.best, found.goals = board.edges * FAR, 0, 0
    for index in range(found.group_count):
        group, needed, goals, missing = found.groups[index], 0, 0, board.edges
        for pegs in range(FAR):
            for side in range(SIDES):
                before = found.near[pegs - 1, side] if pegs else 0
                arrives = bool(group & found.near[pegs, side] & ~before)
                missing -= arrives
                goals |= found.near[pegs, side] if arrives else 0
            needed += max(missing, 0)
            if missing <= 0 or needed > found.needed:
                break
        if needed < found.needed:
            found.needed, found.best, found.goals = needed, 0, 0
        if needed == found.needed:
            found.best |= group
            found.goals |= goals & found.halos[index] & free


@kernel
def _prospects(hole: int, goals: Cells, free: Cells, through: Passages) -> float:
    """What a Master in this hole may hope for from its next turn."""
    exits = neighbours(1 << hole, through) & free
    return _PER_GOAL_BY_MASTER * count(exits & goals) + _PER_EXIT * count(exits)


@kernel
def standing(board: Board, position: Position, player: int) -> float:
    """Minus the pegs needed, with small credits for pegs, a well-placed Master and an open path."""
    if position.phase == rules.OVER and player == position.player:
        return _WIN + rules.score(board, position, player) * _PER_PEG
    own = position.pegs[player]
    if not own:
        return -3.5 * board.edges  # As from the middle of the board.
    found = scratch(SURVEY)
    survey(board, position, player, found)
    free, through = rules.enterable(position, player), rules.links(board, position)
    in_turn = player == position.player and position.phase in (rules.PLACE, rules.MOVE_MASTER)
    credit = 0.0
    for hole in each(own if in_turn else rules.master_of(position, player)):
        credit = max(credit, _prospects(hole, found.goals, free, through))
    if in_turn and position.phase == rules.PLACE:
        reach = rules.spread(1 << position.at, free, rules.open_passages(board, position))
        credit += _GOAL_IN_REACH * bool(reach & found.goals)
    return credit + _PER_PEG * count(own) - found.needed
