"""The state of a run, and its checkpoint."""

import copy
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.optim import Adam

from sackson_envs.base.archive import read_archive
from sackson_envs.base.checks import brief, whole_number
from sackson_envs.base.errors import (
    DivergedError,
    InvalidFileError,
    InvalidOptionError,
    OrderError,
    SacksonError,
    raising_as,
)
from sackson_envs.base.limits import MAX_ARCHIVE_ARRAYS, MAX_ARCHIVE_BYTES, MAX_TRAINING_STEPS
from sackson_envs.base.types import Array, FilePath
from sackson_envs.base.writing import require_writable, sole_writer
from sackson_envs.bots.networks.weights import WEIGHTS_FORMAT, Weights, read_weights
from sackson_envs.core.game import Game, game_from
from sackson_envs.engine.random_streams import key_of
from sackson_envs.train import model, settings
from sackson_envs.train.curve import Curves
from sackson_envs.train.network import Network
from sackson_envs.train.opponents import Opponents
from sackson_envs.train.replay import COPIES, HIGHEST, Play, bytes_of_play, checked
from sackson_envs.train.rollouts import Decide, Games, Rollout
from sackson_envs.train.settings import Settings

_FOR_DEALS, _FOR_ROUNDS = 1, 2  # The purposes of the run's random streams.
_MOMENTS = {"exp_avg": -HIGHEST, "exp_avg_sq": 0}  # Adam's, each with its lowest value.
_BYTES_PER_ENTRY, _HEADER_BYTES = 1000, 2**20  # Room for what an archive adds.
_OTHER_ARRAYS = 7  # Adam's steps, the games, the window and the starts.


class Source(NamedTuple):
    """The file that a run begins with. Only a checkpoint has a header to go on from."""

    path: FilePath
    weights: Weights
    header: dict[str, Any] | None = None
    arrays: Mapping[str, Array] = {}
    """A checkpoint's other arrays, or a start's weights as the file has them."""


def read_source(run: Settings, resumes: bool) -> Source | None:
    """Read the checkpoint, or else the start, and take from it the settings that were not given."""
    if (path := run.checkpoint if resumes else run.start) is None:
        return None
    weights, header, arrays = read_weights(path)
    if not resumes:
        names = {"width", "planes", "channels_first"} - settings.chosen(run)
        settings.check(run, **{name: getattr(weights, name) for name in names})
        return Source(path, weights.fitted_to(run.game), None, weights.arrays)
    if (weights.recipe, weights.game) != (run.name, run.game) or "updates" not in header:
        kind = "a checkpoint" if "updates" in header else "exported weights"
        raise InvalidFileError(
            f"{path} holds {kind} of {weights.recipe} for {weights.game}, not a checkpoint of "
            f"{run.name} for {run.game}. To begin with its network, give it as start."
        )
    with raising_as(InvalidFileError, f"{path}:"):
        settings.take_from_checkpoint(run, header, arrays)
    return Source(path, weights, header, arrays)


def _digest(arrays: Mapping[str, Array]) -> str:
    return hashlib.sha256(b"".join(arrays[k].tobytes() for k in sorted(arrays))).hexdigest()[:16]


def adam_arrays(optimizer: Adam, network: torch.nn.Module) -> dict[str, Array]:
    """Adam's state as a checkpoint's arrays. A parameter without a gradient so far has zeros."""
    adam, arrays, steps = optimizer.state_dict()["state"], dict[str, Array](), []
    for number, (name, parameter) in enumerate(model.parameters_of(network).items()):
        state, zeros = adam.get(number, {}), torch.zeros_like(parameter)
        arrays |= {f"{k}.{name}": model.to_array(state.get(k, zeros)) for k in _MOMENTS}
        steps.append(int(state.get("step", 0)))
    return arrays | {"adam_steps": np.array(steps)}


