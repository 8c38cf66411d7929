"""PASSAGE's `expert`: it plans the whole turn, and looks at everyone's next one.

A position is worth what the nearest rival still needs, less what the player needs, by `steiner`.
After each action the planner takes the best path by that measure, and then the Master's best hole.
To the result it adds what the next turn of each player promises, over all throws of the dice. A
*hand* is a set of colours that the dice can show, and paths are searched for all hands at once.
"""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine.hooks import LONGEST_LINE
from sackson_envs.engine.position import legal_action, mover
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.ai.steiner import PRICES, UNREACHABLE, cost_to_link, set_prices
from sackson_envs.games.passage.geometry import (
    COLOURS,
    DIAGONAL,
    EAST,
    HANDS,
    MOST_PLAYERS,
    NORTH,
    SPOTS,
    THROWS,
    TURNS,
)
from sackson_envs.jit.bitboards import Cells, count, each, has, lowest_cell, unsigned
from sackson_envs.jit.byte_vectors import fill
from sackson_envs.jit.compiler import integer, kernel
from sackson_envs.jit.scratch import copy_of, overwrite, scratch

# The prices of pegs, the weight of the rival, of a peg held, of the own and the others' next turn,
# and the worth of a win in sight. `benchmarks/tune_planner.py` found them by matches.
PLAIN, MIXED, RIVAL, PEG_HELD, OWN_TURN, OTHER_TURN, WIN = range(7)
WEIGHTS = np.array([6.5, 10, 0.59, 0.06, 0.74, 1.05, 5.3])
# With four players, hindering one mostly helps the others, and a long shot at a win pays less.
WEIGHTS_FOR_FOUR = np.array([6.5, 10, 0.3, 0.06, 0.4, 0.3, 1])

_WON = 100.0  # Plus the score.
_PATHS_NOW, _PATHS_LATER = 3000, 200  # The most that one search of paths looks at.
_HANDS, _THROWS, _FACES = len(HANDS), len(THROWS), len(COLOURS)
_SURVEY = np.dtype(
    [
        ("prices", PRICES),
        ("openers", np.int64, (SPOTS, DIAGONAL + 1)),  # By passage and step: the hands, as bits.
        ("hand", np.int64, (2**_FACES,)),  # By set of colours.
        (
            "reach",
            np.int64,
            (_THROWS,),
        ),  # In `skill`, by throw: the hands that it can be turned to.
        ("turned", np.uint8, (_THROWS, len(TURNS))),
        ("gains", np.float64, (_HANDS,)),  # What `_search_paths` found, by hand.
        ("best_path", np.int64, (LONGEST_LINE,)),
    ],
    align=True,
)
_STEP = np.dtype(
    [
        ("hole", "i8"),
        ("left", "i8"),
        ("hands", "i8"),
        ("path", "i8"),
        ("needs", "i8", (MOST_PLAYERS,)),
    ]
)
_PATH = np.dtype([("steps", _STEP, (LONGEST_LINE,))])


@kernel
def _colours(dice: Array) -> int:
    return 1 << dice[0] | 1 << dice[1] | 1 << dice[2]


@kernel
def _throw_of(dice: Array) -> int:
    return unsigned((dice[0] * _FACES + dice[1]) * _FACES + dice[2])


@kernel
def _survey(board: Board, position: Position, weights: Array, known: Struct) -> None:
    set_prices(board, position, integer(weights[PLAIN]), integer(weights[MIXED]), known.prices)
    fill(known.openers, 0)
    for hand in range(_HANDS):
        known.hand[_colours(board.hands[hand])] = hand
        through = rules.opened_by(board, position, board.hands[hand])
        for axis, step in enumerate((EAST, NORTH, DIAGONAL)):
            for hole in each(through[axis]):
                known.openers[hole, step] |= 1 << hand
    trial = copy_of(position)
    for throw in range(_THROWS * board.skill):
        known.reach[throw] = 0
        for turn in range(len(board.turns)):
            rules.show_dice(board, trial, throw)
            rules.turn_dice(board, trial, turn)
            known.turned[throw, turn] = _throw_of(trial.dice)
            known.reach[throw] |= 1 << known.hand[_colours(trial.dice)]


@kernel
def _need(board: Board, pegs: Cells, weights: Array, known: Struct) -> int:
    return cost_to_link(board, pegs, known.prices, integer(weights[PLAIN]))


@kernel
def _worth(board: Board, position: Position, player: int, step: Struct, weights: Array) -> float:
    """In pegs, for a player who has added the step's path."""
    nearest, held = UNREACHABLE, count(position.pegs[player] | step.path)
    for other in range(board.players):
        if other != player:
            nearest = min(nearest, step.needs[other])
    lead = (weights[RIVAL] * nearest - step.needs[player]) / weights[MIXED]
    return lead + weights[PEG_HELD] * held + weights[WIN] * (step.needs[player] == 0)


@kernel
def _assess(board: Board, position: Position, weights: Array, known: Struct, step: Struct) -> None:
    step.path = 0
    for player in range(board.players):
        step.needs[player] = _need(board, position.pegs[player], weights, known)


