"""From stored games back to the position before each action, checking every move on the way."""

from typing import NamedTuple

import numpy as np

from sackson_envs.core import hooks
from sackson_envs.core.compiler import Array, entry
from sackson_envs.core.game import Game
from sackson_envs.core.machine import check_memory
from sackson_envs.core.position import is_legal
from sackson_envs.core.rewards import LEDGER, NOBODY, pay, write_scores

FITS, ILLEGAL_ACTION, TOO_FEW_THROWS, TOO_MANY_THROWS = range(4)


class Unrolled(NamedTuple):
    positions: Array
    """The position record before each action."""
    ends: Array
    scores: Array
    rewards: Array
    fault: int
    """Unless it is `FITS`, the arrays are filled only up to `game` and its action `step`."""
    game: int
    step: int


def unroll(
    game: Game,
    terms: Array,
    starts: Array,
    actions: Array,
    lengths: Array,
    throws: Array,
    throw_counts: Array,
) -> Unrolled:
    """Play games over. Each has so many of the actions and the throws, one game after another."""
    for values, counts in ((actions, lengths), (throws, throw_counts)):
        if len(counts) != len(starts) or counts.min(initial=0) < 0 or counts.sum() != len(values):
            raise ValueError("The counts do not divide the moves among the games.")
    if not np.all((throws >= 0) & (throws < game.rules.board["throws"][0])):
        raise ValueError("The dice have no throw of such a number.")
    check_memory(len(actions), "positions", starts.itemsize)
    positions, ends = np.empty(len(actions), starts.dtype), starts.copy()
    shape = (len(starts), game.num_players)
    scores, rewards = np.empty(shape, np.int64), np.empty(shape, np.float64)
    moves = [np.array(part, np.int64) for part in (actions, lengths, throws, throw_counts)]
    outcome = _unroll(
        game.rules.board, terms, np.zeros(1, LEDGER), ends, positions, scores, rewards, *moves
    )
    return Unrolled(positions, ends, scores, rewards, *outcome)


@entry
def _unroll(
    boards: Array,
    terms: Array,
    ledgers: Array,
    games: Array,
    positions: Array,
    scores: Array,
    rewards: Array,
    actions: Array,
    lengths: Array,
    throws: Array,
    throw_counts: Array,
) -> tuple[int, int, int]:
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
        pay(board, position, terms[0], ledgers[0], NOBODY, rewards[i])
    return FITS, len(games), step
