"""Many games, each with a learner in one seat and bots in the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sackson_envs.base.errors import InvalidPositionError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Query, checked_actions
from sackson_envs.bots.lineup import Lineup
from sackson_envs.bots.play_loop import place_of
from sackson_envs.bots.user_bots import PolicyBot
from sackson_envs.core.positions import Positions
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.notation import ADOPT, DEAL, NUMBER, SKIP, WAIT
from sackson_envs.engine.position import is_legal, mover
from sackson_envs.engine.rewards import PAYOFF
from sackson_envs.envs.learner_env import ENDS_TOO_SOON, note_other_planes
from sackson_envs.envs.learner_step import EPISODE, is_waiting, play_to_learner, report
from sackson_envs.jit.compiler import quick_entry, specialised, unsigned
from sackson_envs.jit.scratch import overwrite
from sackson_envs.jit.thread_pool import BoundLoop, parallel_entry

# What a call reports of its games: that one waits for Python's bot, got an illegal answer from it,
# has ended, was forfeited, or ended before the learner's first turn.
WAITS, REFUSED, ENDED, FORFEITED, TOO_SOON = range(5)
_SAVED = "position", "dice", "bot_stream", "episode"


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
    _derived = "_lineup _loop _positions _backup _attempt every_game"
    _structs: ClassVar = {"payoff": PAYOFF, "episodes": EPISODE}

    _lineup: Lineup | None = None  # The one that `_loop` is bound to.
    _attempt = 0  # Counts the steps that could be undone.
    members: Array | None = None  # With a pool, the numbers of each game's bots in the lineup.

    def __init__(self, arrays: GameArrays, payoff: Array, wanted_seat: int) -> None:
        self.arrays, self.payoff, self.wanted_seat = arrays, payoff, wanted_seat
        self.episodes = np.zeros(arrays.n, EPISODE)

    def new_outputs(self) -> Outputs:
        n, (planes, masks) = self.arrays.n, self.arrays.new_views()
        scores, seats = np.empty((n, self.arrays.rules.players), np.int64), np.empty(n, np.int64)
        terminated, truncated = np.empty(n, np.bool_), np.empty(n, np.bool_)
        return Outputs(planes, masks, np.empty(n), terminated, truncated, scores, seats)

    def play(
        self, games: Array, requests: Array, lineup: Lineup, limit: int, out: Outputs
    ) -> list[bool]:
        """Carry out a request in each of the `games`, and play on to the learner's turn or the end.

        An action in a game that has ended asks for a deal. `lineup` has the opponents. Those that
        compiled code cannot call are asked once for each round of replies. A `limit` above 0
        truncates as Gymnasium's `TimeLimit` does. Returns the flags from `WAITS` to `TOO_SOON`.
        Both arrays must be contiguous and of `NUMBER`s, and `requests` is overwritten.
        """
        arrays, news = self.arrays, np.zeros(TOO_SOON + 1, np.bool_)
        if lineup is not self._lineup:
            options = self.payoff, self.wanted_seat, lineup.for_loops, *arrays.views_for_loops
            kept = arrays.rules.board, self._changing, arrays.starts, self._backup, options
            shaping = arrays.for_shaping(self.payoff)
            self._loop = BoundLoop(_advance, arrays.n, kept, shaping, self.members)
            self._lineup, self._positions = lineup, Positions(lineup.game, arrays.positions)
        outputs, counts = (out.planes.reshape(arrays.n, -1), *out[1:], news), (limit, self._attempt)
        while True:
            lineup.run(self._run, len(games), arrays.threads, games, requests, *counts, outputs)
            flags = news.tolist()
            if flags[REFUSED]:  # This raises, with the reason.
                refused = Query(self._positions, games[requests >= 0], arrays.bot_streams)
                checked_actions(lineup.bots[0], requests[requests >= 0], refused)
            if flags[TOO_SOON]:
                raise InvalidPositionError(ENDS_TOO_SOON)
            if not flags[WAITS]:
                return flags
            news[WAITS], games = False, games.copy()
            games = games[: _lister()(games, requests)]
            query = Query(self._positions, games, arrays.bot_streams, arrays.threads)
            try:
                if isinstance(lineup.only, PolicyBot):  # The loop checks these more quickly.
                    requests = lineup.only.act_in_positions(query, checks_legality=False)
                else:
                    requests = np.array(lineup.ask(query, requests[: len(games)]), NUMBER)
            except Exception as error:
                note_other_planes(error, lineup.game, lineup.bots, arrays.layout)
                raise

    def _run(self, span: range, threads: int, *call: Any) -> None:
        self._loop.run(span.start, span.stop, threads, (call,))

    @cached_property
    def every_game(self) -> Array:
        return np.arange(self.arrays.n, dtype=NUMBER)

    @property
    def _changing(self) -> tuple[Array, ...]:
        return self.arrays.positions, self.arrays.dice, self.arrays.bot_streams, self.episodes

    @cached_property
    def _backup(self) -> Array:
        """Each game's part of `_changing`, as it was before the attempt with that number."""
        fields = [(name, each.dtype) for name, each in zip(_SAVED, self._changing, strict=True)]
        return np.zeros(self.arrays.n, np.dtype([("attempt", np.int64), *fields], align=True))

    @contextmanager
    def undone_on_error(self, only_plays: bool) -> Iterator[None]:
        """Put all games back as they were, if the block raises.

        The loop saves each game that it plays, on the thread in whose cache the game lies. That is
        enough for a block that `only_plays`.
        """
        self._attempt += 1
        others = [] if only_plays else [*self._changing]
        others += [self.arrays.shaping_states] if self.payoff["shaping"][0] else []
        others += [] if self.members is None else [self.members]
        saved = [array.view(np.uint8).copy() for array in others]
        try:
            yield
        except BaseException:
            played = self._backup["attempt"] == self._attempt
            for array, name in zip(self._changing, _SAVED, strict=True):
                array[played] = self._backup[name][played]
            for array, before in zip(others, saved, strict=True):
                array.view(np.uint8)[:] = before
            raise


