"""A recipe's arguments: each setting with its default and its check, and its form in a file."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from sackson_envs.base.checks import brief, flag, one_of, real_number, whole_number
from sackson_envs.base.errors import InvalidOptionError, OrderError, SacksonError
from sackson_envs.base.files import parse_json
from sackson_envs.base.limits import MAX_GAMES, MAX_TRAINING_STEPS, MAX_WIDTH
from sackson_envs.base.pickling import Picklable
from sackson_envs.base.types import Array, FilePath, Planes
from sackson_envs.bots.networks.weights import checked_planes
from sackson_envs.bots.pool import Pool
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Starts, start_pool
from sackson_envs.engine.rewards import MODES
from sackson_envs.train.opponents import Opponents, checked_opponents


def setting(default: Any, check: Callable[..., Any], *limits: Any) -> Any:
    """Declare a setting whose value is what `check(name, value, *limits)` returns.

    If the default is `None`, the setting may also be `None`.
    """

    def checked(game: Game, name: str, value: Any) -> Any:
        return None if value is None and default is None else check(name, value, *limits)

    return field(default=default, metadata={"check": checked})


def _game_setting(default: Any, check: Callable[[Game, Any], Any]) -> Any:
    """Declare a setting whose value is what `check(game, value)` returns."""
    return field(default=default, metadata={"check": lambda game, _, value: check(game, value)})


def _checked_starts(game: Game, starts: object) -> Positions | None:
    """The starts, with their legal actions in the order that they have when read from a file."""
    if starts is None:
        return None
    return Positions(game, game.rules.unpack(game.rules.pack(start_pool(game, starts).array)))


@dataclass(eq=False)
class Settings(Picklable):
    """The arguments that both recipes take.

    Those from `seed` on are the run's settings. When a run resumes, the settings that are not given
    come from the checkpoint.

    Args:
        game: A game, or the name of one, which then has the checkpoint's options.
        checkpoint: The file that the training is kept in. If it exists, that goes on from there.
        start: A file whose network to begin with. A run resumes only with its own, or none.
        network: A module from planes and masks to logits and values, which is trained in place.
        device: Where the network learns, as PyTorch names that.
        callback: Is called with a dict of numbers after each update.
        snapshots: A folder that gets an export at each point of the curve, as `STEPS.npz`.
        seed: Fixes the first weights, the games and the sampling.
        width: The number of units in each layer of the package's network.
        planes: What the network sees: "all", "raw" or a list of names.
        channels_first: Whether your module's planes come before the rows and columns.
        starts: Positions from which every game of the training is drawn, as in a batch.
        reward: "outcome", or with PPO also "margin" or "score".
        games: The number of games that are played side by side.
        minibatch: The number of positions in one gradient step.
        learning_rate: Adam's learning rate.
        decay_steps: The steps over which that rate falls linearly to 2%. Without them it stays.
        test_games: The games against each bot for a point of the curve.
        opponents: Players or pools that each take a share of the games from self-play.
        selfplay: Whether self-play keeps a share beside them.

    Raises:
        InvalidOptionError: For a setting out of range, or a module that answers in other shapes.
        InvalidFileError: If a file is damaged, or holds another game, network or setting.
    """

    _derived = "_given _settings"
    _given: ClassVar[frozenset[str]] = frozenset()

    name: ClassVar[str]

    game: Game
    _: KW_ONLY
    checkpoint: FilePath | None = None
    start: FilePath | None = None
    network: Any = field(default=None, repr=False)
    device: Any = "cpu"
    callback: Callable[[dict[str, float]], object] | None = None
    snapshots: FilePath | None = None
    seed: int = setting(0, whole_number, 0, 2**64 - 1)
    width: int = setting(64, whole_number, 1, MAX_WIDTH)
    planes: Planes = _game_setting("all", checked_planes)
    channels_first: bool = setting(False, flag)
    starts: Starts | None = _game_setting(None, _checked_starts)
    reward: str = setting("outcome", one_of, MODES)
    games: int = setting(256, whole_number, 1, MAX_GAMES)
    minibatch: int = setting(512, whole_number, 1, 16_384)
    learning_rate: float = setting(0.001, real_number, 0, 1)
    decay_steps: int | None = setting(None, whole_number, 1, MAX_TRAINING_STEPS)
    test_games: int = setting(240, whole_number, 1, MAX_GAMES)
    opponents: Sequence[Player] | Pool = setting((), checked_opponents)
    selfplay: bool = setting(True, flag)

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        """Note the keywords, since only here can one that is given be told from its default."""
        vars(recipe := super().__new__(cls))["_given"] = frozenset(keywords)
        return recipe

    def __post_init__(self) -> None:
        self._settings: dict[str, Any]  # The checked values.
        self.rollout: int  # Each recipe declares it with a default of its own.
        for name in ("checkpoint", "start", "snapshots"):
            if not isinstance(path := getattr(self, name), str | os.PathLike | None):
                raise InvalidOptionError(f"{name} must be the path of a file, not {brief(path)}.")
        if not (self.callback is None or callable(self.callback)):
            raise InvalidOptionError(f"callback must be a function, not {brief(self.callback)}.")

    @classmethod
    def setting_defaults(cls) -> dict[str, Any]:
        """For the package's own use: the default of each setting."""
        return {name: getattr(cls, name) for name in _checks(cls)}


