"""Rating bots against each other, on deals that are replayed with the seats rotated."""

import math
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_ARENA_BOTS, MAX_ARENA_PAIRINGS
from sackson_envs.base.progress import reporting
from sackson_envs.base.reports import Result, Row, Table, rounded
from sackson_envs.base.types import Array, ProgressOrBar, Report
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.specs import Player, named_bots
from sackson_envs.bots.trained import TrainedBot
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Start, start_pool
from sackson_envs.matches.columns import table_of
from sackson_envs.matches.ratings import estimate, estimate_duels, estimate_margins
from sackson_envs.matches.run import Run, Runner, on_threads
from sackson_envs.matches.selfplay import WIN_PARTS
from sackson_envs.matches.tally import Pairings, Tally


@dataclass(frozen=True)
class Rating:
    """One bot's results. Rates are for a seat held, so equal bots have 1 / players each."""

    name: str
    games: int
    """The number of games that the bot took part in."""
    mean_score: float
    win_rate: float
    """Ties are shared, and a truncated game has no winner."""
    win_rate_interval: tuple[float, float]
    seat_win_rates: tuple[float, ...]
    elo: float
    """The bot's Elo rating, counted from that of the last bot."""
    elo_interval: tuple[float, float]
    """An end is infinite if the games set no limit there, as when the bot won them all."""
    mean_margin: float | None = None
    """The environments' default reward: the lead over the mean of the others. Like its interval,
    it is `None` if each of the bot's games was truncated, or forfeited by another."""
    margin_interval: tuple[float, float] | None = None
    illegal_moves: int = 0
    """The number of games that the bot forfeited."""


@dataclass(frozen=True, repr=False)
class ArenaResult(Result):
    """What `sackson_envs.arena` returns."""

    ratings: tuple[Rating, ...]
    """One for each different bot, in the order given. The intervals have 95% confidence."""
    games: int
    deals: int
    """The number of different deals. A start that was played several times counts once."""
    truncated_rate: float
    seed: int
    matrix: Array | None = field(default=None, compare=False, repr=False)
    """Bots × bots: how often the row's outscored the column's, ties shared, or NaN if never met."""
    scores: Array | None = field(default=None, compare=False, repr=False)
    """Games × players. Like `seats`, it is `None` for more than ten million games."""
    seats: Array | None = field(default=None, compare=False, repr=False)
    """Games × players: which of the `ratings` held each seat."""
    limit_rate: float = 0.0
    """The share of the games that reached the limit of rounds, truncated or scored there."""
    matrix_interval: Array | None = field(default=None, compare=False, repr=False)
    """Bots × bots × 2: the two ends of the 95% interval of each entry of `matrix`."""
    margin_matrix: Array | None = field(default=None, compare=False, repr=False)
    """Bots × bots: the mean lead of the row's over the column's, in the unit of `mean_margin`."""

    def _rows(self) -> list[Row]:
        rows = [asdict(rating) for rating in self.ratings]
        for row in rows:
            row |= {f"seat_{i}_win_rate": x for i, x in enumerate(row.pop("seat_win_rates"))}
        return rows

    def _parts(self) -> list[str | Table]:
        seats = [f"seat {seat}" for seat in range(len(self.ratings[0].seat_win_rates))]
        rows = [asdict(r) | dict(zip(seats, r.seat_win_rates, strict=True)) for r in self.ratings]
        rows[-1]["elo_interval"] = "fixed"
        fields = ["name", "games", "win_rate", "win_rate_interval", "mean_margin"]
        fields += ["margin_interval", "elo", "elo_interval", "mean_score", *seats]
        scored = self.limit_rate - self.truncated_rate
        ends = {"truncated": self.truncated_rate, "scored at the limit": scored}
        parts: list[str | Table] = [
            f"{self.games:,} games on {self.deals:,} deal{'s' * (self.deals != 1)}"
            + "".join(f", {rate:.1%} {end}" for end, rate in ends.items() if rate > 0)
            + f" (seed {self.seed})",
            table_of(rows, fields, ".1%"),
        ]
        parts += [
            f"Games that {rating.name} forfeited by an illegal move: {rating.illegal_moves:,}"
            for rating in self.ratings
            if rating.illegal_moves
        ]
        if self.matrix is not None and len(names := [r.name for r in self.ratings]) > 2:
            rates = [[rounded(rate, ".1%") for rate in row] for row in self.matrix]
            named = [[name, *row] for name, row in zip(names, rates, strict=True)]
            parts += ["", Table(["outscores", *names], named)]
        return parts


def arena(
    game: Game | str,
    bots: Sequence[Player] | Mapping[str, Player],
    games: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
    *,
    progress: ProgressOrBar = None,
    starts: Positions | Sequence[Start] | None = None,
    against: Sequence[Player] | Mapping[str, Player] | None = None,
) -> ArenaResult:
    """Rate bots against each other, with every bot in every seat of the same deals.

    Args:
        game: A game, or the name of one.
        bots: A list of players, or a dict of them by name. With fewer bots than seats, the last one
            fills the rest. With more, every choice of them is a pairing with its own deals. A bot
            that is named twice has one rating.
        games: The least number of games in all.
        seed: Fixes the deals, the dice and the bots.
        threads: The most threads to use, by default all. They do not change the result.
        progress: Is called with the number of games that have ended since its last call. By
            default a bar shows on a terminal or in a notebook, and `False` hides it.
        starts: Positions to begin from in place of deals. Every pairing takes them in order, and
            again from the first when they run out. All games from one position count as one deal
            in the intervals.
        against: More players, whose ratings come after those of the `bots`. Then the only pairings
            are each of the `bots` in one seat against each of these in all the others.

    Returns:
        A rating for each bot, and the games' results.

    Raises:
        InvalidOptionError: For an argument out of range, or a bot that cannot play the game.
        IllegalActionError: For an illegal answer of a user's bot, unless that `forfeits`.
    """
    groups = {"bots": bots} | ({} if against is None else {"against": against})
    return rate_bots(Run.of(game, games, seed, threads), groups, starts, progress, on_threads)


