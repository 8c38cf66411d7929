"""The results of whole games between bots."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sackson_envs.base.reports import Result, Row, Table
from sackson_envs.base.types import Array, Report
from sackson_envs.core.chunk import Chunk
from sackson_envs.engine.rewards import win_shares
from sackson_envs.matches.columns import table_of
from sackson_envs.matches.run import Run

WIN_PARTS = 60  # The parts of one win. Any number of tied players divides it.


def win_parts(scores: Array, truncated: Array) -> Array:
    """Share out the wins as whole numbers, whose sums do not depend on the order of adding."""
    return np.rint(WIN_PARTS * win_shares(scores) * ~truncated[:, None]).astype(np.int64)


@dataclass(frozen=True, repr=False)
class SelfplayResult(Result):
    """What `sackson_envs.selfplay` returns."""

    scores: Array
    """The final scores, as games × players. Bot `i` is player `i`."""
    steps: int
    """The actions played in all games."""
    seconds: float
    """The time of play, without compiling."""
    lengths: Array
    truncated: Array
    names: tuple[str, ...] = ()
    """The bots' names."""

    @property
    def wins(self) -> Array:
        """Games × players: each one's share of the win. A truncated game has no winner."""
        return win_shares(self.scores) * ~self.truncated[:, None]

    def _totals(self) -> "Totals":
        (totals := Totals(self.names or [""] * self.scores.shape[1])).add(self)
        return totals

    def _rows(self) -> list[Row]:
        return self._totals().rows()

    def _parts(self) -> list[str | Table]:
        return self._totals().parts(f"{len(self.scores):,} games in {self.seconds:.2f} s")


class Totals:
    """The sums from which self-play reports. Their memory does not grow with the games."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.games, self.steps, self.truncated = names, 0, 0, 0
        self.scores, self.wins = np.zeros((2, len(names)), np.int64)

    def add(self, games: Chunk | SelfplayResult) -> None:
        self.games += len(games.scores)
        self.steps += int(games.lengths.sum())
        self.truncated += int(games.truncated.sum())
        self.scores += games.scores.sum(axis=0)
        self.wins += win_parts(games.scores, games.truncated).sum(axis=0)

    def rows(self) -> list[Row]:
        """List each seat's bot, mean score and win rate."""
        means = (self.scores / self.games).tolist(), (self.wins / WIN_PARTS / self.games).tolist()
        return [
            {"seat": seat, "name": name, "mean_score": score, "win_rate": wins}
            for seat, (name, score, wins) in enumerate(zip(self.names, *means, strict=True))
        ]

    def parts(self, speed: str) -> list[str | Table]:
        """Make a line that goes on from `speed` with the games' length, and the table of seats."""
        truncated = f", {self.truncated / self.games:.1%} truncated" * bool(self.truncated)
        return [
            f"{speed}, mean length {self.steps / self.games:.1f} steps{truncated}",
            table_of(rows := self.rows(), list(rows[0]), left=2),
        ]


def collect(run: Run, chunks: Iterable[Chunk], progress: Report) -> SelfplayResult:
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
