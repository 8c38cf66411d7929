"""Monte Carlo tree search: the `mcts:N` bot."""

import numpy as np

from sackson_envs.bots import tree
from sackson_envs.core import hooks
from sackson_envs.core.compiler import Array, Board, Position, Struct, kernel
from sackson_envs.core.position import PLAYING, TRUNCATED, random_action, step
from sackson_envs.core.rewards import PER_PLAYER, turn_into_shares, write_scores
from sackson_envs.core.scratch import copy_of, overwrite, scratch

# Exploration and patience. An evaluation is less noisy than a playout, so it needs less exploring.
# It already averages over the next throw, so sampled dice gain weight only with many visits.
_WITH_PLAYOUTS, _WITH_EVALUATION = (1.0, 0), (0.2, 1000)
_VISIT_EVERY_CHILD = 2.0  # More than any value, which lies between 0 and 1.
_SOFTNESS = 0.25  # A lead of this much of `clear_lead` multiplies a player's odds by e.


@kernel
def _chances(board: Board, position: Position, values: Array) -> None:
    """Each player's chance to win, guessed from the game's evaluation."""
    total = 0.0
    for player in range(len(values)):
        values[player] = np.exp(
            hooks.outlook(board, position, player) / (_SOFTNESS * board.clear_lead)
        )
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
    exploration, patience = _WITH_PLAYOUTS if board.playouts_finish else _WITH_EVALUATION
    tree.plant(nodes)
    tree.expand(nodes, tree.ROOT, root)
    for _ in range(simulations):
        if halt[0]:
            break
        overwrite(position, root)
        leaf = tree.descend(
            board, position, nodes, stream, exploration, _VISIT_EVERY_CHILD, patience
        )
        if position.choices:
            tree.expand(nodes, leaf, position)
        _evaluate(board, position, stream, values)
        tree.back_up(nodes, leaf, values)
    return tree.most_visited(nodes)
