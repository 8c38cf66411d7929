"""PASSAGE's `expert`: it plans the whole turn, and looks at everyone's next one.

A position is worth what the nearest rival still needs, less what the player needs, by `steiner`.
After each action the planner takes the best path by that measure, and then the Master's best hole.
To the result it adds what the next turn of each player promises, over all throws of the dice. A
*hand* is a set of colours that the dice can show, and paths are searched for all hands at once.
A path that takes a Master also takes what that Master's next turn promised.
"""

import math
from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine.hooks import LONGEST_LINE
from sackson_envs.engine.position import legal_action, mover
from sackson_envs.engine.random_streams import hash_of
from sackson_envs.games.passage import geometry, rules
from sackson_envs.games.passage.ai.steiner import PRICES, cost_to_link, set_prices
from sackson_envs.games.passage.geometry import HOLES, MOST_PLAYERS, SPOTS, STEPS, TURNS
from sackson_envs.games.passage.simd import UNREACHABLE
from sackson_envs.jit.bitboards import Cells, count, each, has, lowest_cell, packed
from sackson_envs.jit.compiler import integer, kernel, unsigned
from sackson_envs.jit.scratch import copy_of, fill, overwrite, scratch, struct_dtype

# The weights, which `benchmarks/tune_planner.py` finds by matches.
(
    PLAIN,  # The price of a peg behind a passage of one colour,
    MIXED,  # and of two.
    CURVE,  # How much dearer the last pegs are than the first.
    RIVAL,  # What the rival's need counts beside the player's own.
    PEG_HELD,
    PEG_TAKEN,
    OWN_TURN,  # What the player's next turn counts,
    OTHER_TURN,  # and those of the others.
    WIN,  # The worth of a win in sight.
    BOUNTY,  # That of a Master, in choosing the path that is then judged in full.
    LOST_TURN,  # What the turn counts that a player loses with the Master.
    LATER,  # What a path counts for which a player's own dice must be turned twice.
    PATIENCE,  # The round from which the planner varies its play in `skill`.
) = range(13)
WEIGHTS = np.array([6.5, 10, 0.88, 0.55, 0.13, 0.04, 0.82, 0.95, 2.8, 1.15, 0.9, 0.3, 20])
# With four players, hindering one mostly helps the others, and a long shot at a win pays less.
WEIGHTS_FOR_FOUR = np.array([6.5, 10, 0, 0.3, 0.06, 0, 0.4, 0.3, 1, 0.2, 1, 0.3, 20])

_MIDDLE = packed(HOLES[name] for name in ("d4", "e4", "d5", "e5"))
_MIDGAME = 6  # The pegs needed at which `CURVE` leaves the worth of one more as it is.
_WON = 100.0  # Plus the score.
_PATHS_NOW, _PATHS_LATER = 3000, 200  # The most that one search of paths looks at.
_HANDS, _THROWS, _FACES = len(geometry.HANDS), len(geometry.THROWS), len(geometry.COLOURS)
_EVERY_HAND = (1 << _HANDS) - 1
_SURVEY = struct_dtype(
    prices=PRICES,
    openers=(np.int64, (SPOTS, max(STEPS) + 1)),  # By passage and step: the hands, as bits.
    hand=(np.int64, 2**_FACES),  # By set of colours.
    # In `skill`, by throw: the hands that it can be turned to.
    reach=(np.int64, _THROWS),
    turned=(np.uint8, (_THROWS, len(TURNS))),
    gains=(np.float64, _HANDS),  # What `_search_paths` found, by hand.
    # The same of paths through each hole in `watched`.
    through=(np.float64, (SPOTS, _HANDS)),
    watched=np.int64,
    hopes=(np.float64, SPOTS),  # By the Master's hole: what the next turn promises,
    values=(np.float64, SPOTS),  # and the value of ending the turn there.
    prey=np.int64,  # The Masters that stay where they are until the path is laid.
    best_path=(np.int64, LONGEST_LINE),
)
_STEP = struct_dtype(hole="i8", left="i8", hands="i8", path="i8", needs=("i8", MOST_PLAYERS))
_WEIGHTS = struct_dtype(all=(np.float64, len(WEIGHTS)))
_BY_HAND = struct_dtype(gains=(np.float64, _HANDS))
_PATH = struct_dtype(steps=(_STEP, LONGEST_LINE))


@kernel
def _colours(dice: Array) -> int:
    return 1 << dice[0] | 1 << dice[1] | 1 << dice[2]


