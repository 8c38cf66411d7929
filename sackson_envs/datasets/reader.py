"""Reading a dataset of games back, for offline learning."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import brief, flag, whole_number
from sackson_envs.base.errors import InvalidFileError, InvalidOptionError
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, FilePath, Planes
from sackson_envs.core.game import Game
from sackson_envs.core.record import Record
from sackson_envs.core.state import State
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.observations import observe_movers
from sackson_envs.engine.random_streams import key_of
from sackson_envs.engine.rewards import checked_payoff

_STEPS_AT_ONCE = 2**18  # Retraced together, and shuffled among each other.


class Samples(NamedTuple):
    """Arrays over steps: what the player to move saw and did, and what came of it."""

    observation: Array
    action_mask: Array
    action: Array
    returns: Array
    """The reward that the player to move got at the end of the game."""
    player: Array
    game: Array
    """The number of the game that the step belongs to."""


def dataset_folder(path: object) -> Path:
    """Check a user's argument for a dataset's folder, and return its path."""
    if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
        raise InvalidOptionError(f"A dataset is named by its folder's path, not by {brief(path)}.")
    if os.path.exists(path) and not os.path.isdir(path):
        raise InvalidFileError(f"A dataset is a folder, and {path} is a file.")
    return Path(path)


class Dataset(Picklable):
    """The games in a folder that `selfplay(dataset=...)` wrote. Its length is their number.

    Args:
        path: The folder.

    Raises:
        InvalidFileError: If the folder holds no dataset, or a file is damaged or missing.
        MissingExtraError: Without the `dataset` extra.
    """

    _pickled: ClassVar = stored("game bots seed _source _parts")

    game: Game
    bots: tuple[str, ...]
    seed: int

    def __init__(self, path: FilePath) -> None:
        from sackson_envs.datasets.parquet import gaps, survey

        folder = dataset_folder(path)
        source, self._parts = survey(folder)
        if source is None:
            inner = sorted({file.parent.name for file in folder.glob("*/games-*.parquet")})
            hint = f" Its folders {brief(inner)} do: open one of them." if inner else ""
            fault = "holds no Parquet files" if folder.exists() else "does not exist"
            raise InvalidFileError(f"The dataset {folder} {fault}.{hint}")
        if lacking := gaps(self._parts, games := self._parts[-1].games.stop):
            raise InvalidFileError(
                f"The dataset {folder} lacks games {lacking[0][0]} to {lacking[0][-1]}. Put their "
                f"file back, or run its selfplay again for {games} games, which fills the gaps."
            )
        self._source = source
        self.game, self.bots, self.seed = source.game, source.bots, source.seed

    def __len__(self) -> int:
        return sum(len(part.games) for part in self._parts)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} × {self._source}>"

    def batches(
        self,
        size: int,
        *,
        shuffle: bool = False,
        seed: int | None = None,
        reward: str = "margin",
        dtype: DTypeLike = np.float32,
        threads: int | None = None,
        planes: Planes = "all",
        channels_first: bool = False,
    ) -> Iterator[Samples]:
        """Go through every step of every game once.

        Args:
            size: The steps in a batch. The last may have fewer.
            shuffle: Whether to mix the files, the games of a file, and the steps of some thousands
                of games.
            seed: Fixes the shuffling.
            reward: What the returns are: "margin", "outcome" or "score".
            dtype: `np.float32` for planes from 0 to 1, or `np.uint8` for 0 to 255.
            threads: The most threads to use, by default all. They do not change the result.
            planes: "all", "raw" or a list of the game's `plane_names`.
            channels_first: Whether the planes come before the rows and columns.

        Returns:
            An iterator over the batches.

        Raises:
            InvalidOptionError: For an argument out of range.
            InvalidFileError: When it comes to a damaged file.
        """
        payoff = checked_payoff(self.game.rules, reward, False, "raise")
        size = whole_number("size", size, 1, MAX_GAMES)
        mixer = np.random.default_rng(key_of(seed))
        layout = layout_of(self.game.rules, planes, channels_first, dtype)
        arrays = GameArrays(layout, size, threads, outputs=2)
        return _batched(arrays, self._steps(payoff, mixer if flag("shuffle", shuffle) else None))

    def record(self, number: int) -> Record:
        """Take one game out of the dataset, to replay or draw.

        Args:
            number: The game's number.

        Returns:
            Its record.

        Raises:
            InvalidOptionError: If there is no such game.
        """
        from sackson_envs.datasets.parquet import flat, read_part, retraced

        number = whole_number("The game's number", number, 0)
        part = next((part for part in self._parts if number in part.games), None)
        if part is None:
            raise InvalidOptionError(
                f"The dataset has no game {brief(number)}. Its numbers run from "
                f"{self._parts[0].games[0]} to {self._parts[-1].games[-1]}."
            )
        row = read_part(self._source, part).slice(number - part.games.start, 1)
        payoff = checked_payoff(self.game.rules, "score", False, "raise")
        positions, actions, *_ = retraced(self.game, part, row, payoff)
        state = State(self.game, positions[:1].copy(), self.game.new(0).dice)
        throws = map(self.game.notation.throw, flat(row, "dice")[0].to_pylist())
        list(state.play_through(actions.tolist(), throws))
        return Record.of(state)

    def _steps(self, payoff: Array, mixer: np.random.Generator | None) -> Iterator[list[Array]]:
        from sackson_envs.datasets.parquet import flat, read_part, retraced

        def order(count: int) -> Array:
            return mixer.permutation(count) if mixer else np.arange(count)

        for index in order(len(self._parts)):
            part = self._parts[index]
            rows = read_part(self._source, part)
            games = order(len(rows))
            groups = np.cumsum(flat(rows, "actions")[1][games]) // _STEPS_AT_ONCE
            for group in np.split(games, np.flatnonzero(np.diff(groups)) + 1):
                steps = retraced(self.game, part, rows.take(group), payoff)
                mixed = order(len(steps[0]))
                yield [column.take(mixed) for column in steps] if mixer else steps


def _batched(arrays: GameArrays, groups: Iterator[list[Array]]) -> Iterator[Samples]:
    """Cut groups of steps into batches of the arrays' size, and paint their planes."""
    pieces: list[list[Array]] = []
    filled = 0

    def samples() -> Samples:
        action, returns, game = map(np.concatenate, zip(*pieces, strict=True))
        player = arrays.positions["player"][:filled].astype(np.int64)
        games = np.arange(filled)
        planes, masks = observe_movers(arrays.layout, arrays.positions, games, arrays.threads)
        return Samples(planes, masks, action, returns, player, game)

    for positions, *rest in groups:
        start = 0
        while start < len(positions):
            count = min(arrays.n - filled, len(positions) - start)
            arrays.positions[filled : filled + count] = positions[start : start + count]
            pieces.append([column[start : start + count] for column in rest])
            start, filled = start + count, filled + count
            if filled == arrays.n:
                yield samples()
                pieces, filled = [], 0
    if filled:
        yield samples()
