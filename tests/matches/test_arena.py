"""The arena's seating and counting, on real games."""

import json
import math
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from helpers import same

import sackson_envs as se
from sackson_envs.cli.arena import _json
from sackson_envs.cli.main import main
from sackson_envs.matches.arena import rate_bots
from sackson_envs.matches.run import Run, on_threads


def first_legal(planes, masks):
    return masks.argmax(axis=1)


def seatings(game, bots, games):
    """The result, and the names and first deal of every seating that was played."""
    played = []

    def runner(run):
        played.append((" ".join(bot.name for bot in run.bots), run.games.start))
        return on_threads(run)

    return rate_bots(Run.of(game, games, 0, None), {"bots": bots}, None, None, runner), played


def test_seats_rotate_on_the_deals_of_selfplay():
    result = se.arena("thrust", ["greedy", "random"], games=200, seed=3)
    first = se.selfplay("thrust", ["greedy", "random"], 100, seed=3)
    second = se.selfplay("thrust", ["random", "greedy"], 100, seed=3)
    greedy, random = result.ratings
    assert (result.games, result.deals, greedy.games) == (200, 100, 200)
    assert greedy.seat_win_rates == pytest.approx(
        (first.wins[:, 0].mean(), second.wins[:, 1].mean())
    )
    assert greedy.mean_score == pytest.approx(np.mean([first.scores[:, 0], second.scores[:, 1]]))
    assert greedy.win_rate == pytest.approx(1 - random.win_rate)
    assert greedy.elo_interval[0] > 300
    assert (random.elo, random.elo_interval) == (0, (0, 0))


def test_the_last_bot_fills_the_empty_seats():
    game = se.game("hex_thrust", players=3)
    result, played = seatings(game, ["greedy", "random"], games=31)
    assert played == [
        ("greedy random random", 0),
        ("random random greedy", 0),
        ("random greedy random", 0),
    ]
    greedy, random = result.ratings
    assert result.games == 33
    assert greedy.win_rate + 2 * random.win_rate == pytest.approx(1)
    assert result == se.arena(game, ["greedy", "random", "random"], games=31, seed=0)


def test_with_more_bots_than_seats_every_pair_meets():
    result, played = seatings("thrust", ["greedy", first_legal, "random", "greedy"], games=60)
    assert played == [
        *[("greedy first_legal", 0), ("first_legal greedy", 0)],
        *[("greedy random", 10), ("random greedy", 10)],
        *[("first_legal random", 20), ("random first_legal", 20)],
    ]
    assert [rating.games for rating in result.ratings] == [40, 40, 40]
    assert result.deals == 30


def test_a_bot_named_twice_has_one_rating_and_no_game_counts_twice():
    result, played = seatings("thrust", ["random", " Random"], games=50)
    (random,) = result.ratings
    assert played == [("random random", 0)]
    assert (result.deals, random.win_rate, random.elo) == (50, 0.5, 0)


def test_different_bots_with_one_name_stay_apart():
    twins = [lambda planes, masks: masks.argmax(axis=1) for _ in range(2)]
    assert [r.name for r in se.arena("thrust", twins, 2).ratings] == ["<lambda>", "<lambda>#2"]
    named = se.arena("thrust", {"old": "random", "new": "random"}, 20)
    assert [(r.name, r.win_rate) for r in named.ratings] == [("old", 0.5), ("new", 0.5)]


def test_a_truncated_game_has_no_winner_and_is_a_tie_for_elo():
    game = se.game("passage", max_rounds=2, at_limit="truncate")
    result = se.arena(game, ["greedy", "random"], games=40, seed=0)
    greedy = result.ratings[0]
    assert (result.truncated_rate, greedy.win_rate) == (1, 0)
    assert greedy.elo == pytest.approx(0, abs=1e-3)
    assert -math.inf < greedy.elo_interval[0] < 0 < greedy.elo_interval[1] < math.inf


