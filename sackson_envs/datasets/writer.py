"""Adding games to a dataset, so that a run can stop at any moment and go on later.

Files appear whole, and game `i` of a seed is always the same game. So the files themselves say
what is left to play, and there is no other state to lose.
"""

import secrets
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sackson_envs.base.checks import require
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.writing import require_writable_folder, sole_writer, sweep
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game
from sackson_envs.datasets import parquet
from sackson_envs.datasets.parquet import pa

# A file is written when it has so much, or has waited so long.
_PART_BYTES, _PART_SECONDS = 16 * 2**20, 10.0
_RESULT_COLUMNS = ("game", "actions", "scores", "truncated")


class Writer:
    """Adds games to the dataset in a folder. `writing` makes one."""

    def __init__(self, folder: Path, game: Game, bots: Sequence[str], seed: int | None) -> None:
        self.folder = folder
        found, self.parts = parquet.survey(folder)
        if seed is None:
            seed = found.seed if found else secrets.randbits(32)
        self.source = parquet.Source(game, tuple(bots), seed)
        if found and found != self.source:
            raise InvalidOptionError(
                f"{folder} holds games of {found}, so it cannot take those of {self.source}. "
                "Use the same arguments to go on with it, or another folder."
            )

    def stored(self, games: int) -> Iterator[Chunk]:
        """Yield the results that the folder already held for the first `games` games."""
        for part in self.parts:
            if part.games.start < games:
                rows = parquet.read_part(self.source, part, _RESULT_COLUMNS)
                yield parquet.results_of(self.source.game, rows[: games - part.games.start])

    def first_games(self, most: int) -> tuple[range, list[list[int]]]:
        """The numbers and the actions of some games of the first file, if there is one."""
        if not self.parts:
            return range(0), []
        rows = parquet.read_part(self.source, self.parts[0], _RESULT_COLUMNS)
        return self.parts[0].games[:most], rows["actions"][:most].to_pylist()

    def fill(self, gaps: Sequence[Iterator["pa.Table"]]) -> Generator[Chunk, None, None]:
        """Store each gap's games and pass their results on. Stopping early stores what came."""
        for tables in gaps:
            waiting: list[pa.Table] = []
            size, since = 0, time.monotonic()
            try:
                for rows in tables:
                    waiting.append(rows)
                    size += rows.nbytes
                    if size >= _PART_BYTES or time.monotonic() - since >= _PART_SECONDS:
                        full, waiting = waiting, []
                        parquet.write_part(self.folder, self.source, full)
                        size, since = 0, time.monotonic()
                    yield parquet.results_of(self.source.game, rows)
            finally:
                if waiting:
                    parquet.write_part(self.folder, self.source, waiting)


@contextmanager
def writing(folder: Path, game: Game, bots: Sequence[str], seed: int | None) -> Iterator[Writer]:
    """Lock a folder and give its writer. Without a seed it takes the folder's, or a random one."""
    require("filelock", "dataset")
    require_writable_folder(folder)
    with sole_writer(folder, folder / ".lock", "dataset"):
        writer = Writer(folder, game, bots, seed)
        sweep(folder, seconds=0)  # No other run is writing.
        yield writer