@kernel
def _survey(board: Board, position: Position, weights: Array, known: Struct) -> None:
    set_prices(board, position, integer(weights[PLAIN]), integer(weights[MIXED]), known.prices)
    fill(known.openers, 0)
    known.watched = known.prey = 0
    for hand in range(_HANDS):
        known.hand[_colours(board.hands[hand])] = hand
        through = rules.opened_by(board, position, board.hands[hand])
        for axis, step in enumerate(STEPS):
            for hole in each(through[axis]):
                known.openers[hole, step] |= 1 << hand
    trial = copy_of(position)
    for throw in range(_THROWS * board.skill):
        known.reach[throw] = 0
        for turn in range(len(board.turns)):
            rules.show_dice(board, trial, throw)
            rules.turn_dice(board, trial, turn)
            known.turned[throw, turn] = rules.throw_of(trial.dice)
            known.reach[throw] |= 1 << known.hand[_colours(trial.dice)]


@kernel
def _need(board: Board, pegs: Cells, weights: Array, known: Struct) -> int:
    return cost_to_link(board, pegs, known.prices, integer(weights[PLAIN]))


@kernel
def _effort(need: int, weights: Array) -> float:
    """Turn a need into pegs. The last few count most, since few throws lead to them."""
    pegs = need / weights[MIXED]
    return pegs + weights[CURVE] * (2 * math.sqrt(_MIDGAME * pegs) - pegs)


@kernel
def _worth(board: Board, position: Position, player: int, step: Struct, weights: Array) -> float:
    """Value the position, in pegs, for a player who has added the step's path."""
    nearest, held, theirs = UNREACHABLE, count(position.pegs[player] | step.path), 0
    for other in range(board.players):
        if other != player:
            nearest = min(nearest, step.needs[other])
            theirs += count(position.pegs[other] & ~step.path)
    lead = weights[RIVAL] * _effort(nearest, weights) - _effort(step.needs[player], weights)
    lead -= weights[PEG_TAKEN] * theirs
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
    steps = scratch(_PATH).steps
    links, free = rules.links(board, position), rules.enterable(board, position, player)
    overwrite(steps[0], start)
    steps[0].left = rules.neighbours(1 << start.hole, links) & free
    fill(known.gains, 0)
    for hole in each(known.watched):
        for hand in range(_HANDS):
            known.through[hole, hand] = -np.inf
    before, best, length, depth = _worth(board, position, player, start, weights), 0.0, 0, 0
    while depth >= 0 and most:
        last, step = steps[unsigned(depth)], steps[unsigned(depth + 1)]
        if not last.left:
            depth -= 1
            continue
        hole = lowest_cell(last.left)
        last.left &= last.left - 1
        passage, stride = unsigned(min(hole, last.hole)), unsigned(abs(hole - last.hole))
        step.hands = last.hands & known.openers[passage, stride]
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
        gain += weights[BOUNTY] * count(step.path & known.prey)
        for hand in each(step.hands):
            known.gains[hand] = max(known.gains[hand], gain)
        for crossed in each(step.path & known.watched):
            for hand in each(step.hands):
                known.through[crossed, hand] = max(known.through[crossed, hand], gain)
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
def _best_among(gains: Array, hands: int) -> float:
    best = 0.0
    for hand in each(hands):
        best = max(best, gains[hand])
    return best


@kernel
def _expected(board: Board, position: Position, player: int, gains: Array, aids: Any) -> float:
    """What a player's next turn promises, given the best gain with each hand."""
    (weights, known, _), throw, total = aids, rules.dice_of(board, position, player), 0.0
    if board.own_dice:
        now = _best_among(gains, known.reach[throw])
        return now + weights[LATER] * (_best_among(gains, _EVERY_HAND) - now)
    if board.skill and player == (position.player + 1) % board.players:
        return _best_among(gains, known.reach[throw])
    if board.skill:
        for turn in range(len(board.turns)):
            total += _best_among(gains, known.reach[known.turned[throw, turn]])
        return total / len(board.turns)
    for hand in range(_HANDS):
        total += gains[hand] * board.hand_throws[hand]
    return total / _THROWS


@kernel
def _raid(board: Board, position: Position, start: Struct, hole: int, aids: Any) -> float:
    """The most that the mover loses if a new Master removes a peg, other than that in `hole`."""
    (weights, known, _), pegs = aids, position.pegs[mover(position)]
    worst = need = start.needs[mover(position)]
    for lost in each(pegs & ~(1 << hole)):
        worst = max(worst, _need(board, pegs & ~(1 << lost), weights, known))
    return _effort(worst, weights) - _effort(need, weights)


