"""The compiled steps of a search that a network guides, and the whole of it for a sparse network.

The root chooses by PUCT, or as in Danihelka and others, "Policy improvement by planning" (2022).
There, actions are drawn without replacement by adding Gumbel noise to the logits. Sequential
halving then shares the simulations among them. Even a few find values that improve the policy.

`settings` are those of `batched.Settings`, as a plain tuple.
"""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.bots.networks.sparse import OUTPUT, judge
from sackson_envs.bots.search import tree
from sackson_envs.bots.search.tree import NO_NODE, ROOT
from sackson_envs.engine.position import MAX_LEGAL, MAX_PLAYERS, PLAYING, mover
from sackson_envs.engine.rewards import PER_PLAYER, turn_into_shares, write_scores
from sackson_envs.jit.compiler import integer, kernel, unsigned
from sackson_envs.jit.scratch import copy_of, fill, overwrite, scratch, struct_dtype

_BY_ACTION = np.float32, (MAX_LEGAL,)  # In the order of the root's legal actions.
FINDINGS = struct_dtype(
    # Given, or else zeros: noise for the choice, and noise that takes a share of the priors.
    gumbel=_BY_ACTION,
    dirichlet=_BY_ACTION,
    # The network's view of the root: the logarithms of the priors, and the mover's value.
    logits=_BY_ACTION,
    estimate=np.float32,
    # The results. `values` has one for each player, the mover first.
    visits=(np.int32, MAX_LEGAL),
    policy=_BY_ACTION,
    action_values=_BY_ACTION,
    values=(np.float64, MAX_PLAYERS),
    action=np.int64,
)

# Matches chose these. Among many players, a search must pass quickly through the others' moves to
# reach its own next ones. So it explores little and, unless it is long, marks down the moves that
# they have not tried.
_EXPLORATION, _EXPLORATION_AMONG_MANY, _FIRST_PLAY_URGENCY = 0.4, 0.1, -0.1
_LONG_SEARCH = 256  # Simulations.
_TINY = float(np.finfo(np.float32).tiny)
_MOST_DRAWN = 16  # Of the root's actions, by Gumbel noise.
_VISIT_OFFSET = 50  # A chance to win counts as a logit of this much, plus the most visits.


@kernel
def bot_settings(players: int, simulations: int) -> tuple[int, float, bool, float]:
    """Give the settings of `alphazero:N` with a sparse network. Python can call this too."""
    if players > 2:
        urgency = _FIRST_PLAY_URGENCY if simulations < _LONG_SEARCH else 0.0
        return simulations, _EXPLORATION_AMONG_MANY, False, urgency
    return simulations, _EXPLORATION, False, 0.0


@kernel
def soften(logits: Array) -> None:
    """Replace logits by their softmax."""
    highest, total = logits[0], np.float32(0)
    for logit in logits:
        highest = max(highest, logit)
    for index in range(len(logits)):
        logits[index] = np.exp(logits[index] - highest)
        total += logits[index]
    for index in range(len(logits)):
        logits[index] /= total


@kernel
def _credit(nodes: Array, leaf: int, by_seat: Array, found: Struct) -> None:
    tree.back_up(nodes, leaf, by_seat)
    first = nodes[nodes[ROOT].first].player
    for later in range(len(by_seat)):
        found.values[later] += by_seat[_seat(first, later, len(by_seat))]


@kernel
def _seat(player: int, later: int, players: int) -> int:
    return unsigned(player + later - players * (player + later >= players))


@kernel
def find_leaf(
    board: Board, position: Position, nodes: Array, stream: Struct, settings: Any, found: Struct
) -> int:
    """Play a copy of the root down to a leaf. One that ends the game is scored at once."""
    simulations, exploration, by_gumbel, first_play_urgency = settings
    first = NO_NODE
    if by_gumbel and nodes[ROOT].children:
        first = _gumbel_child(nodes, found, simulations)
    selection = exploration, 0, (0.0, first_play_urgency)
    leaf = tree.descend(board, position, nodes, stream, selection, first)
    if position.status != PLAYING:
        shares = scratch(PER_PLAYER).values[: board.players]
        write_scores(board, position, shares)
        turn_into_shares(shares)
        _credit(nodes, leaf, shares, found)
    return leaf


