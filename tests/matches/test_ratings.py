"""Elo and the intervals, on drawn results whose true values are known."""

import math

import numpy as np
import pytest

from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.matches.ratings import Results, estimate

DUEL = [[1, 1]]
THREE_DUELS = [[1, 1, 0], [1, 0, 1], [0, 1, 1]]


def results(seats, wins):
    """`wins` is tables × deals × bots."""
    wins = np.array(wins, float)
    games = wins.sum(axis=2)
    return Results(np.array(seats), games[:, 0], games, wins, np.zeros_like(games))


def drawn(rng, seats, elo, deals, deal_decides=False):
    """If the deal decides, one bot wins all of its rotations."""
    chances = np.array(seats) * 10 ** (np.array(elo) / 400)
    rotations = sum(seats[0])
    draws = 1 if deal_decides else rotations
    wins = [rng.multinomial(draws, table / table.sum(), deals) for table in chances]
    return results(seats, np.array(wins) * rotations / draws)


def test_three_wins_in_four_are_191_elo():
    rate, elo = estimate(results(DUEL, [[[2, 0], [1, 1]] * 500]))
    assert rate.value.tolist() == [0.75, 0.25]
    assert elo.value == pytest.approx([400 * math.log10(3), 0], abs=1)


def test_the_games_of_a_deal_count_as_one_when_they_go_alike():
    rate, _ = estimate(results(DUEL, [[[2, 0], [0, 2]] * 200]))
    assert rate.high[0] - 0.5 == pytest.approx(1.96 * math.sqrt(0.25 / 400), rel=0.1)


def test_deals_that_are_always_split_give_a_narrow_interval_but_not_an_empty_one():
    rate, _ = estimate(results(DUEL, [[[1, 1]] * 400]))
    assert 0.49 < rate.low[0] < 0.5 < rate.high[0] < 0.51


def test_a_sweep_bounds_a_rating_on_one_side_only():
    rate, elo = estimate(results(DUEL, [[[2, 0]] * 100]))
    assert (rate.low[0], rate.high[0]) == (pytest.approx(0.975, abs=0.005), 1)
    assert 500 < elo.low[0] < elo.value[0] < elo.high[0] == math.inf
    rate, elo = estimate(results(DUEL, [[[0, 2]] * 100]))
    assert (rate.low[0], elo.low[0]) == (0, -math.inf)
    assert elo.value[0] < elo.high[0] < -500


def test_the_longest_sweep_that_the_arena_allows_has_a_rating():
    games = np.full((1, 100), MAX_GAMES // 100)
    wins = games[:, :, None] * [1.0, 0.0]
    _, elo = estimate(Results(np.array(DUEL), np.array([2]), games, wins, 0 * games))
    assert 4000 < elo.low[0] <= elo.value[0] < 5000


def test_a_loss_to_a_third_bot_closes_the_interval():
    wins = [[[2, 0, 0], [1, 1, 0]], [[2, 0, 0], [2, 0, 0]], [[0, 2, 0], [0, 1, 1]]]
    _, elo = estimate(results(THREE_DUELS, wins))
    assert math.inf > elo.high[0] > elo.value[0] > elo.value[1] > 0


def test_a_long_ladder_of_sweeps_keeps_its_order():
    pairs = [(i, j) for i in range(8) for j in range(i + 1, 8)]
    seats = [np.bincount(pair, minlength=8) for pair in pairs]
    _, elo = estimate(results(seats, [[2 * np.eye(8)[i]] * 50 for i, _ in pairs]))
    assert (np.diff(elo.value) < -200).all()
    assert np.isfinite(elo.low).all()


@pytest.mark.parametrize(
    ("seats", "true_elo", "deal_decides"),
    [
        (DUEL, [100, 0], True),
        (DUEL, [400, 0], False),
        ([[1, 5]], [200, 0], False),
        (THREE_DUELS, [300, 100, 0], False),
    ],
)
def test_the_intervals_hold_the_truth_about_as_often_as_they_say(seats, true_elo, deal_decides):
    rng, trials = np.random.default_rng(0), 80
    misses = np.zeros(2)
    for _ in range(trials):
        _, elo = estimate(drawn(rng, seats, true_elo, 40, deal_decides))
        misses += elo.low[0] > true_elo[0], elo.high[0] < true_elo[0]
    assert 0 < misses.sum() <= 0.11 * trials
