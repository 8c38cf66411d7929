"""The games that a recipe learns from: self-play, and games against opponents."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sackson_envs.base.checks import brief, squeezed
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot, ask_bots
from sackson_envs.bots.specs import as_bot
from sackson_envs.core.batch import Batch
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions

EARLIER = "earlier"
_COPIES = 10  # Of the learner, the latest that are kept.


class Rollout(NamedTuple):
    positions: Array
    """The struct before each of the learner's own moves, in the order of `seats`."""
    notes: list[Array]
    """What else its decisions returned, in the same order."""
    seats: Array
    """Time × games: the mover, or -1 for an opponent."""
    rewards: Array
    ends: Array


class Opponents:
    """A user's `opponents`, checked. `EARLIER` stands for one of the learner's recent copies."""

    def __init__(self, game: Game, players: Any) -> None:
        if isinstance(players, str) or not isinstance(players, Sequence):
            raise InvalidOptionError(
                f"opponents must be a list of bot specs, bots or functions, not {brief(players)}."
            )
        self._bots = [
            None if isinstance(each, str) and squeezed(each) == EARLIER else as_bot(each)
            for each in players
        ]
        for bot in filter(None, self._bots):
            bot.check(game)
        self.names = [bot.name if bot else EARLIER for bot in self._bots]
        self._copies: deque[Bot] = deque(maxlen=_COPIES)

    def remember(self, copy: Callable[[], Bot]) -> None:
        if None in self._bots:
            self._copies.append(copy())

    def drawn(self, rng: np.random.Generator) -> list[Bot]:
        return [bot or self._copies[rng.integers(len(self._copies))] for bot in self._bots]


def rollouts(
    batch: Batch,
    length: int,
    opponents: Opponents,
    decide: Callable[[Array], Sequence[Array]],
    rng: np.random.Generator,
) -> Iterator[Rollout]:
    """Without end. From position structs, `decide` gives their actions and any more arrays."""
    game, step, arrays = batch.game, batch.reset(), batch.ready()
    # Group 0 is pure self-play. In each other group the learner has one seat against a bot.
    own_seat, group = np.divmod(np.arange(len(batch)), 1 + len(opponents.names))
    own_seat %= game.num_players
    while True:
        bots, seen, made, timeline = opponents.drawn(rng), [], [], []
        for _ in range(length):
            own, actions = (group == 0) | (step.player == own_seat), np.empty(len(batch), np.int64)
            seen.append(Positions(game, arrays.positions)[own])
            actions[own], *notes = decide(seen[-1].array)
            made.append(notes)
            theirs, seats = np.flatnonzero(~own), np.where(own, step.player, -1)
            actions[theirs] = ask_bots(game, arrays, bots, theirs, group[theirs] - 1)
            paid = arrays.shaping_states["paid"][:, : game.num_players].copy()
            step = batch.step(actions)
            step.rewards[step.truncated] = -paid[step.truncated]  # No recipe bootstraps there.
            timeline.append((seats, step.rewards.copy(), step.terminated | step.truncated))
        notes = [np.concatenate(parts) for parts in zip(*made, strict=True)]
        columns = map(np.array, zip(*timeline, strict=True))
        yield Rollout(Positions.concatenate(seen).array, notes, *columns)
