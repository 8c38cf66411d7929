"""Many games, each with a learner in one seat and bots in the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.bots.lineup import Lineup
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.position import ADOPT, DEAL, SKIP, WAIT
from sackson_envs.engine.rewards import PAYOFF
from sackson_envs.envs.learner_step import EPISODE, is_waiting, play_to_learner, report
from sackson_envs.jit.bitboards import unsigned
from sackson_envs.jit.thread_pool import BoundLoop, parallel_entry

# What a call reports of its games: that one waits for Python's bot, has ended, was forfeited, or
# ended before the learner's first turn.
WAITS, ENDED, FORFEITED, TOO_SOON = range(4)


class Outputs(NamedTuple):
    """What a step gives the learner, as arrays over the games."""

    planes: Array
    masks: Array
    rewards: Array
    terminated: Array
    truncated: Array
    scores: Array
    seats: Array


class LearnerGames(Picklable):
    _pickled: ClassVar = stored("arrays payoff wanted_seat episodes members")
    _derived = "_lineup _loop"
    _structs: ClassVar = {"payoff": PAYOFF, "episodes": EPISODE}

    _lineup: Lineup | None = None  # The one that `_loop` is bound to.
    members: Array | None = None  # With a pool, the numbers of each game's bots in the lineup.

    def __init__(self, arrays: GameArrays, payoff: Array, wanted_seat: int) -> None:
        self.arrays, self.payoff, self.wanted_seat = arrays, payoff, wanted_seat
        self.episodes = np.zeros(arrays.n, EPISODE)

    def new_outputs(self) -> Outputs:
        n, (planes, masks) = self.arrays.n, self.arrays.new_views()
        scores, seats = np.empty((n, self.arrays.rules.players), np.int64), np.empty(n, np.int64)
        terminated, truncated = np.empty(n, np.bool_), np.empty(n, np.bool_)
        return Outputs(planes, masks, np.empty(n), terminated, truncated, scores, seats)

    def advance(self, requests: Array, lineup: Lineup, limit: int, out: Outputs) -> list[bool]:
        """Carry out each game's request, and play on to the learner's turn or the end.

        An action in a game that has ended asks for a deal. `lineup` has the opponents. A game in
        which Python must ask one is left with the request `WAIT`, to be replaced by the answer,
        and any other with `SKIP`. A `limit` above 0 truncates as Gymnasium's `TimeLimit` does.
        Returns the flags from `WAITS` to `TOO_SOON`.
        """
        arrays, news = self.arrays, np.zeros(TOO_SOON + 1, np.bool_)
        if lineup is not self._lineup:
            options = self.payoff, self.wanted_seat, lineup.for_loops, *arrays.views_for_loops
            games = *arrays.for_loops[:-1], self.episodes, arrays.starts
            shaping = arrays.shaping_states if self.payoff["shaping"][0] else None
            self._loop = BoundLoop(_advance, arrays.n, games, shaping, self.members, options)
            self._lineup = lineup
        outputs = (out.planes.reshape(arrays.n, -1), *out[1:], news)
        lineup.run(self._run, arrays.n, arrays.threads, requests, limit, outputs)
        return news.tolist()

    def _run(self, span: range, threads: int, *rest: Any) -> None:
        self._loop.run(span.start, span.stop, threads, rest)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        changing = (*self.arrays.for_loops[1:], self.episodes)
        changing += () if self.members is None else (self.members,)
        saved = [array.view(np.uint8).copy() for array in changing]
        try:
            yield
        except BaseException:
            for array, before in zip(changing, saved, strict=True):
                array.view(np.uint8)[:] = before
            raise


@parallel_entry
def _advance(
    games: Any,
    shaping_states: Any,
    members: Any,
    options: Any,
    requests: Array,
    limit: int,
    outputs: Any,
    workspace: Any,
    halt: Array,
    start: int,
    stop: int,
) -> None:
    boards, positions, dice, bot_streams, episodes, starts = games
    payoff, wanted_seat, lineup, layout, streaming = options
    planes, masks, rewards, terminated, truncated, scores, seats, news = outputs
    for i in range(unsigned(start), stop):
        episode, request = episodes[i], requests[i]
        game, streams = (boards[0], positions[i], episode), (dice[i], bot_streams[i])
        if request == SKIP:
            continue
        if request >= 0 and not is_waiting(game):
            request, episode.steps = DEAL if episode.ended else request, episode.steps + 1
        if request <= ADOPT:
            episode.steps = 0
        own = None if members is None else members[i]
        play_to_learner(
            game, request, streams, wanted_seat, starts, lineup, own, workspace, halt, None
        )
        if is_waiting(game):
            requests[i], news[WAITS] = WAIT, True
            continue
        views, opening = (planes[i], layout, masks[i], scores[i]), episode.opening
        shaping_state = None if shaping_states is None else shaping_states[i]
        outcome = report(game, request, payoff[0], shaping_state, views, streaming)
        rewards[i], terminated[i], truncated[i] = outcome
        requests[i], seats[i] = SKIP, episode.seat
        if 0 < limit <= episode.steps:
            episode.ended = truncated[i] = True
        if episode.ended:
            news[ENDED] = True  # Threads only ever set a flag, so none undoes another's.
            if episode.forfeited:
                news[FORFEITED] = True
            if opening:
                news[TOO_SOON] = True
