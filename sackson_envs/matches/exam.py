"""The exam: the points that a player gives away in solved endgames."""

import functools
import gzip
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.errors import InvalidPositionError
from sackson_envs.base.limits import MAX_NODES
from sackson_envs.base.progress import reporting
from sackson_envs.base.reports import Result, Row, Table
from sackson_envs.base.resources import thread_count
from sackson_envs.base.types import Array, FilePath, ProgressOrBar
from sackson_envs.bots.analysis import DEFAULT_NODES, Solution, solve
from sackson_envs.bots.bot import Query
from sackson_envs.bots.lineup import Lineup
from sackson_envs.bots.specs import Player, as_bot
from sackson_envs.core.position_files import read_states, state_of, states_of
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Start
from sackson_envs.core.state import State
from sackson_envs.engine.notation import NO_ACTION
from sackson_envs.engine.random_streams import FOR_BOTS, key_of, new_streams
from sackson_envs.matches.columns import table_of
from sackson_envs.matches.ratings import CONFIDENCE

_RESAMPLES = 2000


class Endgame(NamedTuple):
    state: State
    margins: dict[int, int]


@dataclass(frozen=True, repr=False)
class ExamResult(Result):
    """What `sackson_envs.exam` returns."""

    points_lost: float
    """The mean loss of a move: the final margin under best play, less that after the bot's move."""
    points_lost_interval: tuple[float, float]
    """The 95% confidence interval of `points_lost`, for endgames of this kind."""
    best_rate: float
    """The share of the positions in which it lost nothing."""
    losses: Array = field(compare=False, repr=False)
    """The points lost in each position. The package's own are sorted by the size of their proof."""
    name: str = ""
    """The bot's name."""
    illegal_moves: int = 0
    """The number of illegal answers. Each loses as much as the worst move, and is no best move."""

    def _rows(self) -> list[Row]:
        figures = "name", "points_lost", "points_lost_interval", "best_rate", "illegal_moves"
        return [{name: getattr(self, name) for name in figures}]

    def _parts(self) -> list[str | Table]:
        return [f"{len(self.losses):,} solved endgames", exam_table([self])]


def exam_table(results: Sequence[ExamResult], parts: Sequence[str] = ()) -> Table:
    """Tabulate exams, with a column for the mean loss in each of some equal, named `parts`."""
    rows = [result._rows()[0] for result in results]
    for row, result in zip(rows, results, strict=True) if parts else ():
        row.update(zip(parts, map(np.mean, np.array_split(result.losses, len(parts))), strict=True))
    return table_of(rows, list(rows[0]), ".2f")


