"""Learning curves: measuring a point, reading points back, and plotting them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sackson_envs.base.checks import brief, one_of, real_number, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.extras import require
from sackson_envs.base.limits import MAX_TRAINING_STEPS
from sackson_envs.base.writing import atomic_write
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.specs import as_bot
from sackson_envs.core.game import Game
from sackson_envs.matches.arena import play_pairings, rotations_of
from sackson_envs.matches.run import Run

_YARDSTICKS = ("random", "greedy")
_FEWEST_POINTS, _MOST_POINTS = 2, 8  # For each doubling of the steps.
_STEPS_PER_TEST_GAME = 256  # Points that are closer than this take much of a short run's time.
_PICTURES = ("png", "svg", "pdf")
_FIGURE = {"figsize": (5, 3.2), "layout": "constrained"}


class CurvePoint(NamedTuple):
    """The win rates of the policy alone, in one seat, with a bot in all the others."""

    steps: int
    against_random: float
    against_greedy: float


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
    for other in _YARDSTICKS:
        run = Run(game, [bot, as_bot(other)], range(-(-games // players)), seed, threads)
        rates.append(play_pairings(run, orders, lambda _: None).win_rates()[0].item())
    return CurvePoint(steps, *rates)


def read_curve(data: object) -> list[CurvePoint]:
    """Check the points of a curve as a file holds them, and return them."""
    if not isinstance(data, list) or not all(isinstance(p, list) and len(p) == 3 for p in data):
        raise InvalidOptionError(f"curve must be a list of triples, not {brief(data)}.")
    return [
        CurvePoint(
            whole_number("A point's steps", steps, 0, MAX_TRAINING_STEPS),
            *(real_number("A point's win rate", rate, 0, 1) for rate in rates),
        )
        for steps, *rates in data
    ]


def plot_curve(
    curve: Sequence[CurvePoint], title: str, players: int, path: str | os.PathLike[str] | None
) -> None:
    """Show a curve through pyplot, or with a path save it without pyplot and its windows."""
    if path is None:
        pyplot = require("matplotlib.pyplot", "train")
        _draw(pyplot.figure(**_FIGURE), curve, title, players)
        pyplot.show()
        return
    kind = one_of("The ending of a plot's file", Path(path).suffix[1:], _PICTURES)
    figure = require("matplotlib.figure", "train").Figure(**_FIGURE)
    _draw(figure, curve, title, players)
    with atomic_write(path) as file:
        figure.savefig(file, format=kind)


def _draw(figure: Any, curve: Sequence[CurvePoint], title: str, players: int) -> None:
    ticker = require("matplotlib.ticker", "train")
    axes = figure.subplots()
    steps, *rates = zip(*curve, strict=True)
    for name, rate, marker in zip(_YARDSTICKS, rates, "os", strict=True):
        axes.plot(steps, rate, marker=marker, markersize=3, label=f"against {name}", clip_on=False)
    axes.axhline(1 / players, color="grey", linestyle=":", label="an equal share")
    axes.set(title=title, xlabel="Steps", ylabel="Games won", ylim=(0, 1), xlim=(0, None))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
