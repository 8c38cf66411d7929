"""Rating bots against each other, on deals that are replayed with the seats rotated."""

import math
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from sackson_envs.base.checks import brief, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_ARENA_PAIRINGS, MAX_GAMES, MAX_LISTED_GAMES
from sackson_envs.base.memory import check_memory
from sackson_envs.base.types import Array, Progress
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.specs import Player, as_bot
from sackson_envs.bots.trained import TrainedBot
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game, as_game
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Start, start_pool
from sackson_envs.matches.ratings import Results, estimate
from sackson_envs.matches.selfplay import WIN_PARTS, win_parts
from sackson_envs.matches.threads import play_chunks

_SAMPLES = 2000  # Further deals are pooled into this many sums, so memory does not grow with games.
_LEAST_SHARED = 50  # Pairings that play the same starts do not add to each other's samples.


@dataclass(frozen=True)
class Rating:
    """One bot's results. Rates are for a seat held, so equal bots have 1 / players each."""

    name: str
    games: int
    """The games that it took part in."""
    mean_score: float
    win_rate: float
    """Ties are shared, and a truncated game has no winner."""
    win_rate_interval: tuple[float, float]
    seat_win_rates: tuple[float, ...]
    elo: float
    """Above the last of the ratings."""
    elo_interval: tuple[float, float]
    """An end is infinite if the games set no limit there, as when the bot won them all."""


@dataclass(frozen=True)
class ArenaResult:
    """What `sackson_envs.arena` returns."""

    ratings: tuple[Rating, ...]
    """One for each different bot, in the order given. The intervals have 95% confidence."""
    games: int
    deals: int
    """The different ones: a start that was played several times is one deal."""
    truncated_rate: float
    seed: int
    matrix: Array | None = field(default=None, compare=False, repr=False)
    """Bots × bots: how often the row's outscored the column's, ties shared, or NaN if never met."""
    scores: Array | None = field(default=None, compare=False, repr=False)
    """Games × players. Like `seats`, it is `None` for more than ten million games."""
    seats: Array | None = field(default=None, compare=False, repr=False)
    """Games × players: which of the `ratings` held each seat."""


