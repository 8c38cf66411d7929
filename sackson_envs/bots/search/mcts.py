"""Monte Carlo tree search: the `mcts:N` bot."""

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.bots.greedy import greedy_action
from sackson_envs.bots.search import tree
from sackson_envs.engine import hooks
from sackson_envs.engine.position import PLAYING, TRUNCATED, random_action, step
from sackson_envs.engine.rewards import PER_PLAYER, turn_into_shares, write_scores
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.scratch import copy_of, overwrite, scratch

# Exploration and patience. An evaluation is less noisy than a playout, so it needs less exploring.
# It already averages over the next throw, so sampled dice gain weight only with many visits.
_WITH_PLAYOUTS, _WITH_EVALUATION = (1.0, 0), (0.2, 1000)
_VISIT_EVERY_CHILD = 2.0, 2.0  # More than any value, which lies between 0 and 1.
_EARLY_WEIGHT = 0.6
_SOFTNESS = 0.25  # A lead of this much of `clear_lead` multiplies a player's odds by e.


@kernel
def _chances(board: Board, position: Position, values: Array) -> None:
    """Each player's chance to win, guessed from the game's evaluation."""
    total = 0.0
    for player in range(len(values)):
        outlook = hooks.outlook(board, position, player)
        values[player] = np.exp(outlook / (_SOFTNESS * board.clear_lead))
        total += values[player]
    for player in range(len(values)):
        values[player] /= total


@kernel
def _judge(board: Board, position: Position, values: Array) -> None:
    """Write each player's value. At the end margins count too, as they vary less than wins."""
    _chances(board, position, values)
    if position.status != PLAYING:
        shares = scratch(PER_PLAYER).values[: board.players]
        write_scores(board, position, shares)
        turn_into_shares(shares)
        _blend(values, shares, 1.0 if position.status == TRUNCATED else 0.5)


@kernel
def _blend(values: Array, others: Array, weight: float) -> None:
    for player in range(len(values)):
        values[player] += weight * (others[player] - values[player])


@kernel
def _evaluate(board: Board, position: Position, stream: Struct, values: Array) -> None:
    """Play out a leaf if the game allows.

    With many players the tree seldom reaches the last replies to a move, and random play would miss
    their captures. So there a playout opens with greedy actions, and counts where they lead.
    """
    opens = board.playouts_finish and board.players > 2
    early = scratch(PER_PLAYER).values[: board.players]
    if opens:
        for _ in range(board.players + board.players // 2):
            if position.status == PLAYING:
                step(board, position, greedy_action(board, position, stream), stream)
        _judge(board, position, early)
    while board.playouts_finish and position.status == PLAYING:
        step(board, position, random_action(position, stream), stream)
    _judge(board, position, values)
    if opens:
        _blend(values, early, _EARLY_WEIGHT)


@kernel
def search(
    board: Board, root: Position, simulations: int, stream: Struct, nodes: Array, halt: Array
) -> int:
    """The best action after that many simulations, or after fewer if `halt` is set."""
    position, values = copy_of(root), scratch(PER_PLAYER).values[: board.players]
    exploration, patience = _WITH_PLAYOUTS if board.playouts_finish else _WITH_EVALUATION
    selection = exploration, patience, _VISIT_EVERY_CHILD
    tree.plant(nodes)
    tree.expand(nodes, tree.ROOT, root)
    for _ in range(simulations):
        if halt[0]:
            break
        overwrite(position, root)
        leaf = tree.descend(board, position, nodes, stream, selection, tree.NO_NODE)
        if position.num_legal:
            tree.expand(nodes, leaf, position)
        _evaluate(board, position, stream, values)
        tree.back_up(nodes, leaf, values)
    return tree.most_visited(nodes)
