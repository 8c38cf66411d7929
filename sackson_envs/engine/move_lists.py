"""From stored lists of moves back to the position before each, checking every move on the way."""

from typing import Any, NamedTuple

import numpy as np

from sackson_envs.base.resources import check_memory
from sackson_envs.base.types import Array
from sackson_envs.engine import hooks
from sackson_envs.engine.position import is_legal
from sackson_envs.engine.rewards import NOBODY, pay, write_scores
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import entry

FITS, ILLEGAL_ACTION, TOO_FEW_THROWS, TOO_MANY_THROWS = range(4)


class Retraced(NamedTuple):
    positions: Array
    """The position struct before each action."""
    ends: Array
    scores: Array
    rewards: Array
    fault: int
    """Unless it is `FITS`, the arrays are filled only up to `game` and its action `step`."""
    game: int
    step: int


def retrace_games(rules: Ruleset, payoff: Array, starts: Array, *moves: Array) -> Retraced:
    """Play games over. Each has so many of the actions and the throws, one game after another."""
    actions, lengths, throws, throw_counts = moves = tuple(np.array(x, np.int64) for x in moves)
    for values, counts in ((actions, lengths), (throws, throw_counts)):
        if len(counts) != len(starts) or counts.min(initial=0) < 0 or counts.sum() != len(values):
            raise ValueError("The counts do not divide the moves among the games.")
    if not np.all((throws >= 0) & (throws < rules.board["throws"][0])):
        raise ValueError("The dice have no throw of such a number.")
    check_memory(len(actions), "positions", starts.itemsize)
    positions, ends = np.empty(len(actions), starts.dtype), starts.copy()
    shape = (len(starts), rules.players)
    scores, rewards = np.empty(shape, np.int64), np.empty(shape, np.float64)
    outputs = positions, ends, scores, rewards
    return Retraced(*outputs, *_retrace(rules.board, payoff, moves, outputs))


@entry
def _retrace(boards: Array, payoff: Array, moves: Any, outputs: Any) -> tuple[int, int, int]:
    (actions, lengths, throws, throw_counts), (positions, games, scores, rewards) = moves, outputs
    board, step, thrown = boards[0], 0, 0
    for i in range(len(games)):
        position, last_throw = games[i], thrown + throw_counts[i]
        for _ in range(lengths[i]):
            positions[step] = position
            if not is_legal(position, actions[step]):
                return ILLEGAL_ACTION, i, step
            if hooks.play(board, position, actions[step]):
                if thrown == last_throw:
                    return TOO_FEW_THROWS, i, step
                hooks.throw(board, position, throws[thrown])
                thrown += 1
            step += 1
        if thrown < last_throw:
            return TOO_MANY_THROWS, i, step
        write_scores(board, position, scores[i])
        pay(board, position, payoff[0], None, None, NOBODY, rewards[i])
    return FITS, len(games), step
