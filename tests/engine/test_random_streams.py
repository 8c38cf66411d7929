"""Deals and dice are fair and independent, and random play looks as other simulations found."""

from collections import Counter

import numpy as np
import pytest
from helpers import every_game, play_chunks

import sackson_envs as se


def assert_fair(counts, expected):
    """A chi-squared test: the statistic lies within five standard deviations of its mean."""
    counts = np.asarray(counts)
    freedom = counts.size - counts[..., 0].size
    statistic = ((counts - expected) ** 2 / expected).sum()
    assert abs(statistic - freedom) < 5 * (2 * freedom) ** 0.5


def planes(game, names, n=20_000, seed=0):
    observed = game.batch(n, seed, dtype=np.uint8).reset().observation
    return observed[..., [game.plane_names.index(name) for name in names]] > 0


@pytest.mark.parametrize("name", ["thrust", "hex_thrust"])
def test_every_colour_is_as_likely_on_every_cell(name):
    counts = planes(se.game(name), ["red", "green", "blue"], n=9000).sum(axis=0)
    assert_fair(counts[counts.sum(axis=-1) > 0], 3000)


def test_the_two_pieces_left_out_are_a_fair_draw():
    own = planes(se.game("thrust"), ["red", "green", "blue"])[:, :4].sum(axis=(1, 2))
    left_out = Counter(map(tuple, (6 - own).tolist()))
    pairs = [15 if 2 in colours else 36 for colours in left_out]
    assert len(pairs) == 6
    assert_fair(list(left_out.values()), np.array(pairs) / 153 * 20_000)


@pytest.mark.parametrize("board", ["square", "triangle"])
def test_every_disc_is_as_likely_in_every_place(board):
    game = se.game("passage", board=board)
    counts = planes(game, [name for name in game.plane_names if "disc_" in name]).sum(axis=0)
    assert_fair(counts[:7, :7].reshape(-1, 7), np.array([8] * 6 + [1]) / 49 * 20_000)


def test_all_throws_are_as_likely_whatever_came_before():
    chunks = play_chunks(se.game("passage"), "random", 1000, seed=0, log=True)
    throws = np.concatenate([chunk.log[2] for chunk in chunks]).astype(int)
    throws = throws[throws >= 0]
    assert_fair(np.bincount(throws, minlength=216), len(throws) / 216)
    pairs = np.bincount(throws[:-1] % 6 * 216 + throws[1:])
    assert_fair(pairs, pairs.mean())


def test_the_throw_of_the_deal_is_fair():
    game = se.game("passage")
    throws = Counter(game.new(seed).to_dict()["dice"] for seed in range(3000))
    assert len(throws) == 216
    assert_fair(list(throws.values()), 3000 / 216)


@every_game
def test_games_of_a_batch_and_of_neighbouring_seeds_are_all_different(name):
    batches = [se.game(name).batch(300, seed, dtype=np.uint8).reset() for seed in range(4)]
    assert len({row.tobytes() for step in batches for row in step.observation}) == 1200


def test_neighbouring_games_and_seeds_throw_independent_dice():
    game = se.game("passage")
    start = game.new(0).to_dict()
    showing = []
    for seed in (0, 1):
        batch = game.batch(5000, seed)
        batch.reset(positions=start)
        for _ in range(2):
            step = batch.step(batch.random_actions())
        showing.append(step.observation[:, 0, 0, 0].astype(int))  # Does yellow show?
    p = 1 - (5 / 6) ** 3
    for a, b in ((showing[0], showing[1]), (showing[0][1:], showing[0][:-1])):
        assert abs(np.corrcoef(a, b)[0, 1]) < 0.06
        assert a.mean() == pytest.approx(p, abs=0.03)


def mean_turns(game, games):
    turns = 0
    for chunk in play_chunks(game, "random", games, seed=0, log=True):
        for i in range(len(chunk.scores)):
            end = chunk.final_state(game, i)
            state = end.start()
            for move, _ in end.moves:
                player = state.player
                state.apply(move)
                turns += state.player != player
    return turns / games


@pytest.mark.parametrize(
    ("name", "options", "turns"),
    [
        ("thrust", {}, 60),
        *(("hex_thrust", {"players": n}, t) for n, t in enumerate([54, 144, 135, 163, 180], 2)),
    ],
)
def test_random_thrust_games_last_as_long_as_expected(name, options, turns):
    assert mean_turns(se.game(name, **options), 300) == pytest.approx(turns, rel=0.08)


def test_random_thrust_scores_and_wins():
    two = se.selfplay("thrust", "random", 40_000, seed=0)
    assert (two.lengths.mean(), two.scores.mean()) == pytest.approx((75, 100), rel=0.03)
    assert two.wins.mean(axis=0) == pytest.approx([0.51, 0.49], abs=0.01)
    six = se.selfplay("hex_thrust", "random", 10_000, seed=0)
    assert (six.lengths.mean(), six.scores.mean()) == pytest.approx((217, 61), rel=0.04)
    assert six.wins.mean(axis=0) == pytest.approx([1 / 6] * 6, abs=0.02)
    five = se.selfplay(se.game("hex_thrust", players=5), "random", 10_000, seed=0)
    assert five.wins[:, 2].mean() == pytest.approx(0.4, abs=0.04)


@pytest.mark.parametrize(
    ("board", "rates"), [("square", [0.99, 0.79, 0]), ("triangle", [0.87, 0.34, 0])]
)
def test_random_passage_is_truncated_as_often_as_expected(board, rates):
    rulings = {"masters": "blocking", "at_limit": "truncate"}  # The rates were found under these.
    games = [se.game("passage", players=players, board=board, **rulings) for players in (2, 3, 4)]
    found = [se.selfplay(game, "random", 4000, seed=0).truncated.mean() for game in games]
    assert found == pytest.approx(rates, abs=0.05)
