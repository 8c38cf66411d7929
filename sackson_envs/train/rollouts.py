"""The games that a recipe learns from: self-play, and games against opponents.

A game's number in the run fixes its deal, its dice, its opponents and the network's seat. So the
actions alone bring the games back, and no position is ever taken from a file.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from sackson_envs.base.errors import DivergedError, IllegalActionError
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot, Query
from sackson_envs.bots.lineup import Lineup
from sackson_envs.core.batch import Batch, Step
from sackson_envs.core.positions import Positions
from sackson_envs.engine.random_streams import FOR_BOTS, FOR_DICE, STREAM, new_streams, stream_start

Decide = Callable[[Array], Sequence[Array]]  # From position structs to actions and any more arrays.
UNDRAWN = -2  # Among the `members` of a game that has not yet drawn its opponents.


def sample(chances: Array, rng: np.random.Generator) -> Array:
    """Draw a column for each row, in proportion to its entries, and never one with no chance."""
    totals = chances.cumsum(axis=1, dtype=np.float64)
    if not np.all((totals[:, -1] > 0) & (totals[:, -1] < np.inf)):
        raise DivergedError("The policy is not finite. Lower the learning rate.")
    return (totals > totals[:, -1:] * rng.random((len(totals), 1))).argmax(axis=1)


class Rollout(NamedTuple):
    positions: Positions
    """Before each of the network's own moves, in the order of `seats`."""
    notes: list[Array]
    """What else its decisions returned, in the same order."""
    seats: Array
    """Time × games: the mover, or -1 for an opponent."""
    rewards: Array
    """The final rewards where a game ends, and elsewhere the shaped ones."""
    ends: Array


class History(NamedTuple):
    """The latest steps of all games, as arrays of time × games."""

    dealt: Array
    """One number: the games of the run that began before these steps."""
    begins: Array
    """Whether a new game was dealt before the action."""
    actions: Array


