"""AlphaZero's search with a user's network: `search` and `SearchBot`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import brief, flag, one_of, real_number, whole_number
from sackson_envs.base.errors import InvalidOptionError, OrderError, raising_as
from sackson_envs.base.limits import MAX_SIMULATIONS
from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.bots.bot import Bot, Query
from sackson_envs.bots.search import batched, tree
from sackson_envs.bots.search.batched import Evaluator
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.batch import Batch
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.position import legal_slots
from sackson_envs.engine.random_streams import FOR_BOTS, key_of, new_streams

_EXPLORATION = 1.0


class _Triple(NamedTuple):
    actions: Array
    visits: Array
    values: Array


class SearchResult(_Triple):
    """Arrays over the games that were searched. It unpacks as the first three.

    Attributes:
        actions: The action that the search chose.
        visits: Games × actions. Each row adds up to the number of simulations.
        values: Games × players, the mover first: the mean of the values that the search met.
    """

    @cached_property
    def policy(self) -> Array:
        """Games × actions, the target for training: shares of the visits, or Gumbel's policy."""
        return (self.visits / self.visits.sum(axis=1, keepdims=True)).astype(np.float32)

    @cached_property
    def action_values(self) -> Array:
        """Games × actions: the mover's chance to win after each action, or NaN if it is illegal."""
        return np.full(self.visits.shape, np.nan, np.float32)


def search(
    games: Batch | Positions | State | Sequence[State],
    evaluate: Evaluator,
    simulations: int,
    seed: int | None = None,
    *,
    exploration: float = _EXPLORATION,
    noise: float = 0.0,
    method: str = "puct",
    pad: bool = False,
    planes: Planes = "all",
    channels_first: bool = False,
    dtype: DTypeLike = np.float32,
) -> SearchResult:
    """Search many positions of one game at once, guided by a network. They do not change.

    Args:
        games: A batch, `Positions`, a state or a list of states. None may be over.
        evaluate: From planes and masks to logits and each player's chance to win. It is called for
            the roots, then at most once a simulation, with up to one leaf from each game.
        simulations: For each game.
        seed: Fixes all noise, and the dice that the search throws for itself.
        exploration: The constant of PUCT.
        noise: The share of Dirichlet noise in the roots' priors.
        method: How the root chooses: by "puct", or by "gumbel" noise and sequential halving.
        pad: Whether `evaluate` gets spare rows, up to a power of two.
        planes: Those that `evaluate` gets: "all", "raw" or a list of the game's `plane_names`.
        channels_first: Whether the planes come before the rows and columns.
        dtype: `np.float32` for values from 0 to 1, or `np.uint8` for 0 to 255.

    Returns:
        For each game, the chosen action and what the search found.

    Raises:
        InvalidOptionError: For a bad argument or answer, or trees that would not fit in memory.
        OrderError: If a game is over.
    """
    options: dict[str, Any] = {"planes": planes, "channels_first": channels_first, "dtype": dtype}
    options |= {"exploration": exploration, "method": method, "pad": pad}
    bot = SearchBot(evaluate, simulations, seed, **options)
    noise = real_number("noise", noise, 0, 1)
    game, roots = _roots(games)
    streams = new_streams(key_of(seed), FOR_BOTS, len(roots))
    found = bot._search(game, roots, streams, noise, bot._by_gumbel)[0]
    actions, legal = legal_slots(roots)

    def by_action(name: str, otherwise: float) -> Array:
        spread = np.full((len(roots), game.num_actions), otherwise, found[name].dtype)
        spread[legal.nonzero()[0], actions[legal]] = found[name][:, : legal.shape[1]][legal]
        return spread

    values = found["values"][:, : game.num_players].astype(np.float32)
    result = SearchResult(found["action"].copy(), by_action("visits", 0), values)
    result.policy, result.action_values = by_action("policy", 0), by_action("action_values", np.nan)
    return result


def _roots(games: object) -> tuple[Game, Array]:
    if isinstance(games, Batch):
        games = games.positions()
    elif not isinstance(games, Positions):
        states: Any = [games] if isinstance(games, State) else games
        is_list = isinstance(states, Sequence) and all(isinstance(s, State) for s in states)
        if not is_list or not states:
            raise InvalidOptionError(
                f"search takes Positions, a Batch, a State or a list of States, not {brief(games)}."
            )
        with raising_as(InvalidOptionError):
            games = Positions.of(states)
    if games.over.any():
        first = games.over.argmax()
        raise OrderError(f"The game of state {first} is over, so there is nothing to search.")
    return games.game, games.checked()


class SearchBot(Bot):
    """A bot that plays the best action of a `search`, in all its games at once and without noise.

    Args:
        evaluate: From planes and masks to logits and each player's chance to win.
        simulations: For each move.
        seed: Fixes the dice that the search throws for itself.
        exploration: The constant of PUCT.
        method: How the root chooses: by "puct", or by "gumbel" and its sequential halving.
        pad: Whether `evaluate` gets spare rows, up to a power of two.
        planes: Those that `evaluate` gets: "all", "raw" or a list of the game's `plane_names`.
        channels_first: Whether the planes come before the rows and columns.
        dtype: `np.float32` for values from 0 to 1, or `np.uint8` for 0 to 255.

    Raises:
        InvalidOptionError: For an argument out of range.
    """

    _pickled: ClassVar = stored("_evaluate _simulations _exploration _by_gumbel _pad _views")
    _views: tuple[Any, ...] = ()  # The observation options.

    def __init__(
        self,
        evaluate: Evaluator,
        simulations: int,
        seed: int | None = None,
        *,
        exploration: float = _EXPLORATION,
        method: str = "puct",
        pad: bool = False,
        planes: Planes = "all",
        channels_first: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> None:
        if not callable(evaluate):
            raise InvalidOptionError(
                f"evaluate must be a function of planes and masks, not {brief(evaluate)}."
            )
        self._evaluate, self._pad = evaluate, flag("pad", pad)
        self._simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self._exploration = real_number("exploration", exploration, 0, 1000)
        self._by_gumbel = one_of("method", method, batched.METHODS) == "gumbel"
        self._views = planes, channels_first, dtype
        super().__init__(f"search:{self._simulations}", seed)

    def check(self, game: Game) -> None:
        """Make sure that a game can be shown to `evaluate` as the observation options ask.

        Args:
            game: The game, with its options.

        Raises:
            InvalidOptionError: If the game lacks one of the planes, or an option is not valid.
        """
        layout_of(game.rules, *self._views)

    def act_in_positions(self, query: Query) -> Array:
        asked, own = query.positions[query.games], query.streams[query.games]
        found = self._search(asked.game, asked.array, own)[0]
        query.streams[query.games] = own
        return found["action"].copy()

    def analysis(self, state: State, streams: Array) -> Analysis:
        trees = self._search(*_roots(state), streams)[1]
        return Analysis(state, *tree.findings(trees[0]), exact=False, unit=tree.UNIT)

    def _search(
        self, game: Game, roots: Array, streams: Array, dirichlet: float = 0, gumbel: bool = False
    ) -> tuple[Array, Array]:
        """Search from the roots, and return the `guided.FINDINGS` and the tree of each."""
        settings = batched.Settings(self._simulations, self._exploration, self._by_gumbel)
        searches = batched.new_searches(roots, streams, settings, dirichlet, gumbel)
        arguments = layout_of(game.rules, *self._views), self._evaluate, self._pad, searches
        return searches.found, batched.search_with_function(*arguments)
