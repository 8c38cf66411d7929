"""The exam: the points that a player gives away in solved endgames."""

import functools
import gzip
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from sackson_envs.base.checks import brief, whole_number
from sackson_envs.base.cpus import thread_count
from sackson_envs.base.errors import IllegalActionError, InvalidPositionError, OrderError
from sackson_envs.base.files import read_json_lines
from sackson_envs.base.types import Array, Progress
from sackson_envs.bots.analysis import DEFAULT_NODES, solve
from sackson_envs.bots.bot import in_play
from sackson_envs.bots.specs import Player, as_bot
from sackson_envs.core.game import load_state
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Start
from sackson_envs.core.state import State
from sackson_envs.engine.random_streams import FOR_BOTS, key_of, new_streams
from sackson_envs.matches.ratings import CONFIDENCE

_RESAMPLES = 2000
_PRIOR_MISTAKES = 0.5  # As in the arena: so that a bot that made none still has an interval.


class Endgame(NamedTuple):
    state: State
    margins: dict[int, int]


@dataclass(frozen=True)
class ExamResult:
    """What `sackson_envs.exam` returns."""

    points_lost: float
    """For a move, on average: the final margin under best play, less that after the bot's move."""
    points_lost_interval: tuple[float, float]
    """With 95% confidence, for endgames of this kind."""
    best_rate: float
    """The share of the positions in which it lost nothing."""
    losses: Array = field(compare=False, repr=False)
    """For each position. The package's own are in order, from the smallest proof to the largest."""


def exam(
    bot: Player,
    positions: Positions | Sequence[Start] | str | os.PathLike[str] | None = None,
    seed: int | None = None,
    *,
    threads: int | None = None,
    progress: Progress = None,
) -> ExamResult:
    """Measure how far a player's moves are from perfect play.

    Args:
        bot: Any player that `selfplay` takes.
        positions: Endgames of one two-player THRUST, by default the package's solved ones. They may
            be `Positions`, a list of states or dicts, or a file with a JSON dict on each line.
            A dict is a position, which is solved first, or has a `position` and its `margins`.
        seed: Fixes the bot's random choices.
        threads: The most threads to use, by default all. They do not change the result.
        progress: Is called with the number of positions done since its last call.

    Returns:
        The points lost for each move, with an interval.

    Raises:
        InvalidPositionError: If a position is malformed, over, or too hard for `solve`.
        InvalidOptionError: If the game cannot be solved, or the bot cannot play it.
    """
    player, key, threads = as_bot(bot), key_of(seed), thread_count(threads)
    endgames = shipped_endgames() if positions is None else _endgames(positions)
    asked = Positions.of(endgame.state for endgame in endgames)
    player.check(asked.game)
    streams, actions = new_streams(key, FOR_BOTS, len(asked)), []
    for group in np.array_split(np.arange(len(asked)), -(-len(asked) // 128)):
        actions += player.act_in_positions(asked, group, streams, threads).tolist()
        if progress:
            progress(len(group))
    all_margins = [endgame.margins for endgame in endgames]
    losses = np.array([max(m.values()) - m[a] for m, a in zip(all_margins, actions, strict=True)])
    spreads = [max(margins.values()) - min(margins.values()) for margins in all_margins]
    interval = _interval(losses, float(np.mean(spreads)))
    return ExamResult(float(losses.mean()), interval, float((losses == 0).mean()), losses)


def _interval(losses: Array, mistake: float) -> tuple[float, float]:
    """By a Bayesian bootstrap, in which half an imagined mistake counts too."""
    values, counts = np.unique(losses, return_counts=True)
    weights = np.random.default_rng(0).dirichlet([*counts, _PRIOR_MISTAKES], _RESAMPLES)
    low, high = np.quantile(
        weights @ [*values, mistake], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    )
    return float(min(low, losses.mean())), float(max(high, losses.mean()))


@functools.cache
def shipped_endgames() -> list[Endgame]:
    """`benchmarks/make_exam.py` made them."""
    packed = files(__package__).joinpath("endgames.jsonl.gz").read_bytes()
    return _endgames([json.loads(line) for line in gzip.decompress(packed).splitlines()])


def _endgames(given: Any) -> list[Endgame]:
    if isinstance(given, str | os.PathLike):
        given = read_json_lines(given)
    items = list(given) if isinstance(given, Positions | list | tuple) else [given]
    if not items:
        raise InvalidPositionError("An exam needs at least one position.")
    endgames = []
    for number, item in enumerate(items, 1):
        try:
            endgames.append(_endgame(item))
        except (InvalidPositionError, IllegalActionError, OrderError) as error:
            raise InvalidPositionError(f"Position {number} of the exam: {error}") from None
    return endgames


def _endgame(item: object) -> Endgame:
    margins = None
    if isinstance(item, Mapping) and "position" in item:
        item, margins = item["position"], item.get("margins")
    if not isinstance(item, State | Mapping):  # Text would be taken for the name of a file.
        raise InvalidPositionError(f"It must be a state or a position's dict, not {brief(item)}.")
    state = in_play(item if isinstance(item, State) else load_state(item, seed=0))
    if margins is None or not state.game.rules.is_solvable:
        if (solution := solve(state)) is None:
            raise InvalidPositionError(f"{DEFAULT_NODES:,} nodes are too few to solve it.")
        return Endgame(state, solution.margins)
    most, named = (
        state.game.rules.max_score,
        margins.items() if isinstance(margins, Mapping) else (),
    )
    known = {
        state.parse_action(name): whole_number(
            "A margin", margin, -most, most, InvalidPositionError
        )
        for name, margin in named
    }
    if sorted(known) != state.legal_actions():
        raise InvalidPositionError("Its margins must name each legal action, and no other.")
    return Endgame(state, known)
