"""Self-play PPO: one network plays every seat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from sackson_envs.base.memory import check_memory
from sackson_envs.base.types import Array
from sackson_envs.bots.networks import sparse
from sackson_envs.core.positions import Positions
from sackson_envs.engine.position import legal_slots
from sackson_envs.train.credit import advantages
from sackson_envs.train.learner import entropy_of, to_array
from sackson_envs.train.recipe import Recipe, setting
from sackson_envs.train.rollouts import Opponents, Rollout, rollouts
from sackson_envs.train.sampling import sample

_CLIP = 0.2
_VALUE_WEIGHT = 0.5
_BYTES_PER_STEP = 1000  # Roughly, with the copies that joining them makes.


@dataclass(eq=False, kw_only=True)
class PPO(Recipe):
    """Self-play PPO. A step is one action that the network chooses."""

    name = "ppo"

    rollout: int = setting(
        64, 8, 100_000, "The number of actions in each game between two updates."
    )
    epochs: int = setting(1, 1, 1000, "The number of passes over each rollout.")
    discount: float = setting(0.99, 0, 1, "The discount from one of a seat's turns to its next.")
    gae_lambda: float = setting(0.6, 0, 1, "How far an advantage looks beyond the next decision.")
    entropy: float = setting(0.01, 0, 100, "The weight of the entropy bonus.")
    shaping: float = setting(1.0, 0, 100, "The weight of the shaped rewards beside the outcome.")

    def _prepare(self) -> None:
        check_memory(self.games * self.rollout, "steps of a rollout", _BYTES_PER_STEP)

    def _rounds(self, opponents: Opponents, rng: np.random.Generator) -> Iterator[int]:
        def decide(positions: Array) -> tuple[Array, ...]:
            actions, used = legal_slots(positions)
            logits, values = self._judge(positions)
            logits = np.where(used, logits[:, : used.shape[1]], -np.inf)
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            chosen = np.arange(len(odds)), (slots := sample(odds, rng))
            return actions[chosen], slots, np.log(odds[chosen] / odds.sum(axis=1)), values[:, 0]

        shaped = np.zeros((self.games, self.game.num_players), np.float32)
        for played in rollouts(
            self._batch(rng, shaping=True), self.rollout, opponents, decide, rng
        ):
            # A game's last reward takes its shaping back. Under a discount that would pay the
            # leader to put off the end, so here the shaping is kept and the outcome added.
            for rewards, ends in zip(played.rewards, played.ends, strict=True):
                shaped += rewards
                rewards[:] = np.where(ends[:, None], shaped, self.shaping * rewards)
                shaped[ends] = 0
            timeline = played.seats, played.rewards, played.ends, played.notes[-1]
            self._learn(played, advantages(*timeline, self.discount, self.gae_lambda), rng)
            yield len(played.positions)

    @torch.no_grad()
    def _judge(self, positions: Array) -> tuple[Array, Array]:
        if (network := self._packed()) is not None:
            found = sparse.outputs(self.game.rules, positions, network, torch.get_num_threads())
            return found["logits"], found["values"]
        self.network.eval()
        logits, values = self._model.outputs(positions)
        return to_array(logits), to_array(values)

    def _learn(self, played: Rollout, gains: Array, rng: np.random.Generator) -> None:
        known, model = np.flatnonzero(~np.isnan(gains)), self._model
        if len(known) < 2:
            return
        slots, log_chances, estimates = played.notes
        scaled = (gains - gains[known].mean()) / (gains[known].std() + 1e-8)
        columns = slots, log_chances, gains + estimates, scaled
        self.network.train()
        for _ in range(self.epochs):
            for rows in np.array_split(rng.permutation(known), -(-len(known) // self.minibatch)):
                chosen, before, returns, merits = (model.tensor(each[rows]) for each in columns)
                logits, values = model.outputs(Positions(self.game, played.positions)[rows].array)
                logits = logits.log_softmax(dim=1)
                change = logits.gather(1, chosen[:, None])[:, 0] - before
                ratio, entropy = change.exp(), entropy_of(logits)
                clipped = ratio.clamp(1 - _CLIP, 1 + _CLIP)
                policy_loss = -torch.minimum(ratio * merits, clipped * merits).mean()
                value_loss = (values[:, 0] - returns).square().mean()
                self._descend(
                    policy_loss + _VALUE_WEIGHT * value_loss - self.entropy * entropy,
                    policy_loss=policy_loss,
                    value_loss=value_loss,
                    entropy=entropy,
                    kl=(ratio - 1 - change).mean(),
                )