class Training:
    """A run's network, optimiser, games and learning curve.

    A user's network changes only if the whole of the `source` is sound. `players` are the run's
    opponents as a pickle has kept them.
    """

    def __init__(self, run: Settings, source: Source | None = None, players: Any = None) -> None:
        self.run, self.is_whole = run, True
        self._kept = run._settings.get("window", 0)  # The positions that it learns from again.
        self.opponents = Opponents(run.game, players or run.opponents)
        if source and source.header:
            self._require_same_run(source.path, source.header)
        with model.seeded(key_of(run.seed), run.device):
            if (network := run.network) is None:
                network = source and source.weights.own_module(run.game, run.width)
                network = network or Network(run.game, run.width, planes=run.planes)
            views = run.planes, run.channels_first
            self.model = model.model_of(run.game, network, torch.device(run.device), *views)
            self.model.check()
        if source:
            self.model.require_fit(source.path, source.weights)
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise InvalidOptionError("The network has no parameter to train.")
        is_fused = self.model.device.type in ("cpu", "cuda")
        self.optimizer = Adam(network.parameters(), eps=1e-5, fused=is_fused)
        if run.checkpoint is not None:
            more = bytes_of_play(run.game, run.games, run.rollout, self._kept)
            more += sum(array.nbytes for array in self._starts.values())
            require_storable(network, COPIES * bool(self.opponents.earlier), more)
        self.steps, self.updates, self.curves = 0, 0, Curves()
        self._games: Games | None = self._new_games()
        self.play = Play.read({}, self._games, network)
        first = {name: model.to_array(p) for name, p in model.parameters_of(network).items()}
        # A digest of the weights that the run began with, if that is known.
        self.origin: str | None = _digest(source.arrays if source else first)
        if source and source.header:
            with raising_as(InvalidFileError, f"{source.path}:"):
                self.restore(source.header, source.arrays)
            self._require_own_start(source.path)
        if source:
            tensors = {name: torch.tensor(array) for name, array in source.weights.arrays.items()}
            model.load_state(network, tensors)

    def _require_same_run(self, path: object, header: Mapping[str, Any]) -> None:
        """Refuse a setting that differs from the one with which the checkpoint's run began."""
        theirs, ours = header["settings"], settings.as_json(self.run, self.opponents.labels())
        names = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
        if differences := [f"{k}={brief(theirs[k])}, not {brief(ours[k])}" for k in names]:
            raise InvalidFileError(
                f"{path} holds a run with {', and '.join(differences)}. To begin a changed run "
                "from its weights, give this file as start= (or --start), and choose another "
                "checkpoint."
            )
        if header.get("plays") not in (None, self._plays):
            raise InvalidFileError(
                f"{path} holds a run against {brief(ours['opponents'])}, but the opponents of "
                "these names now play differently. Give the same ones again, or choose another "
                "checkpoint, and to keep the weights give this file as start= (or --start)."
            )

    def _require_own_start(self, path: object) -> None:
        """Refuse a `start` that the checkpoint's run neither began with nor exported."""
        if (start := self.run.start) is None:
            return
        found = _digest(read_weights(start)[0].arrays)
        if self.origin not in (None, found) and not self.has_exported(start):
            raise InvalidFileError(
                f"{path} holds a run that did not begin with the network that is now in {start}. "
                "To resume it, leave the start out. To begin anew, choose another checkpoint."
            )

    @contextmanager
    def whole_round(self) -> Iterator[np.random.Generator]:
        """Seed a round from the run's seed and steps, and undo the round if it fails."""
        before, network = (self.steps, self.updates, self.curves, self.play), self.model.network
        adam, weights = copy.deepcopy((self.optimizer.state_dict(), model.state_of(network)))
        rng = np.random.default_rng([_FOR_ROUNDS, self.steps, key_of(self.run.seed)])
        self.is_whole = False  # It stays so if a second Ctrl-C stops the undoing.
        try:
            with model.seeded(int(rng.integers(2**63)), self.model.device):
                yield rng
        except BaseException:
            self.steps, self.updates, self.curves, self.play = before
            self._games = None  # The next rollout replays their history.
            model.load_state(network, weights)
            self.optimizer.load_state_dict(adam)
            self.is_whole = True
            raise
        self.is_whole = True

    def rollout(self, decide: Decide, rng: np.random.Generator) -> Rollout:
        """Play on in all games. `decide` makes the network's moves."""
        run, games = self.run, self._running_games()
        bots = self.opponents.players(
            self.play.copies, lambda state: self.model.bot(run.name, 0, run.seed, True, state)
        )
        played = games.play(run.rollout, bots, decide, rng)
        self.play = self.play._replace(history=games.history, members=games.members.copy())
        return played

    def add_copy(self) -> None:
        """Add the network to the earlier copies, unless the one to be dropped still plays."""
        copies, games = self.play.copies, self._running_games()
        if len(copies) < COPIES or games.drop_first_member(self.opponents.earlier):
            copies = (*copies, copy.deepcopy(model.state_of(self.model.network)))[-COPIES:]
            self.play = self.play._replace(copies=copies, members=games.members.copy())

    def _running_games(self) -> Games:
        if self._games is None:
            self._games = self._new_games()
            self._games.replay(self.play.history, self.play.members)
        return self._games

    def _new_games(self) -> Games:
        if not ((run := self.run).selfplay or run.opponents):
            raise InvalidOptionError("selfplay=False needs opponents.")
        options: dict[str, Any] = {"reward": run.reward, "shaping": True, "starts": run.starts}
        batch = run.game.batch(
            run.games, 0, 1, np.uint8, False, illegal="raise", planes="raw", **options
        )
        key = int(np.random.default_rng([_FOR_DEALS, key_of(run.seed)]).integers(2**63))
        groups = range(not run.selfplay, 1 + len(self.opponents.bots))
        return Games(batch, run.reward, key, groups, self._kept)

    # The state as a file holds it.

    def weights(self) -> Weights:
        run, sample = self.run, self.curves.sample
        return replace(self.model.weights(), recipe=run.name, width=run.width, sample=sample)

    def header(self) -> dict[str, Any]:
        """What both an export and a checkpoint say about the run."""
        are_specs = all(isinstance(each, str) for each in self.run._settings["opponents"])
        header = {
            "format": WEIGHTS_FORMAT,
            "steps": self.steps,
            "settings": settings.as_json(self.run, self.opponents.labels()),
        }
        header |= {"own_opponents": not are_specs, "origin": self.origin, "plays": self._plays}
        return header | self.curves.header()

    def has_exported(self, path: FilePath) -> bool:
        """Whether a file is an export of this run, at any of its steps.

        Later points of the curves need not agree: a run that was killed has lost some of its own.
        """
        try:
            theirs = read_weights(path)[1]
            first = Curves.read(theirs).likeliest[:1]
        except SacksonError:
            return False
        if "updates" in theirs or not isinstance(found := theirs.get("settings"), dict):
            return False
        run, ours = self.run, self.header()
        kind = {"recipe": run.name, "game": run.game.name, "options": run.game.options}
        pairs = [(value, theirs.get(k)) for k, value in kind.items()]
        pairs += [(value, found[k]) for k, value in ours["settings"].items() if k in found]
        pairs += [(ours[k], theirs[k]) for k in ("origin", "plays") if ours[k] and theirs.get(k)]
        return bool(first) and first == self.curves.likeliest[:1] and all(a == b for a, b in pairs)

    @property
    def _plays(self) -> list[str] | None:
        """How the opponents play. A run needs that only to know its checkpoint and snapshots."""
        if (run := self.run).checkpoint is None and run.snapshots is None:
            return None
        return self.opponents.plays(run._settings["starts"])

    @cached_property
    def _starts(self) -> dict[str, Array]:
        """The starts as an array of JSON text, if the game can write its positions."""
        if (starts := self.run._settings["starts"]) is None or not starts.game.rules.position_keys:
            return {}
        text = json.dumps([state.to_dict() for state in starts], separators=(",", ":"))
        return {"starts": np.frombuffer(text.encode(), np.uint8)}

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The state without the network, as the header and the arrays of a checkpoint."""
        arrays = adam_arrays(self.optimizer, self.model.network) | self.play.arrays()
        return self.header() | {"updates": self.updates}, arrays

    def save(self, path: FilePath) -> None:
        header, arrays = self.stored()
        self.weights().save(path, header, arrays | self._starts)

    def export(self, path: FilePath, overwrite: bool) -> None:
        """Write the weights in half precision, but not over a checkpoint."""
        if (own := self.run.checkpoint) is not None and Path(path).resolve() == Path(own).resolve():
            raise InvalidOptionError(f"{path} is the checkpoint. Export to another file.")
        if not overwrite and "updates" in header_of(path):
            raise InvalidOptionError(
                f"{path} is another run's checkpoint. Choose another name, or pass overwrite=True."
            )
        weights, learned = self.weights(), model.parameters_of(self.model.network)
        with np.errstate(over="ignore"):
            halves = {name: weights.arrays[name].astype(np.float16) for name in learned}
        if not all(np.isfinite(array).all() for array in halves.values()):
            raise DivergedError("A weight is too large for half precision. Use the checkpoint.")
        replace(weights, arrays={**weights.arrays, **halves}).save(path, self.header(), {})

    def restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        """Check what `stored` gave, and bring a new run to that state. Its network stays as is."""
        network, adam = self.model.network, {}
        self.steps = whole_number("steps", header.get("steps"), 0, MAX_TRAINING_STEPS)
        self.updates = whole_number("updates", header.get("updates"), 0, MAX_TRAINING_STEPS)
        self.curves, self.origin = Curves.read(header), header.get("origin")
        parameters = model.parameters_of(network)
        counts = checked(arrays, "adam_steps", (len(parameters),), "i", 0, MAX_TRAINING_STEPS)
        for number, (name, parameter) in enumerate(parameters.items()):
            adam[number] = {"step": torch.tensor(float(counts[number]))}
            for moment, low in _MOMENTS.items():
                array = checked(arrays, f"{moment}.{name}", parameter.shape, low=low)
                # Fused Adam needs each moment in the strides of its parameter.
                adam[number][moment] = torch.empty_like(parameter).copy_(torch.tensor(array))
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": adam})
        self.play = Play.read(arrays, self._running_games(), network)


def stamp(path: FilePath) -> tuple[int, int] | None:
    """A mark that changes whenever the file is written, or `None` if there is no file."""
    return ((found := os.stat(path)).st_ino, found.st_mtime_ns) if os.path.exists(path) else None


@contextmanager
def claimed(path: FilePath | None, last_stamp: object) -> Iterator[None]:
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


def header_of(path: FilePath) -> dict[str, Any]:
    """The header of a checkpoint or an export. For any other file, or none, it is empty."""
    with suppress(InvalidFileError):
        if isinstance(header := read_archive(path)[0], dict):
            return header
    return {}


def game_of(game: object, path: FilePath | None, **options: Any) -> Game:
    """Make a named game with the given options, and for the rest those of the checkpoint."""
    if isinstance(game, Game):
        return game
    chosen = game_from(game, options)
    if path is not None and header_of(path).get("game") == chosen.name:
        return game_from(game, read_weights(path)[0].game.options | options)
    return chosen


def require_storable(network: torch.nn.Module, copies: int, more_bytes: int) -> None:
    """Refuse a run whose checkpoint could not be read again."""
    state, parameters = model.state_of(network), list(network.parameters())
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
