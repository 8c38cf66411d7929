"""AlphaZero: a network learns the visits and the values of the search that it guides."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from sackson_envs.base.limits import MAX_GAMES, MAX_SIMULATIONS
from sackson_envs.base.machine import check_memory
from sackson_envs.base.types import Array
from sackson_envs.bots.search import tree
from sackson_envs.bots.search.alphazero import search
from sackson_envs.core.batch import Batch
from sackson_envs.train.credit import value_targets
from sackson_envs.train.recipe import Recipe, setting
from sackson_envs.train.sampling import sample


@dataclass(eq=False, kw_only=True)
class AlphaZero(Recipe):
    """AlphaZero. A step is one searched action. The network's values are logits of who wins."""

    name = "alphazero"

    simulations: int = setting(32, 2, MAX_SIMULATIONS, "of the search for each action")
    exploration: float = setting(0.4, 0, 1000, "the constant of PUCT in self-play")
    noise: float = setting(0.25, 0, 1, "the share of Dirichlet noise in the root's priors")
    rollout: int = setting(32, 1, 100_000, "actions in each game between two updates")
    value_lambda: float = setting(0.8, 0, 1, "how much a value target trusts later searches")
    window: int = setting(100_000, 1, MAX_GAMES, "the latest positions, from which it learns")
    reuse: float = setting(8.0, 0, 1000, "how often a position is learned from, on average")

    def _prepare(self) -> None:
        each = self.game.rules.plane_size + 5 * self.game.num_actions
        check_memory(self.window + 3 * self.games * self.rollout, "stored positions", each)
        room = tree.capacity(self.game.rules, self.simulations) * tree.NODE.itemsize
        check_memory(self.games, "search trees", room)

    @torch.no_grad()
    def evaluate(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """The network as the evaluator of `sackson_envs.search`."""
        logits, values = self.network(planes, masks)
        return logits.numpy(), values.softmax(dim=1).numpy()

    def _rounds(self, rng: np.random.Generator) -> Iterator[int]:
        batch = self.game.batch(self.games, int(rng.integers(2**63)), 1, np.uint8, reward="outcome")
        batch.reset()
        stored: list[Array] = []
        played = 0
        while True:
            fresh = self._play(batch, rng)
            count = len(fresh[0])
            stored = stored or [np.empty((self.window, *a.shape[1:]), a.dtype) for a in fresh]
            for store, part in zip(stored, fresh, strict=True):
                store[(played + np.arange(count)) % self.window] = part
            played += count
            for _ in range(math.ceil(self.reuse * count / self.minibatch)):
                rows = rng.integers(min(played, self.window), size=self.minibatch)
                self._learn([store[rows] for store in stored], rng)
            yield count

    def _play(self, batch: Batch, rng: np.random.Generator) -> list[Array]:
        """The planes, masks, policy targets and value targets of one rollout."""
        step, moves = batch.observe(), []
        options = {"exploration": self.exploration, "noise": self.noise}
        for _ in range(self.rollout):
            seed = int(rng.integers(2**63))
            found = search(batch, self.evaluate, self.simulations, seed, **options)
            policy = (found.visits / self.simulations).astype(np.float32)
            # Squaring keeps most play near the best, so that values are those of good play.
            before, step = step, batch.step(sample(policy**2, rng))
            seen = (before.observation, before.action_mask, policy)
            ended = step.terminated | step.truncated
            moves.append((*seen, before.player, found.values, step.rewards, ended))
        columns = map(np.array, zip(*moves, strict=True))
        planes, masks, policies, seats, values, rewards, ends = columns
        values = value_targets(seats, values, rewards, ends, self.value_lambda)
        return [a.reshape(-1, *a.shape[2:]) for a in (planes, masks, policies, values)]

    def _learn(self, minibatch: list[Array], rng: np.random.Generator) -> None:
        planes, masks, policies, chances = minibatch
        symmetries = self.game.symmetries
        symmetry = symmetries[rng.integers(len(symmetries))]
        logits, values = self.network(symmetry.planes(planes), symmetry.policy(masks))
        policy_error = cross_entropy(logits, torch.from_numpy(symmetry.policy(policies)))
        self._descend(policy_error + cross_entropy(values, torch.from_numpy(chances)))
