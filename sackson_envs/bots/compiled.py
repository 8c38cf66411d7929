"""Compiled bots by code, and the loop in which they play.

A code is `RANDOM`, `GREEDY`, a number of simulations, or `OUTSIDE` for a bot that Python must ask.
Where `nodes` or `log` is `None`, the search or the logging is not even compiled.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sackson_envs.bots import tree
from sackson_envs.bots.greedy import greedy_action
from sackson_envs.bots.mcts import search
from sackson_envs.core.bits import natural
from sackson_envs.core.compiler import Array, Board, Position, Struct, kernel
from sackson_envs.core.game import Game
from sackson_envs.core.position import PLAYING, legal_action, mover, random_action, step

RANDOM, GREEDY, OUTSIDE = 0, -1, -2
NO_ACTION = -1
MOVE = np.dtype([("game", np.int32), ("action", np.int16), ("throw", np.int16)], align=True)


def new_tree(game: Game, codes: Iterable[int]) -> Array | None:
    """One thread's room for the largest search among the codes. Untouched nodes cost no memory."""
    simulations = max(codes)
    return np.empty(tree.capacity(game, simulations), tree.NODE) if simulations > 0 else None


def new_halt() -> Array:
    return np.zeros(1, np.bool_)


@kernel
def choose(
    board: Board, position: Position, code: int, stream: Struct, nodes: Any, halt: Array
) -> int:
    if code == RANDOM:
        return random_action(position, stream)
    if position.choices == 1:
        return legal_action(position, 0)
    if nodes is not None:  # noqa: SIM102 (Numba drops the branch only if this test stands alone)
        if code != GREEDY:
            return search(board, position, code, stream, nodes, halt)
    return greedy_action(board, position, stream)


@kernel
def play_on(
    board: Board,
    position: Position,
    action: int,
    lineup: Array,
    seat: int,
    dice: Struct,
    choices: Struct,
    nodes: Any,
    halt: Array,
    log: Any,
) -> int:
    """Make `action`, unless it is `NO_ACTION`, and let compiled bots play as far as they can.

    `lineup` has a code for each player but `seat`, whose turn also stops the play, as does a full
    log. Returns the number of actions made.
    """
    made = 0
    while position.status == PLAYING and not halt[0]:
        if log is not None:  # noqa: SIM102
            if made == len(log):
                break
        if action == NO_ACTION:
            player = mover(position)
            code = OUTSIDE if player == seat else lineup[natural(player - (player > seat))]
            if code == OUTSIDE:
                break
            action = choose(board, position, code, choices, nodes, halt)
        thrown = step(board, position, action, dice)
        if log is not None:
            log[made].action, log[made].throw = action, thrown
        made += 1
        action = NO_ACTION
    return made