def rate_bots(
    run: Run, groups: dict[str, Any], starts: object, progress: ProgressOrBar, runner: Runner
) -> ArenaResult:
    """Let `runner` play a run as an arena. `groups` are a user's `bots` and any `against`."""
    game, seed = run.game, secrets.randbits(32) if run.seed is None else run.seed
    names, entrants, places = _entrants(game, groups)
    pairings = [rotations_of(pairing) for pairing in _pairings(game.num_players, *places)]
    pool = None if starts is None else start_pool(game, starts)
    deals = -(-len(run.games) // (orders := sum(map(len, pairings))))
    run = replace(run, bots=entrants, games=range(deals), seed=seed, starts=pool)
    with reporting(progress, game.rules.title, deals * orders) as report:
        tally = play_pairings(run, pairings, report, runner)
    played, truncated = int(tally.games.sum()), int(tally.truncated.sum())
    figures = ratings_of(tally, names), played, tally.different, truncated / played, seed
    matrix, interval = estimate_duels(tally.duels(), len(names))
    scores, seats = tally.listed
    later = tally.at_limit / played, interval, tally.margin_matrix()
    return ArenaResult(*figures, matrix, scores, seats, *later)


def play_pairings(
    run: Run, pairings: Pairings, progress: Report, runner: Runner = on_threads
) -> Tally:
    """Play each pairing of the run's bots in each of its orders of seats.

    The first pairing gets the run's deals, and each later one as many of those that follow.
    """
    deals, pool = len(run.games), run.starts
    kinds = None if pool is None else np.unique(pool[:deals].keys(), return_inverse=True)[1]
    tally = Tally(run.game, pairings, len(run.bots), deals, kinds)
    for pairing, rotations in enumerate(pairings):
        first = run.games.start + pairing * deals
        starts = None if pool is None else pool[(np.arange(len(pool)) - first) % len(pool)]
        own = replace(run, games=range(first, first + deals), starts=starts, may_forfeit=True)
        for rotation in rotations:
            for chunk in runner(replace(own, bots=[run.bots[bot] for bot in rotation])):
                tally.add(pairing, rotation, replace(chunk, first=chunk.first - run.games.start))
                progress(len(chunk.scores))
    return tally


def ratings_of(tally: Tally, names: list[str]) -> tuple[Rating, ...]:
    """Rate the bots by their games."""
    results, shared = tally.results(), tally.kinds is not None
    rate, elo = estimate(results, shared)
    margin = estimate_margins(results, tally.margins(), shared)
    margins: list[tuple[float | None, tuple[float, float] | None]] = [
        margin.of(i) if is_known else (None, None) for i, is_known in enumerate(tally.has_margin)
    ]
    return tuple(
        Rating(
            name,
            int(tally.games[tally.seats[:, i] > 0].sum()),
            float(tally.seat_scores[i].sum() / tally.seat_games[i].sum()),
            *rate.of(i),
            tuple((tally.seat_wins[i] / WIN_PARTS / tally.seat_games[i]).tolist()),
            *elo.of(i),
            *margins[i],
            int(tally.forfeits[:, :, i].sum()),
        )
        for i, name in enumerate(names)
    )


def _entrants(game: Game, groups: dict[str, Any]) -> tuple[list[str], list[Bot], list[list[int]]]:
    """List the different bots' names, those bots, and for each group its players' places there."""
    names: list[str] = []
    entrants: list[Bot] = []
    numbers: dict[object, int] = {}
    places: list[list[int]] = []
    for what, group in groups.items():
        places.append([])
        for name, player, bot in named_bots(what, group):
            bot.check(game)
            identity = player if isinstance(player, str) else id(player)
            if bot.is_exact and not isinstance(bot, TrainedBot):  # Two networks may share a name.
                identity = bot.name
            if (key := (name, identity)) not in numbers:
                numbers[key] = len(entrants)
                while name in names:
                    name += f"#{len(names) + 1}"
                names.append(name)
                entrants.append(bot)
            places[-1].append(numbers[key])
    return names, entrants, places


def _pairings(seats: int, order: list[int], against: list[int] | None = None) -> Iterable[Any]:
    """List who takes the seats in each pairing, as places among the different bots."""
    bots = {*order, *(against or ())}
    if len(order) > seats or against:
        order = list(dict.fromkeys(order))
    count = len(order) * len(set(against)) if against else math.comb(len(order), seats)
    if count > MAX_ARENA_PAIRINGS or len(bots) > MAX_ARENA_BOTS:
        raise InvalidOptionError(
            f"{len(bots)} bots make {count:,} different pairings of {seats}, and the limits are "
            f"{MAX_ARENA_BOTS} bots and {MAX_ARENA_PAIRINGS:,} pairings. Rate fewer at a time."
        )
    if not against:
        return combinations(order + order[-1:] * (seats - len(order)), seats)
    # A bot in both groups meets itself only if it is alone. Two seats make one pairing of two bots.
    pairs = [(a, b) for a in order for b in against if a != b or len(bots) == 1]
    pairs = [(min(pair), max(pair)) if seats == 2 else pair for pair in pairs]
    return [(a, *[b] * (seats - 1)) for a, b in dict.fromkeys(pairs)]


def rotations_of(pairing: tuple[int, ...]) -> list[tuple[int, ...]]:
    """List a pairing's different rotations. A repeated order would play the same games again."""
    return list(dict.fromkeys(pairing[turn:] + pairing[:turn] for turn in range(len(pairing))))
