"""Monte Carlo tree search: the `mcts:N` bot."""

import numpy as np

from sackson_envs.bots import tree
from sackson_envs.core.compiler import Array, Board, Position, Struct, kernel
from sackson_envs.core.position import PLAYING, TRUNCATED, random_action, step
from sackson_envs.core.rewards import PER_PLAYER, turn_into_shares, write_scores, write_standings
from sackson_envs.core.scratch import copy_of, overwrite, scratch

_EXPLORATION = 1.0
_VISIT_EVERY_CHILD = 2.0  # More than any value, which lies between 0 and 1.
_SOFTNESS = 0.25  # A lead of this much of `clear_lead` multiplies a player's odds by e.


@kernel
def _chances(board: Board, position: Position, values: Array) -> None:
    """Each player's chance to win, guessed from the standings."""
    write_standings(board, position, values)
    total = 0.0
    for player in range(len(values)):
        values[player] = np.exp(values[player] / (_SOFTNESS * board.clear_lead))
        total += values[player]
    for player in range(len(values)):
        values[player] /= total


@kernel
def _evaluate(board: Board, position: Position, stream: Struct, values: Array) -> None:
    """Play out a leaf if the game allows. Margins count too, as they vary less than wins do."""
    if board.playouts_finish:
        while position.status == PLAYING:
            step(board, position, random_action(position, stream), stream)
    _chances(board, position, values)
    if position.status != PLAYING:
        shares = scratch(PER_PLAYER).values[: board.players]
        write_scores(board, position, shares)
        turn_into_shares(shares)
        weight = 1.0 if position.status == TRUNCATED else 0.5
        for player in range(len(values)):
            values[player] += weight * (shares[player] - values[player])


@kernel
def search(
    board: Board, root: Position, simulations: int, stream: Struct, nodes: Array, halt: Array
) -> int:
    """The best action after that many simulations, or after fewer if `halt` is set."""
    position, values = copy_of(root), scratch(PER_PLAYER).values[: board.players]
    tree.plant(nodes)
    tree.expand(nodes, tree.ROOT, root)
    for _ in range(simulations):
        if halt[0]:
            break
        overwrite(position, root)
        leaf = tree.descend(board, position, nodes, stream, _EXPLORATION, _VISIT_EVERY_CHILD)
        tree.expand(nodes, leaf, position)
        _evaluate(board, position, stream, values)
        tree.back_up(nodes, leaf, values)
    return tree.most_visited(nodes)
