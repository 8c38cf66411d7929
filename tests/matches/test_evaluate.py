"""The benchmark's suite, and the reports on it."""

import csv
import hashlib
import json
from importlib.resources import files

import numpy as np
import pytest
from helpers import play_chunks

import sackson_envs as se
from sackson_envs.cli.main import main
from sackson_envs.matches import suite
from sackson_envs.matches.ratings import Estimate, mean_of
from sackson_envs.matches.suite import LADDERS, Rung

# A version's checksums never change. Raise SUITE, add its line, and run benchmarks/baselines.py.
CHECKSUMS = {
    1: {"thrust": "778c25f79b78", "hex_thrust": "b064f7665ac3", "passage": "ddaa4123f186"},
    2: {
        "thrust": "578404e663a2",
        "hex_thrust": "779713885b9f",
        "passage": "93499870bef9",
        "passage_skill": "ef06a8231037",
    },
}
NEWEST = LADDERS[suite.SUITE]


def game_of(name):
    return se.game("passage", variant="skill") if name == "passage_skill" else se.game(name)


def first_legal(planes, masks):
    return masks.argmax(axis=1)


@pytest.fixture
def short(monkeypatch):
    for name in NEWEST:
        monkeypatch.setitem(NEWEST, name, (Rung("random", 600, 12), Rung("greedy", 60, 12)))


@pytest.mark.parametrize(("version", "name"), [(v, name) for v in LADDERS for name in LADDERS[v]])
@pytest.mark.slow
def test_the_suite_has_not_changed_without_a_new_version(version, name):
    ladder, game = suite.ladder_of(game_of(name), version)
    orders = suite.seatings(game.num_players)
    exam = files("sackson_envs.matches").joinpath("endgames.jsonl.gz").read_bytes()
    digest = hashlib.sha256(repr((ladder, orders, game.options)).encode() + exam)
    for block, rung in enumerate(ladder):
        bots = ["greedy", *[suite.opponent_of(rung, version)] * (game.num_players - 1)]
        deals = 1 if (name, rung.opponent) == ("hex_thrust", "expert") else 4
        first = suite.reserved_deals(block, deals).start
        chunks = list(play_chunks(game, bots, deals, suite.SEED, 1, first=first))
        digest.update(repr([(c.scores.tolist(), c.lengths.tolist()) for c in chunks]).encode())
    assert digest.hexdigest()[:12] == CHECKSUMS[version][name]


@pytest.mark.parametrize("name", NEWEST)
@pytest.mark.slow
def test_no_rung_above_greedy_is_a_function_of_the_position(name):
    game, ladder = game_of(name), NEWEST[name]
    positions = game.deal(24 if name == "hex_thrust" else 100, seed=0)
    for seed in range(12):
        positions = positions.step(se.bot("greedy", seed).act_batch(positions), seed)
    for rung in ladder[[rung.opponent for rung in ladder].index("greedy") + 1 :]:
        bot = suite.opponent_of(rung, suite.SUITE)
        assert (bot.act_batch(positions) != bot.act_batch(positions)).any(), rung


