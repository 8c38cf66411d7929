"""Whole games between bots."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sackson_envs.bots.chunks import Chunk, play_chunk
from sackson_envs.bots.compiled import OUTSIDE
from sackson_envs.bots.kinds import Bot
from sackson_envs.bots.specs import Player, lineup
from sackson_envs.core import chance
from sackson_envs.core.checks import whole_number
from sackson_envs.core.compiler import Array
from sackson_envs.core.game import Game
from sackson_envs.core.limits import MAX_GAMES
from sackson_envs.core.machine import thread_count

WIN_PARTS = 60  # The parts of one win. Any number of tied players divides it.
_CHUNK_SECONDS = 0.25
_LARGEST_CHUNK, _LARGEST_LOGGED_CHUNK = 2**16, 2**11
# A network's output can differ in its last bits with the size of its input, so that size is fixed.
OUTSIDE_CHUNK = 256


def win_shares(scores: Array, truncated: Array) -> Array:
    """Games × players: 1 for a sole winner, shared in a tie, and 0 for all after truncation."""
    on_top = scores == scores.max(axis=1, keepdims=True)
    return on_top / on_top.sum(axis=1, keepdims=True) * ~truncated[:, None]


def win_parts(scores: Array, truncated: Array) -> Array:
    """`win_shares` as whole numbers, whose sums do not depend on the order of adding."""
    return np.rint(WIN_PARTS * win_shares(scores, truncated)).astype(np.int64)


@dataclass(frozen=True)
class SelfplayResult:
    scores: Array
    """Games × players. Bot `i` is player `i`."""
    steps: int
    """The actions played in all games."""
    seconds: float
    """The time of play, without compiling."""
    lengths: Array
    truncated: Array

    @property
    def wins(self) -> Array:
        """Games × players: each one's share of the win. A truncated game has no winner."""
        return win_shares(self.scores, self.truncated)


def collect(
    game: Game, games: int, chunks: Iterable[Chunk], progress: Callable[[int], object] | None
) -> SelfplayResult:
    """Time a run and gather its chunks, which may come in any order."""
    scores = np.empty((games, game.num_players), np.int64)
    lengths, truncated = np.empty(games, np.int64), np.empty(games, np.bool_)
    began = time.perf_counter()
    for chunk in chunks:
        part = slice(chunk.first, chunk.first + len(chunk.scores))
        scores[part], lengths[part], truncated[part] = chunk.scores, chunk.lengths, chunk.truncated
        if progress:
            progress(len(chunk.scores))
    seconds = time.perf_counter() - began
    return SelfplayResult(scores, int(lengths.sum()), seconds, lengths, truncated)


def play_chunks(
    game: Game,
    bots: Player | Sequence[Player],
    games: int,
    seed: int | None = None,
    threads: int | None = None,
    *,
    first: int = 0,
    log: bool = False,
) -> Iterator[Chunk]:
    """Games `first` to `first + games - 1` of a seed's run, in chunks of under a second.

    The arguments are checked, and the loop is compiled, before this returns.
    """
    seated = lineup(game, bots, game.num_players, "bots")
    games = whole_number("games", games, 1, MAX_GAMES)
    key, threads = chance.key_of(seed), thread_count(threads)
    play_chunk(game, seated, key, first, 0, threads, log)
    return _chunks(game, seated, key, first, first + games, threads, log)


def _chunks(
    game: Game, bots: list[Bot], key: int, first: int, end: int, threads: int, log: bool
) -> Iterator[Chunk]:
    outside = any(bot.code == OUTSIDE for bot in bots)
    smallest = 8 * threads
    size = smallest
    while first < end:
        count = min(OUTSIDE_CHUNK - first % OUTSIDE_CHUNK if outside else size, end - first)
        began = time.perf_counter()
        chunk = play_chunk(game, bots, key, first, count, threads, log)
        fitting = int(count * _CHUNK_SECONDS / (time.perf_counter() - began))
        size = max(smallest, min(fitting, _LARGEST_LOGGED_CHUNK if log else _LARGEST_CHUNK))
        first += count
        yield chunk