def test_the_seed_fixes_the_result_whatever_the_threads_and_the_order_of_chunks():
    def backwards(run):
        return reversed(list(on_threads(run)))

    counts = []
    result = se.arena("thrust", ["greedy", "random"], 300, threads=1, progress=counts.append)
    arguments = Run.of("thrust", 300, result.seed, 3), {"bots": ["greedy", "random"]}, None, None
    again = rate_bots(*arguments, backwards)
    assert result == again == pickle.loads(pickle.dumps(result))
    assert sum(counts) == 300
    assert result.ratings != se.arena("thrust", ["greedy", "random"], 300).ratings


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bots": "greedy"}, "list of bots"),
        ({"bots": []}, "list of bots"),
        ({"bots": ["greedy", "clever"]}, "clever"),
        ({"bots": [f"mcts:{n}" for n in range(1, 47)]}, "1,035 different pairings"),
        ({"games": 0}, "games must be"),
        ({"seed": -1}, "seed must be"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_bad_input_is_refused_before_any_game(arguments, message):
    counts = []
    with pytest.raises(se.InvalidOptionError, match=message):
        se.arena("thrust", **{"bots": ["greedy", "random"]} | arguments, progress=counts.append)
    assert not counts


def test_the_command_prints_the_function_s_figures(capsys):
    command = ["arena", "THRUST", "greedy,random", "--games", "400", "--seed", "1"]
    greedy = se.arena("thrust", ["greedy", "random"], 400, 1).ratings[0]
    assert main([*command, "--json"]) == 0
    reported = json.loads(capsys.readouterr().out)["ratings"][0]
    assert reported["elo_interval"] == list(greedy.elo_interval)
    assert reported["seat_win_rates"] == list(greedy.seat_win_rates)
    assert main(command) == 0
    row = capsys.readouterr().out.splitlines()[3].split()
    assert {"greedy", f"{greedy.win_rate:.1%}", f"{greedy.elo:.0f}"} <= set(row)


def test_an_open_end_is_null_in_json(capsys):
    assert main(["arena", "thrust", "greedy", "random", "--games=2", "--seed=0", "--json"]) == 0
    greedy = json.loads(capsys.readouterr().out)["ratings"][0]
    assert (greedy["win_rate"], greedy["elo_interval"][1]) == (1, None)


def test_the_matrix_and_every_games_scores_and_seats_agree_with_the_ratings():
    result = se.arena("thrust", ["greedy", first_legal, "random"], games=300, seed=1)
    scores, seats = result.scores, result.seats
    assert scores.shape == seats.shape == (result.games, 2)
    assert same(scores[50:100], se.selfplay("thrust", [first_legal, "greedy"], 50, seed=1).scores)
    wins = (1 + np.sign(scores - scores[:, ::-1])) / 2
    for row, rating in enumerate(result.ratings):
        assert scores[seats == row].mean() == pytest.approx(rating.mean_score)
        assert np.nanmean(result.matrix[row]) == pytest.approx(rating.win_rate)
        for column in {0, 1, 2} - {row}:
            met = (seats == row) & (seats[:, ::-1] == column)
            assert result.matrix[row, column] == pytest.approx(wins[met].mean())
    assert np.isnan(result.matrix.diagonal()).all()


def test_with_more_seats_the_matrix_compares_scores_seat_by_seat():
    result = se.arena(se.game("hex_thrust", players=3), ["greedy", "random"], games=30, seed=0)
    own, others = result.scores[result.seats == 0], result.scores[result.seats == 1].reshape(-1, 2)
    assert result.matrix[0, 1] == pytest.approx((1 + np.sign(own[:, None] - others)).mean() / 2)


def test_a_huge_arena_keeps_no_list_of_its_games(monkeypatch):
    monkeypatch.setattr("sackson_envs.matches.tally.MAX_LISTED_GAMES", 9)
    result = se.arena("thrust", ["greedy", "random"], games=10, seed=0)
    assert result.scores is None and result.seats is None and result.matrix[0, 1] > 0.5


def test_every_table_takes_the_starts_in_order_in_every_rotation():
    starts = se.game("thrust").deal(3, seed=8)
    bots = {
        "a": first_legal,
        "b": lambda *views: first_legal(*views),
        "c": lambda *views: first_legal(*views),
    }
    ends = starts
    while not ends.over.all():
        ends = ends.step(ends.action_mask().argmax(axis=1))
    for given in (starts, list(starts), [state.to_dict() for state in starts]):
        result = se.arena("thrust", bots, games=24, starts=given)
        assert same(result.scores, np.tile(ends.scores()[[0, 1, 2, 0]], (6, 1)))
    for bad in ([], ends, se.game("passage").deal(1)):
        with pytest.raises(se.InvalidPositionError):
            se.arena("thrust", bots, starts=bad)


@pytest.mark.parametrize(
    "bots", [["alphabeta:9", first_legal], ["alphabeta:9", first_legal, "alphabeta:30"]]
)
def test_a_repeated_start_is_no_new_evidence(bots):
    starts, games = se.game("thrust").deal(10, seed=0), 10 * len(bots) * (len(bots) - 1)
    once = se.arena("thrust", bots, games, starts=starts)
    for given in (starts, list(starts) * 2):
        often = se.arena("thrust", bots, 4 * games, starts=given)
        assert (often.games, often.deals, once.deals) == (4 * games, 10, 10)
        for a, b in zip(once.ratings, often.ratings, strict=True):
            assert a.win_rate_interval == pytest.approx(b.win_rate_interval)
            assert a.elo_interval == pytest.approx(b.elo_interval, abs=0.01)


def test_the_json_of_many_games_takes_little_more_memory_than_their_arrays(tmp_path):
    result = se.arena("thrust", ["greedy", "random"], 2, seed=0)
    rows = np.arange(200_000).reshape(-1, 2)
    with open(tmp_path / "report.json", "w") as file:
        tracemalloc.start()
        file.writelines(_json(se.game("thrust"), replace(result, scores=rows, seats=None)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    report = json.loads((tmp_path / "report.json").read_text())
    assert peak < rows.nbytes and report["scores"] == rows.tolist() and report["seats"] is None


def test_against_plays_only_the_new_pairings():
    result = se.arena("thrust", {"new": "greedy"}, 400, seed=0, against=["random", "greedy:0.5"])
    assert [rating.name for rating in result.ratings] == ["new", "random", "greedy:0.5"]
    met = np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]], bool)
    for matrix in (result.matrix, result.margin_matrix, *result.matrix_interval.T):
        assert np.array_equal(~np.isnan(matrix), met)
    assert result.games == 400 and (result.seats == 0).any(axis=1).all()
    both = se.arena("thrust", ["greedy", "random"], 8, seed=0, against=["random", "greedy"])
    assert both == se.arena("thrust", ["greedy", "random"], 8, seed=0)
    many = se.arena("hex_thrust", ["greedy"], 12, seed=0, against=["random", "greedy:0.5"])
    assert {tuple(sorted(row)) for row in many.seats.tolist()} == {(0, *[k] * 5) for k in (1, 2)}


