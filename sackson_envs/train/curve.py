"""Learning curves: measuring a point, reading points back, and plotting them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sackson_envs.base.checks import brief, flag, one_of, real_number, require, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_TRAINING_STEPS
from sackson_envs.base.types import FilePath
from sackson_envs.base.writing import atomic_write
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.specs import as_bot
from sackson_envs.core.game import Game
from sackson_envs.matches.arena import play_pairings, rotations_of
from sackson_envs.matches.baselines import YARDSTICKS
from sackson_envs.matches.run import Run

_FEWEST_POINTS, _MOST_POINTS = 2, 8  # For each doubling of the steps.
_STEPS_PER_TEST_GAME = 256  # Points that are closer than this take much of a short run's time.
_PICTURES = ("png", "svg", "pdf")
_FIGURE = {"figsize": (5, 3.2), "layout": "constrained"}
_WAYS = {"likeliest": ("", "-"), "sampled": (", sampled", "--")}  # The labels and the lines.


class CurvePoint(NamedTuple):
    """The win rates of the policy alone, in one seat, with a bot in all the others."""

    steps: int
    against_random: float
    against_greedy: float


ByWay = Mapping[str, Sequence[CurvePoint]]


class Curves(NamedTuple):
    """A run's points for both ways to play its policy. `best` has those of its default bot."""

    best: tuple[CurvePoint, ...] = ()
    likeliest: tuple[CurvePoint, ...] = ()
    sampled: tuple[CurvePoint, ...] = ()
    sample: bool = False
    """Whether sampling was clearly better at the last point."""

    def extended(self, likeliest: CurvePoint, sampled: CurvePoint, games: int) -> "Curves":
        """Add a point. Sampling is clearly better if its rates' sum gains two standard errors."""
        rates = (np.array([likeliest[1:], sampled[1:]]) * games + 1) / (games + 2)
        error = np.sqrt((rates * (1 - rates)).sum() / games)
        sample = bool(rates[1].sum() - rates[0].sum() > 2 * error)
        best = (*self.best, sampled if sample else likeliest)
        return Curves(best, (*self.likeliest, likeliest), (*self.sampled, sampled), sample)

    def by_way(self) -> dict[str, list[CurvePoint]]:
        return {"likeliest": list(self.likeliest), "sampled": list(self.sampled)}

    def header(self) -> dict[str, Any]:
        curves = {way: list(map(list, points)) for way, points in self.by_way().items()}
        return {"curve": list(map(list, self.best)), "curves": curves, "sample": self.sample}

    @classmethod
    def read(cls, header: Mapping[str, Any]) -> "Curves":
        """Check the curves of a file's header, and return them."""
        if not isinstance(ways := header.get("curves"), dict):
            raise InvalidOptionError(f"curves must be a dict, not {brief(ways)}.")
        found = header.get("curve"), ways.get("likeliest"), ways.get("sampled")
        best, likeliest, sampled = map(_read_points, found)
        return cls(best, likeliest, sampled, flag("sample", header.get("sample")))


def is_point_due(before: int, steps: int, test_games: int) -> bool:
    """Whether the steps have passed a mark. Marks lie evenly between two powers of two."""
    power = 1 << steps.bit_length() - 1
    spacing = max(power // _MOST_POINTS, _STEPS_PER_TEST_GAME * test_games)
    spacing = max(min(spacing, power // _FEWEST_POINTS), 1)
    return steps // spacing > before // spacing


def measure(game: Game, bot: Bot, steps: int, games: int, seed: int, threads: int) -> CurvePoint:
    """Find the win rates that an arena would give, without the intervals, which take longer."""
    players, rates = game.num_players, []
    orders = [rotations_of((0, *[1] * (players - 1)))]
    for other in YARDSTICKS:
        run = Run(game, [bot, as_bot(other)], range(-(-games // players)), seed, threads)
        rates.append(play_pairings(run, orders, lambda _: None).win_rates()[0].item())
    return CurvePoint(steps, *rates)


def _read_points(data: object) -> tuple[CurvePoint, ...]:
    if not isinstance(data, list) or not all(isinstance(p, list) and len(p) == 3 for p in data):
        raise InvalidOptionError(f"curve must be a list of triples, not {brief(data)}.")
    return tuple(
        CurvePoint(
            whole_number("A point's steps", steps, 0, MAX_TRAINING_STEPS),
            *(real_number("A point's win rate", rate, 0, 1) for rate in rates),
        )
        for steps, *rates in data
    )


def plot_curve(curves: ByWay, title: str, players: int, path: FilePath | None) -> None:
    """Show the curves through pyplot, or with a path save them without pyplot and its windows."""
    if path is None:
        pyplot = require("matplotlib.pyplot", "train")
        _draw(pyplot.figure(**_FIGURE), curves, title, players)
        pyplot.show()
        return
    kind = one_of("The ending of a plot's file", Path(path).suffix[1:], _PICTURES)
    figure = require("matplotlib.figure", "train").Figure(**_FIGURE)
    _draw(figure, curves, title, players)
    with atomic_write(path) as file:
        figure.savefig(file, format=kind)


def _draw(figure: Any, curves: ByWay, title: str, players: int) -> None:
    ticker = require("matplotlib.ticker", "train")
    axes = figure.subplots()
    for k, name in enumerate(YARDSTICKS):
        style = {"color": f"C{k}", "marker": "os"[k], "markersize": 3, "clip_on": False}
        for way, (label, line) in _WAYS.items():
            if points := curves.get(way):
                steps, *rates = zip(*points, strict=True)
                axes.plot(steps, rates[k], linestyle=line, label=f"against {name}{label}", **style)
    axes.axhline(1 / players, color="grey", linestyle=":", label="an equal share")
    axes.set(title=title, xlabel="Steps", ylabel="Games won", ylim=(0, 1), xlim=(0, None))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=7.5, handlelength=3)
