"""What the recipes share: settings, the loop with its progress bar, and checkpoints."""

import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from sackson_envs.base.checks import brief, flag, one_of, real_number, whole_number
from sackson_envs.base.errors import DivergedError, InvalidFileError, InvalidOptionError, OrderError
from sackson_envs.base.limits import MAX_GAMES, MAX_SIMULATIONS, MAX_TRAINING_STEPS, MAX_WIDTH
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.networks.weights import MODULE, SPARSE, Weights, read_weights
from sackson_envs.bots.specs import Player
from sackson_envs.bots.trained import PredictorBot, network_bot, require_chances
from sackson_envs.core.batch import Batch
from sackson_envs.core.game import Game, as_game
from sackson_envs.engine.random_streams import key_of
from sackson_envs.train import checkpoints, learner
from sackson_envs.train.curve import CurvePoint, measure, plot_curve, read_curve
from sackson_envs.train.learner import Model, is_own, to_array
from sackson_envs.train.network import Network
from sackson_envs.train.rollouts import Opponents

_POINTS = 20  # That a call of `train` adds to the curve, at most.
_SAVE_SECONDS = 60
_LOWEST_RATE = 0.02  # The share of the learning rate that is left at the end.


def setting(default: Any, low: float, high: float, help: str) -> Any:
    """A number that a user may choose. It must be whole if the default is."""
    check: Any = whole_number if isinstance(default, int) else real_number
    return field(default=default, metadata={"check": (check, low, high), "help": help})


def choice(words: tuple[str, ...], help: str) -> Any:
    """One of some words, by default the first."""
    return field(default=words[0], metadata={"check": (one_of, words), "help": help})


