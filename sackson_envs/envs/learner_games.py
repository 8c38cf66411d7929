"""Many games, each with a learner in one seat and bots in the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.bots.lineup import Lineup
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.position import SKIP, WAIT
from sackson_envs.engine.rewards import PAYOFF
from sackson_envs.envs.learner_step import EPISODE, is_waiting, play_to_learner, report
from sackson_envs.jit.bitboards import unsigned
from sackson_envs.jit.thread_pool import parallel_entry


class Outputs(NamedTuple):
    """The learner's side of every game."""

    planes: Array
    masks: Array
    rewards: Array
    terminated: Array
    truncated: Array
    scores: Array


class LearnerGames(Picklable):
    _pickled: ClassVar = stored("arrays payoff wanted_seat episodes")
    _structs: ClassVar = {"payoff": PAYOFF, "episodes": EPISODE}

    def __init__(self, arrays: GameArrays, payoff: Array, wanted_seat: int) -> None:
        self.arrays, self.payoff, self.wanted_seat = arrays, payoff, wanted_seat
        self.episodes = np.zeros(arrays.n, EPISODE)

    def new_outputs(self) -> Outputs:
        n, players = self.arrays.n, self.arrays.rules.players
        flags = np.empty(n, np.bool_), np.empty(n, np.bool_)
        return Outputs(
            *self.arrays.new_views(), np.empty(n), *flags, np.empty((n, players), np.int64)
        )

    def advance(self, requests: Array, lineup: Lineup, out: Outputs) -> None:
        """Carry out each game's request, and play on to the learner's turn or the end.

        `lineup` has the opponents. A game in which Python must ask one is left with the
        request `WAIT`, to be replaced by the answer, and any other with `SKIP`.
        """
        arrays, outputs = self.arrays, (out.planes.reshape(self.arrays.n, -1), *out[1:])
        options = *arrays.views_for_loops, arrays.starts
        extras = (self.payoff, self.episodes, self.wanted_seat, lineup.codes, *options)
        arguments = (arrays.for_loops, requests, outputs, extras)
        lineup.run(_advance, arrays.n, arrays.threads, *arguments)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        changing = (*self.arrays.for_loops[1:], self.episodes)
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
    requests: Array,
    outputs: Any,
    extras: Any,
    workspace: Any,
    halt: Array,
    start: int,
    stop: int,
) -> None:
    boards, positions, dice, bot_streams, shaping_states = games
    planes, masks, rewards, terminated, truncated, scores = outputs
    payoff, episodes, wanted_seat, lineup, layout, streaming, starts = extras
    for i in range(unsigned(start), stop):
        game, request = (boards[0], positions[i], episodes[i]), requests[i]
        if request == SKIP:
            continue
        streams = dice[i], bot_streams[i]
        play_to_learner(game, request, streams, wanted_seat, starts, lineup, workspace, halt, None)
        requests[i] = WAIT if is_waiting(game) else SKIP
        if requests[i] == SKIP:
            views = planes[i], layout, masks[i], scores[i]
            outcome = report(game, request, payoff[0], shaping_states[i], views, streaming)
            rewards[i], terminated[i], truncated[i] = outcome
