"""Where a run's games go on their way to the results: into records, or into a dataset."""

import functools
import re
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_NAME_LENGTH
from sackson_envs.base.writing import require_writable, require_writable_folder
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game
from sackson_envs.core.record import Record
from sackson_envs.datasets.reader import dataset_folder
from sackson_envs.matches.changes import CHECKED_GAMES, actions_of, may_change
from sackson_envs.matches.run import Run, Runner

if TYPE_CHECKING:
    from sackson_envs.datasets.writer import Writer


def check_records(path: str, games: Sequence[Game], count: int | None) -> None:
    """Refuse, before any game is played, a path that `RecordWriter` could not write."""
    if not _is_file(path):
        if count is None:
            raise InvalidOptionError(
                "--save with a folder writes a file for each game, so it needs --games. "
                "A name that ends in .json gets the first game alone."
            )
    elif len(games) > 1:
        raise InvalidOptionError("--save with a .json file needs a GAME.")
    elif not Path(path).parent.is_dir():
        raise InvalidOptionError(f"Cannot save to {path}: its folder does not exist.")
    (require_writable if _is_file(path) else require_writable_folder)(path)


class RecordWriter:
    """Writes one run's records to a `.json` file or into a folder.

    With `rotations`, a deal is played several times, and its records are numbered from 1.

    Attributes:
        earlier: The files of another run of this game and seed that it has not replaced yet.
    """

    def __init__(self, path: str, game: Game, seed: int | None, rotations: bool) -> None:
        self._path, self._stem, self._rotations = path, f"{game.name}-seed{seed}", rotations
        self._times_played: Counter[int] = Counter()  # By the number of the first deal.
        name = re.compile(rf"{re.escape(self._stem)}-\d{{6,}}(-\d+)?\.json")
        if _is_file(path):
            self.earlier = {Path(path)} if Path(path).is_file() else set()
        else:
            self.earlier = {file for file in Path(path).iterdir() if name.fullmatch(file.name)}

    @contextmanager
    def saving(self, runner: Runner) -> Iterator[Runner]:
        """Give a runner that also writes records. If all goes well, remove the `earlier` ones."""
        yield lambda run: self._write(runner(replace(run, log=True)), run)
        for file in self.earlier:
            file.unlink(missing_ok=True)

    def _write(self, chunks: Iterator[Chunk], run: Run) -> Iterator[Chunk]:
        self._times_played[run.games.start] += 1
        suffix = f"-{self._times_played[run.games.start]}" if self._rotations else ""
        names, is_file = [bot.name[-MAX_NAME_LENGTH:] for bot in run.bots], _is_file(self._path)
        for chunk in chunks:
            for i in range(chunk.first == 0 if is_file else len(chunk.scores)):
                name = "" if is_file else f"{self._stem}-{chunk.first + i:06}{suffix}.json"
                Record.of(chunk.final_state(run.game, i), names).save(Path(self._path, name))
                self.earlier.discard(Path(self._path, name))
            yield chunk


def _is_file(path: str) -> bool:
    return path.lower().endswith(".json")


@contextmanager
def through_dataset(
    run: Run, runner: Runner, folder: object
) -> Iterator[tuple[Run, Iterable[Chunk], Iterator[Chunk]]]:
    """Give the run with its seed, the games that a dataset holds, and the rest as they are played.

    Without a folder, all are played and none is stored.
    """
    if folder is None:
        run = replace(run, seed=secrets.randbits(64)) if run.seed is None else run
        yield run, (), runner(run)
        return
    from sackson_envs.datasets import parquet, writer  # They need an extra.

    names = [bot.name for bot in run.bots]
    with writer.writing(dataset_folder(folder), run.game, names, run.seed) as files:
        convert = functools.partial(parquet.rows_of, run.game)
        run = replace(run, seed=files.source.seed, log=True, convert=convert)
        _require_same_players(run, files)
        gaps = parquet.gaps(files.parts, len(run.games))
        # All are begun now, so that compiling does not count as time of play.
        with closing(files.fill([runner(replace(run, games=gap)) for gap in gaps])) as chunks:
            yield run, files.stored(len(run.games)), chunks


def _require_same_players(run: Run, files: "Writer") -> None:
    """A name does not tell what is behind it now, so play some of the stored games again."""
    if not any(map(may_change, run.bots)):
        return
    games, stored = files.first_games(max(CHECKED_GAMES, run.unit))
    for number, again in zip(games, actions_of(replace(run, games=games)), strict=True):
        if again != stored[number - games.start]:
            raise InvalidOptionError(
                f"{files.folder} holds games of {files.source}, but the bots of these names now "
                f"play game {number} differently. They have changed, or choose by random numbers "
                "of their own. Use another folder."
            )
