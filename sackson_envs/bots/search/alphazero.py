"""AlphaZero's search: a tree for each of many games, whose leaves a network judges together."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sackson_envs.base.checks import brief, real_number, whole_number
from sackson_envs.base.errors import InvalidOptionError, InvalidPositionError, OrderError
from sackson_envs.base.limits import MAX_SIMULATIONS
from sackson_envs.base.machine import check_memory
from sackson_envs.base.types import Array, Struct
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.search import tree
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.batch import Batch
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.observations import write_mask, write_planes
from sackson_envs.engine.position import PLAYING, mover
from sackson_envs.engine.random_streams import FOR_BOTS, key_of, new_streams, offshoot
from sackson_envs.engine.rewards import PER_PLAYER, turn_into_shares, write_scores
from sackson_envs.jit.compiler import entry, kernel
from sackson_envs.jit.scratch import overwrite, scratch

Evaluator: TypeAlias = Callable[[Array, Array], tuple[Any, Any]]
"""From float32 planes and int8 masks to logits (leaves × actions) and values (leaves × players).

A value is a player's chance to win, from 0 to 1. The mover's comes first, then the others' in turn
order.
"""

_EXPLORATION = 1.0
_OPTIMISM = 0.0
_NOISE_CONCENTRATION = 5.0  # Dirichlet's alpha, times the number of legal actions.
_LOWEST_LOGIT = -1e30
_ROUNDING = 1e-3  # How far a value in half precision may stray from its range.
_LEAF = np.dtype([("game", np.int64), ("node", np.int64)])


class SearchResult(NamedTuple):
    """Arrays over the games that were searched."""

    actions: Array
    """The most visited action."""
    visits: Array
    """Games × actions. Each row adds up to the number of simulations."""
    values: Array
    """Games × players, the mover first: the mean of the values that the search met."""


def search(
    games: Batch | Positions | State | Sequence[State],
    evaluate: Evaluator,
    simulations: int,
    seed: int | None = None,
    *,
    exploration: float = _EXPLORATION,
    noise: float = 0.0,
) -> SearchResult:
    """Search every game of a batch, or some positions or states of one game. They do not change.

    `evaluate` is called for the roots, then at most once a simulation, with up to one leaf from
    each game. `noise` is the share of Dirichlet noise in the roots' priors. The seed fixes that
    noise and the dice that the search throws for itself.
    """
    searcher = SearchBot(evaluate, simulations, seed, exploration=exploration)
    noise = real_number("noise", noise, 0, 1)
    game, roots = _roots(games)
    streams = new_streams(key_of(seed), FOR_BOTS, len(roots))
    return searcher._search(game, roots, streams, noise)


def _roots(games: object) -> tuple[Game, Array]:
    if isinstance(games, Batch):
        games = games.positions()
    elif not isinstance(games, Positions):
        states = [games] if isinstance(games, State) else games
        if not (
            isinstance(states, Sequence) and states and all(isinstance(s, State) for s in states)
        ):
            raise InvalidOptionError(
                f"search takes Positions, a Batch, a State or a list of States, not {brief(games)}."
            )
        try:
            games = Positions.of(states)
        except InvalidPositionError as error:
            raise InvalidOptionError(str(error)) from None
    if games.over.any():
        first = games.over.argmax()
        raise OrderError(f"The game of state {first} is over, so there is nothing to search.")
    return games.game, games.checked()


class SearchBot(Bot):
    """Plays the best action of a search with an `Evaluator`, in all its games at once."""

    def __init__(
        self,
        evaluate: Evaluator,
        simulations: int,
        seed: int | None = None,
        *,
        exploration: float = _EXPLORATION,
    ) -> None:
        if not callable(evaluate):
            raise InvalidOptionError(
                f"evaluate must be a function of planes and masks, not {brief(evaluate)}."
            )
        self._evaluate = evaluate
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._exploration = real_number("exploration", exploration, 0, 1000)
        super().__init__(f"search:{self._simulations}", seed)

    def act_in_state(self, state: State, choices: Array) -> int:
        game, roots = _roots(state)
        return int(self._search(game, roots, choices, noise=0).actions[0])

    def act_in_positions(
        self, positions: Positions, games: Array, choices: Array, threads: int
    ) -> Array:
        streams = choices[games]
        actions = self._search(positions.game, positions.array[games], streams, noise=0).actions
        choices[games] = streams
        return actions

    def analysis(self, state: State, choices: Array) -> Analysis:
        trees, _ = self._grow(*_roots(state), choices, noise=0)
        return Analysis(state, *tree.findings(trees[0]), exact=False, unit=tree.UNIT)

    def _search(self, game: Game, roots: Array, streams: Array, noise: float) -> SearchResult:
        n, (trees, totals) = len(roots), self._grow(game, roots, streams, noise)
        actions, visits = np.empty(n, np.int64), np.zeros((n, game.num_actions), np.int32)
        _count_visits(trees, actions, visits)
        seats = (roots["player"][:, None] + np.arange(game.num_players)) % game.num_players
        means = np.take_along_axis(totals, seats, axis=1) / (1 + self._simulations)
        return SearchResult(actions, visits, means.astype(np.float32))

    def _grow(self, game: Game, roots: Array, streams: Array, noise: float) -> tuple[Array, Array]:
        """The trees, and for each the sum of every player's values."""
        n, board, room = len(roots), game.rules.board, tree.capacity(game.rules, self._simulations)
        size = game.rules.plane_size
        check_memory(n, "search trees", room * tree.NODE.itemsize + 4 * size)
        trees, leaves = np.empty((n, room), tree.NODE), np.empty(n, _LEAF)
        reached, totals = np.empty_like(roots), np.zeros((n, game.num_players))
        for simulation in range(1 + self._simulations):
            # Fresh arrays, because the evaluator may keep them.
            planes, masks = (
                np.empty((n, size), np.float32),
                np.empty((n, game.num_actions), np.int8),
            )
            views = (reached, leaves, planes, masks)
            at_roots = simulation == 0
            count = _descend(
                board, roots, trees, streams, self._exploration, at_roots, totals, *views
            )
            if count == 0:
                continue
            shown, legal = planes[:count].reshape(-1, *game.observation_shape), masks[:count] != 0
            logits, values = _checked(game, self._evaluate(shown, masks[:count]), count)
            if at_roots and noise:
                rng = np.random.default_rng(offshoot(streams)["state"])
                logits = _with_noise(logits, legal, noise, rng)
            _expand(trees, totals, reached, leaves, logits, values)
        return trees, totals


