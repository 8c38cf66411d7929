"""The `trained` and `alphazero` bots: networks that the recipes made, played by NumPy."""

import functools
from pathlib import Path

import numpy as np

from sackson_envs.bots.kinds import Bot, PolicyBot
from sackson_envs.bots.search import SearchBot
from sackson_envs.bots.weights import Weights, read_weights
from sackson_envs.core.compiler import Array
from sackson_envs.core.errors import InvalidOptionError
from sackson_envs.core.game import Game
from sackson_envs.core.state import State
from sackson_envs.core.table import Table

NETWORKS = Path(__file__).parent / "networks"
"""The package's weights, as `RECIPE/GAME.npz`."""

_FREE_OPTIONS = {"max_rounds": None}  # A network also plays where these differ from its training.


@functools.cache
def _shipped(recipe: str) -> tuple[Weights, ...]:
    return tuple(read_weights(path)[0] for path in sorted((NETWORKS / recipe).glob("*.npz")))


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

    def act_in_table(self, table: Table, games: Array, choices: Array) -> Array:
        return self._player(table.game).act_in_table(table, games, choices)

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