def test_an_earlier_suite_can_be_asked_for(monkeypatch, capsys):
    for ladders in LADDERS.values():
        monkeypatch.setitem(ladders, "thrust", (Rung("alphabeta:100", 40, 40),))
    game = se.game("thrust", range="ahead")
    old, new = (se.evaluate("alphabeta:100", game, suite=version) for version in (1, 2))
    assert (old.suite, new.suite) == (1, 2)
    # Against itself, a bot that never varies plays both games of a deal alike.
    assert old.matches["alphabeta:100"].mean_margin == 0 != new.matches["alphabeta:100"].mean_margin
    assert main(["evaluate", "thrust", "random", "--suite", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["suite"] == 1
    with pytest.raises(se.InvalidOptionError, match="suite must be"):
        se.evaluate("random", game, suite=3)


def test_skill_is_a_standard_game_for_two_players_from_suite_2_on(short, monkeypatch):
    monkeypatch.setitem(LADDERS[1], "passage", NEWEST["passage"])
    monkeypatch.setitem(NEWEST, "passage_skill", (Rung("greedy:0.9", 4, 4),))
    report = se.evaluate("greedy", game_of("passage_skill"))
    assert report.standard and list(report.matches) == ["greedy:0.9"]
    assert str(report).startswith("greedy at PASSAGE, skill: suite 2")
    for players, version in ((3, 2), (2, 1)):
        game = se.game("passage", variant="skill", players=players)
        other = se.evaluate("greedy", game, suite=version)
        assert not other.standard and "variant=skill" in str(other) and "random" in other.matches


@pytest.mark.parametrize("name", NEWEST)
def test_no_deal_of_the_suite_is_a_users_or_another_rungs(name, monkeypatch):
    game, seen = game_of(name), []

    def note(positions):
        seen.extend(positions.keys().tolist())
        return np.full(len(positions), -1)

    # It stands in for the rungs too, so that each game ends as it was dealt.
    (bot := se.as_bot(note, takes="positions")).forfeits = True
    monkeypatch.setattr("sackson_envs.matches.evaluation.opponent_of", lambda *_: bot)
    monkeypatch.setattr("sackson_envs.matches.evaluation.exam", lambda *a, **k: se.exam("random"))
    se.evaluate(bot, game)
    games = sum(rung.games for rung in NEWEST[name])
    assert (len(seen), len(set(seen))) == (games, games // 2 if game.num_players == 2 else games)
    users = np.concatenate([game.deal(1000, seed).keys() for seed in range(100)])
    assert not set(seen) & set(users.tolist())


def test_the_csv_tells_the_options_and_a_quick_run_apart(tmp_path):
    game = se.game("passage", max_rounds=1, at_limit="truncate")
    se.evaluate("random", game, quick=True).to_csv(tmp_path / "report.csv")
    rows = list(csv.DictReader((tmp_path / "report.csv").read_text().splitlines()))
    assert [json.loads(row["options"]) for row in rows] == [game.options] * 5
    assert {(row["quick"], row["mean_margin"]) for row in rows} == {("True", "")}


def test_a_report_is_the_same_on_any_number_of_threads(short):
    counts = []
    report = se.evaluate(first_legal, "thrust", threads=1, progress=counts.append)
    assert report == se.evaluate(first_legal, "thrust", threads=3) and sum(counts) == 660
    assert report.score == pytest.approx(np.mean([m.win_rate for m in report.matches.values()]))
    assert report.score_interval[0] < report.score < report.score_interval[1]
    assert report.exam.points_lost == se.exam(first_legal).points_lost
    assert (report.standard, report.suite, report.release) == (True, suite.SUITE, se.__version__)
    assert report.matches["greedy"].mean_margin < 0 < report.seconds_per_move
    assert "Not the standard" not in str(report) and "Exam: " in report._repr_html_()


def test_a_quick_report_and_one_for_other_options_say_so(short):
    quick = se.evaluate("greedy", "thrust", quick=True)
    assert quick.quick and not quick.standard and "Not the standard: quick" in str(quick)
    assert quick.matches["random"].games == 12
    for game in (se.game("thrust", range="ahead"), se.game("hex_thrust", players=5)):
        other = se.evaluate("greedy", game, quick=True)
        assert (other.standard, other.exam, other.options) == (False, None, game.options)
        assert "Not the standard: quick, {}={}".format(*next(iter(game.options.items()))) in str(
            other
        )
    assert other.matches["random"].games == 15
    assert not se.evaluate("greedy", se.game("thrust", range="ahead")).standard


def test_an_illegal_move_forfeits_and_the_run_goes_on(short):
    report = se.evaluate(lambda planes, masks: masks.argmin(axis=1), "thrust", quick=True)
    assert (report.score, report.illegal_moves) == (0, 24 + 1020)
    assert report.matches["random"].mean_margin == pytest.approx(
        se.game("thrust").rules.lowest_margin
    )
    with pytest.raises(se.IllegalActionError, match="shape"):
        se.evaluate(lambda planes, masks: masks, "thrust")


def test_the_command_prints_the_functions_report(short, capsys):
    report = se.evaluate("greedy:0.5", "hex_thrust", quick=True).to_dict()
    assert main(["evaluate", "hex_thrust", "greedy:.50", "--quick", "--json"]) == 0
    timeless = {"seconds_per_move": 0}
    assert json.loads(capsys.readouterr().out) | timeless == report | timeless
    assert main(["evaluate", "hex_thrust", "greedy:0.5", "--quick"]) == 0
    assert f"Score {report['score']:.3f}" in capsys.readouterr().out


def test_the_interval_of_a_mean_narrows_with_the_root_of_the_count():
    rates = np.full(4, 0.5)
    score, (low, high) = mean_of(Estimate(rates, rates - 0.1, rates + 0.2))
    assert (score, low, high) == pytest.approx((0.5, 0.45, 0.6))


def test_a_pool_is_rated_as_a_mixed_strategy():
    def quitter(planes, masks):
        return np.full(len(masks), -1)

    game = se.game("passage", max_rounds=20)
    report = se.evaluate(se.Pool([quitter, "random"], [1, 3]), game, quick=True)
    assert report.name == "pool" and report.seconds_per_move > 0
    assert report.illegal_moves / 600 == pytest.approx(0.25, abs=0.07)
    assert se.exam(se.Pool(["greedy"]), seed=0).points_lost == se.exam("greedy", seed=0).points_lost