def _checked(game: Game, answer: Any, count: int) -> tuple[Array, Array]:
    """An evaluator's answer, as arrays of our own that are safe for compiled code."""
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
        ("logits", logits, game.num_actions, "action"),
        ("values", values, game.num_players, "player"),
    ):
        if part.shape != (count, columns):
            raise InvalidOptionError(
                f"evaluate returned {name} of shape {part.shape}, not {(count, columns)}: "
                f"one for each leaf and {each}."
            )
    if not logits.max() < np.inf:
        raise InvalidOptionError("evaluate returned a logit that is NaN or infinitely large.")
    if not (values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING):
        raise InvalidOptionError(
            f"evaluate returned values from {values.min():g} to {values.max():g}. "
            "They must be chances to win, from 0 to 1."
        )
    return np.maximum(logits, _LOWEST_LOGIT, out=logits), values


def _with_noise(logits: Array, legal: Array, share: float, rng: np.random.Generator) -> Array:
    logits = np.where(legal, logits, -np.inf)
    priors = np.exp(logits - logits.max(axis=1, keepdims=True))
    noise, counts = np.zeros(legal.shape), legal.sum(axis=1)
    noise[legal] = rng.gamma(np.repeat(_NOISE_CONCENTRATION / counts, counts))
    mixed = (1 - share) * priors / priors.sum(axis=1, keepdims=True)
    mixed += share * noise / noise.sum(axis=1, keepdims=True)
    return np.log(np.maximum(mixed, np.finfo(np.float32).tiny)).astype(np.float32)


@kernel
def _credit(nodes: Array, leaf: int, values: Array, totals: Array) -> None:
    tree.back_up(nodes, leaf, values)
    for player in range(len(totals)):
        totals[player] += values[player]


@entry
def _descend(
    boards: Array,
    roots: Array,
    trees: Array,
    streams: Array,
    exploration: float,
    at_roots: bool,
    totals: Array,
    reached: Array,
    leaves: Array,
    planes: Array,
    masks: Array,
) -> int:
    """Find a leaf in each tree. Score those that end a game. Show the rest, and count them."""
    board, count = boards[0], 0
    shares = scratch(PER_PLAYER).values[: board.players]
    for game in range(len(roots)):
        nodes, position = trees[game], reached[count]
        if at_roots:
            tree.plant(nodes)
        overwrite(position, roots[game])
        leaf = tree.descend(board, position, nodes, streams[game], exploration, _OPTIMISM, 0)
        if position.status == PLAYING:
            leaves[count].game, leaves[count].node = game, leaf
            write_planes(planes[count], board, position, mover(position), False)
            write_mask(masks[count], position, mover(position), False)
            count += 1
        else:
            write_scores(board, position, shares)
            turn_into_shares(shares)
            _credit(nodes, leaf, shares, totals[game])
    return count


@kernel
def _set_priors(nodes: Array, parent: Struct, logits: Array) -> None:
    children = range(parent.first, parent.first + parent.children)
    highest, total = -np.inf, 0.0
    for child in children:
        highest = max(highest, logits[nodes[child].action])
    for child in children:
        nodes[child].prior = np.exp(logits[nodes[child].action] - highest)
        total += nodes[child].prior
    for child in children:
        nodes[child].prior /= total


@entry
def _expand(
    trees: Array, totals: Array, reached: Array, leaves: Array, logits: Array, values: Array
) -> None:
    players = values.shape[1]
    by_seat = scratch(PER_PLAYER).values[:players]
    for k in range(len(logits)):
        nodes, leaf, position = trees[leaves[k].game], leaves[k].node, reached[k]
        tree.expand(nodes, leaf, position)
        _set_priors(nodes, nodes[leaf], logits[k])
        for later in range(players):
            by_seat[(mover(position) + later) % players] = values[k, later]
        _credit(nodes, leaf, by_seat, totals[leaves[k].game])


@entry
def _count_visits(trees: Array, actions: Array, visits: Array) -> None:
    for game in range(len(trees)):
        nodes = trees[game]
        root = nodes[tree.ROOT]
        actions[game] = tree.most_visited(nodes)
        for child in range(root.first, root.first + root.children):
            visits[game, nodes[child].action] = nodes[child].visits
