"""What the recipes share: settings, the loop with its progress bar, and checkpoints."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from tqdm.auto import tqdm

from sackson_envs.base.checks import brief, flag, real_number, whole_number
from sackson_envs.base.errors import DivergedError, InvalidFileError, InvalidOptionError, OrderError
from sackson_envs.base.limits import (
    MAX_GAMES,
    MAX_RADIUS,
    MAX_SIMULATIONS,
    MAX_TRAINING_STEPS,
    MAX_WIDTH,
)
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.networks.trained import TrainedBot
from sackson_envs.bots.networks.weights import Weights, array_shapes, read_weights, take_arrays
from sackson_envs.core.game import Game, as_game
from sackson_envs.engine.random_streams import key_of
from sackson_envs.train.curve import CurvePoint, measure, plot_curve, read_curve
from sackson_envs.train.network import Network

_POINTS = 20  # That a call of `train` adds to the curve, at most.
_SAVE_SECONDS = 60
_LOWEST_RATE = 0.02  # The share of the learning rate that is left at the end.
_MOST_GRADIENT = 1.0
_MOMENTS = ("exp_avg", "exp_avg_sq")  # Adam's state for each parameter.


def setting(default: Any, low: float, high: float, help: str) -> Any:
    """A number that a user may choose. It must be whole if the default is."""
    return field(default=default, metadata={"range": (low, high), "help": help})


@dataclass(eq=False)
class Recipe(ABC):
    """A network with its optimiser and its learning curve.

    If the file `checkpoint` exists, the training goes on from there. Otherwise the network begins
    with the weights in the file `start`, or at random.
    """

    name: ClassVar[str]

    game: Game
    _: KW_ONLY
    checkpoint: str | os.PathLike[str] | None = None
    start: str | os.PathLike[str] | None = None
    seed: int = setting(0, 0, 2**64 - 1, "fixes the first weights, the games and the sampling")
    width: int = setting(64, 1, MAX_WIDTH, "units in each layer of the network")
    radius: int = setting(2, 0, MAX_RADIUS, "how far the network looks around a cell")
    games: int = setting(256, 1, MAX_GAMES, "games played side by side")
    minibatch: int = setting(512, 1, 16_384, "positions in one gradient step")
    learning_rate: float = setting(1e-3, 0, 1, "Adam's, which falls linearly to 2% of this")
    test_games: int = setting(240, 1, MAX_GAMES, "games against each bot for a point of the curve")

    def __post_init__(self) -> None:
        self.game = as_game(self.game)
        for each in fields(self):
            if "range" in each.metadata:
                check: Any = whole_number if isinstance(each.default, int) else real_number
                value = check(each.name, getattr(self, each.name), *each.metadata["range"])
                setattr(self, each.name, value)
        for name, path in (("checkpoint", self.checkpoint), ("start", self.start)):
            if not isinstance(path, str | os.PathLike | None):
                raise InvalidOptionError(f"{name} must be the path of a file, not {brief(path)}.")
        self._prepare()
        with torch.random.fork_rng([]):
            torch.manual_seed(key_of(self.seed))
            self.network = Network(self.game, self.width, self.radius)
        self._optimizer = torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)
        self._updates = 0
        self.steps = 0
        self.curve: list[CurvePoint] = []
        if self.checkpoint is not None and os.path.exists(self.checkpoint):
            self._resume(self.checkpoint)
        elif self.start is not None:
            self._adopt(self.start, read_weights(self.start)[0])

    @abstractmethod
    def _prepare(self) -> None:
        """Check what the ranges of the settings do not, such as the memory."""

    @abstractmethod
    def _rounds(self, rng: np.random.Generator) -> Iterator[int]:
        """Play and learn without end. Yields the number of steps after each round of both."""

    def train(self, steps: int, progress: bool = True) -> Self:
        """Train until `steps` steps are made in all, those before a resumption included."""
        steps = whole_number("steps", steps, 1, MAX_TRAINING_STEPS)
        quiet = not flag("progress", progress)
        if self.steps >= steps:
            return self
        rounds = self._rounds(np.random.default_rng([self.seed, self.steps]))
        with tqdm(
            total=steps, initial=self.steps, unit="step", unit_scale=True, disable=quiet
        ) as bar:
            if not self.curve:
                self._add_point()
            saved = self._save()  # A path that cannot be written fails now, not in an hour.
            while (before := self.steps) < steps:
                share = max(1 - before / steps, _LOWEST_RATE)
                self._optimizer.param_groups[0]["lr"] = self.learning_rate * share
                self.steps += next(rounds)
                if self.steps * _POINTS // steps > before * _POINTS // steps:
                    point = self._add_point()
                    rates = f"random {point.against_random:.0%}, greedy {point.against_greedy:.0%}"
                    bar.set_postfix_str(f"wins against {rates}", refresh=False)
                if self.steps >= steps or time.monotonic() > saved + _SAVE_SECONDS:
                    saved = self._save()
                bar.update(min(self.steps, steps) - before)
        return self

    def bot(self, simulations: int = 0) -> Bot:
        """A copy of the network as a bot. That of AlphaZero can also guide a search."""
        simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        name = f"{self.name}:{simulations}" if simulations else self.name
        return TrainedBot(name, self._weights(), simulations, self.seed)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the weights in half precision: a bot in a sixth of the space."""
        if self.checkpoint is not None and Path(path).resolve() == Path(self.checkpoint).resolve():
            raise InvalidOptionError(f"{path} is the checkpoint. Export to another file.")
        weights = self._weights()
        halves = {
            name: weights.arrays[name].astype(np.float16)
            for name, _ in self.network.named_parameters()
        }
        if not all(np.isfinite(array).all() for array in halves.values()):
            raise DivergedError("A weight is too large for half precision. Use the checkpoint.")
        replace(weights, arrays={**weights.arrays, **halves}).save(path, self._header(), {})

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the learning curve in a PNG, SVG or PDF file."""
        if not self.curve:
            raise OrderError("There is no learning curve yet. Call train() first.")
        title = f"{self.game.rules.title}, {self.game.num_players} players: {type(self).__name__}"
        plot_curve(self.curve, title, self.game.num_players, path)

    def _descend(self, loss: torch.Tensor) -> None:
        self._optimizer.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MOST_GRADIENT).isfinite():
            raise DivergedError("The gradient is not finite. Lower the learning rate.")
        self._optimizer.step()
        self._updates += 1

    def _add_point(self) -> CurvePoint:
        self.curve.append(measure(self.game, self.bot(), self.steps, self.test_games, self.seed))
        return self.curve[-1]

    def _weights(self) -> Weights:
        arrays = {name: t.numpy().copy() for name, t in self.network.state_dict().items()}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise DivergedError("The network's weights are not finite. Lower the learning rate.")
        return Weights(self.game, self.width, self.radius, self.name, arrays)

    def _header(self) -> dict[str, Any]:
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.metadata}
        return {"steps": self.steps, "settings": settings, "curve": self.curve}

    def _save(self) -> float:
        """Write the checkpoint, if there is to be one. Returns the time."""
        if self.checkpoint is not None:
            moments = {
                f"{moment}.{name}": self._optimizer.state.get(p, {}).get(moment, 0 * p.data).numpy()
                for name, p in self.network.named_parameters()
                for moment in _MOMENTS
            }
            header = self._header() | {"updates": self._updates}
            self._weights().save(self.checkpoint, header, moments)
        return time.monotonic()

    def _adopt(self, path: object, weights: Weights) -> None:
        ours = (self.game, self.width, self.radius)
        theirs = (weights.game, weights.width, weights.radius)
        if weights.game.name != self.game.name or array_shapes(*theirs) != array_shapes(*ours):
            size = "{} with width {} and radius {}"
            raise InvalidFileError(
                f"{path} holds a network for {size.format(*theirs)}, not for {size.format(*ours)}."
            )
        self.network.load_state_dict({k: torch.from_numpy(a) for k, a in weights.arrays.items()})

    def _resume(self, path: str | os.PathLike[str]) -> None:
        weights, header, arrays = read_weights(path)
        if (weights.recipe, weights.game) != (self.name, self.game) or "updates" not in header:
            kind = "a checkpoint" if "updates" in header else "exported weights"
            raise InvalidFileError(
                f"{path} holds {kind} of {weights.recipe} for {weights.game}, not a checkpoint of "
                f"{self.name} for {self.game}. To begin with its network, give it as start."
            )
        self._adopt(path, weights)
        try:
            self.steps = whole_number("steps", header.get("steps"), 0, MAX_TRAINING_STEPS)
            self._updates = whole_number("updates", header["updates"], 0, MAX_TRAINING_STEPS)
            self.curve = read_curve(header.get("curve"))
        except InvalidOptionError as error:
            raise InvalidFileError(f"{path}: {error}") from None
        for name, parameter in self.network.named_parameters():
            shapes = {f"{moment}.{name}": tuple(parameter.shape) for moment in _MOMENTS}
            moments: list[Array] = list(take_arrays(path, arrays, shapes).values())
            if moments[1].min() < 0:
                raise InvalidFileError(f"{path}: {_MOMENTS[1]}.{name} holds a negative square.")
            state = dict(zip(_MOMENTS, map(torch.tensor, moments), strict=True))
            self._optimizer.state[parameter] = state | {"step": torch.tensor(float(self._updates))}
