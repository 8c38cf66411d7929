"""AlphaZero: a network learns the policy and the values of the search that it guides."""

import math
from dataclasses import dataclass

import numpy as np
from torch.nn.functional import cross_entropy

from sackson_envs.base.checks import one_of, real_number, whole_number
from sackson_envs.base.docstrings import arguments_as_in
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_GAMES, MAX_SIMULATIONS
from sackson_envs.base.resources import check_memory
from sackson_envs.base.types import Array
from sackson_envs.bots.search import batched, tree
from sackson_envs.bots.search.guided import bot_settings
from sackson_envs.core.symmetry import Symmetry
from sackson_envs.engine.position import legal_slots
from sackson_envs.engine.random_streams import FOR_BOTS, new_streams
from sackson_envs.engine.rewards import win_shares
from sackson_envs.train.model import Search, entropy_of
from sackson_envs.train.recipe import Recipe
from sackson_envs.train.replay import Window, slots
from sackson_envs.train.rollouts import sample
from sackson_envs.train.settings import Settings, setting


@arguments_as_in(Settings)
@dataclass(eq=False, kw_only=True)
class AlphaZero(Recipe):
    """AlphaZero. A step is one searched action. The network's values are logits of who wins.

    Args:
        game, checkpoint, start, network, device, callback, snapshots: As in `Settings`.
        seed, width, planes, channels_first, starts, reward, games, minibatch: As in `Settings`.
        learning_rate, decay_steps, test_games, opponents, selfplay: As in `Settings`.
        simulations: The number of simulations in the search for each action.
        method: How the search chooses at its root: "gumbel" or "puct".
        exploration: The constant of PUCT in self-play.
        noise: The share of Dirichlet noise at the root, with "puct".
        rollout: The number of actions in each game between two updates.
        value_lambda: How much a value target trusts later searches.
        window: How many of the latest positions it learns from.
        reuse: How often it learns from a position, on average.
    """

    name = "alphazero"

    simulations: int = setting(32, whole_number, 2, MAX_SIMULATIONS)
    method: str = setting("gumbel", one_of, batched.METHODS)
    exploration: float = setting(0.4, real_number, 0, 1000)
    noise: float = setting(0.25, real_number, 0, 1)
    rollout: int = setting(32, whole_number, 1, 100_000)
    value_lambda: float = setting(0.8, real_number, 0, 1)
    window: int = setting(100_000, whole_number, 1, MAX_GAMES)
    reuse: float = setting(8.0, real_number, 0, 1000)

    def _prepare(self) -> None:
        if self.reward != "outcome":
            raise InvalidOptionError(
                f"AlphaZero's values are chances to win, so its reward is outcome, not "
                f"{self.reward}. PPO takes every reward."
            )
        game = self.game
        each = game.rules.position_dtype.itemsize + 4 * (slots(game) + game.num_players)
        check_memory(3 * (self.window + self.games * self.rollout), "stored positions", each)
        room = tree.capacity(game.rules, self.simulations) * tree.NODE.itemsize
        check_memory(self.games, "search trees", room)

    def evaluate(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """Run the network as an evaluator for `sackson_envs.search`.

        Args:
            planes: All the game's planes, as a search gives them, or else the recipe's own.
            masks: Their action masks.

        Returns:
            The logits, and each player's chance to win with the mover first.
        """
        return self._training.model.evaluate(planes, masks)

    def _round(self, rng: np.random.Generator) -> int:
        training = self._training
        search = training.model.search(self.evaluate)
        played = training.rollout(lambda positions: self._decide(search, positions, rng), rng)
        (policies, searched), own = played.notes, played.seats >= 0
        values = np.full(played.rewards.shape, np.nan, np.float32)
        values[own] = searched
        timeline = played.seats, values, played.rewards, played.ends
        chances = value_targets(*timeline, self.value_lambda)[own]
        fresh = Window(played.positions, policies, chances)
        window = training.play.window.extended(fresh, self.window)
        training.play = training.play._replace(window=window)
        symmetries = training.model.symmetries()
        self.network.train()
        for _ in range(math.ceil(self.reuse * len(policies) / self.minibatch)):
            rows = rng.integers(len(window.positions), size=self.minibatch)
            self._learn(window, rows, symmetries[rng.integers(len(symmetries))])
        return len(policies)

    def _decide(
        self, search: Search, positions: Array, rng: np.random.Generator
    ) -> tuple[Array, ...]:
        """Search the positions. Returns the actions, the policy targets and the values."""
        rules, by_gumbel = self.game.rules, self.method == "gumbel"
        streams = new_streams(int(rng.integers(2**63)), FOR_BOTS, len(positions))
        settings = batched.Settings(*bot_settings(rules.players, self.simulations))
        settings = settings._replace(exploration=self.exploration, by_gumbel=by_gumbel)
        noise = 0 if by_gumbel else self.noise
        search(searches := batched.new_searches(positions, streams, settings, noise, by_gumbel))
        found = searches.found
        actions, policies = found["action"], found["policy"][:, : slots(self.game)].copy()
        if not by_gumbel:
            # Squaring keeps most play near the best, so that values are those of good play.
            actions = legal_slots(positions)[0][np.arange(len(found)), sample(policies**2, rng)]
        return actions, policies, found["values"][:, : rules.players].astype(np.float32)

    def _learn(self, window: Window, rows: Array, symmetry: Symmetry) -> None:
        model = self._training.model
        positions = window.positions[rows]
        policies, chances = window.policies[rows], window.chances[rows]
        logits, values = model.outputs(positions.array, symmetry)
        logits, targets = logits.log_softmax(dim=1), model.tensor(policies[:, : logits.shape[1]])
        policy_loss = -(targets * logits).sum() / len(targets)
        value_loss = cross_entropy(values, model.tensor(chances))
        self._descend(
            policy_loss + value_loss,
            policy_loss=policy_loss,
            value_loss=value_loss,
            entropy=entropy_of(logits.detach()),
            kl=policy_loss + targets.xlogy(targets).sum() / len(targets),
        )


def value_targets(
    seats: Array, values: Array, rewards: Array, ends: Array, value_lambda: float
) -> Array:
    """Each player's chance to win, from the searches that follow a position and its game's result.

    The arrays are time × games. `rewards` are those of `reward="outcome"`, by seat. `values` and
    the result have the mover first. With a `value_lambda` of 1, only a game's result counts.
    Values of NaN, for an opponent's move, are passed over.
    """
    players = np.arange(values.shape[2])
    by_seat = np.take_along_axis(values, (players - seats[..., None]) % len(players), axis=2)
    results, later = win_shares(rewards), by_seat[-1]
    for t in reversed(range(len(seats))):
        later = np.where(ends[t, :, None], results[t], later)
        blend = by_seat[t] + value_lambda * (later - by_seat[t])
        by_seat[t] = later = np.where(np.isnan(blend), np.fmax(by_seat[t], later), blend)
    return np.take_along_axis(by_seat, (players + seats[..., None]) % len(players), axis=2)
