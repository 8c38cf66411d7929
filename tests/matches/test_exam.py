"""The exam, and the solved endgames that come with the package."""

import json
import runpy

import numpy as np
import pytest
from helpers import DATA, ROOT, first_legal, vectors

import sackson_envs as se
from sackson_envs.matches.exam import interval, shipped_endgames

LINES = sorted(vectors("endgames"), key=lambda line: line["nodes"])[:50]


class Oracle:
    def __init__(self, choose):
        self.choose, self.margins = choose, {e.state.key(): e.margins for e in shipped_endgames()}

    def act(self, state):
        margins = self.margins[state.key()]
        return self.choose(margins, key=margins.get)


def test_a_thousand_different_endgames_in_which_the_choice_matters():
    endgames = shipped_endgames()
    assert len({endgame.state.key() for endgame in endgames}) == len(endgames) >= 1000
    assert all(len(set(endgame.margins.values())) > 1 for endgame in endgames)
    for state, margins in endgames[:600:20]:
        assert se.solve(state).margins == margins


def test_perfect_play_loses_nothing_and_the_worst_loses_every_spread():
    best, worst = se.exam(Oracle(max)), se.exam(Oracle(min))
    assert (best.points_lost, best.best_rate, worst.best_rate) == (0, 1, 0)
    assert 0 == best.points_lost_interval[0] < best.points_lost_interval[1] < 0.1
    spreads = [np.ptp(list(endgame.margins.values())) for endgame in shipped_endgames()]
    assert worst.losses.tolist() == spreads


def test_the_interval_holds_what_random_play_loses_on_average():
    margins = [list(endgame.margins.values()) for endgame in shipped_endgames()]
    truth = np.mean([max(each) - np.mean(each) for each in margins])
    intervals = [se.exam("random", seed=seed).points_lost_interval for seed in range(10)]
    assert all(low < truth < high < low + truth / 3 for low, high in intervals)


def test_stronger_bots_lose_less_on_any_threads():
    lost = [
        se.exam(bot, LINES, seed=0).points_lost
        for bot in ("random", "greedy", "mcts:300", "expert")
    ]
    assert lost == sorted(lost, reverse=True) and lost[-1] <= 0.1
    assert se.exam("mcts:300", LINES, seed=0, threads=1).points_lost == lost[2]


def test_positions_without_margins_are_solved_first(tmp_path):
    states = [se.load_state(line["position"]) for line in LINES[:8]]
    dicts = [state.to_dict() for state in states]
    (path := tmp_path / "own.jsonl").write_text("\r\n\r\n".join(map(json.dumps, dicts)), "utf-16")
    results = [
        se.exam("random", given, 3)
        for given in (LINES[:8], states, dicts, se.Positions.of(states), path)
    ]
    assert results == results[:1] * 5 and results[0].points_lost > 0


def test_stored_margins_are_not_trusted():
    ahead = [
        line | {"position": line["position"] | {"options": {"range": "ahead"}}}
        for line in LINES[:20]
        if line["position"]["phase"] == "move"
    ]
    negated = [line | {"margins": {k: -m for k, m in line["margins"].items()}} for line in LINES]
    assert se.exam("expert", ahead).points_lost == 0
    assert se.exam("greedy", negated, 0) == se.exam("greedy", LINES, 0)
    with pytest.raises(se.InvalidPositionError, match=r"Position 1 .* 10 nodes are too few"):
        se.exam("greedy", LINES, nodes=10)


def test_a_repeated_position_is_no_new_evidence():
    once, often = (se.exam(first_legal, given) for given in (LINES[:9], LINES[:9] + LINES[:3] * 30))
    assert once == often and once.points_lost > 0 and len(often.losses) == 99


@pytest.mark.parametrize("bot", ["random", "greedy"])
def test_the_interval_of_ten_positions_holds_the_truth(bot):
    losses, most = se.exam(bot, seed=0).losses, se.game("thrust").rules.max_score
    spreads = np.array([np.ptp(list(each.margins.values())) for each in shipped_endgames()])
    picks = np.random.default_rng(0).integers(len(losses), size=(300, 10))
    low, high = np.transpose([interval(losses[i], spreads[i], most) for i in picks])
    assert np.mean((low <= losses.mean()) & (losses.mean() <= high)) >= 0.94


@pytest.mark.parametrize(
    ("positions", "words"),
    [
        ([], "no position in the exam"),
        (["game.json"], "Position 1 of the exam: It must be a state"),
        ([LINES[0], {"position": {}}], "Position 2 .* format"),
        ([se.game("passage").new(0)], "two-player THRUST"),
        (DATA / "games.jsonl", "Position 1 of .*games.jsonl: The record"),
    ],
)
def test_bad_positions_are_named(positions, words):
    with pytest.raises(se.SacksonError, match=words):
        se.exam("random", positions)


def test_the_exams_maker_finds_a_shipped_endgame_again():
    maker = runpy.run_path(str(ROOT / "benchmarks" / "make_exam.py"))
    seeds, limits = range(maker["FIRST_SEED"], maker["FIRST_SEED"] + 30), maker["LEVELS"][0][1:]
    found = list(filter(None, (maker["find_endgame"](maker["BOTS"], *limits, s) for s in seeds)))
    shipped = [endgame.state.to_dict() for endgame in shipped_endgames()]
    assert all(each["position"] in shipped for each in found)
    assert min(len(each["margins"]) for each in found) == 2  # Which no puzzle has.
