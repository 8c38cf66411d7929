"""A run of games between bots, and how this process plays it.

A run goes one way. A `Runner` plays it in chunks, on threads or on Ray, and the chunks pass through
`sinks` to whatever adds up the results.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.resources import thread_count
from sackson_envs.base.types import Array
from sackson_envs.bots import specs
from sackson_envs.bots.bot import Bot, Query
from sackson_envs.bots.lineup import Lineup
from sackson_envs.bots.play_loop import MOVE, play_on
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game, as_game
from sackson_envs.core.positions import Positions
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.notation import ADOPT, DEAL, NO_ACTION
from sackson_envs.engine.position import PLAYING, TRUNCATED, deal_playable
from sackson_envs.engine.random_streams import key_of
from sackson_envs.engine.rewards import NOBODY, write_scores
from sackson_envs.jit.compiler import entry

_CHUNK_SECONDS = 0.25
_LARGEST_CHUNK, _LARGEST_LOGGED_CHUNK = 2**16, 2**11
_LOG_MOVES = 2**16


@dataclass(frozen=True)
class Run:
    """Some games to play. Game `i` of a seed is the same, wherever and in whatever chunk it is."""

    game: Game
    bots: list[Bot]
    games: range
    seed: int | None
    threads: int | None
    log: bool = False
    may_forfeit: bool = False  # Whether a bot that `forfeits` may end a game unfinished.
    starts: Positions | None = None  # In place of deals. Game `i` has number `i`, in a cycle.
    convert: Callable[[Chunk], Any] | None = None  # Is applied to each chunk where it was played.

    @classmethod
    def of(cls, game: Any, games: Any, seed: Any, threads: Any, bots: Any = "random") -> "Run":
        """Check a user's arguments, and make the run that they describe."""
        game = as_game(game)
        return cls(
            game,
            specs.lineup(game, bots, game.num_players, "bots"),
            range(whole_number("games", games, 1, MAX_GAMES)),
            None if seed is None else whole_number("seed", seed, 0),
            None if threads is None else thread_count(threads),
        )

    @property
    def unit(self) -> int:
        """The number of games at whose multiples chunks must end.

        A network's output can differ in the last bits with the size of its input, so that size is
        fixed if one may play.
        """
        seated = (bot for each in self.bots for bot in each.seated_bots().bots)
        return 1 if all(bot.is_exact for bot in seated) else 256


Runner: TypeAlias = Callable[[Run], Iterator[Any]]
"""A function that plays a run. It compiles before it returns, and yields the chunks in order."""


def on_threads(run: Run) -> Iterator[Any]:
    """Play a run on this process's threads, as a `Runner`. A chunk takes under a second."""
    key, threads = key_of(run.seed), thread_count(run.threads)
    play_chunk(run, key, range(0), threads)

    def chunks() -> Iterator[Any]:
        first, size, unit = run.games.start, 8 * threads, run.unit
        while first < run.games.stop:
            count = min(unit - first % unit if unit > 1 else size, run.games.stop - first)
            began = time.perf_counter()
            chunk = play_chunk(run, key, range(first, first := first + count), threads)
            fitting = int(count * _CHUNK_SECONDS / (time.perf_counter() - began))
            largest = _LARGEST_LOGGED_CHUNK if run.log else _LARGEST_CHUNK
            size = max(8 * threads, min(fitting, largest))
            yield run.convert(chunk) if run.convert else chunk

    return chunks()


def play_chunk(run: Run, key: int, games: range, threads: int) -> Chunk:
    """Play some of a run's games side by side, with the random streams of a seed's `key`."""
    rules, count, lineup = run.game.rules, len(games), Lineup(run.game, run.bots)
    arrays = GameArrays(layout_of(rules), count, threads)
    arrays.seed(key, games.start)
    positions, requests = arrays.positions, np.full(count, DEAL)
    if run.starts is not None:
        positions[:] = run.starts[np.array(games, np.int64) % len(run.starts)].array
        requests[:] = ADOPT
    scores, lengths = np.empty((count, rules.players), np.int64), np.zeros(count, np.int64)
    starts = np.zeros_like(positions) if run.log else None
    members = lineup.draw(np.full(count, rules.players), arrays.bot_streams)
    streams, bots = (arrays.dice, arrays.bot_streams), (lineup.codes, members)
    shared = rules.board, positions, streams, bots, requests, scores, lengths
    logs: list[Array] = []

    def play(span: range, threads: int, workspace: Any, halt: Array) -> None:
        start = span.start
        while True:
            moves = np.empty(_LOG_MOVES, MOVE) if run.log else None
            start, logged = _play(shared, workspace, halt, starts, moves, start, span.stop)
            if moves is not None:
                logs.append(moves[:logged].copy())
            if start == span.stop:
                return

    lineup.run(play, count, threads, whole_games=True)
    offenders = np.full(count, NOBODY, np.int8)
    while len(waiting := np.flatnonzero((positions["status"] == PLAYING) & (offenders == NOBODY))):
        movers = positions["player"][waiting]
        asked = Positions(run.game, positions), waiting, arrays.bot_streams, threads
        requests[waiting] = lineup.ask(Query(*asked, run.may_forfeit), members[waiting, movers])
        offenders[waiting] = np.where(requests[waiting] == NO_ACTION, movers, NOBODY)
        lineup.run(play, count, threads)

    log: tuple[Array, ...] = ()
    if starts is not None:
        moves = np.concatenate(logs)
        order = np.argsort(moves["game"], kind="stable")
        log = starts, moves["action"][order], moves["throw"][order]
    truncated, at_limit = positions["status"] == TRUNCATED, rules.at_limit(positions)
    return Chunk(games.start, scores, lengths, truncated, log, at_limit, offenders)


@entry
def _play(
    games: Any, workspace: Any, halt: Array, starts: Any, log: Any, start: int, stop: int
) -> tuple[int, int]:
    """Play each game as far as compiled bots can.

    Returns the game to go on with, which is `stop` unless the log filled up, and the moves logged.
    """
    boards, positions, (dice, bot_streams), (codes, members), requests, scores, lengths = games
    board, logged = boards[0], 0
    for i in range(start, stop):
        position, action = positions[i], max(requests[i], NO_ACTION)
        if requests[i] == DEAL:
            deal_playable(board, position, dice[i])
        if starts is not None:  # noqa: SIM102 (Numba drops the branch only if this stands alone)
            if requests[i] <= ADOPT:
                starts[i] = position
        requests[i] = NO_ACTION
        room = None if log is None else log[logged:]
        bots = codes, members[i], board.players, workspace
        made = play_on((board, position, bot_streams[i]), action, dice[i], bots, halt, room)
        lengths[i] += made
        write_scores(board, position, scores[i])
        if log is not None:
            for move in range(logged, logged + made):
                log[move].game = i
            logged += made
            if logged == len(log):
                return i, logged
    return stop, logged
