"""The compiled loop in which bots play.

A code is `RANDOM`, `GREEDY`, `MIXED` minus the chance of a greedy action in `CHANCE_PARTS`, a
number of simulations, `NETWORK` plus a number of simulations, `SAMPLED` for a network whose actions
are drawn from its policy, or `OUTSIDE` for a bot that Python must ask. A `workspace` is `None`, or
a search tree and a table of the packed networks. A game has `members` only with a pool. Where any
of these or the `log` is `None`, the code that would use it is not compiled. The `game` in which
a bot chooses is a board, a position and a random stream.
"""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Struct
from sackson_envs.bots.bot import OUTSIDE
from sackson_envs.bots.greedy import greedy_action
from sackson_envs.bots.networks.sparse import policy_action
from sackson_envs.bots.search import guided, mcts
from sackson_envs.engine.notation import NO_ACTION
from sackson_envs.engine.position import PLAYING, legal_action, mover, random_action, step
from sackson_envs.engine.random_streams import below, fraction
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.float_vectors import BLOCK
from sackson_envs.jit.foreign import matrix_at

RANDOM, GREEDY, MIXED, NETWORK = 0, -1, OUTSIDE - 1, 2**32
SAMPLED, CHANCE_PARTS = 2 * NETWORK, 2**16
MOVE = np.dtype([("game", "i4"), ("player", "i1"), ("action", "i2"), ("throw", "i2")], align=True)


@kernel
def _think(game: Any, code: int, place: int, nodes: Any, networks: Any, halt: Array) -> int:
    board, position, stream = game
    if networks is not None:
        network = matrix_at(BLOCK, networks[place, 0], networks[place, 1], networks[place, 2])
        if code % NETWORK == 0:
            return policy_action(board, position, network, stream, code == SAMPLED)
        if nodes is not None:  # noqa: SIM102 (Numba drops a branch only if its test stands alone)
            if code > NETWORK:
                workspace = stream, nodes, halt
                return guided.best_action(board, position, network, code - NETWORK, workspace)
    if nodes is not None:
        return mcts.search(board, position, code, stream, nodes, halt)
    return legal_action(position, 0)


@kernel
def choose(game: Any, code: int, place: int, workspace: Any, halt: Array) -> int:
    """The action of the bot that has this code, and this place in its lineup."""
    board, position, stream = game
    if code == RANDOM or (code <= MIXED and below(stream, CHANCE_PARTS) >= MIXED - code):
        return random_action(position, stream)
    if position.num_legal == 1:
        return legal_action(position, 0)
    if workspace is not None:  # noqa: SIM102
        if code > 0:
            return _think(game, code, place, workspace[0], workspace[1], halt)
    return greedy_action(board, position, stream)


@kernel
def draw_members(bounds: Array, places: int, seat: int, stream: Struct, members: Array) -> None:
    """Draw the number of the bot for each player of a game. The player in `seat` gets -1."""
    for player in range(len(members)):
        number = -1 if player == seat else player - (player > seat)
        if number >= 0 and bounds[number] < 1:
            drawn = fraction(stream)
            while drawn >= bounds[number]:
                number += places
        members[player] = number


@kernel
def place_of(player: int, seat: int, members: Any) -> int:
    """The number of a player's bot in a lineup that leaves out `seat`."""
    return unsigned(player - (player > seat) if members is None else max(members[player], 0))


@kernel
def play_on(game: Any, action: int, dice: Struct, bots: Any, halt: Array, log: Any) -> int:
    """Make `action`, unless it is `NO_ACTION`, and let compiled bots play as far as they can.

    The `codes` of the `bots` are for each player but `seat`, whose turn also stops the play, as
    does a full log. With a pool, `members` says which of the codes each player has. Returns the
    number of actions made.
    """
    (board, position, _), (codes, members, seat, workspace) = game, bots
    made = 0
    while position.status == PLAYING and not halt[0]:
        if log is not None:  # noqa: SIM102
            if made == len(log):
                break
        player = mover(position)
        if action == NO_ACTION:
            place = place_of(player, seat, members)
            code = OUTSIDE if player == seat else codes[place]
            if code == OUTSIDE:
                break
            action = choose(game, code, place, workspace, halt)
        thrown = step(board, position, action, dice)
        if log is not None:
            log[made].player, log[made].action, log[made].throw = player, action, thrown
        made += 1
        action = NO_ACTION
    return made
