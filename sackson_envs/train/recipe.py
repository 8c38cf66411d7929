"""What the recipes share: the loop of training, and the public methods."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from sackson_envs.base import old_weights
from sackson_envs.base.checks import flag, whole_number
from sackson_envs.base.errors import DivergedError, InvalidOptionError, OrderError
from sackson_envs.base.limits import MAX_SIMULATIONS, MAX_TRAINING_STEPS
from sackson_envs.base.pickling import stored
from sackson_envs.base.progress import reporting
from sackson_envs.base.types import FilePath, ProgressOrBar, Report
from sackson_envs.base.writing import require_writable_folder
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.trained import require_chances
from sackson_envs.train import checkpoint, model, settings
from sackson_envs.train.checkpoint import Training
from sackson_envs.train.curve import CurvePoint, is_point_due, measure, plot_curve
from sackson_envs.train.settings import Settings

_SAVE_SECONDS = 60
_LOWEST_RATE = 0.02  # The share of the learning rate that is left after `decay_steps`.
_MOST_GRADIENT = 1.0


@dataclass(eq=False)
class Recipe(Settings, ABC):
    """A network with its optimiser and its learning curve. `PPO` and `AlphaZero` are recipes."""

    _pickled: ClassVar[dict[str, str]] = stored("_stamp")
    _derived = "_training _losses"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.game = checkpoint.game_of(self.game, self.checkpoint)
        self.device = model.checked_device(self.device)
        settings.check(self)
        settings.take_from_network(self, model.settings_of(self.network))
        self._stamp = self.checkpoint and checkpoint.stamp(self.checkpoint)
        source = checkpoint.read_source(self, resumes=bool(self._stamp))
        self._prepare()
        self._training = Training(self, source)
        self.network = self._training.model.network

    @abstractmethod
    def _prepare(self) -> None:
        """Check what the ranges of the settings do not, such as the memory."""

    @abstractmethod
    def _round(self, rng: np.random.Generator) -> int:
        """Play a rollout and learn from it. Returns its steps."""

    @property
    def steps(self) -> int:
        """The steps made so far, those before a resumption included."""
        return self._training.steps

    @property
    def curve(self) -> list[CurvePoint]:
        """The learning curve so far, for the way of playing that `bot()` took at each point."""
        return list(self._training.curves.best)

    @property
    def curves(self) -> dict[str, list[CurvePoint]]:
        """The learning curves of both ways to play the policy: "likeliest" and "sampled"."""
        return self._training.curves.by_way()

    def train(self, steps: int, progress: ProgressOrBar = True) -> Self:
        """Train the network. An exception, Ctrl-C too, takes the run back to its last update.

        Args:
            steps: How many are to be made in all, those before a resumption included.
            progress: Whether to show a bar on a terminal or in a notebook. A function is instead
                called with the steps of each rollout.

        Returns:
            The recipe itself.

        Raises:
            OrderError: If a setting was changed, or if another run is training with the same
                checkpoint or has written it since this recipe did.
            DivergedError: If the network's numbers stop being finite.
        """
        steps = whole_number("steps", steps, 1, MAX_TRAINING_STEPS)
        settings.require_unchanged(self)
        label, left = f"{type(self).__name__} at {self.game.rules.title}", steps - self.steps

        def rates() -> str:
            return "wins against random {1:.0%}, greedy {2:.0%}".format(*self.curve[-1])

        with reporting(progress, label, left, " steps", rates) as report:
            if left > 0:
                with checkpoint.claimed(self.checkpoint, self._stamp), torch.enable_grad():
                    self._train(steps, report)
        return self

    def bot(self, simulations: int = 0, *, sample: bool | None = None) -> Bot:
        """Make a bot of the network as it is now.

        Args:
            simulations: With more than 0, AlphaZero's network guides a search of that many.
            sample: Whether to draw each action from the policy, or else to take the likeliest. By
                default the bot samples if that was clearly better at the curve's last point.

        Returns:
            A bot, which later training does not change.

        Raises:
            InvalidOptionError: If simulations are asked of PPO's network, or with `sample`.
        """
        simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        name = f"{self.name}:{simulations}" if simulations else self.name
        require_chances(name, self.name, simulations)
        if sample is not None and flag("sample", sample) and simulations:
            raise InvalidOptionError("A bot that searches does not sample. Leave one of them out.")
        sample = self._training.curves.sample if sample is None else bool(sample)
        return self._training.model.bot(name, simulations, self.seed, sample)

    def export(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the weights alone, in half precision.

        Args:
            path: The file, which `trained:FILE` can play.
            overwrite: Whether it may be another run's checkpoint.

        Raises:
            InvalidOptionError: If that is a checkpoint.
            DivergedError: If a weight is too large for half precision.
        """
        self._training.export(path, flag("overwrite", overwrite))

    def has_exported(self, path: FilePath) -> bool:
        """For the package's own use: whether a file is an export of this run, now or earlier."""
        return self._training.has_exported(path)

    def plot(self, path: FilePath | None = None) -> None:
        """Draw the learning curve.

        Args:
            path: A PNG, SVG or PDF file. Without one, a notebook or a window shows the curve.

        Raises:
            OrderError: Before any training.
        """
        if not self.curve:
            raise OrderError("There is no learning curve yet. Call train() first.")
        title = f"{self.game.rules.title}, {self.game.num_players} players: {type(self).__name__}"
        plot_curve(self.curves, title, self.game.num_players, path)

    def _train(self, steps: int, report: Report) -> None:
        training = self._training
        if self.snapshots is not None:
            require_writable_folder(self.snapshots)
        if not self.curve:
            with training.whole_round():
                self._add_point()
        if training.opponents.earlier and not training.play.copies:
            training.add_copy()
        saved = self._save()
        try:
            while (before := self.steps) < steps:
                with training.whole_round() as rng:
                    stats = self._advance(rng, steps)
                report(min(self.steps, steps) - before)
                if self.callback:
                    self.callback(stats)
                if time.monotonic() > saved + _SAVE_SECONDS:
                    saved = self._save()
        except BaseException as error:
            if not isinstance(error, DivergedError) and training.is_whole:
                self._save()
            raise
        self._save()

    def _advance(self, rng: np.random.Generator, goal: int) -> dict[str, float]:
        """Make a round, and any point of the curve after it. Returns the callback's numbers."""
        training, before, began = self._training, self.steps, time.perf_counter()
        left = max(1 - before / self.decay_steps, _LOWEST_RATE) if self.decay_steps else 1
        training.optimizer.param_groups[0]["lr"] = rate = self.learning_rate * left
        self._losses: list[dict[str, Tensor]] = []
        training.steps += self._round(rng)
        stats = {"steps": self.steps, "learning_rate": rate}
        stats["steps_per_second"] = (self.steps - before) / (time.perf_counter() - began)
        for name in self._losses[0] if self._losses and self.callback else ():
            stats[name] = torch.stack([each[name] for each in self._losses]).mean().item()
        if (is_due := is_point_due(before, self.steps, self.test_games)) or self.steps >= goal:
            self._add_point()
            stats |= self.curve[-1]._asdict()
            for way, points in self.curves.items():
                stats |= {f"{way}_{k}": getattr(points[-1], k) for k in CurvePoint._fields[1:]}
        if is_due and training.opponents.earlier:
            training.add_copy()
        return stats

    def _descend(self, loss: Tensor, **parts: Tensor) -> None:
        """Make a gradient step, and note the loss and its parts for the callback."""
        (optimizer := self._training.optimizer).zero_grad()
        loss.backward()
        parameters = optimizer.param_groups[0]["params"]
        if not torch.nn.utils.clip_grad_norm_(parameters, _MOST_GRADIENT).isfinite():
            raise DivergedError("The gradient is not finite. Lower the learning rate.")
        optimizer.step()
        self._losses.append({k: part.detach() for k, part in ({"loss": loss} | parts).items()})
        self._training.updates += 1

    def _add_point(self) -> None:
        """Measure both ways of playing, and write any snapshot."""
        options = self.test_games, self.seed, torch.get_num_threads()
        bots, training = (self.bot(sample=False), self.bot(sample=True)), self._training
        likeliest, sampled = (measure(self.game, bot, self.steps, *options) for bot in bots)
        training.curves = training.curves.extended(likeliest, sampled, self.test_games)
        if self.snapshots is not None:
            path = Path(self.snapshots, f"{self.steps}.npz")
            if path.exists() and not self.has_exported(path):
                raise InvalidOptionError(f"{path} is not from this run. Choose other snapshots.")
            self.export(path)

    def _save(self) -> float:
        """Write the checkpoint, if there is to be one. Returns the time."""
        if self.checkpoint is not None:
            try:
                self._training.save(self.checkpoint)
            finally:  # Ctrl-C may come just after the file is in place.
                self._stamp = checkpoint.stamp(self.checkpoint)
        return time.monotonic()

    def _to_data(self) -> dict[str, Any]:
        """Keep the opponents as bots, since the file that a spec names may change."""
        bots = ["earlier" if bot is None else bot for bot in self._training.opponents.bots]
        return super()._to_data() | {"state": self._training.stored(), "bots": bots}

    def _from_data(self, data: dict[str, Any]) -> None:
        (header, arrays), bots = old_weights.upgraded(*data.pop("state")), data.pop("bots")
        super()._from_data(data)
        settings.check(self)
        self._training = Training(self, players=bots)
        self._training.restore(header, arrays)
