"""The results of whole games between bots."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from sackson_envs.base.reports import Result, Row, Table
from sackson_envs.base.types import Array
from sackson_envs.core.chunk import Chunk
from sackson_envs.engine.rewards import win_shares
from sackson_envs.matches.run import Run

WIN_PARTS = 60  # The parts of one win. Any number of tied players divides it.


def win_parts(scores: Array, truncated: Array) -> Array:
    """Shares of the win as whole numbers, whose sums do not depend on the order of adding."""
    return np.rint(WIN_PARTS * win_shares(scores) * ~truncated[:, None]).astype(np.int64)


@dataclass(frozen=True, repr=False)
class SelfplayResult(Result):
    """What `sackson_envs.selfplay` returns."""

    scores: Array
    """Games × players. Bot `i` is player `i`."""
    steps: int
    """The actions played in all games."""
    seconds: float
    """The time of play, without compiling."""
    lengths: Array
    truncated: Array
    names: tuple[str, ...] = ()
    """Those of the bots."""

    @property
    def wins(self) -> Array:
        """Games × players: each one's share of the win. A truncated game has no winner."""
        return win_shares(self.scores) * ~self.truncated[:, None]

    def _rows(self) -> list[Row]:
        means = self.scores.mean(axis=0).tolist(), self.wins.mean(axis=0).tolist()
        return [
            {"seat": seat, "name": name or "", "mean_score": score, "win_rate": wins}
            for seat, (name, score, wins) in enumerate(zip_longest(self.names, *means))
        ]

    def _parts(self) -> list[str | Table]:
        truncated = f", {self.truncated.mean():.1%} truncated" * bool(self.truncated.any())
        return [
            f"{len(self.scores):,} games in {self.seconds:.2f} s, "
            f"mean length {self.lengths.mean():.1f} steps{truncated}",
            seats_table(row.values() for row in self._rows()),
        ]


def seats_table(seats: Iterable[Iterable[Any]]) -> Table:
    """From each seat's number, bot, mean score and win rate."""
    rows = [(str(seat), bot, f"{score:.1f}", f"{wins:.1%}") for seat, bot, score, wins in seats]
    return Table(("seat", "bot", "mean score", "win rate"), rows, left=2)


def collect(run: Run, chunks: Iterable[Chunk], progress: Callable[[int], object]) -> SelfplayResult:
    """Time a run and gather its chunks, which may come in any order."""
    games, names = len(run.games), tuple(bot.name for bot in run.bots)
    scores = np.empty((games, len(names)), np.int64)
    lengths, truncated = np.empty(games, np.int64), np.empty(games, np.bool_)
    began = time.perf_counter()
    for chunk in chunks:
        part = slice(chunk.first, chunk.first + len(chunk.scores))
        scores[part], lengths[part], truncated[part] = chunk.scores, chunk.lengths, chunk.truncated
        progress(len(chunk.scores))
    seconds = time.perf_counter() - began
    return SelfplayResult(scores, int(lengths.sum()), seconds, lengths, truncated, names)
