"""`evaluate`: a player's report on the benchmark's suite."""

import json
import time
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from sackson_envs.base.checks import flag, whole_number
from sackson_envs.base.progress import reporting
from sackson_envs.base.reports import Result, Row, Table, rounded
from sackson_envs.base.resources import thread_count
from sackson_envs.base.types import Array, ProgressOrBar, Report
from sackson_envs.base.version import __version__
from sackson_envs.bots.bot import Bot, Query
from sackson_envs.bots.pool import Pool
from sackson_envs.bots.specs import Player, as_bot, lineup
from sackson_envs.core.game import Game, as_game, game_from
from sackson_envs.matches.arena import play_pairings, ratings_of
from sackson_envs.matches.columns import table_of
from sackson_envs.matches.exam import ExamResult, exam
from sackson_envs.matches.ratings import INTERVAL, Estimate, mean_of
from sackson_envs.matches.run import Run
from sackson_envs.matches.suite import SEED, SUITE, ladder_of, opponent_of, reserved_deals, seatings

_DECIMALS = 10  # Beyond these, sums of floats differ between machines.


@dataclass(frozen=True, repr=False)
class Match(Result):
    """A player's results against copies of one opponent. The intervals have 95% confidence."""

    opponent: str
    games: int
    win_rate: float
    """Ties are shared, so an equal player has 1 / players."""
    win_rate_interval: tuple[float, float]
    mean_margin: float | None
    """The environments' default reward: the lead over the mean of the others. Like its interval,
    it is `None` if every game was truncated, or forfeited by the opponent."""
    margin_interval: tuple[float, float] | None
    limit_rate: float
    """The share of the games that reached the limit of rounds."""
    illegal_moves: int
    """The number of the player's illegal moves, each of which forfeited its game."""

    def _rows(self) -> list[Row]:
        return [asdict(self)]

    def _parts(self) -> list[str | Table]:
        return [table_of(self._rows(), _FIELDS)]


_FIELDS = [each.name for each in fields(Match)]


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """What `sackson_envs.evaluate` returns."""

    name: str
    """The agent's name."""
    game: str
    options: dict[str, Any]
    suite: int
    """The suite's version. Only scores of one version compare."""
    release: str
    quick: bool
    standard: bool
    """Whether this is the whole suite, in a game with its default options or two-player `skill`."""
    score: float
    """The mean of the rungs' win rates, from 0 to 1."""
    score_interval: tuple[float, float]
    matches: dict[str, Match]
    """The matches by their opponents' names, from the weakest to the strongest."""
    exam: ExamResult | None
    """The result of the exam, which only THRUST with its default options has."""
    illegal_moves: int
    """The number of the agent's illegal moves in the matches and the exam."""
    seconds_per_move: float = field(compare=False)
    """The agent's mean time for an action, without its first call, which may compile."""

    def _rows(self) -> list[Row]:
        whose = "name game options suite release quick standard score score_interval"
        shared = {name: getattr(self, name) for name in whose.split()}
        shared["options"] = json.dumps(self.options)
        return [shared | asdict(match) for match in self.matches.values()]

    def _parts(self) -> list[str | Table]:
        game = ladder_of(game_from(self.game, self.options), self.suite)[1]
        options = [f"{k}={v}" for k, v in self.options.items() if game.options.get(k) != v]
        title = game.rules.title + ", skill" * (game.options.get("variant") == "skill")
        changes = ", ".join(["quick"] * self.quick + options)
        parts: list[str | Table] = [
            f"{self.name} at {title}: suite {self.suite}, release {self.release}"
            + f". Not the standard: {changes}" * (not self.standard),
            f"Score {self.score:.3f} ({INTERVAL} {rounded(self.score_interval, '.3f')})",
            "",
            table_of(self._rows(), _FIELDS),
            "",
        ]
        if result := self.exam:
            parts.append(
                f"Exam: {result.points_lost:.2f} points lost a move "
                f"({rounded(result.points_lost_interval, '.2f')}), "
                f"{result.best_rate:.1%} best moves"
            )
        seconds = self.seconds_per_move
        unit, size = ("µs", 1e-6) if seconds < 1e-3 else ("ms", 1e-3) if seconds < 1 else ("s", 1)
        parts.append(f"Illegal moves: {self.illegal_moves:,}. A move: {seconds / size:.3g} {unit}")
        return parts


