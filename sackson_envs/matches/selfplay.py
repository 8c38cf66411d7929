"""The results of whole games between bots."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sackson_envs.base.types import Array, Progress
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game
from sackson_envs.engine.rewards import win_shares

WIN_PARTS = 60  # The parts of one win. Any number of tied players divides it.


def win_parts(scores: Array, truncated: Array) -> Array:
    """Shares of the win as whole numbers, whose sums do not depend on the order of adding."""
    return np.rint(WIN_PARTS * win_shares(scores) * ~truncated[:, None]).astype(np.int64)


@dataclass(frozen=True)
class SelfplayResult:
    """What `sackson_envs.selfplay` returns."""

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
        return win_shares(self.scores) * ~self.truncated[:, None]


def collect(game: Game, games: int, chunks: Iterable[Chunk], progress: Progress) -> SelfplayResult:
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
