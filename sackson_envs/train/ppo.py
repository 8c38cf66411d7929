"""Self-play PPO: one network plays every seat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.machine import check_memory
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import ask_bots
from sackson_envs.bots.specs import Player, as_bot
from sackson_envs.train.credit import advantages
from sackson_envs.train.recipe import Recipe, setting
from sackson_envs.train.sampling import sample

_CLIP = 0.2
_VALUE_WEIGHT = 0.5


class Decisions(NamedTuple):
    """The network's moves in a rollout, one in each row."""

    planes: Array
    masks: Array
    actions: Array
    log_chances: Array
    values: Array


@dataclass(eq=False, kw_only=True)
class PPO(Recipe):
    """Self-play PPO. A step is one action that the network chooses."""

    name = "ppo"

    rollout: int = setting(64, 8, 100_000, "actions in each game between two updates")
    epochs: int = setting(1, 1, 1000, "passes over a rollout")
    discount: float = setting(0.99, 0, 1, "from one of a seat's turns to its next")
    gae_lambda: float = setting(0.6, 0, 1, "how far an advantage looks beyond the next decision")
    entropy: float = setting(0.01, 0, 100, "the weight of the entropy bonus")
    shaping: float = setting(1.0, 0, 100, "the weight of shaped rewards beside the outcome")
    opponents: Sequence[Player] = field(
        default=(), metadata={"help": "bots that each take a share of the games from self-play"}
    )

    def _prepare(self) -> None:
        specs = self.opponents
        if isinstance(specs, str) or not isinstance(specs, Sequence):
            raise InvalidOptionError(f"opponents must be a list of bot specs, not {brief(specs)}.")
        self.opponents, self._bots = tuple(specs), [as_bot(spec) for spec in specs]
        for opponent in self._bots:
            opponent.check(self.game)
        each = self.game.rules.plane_size + self.game.num_actions
        check_memory(self.games * self.rollout, "steps of a rollout", 4 * each)

    def _header(self) -> dict[str, Any]:
        header = super()._header()
        header["settings"]["opponents"] = [opponent.name for opponent in self._bots]
        return header

    def _rounds(self, rng: np.random.Generator) -> Iterator[int]:
        n, players = self.games, self.game.num_players
        batch = self.game.batch(
            n, int(rng.integers(2**63)), 1, np.uint8, reward="outcome", shaping=True
        )
        step, arrays = batch.reset(), batch.ready()
        # Group 0 is pure self-play. In each other group the network has one seat against a bot.
        own_seat, group = np.divmod(np.arange(n), 1 + len(self._bots))
        own_seat %= players
        shaped = np.zeros((n, players), np.float32)
        while True:
            made: list[Decisions] = []
            seats, rewards, ends = [], [], []
            for _ in range(self.rollout):
                own = (group == 0) | (step.player == own_seat)
                made.append(self._decide(step.observation[own], step.action_mask[own], rng))
                actions = np.empty(n, np.int64)
                actions[own] = made[-1].actions
                theirs = np.flatnonzero(~own)
                actions[theirs] = ask_bots(self.game, arrays, self._bots, theirs, group[theirs] - 1)
                seats.append(np.where(own, step.player, -1))
                step = batch.step(actions)
                ends.append(step.terminated | step.truncated)
                # A game's last reward takes its shaping back. Under a discount that would pay the
                # leader to put off the end, so here the shaping is kept and the outcome added.
                shaped += step.rewards
                rewards.append(np.where(ends[-1][:, None], shaped, self.shaping * step.rewards))
                shaped[ends[-1]] = 0
            decisions = Decisions(*map(np.concatenate, zip(*made, strict=True)))
            timeline = np.array(seats), np.array(rewards), np.array(ends)
            gains = advantages(*timeline, decisions.values, self.discount, self.gae_lambda)
            self._learn(decisions, gains, rng)
            yield len(gains)

    @torch.no_grad()
    def _decide(self, planes: Array, masks: Array, rng: np.random.Generator) -> Decisions:
        logits, values = self.network(planes, masks)
        chances = logits.softmax(dim=1).numpy()
        actions = sample(chances, rng)
        chosen = chances[np.arange(len(actions)), actions]
        return Decisions(planes, masks, actions, np.log(chosen), values[:, 0].numpy())

    def _learn(self, decisions: Decisions, gains: Array, rng: np.random.Generator) -> None:
        known = np.flatnonzero(~np.isnan(gains))
        if len(known) < 2:
            return
        returns = torch.from_numpy(gains + decisions.values)
        merits = torch.from_numpy((gains - gains[known].mean()) / (gains[known].std() + 1e-8))
        actions, before = map(torch.from_numpy, (decisions.actions, decisions.log_chances))
        for _ in range(self.epochs):
            for rows in np.array_split(rng.permutation(known), -(-len(known) // self.minibatch)):
                logits, values = self.network(decisions.planes[rows], decisions.masks[rows])
                # The entropy leaves out illegal actions, which far outnumber the legal ones.
                log_chances = logits.log_softmax(dim=1)
                legal = log_chances.take(
                    torch.from_numpy(np.flatnonzero(decisions.masks[rows] != 0))
                )
                entropy = -(legal.exp() * legal).sum() / len(rows)
                ratio = (log_chances.gather(1, actions[rows, None])[:, 0] - before[rows]).exp()
                clipped = ratio.clamp(1 - _CLIP, 1 + _CLIP)
                gain = torch.minimum(ratio * merits[rows], clipped * merits[rows]).mean()
                error = (values[:, 0] - returns[rows]).square().mean()
                self._descend(_VALUE_WEIGHT * error - gain - self.entropy * entropy)