def arena(
    game: Game | str,
    bots: Sequence[Player] | Mapping[str, Player],
    games: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
    *,
    progress: Progress = None,
    source: Callable[..., Iterable[Chunk]] = play_chunks,
    starts: Positions | Sequence[Start] | None = None,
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
        progress: Is called with the number of games that have ended since its last call.
        source: Plays each rotation's games. It is called as `source(game, bots, deals, seed,
            threads, first=first)`, and its chunks may come in any order.
        starts: Positions to begin from in place of deals. Every pairing takes them in order, and
            again from the first when they run out. All games from one position count as one deal
            in the intervals. `source` then also gets the keyword `starts`.

    Returns:
        A rating for each bot, and the games' results.

    Raises:
        InvalidOptionError: For an argument out of range, or a bot that cannot play the game.
        IllegalActionError: If a user's bot answers with an action that is not legal.
    """
    game = as_game(game)
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)
    names, entrants, order = _entrants(game, bots)
    pairings = [_rotations(pairing) for pairing in _pairings(order, game.num_players)]
    deals = -(-games // sum(map(len, pairings)))
    pool = None if starts is None else start_pool(game, starts)
    kinds = None if pool is None else np.unique(pool[:deals].keys(), return_inverse=True)[1]
    tally = _Tally(pairings, len(entrants), deals, kinds)
    for pairing, rotations in enumerate(pairings):
        first, given = pairing * deals, {}
        if pool is not None:
            given["starts"] = pool[(np.arange(len(pool)) - first) % len(pool)]
        for rotation in rotations:
            seated = [entrants[entrant] for entrant in rotation]
            for chunk in source(game, seated, deals, seed, threads, first=first, **given):
                tally.add(pairing, rotation, chunk)
                if progress:
                    progress(len(chunk.scores))
    played = int(tally.games.sum())
    truncated_rate = float(tally.truncated.sum() / played)
    figures = tally.ratings(names), played, tally.different, truncated_rate, seed
    return ArenaResult(*figures, tally.matrix(), *tally.listed)


def _entrants(game: Game, bots: Any) -> tuple[list[str], list[Bot], list[int]]:
    """The names of the different bots, those bots, and which of them each given one is."""
    if isinstance(bots, str) or not isinstance(bots, Sequence | Mapping) or not bots:
        raise InvalidOptionError(
            f"bots must be a list of bots or a dict of them by name, not {brief(bots)}."
        )
    named = isinstance(bots, Mapping)
    names: list[str] = []
    entrants: list[Bot] = []
    numbers: dict[object, int] = {}
    order = []
    for given in bots:
        bot = as_bot(bots[given] if named else given)
        bot.check(game)
        key = given if named else _identity(given, bot)
        if key not in numbers:
            numbers[key] = len(entrants)
            name = str(given) if named else bot.name
            names.append(f"{name}#{len(names) + 1}" if name in names else name)
            entrants.append(bot)
        order.append(numbers[key])
    return names, entrants, order


def _identity(player: Player, bot: Bot) -> object:
    """What is equal for two mentions of one bot."""
    if bot.is_exact and not isinstance(bot, TrainedBot):  # Two networks may share a name.
        return bot.name
    return player if isinstance(player, str) else id(player)


def _pairings(order: list[int], seats: int) -> list[tuple[int, ...]]:
    if len(order) > seats:
        order = list(dict.fromkeys(order))
    if (count := math.comb(len(order), seats)) > MAX_ARENA_PAIRINGS:
        raise InvalidOptionError(
            f"{len(order)} bots make {count:,} different pairings of {seats}, and the limit is "
            f"{MAX_ARENA_PAIRINGS:,}. Rate fewer bots at a time."
        )
    return list(combinations(order + order[-1:] * (seats - len(order)), seats))


def _rotations(pairing: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The different ones only: the same order would play the same games again."""
    return list(dict.fromkeys(pairing[turn:] + pairing[:turn] for turn in range(len(pairing))))


class _Tally:
    """Sums of whole numbers, which do not depend on the size or the order of the chunks.

    `kinds` numbers the starts from 0, if there are any, and gives equal ones the same number.
    """

    def __init__(
        self, pairings: list[list[tuple[int, ...]]], bots: int, deals: int, kinds: Array | None
    ) -> None:
        self.deals, self.kinds = deals, kinds
        each = deals if kinds is None else int(kinds.max()) + 1
        self.different = each * len(pairings) if kinds is None else each
        self.seats = np.array([np.bincount(pairing[0], minlength=bots) for pairing in pairings])
        self.rotations = np.array([len(pairing) for pairing in pairings]) * (deals / each)
        samples = max(_SAMPLES // len(pairings), 0 if kinds is None else _LEAST_SHARED)
        shape = (len(pairings), min(each, samples))
        self.games, self.truncated = np.zeros((2, *shape), np.int64)
        self.wins = np.zeros((*shape, bots), np.int64)
        by_seat = np.zeros((3, bots, len(pairings[0][0])), np.int64)
        self.seat_games, self.seat_wins, self.seat_scores = by_seat
        self.meetings, self.half_points = np.zeros((2, bots, bots), np.int64)
        # Games are listed by pairing, then by rotation, then by deal.
        orders = [
            (pairing, order) for pairing, rotations in enumerate(pairings) for order in rotations
        ]
        self.offsets = {key: (k - key[0]) * deals for k, key in enumerate(orders)}
        self.listed: tuple[Array, ...] = ()
        if len(orders) * deals <= MAX_LISTED_GAMES:
            check_memory(len(orders) * deals, "results", 16 * len(orders[0][1]))
            seats = np.repeat([order for _, order in orders], deals, axis=0)
            self.listed = np.zeros_like(seats), seats

    def add(self, pairing: int, rotation: tuple[int, ...], chunk: Chunk) -> None:
        deals = chunk.first + np.arange(len(chunk.scores))
        if self.kinds is not None:
            deals = self.kinds[deals % self.deals % len(self.kinds)]
        samples = deals % self.games.shape[1]
        wins = win_parts(chunk.scores, chunk.truncated)
        np.add.at(self.games[pairing], samples, 1)
        np.add.at(self.truncated[pairing], samples[chunk.truncated], 1)
        for seat, bot in enumerate(rotation):
            np.add.at(self.wins[pairing, :, bot], samples, wins[:, seat])
            self.seat_games[bot, seat] += len(samples)
            self.seat_wins[bot, seat] += wins[:, seat].sum()
            self.seat_scores[bot, seat] += chunk.scores[:, seat].sum()
            signs = np.sign(chunk.scores[:, seat, None] - chunk.scores)[~chunk.truncated]
            np.add.at(self.half_points[bot], list(rotation), (1 + signs).sum(axis=0))
            np.add.at(self.meetings[bot], list(rotation), len(samples))
        if self.listed:
            self.listed[0][self.offsets[pairing, rotation] + chunk.first :][: len(samples)] = (
                chunk.scores
            )

    def matrix(self) -> Array:
        met = (self.meetings > 0) & ~np.eye(len(self.meetings), dtype=np.bool_)
        return np.where(met, self.half_points / np.maximum(2 * self.meetings, 1), np.nan)

    def ratings(self, names: list[str]) -> tuple[Rating, ...]:
        wins = self.wins / WIN_PARTS
        results = Results(self.seats, self.rotations, self.games, wins, self.truncated)
        rate, elo = estimate(results, shared=self.kinds is not None)
        return tuple(
            Rating(
                name,
                int(self.games[self.seats[:, i] > 0].sum()),
                float(self.seat_scores[i].sum() / self.seat_games[i].sum()),
                float(rate.value[i]),
                (float(rate.low[i]), float(rate.high[i])),
                tuple((self.seat_wins[i] / WIN_PARTS / self.seat_games[i]).tolist()),
                float(elo.value[i]),
                (float(elo.low[i]), float(elo.high[i])),
            )
            for i, name in enumerate(names)
        )