def evaluate(
    agent: Player,
    game: Game | str,
    *,
    suite: int = SUITE,
    quick: bool = False,
    threads: int | None = None,
    progress: ProgressOrBar = None,
) -> Evaluation:
    """Rate a player on the benchmark's suite, which fixes the opponents, the deals and the dice.

    An illegal move forfeits its game, or its position of the exam, and is counted.

    Args:
        agent: Any player that `arena` takes.
        game: A game, or the name of one. The standard games are those with their default options,
            and from suite 2 on two-player PASSAGE with `variant="skill"`.
        suite: The suite's version, by default the newest.
        quick: Whether to play fewer games, which is not the standard either.
        threads: The most threads to use, by default all. They do not change the result.
        progress: Is called with the number of games that have ended since its last call. By
            default a bar shows on a terminal or in a notebook, and `False` hides it.

    Returns:
        The score, and the results against each rung of the game's ladder.

    Raises:
        InvalidOptionError: For an unknown suite, a game without one, or an agent that cannot play
            the game.
        IllegalActionError: If a function does not answer with an integer for each game.
    """
    game, quick, threads = as_game(game), flag("quick", quick), thread_count(threads)
    ladder, standard = ladder_of(game, suite := whole_number("suite", suite, 1, SUITE))
    bot = as_bot(agent)
    (candidate := bot.wrapped(_Candidate) if isinstance(bot, Pool) else _Candidate(bot)).check(game)
    timed: list[Any] = candidate.seated_bots().bots
    counts = {rung: rung.quick_games if quick else rung.games for rung in ladder}
    counts = {rung: games + -games % game.num_players for rung, games in counts.items()}
    with reporting(progress, game.rules.title, sum(counts.values())) as report:
        matches = {}
        for block, (rung, games) in enumerate(counts.items()):
            players = candidate, opponent_of(rung, suite)
            matches[rung.opponent] = play_match(game, *players, games, block, threads, report)
    is_default, examined = game == standard, None
    if is_default and game.name == "thrust":
        bar = False if callable(progress) else progress  # A user's function counts games.
        examined = exam(candidate, seed=SEED, threads=threads, progress=bar)
        examined = replace(examined, points_lost_interval=_portable(examined.points_lost_interval))
    rates = np.array([(match.win_rate, *match.win_rate_interval) for match in matches.values()])
    score, interval = mean_of(Estimate(*rates.T))
    return Evaluation(
        name=candidate.name,
        game=game.name,
        options=game.options,
        suite=suite,
        release=__version__,
        quick=quick,
        standard=is_default and not quick,
        score=_portable(score),
        score_interval=_portable(interval),
        matches=matches,
        exam=examined,
        illegal_moves=sum(each.illegal_moves for each in (*matches.values(), examined) if each),
        seconds_per_move=sum(each.seconds for each in timed)
        / max(sum(each.moves for each in timed), 1),
    )


def play_match(
    game: Game, bot: Bot, opponent: Bot, games: int, block: int, threads: Any, progress: Report
) -> Match:
    """Play at least that many games against copies of the opponent, on a reserved block's deals."""
    deals = reserved_deals(block, -(-games // game.num_players))
    run = Run(game, lineup(game, [bot, opponent], 2, "bots"), deals, SEED, threads)
    tally = play_pairings(run, seatings(game.num_players), progress)
    own = ratings_of(tally, ["agent", "opponent"])[0]
    wins = _portable(own.win_rate), _portable(own.win_rate_interval)
    margins = _portable(own.mean_margin), _portable(own.margin_interval)
    limit_rate = tally.at_limit / own.games
    return Match(opponent.name, own.games, *wins, *margins, limit_rate, own.illegal_moves)


def _portable(figure: Any) -> Any:
    """Round a number or an interval to the digits that are the same on every machine."""
    if isinstance(figure, tuple):
        return tuple(map(_portable, figure))
    return None if figure is None else round(figure, _DECIMALS)


class _Candidate(Bot):
    """An agent that is timed, and that forfeits by an illegal move."""

    forfeits = True

    def __init__(self, agent: Bot) -> None:
        super().__init__(agent.name, 0)
        self.agent, self.is_exact = agent, agent.is_exact
        self.calls, self.moves, self.seconds = 0, 0, 0.0

    def check(self, game: Game) -> None:
        self.agent.check(game)

    def act_in_positions(self, query: Query) -> Array:
        began = time.perf_counter()
        try:
            return self.agent.act_in_positions(query)
        finally:
            if self.calls:
                self.moves += len(query.games)
                self.seconds += time.perf_counter() - began
            self.calls += 1