@kernel
def _finish(board: Board, position: Position, holes: Cells, weights: Array, known: Struct) -> int:
    """The best of some holes for the Master. Its value is in `known.values`."""
    player, start, aids = mover(position), scratch(_STEP), (weights, known, _PATHS_LATER)
    hopes, values, gains = known.hopes, known.values, scratch(_BY_HAND).gains
    best = lowest_cell(holes)
    rules.move_master(position, best)
    _assess(board, position, weights, known, start)
    start.hands, worth = _EVERY_HAND, _worth(board, position, player, start, weights)
    for hole in each(holes):
        start.hole = hole
        _search_paths(board, position, player, start, aids)
        hopes[hole] = _expected(board, position, player, known.gains, aids)
        values[hole] = worth + weights[OWN_TURN] * hopes[hole]
        best = hole if values[hole] > values[best] else best
    if board.blocking:  # Then the others' paths depend on the hole.
        rules.move_master(position, best)
        holes = 1 << best
    known.watched = holes
    for other in range(board.players):
        master, share = rules.master_of(position, other), weights[OTHER_TURN] / (board.players - 1)
        if other != player and master:
            start.hole = lowest_cell(master)
            _search_paths(board, position, other, start, aids)
            for hole in each(holes):
                prize = weights[LOST_TURN] * weights[OWN_TURN] * hopes[hole]
                for hand in range(_HANDS):
                    gains[hand] = max(known.gains[hand], known.through[hole, hand] + prize)
                values[hole] -= share * _expected(board, position, other, gains, aids)
        elif position.round and not position.pegs[other]:
            for hole in each(holes):
                values[hole] -= _raid(board, position, start, hole, aids) / (board.players - 1)
    known.watched = 0
    for hole in each(holes):
        best = hole if values[hole] > values[best] else best
    return best


@kernel
def _vary(board: Board, position: Position, usual: Array, weights: Array) -> None:
    """Without throws, fixed weights would repeat a position for ever, and never call a bluff.

    So late in a game, each turn has its own measure of caution and of hope.
    """
    for index in range(len(weights)):
        weights[index] = usual[index]
    if board.skill and position.round >= usual[PATIENCE]:
        bits = integer(hash_of((np.uint64(position.round), np.uint64(position.player)), 0))
        caution, hope = (1 + (bits & 7)) / 8, (1 + (bits >> 3 & 7)) / 8
        for index in (RIVAL, PEG_TAKEN, OTHER_TURN, BOUNTY):
            weights[index] *= caution
        weights[OWN_TURN] *= hope


@kernel
def plan(board: Board, position: Position, usual: Array, values: Array, lines: Array) -> None:
    known, trial, start = scratch(_SURVEY), copy_of(position), scratch(_STEP)
    weights = scratch(_WEIGHTS).all
    _vary(board, position, usual, weights)
    _survey(board, position, weights, known)
    fill(lines, -1)
    pegs = position.pegs[mover(position)]
    all_at_once = position.phase == rules.MOVE_MASTER and pegs != 0 and not board.blocking
    if all_at_once:  # Then `known.values` has the value of every hole.
        _finish(board, trial, pegs, weights, known)
    for index in range(position.num_legal):
        overwrite(trial, position)
        action, line, made = legal_action(position, index), lines[index], 1
        line[0], holes = action, 1 << (action - rules.MASTER) % SPOTS
        moves_master = rules.MASTER <= action < rules.STOP
        if not moves_master:
            rules.play(board, trial, action)
            if trial.phase == rules.PLACE:
                known.prey = trial.masters
                _assess(board, trial, weights, known, start)
                start.hole, start.hands = trial.at, 1 << known.hand[_colours(trial.dice)]
                aids = weights, known, _PATHS_NOW
                length = _search_paths(board, trial, mover(trial), start, aids)
                known.prey = 0
                while trial.phase == rules.PLACE:
                    step = rules.PEG + known.best_path[made - 1] if made <= length else rules.STOP
                    line[made] = step
                    rules.play(board, trial, integer(step))
                    made += 1
            # Without a peg, the dice are judged from one hole of the many.
            holes = trial.pegs[mover(position)] or 1 << lowest_cell(_MIDDLE & ~trial.masters)
        if trial.phase == rules.OVER:
            values[index] = _WON + rules.score(board, trial, mover(position))
            continue
        hole = lowest_cell(holes) if all_at_once else _finish(board, trial, holes, weights, known)
        values[index] = known.values[hole]
        if not moves_master:
            line[made] = rules.MASTER + hole
