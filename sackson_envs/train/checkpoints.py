"""A recipe's file while it trains, and the checks before a file's network is taken over."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from sackson_envs.base.archive import read_archive
from sackson_envs.base.checks import brief
from sackson_envs.base.errors import (
    DivergedError,
    InvalidFileError,
    InvalidOptionError,
    OrderError,
    SacksonError,
)
from sackson_envs.base.limits import MAX_ARCHIVE_ARRAYS, MAX_ARCHIVE_BYTES
from sackson_envs.base.writing import require_writable, sole_writer
from sackson_envs.bots.networks.weights import MODULE, Weights, input_layout, read_weights
from sackson_envs.core.game import Game, game_from
from sackson_envs.train.learner import is_own, parameters_of, state_of

_BYTES_PER_ENTRY, _HEADER_BYTES = 1000, 2**20  # Room for what an archive adds.
_OTHER_ARRAYS = 7  # Adam's steps, the games, the window and the starts.


def stamp(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """Changes whenever the file is written."""
    return ((found := os.stat(path)).st_ino, found.st_mtime_ns) if os.path.exists(path) else None


@contextmanager
def claimed(path: str | os.PathLike[str] | None, last_stamp: object) -> Iterator[None]:
    """Keep other runs off a checkpoint, if there is one."""
    if path is None:
        yield
        return
    require_writable(path)
    target = Path(path).resolve()
    with sole_writer(path, target.with_name(f".{target.name}.lock"), "train"):
        if stamp(path) not in (None, last_stamp):
            raise OrderError(
                f"Another run wrote {path} after this recipe was made. To go on from its work, "
                "make the recipe anew."
            )
        yield


@contextmanager
def blamed(path: object) -> Iterator[None]:
    """Name the file in an error about what it holds."""
    try:
        yield
    except SacksonError as error:
        raise InvalidFileError(f"{path}: {error}") from None


def header_of(path: str | os.PathLike[str]) -> dict[str, Any]:
    """That of a checkpoint or an export. Any other file, or none, has an empty one."""
    with suppress(InvalidFileError):
        if isinstance(header := read_archive(path)[0], dict):
            return header
    return {}


def game_of(game: object, path: str | os.PathLike[str] | None, **options: Any) -> Game:
    """A game as it is given. For a name, the options that are not given are the checkpoint's."""
    if isinstance(game, Game):
        return game
    chosen = game_from(game, options)
    if path is not None and header_of(path).get("game") == chosen.name:
        return game_from(game, read_weights(path)[0].game.options | options)
    return chosen


def is_export_of(path: str | os.PathLike[str], header: dict[str, Any]) -> bool:
    """Whether a file has a run's game and settings, and a curve with which the run's begins."""
    ours, theirs = json.loads(json.dumps(header)), header_of(path)
    if "updates" in theirs or not isinstance(curve := theirs.get("curve"), list) or not curve:
        return False
    ours["curve"] = ours["curve"][: len(curve)]
    if isinstance(settings := theirs.get("settings"), dict):  # It need not name them all.
        theirs["settings"] = ours["settings"] | {
            k: settings[k] for k in settings.keys() & ours["settings"]
        }
    return all(ours[k] == theirs.get(k) for k in ("recipe", "game", "options", "settings", "curve"))


def require_no_checkpoint(path: str | os.PathLike[str], own: Any, overwrite: bool) -> None:
    """Refuse an export onto the run's `own` checkpoint, or unasked onto another run's."""
    if own is not None and Path(path).resolve() == Path(own).resolve():
        raise InvalidOptionError(f"{path} is the checkpoint. Export to another file.")
    if not overwrite and "updates" in header_of(path):
        raise InvalidOptionError(
            f"{path} is another run's checkpoint. Choose another name, or pass overwrite=True."
        )


def halved(weights: Weights, names: Iterable[str]) -> Weights:
    """With some arrays in half precision."""
    with np.errstate(over="ignore"):
        halves = {name: weights.arrays[name].astype(np.float16) for name in names}
    if not all(np.isfinite(array).all() for array in halves.values()):
        raise DivergedError("A weight is too large for half precision. Use the checkpoint.")
    return replace(weights, arrays={**weights.arrays, **halves})


def require_storable(network: nn.Module, copies: int, more_bytes: int) -> None:
    """Refuse a run whose checkpoint could not be read again."""
    state, parameters = state_of(network), list(network.parameters())
    if odd := [k for k, value in state.items() if getattr(value, "is_complex", lambda: True)()]:
        raise InvalidOptionError(f"A checkpoint holds real tensors, and {brief(odd[0])} is none.")
    count = len(state) * (1 + bool(copies)) + 2 * len(parameters) + _OTHER_ARRAYS
    tensors = [*state.values()] * (1 + copies) + 2 * parameters
    size = sum(max(t.element_size(), 4) * t.numel() for t in tensors)
    size += count * _BYTES_PER_ENTRY + more_bytes
    if count >= MAX_ARCHIVE_ARRAYS or size + _HEADER_BYTES > MAX_ARCHIVE_BYTES:
        raise InvalidOptionError(
            f"The checkpoint would have {count:,} arrays and {size >> 20} MiB, and the limits are "
            f"{MAX_ARCHIVE_ARRAYS:,} and {MAX_ARCHIVE_BYTES >> 20} MiB. It holds the network with "
            f"{copies} earlier copies, and {more_bytes >> 20} MiB of games, starts and window."
        )


def require_fit(path: object, weights: Weights, game: Game, network: Any) -> None:
    """Refuse weights that the module cannot load whole."""
    ours = {name: tuple(tensor.shape) for name, tensor in state_of(network).items()}
    theirs = {name: array.shape for name, array in weights.arrays.items()}
    if not is_own(network):
        if weights.network == MODULE:
            raise InvalidFileError(f"{path} holds a user's own module. Give that as network=.")
        seen = (input_layout(weights.game, weights.planes), input_layout(game, network.planes))
        names = {each and each.names for each in seen}
        if weights.game.name != game.name or theirs != ours or len(names) > 1:
            raise InvalidFileError(
                f"{path} holds a network for {weights.game} on the planes {brief(weights.planes)} "
                f"with width {weights.width}, not for {game} on {brief(network.planes)} with width "
                f"{network.width}."
            )
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            raise InvalidFileError(
                f"{path} holds another network than the module: the shape of {brief(name)} is "
                f"{theirs.get(name, 'missing')} there, and {ours.get(name, 'missing')} here."
            )
    for name in parameters_of(network) if weights.network == MODULE else ():
        if not np.isfinite(weights.arrays[name]).all():
            raise InvalidFileError(f"{path}: {name} holds numbers that are not finite.")