@kernel
def _search_paths(board: Board, position: Position, player: int, start: Struct, aids: Any) -> int:
    """Try the paths from `start.hole` for `start.hands`, and note each hand's best gain.

    Returns the length of the best path of all. Among winning ones that is the one that scores most.
    """
    weights, known, most = aids
    steps, links, free = (
        scratch(_PATH).steps,
        rules.links(board, position),
        rules.enterable(position, player),
    )
    overwrite(steps[0], start)
    steps[0].left = rules.neighbours(1 << start.hole, links) & free
    fill(known.gains, 0)
    before, best, length, depth = _worth(board, position, player, start, weights), 0.0, 0, 0
    while depth >= 0 and most:
        last, step = steps[unsigned(depth)], steps[unsigned(depth + 1)]
        if not last.left:
            depth -= 1
            continue
        hole = lowest_cell(last.left)
        last.left &= last.left - 1
        step.hands = (
            last.hands
            & known.openers[unsigned(min(hole, last.hole)), unsigned(abs(hole - last.hole))]
        )
        if not step.hands:
            continue
        step.hole, step.path = hole, last.path | 1 << hole
        step.left = rules.neighbours(1 << hole, links) & free & ~step.path
        for each_player in range(board.players):
            pegs, step.needs[each_player] = position.pegs[each_player], last.needs[each_player]
            if each_player == player or has(pegs, hole):
                pegs = pegs | step.path if each_player == player else pegs & ~step.path
                step.needs[each_player] = _need(board, pegs, weights, known)
        depth, most = depth + 1, most - 1
        gain = _worth(board, position, player, step, weights) - before
        for hand in each(step.hands):
            known.gains[hand] = max(known.gains[hand], gain)
        if step.needs[player] == 0:
            trial = copy_of(position)
            trial.pegs[player] |= step.path
            gain = _WON + rules.winning_score(board, trial, player)
        if gain > best:
            best, length = gain, depth
            for index in range(depth):
                known.best_path[index] = steps[index + 1].hole
    return length


@kernel
def _best_among(known: Struct, hands: int) -> float:
    best = 0.0
    for hand in each(hands):
        best = max(best, known.gains[hand])
    return best


@kernel
def _next_turn(board: Board, position: Position, player: int, start: Struct, aids: Any) -> float:
    """The gain that a player may expect from a path that begins in `start.hole`."""
    known, throw, total = aids[1], _throw_of(position.dice), 0.0
    is_next = board.skill and player == (position.player + 1) % board.players
    start.hands = known.reach[throw] if is_next else (1 << _HANDS) - 1
    _search_paths(board, position, player, start, aids)
    if is_next:
        return _best_among(known, start.hands)
    if board.skill:
        for turn in range(len(board.turns)):
            total += _best_among(known, known.reach[known.turned[throw, turn]])
        return total / len(board.turns)
    for hand in range(_HANDS):
        total += known.gains[hand] * board.hand_throws[hand]
    return total / _THROWS


@kernel
def _finish(
    board: Board, position: Position, holes: Cells, weights: Array, known: Struct
) -> tuple[float, int]:
    """The value of ending the turn with the Master in the best of some holes, and that hole."""
    player, start, aids = mover(position), scratch(_STEP), (weights, known, _PATHS_LATER)
    rules.move_master(position, lowest_cell(holes))
    _assess(board, position, weights, known, start)
    best, best_hole = -1.0, 0
    for hole in each(holes):
        start.hole = hole
        gain = _next_turn(board, position, player, start, aids)
        if gain > best:
            best, best_hole = gain, hole
    rules.move_master(position, best_hole)
    value = _worth(board, position, player, start, weights) + weights[OWN_TURN] * best
    for other in range(board.players):
        if other != player and rules.master_of(position, other):
            start.hole = lowest_cell(rules.master_of(position, other))
            gain = _next_turn(board, position, other, start, aids)
            value -= weights[OTHER_TURN] * gain / (board.players - 1)
    return value, best_hole


@kernel
def plan(board: Board, position: Position, weights: Array, values: Array, lines: Array) -> None:
    known, trial, start = scratch(_SURVEY), copy_of(position), scratch(_STEP)
    _survey(board, position, weights, known)
    fill(lines, -1)
    for index in range(position.num_legal):
        overwrite(trial, position)
        action, line, made = legal_action(position, index), lines[index], 1
        line[0], holes = action, 1 << (action - rules.MASTER) % SPOTS
        moves_master = rules.MASTER <= action < rules.STOP
        if not moves_master:
            rules.play(board, trial, action)
            if trial.phase == rules.PLACE:
                _assess(board, trial, weights, known, start)
                start.hole, start.hands = trial.at, 1 << known.hand[_colours(trial.dice)]
                length = _search_paths(
                    board, trial, mover(trial), start, (weights, known, _PATHS_NOW)
                )
                while trial.phase == rules.PLACE:
                    line[made] = (
                        rules.PEG + known.best_path[made - 1] if made <= length else rules.STOP
                    )
                    rules.play(board, trial, integer(line[made]))
                    made += 1
            holes = trial.pegs[mover(position)]
        if trial.phase == rules.OVER:
            values[index] = _WON + rules.score(board, trial, mover(position))
            continue
        values[index], hole = _finish(board, trial, holes, weights, known)
        if not moves_master:
            line[made] = rules.MASTER + hole