@pytest.mark.parametrize("name", ["thrust", "hex_thrust"])
def test_the_matrices_of_two_bots_agree_with_their_ratings(name):
    result = se.arena(name, ["greedy:0.2", "random"], 600, seed=0)
    own, (low, high) = result.ratings[0], result.matrix_interval[0, 1]
    assert result.margin_matrix[0, 1] == pytest.approx(own.mean_margin)
    assert result.margin_matrix[1, 0] == pytest.approx(-own.mean_margin)
    assert low < result.matrix[0, 1] < high
    assert result.matrix_interval[1, 0] == pytest.approx([1 - high, 1 - low], abs=1e-5)
    if name == "thrust":
        assert (low, high) == pytest.approx(own.win_rate_interval, abs=0.004)


def test_the_intervals_of_the_matrix_cover_the_true_rate():
    truth = se.arena("thrust", ["greedy:0.2", "random"], 40_000, seed=1).matrix[0, 1]
    rows, columns = dict.fromkeys("abcdefgh", "greedy:0.2"), dict.fromkeys("ijklmnop", "random")
    ends = se.arena("thrust", rows, 64 * 60, seed=0, against=columns).matrix_interval[:8, 8:]
    assert np.mean((ends[..., 0] < truth) & (ends[..., 1] > truth)) > 0.87
    assert 0.18 < np.ptp(ends, axis=2).mean() < 0.26  # Four standard errors of 60 games.
