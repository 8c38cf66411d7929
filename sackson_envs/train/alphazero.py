"""AlphaZero: a network learns the policy and the values of the search that it guides."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from sackson_envs.base.limits import MAX_GAMES, MAX_SIMULATIONS
from sackson_envs.base.memory import check_memory
from sackson_envs.base.types import Array
from sackson_envs.bots.search import batched, tree
from sackson_envs.bots.search.guided import bot_settings
from sackson_envs.bots.trained import with_chances
from sackson_envs.engine.position import MAX_LEGAL, legal_slots
from sackson_envs.engine.random_streams import FOR_BOTS, new_streams
from sackson_envs.train.credit import value_targets
from sackson_envs.train.learner import entropy_of
from sackson_envs.train.recipe import Recipe, choice, setting
from sackson_envs.train.rollouts import Opponents, rollouts
from sackson_envs.train.sampling import sample


@dataclass(eq=False, kw_only=True)
class AlphaZero(Recipe):
    """AlphaZero. A step is one searched action. The network's values are logits of who wins."""

    name = "alphazero"

    simulations: int = setting(
        32, 2, MAX_SIMULATIONS, "The number of simulations in the search for each action."
    )
    method: str = choice(
        ("gumbel", "puct"), "How the search chooses at its root: `gumbel` or `puct`."
    )
    exploration: float = setting(0.4, 0, 1000, "The constant of PUCT in self-play.")
    noise: float = setting(0.25, 0, 1, "The share of Dirichlet noise at the root, with `puct`.")
    rollout: int = setting(
        32, 1, 100_000, "The number of actions in each game between two updates."
    )
    value_lambda: float = setting(0.8, 0, 1, "How much a value target trusts later searches.")
    window: int = setting(100_000, 1, MAX_GAMES, "How many of the latest positions it learns from.")
    reuse: float = setting(8.0, 0, 1000, "How often it learns from a position, on average.")

    def _prepare(self) -> None:
        each = self.game.rules.position_dtype.itemsize + 4 * (self._slots + self.game.num_players)
        check_memory(self.window + 3 * self.games * self.rollout, "stored positions", each)
        room = tree.capacity(self.game.rules, self.simulations) * tree.NODE.itemsize
        check_memory(self.games, "search trees", room)

    @property
    def _slots(self) -> int:
        return min(self.game.rules.position_dtype["legal"].shape[0], MAX_LEGAL)

    def evaluate(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """Run the network as an evaluator for `sackson_envs.search`.

        Args:
            planes: Observations, with the games on the first axis.
            masks: Their action masks.

        Returns:
            The logits, and each player's chance to win with the mover first.
        """
        return with_chances(*self._model.predict(planes, masks))

    def _rounds(self, opponents: Opponents, rng: np.random.Generator) -> Iterator[int]:
        batch, count = self._batch(rng, shaping=False), 0
        stored: list[Array] = []
        for played in rollouts(batch, self.rollout, opponents, lambda p: self._decide(p, rng), rng):
            (policies, searched), own = played.notes, played.seats >= 0
            values = np.full(played.rewards.shape, np.nan, np.float32)
            values[own] = searched
            timeline = played.seats, values, played.rewards, played.ends
            fresh = played.positions, policies, value_targets(*timeline, self.value_lambda)[own]
            stored = stored or [np.empty((self.window, *a.shape[1:]), a.dtype) for a in fresh]
            for store, part in zip(stored, fresh, strict=True):
                store[(count + np.arange(len(part))) % self.window] = part
            count += len(policies)
            self.network.train()
            for _ in range(math.ceil(self.reuse * len(policies) / self.minibatch)):
                rows = rng.integers(min(count, self.window), size=self.minibatch)
                self._learn(rng, *(store.take(rows, axis=0) for store in stored))
            yield len(policies)

    def _decide(self, positions: Array, rng: np.random.Generator) -> tuple[Array, ...]:
        """The actions, the policy targets and the searches' values."""
        rules, by_gumbel = self.game.rules, self.method == "gumbel"
        streams = new_streams(int(rng.integers(2**63)), FOR_BOTS, len(positions))
        settings = batched.Settings(*bot_settings(rules.players, self.simulations))
        settings = settings._replace(exploration=self.exploration, by_gumbel=by_gumbel)
        found = batched.new_findings(positions, streams, 0 if by_gumbel else self.noise, by_gumbel)
        if (network := self._packed()) is None:
            batched.search_with_function(rules, positions, streams, self.evaluate, settings, found)
        else:
            threads = torch.get_num_threads()
            batched.search_with_network(
                rules, positions, streams, network, settings, found, threads
            )
        actions, policies = found["action"], found["policy"][:, : self._slots].copy()
        if not by_gumbel:
            # Squaring keeps most play near the best, so that values are those of good play.
            actions = legal_slots(positions)[0][np.arange(len(found)), sample(policies**2, rng)]
        return actions, policies, found["values"][:, : rules.players].astype(np.float32)

    def _learn(
        self, rng: np.random.Generator, positions: Array, policies: Array, chances: Array
    ) -> None:
        model, symmetries = self._model, self.game.symmetries
        logits, values = model.outputs(positions, symmetries[rng.integers(len(symmetries))])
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
