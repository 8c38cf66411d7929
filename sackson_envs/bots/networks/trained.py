"""The `trained` and `alphazero` bots: networks that the recipes made, played by NumPy."""

import functools
from importlib.resources import as_file, files

import numpy as np

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.networks.weights import Weights, read_weights
from sackson_envs.bots.search.alphazero import SearchBot
from sackson_envs.bots.user_bots import PolicyBot
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State

NETWORKS = files(__package__)
"""The package's weights, as `RECIPE/GAME.npz`."""

_FREE_OPTIONS = {"max_rounds": None}  # A network also plays where these differ from its training.


@functools.cache
def _shipped(recipe: str) -> tuple[Weights, ...]:
    networks = []
    for item in sorted((NETWORKS / recipe).iterdir(), key=lambda item: item.name):
        if item.name.endswith(".npz"):
            with as_file(item) as path:  # The package may be a zip.
                networks.append(read_weights(path)[0])
    return tuple(networks)


class TrainedBot(Bot):
    """A network's likeliest action, or with `simulations` the best of a search that it guides.

    Without `weights`, it takes the package's network for each game that it plays.
    """

    def __init__(
        self, name: str, weights: Weights | None, simulations: int = 0, seed: int | None = None
    ) -> None:
        super().__init__(name, seed)
        if weights and simulations and weights.recipe != "alphazero":
            raise InvalidOptionError(
                f"The bot {name} needs a network from AlphaZero, whose values are chances to win. "
                f"This one is from {weights.recipe}: play it as trained:PATH."
            )
        self._weights, self._simulations = weights, simulations

    def check(self, game: Game) -> None:
        self._weights_for(game)

    def act_in_state(self, state: State, choices: Array) -> int:
        return self._player(state.game).act_in_state(state, choices)

    def act_in_positions(
        self, positions: Positions, games: Array, choices: Array, threads: int
    ) -> Array:
        return self._player(positions.game).act_in_positions(positions, games, choices, threads)

    def analysis(self, state: State, choices: Array) -> Analysis:
        return self._player(state.game).analysis(state, choices)

    def _weights_for(self, game: Game) -> Weights:
        recipe = "alphazero" if self._simulations else "ppo"
        networks = (self._weights,) if self._weights else _shipped(recipe)
        rules = (game.name, game.options | _FREE_OPTIONS)
        for weights in networks:
            if (weights.game.name, weights.game.options | _FREE_OPTIONS) == rules:
                return weights
        known = " and ".join(str(weights.game) for weights in networks)
        raise InvalidOptionError(
            f"The bot {self.name} has no network for {game}, only for {known}. "
            "Play greedy or mcts:N, or train a network with sackson_envs.train."
        )

    def _player(self, game: Game) -> Bot:
        predict = self._weights_for(game).predict

        def likeliest(planes: Array, masks: Array) -> Array:
            return np.where(masks, predict(planes, masks)[0], -np.inf).argmax(axis=1)

        def evaluate(planes: Array, masks: Array) -> tuple[Array, Array]:
            logits, values = predict(planes, masks)
            odds = np.exp(values - values.max(axis=1, keepdims=True))
            return logits, odds / odds.sum(axis=1, keepdims=True)

        if self._simulations:
            return SearchBot(evaluate, self._simulations)
        return PolicyBot(likeliest, self.name)
