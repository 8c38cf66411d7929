"""Adding up the games of an arena."""

from collections import defaultdict
from itertools import permutations
from typing import TypeAlias

import numpy as np

from sackson_envs.base.limits import MAX_LISTED_GAMES
from sackson_envs.base.resources import check_memory
from sackson_envs.base.types import Array
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game
from sackson_envs.engine.rewards import NOBODY
from sackson_envs.matches.ratings import Results
from sackson_envs.matches.selfplay import WIN_PARTS, win_parts

Pairings: TypeAlias = list[list[tuple[int, ...]]]
"""For each pairing, the orders in which its bots take the seats."""

_SAMPLES = 2000  # Further deals are pooled into this many sums, so memory does not grow with games.
_LEAST_SHARED = 50  # Pairings that play the same starts do not add to each other's samples.


class Tally:
    """An arena's results as sums of whole numbers, which no size or order of chunks can change.

    `kinds` numbers the starts from 0, if there are any, and gives equal ones the same number.
    """

    def __init__(
        self, game: Game, pairings: Pairings, bots: int, deals: int, kinds: Array | None
    ) -> None:
        self.rules, self.deals, self.kinds, self.at_limit = game.rules, deals, kinds, 0
        each = deals if kinds is None else int(kinds.max()) + 1
        self.different = each * len(pairings) if kinds is None else each
        self.seats = np.array([np.bincount(pairing[0], minlength=bots) for pairing in pairings])
        self.rotations = np.array([len(pairing) for pairing in pairings]) * (deals / each)
        samples = max(_SAMPLES // len(pairings), 0 if kinds is None else _LEAST_SHARED)
        shape = (len(pairings), min(each, samples))
        self.games, self.truncated = np.zeros((2, *shape), np.int64)
        self.has_margin = np.zeros(bots, np.bool_)  # Whether it was ever scored, or forfeited.
        self.wins, self.leads, self.forfeits = np.zeros((3, *shape, bots), np.int64)
        by_seat = np.zeros((3, bots, len(pairings[0][0])), np.int64)
        self.seat_games, self.seat_wins, self.seat_scores = by_seat
        # By two bots and their pairing: their meetings and the first's half points in each sample.
        self.meetings: dict[tuple[int, int], dict[int, Array]] = defaultdict(
            lambda: defaultdict(lambda: np.zeros((2, shape[1]), np.int64))
        )
        # For any two bots: the first's lead in points, its forfeits, and their meetings.
        self.pair_leads = np.zeros((3, bots, bots), np.int64)
        # Games are listed by pairing, then by rotation, then by deal.
        orders = [(k, order) for k, rotations in enumerate(pairings) for order in rotations]
        self.offsets = {key: (k - key[0]) * deals for k, key in enumerate(orders)}
        self.listed: tuple[Array, Array] | tuple[None, None] = None, None
        if len(orders) * deals <= MAX_LISTED_GAMES:
            check_memory(len(orders) * deals, "results", 16 * len(orders[0][1]))
            seats = np.repeat([order for _, order in orders], deals, axis=0)
            self.listed = np.zeros_like(seats), seats

    def add(self, pairing: int, rotation: tuple[int, ...], chunk: Chunk) -> None:
        deals = chunk.first + np.arange(len(chunk.scores))
        if self.kinds is not None:
            deals = self.kinds[deals % self.deals % len(self.kinds)]
        samples = deals % self.games.shape[1]
        offenders = np.full(len(samples), NOBODY) if chunk.offenders is None else chunk.offenders
        forfeits = offenders[:, None] == np.arange(len(rotation))
        # An offender comes last, and the others rank as they stand.
        ranks = np.where(forfeits, chunk.scores.min(initial=0) - 1, chunk.scores)
        wins = win_parts(ranks, chunk.truncated)
        leads = len(rotation) * chunk.scores - chunk.scores.sum(axis=1, keepdims=True)
        leads[unscored := chunk.truncated | (offenders != NOBODY)] = 0
        self.has_margin[np.array(rotation)[forfeits.any(axis=0) | ~unscored.all()]] = True
        self.at_limit += int((chunk.truncated if chunk.at_limit is None else chunk.at_limit).sum())
        np.add.at(self.games[pairing], samples, 1)
        np.add.at(self.truncated[pairing], samples[chunk.truncated], 1)
        for seat, bot in enumerate(rotation):
            np.add.at(self.wins[pairing, :, bot], samples, wins[:, seat])
            np.add.at(self.leads[pairing, :, bot], samples, leads[:, seat])
            np.add.at(self.forfeits[pairing, :, bot], samples[forfeits[:, seat]], 1)
            self.seat_games[bot, seat] += len(samples)
            self.seat_wins[bot, seat] += wins[:, seat].sum()
            self.seat_scores[bot, seat] += chunk.scores[:, seat].sum()
        totals, count = ~unscored @ chunk.scores, len(samples)
        for (seat, bot), (other, rival) in permutations(enumerate(rotation), 2):
            if bot != rival:
                points = (1 + np.sign(ranks[:, seat] - ranks[:, other])) * ~chunk.truncated
                meetings, half_points = self.meetings[bot, rival][pairing]
                np.add.at(meetings, samples, 1)
                np.add.at(half_points, samples, points)
                lead = totals[seat] - totals[other]
                self.pair_leads[:, bot, rival] += lead, forfeits[:, seat].sum(), count
        if self.listed[0] is not None:
            self.listed[0][self.offsets[pairing, rotation] + chunk.first :][:count] = chunk.scores

    def win_rates(self) -> Array:
        """Each bot's share of the wins for a seat held."""
        return self.seat_wins.sum(axis=1) / WIN_PARTS / self.seat_games.sum(axis=1)

    def duels(self) -> dict[tuple[int, int], Array]:
        """For any two bots that met, the meetings and the first's half points in each sample."""
        join = np.hstack if self.kinds is None else sum  # Pairings share their starts.
        return {pair: np.asarray(join([*parts.values()])) for pair, parts in self.meetings.items()}

    def margin_matrix(self) -> Array:
        """The mean lead of each bot over each other one, paid as the environments would."""
        leads, forfeits, meetings = self.pair_leads
        total = leads / self.rules.board["margin_unit"][0] + forfeits * self.rules.lowest_margin
        met = (meetings > 0) & self.has_margin[:, None]
        return np.where(met, total / np.maximum(meetings, 1), np.nan)

    def results(self) -> Results:
        wins = self.wins / WIN_PARTS
        return Results(self.seats, self.rotations, self.games, wins, self.truncated)

    def margins(self) -> Array:
        """Sum up what the environments would have paid, as pairings × samples × bots."""
        unit = (self.rules.players - 1) * float(self.rules.board["margin_unit"][0])
        return self.leads / unit + self.forfeits * self.rules.lowest_margin