def exam(
    bot: Player,
    positions: Positions | Sequence[Start] | FilePath | None = None,
    seed: int | None = None,
    *,
    threads: int | None = None,
    progress: ProgressOrBar = None,
    nodes: int = DEFAULT_NODES,
    sample: int | None = None,
) -> ExamResult:
    """Measure how far a player's moves are from perfect play.

    Args:
        bot: Any player that `selfplay` takes.
        positions: Endgames of one two-player THRUST, by default the package's solved ones. They may
            be `Positions`, a list of states or dicts, or a file of positions or records. Each is
            solved first, once in a process, and counts once however often it is given.
        seed: Fixes the bot's random choices.
        threads: The most threads to use, by default all. They do not change the result.
        progress: Is called with the number of positions done since its last call. By default a
            bar shows on a terminal or in a notebook, and `False` hides it.
        nodes: The most that `solve` may take for each of the `positions`.
        sample: For a slow player, take only so many of the positions, evenly spaced.

    Returns:
        The points lost for each move, with an interval.

    Raises:
        InvalidPositionError: If a position is malformed, over, or too hard for `solve`.
        InvalidOptionError: If the game cannot be solved, or the bot cannot play it.
        IllegalActionError: For an illegal answer of a user's bot, unless that `forfeits`.
    """
    player, key, threads = as_bot(bot), key_of(seed), thread_count(threads)
    states = [e.state for e in shipped_endgames()] if positions is None else _states(positions)
    total = len(states)
    count = total if sample is None else whole_number("sample", sample, 1, total)
    chosen = [(2 * k + 1) * total // (2 * count) for k in range(count)]
    asked = Positions.of(states)[np.array(chosen)]
    player.check(asked.game)
    endgames = shipped_endgames() if positions is None else _solved(states, nodes)
    endgames = [endgames[i] for i in chosen]
    streams, actions = new_streams(key, FOR_BOTS, len(asked)), []
    lineup = Lineup(asked.game, [player])  # A pool draws a member for each position.
    members = lineup.draw(np.ones(len(asked)), streams)[:, 0]
    with reporting(progress, "Exam", len(asked), " positions") as report:
        for group in np.array_split(np.arange(len(asked)), -(-len(asked) // 128)):
            query = Query(asked, group, streams, threads, may_forfeit=True)
            actions += lineup.ask(query, members[group]).tolist()
            report(len(group))
    all_margins, is_legal = [e.margins for e in endgames], np.array(actions) != NO_ACTION
    answered = zip(all_margins, actions, strict=True)
    losses = np.array([max(m.values()) - m.get(a, min(m.values())) for m, a in answered])
    spreads = [max(margins.values()) - min(margins.values()) for margins in all_margins]
    _, groups, repeats = np.unique(asked.keys(), return_inverse=True, return_counts=True)
    is_best = is_legal & (losses == 0)
    lost, best, spread = (np.bincount(groups, x) / repeats for x in (losses, is_best, spreads))
    ends = interval(lost, spread, asked.game.rules.max_score)
    illegal = int(np.count_nonzero(~is_legal))
    return ExamResult(float(lost.mean()), ends, float(best.mean()), losses, player.name, illegal)


def interval(losses: Array, spreads: Array, max_score: int) -> tuple[float, float]:
    """Find the interval of the mean loss, by a Bayesian bootstrap over different positions.

    Losses are mostly 0 and sometimes large, so few positions often lack the large ones. As in
    Clopper and Pearson's interval, each end is found with one imagined position that pulls its
    way: one without a loss, or one with a large loss, and the larger the fewer were seen.
    """
    values, counts = np.unique(losses, return_counts=True)
    weights = np.random.default_rng(0).dirichlet([*counts, 1], _RESAMPLES)
    tail = (1 - CONFIDENCE) / 2
    low = np.quantile(weights @ [*values, 0], tail)
    large = max(spreads.mean(), values[-1]) + max_score / len(losses)
    high = np.quantile(weights @ [*values, large], 1 - tail)
    return float(min(low, losses.mean())), float(max(high, losses.mean()))


@functools.cache
def shipped_endgames() -> list[Endgame]:
    """Load the package's solved endgames, which `benchmarks/make_exam.py` made."""
    packed = files(__package__).joinpath("endgames.jsonl.gz").read_bytes()
    lines = [json.loads(line) for line in gzip.decompress(packed).splitlines()]
    return [
        Endgame(state, {state.parse_action(name): m for name, m in line["margins"].items()})
        for line, state in zip(lines, map(state_of, lines), strict=True)
    ]


def _states(given: Any) -> list[State]:
    if isinstance(given, str | os.PathLike):
        return read_states(given)
    return states_of(given if isinstance(given, Positions | list | tuple) else [given], "the exam")


def _solved(states: list[State], nodes: int) -> list[Endgame]:
    nodes, endgames = whole_number("nodes", nodes, 1, MAX_NODES), []
    for number, state in enumerate(states, 1):
        if (solution := _solution(json.dumps(state.to_dict()), nodes)) is None:
            raise InvalidPositionError(
                f"Position {number} of the exam: {nodes:,} nodes are too few to solve it. "
                "Give one with fewer pieces, or allow more nodes."
            )
        endgames.append(Endgame(state, solution.margins))
    return endgames


@functools.lru_cache(maxsize=2**18)  # More than a file can hold.
def _solution(position: str, nodes: int) -> Solution | None:
    return solve(state_of(json.loads(position)), nodes)
