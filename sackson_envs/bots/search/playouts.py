"""The search of `expert` among three or more players.

Alpha-beta search would have to take all others for one opponent, which is far too gloomy. Here they
count as chance: each makes a most promising action, and ties fall at random. The tree holds only
the searching player's own actions, whatever came between them, so it reaches several turns deep.
Beyond it that player is greedy too, up to a horizon of some rounds.
"""

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.bots.greedy import greedy_action
from sackson_envs.bots.search import tree
from sackson_envs.engine import hooks
from sackson_envs.engine.hooks import TACTICAL
from sackson_envs.engine.position import PLAYING, legal_action, mover, step
from sackson_envs.engine.random_streams import STREAM, below
from sackson_envs.engine.rewards import PER_PLAYER
from sackson_envs.jit.compiler import entry, integer, kernel
from sackson_envs.jit.scratch import copy_of, overwrite, scratch

# The constant of PUCT in points, the rounds up to the horizon, how much the best of the others
# counts beside their mean, and the points that a win is worth. Matches chose them.
_EXPLORATION, _ROUNDS, _BEST_OTHER, _WIN = 50.0, 7, 0.5, 20.0


@kernel
def _gain(board: Board, position: Position, action: int) -> int:
    promise = hooks.promise(board, position, action)
    return promise - TACTICAL * (promise >= TACTICAL)


@kernel
def _most_promising(board: Board, position: Position, stream: Struct) -> int:
    """Draw a most promising action. Where none promises a gain, as in a switch, ask `greedy`."""
    best, noise = 0, below(stream, 2**16)
    for index in range(position.num_legal):
        action = legal_action(position, index)
        lot = ((noise + 1) * (action + 1) * 40503 >> 8) & 255
        best = max(best, (_gain(board, position, action) << 8 | lot) << 16 | action)
    return best & 0xFFFF if best >> 24 else greedy_action(board, position, stream)


@kernel
def _select(board: Board, position: Position, nodes: Array, parent: int) -> int:
    """PUCT among the actions that are legal this time. One not yet tried counts by its promise."""
    node = nodes[parent]
    mean, curiosity = node.total / max(node.visits, 1), _EXPLORATION * np.sqrt(node.visits + 1.0)
    best, best_score = 0, -np.inf
    for index in range(position.num_legal):
        action = legal_action(position, index)
        child, score = tree.child_for(nodes, parent, action), mean + _gain(board, position, action)
        visits = 0 if child == tree.NO_NODE else nodes[child].visits
        score = nodes[child].total / visits if visits else score
        score += curiosity / (position.num_legal * (1 + visits))
        if score > best_score:
            best, best_score = action, score
    return tree.child_made(nodes, parent, best)


@kernel
def _value(board: Board, position: Position, player: int) -> float:
    own, total, best = hooks.score(board, position, player), 0, 0
    for other in range(board.players):
        points = hooks.score(board, position, other) * (other != player)
        total, best = total + points, max(best, points)
    mean = total / (board.players - 1)
    win = _WIN * (position.status != PLAYING) * np.sign(own - best) / 2
    return own - mean - _BEST_OTHER * (best - mean) + win


@entry
def grow(
    boards: Array, simulations: int, nodes: Array, halt: Array, roots: Array, salt: int
) -> int:
    """Find the best action. The random numbers come from the position's key and the salt alone."""
    board, root, stream = boards[0], roots[0], scratch(STREAM)
    position, values, player = copy_of(root), scratch(PER_PLAYER).values, mover(root)
    stream.state = hooks.key(board, root) ^ np.uint64(salt)
    tree.plant(nodes)
    for index in range(root.num_legal):
        tree.child_made(nodes, tree.ROOT, legal_action(root, index))
    for _ in range(simulations):
        if halt[0]:
            break
        overwrite(position, root)
        node, rounds = tree.ROOT, 0
        while position.status == PLAYING and rounds < _ROUNDS:
            before = mover(position)
            if before == player and (node == tree.ROOT or nodes[node].visits):
                node = _select(board, position, nodes, node)
                action = integer(nodes[node].action)
            else:
                action = _most_promising(board, position, stream)
            step(board, position, action, stream)
            rounds += position.player == player and before != player
        values[0] = _value(board, position, player)
        tree.back_up(nodes, node, values)
    nodes[tree.ROOT].first, nodes[tree.ROOT].children = tree.ROOT + 1, root.num_legal
    return tree.most_visited(nodes)