@dataclass(eq=False)
class Recipe(Picklable, ABC):
    """A network with its optimiser and its learning curve.

    Args:
        game: A game, or the name of one.
        checkpoint: The file that the training is kept in. If it exists, that goes on from there.
        start: A file whose network to begin with, if there is nothing to resume.
        network: A module from tensors of float32 planes and boolean masks to logits and a value
            for each player, the mover first. It is trained in place. The default is a `Network`.
        device: Where the network learns, as PyTorch names that.
        callback: Is called with a dict of numbers after each update.
        opponents: Specs, bots or functions that each take a share of the games from self-play.
            "earlier" stands for recent copies of the learner.

    Raises:
        InvalidOptionError: For a setting out of range, or a module that answers in other shapes.
        InvalidFileError: If a file is damaged, or holds another game's or another network.
    """

    _pickled: ClassVar = stored("steps curve _updates _optimizer _stamp _opponent_names")
    _derived = "_compiled _losses"

    name: ClassVar[str]

    game: Game
    _: KW_ONLY
    checkpoint: str | os.PathLike[str] | None = None
    start: str | os.PathLike[str] | None = None
    network: Any = field(default=None, repr=False)
    device: Any = "cpu"
    callback: Callable[[dict[str, float]], object] | None = None
    seed: int = setting(0, 0, 2**64 - 1, "Fixes the first weights, the games and the sampling.")
    width: int = setting(
        64, 1, MAX_WIDTH, "The number of units in each layer of the package's network."
    )
    games: int = setting(256, 1, MAX_GAMES, "The number of games that are played side by side.")
    minibatch: int = setting(512, 1, 16_384, "The number of positions in one gradient step.")
    learning_rate: float = setting(
        1e-3, 0, 1, "Adam's learning rate, which falls linearly to 2% of this."
    )
    test_games: int = setting(
        240, 1, MAX_GAMES, "The games against each bot for a point of the curve."
    )
    opponents: Sequence[Player] = field(
        default=(), metadata={"help": "Players that each take a share of the games from self-play."}
    )

    def __post_init__(self) -> None:
        self.game, self.device = as_game(self.game), learner.checked_device(self.device)
        for each in fields(self):
            if "check" in each.metadata:
                check, *allowed = each.metadata["check"]
                setattr(self, each.name, check(each.name, getattr(self, each.name), *allowed))
        for name, path in (("checkpoint", self.checkpoint), ("start", self.start)):
            if not isinstance(path, str | os.PathLike | None):
                raise InvalidOptionError(f"{name} must be the path of a file, not {brief(path)}.")
        if not (self.callback is None or callable(self.callback)):
            raise InvalidOptionError(f"callback must be a function, not {brief(self.callback)}.")
        self._opponent_names = Opponents(self.game, self.opponents).names
        self.opponents = tuple(self.opponents)
        self._prepare()
        self._set_up_network()
        self._updates, self.steps = 0, 0
        self.curve: list[CurvePoint] = []
        self._stamp = self.checkpoint and checkpoints.stamp(self.checkpoint)
        moments = self._resume(self.checkpoint) if self.checkpoint and self._stamp else {}
        if not self._stamp and self.start is not None:
            weights = read_weights(self.start)[0].fitted_to(self.game)
            self._make_room(self.start, weights)
            self._adopt(weights)
        self._optimizer = learner.new_optimizer(self.network, self.device, moments)

    @abstractmethod
    def _prepare(self) -> None:
        """Check what the ranges of the settings do not, such as the memory."""

    @abstractmethod
    def _rounds(self, opponents: Opponents, rng: np.random.Generator) -> Iterator[int]:
        """Play and learn without end. Yields the number of steps after each round of both."""

    def train(self, steps: int, progress: bool = True) -> Self:
        """Train the network.

        Args:
            steps: How many are to be made in all, those before a resumption included.
            progress: Whether to show a progress bar.

        Returns:
            The recipe itself.

        Raises:
            OrderError: If another run is training with the same checkpoint, or has written it
                since this recipe did.
            DivergedError: If the network's numbers stop being finite.
        """
        steps = whole_number("steps", steps, 1, MAX_TRAINING_STEPS)
        shown = {
            "unit": "step",
            "unit_scale": True,
            "disable": not (flag("progress", progress) and sys.stderr),
        }
        if self.steps < steps:
            with (
                checkpoints.claimed(self.checkpoint, self._stamp),
                torch.random.fork_rng([]),
                torch.enable_grad(),
                tqdm(total=steps, initial=self.steps, **shown) as bar,
            ):
                self._train(steps, bar)
        return self

    def bot(self, simulations: int = 0) -> Bot:
        """Make a bot of the network as it is now.

        Args:
            simulations: With more than 0, AlphaZero's network guides a search of that many.

        Returns:
            A bot, which later training does not change.

        Raises:
            InvalidOptionError: If simulations are asked of PPO's network.
        """
        simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        name = f"{self.name}:{simulations}" if simulations else self.name
        if not is_own(self.network):
            return network_bot(name, self._weights(), simulations, self.seed)
        require_chances(name, self.name, simulations)
        return PredictorBot(name, self.game, self._model.frozen().predict, simulations, self.seed)

    def export(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the weights alone, in half precision. That takes a sixth of the space.

        Args:
            path: The file, which `trained:FILE` can play.
            overwrite: Whether it may be another run's checkpoint.

        Raises:
            InvalidOptionError: If that is a checkpoint.
            DivergedError: If a weight is too large for half precision.
        """
        if self.checkpoint is not None and Path(path).resolve() == Path(self.checkpoint).resolve():
            raise InvalidOptionError(f"{path} is the checkpoint. Export to another file.")
        if not flag("overwrite", overwrite) and "updates" in checkpoints.header_of(path):
            raise InvalidOptionError(
                f"{path} is another run's checkpoint. Choose another name, or pass overwrite=True."
            )
        weights = self._weights()
        with np.errstate(over="ignore"):
            halves = {
                name: weights.arrays[name].astype(np.float16)
                for name, _ in self.network.named_parameters()
            }
        if not all(np.isfinite(array).all() for array in halves.values()):
            raise DivergedError("A weight is too large for half precision. Use the checkpoint.")
        replace(weights, arrays={**weights.arrays, **halves}).save(path, self._header(), {})

    def has_exported(self, path: str | os.PathLike[str]) -> bool:
        """For the package's own use: whether a file is an export of this run, now or earlier."""
        return checkpoints.is_export_of(path, self._weights().header() | self._header())

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the learning curve.

        Args:
            path: A PNG, SVG or PDF file.

        Raises:
            OrderError: Before any training.
        """
        if not self.curve:
            raise OrderError("There is no learning curve yet. Call train() first.")
        title = f"{self.game.rules.title}, {self.game.num_players} players: {type(self).__name__}"
        plot_curve(self.curve, title, self.game.num_players, path)

    def _set_up_network(self) -> None:
        if self.network is None:
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(key_of(self.seed))
                self.network = Network(self.game, self.width)
        if not isinstance(self.network, nn.Module):
            raise InvalidOptionError(
                f"network must be a torch.nn.Module, not {brief(self.network)}."
            )
        self.network.to(self.device)
        if is_own(self.network):
            positions = self.game.deal(2, 0)  # A trial, which also gives lazy layers their size.
            self._model.predict(positions.observe(), positions.action_mask())
        elif self.network.game != self.game:
            raise InvalidOptionError(f"The network is for {self.network.game}, not {self.game}.")
        else:
            self.width = whole_number("width", self.network.width, 1, MAX_WIDTH)
        if self.checkpoint is not None:
            checkpoints.require_storable(self.network)

    def _train(self, steps: int, bar: Any) -> None:
        rng = np.random.default_rng([self.seed, self.steps])
        torch.default_generator.manual_seed(int(rng.integers(2**63)))  # For dropout.
        opponents = Opponents(self.game, self.opponents)
        opponents.remember(self.bot)
        self._opponent_names = opponents.names
        self._compiled: Array | None = None
        rounds = self._rounds(opponents, rng)
        if not self.curve:
            self._add_point()
        saved = self._save()
        while (before := self.steps) < steps:
            rate = self.learning_rate * max(1 - before / steps, _LOWEST_RATE)
            self._optimizer.param_groups[0]["lr"] = rate
            self._losses: list[dict[str, Tensor]] = []
            began = time.perf_counter()
            self.steps += next(rounds)
            stats = {"steps_per_second": (self.steps - before) / (time.perf_counter() - began)}
            if self.steps * _POINTS // steps > before * _POINTS // steps:
                stats |= (point := self._add_point())._asdict()
                rates = f"random {point.against_random:.0%}, greedy {point.against_greedy:.0%}"
                bar.set_postfix_str(f"wins against {rates}", refresh=False)
                opponents.remember(self.bot)
            if self.steps >= steps or time.monotonic() > saved + _SAVE_SECONDS:
                saved = self._save()
            bar.update(min(self.steps, steps) - before)
            if self.callback:
                for name in self._losses[0] if self._losses else ():
                    stats[name] = torch.stack([each[name] for each in self._losses]).mean().item()
                self.callback({"steps": self.steps, "learning_rate": rate} | stats)
                self._compiled = None  # It may have changed the weights.

    @property
    def _model(self) -> Model:
        return Model(self.game, self.network, torch.device(self.device))

    def _batch(self, rng: np.random.Generator, shaping: bool) -> Batch:
        seed, threads = int(rng.integers(2**63)), torch.get_num_threads()
        return self.game.batch(
            self.games, seed, threads, np.uint8, False, reward="outcome", shaping=shaping
        )

    def _packed(self) -> Array | None:
        """The network as compiled code plays it, if that can."""
        if self._compiled is None and type(self.network) is Network:
            self._compiled = self._weights().packed
        return self._compiled

    def _descend(self, loss: Tensor, **parts: Tensor) -> None:
        learner.descend(self._optimizer, loss)
        self._losses.append(
            {name: part.detach() for name, part in ({"loss": loss} | parts).items()}
        )
        self._updates, self._compiled = self._updates + 1, None

    def _add_point(self) -> CurvePoint:
        options = self.test_games, self.seed, torch.get_num_threads()
        self.curve.append(measure(self.game, self.bot(), self.steps, *options))
        return self.curve[-1]

    def _weights(self) -> Weights:
        arrays = {name: to_array(tensor) for name, tensor in self.network.state_dict().items()}
        if not all(np.isfinite(arrays[name]).all() for name, _ in self.network.named_parameters()):
            raise DivergedError("The network's weights are not finite. Lower the learning rate.")
        if is_own(self.network):
            return Weights(self.game, self.width, self.name, arrays, MODULE)
        return self.network.as_weights(self.name, arrays)

    def _header(self) -> dict[str, Any]:
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.metadata}
        settings["opponents"] = self._opponent_names
        return {"steps": self.steps, "settings": settings, "curve": self.curve}

    def _save(self) -> float:
        """Write the checkpoint, if there is to be one. Returns the time."""
        if self.checkpoint is not None:
            moments = learner.moments_of(self._optimizer, self.network)
            header = self._header() | {"updates": self._updates}
            self._weights().save(self.checkpoint, header, moments)
            self._stamp = checkpoints.stamp(self.checkpoint)
        return time.monotonic()

    def _make_room(self, path: object, weights: Weights) -> None:
        """Refuse weights that the network cannot load whole."""
        if weights.network not in (SPARSE, MODULE) and not is_own(self.network):
            from sackson_envs.compat import patch_network

            self.network = patch_network.network_for(weights, self.network).to(self.device)
        checkpoints.require_fit(path, weights, self.game, self.network)

    def _adopt(self, weights: Weights) -> None:
        self.network.load_state_dict({k: torch.from_numpy(a) for k, a in weights.arrays.items()})

    def _resume(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        """Returns Adam's state. The network changes only if the whole file is sound."""
        weights, header, arrays = read_weights(path)
        if (weights.recipe, weights.game) != (self.name, self.game) or "updates" not in header:
            kind = "a checkpoint" if "updates" in header else "exported weights"
            raise InvalidFileError(
                f"{path} holds {kind} of {weights.recipe} for {weights.game}, not a checkpoint of "
                f"{self.name} for {self.game}. To begin with its network, give it as start."
            )
        self._make_room(path, weights)
        try:
            self.steps = whole_number("steps", header.get("steps"), 0, MAX_TRAINING_STEPS)
            self._updates = whole_number("updates", header["updates"], 0, MAX_TRAINING_STEPS)
            self.curve = read_curve(header.get("curve"))
        except InvalidOptionError as error:
            raise InvalidFileError(f"{path}: {error}") from None
        moments = learner.read_moments(path, arrays, weights, self.network, self._updates)
        self._adopt(weights)
        return moments
