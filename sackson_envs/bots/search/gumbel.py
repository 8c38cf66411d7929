"""Gumbel's choice at the root, after Danihelka and others, "Policy improvement by planning" (2022).

Actions are drawn without replacement by adding Gumbel noise to the logits. Sequential halving then
shares the simulations among them. Even a few of them find values that improve the policy.
"""

import numpy as np

from sackson_envs.base.types import Array, Struct
from sackson_envs.bots.search.tree import NO_NODE, ROOT
from sackson_envs.jit.compiler import integer, kernel

_MOST_DRAWN = 16
_VISIT_OFFSET = 50  # A chance to win counts as a logit of this much, plus the most visits.
_TINY = float(np.finfo(np.float32).tiny)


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
def improve(nodes: Array, found: Struct) -> int:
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
def best_with(nodes: Array, found: Struct, visits: int) -> int:
    """Pick the best of the root's children with that many visits, by `improve` plus noise."""
    best, highest = NO_NODE, -np.inf
    for index in range(nodes[ROOT].children):
        child, score = nodes[ROOT].first + index, found.policy[index] + found.gumbel[index]
        if nodes[child].visits == visits and (score > highest or best == NO_NODE):
            best, highest = child, score
    return best


@kernel
def next_child(nodes: Array, found: Struct, simulations: int) -> int:
    root = nodes[ROOT]
    improve(nodes, found)
    drawn = min(integer(root.children), _MOST_DRAWN)
    return best_with(nodes, found, _visits_due(drawn, simulations, root.visits - 1))