def _checks(kind: type) -> dict[str, Any]:
    """The check of each setting. It still holds where a subclass has another default."""
    fields = (getattr(base, "__dataclass_fields__", {}).values() for base in kind.__mro__[::-1])
    return {f.name: f.metadata["check"] for own in fields for f in own if "check" in f.metadata}


def check(run: Settings, **changes: Any) -> None:
    """Change some settings, and replace each by its checked value."""
    checks, values = _checks(type(run)).items(), changes.get
    run._settings = {k: each(run.game, k, values(k, getattr(run, k))) for k, each in checks}
    vars(run).update(run._settings)


def chosen(run: Settings) -> set[str]:
    """The names of the settings that the user gave, also through a subclass's `__init__`."""
    return {k for k, v in run.setting_defaults().items() if run._settings[k] != v} | run._given


def take_from_network(run: Settings, own: Mapping[str, Any]) -> None:
    """Take the settings that a given network was made with, as if the user had given them too."""
    if "planes" in chosen(run) and run.planes != own.get("planes", run.planes):
        raise InvalidOptionError(
            f"The network is for the planes {brief(own['planes'])}, not {brief(run.planes)}."
        )
    vars(run)["_given"] = run._given | own.keys()
    check(run, **own)


def require_unchanged(run: Settings) -> None:
    for name, value in run._settings.items():
        if (now := getattr(run, name)) is not value and not np.array_equal(now, value):
            raise OrderError(
                f"{name} was changed in the middle of the run. To begin a changed run from "
                "these weights, export them and give the file as start=."
            )


def as_json(run: Settings, opponents: list[object]) -> dict[str, Any]:
    """The settings as a file's header holds them, with a count and a digest for the starts."""
    digest = hashlib.sha256()

    def add(fields: Any) -> None:
        for name in sorted(fields):
            part = fields[name]
            add(part) if isinstance(part, dict) else digest.update(part.tobytes())

    if (starts := run._settings["starts"]) is not None:
        add(starts.game.rules.pack(starts.array))
        starts = f"{len(starts)} positions, {digest.hexdigest()[:12]}"
    return json.loads(json.dumps({**run._settings, "starts": starts, "opponents": opponents}))


def take_from_checkpoint(
    run: Settings, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Take from a checkpoint the settings that the user did not give."""
    if not isinstance(stored := header.get("settings"), dict):
        raise InvalidOptionError(f"settings must be a dict, not {brief(stored)}.")
    found = {name: stored[name] for name in stored.keys() & run._settings.keys() - chosen(run)}
    try:
        if "opponents" in found:
            Opponents(run.game, None if header.get("own_opponents") else found["opponents"])
    except SacksonError:
        raise InvalidOptionError(
            f"its opponents, {brief(found['opponents'])}, cannot be made from their names. "
            "Give them again, as opponents=."
        ) from None
    if found.get("starts") is not None:
        if "starts" not in arrays:
            raise InvalidOptionError("it lacks the run's starts. Give them again, as starts=.")
        found["starts"] = starts = parse_json(arrays["starts"].tobytes(), "The list of starts")
        if not isinstance(starts, list) or not all(isinstance(each, dict) for each in starts):
            raise InvalidOptionError(f"starts must be a list of positions, not {brief(starts)}.")
    check(run, **found)
