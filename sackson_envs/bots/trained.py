"""The bots `trained`, `sampled` and `alphazero`: the recipes' networks, played without PyTorch."""

import functools
from importlib.resources import as_file, files
from typing import ClassVar

import numpy as np

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.bots.bot import Bot, Query
from sackson_envs.bots.compiled import CompiledBot
from sackson_envs.bots.networks.sparse import choose_each
from sackson_envs.bots.networks.weights import Weights, read_weights
from sackson_envs.bots.play_loop import NETWORK, SAMPLED
from sackson_envs.bots.search import tree
from sackson_envs.bots.search.alphazero import SearchBot
from sackson_envs.bots.search.batched import Evaluator, Settings, new_searches, search_with_network
from sackson_envs.bots.search.guided import bot_settings
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.game import Game
from sackson_envs.core.state import State
from sackson_envs.engine.layout import Layout, layout_of
from sackson_envs.engine.observations import observe_movers
from sackson_envs.engine.position import legal_slots

NETWORKS = files(f"{__package__}.networks")
"""The package's weights, as `RECIPE/GAME.npz`."""

# A network's game, its function, and the planes that it takes with whether they come first.
Predictor = tuple[Game, Evaluator, tuple[Planes, bool]]
# A network also plays where these differ from its training.
_FREE_OPTIONS = dict.fromkeys(("max_rounds", "at_limit", "masters", "skill_dice", "range"))


@functools.cache
def _shipped(recipe: str, game: str) -> Weights | None:
    if not (item := NETWORKS / recipe / f"{game}.npz").is_file():
        return None
    with as_file(item) as path:  # The package may be a zip.
        return read_weights(path)[0]


@functools.lru_cache(maxsize=8)
def _refitted(weights: Weights, game: Game) -> Weights:
    return weights.fitted_to(game)


class TrainedBot(CompiledBot):
    """Plays a sparse network's likeliest action, a sampled one, or the best of its search.

    Without `weights`, it takes the package's network for each game that it plays.
    """

    _pickled: ClassVar = stored("_weights _simulations")

    def __init__(
        self, name: str, weights: Weights | None, simulations: int, seed: int | None, sample: bool
    ) -> None:
        code = SAMPLED if sample and not simulations else NETWORK + simulations
        super().__init__(name, code, seed)
        self._weights, self._simulations = weights, simulations

    def check(self, game: Game) -> None:
        self._weights_for(game)

    def network_for(self, game: Game) -> Array:
        weights = self._weights_for(game)
        return (weights if weights.game == game else _refitted(weights, game)).packed

    def analysis(self, state: State, streams: Array) -> Analysis:
        if not self._simulations:
            return Bot.analysis(self, state, streams)
        settings = Settings(*bot_settings(state.game.num_players, self._simulations))
        searches = new_searches(state.array, streams, settings)
        nodes = search_with_network(state.game.rules, self.network_for(state.game), 1, searches)
        return Analysis(state, *tree.findings(nodes), exact=False, unit=tree.UNIT)

    def _weights_for(self, game: Game) -> Weights:
        weights = self._weights or _shipped("alphazero" if self._simulations else "ppo", game.name)
        learned, planes = (weights.game, weights.planes) if weights else (None, "all")
        require_game(self.name, learned, game, planes)
        assert weights
        return weights


class PredictorBot(Bot):
    """Plays like a `TrainedBot`, with a function from planes and masks to logits and values."""

    _pickled: ClassVar = stored("_game _predict _simulations _sample _views")
    _sample = False

    def __init__(
        self, name: str, network: Predictor, simulations: int, seed: int | None, sample: bool
    ) -> None:
        super().__init__(name, seed)
        self._game, self._predict, self._views = network
        self._simulations, self._sample = simulations, sample

    def check(self, game: Game) -> None:
        require_game(self.name, self._game, game, self._views[0])
        try:
            self._layout(game)
        except InvalidOptionError:
            raise InvalidOptionError(
                f"The bot {self.name} needs planes that {game} lacks."
            ) from None

    def act_in_positions(self, query: Query) -> Array:
        positions, games, streams, threads, _ = query
        if self._simulations:
            return self._searcher(positions.game).act_in_positions(query)
        seen = observe_movers(self._layout(positions.game), positions.array, games, threads)
        shown, own, actions = positions.array[games], streams[games], np.empty(len(games), np.int64)
        logits = np.take_along_axis(self._predict(*seen)[0], legal_slots(shown)[0], axis=1)
        choose_each(shown, logits.astype(np.float32), own, self._sample, actions)
        streams[games] = own
        return actions

    def analysis(self, state: State, streams: Array) -> Analysis:
        if not self._simulations:
            return super().analysis(state, streams)
        return self._searcher(state.game).analysis(state, streams)

    def _layout(self, game: Game) -> Layout:
        """The planes of the network's own game, as another game of its kind shows them."""
        planes, channels_first = self._views
        return layout_of(game.rules, layout_of(self._game.rules, planes).names, channels_first)

    def _searcher(self, game: Game) -> Bot:
        def evaluate(planes: Array, masks: Array) -> tuple[Array, Array]:
            logits, values = self._predict(planes, masks)
            return with_chances(logits, values[:, : game.num_players])

        names, first = self._layout(game).names, self._views[1]
        return SearchBot(evaluate, self._simulations, 0, planes=names, channels_first=first)


def with_chances(logits: Array, values: Array) -> tuple[Array, Array]:
    """Turn a network's values, which are logits of who wins, into the chances a search takes."""
    odds = np.exp(values - values.max(axis=1, keepdims=True))
    return logits, odds / odds.sum(axis=1, keepdims=True)


def require_chances(name: str, recipe: str, simulations: int) -> None:
    if simulations and recipe != "alphazero":
        raise InvalidOptionError(
            f"The bot {name} needs a network from AlphaZero, whose values are chances to win. "
            f"This one is from {recipe}: play it as trained:PATH."
        )


def require_game(name: str, learned: Game | None, game: Game, planes: Planes) -> None:
    """Refuse a game that a network cannot play. One on a list of planes takes any players."""
    free = _FREE_OPTIONS
    if learned and not isinstance(planes, str) and learned.num_players != game.num_players:
        free = free | dict.fromkeys(("players", "edges"))
    if not learned or (learned.name, learned.options | free) != (game.name, game.options | free):
        raise InvalidOptionError(
            f"The bot {name} has no network for {game}, only for {learned or 'other games'}. "
            "Play expert or mcts:N, or train a network with sackson_envs.train."
        )
