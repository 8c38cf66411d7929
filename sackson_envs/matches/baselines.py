"""The reference results of `benchmarks/baselines.py`, and users' curves beside them."""

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from sackson_envs.base.checks import brief, require, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.progress import reporting
from sackson_envs.base.reports import Result, Row, Table
from sackson_envs.base.types import FilePath, ProgressOrBar
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import Game, as_game
from sackson_envs.matches.arena import arena
from sackson_envs.matches.suite import SUITE

RESULTS = files(__package__) / "baselines.csv"
YARDSTICKS, CURVE_GAMES, CURVE_SEED = ("random", "greedy"), 1200, 1966
SEARCHERS = ("alphabeta", "alphazero", "expert", "mcts")  # How the names of such players begin.
_NUMBERS = dict.fromkeys(("seed", "steps", "suite"), int)
_NUMBERS |= dict.fromkeys(("value", "low", "high", "cpu_seconds"), float)  # type: ignore[arg-type]


@dataclass(frozen=True, repr=False)
class Baselines(Result):
    """What `sackson_envs.baselines` returns."""

    game: str
    suite: int
    rows: tuple[Row, ...]
    """Each figure, as a `value` with the `low` and `high` ends of its 95% interval. Its `measure`
    is "score", "exam", "rung NAME", or for a point of a curve "random" or "greedy". A learner's
    rows have its `seed` and `steps`, and the `cpu_seconds` of its training so far, where known."""

    def _rows(self) -> list[Row]:
        return list(self.rows)

    def _parts(self) -> list[str | Table]:
        found: dict[str, dict[str, list[float]]] = {}
        for row in filter(lambda row: row["suite"], self.rows):
            found.setdefault(row["player"], {}).setdefault(row["measure"], []).append(row["value"])
        measures = list(dict.fromkeys(measure for own in found.values() for measure in own))
        parts: list[str | Table] = [f"{self.game}, suite {self.suite}. Learners: the seeds' means."]
        ranked = sorted(found.items(), key=lambda item: np.mean(item[1]["score"]))
        for title, searches in (("without search", False), ("with search", True)):
            rows = [
                [player, *(f"{np.mean(own[measure]):.3f}" for measure in measures)]
                for player, own in ranked
                if player.startswith(SEARCHERS) == searches
            ]
            headings = [title, *(each.removeprefix("rung ") for each in measures)]
            parts += ["", Table(headings, rows)] if rows else []
        return parts

    def plot(
        self,
        mine: Mapping[str, FilePath | Mapping[int, Player]] | None = None,
        *,
        progress: ProgressOrBar = None,
    ) -> Any:
        """Draw the reference learners' curves, with your own measured in the same way.

        Args:
            mine: For each of your runs, its name and its players by their steps. In their place
                may stand a recipe's folder of `snapshots`. The axis has no place for 0 steps.
            progress: Is called with the number of games that have ended since its last call. By
                default a bar shows on a terminal or in a notebook, and `False` hides it.

        Returns:
            A Matplotlib figure, with the wins against `random` and against `greedy`.

        Raises:
            InvalidOptionError: If a run has no player, or one that cannot play the game.
        """
        pyplot = require("matplotlib.pyplot", "train")
        if not isinstance(mine := mine or {}, Mapping):
            raise InvalidOptionError(f"mine must be a dict of runs by name, not {brief(mine)}.")
        points = [(name, *point) for name, run in mine.items() for point in _players_of(name, run)]
        rows, total = list(self.rows), len(points) * len(YARDSTICKS) * CURVE_GAMES
        with reporting(progress, "Curves", total) as report:
            for name, steps, player in points:
                whose = {"player": name, "steps": steps, "is_mine": True}
                rows += [row | whose for row in curve_point(self.game, player, None, report)]
        figure = pyplot.figure(figsize=(9, 4), layout="constrained")
        pyplot.close(figure)  # Or a notebook would show it twice.
        draw_curves(figure.subplots(1, len(YARDSTICKS), sharex=True), rows)
        figure.suptitle(as_game(self.game).rules.title)
        return figure


def baselines(game: Game | str, *, suite: int = SUITE) -> Baselines:
    """The reference results: the package's bots and its reference learners, on the benchmark.

    Args:
        game: A game with its default options, or the name of one.
        suite: The version of the suite that the scores are for. The curves do not depend on it.

    Returns:
        Each player's score and its win rate against each rung, and the learners' curves.

    Raises:
        InvalidOptionError: For a game or a suite without reference results.
    """
    game, suite = as_game(game), whole_number("suite", suite, 1, SUITE)
    rows = [r for r in stored_rows() if r["game"] == game.name and r["suite"] in (None, suite)]
    if not rows or game != as_game(game.name):
        raise InvalidOptionError(f"Only the default games have reference results, not {game}.")
    return Baselines(game.name, suite, tuple(rows))


def stored_rows(file: Any = RESULTS) -> list[Row]:
    return [
        {name: _NUMBERS.get(name, str)(cell) if cell else None for name, cell in row.items()}
        for row in csv.DictReader(file.read_text("utf-8").splitlines())
    ]


def curve_point(game: str, player: Player, threads: int | None, progress: Any) -> Iterator[Row]:
    """Measure a player against each yardstick, as every point of a reference curve is."""
    for other in YARDSTICKS:
        pair = {"agent": player, other: other}
        own = arena(game, pair, CURVE_GAMES, CURVE_SEED, threads, progress=progress).ratings[0]
        low, high = own.win_rate_interval
        yield {"measure": other, "value": own.win_rate, "low": low, "high": high}


def _players_of(name: str, run: Any) -> list[tuple[int, Player]]:
    """List a user's players with their steps, from a dict or from a folder of snapshots."""
    if isinstance(run, str | os.PathLike):
        paths = Path(run).expanduser().glob("*.npz")
        run = {int(path.stem): f"trained:{path}" for path in paths if path.stem.isdecimal()}
    given = run.items() if isinstance(run, Mapping) else ()
    if found := [(steps, each) for steps, each in given if whole_number("steps", steps, 0)]:
        return found
    raise InvalidOptionError(
        f"The run {brief(name)} has no player after more than 0 steps. Give a dict of players by "
        "their steps, or a folder of files named STEPS.npz."
    )


def draw_curves(panels: Sequence[Any], rows: Sequence[Row]) -> None:
    """Draw a panel for each yardstick: a line for each player's mean, and a band for its seeds."""
    for other, panel in zip(YARDSTICKS, panels, strict=True):
        curves: dict[tuple[bool, str], dict[int, list[float]]] = {}
        for row in filter(lambda row: row["measure"] == other, rows):
            own = curves.setdefault(("is_mine" in row, str(row["player"])), {})
            own.setdefault(row["steps"], []).append(row["value"])
        for number, (key, rates) in enumerate(sorted(curves.items())):
            steps, colour = sorted(rates), f"C{number}"
            mean, *ends = ([f(rates[each]) for each in steps] for f in (np.mean, min, max))
            style = {"marker": "os^Dv*"[number % 6], "markersize": 3, "clip_on": False}
            panel.plot(steps, mean, color=colour, linewidth=1.2 + 1.3 * key[0], **style)
            panel.fill_between(steps, *ends, color=colour, alpha=0.25, linewidth=0)
        panel.set(xlabel="Steps", ylabel=f"Wins against {other}", ylim=(0, 1), xscale="log")
        panel.spines[["top", "right"]].set_visible(False)
    if not panel.figure.legends:
        names = [name.replace("$", r"\$") for _, name in sorted(curves)]
        panel.figure.legend(panel.lines, names, loc="outside lower center", ncols=5, frameon=False)
