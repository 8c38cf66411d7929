"""Self-play PPO: one network plays every seat."""

from dataclasses import dataclass

import numpy as np
import torch

from sackson_envs.base.checks import real_number, whole_number
from sackson_envs.base.docstrings import arguments_as_in
from sackson_envs.base.memory import check_memory
from sackson_envs.base.types import Array
from sackson_envs.engine.position import legal_slots
from sackson_envs.train.credit import advantages
from sackson_envs.train.model import entropy_of
from sackson_envs.train.recipe import Recipe
from sackson_envs.train.rollouts import Rollout, sample
from sackson_envs.train.settings import Settings, setting

_VALUE_WEIGHT = 0.5
_BYTES_PER_STEP = 1000  # Roughly, with the copies that joining them makes.


@arguments_as_in(Settings)
@dataclass(eq=False, kw_only=True)
class PPO(Recipe):
    """Self-play PPO. A step is one action that the network chooses.

    Args:
        game, checkpoint, start, network, device, callback, snapshots: As in `Settings`.
        seed, width, planes, channels_first, starts, reward, games, minibatch: As in `Settings`.
        learning_rate, decay_steps, test_games, opponents, selfplay: As in `Settings`.
        rollout: The number of actions in each game between two updates.
        epochs: The number of passes over each rollout.
        discount: The discount from one of a seat's turns to its next.
        gae_lambda: How far an advantage looks beyond the next decision.
        clip: How far the ratio of an action's chances may stray from 1 and still earn more.
        entropy: The weight of the entropy bonus.
        shaping: The weight of the shaped rewards beside the final one.
    """

    name = "ppo"

    rollout: int = setting(64, whole_number, 8, 100_000)
    epochs: int = setting(1, whole_number, 1, 1000)
    discount: float = setting(0.99, real_number, 0, 1)
    gae_lambda: float = setting(0.6, real_number, 0, 1)
    clip: float = setting(0.2, real_number, 0, 1000)
    entropy: float = setting(0.01, real_number, 0, 100)
    shaping: float = setting(1.0, real_number, 0, 100)

    def _prepare(self) -> None:
        check_memory(self.games * self.rollout, "steps of a rollout", _BYTES_PER_STEP)

    def _round(self, rng: np.random.Generator) -> int:
        judge = self._training.model.judge()

        def decide(positions: Array) -> tuple[Array, ...]:
            actions, used = legal_slots(positions)
            logits, values = judge(positions)
            logits = np.where(used, logits[:, : used.shape[1]], -np.inf)
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            chosen = np.arange(len(odds)), (slots := sample(odds, rng))
            return actions[chosen], slots, np.log(odds[chosen] / odds.sum(axis=1)), values[:, 0]

        played = self._training.rollout(decide, rng)
        rewards = np.where(played.ends[..., None], played.rewards, self.shaping * played.rewards)
        timeline = played.seats, rewards, played.ends, played.notes[-1]
        self._learn(played, advantages(*timeline, self.discount, self.gae_lambda), rng)
        return len(played.positions)

    def _learn(self, played: Rollout, gains: Array, rng: np.random.Generator) -> None:
        known, model = np.flatnonzero(~np.isnan(gains)), self._training.model
        if len(known) < 2:
            return
        slots, log_chances, estimates = played.notes
        scaled = (gains - gains[known].mean()) / (gains[known].std() + 1e-8)
        columns = slots, log_chances, gains + estimates, scaled
        self.network.train()
        for _ in range(self.epochs):
            for rows in np.array_split(rng.permutation(known), -(-len(known) // self.minibatch)):
                chosen, before, returns, merits = (model.tensor(each[rows]) for each in columns)
                logits, values = model.outputs(played.positions[rows].array)
                logits = logits.log_softmax(dim=1)
                change = logits.gather(1, chosen[:, None])[:, 0] - before
                ratio, entropy = change.exp(), entropy_of(logits)
                clipped = ratio.clamp(1 - self.clip, 1 + self.clip)
                policy_loss = -torch.minimum(ratio * merits, clipped * merits).mean()
                value_loss = (values[:, 0] - returns).square().mean()
                self._descend(
                    policy_loss + _VALUE_WEIGHT * value_loss - self.entropy * entropy,
                    policy_loss=policy_loss,
                    value_loss=value_loss,
                    entropy=entropy,
                    kl=(ratio - 1 - change).mean(),
                )