@quick_entry
def _list_waiting(games: Array, requests: Array) -> int:
    """Move the games that wait to the front, with their bots' numbers as requests. Count them."""
    count = 0
    for k in range(len(games)):
        request = requests[k]
        games[unsigned(count)], requests[unsigned(count)] = games[k], WAIT - request
        count += request <= WAIT
    return count


_lister = cache(lambda: specialised(_list_waiting, *np.empty((2, 1), NUMBER)))


@parallel_entry
def _advance(kept: Any, shaping: Any, members: Any, call: Any, start: int, stop: int) -> None:
    """Unless it is refused, a request becomes `SKIP`, or `WAIT` minus the next bot's number."""
    boards, (positions, dice, bot_streams, episodes), starts, backup, options = kept
    payoff, wanted_seat, lineup, layout, streaming = options
    games, requests, limit, attempt, outputs, workspace, halt = call
    planes, masks, rewards, terminated, truncated, scores, seats, news = outputs
    opponents = lineup, wanted_seat, workspace, halt
    for k in range(unsigned(start), stop):
        i = unsigned(games[k])
        episode, request = episodes[i], requests[k]
        game, streams = (boards[0], positions[i], episode), (dice[i], bot_streams[i])
        if backup[i].attempt != attempt:
            backup[i].attempt = attempt
            overwrite(backup[i].position, positions[i])
            overwrite(backup[i].dice, dice[i])
            overwrite(backup[i].bot_stream, bot_streams[i])
            overwrite(backup[i].episode, episode)
        if request >= 0 and is_waiting(game):
            if not is_legal(positions[i], request):
                news[REFUSED] = True
                continue
        elif request >= 0:
            request, episode.steps = DEAL if episode.ended else request, episode.steps + 1
        if request <= ADOPT:
            episode.steps = 0
        own = None if members is None else members[i]
        play_to_learner(game, request, streams, opponents, starts, own, None)
        if is_waiting(game):
            requests[k] = WAIT - place_of(mover(positions[i]), episode.seat, own)
            news[WAITS] = True
            continue
        views, opening = (planes[i], layout, streaming, masks[i], scores[i]), episode.opening
        shaping_state = None if shaping is None else shaping[0][i]
        notes = None if shaping is None else shaping[1][i]
        outcome = report(game, request, payoff[0], shaping_state, notes, views)
        rewards[i], terminated[i], truncated[i] = outcome
        requests[k], seats[i] = SKIP, episode.seat
        if 0 < limit <= episode.steps:
            episode.ended = truncated[i] = True
        if episode.ended:
            news[ENDED] = True  # Threads only ever set a flag, so none undoes another's.
            if episode.forfeited:
                news[FORFEITED] = True
            if opening:
                news[TOO_SOON] = True