class Games:
    """Games side by side, with a history that reaches back to the network's last `kept` moves."""

    def __init__(self, batch: Batch, reward: str, key: int, groups: range, kept: int) -> None:
        self._batch, self._reward, self._key, self._kept = batch, reward, key, kept
        self._groups, self._step, self._dealt = groups, batch.reset(), 0
        # Group 0 is pure self-play. In each other group the network has one seat against a bot.
        self._group, self._seat = np.zeros((2, len(batch)), np.int64)
        self._ended, self._numbers = np.ones(len(batch), np.bool_), np.zeros(len(batch), np.uint64)
        # For each game and seat, the number of its bot in the lineup of the game's group.
        self.members = np.full((len(batch), batch.game.num_players), UNDRAWN)
        self._moves: list[int] = []  # The network's, at each step of the history.
        no_steps = np.zeros((0, len(batch)), np.int16)
        self.history = History(np.array(0), no_steps.astype(np.bool_), no_steps)

    def play(
        self, length: int, opponents: Sequence[Bot], decide: Decide, rng: np.random.Generator
    ) -> Rollout:
        """Play `length` steps, in which `decide` makes the network's moves."""
        game, arrays = self._batch.game, self._batch.ready()
        arrays.threads = torch.get_num_threads()
        arrays.bot_streams[:] = new_streams(int(rng.integers(2**63)), FOR_BOTS, arrays.n)
        lineups = [Lineup(game, [bot] * (game.num_players - 1)) for bot in opponents]
        seen: list[Positions] = []
        made, finals, timeline = [], [self._positions()[:0]], list[tuple[Array, ...]]()
        while len(timeline) < length or not seen:
            own, actions = self._deal(begins := self._ended), np.empty(arrays.n, np.int16)
            if own.any():
                seen.append(self._positions()[own])
                actions[own], *notes = decide(seen[-1].array)
                made.append(notes)
            for group, lineup in enumerate(lineups, 1):
                self._reply(lineup, self._group == group, own, actions)
            seats = np.where(own, self._step.player, -1)
            paid = self._act(actions).rewards.copy()
            timeline.append((begins, actions, seats, paid, self._ended))
            if self._ended.any():
                finals.append(self._batch.ended().positions)
        begins, actions, seats, rewards, ends = map(np.array, zip(*timeline, strict=True))
        self._remember(begins, actions, np.count_nonzero(seats >= 0, axis=1).tolist())
        # A batch's last reward takes the shaping back. Under a discount that would pay the leader
        # to put off the end.
        rewards[ends] = Positions.concatenate(finals).rewards(self._reward)
        notes = [np.concatenate(parts) for parts in zip(*made, strict=True)]
        return Rollout(Positions.concatenate(seen), notes, seats, rewards, ends)

    def _reply(self, lineup: Lineup, its: Array, own: Array, actions: Array) -> None:
        """Let the new games of a group draw their opponents, and write those opponents' actions."""
        arrays, members = self._batch.arrays, self.members
        is_undrawn = (members[:, 0] == UNDRAWN) | (members.max(axis=1) >= len(lineup.bots))
        if len(new := np.flatnonzero(its & is_undrawn)):
            streams = stream_start(np.uint64(self._key), FOR_BOTS, self._numbers[new]).view(STREAM)
            members[new] = lineup.draw(self._seat[new], streams)
        if len(games := np.flatnonzero(its & ~own)):
            query = Query(self._positions(), games, arrays.bot_streams, arrays.threads)
            actions[games] = lineup.ask(query, members[games, self._step.player[games]])

    def drop_first_member(self, opponents: Sequence[int]) -> bool:
        """Count the members of these opponents' pool without its first, unless that still plays."""
        its = (np.isin(self._group - 1, opponents) & ~self._ended)[:, None] & (self.members >= 0)
        if is_free := bool((self.members[its] >= (places := self.members.shape[1] - 1)).all()):
            self.members[its] -= places
        return is_free

    def replay(self, history: History, members: Array) -> Positions:
        """Take up a history. Returns the positions before the network's last `kept` moves."""
        known, seen, count = np.zeros_like(self._ended), deque([self._positions()[:0]]), 0
        self._dealt, self.history = int(history.dealt), history
        for begins, actions in zip(history.begins, history.actions, strict=True):
            if (begins != self._ended)[known].any():
                raise IllegalActionError(
                    "A game of its history begins where none has ended, or the reverse."
                )
            known |= begins
            seen.append(self._positions()[self._deal(begins) & known])
            self._moves.append(len(seen[-1]))
            count += len(seen[-1])
            while len(seen) > 1 and count - len(seen[0]) >= self._kept:
                count -= len(seen.popleft())
            # Until its first deal a place holds a game whose beginning is forgotten.
            self._act(np.where(known, actions, self._batch.random_actions()))
        if len(history.begins) and not known.all():
            raise IllegalActionError("A game of its history has no beginning.")
        self.members = members.copy()
        return Positions.concatenate(seen)[max(count - self._kept, 0) :]

    def _positions(self) -> Positions:
        return Positions(self._batch.game, self._batch.arrays.positions)

    def _deal(self, begins: Array) -> Array:
        """Begin the run's next games in some places. Returns where the network is to move."""
        if count := int(np.count_nonzero(begins)):
            self._batch.arrays.dice[begins] = new_streams(self._key, FOR_DICE, count, self._dealt)
            self._numbers[begins] = numbers = self._dealt + np.arange(count)
            self.members[begins], (turn, place) = UNDRAWN, np.divmod(numbers, len(self._groups))
            self._group[begins] = self._groups.start + place
            self._seat[begins] = turn % self._batch.game.num_players
            self._step, self._dealt = self._batch.reset(mask=begins), self._dealt + count
        return (self._group == 0) | (self._step.player == self._seat)

    def _act(self, actions: Array) -> Step:
        self._step = self._batch.step(actions)
        self._ended = self._step.terminated | self._step.truncated
        return self._step

    def _remember(self, begins: Array, actions: Array, moves: list[int]) -> None:
        """Add some steps, and forget those from before the oldest game that is still needed."""
        before, moves = self.history, self._moves + moves
        begins, actions = np.vstack([before.begins, begins]), np.vstack([before.actions, actions])
        back = np.searchsorted(np.cumsum(moves[::-1]), self._kept)
        needed = max(len(moves) - 1 - int(back), 0)
        cut = needed - int(begins[needed::-1].argmax(axis=0).max())
        cut *= bool(begins[: needed + 1].any(axis=0).all())
        dealt = np.array(before.dealt + np.count_nonzero(begins[:cut]))
        self.history, self._moves = History(dealt, begins[cut:], actions[cut:]), moves[cut:]
