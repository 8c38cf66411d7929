"""A search tree in a preallocated array, for any number of players and for dice.

Nodes hold no positions: a simulation replays its path on a copy of the root. Each node keeps the
value for the player who chose it, so turns of several actions need no special case. Below an action
that leads to a throw hangs one node for each distinct throw seen so far.
"""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine import hooks
from sackson_envs.engine.random_streams import below
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import integer, kernel
from sackson_envs.jit.scratch import struct_dtype

NODE = struct_dtype(
    total=np.float32,  # The sum of the values backed up through here.
    prior=np.float32,
    visits=np.int32,
    parent=np.int32,
    first=np.int32,  # The first of `children` in a row, or the head of a list of throws.
    next=np.int32,  # The next throw in the list. In the root: the number of nodes in use.
    action=np.int16,  # Or the throw.
    children=np.int8,
    player=np.int8,
)
ROOT, NO_NODE = 0, -1
UNIT = "chance to win"
_MOST_ODDS = 2**16


def capacity(rules: Ruleset, simulations: int) -> int:
    """Enough nodes for that many simulations: each adds at most a throw and one set of children."""
    return 1 + (simulations + 1) * rules.position_dtype["legal"].shape[0]


def new_tree(rules: Ruleset, simulations: int) -> Array:
    """Allocate a tree. Only the nodes that a search reaches take up memory."""
    return np.empty(capacity(rules, simulations), NODE)


@kernel
def _add(nodes: Array, parent: int, action: int, player: int, prior: float) -> int:
    index = integer(nodes[ROOT].next)
    node = nodes[index]
    node.total, node.prior, node.visits, node.children = 0.0, prior, 0, 0
    node.parent, node.first, node.action, node.player = parent, NO_NODE, action, player
    nodes[ROOT].next = index + 1
    return index


@kernel
def plant(nodes: Array) -> None:
    """Empty the tree but for its root."""
    nodes[ROOT].next = ROOT
    _add(nodes, NO_NODE, 0, 0, 1.0)


@kernel
def expand(nodes: Array, leaf: int, position: Position) -> None:
    """Give a leaf one child for each legal action of its position, with equal priors."""
    nodes[leaf].first, nodes[leaf].children = nodes[ROOT].next, position.num_legal
    for index in range(position.num_legal):
        action, player = integer(position.legal[index]), integer(position.player)
        _add(nodes, leaf, action, player, 1 / position.num_legal)


@kernel
def _select(nodes: Array, parent: Struct, exploration: float, optimism: float) -> int:
    """PUCT. An unvisited child counts as the mean of its siblings plus `optimism`."""
    children = range(parent.first, parent.first + parent.children)
    total, visits = 0.0, 0
    for child in children:
        total += nodes[child].total
        visits += nodes[child].visits
    unvisited = total / max(visits, 1) + optimism
    curiosity = exploration * np.sqrt(visits + 1.0)
    best, best_score = integer(parent.first), -np.inf
    for child in children:
        node = nodes[child]
        mean = node.total / node.visits if node.visits else unvisited
        score = mean + curiosity * node.prior / (1 + node.visits)
        if score > best_score:
            best, best_score = integer(child), score
    return best


@kernel
def child_for(nodes: Array, parent: int, label: int) -> int:
    """Find the child with a label in a linked list of children, such as throws, or `NO_NODE`."""
    child = integer(nodes[parent].first)
    while child != NO_NODE and nodes[child].action != label:
        child = integer(nodes[child].next)
    return child


@kernel
def child_made(nodes: Array, parent: int, label: int) -> int:
    """Find the child with a label in a linked list of children, and add it if it is missing."""
    child = child_for(nodes, parent, label)
    if child == NO_NODE:
        child = _add(nodes, parent, label, 0, 1.0)
        nodes[child].next, nodes[parent].first = nodes[parent].first, child
    return child


@kernel
def descend(
    board: Board, position: Position, nodes: Array, stream: Struct, selection: Any, first: int
) -> int:
    """Play a copy of the root's position down to a leaf, with dice from `stream`.

    `selection` is the exploration, the patience, and the optimism for the root's mover and for the
    rest. With some patience it may stop before a throw, where there is no action to expand: always
    at first, and half of the time after `patience` visits. `first` is the root's child to begin
    with, or `NO_NODE` to choose that like the others.
    """
    exploration, patience, optimism = selection
    node, searcher = ROOT, position.player
    while nodes[node].children:
        bonus = optimism[0] if position.player == searcher else optimism[1]
        node = _select(nodes, nodes[node], exploration, bonus) if first == NO_NODE else first
        first = NO_NODE
        if hooks.play(board, position, integer(nodes[node].action)):
            odds = min(nodes[node].visits + patience, _MOST_ODDS)
            if patience and below(stream, odds) < patience:
                break
            throw = hooks.throw(board, position, below(stream, board.throws))
            node = child_made(nodes, node, throw)
    return node


@kernel
def back_up(nodes: Array, leaf: int, values: Array) -> None:
    """Add a simulation's value for each player to the path from the leaf to the root."""
    while leaf != NO_NODE:
        node = nodes[leaf]
        node.visits += 1
        node.total += values[node.player]
        leaf = node.parent


@kernel
def most_visited(nodes: Array) -> int:
    """The root's best action. Between equally visited ones, the value decides."""
    best = nodes[nodes[ROOT].first]
    for child in range(nodes[ROOT].first, nodes[ROOT].first + nodes[ROOT].children):
        node = nodes[child]
        if node.visits > best.visits or (node.visits == best.visits and node.total > best.total):
            best = node
    return integer(best.action)


def findings(nodes: Array) -> tuple[dict[int, float], tuple[int, ...]]:
    """The mean value of each action at the root, and the most visited line up to any throw.

    An action that was never tried has the mean of the others, as it had in the search.
    """

    def children(node: Any) -> Array:
        return nodes[node["first"] :][: node["children"]]

    first, node, line = children(nodes[ROOT]), nodes[ROOT], []
    means = first["total"] / np.maximum(first["visits"], 1)
    means[first["visits"] == 0] = first["total"].sum() / max(first["visits"].sum(), 1)
    while children(node)["visits"].any():
        node = max(children(node), key=lambda child: (child["visits"], child["total"]))
        line.append(int(node["action"]))
    return dict(sorted(zip(first["action"].tolist(), means.tolist(), strict=True))), tuple(line)
