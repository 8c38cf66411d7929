"""The compiled loop in which bots play.

A code is `RANDOM`, `GREEDY`, `MIXED` minus the chance of a greedy action in `CHANCE_PARTS`, a
number of simulations, `NETWORK` plus a number of simulations, or `OUTSIDE` for a bot that Python
must ask. A `workspace` is `None`, or a search tree and the packed networks. Where any of these or
the `log` is `None`, the code that would use it is not compiled.
"""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.bots.bot import OUTSIDE
from sackson_envs.bots.greedy import greedy_action
from sackson_envs.bots.networks.sparse import likeliest
from sackson_envs.bots.search import guided, mcts
from sackson_envs.engine.position import (
    NO_ACTION,
    PLAYING,
    legal_action,
    mover,
    random_action,
    step,
)
from sackson_envs.engine.random_streams import below
from sackson_envs.jit.bitboards import unsigned
from sackson_envs.jit.compiler import kernel

RANDOM, GREEDY, MIXED, NETWORK = 0, -1, OUTSIDE - 1, 2**32
CHANCE_PARTS = 2**16
MOVE = np.dtype([("game", "i4"), ("player", "i1"), ("action", "i2"), ("throw", "i2")], align=True)


@kernel
def _think(game: Any, code: int, place: int, nodes: Any, networks: Any, halt: Array) -> int:
    board, position, stream = game
    if networks is not None:
        if code == NETWORK:
            return likeliest(board, position, networks[place])
        if nodes is not None:  # noqa: SIM102 (Numba drops a branch only if its test stands alone)
            if code > NETWORK:
                workspace = stream, nodes, halt
                return guided.best_action(
                    board, position, networks[place], code - NETWORK, workspace
                )
    if nodes is not None:
        return mcts.search(board, position, code, stream, nodes, halt)
    return legal_action(position, 0)


@kernel
def choose(
    board: Board,
    position: Position,
    code: int,
    place: int,
    stream: Struct,
    workspace: Any,
    halt: Array,
) -> int:
    """The action of the bot that has this code, and this place in its lineup."""
    if code == RANDOM or (code <= MIXED and below(stream, CHANCE_PARTS) >= MIXED - code):
        return random_action(position, stream)
    if position.num_legal == 1:
        return legal_action(position, 0)
    if workspace is not None:  # noqa: SIM102
        if code > 0:
            return _think((board, position, stream), code, place, workspace[0], workspace[1], halt)
    return greedy_action(board, position, stream)


@kernel
def play_on(
    board: Board,
    position: Position,
    action: int,
    lineup: Array,
    seat: int,
    dice: Struct,
    streams: Struct,
    workspace: Any,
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
        player = mover(position)
        if action == NO_ACTION:
            place = unsigned(player - (player > seat))
            code = OUTSIDE if player == seat else lineup[place]
            if code == OUTSIDE:
                break
            action = choose(board, position, code, place, streams, workspace, halt)
        thrown = step(board, position, action, dice)
        if log is not None:
            log[made].player, log[made].action, log[made].throw = player, action, thrown
        made += 1
        action = NO_ACTION
    return made