@kernel
def add_leaf(
    board: Board, position: Position, nodes: Array, leaf: int, output: Struct, found: Struct
) -> None:
    """Expand a leaf by an `OUTPUT` whose values are chances to win."""
    priors = output.logits[: position.num_legal]
    by_seat = scratch(PER_PLAYER).values[: board.players]
    soften(priors)
    if leaf == ROOT:
        found.estimate, kept = output.values[0], 1.0
        for index in range(len(priors)):
            kept -= found.dirichlet[index]
        for index in range(len(priors)):
            priors[index] = max(kept, 0.0) * priors[index] + found.dirichlet[index]
            found.logits[index] = np.log(max(priors[index], _TINY))
    tree.expand(nodes, leaf, position)
    for index in range(len(priors)):
        nodes[nodes[leaf].first + index].prior = priors[index]
    for later in range(board.players):
        by_seat[_seat(mover(position), later, board.players)] = output.values[later]
    _credit(nodes, leaf, by_seat, found)


@kernel
def conclude(nodes: Array, settings: Any, found: Struct) -> None:
    root, most = nodes[ROOT], _improve(nodes, found)
    for later in range(MAX_PLAYERS):
        found.values[later] /= root.visits
    for index in range(root.children):
        found.visits[index] = nodes[root.first + index].visits
    if settings[2]:
        found.action = nodes[_best_with(nodes, found, most)].action
        soften(found.policy[: root.children])
    else:
        found.action = tree.most_visited(nodes)
        for index in range(root.children):
            found.policy[index] = found.visits[index] / max(root.visits - 1, 1)


@kernel
def search(
    board: Board, root: Position, network: Array, settings: Any, workspace: Any, found: Struct
) -> None:
    """Run a whole search. `workspace` is a random stream, a tree, and the flag that halts it."""
    (stream, nodes, halt), position, output = workspace, copy_of(root), scratch(OUTPUT)
    tree.plant(nodes)
    for _ in range(1 + settings[0]):
        overwrite(position, root)
        leaf = find_leaf(board, position, nodes, stream, settings, found)
        if position.status == PLAYING:
            judge(board, position, network, output)
            soften(output.values[: board.players])
            add_leaf(board, position, nodes, leaf, output, found)
        if halt[0]:
            break
    conclude(nodes, settings, found)


@kernel
def best_action(
    board: Board, root: Position, network: Array, simulations: int, workspace: Any
) -> int:
    found = scratch(FINDINGS)
    fill(found, 0)
    search(board, root, network, bot_settings(board.players, simulations), workspace, found)
    return integer(found.action)


@kernel
def _visits_due(drawn: int, simulations: int, done: int) -> int:
    """Count the visits that the next action to try has had. Each phase keeps the better half."""
    phases, visits = 1, 0
    while 1 << phases < drawn:
        phases += 1
    while True:
        each = max(1, simulations // (phases * drawn))
        if done < each * drawn:
            return visits + done // drawn
        done, visits, drawn = done - each * drawn, visits + each, max(drawn // 2, min(drawn, 2))


@kernel
def _improve(nodes: Array, found: Struct) -> int:
    """Write `found.action_values`, and in `found.policy` the logits that they lead to.

    An action that was never tried gets a blend of the network's estimate and the values of the
    others. Returns the most visits of any.
    """
    estimate, values = found.estimate, found.action_values
    first, visits, most, weight, total = integer(nodes[ROOT].first), 0, 0, 0.0, 0.0
    for index in range(nodes[ROOT].children):
        node = nodes[first + index]
        if node.visits:
            values[index] = node.total / node.visits
            weight = weight + node.prior + _TINY
            total += (node.prior + _TINY) * values[index]
            visits, most = visits + node.visits, max(most, node.visits)
    for index in range(nodes[ROOT].children):
        if not nodes[first + index].visits:
            values[index] = (estimate + visits * total / max(weight, _TINY)) / (1 + visits)
        found.policy[index] = found.logits[index] + (_VISIT_OFFSET + most) * values[index]
    return most


@kernel
def _best_with(nodes: Array, found: Struct, visits: int) -> int:
    """Pick the best of the root's children with that many visits, by `_improve` plus noise."""
    best, highest = NO_NODE, -np.inf
    for index in range(nodes[ROOT].children):
        child, score = nodes[ROOT].first + index, found.policy[index] + found.gumbel[index]
        if nodes[child].visits == visits and (score > highest or best == NO_NODE):
            best, highest = child, score
    return best


@kernel
def _gumbel_child(nodes: Array, found: Struct, simulations: int) -> int:
    root = nodes[ROOT]
    _improve(nodes, found)
    drawn = min(integer(root.children), _MOST_DRAWN)
    return _best_with(nodes, found, _visits_due(drawn, simulations, root.visits - 1))
