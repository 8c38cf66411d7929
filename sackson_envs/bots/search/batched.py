"""Searches of many positions, whose leaves a function or a sparse network judges."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.resources import check_memory
from sackson_envs.base.threads import run_interruptibly
from sackson_envs.base.types import Array
from sackson_envs.bots.networks.sparse import JUDGE_SECONDS, OUTPUT
from sackson_envs.bots.search import guided, tree
from sackson_envs.bots.user_bots import padded
from sackson_envs.engine.layout import Layout
from sackson_envs.engine.observations import write_mask, write_planes
from sackson_envs.engine.position import MAX_LEGAL, PLAYING, legal_action, mover
from sackson_envs.engine.random_streams import offshoot
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.compiler import entry
from sackson_envs.jit.scratch import overwrite, scratch

Evaluator: TypeAlias = Callable[[Array, Array], tuple[Any, Any]]
"""From float32 planes and int8 masks to logits (leaves × actions) and values (leaves × players).

A value is a player's chance to win, from 0 to 1. The mover's comes first, then the others' in turn
order.
"""
METHODS = ("puct", "gumbel")

_NOISE_CONCENTRATION = 5.0  # Dirichlet's alpha, times the number of legal actions.
_LOWEST_LOGIT = -1e30
_ROUNDING = 1e-3  # How far a value in half precision may stray from its range.
_LEAF = np.dtype([("game", np.int64), ("node", np.int64)])


class Settings(NamedTuple):
    """The settings of a search, in the order in which `guided` unpacks them."""

    simulations: int
    exploration: float  # The constant of PUCT.
    by_gumbel: bool
    first_play_urgency: float = 0.0  # Is added to the value of another player's untried action.


class Searches(NamedTuple):
    """A search for each of some position structs, with its stream and its `guided.FINDINGS`."""

    roots: Array
    streams: Array
    settings: Settings
    found: Array


def new_searches(
    roots: Array, streams: Array, settings: Settings, dirichlet: float = 0, gumbel: bool = False
) -> Searches:
    """Set up searches that have found nothing yet, with any Dirichlet and Gumbel noise drawn."""
    found, counts = np.zeros(len(roots), guided.FINDINGS), roots["num_legal"].astype(np.int64)
    if len(roots) and (dirichlet or gumbel):
        rng = np.random.default_rng(offshoot(streams)["state"])
        legal = np.arange(MAX_LEGAL) < counts[:, None]
        if dirichlet:
            noise = np.zeros(legal.shape)
            noise[legal] = rng.gamma(np.repeat(_NOISE_CONCENTRATION / counts, counts))
            found["dirichlet"] = dirichlet * noise / noise.sum(axis=1, keepdims=True)
        if gumbel:
            found["gumbel"][legal] = rng.gumbel(size=counts.sum())
    return Searches(roots, streams, settings, found)


def search_with_network(rules: Ruleset, network: Array, threads: int, searches: Searches) -> Array:
    """Run searches without Python. Returns the tree that the last thread to finish used."""
    roots, streams, settings, found = searches
    last: list[Array] = []

    def block(span: range, halt: Array) -> None:
        last[:] = [nodes := tree.new_tree(rules, settings.simulations)]
        games = rules.board, roots, streams, found
        _search_each(games, network, tuple(settings), nodes, halt, span.start, span.stop)

    run_interruptibly(block, len(roots), threads, len(roots) * settings.simulations * JUDGE_SECONDS)
    return last[0]


@entry
def _search_each(
    games: Any, network: Array, settings: Any, nodes: Array, halt: Array, start: int, stop: int
) -> None:
    boards, roots, streams, found = games
    for i in range(start, stop):
        guided.search(boards[0], roots[i], network, settings, (streams[i], nodes, halt), found[i])


def search_with_function(
    layout: Layout, evaluate: Evaluator, pad: bool, searches: Searches
) -> Array:
    """Run searches with one call for each simulation of all games. Returns the trees."""
    (roots, streams, settings, found), rules, size = searches, layout.rules, layout.size
    n, room = len(roots), tree.capacity(rules, settings.simulations)
    check_memory(n, "search trees", room * tree.NODE.itemsize + 4 * size * (1 + 2 * pad))
    trees = np.empty((n, room), tree.NODE)
    leaves, reached = np.empty(n, _LEAF), np.empty_like(roots)
    shared = rules.board, trees, found, reached, leaves
    for simulation in range(1 + settings.simulations):
        # Fresh arrays, because the evaluator may keep them.
        planes, masks = np.empty((n, size), layout.dtype), np.empty((n, rules.num_actions), np.int8)
        outputs = layout.for_loops, planes, masks
        if count := _descend(shared, roots, streams, tuple(settings), simulation, outputs):
            seen = planes[:count].reshape(-1, *layout.shape), masks[:count]
            views = padded(*seen) if pad else seen
            _expand(shared, *_checked(rules, evaluate(*views), len(views[1]), count))
    _conclude(trees, tuple(settings), found)
    return trees


def _checked(rules: Ruleset, answer: Any, rows: int, count: int) -> tuple[Array, Array]:
    """Check an evaluator's answer, and return its first `count` rows for compiled code."""
    try:
        with np.errstate(over="ignore"):
            logits, values = (
                np.asarray(part).astype(np.float32, "C", casting="same_kind") for part in answer
            )
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidOptionError(
            f"evaluate must return logits and values, as two arrays that NumPy can read: {error}"
        ) from error
    for name, part, columns, each in (
        ("logits", logits, rules.num_actions, "action"),
        ("values", values, rules.players, "player"),
    ):
        if part.shape != (rows, columns):
            raise InvalidOptionError(
                f"evaluate returned {name} of shape {part.shape}, not {(rows, columns)}: "
                f"one for each leaf and {each}."
            )
    if not logits.max() < np.inf:
        raise InvalidOptionError("evaluate returned a logit that is NaN or infinitely large.")
    if not (values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING):
        raise InvalidOptionError(
            f"evaluate returned values from {values.min():g} to {values.max():g}. "
            "They must be chances to win, from 0 to 1."
        )
    return np.maximum(logits, _LOWEST_LOGIT, out=logits)[:count], values[:count]


@entry
def _descend(
    shared: Any, roots: Array, streams: Array, settings: Any, simulation: int, outputs: Any
) -> int:
    """Find a leaf in each tree. Show those that do not end their game, and count them."""
    (boards, trees, found, reached, leaves), (layout, planes, masks) = shared, outputs
    board, count = boards[0], 0
    for game in range(len(roots)):
        nodes, position = trees[game], reached[count]
        if simulation == 0:
            tree.plant(nodes)
        overwrite(position, roots[game])
        leaf = guided.find_leaf(board, position, nodes, streams[game], settings, found[game])
        if position.status == PLAYING:
            leaves[count].game, leaves[count].node = game, leaf
            write_planes(planes[count], board, position, mover(position), layout, None)
            write_mask(masks[count], position, mover(position), None)
            count += 1
    return count


@entry
def _expand(shared: Any, logits: Array, values: Array) -> None:
    boards, trees, found, reached, leaves = shared
    output = scratch(OUTPUT)
    for k in range(len(logits)):
        game, position = leaves[k].game, reached[k]
        for index in range(position.num_legal):
            output.logits[index] = logits[k, legal_action(position, index)]
        for later in range(values.shape[1]):
            output.values[later] = values[k, later]
        guided.add_leaf(boards[0], position, trees[game], leaves[k].node, output, found[game])


@entry
def _conclude(trees: Array, settings: Any, found: Array) -> None:
    for game in range(len(trees)):
        guided.conclude(trees[game], settings, found[game])
