"""From the results of deals to win rates, margins and Elo, with confidence intervals.

A seat's chance to win is its bot's strength over the sum of the strengths in the game, which with
two seats is Elo's model. The intervals come from a Bayesian bootstrap that reweights whole deals,
as the games of one deal are not independent.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sackson_envs.base.types import Array

CONFIDENCE = 0.95
INTERVAL = f"{CONFIDENCE:.0%} interval"
_ENDS = (1 - CONFIDENCE) / 2, 1 - (1 - CONFIDENCE) / 2
_RESAMPLES, _RESAMPLES_AT_ONCE = 4000, 250
_ELO_PER_LOG = 400 / np.log(10)
# Each bot is credited with this much of a deal that it swept: Jeffreys' prior, for two bots.
_PRIOR_DEALS = 0.5
_LEAST_PRIOR = 1e-12  # For each game. Less would be lost in rounding.
_NEWTON_STEPS, _CONVERGED = 200, 1e-6


class Results(NamedTuple):
    """Sums over samples. A sample is one or more whole deals of one pairing of bots."""

    seats: Array
    """Pairings × bots: how many seats the bot holds."""
    rotations: Array
    """For each pairing, the games of a deal, with all its repeats."""
    games: Array
    """Pairings × samples: the number of games."""
    wins: Array
    """Pairings × samples × bots: the wins, with ties shared."""
    truncated: Array
    """Pairings × samples: the games without a winner."""


class Estimate(NamedTuple):
    """A figure with the ends of its interval, each as an array over the bots."""

    value: Array
    low: Array
    high: Array

    def of(self, bot: int) -> tuple[float, tuple[float, float]]:
        return float(self.value[bot]), (float(self.low[bot]), float(self.high[bot]))


def estimate(results: Results, shared: bool = False) -> tuple[Estimate, Estimate]:
    """Estimate each bot's win rate for a seat held, and its Elo above the last bot's.

    If the deals are `shared`, a sample holds the same ones in every pairing, and gets one weight.
    """
    bots, shape = results.seats.shape[1], results.games.shape
    least_prior = _LEAST_PRIOR * results.games.sum()
    draws = [
        _figures(results, weights, priors + least_prior)
        for weights, priors in _resamples(results, shared, bots)
    ]
    low, high = np.quantile(np.concatenate(draws, axis=1), _ENDS, axis=1)
    rate = results.wins.sum(axis=(0, 1)) / (results.games.sum(axis=1) @ results.seats)
    elo = _figures(results, np.ones((1, *shape)), np.full((1, bots), _PRIOR_DEALS))[1, 0]
    holds_up = _holds_up(results)
    return (
        Estimate(rate, np.minimum(low[0], rate), np.maximum(high[0], rate)),
        Estimate(
            elo,
            np.where(holds_up[:, -1], np.minimum(low[1], elo), -np.inf),
            np.where(holds_up[-1], np.maximum(high[1], elo), np.inf),
        ),
    )


def estimate_margins(results: Results, margins: Array, shared: bool = False) -> Estimate:
    """Estimate each bot's mean margin for a seat held, from sums as pairings × samples × bots.

    Few deals often lack the rare large margins, so the bot's most extreme sample is imagined again
    with either sign.
    """
    held = results.games[:, :, None] * results.seats[:, None, :]
    bots, mean = held.shape[2], margins.sum(axis=(0, 1)) / held.sum(axis=(0, 1))
    samples = (held > 0).any(axis=0).sum(axis=0) if shared else (held > 0).sum(axis=(0, 1))
    extreme, size = np.abs(margins).max(axis=(0, 1)), held.max(axis=(0, 1))
    draws = []
    for weights, priors in _resamples(results, shared, 2 * bots):
        gains, losses = priors[:, :bots], priors[:, bots:]
        total = np.tensordot(weights, margins, 2) + (gains - losses) * extreme
        draws.append(total / (np.tensordot(weights, held, 2) + (gains + losses) * size))
    low, high = np.quantile(np.concatenate(draws), _ENDS, axis=0)
    return Estimate(
        mean,
        np.where(samples > 1, np.minimum(low, mean), -np.inf),
        np.where(samples > 1, np.maximum(high, mean), np.inf),
    )


def estimate_duels(duels: dict[tuple[int, int], Array], bots: int) -> tuple[Array, Array]:
    """How often each bot outscored each other one, and the ends of that rate's interval.

    `duels` has two bots' meetings and the first's half points, for each sample.
    """
    rates, ends = np.full((bots, bots), np.nan), np.full((bots, bots, 2), np.nan)
    rng, most = np.random.default_rng(0), max((d.shape[1] for d in duels.values()), default=0)
    weights = rng.standard_exponential((_RESAMPLES, most), np.float32)
    priors = rng.gamma(_PRIOR_DEALS, size=(2, _RESAMPLES))  # An imagined sweep for either bot.
    for (first, second), sums in duels.items():
        rates[first, second] = rate = sums[1].sum() / (2 * sums[0].sum())
        meetings, half_points = sums.astype(np.float32) @ weights[:, : sums.shape[1]].T
        sweeps = priors * sums[0].max()
        draws = (half_points / 2 + sweeps[int(first > second)]) / (meetings + sweeps.sum(axis=0))
        low, high = np.quantile(draws, _ENDS)
        ends[first, second] = min(low, rate), max(high, rate)
    return rates, ends


def mean_of(rates: Estimate) -> tuple[float, tuple[float, float]]:
    """Average independent rates. The distances to their intervals' ends add up as squares."""
    mean, count = float(rates.value.mean()), len(rates.value)
    below, above = (float(np.linalg.norm(end - rates.value)) / count for end in rates[1:])
    return mean, (mean - below, mean + above)


