"""Self-play PPO, in which one network plays every seat, and the advantages of each seat's moves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from sackson_envs.base.checks import as_array, real_number, whole_number
from sackson_envs.base.docstrings import arguments_as_in
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.resources import check_memory
from sackson_envs.base.types import Array
from sackson_envs.engine.position import legal_slots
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


def advantages(
    seats: ArrayLike,
    rewards: ArrayLike,
    ends: ArrayLike,
    values: ArrayLike,
    discount: float = 0.99,
    gae_lambda: float = 0.95,
    last_values: ArrayLike | None = None,
) -> Array:
    """Generalised advantage estimates along each seat's own decisions.

    A decision earns all that its seat is paid until that seat decides again, whoever moves in
    between. The advantages plus the values are the targets for the values.

    Args:
        seats: Time × games: the player who moved, or -1 for a move not to learn from.
        rewards: Time × games × players: what each move paid to each seat.
        ends: Time × games: whether the move ended its game, in any way.
        values: Time × games: the mover's value before each move. It may also be flat, with an
            entry for each move to learn from, in the order of `seats`.
        discount: It applies from one of a seat's turns to its next, and not within a turn.
        gae_lambda: From 0, which trusts the next decision's value, to 1, which trusts only rewards.
        last_values: Games × players: each seat's value after the last move.

    Returns:
        Float32 in the shape of `values`. A move not to learn from gets NaN. Without `last_values`,
        so does a seat's last decision in a game that goes on.

    Raises:
        InvalidOptionError: If the shapes do not fit each other, or a number is out of range.
    """
    rewards = _numbers("rewards", rewards, [], "time × games × players")
    shape, players = rewards.shape[:2], rewards.shape[2]
    seats = _numbers("seats", seats, [shape], "time × games")
    if seats.dtype.kind not in "iu" or not np.all((seats >= -1) & (seats < players)):
        raise InvalidOptionError(f"seats must be integers from -1 to {players - 1}.")
    ends, own = _numbers("ends", ends, [shape], "time × games") != 0, seats >= 0
    values = _numbers("values", values, [shape, (int(own.sum()),)], "time × games")
    discount = real_number("discount", discount, 0, 1)
    gae_lambda = real_number("gae_lambda", gae_lambda, 0, 1)

    worth, result = np.zeros(shape, np.float32), np.full(shape, np.nan, np.float32)
    worth[own] = values if values.ndim == 1 else values[own]
    paid = np.zeros(rewards.shape[1:], np.float32)
    ahead = np.full_like(paid, np.nan)  # The value of each seat's next decision, plus its trace.
    if last_values is not None:
        ahead[:] = _numbers("last_values", last_values, [paid.shape], "games × players")
    for t in reversed(range(len(seats))):
        paid[ends[t]] = ahead[ends[t]] = 0
        paid += rewards[t]
        games = np.flatnonzero(own[t])
        movers = games, seats[t, games]
        turn_goes_on = t + 1 < len(seats) and seats[t + 1, games] == seats[t, games]
        later = np.where(turn_goes_on, 1, discount) * ahead[movers]
        result[t, games] = paid[movers] + later - worth[t, games]
        ahead[movers] = worth[t, games] + gae_lambda * np.nan_to_num(result[t, games])
        paid[movers] = 0
    return result[own] if values.ndim == 1 else result


def _numbers(name: str, value: Any, shapes: list[tuple[int, ...]], axes: str) -> Array:
    array = as_array(value.detach() if hasattr(value, "detach") else value, f"{name} is no array")
    if array.dtype.kind not in "biuf" or (array.shape not in shapes if shapes else array.ndim != 3):
        raise InvalidOptionError(
            f"{name} must be numbers of the shape {axes}{f', {shapes[0]}' if shapes else ''}, "
            f"not {array.dtype} of the shape {array.shape}."
        )
    return array