def _resamples(results: Results, shared: bool, imagined: int) -> Iterator[tuple[Array, Array]]:
    """Draw the bootstrap's weights in batches, for the real samples and for some imagined ones."""
    rng = np.random.default_rng(0)  # The same games always get the same intervals.
    pairings, samples = results.games.shape
    for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
        weights = rng.exponential(size=(_RESAMPLES_AT_ONCE, 1 if shared else pairings, samples))
        yield (
            np.broadcast_to(weights, (_RESAMPLES_AT_ONCE, pairings, samples)),
            rng.gamma(_PRIOR_DEALS, size=(_RESAMPLES_AT_ONCE, imagined)),
        )


def _truncation_points(results: Results) -> Array:
    """Share out the truncated games as ties of all seats, as pairings × samples × bots."""
    shares = results.seats / results.seats.sum(axis=1, keepdims=True)
    return results.truncated[:, :, None] * shares[:, None, :]


def _figures(results: Results, weights: Array, priors: Array) -> Array:
    """Work out win rates and Elo for each row of weights on the samples and the imagined sweeps."""
    present = results.seats > 0
    swept = present * results.rotations[:, None] / present.sum(axis=0)  # Pairings × bots.
    games = (weights * results.games).sum(axis=2) + priors @ swept.T
    wins = np.tensordot(weights, results.wins, 2) + priors * swept.sum(axis=0)
    points = wins + np.tensordot(weights, _truncation_points(results), 2)
    return np.stack([wins / (games @ results.seats), _elo(results.seats, games, points)])


def _elo(seats: Array, games: Array, points: Array) -> Array:
    """Find for each row the ratings under which each bot is expected to get the points it got."""
    rows, bots = points.shape
    pairs = (seats[:, :, None] * seats[:, None, :]).reshape(len(seats), -1).astype(float)
    logs, step = np.zeros((rows, bots)), np.zeros((rows, bots))
    for _ in range(_NEWTON_STEPS):
        strengths = np.exp(logs)
        totals = strengths @ seats.T
        expected = strengths * (games / totals @ seats)
        together = (games / totals**2 @ pairs).reshape(rows, bots, bots)
        slopes = expected[:, :, None] * np.eye(bots)
        slopes -= together * strengths[:, :, None] * strengths[:, None, :]
        surplus = (points - expected)[:, :-1, None]
        step[:, :-1] = np.linalg.solve(slopes[:, :-1, :-1], surplus)[:, :, 0]
        spread = np.ptp(step, axis=1, keepdims=True)
        if spread.max() < _CONVERGED:
            break
        # A full step can overshoot. One of this length always raises the likelihood.
        logs += step * np.log1p(spread) / np.maximum(spread, _CONVERGED)
    return logs * _ELO_PER_LOG


def _holds_up(results: Results) -> Array:
    """Find for each two bots whether the first took points from the second, even through others.

    If not, the games put no limit on how far below the second it is.
    """
    scored = (results.wins + _truncation_points(results)).any(axis=1)
    reach = scored.T @ (results.seats > 0) | np.eye(scored.shape[1], dtype=np.bool_)
    return np.linalg.matrix_power(reach, len(reach))
