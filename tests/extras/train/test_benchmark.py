"""Best responses, and the script of the reference results."""

import json
import runpy
import sys
from functools import partial

import numpy as np
import pytest
from helpers import ROOT

import sackson_envs as se
from sackson_envs import train
from sackson_envs.matches.suite import LADDERS, Rung


def test_a_best_response_meets_only_its_agent_and_finds_its_holes():
    asked = []

    def first_legal(planes, masks):
        asked.append(len(masks))
        return masks.argmax(axis=1)

    options = {"rated_games": 200, "progress": False, "games": 64, "test_games": 1}
    found = train.best_response("thrust", first_legal, 20_000, seed=1, **options)
    assert (found.opponent, found.games, found.seed) == ("first_legal", 200, 1)
    assert 0.8 < found.win_rate_interval[0] < found.win_rate and found.mean_margin > 0
    # Self-play in half of the games would leave it a third of the learner's moves.
    assert sum(asked) > 0.8 * found.steps >= 16_000
    assert se.arena("thrust", [found.bot, first_legal], 100, seed=0).ratings[0].win_rate > 0.8
    assert f"after {found.steps:,} steps" in str(found) and "equal share" not in str(found)
    options |= {"rated_games": 24, "games": 8, "rollout": 8}
    weak = train.best_response("thrust", "mcts:30", 1, **options)
    assert weak.win_rate < 0.5 and "less than an equal share, 50.0%" in str(weak)
    assert json.loads(json.dumps(found.to_dict()))["win_rate"] == found.win_rate
    assert found.to_pandas()["win_rate_low"].item() == found.win_rate_interval[0]
    with pytest.raises(se.InvalidOptionError, match="opponents cannot be chosen"):
        train.best_response("thrust", "greedy", opponents=["random"])
    with pytest.raises(se.InvalidOptionError, match="needs opponents"):
        train.PPO("thrust", selfplay=False)


def test_results_go_into_pandas():
    result = se.arena("thrust", {"=a": "greedy", "b": "random"}, 20, seed=0)
    frame = result.to_pandas().set_index("name")
    assert frame.loc["=a", "seat_1_win_rate"] == result.ratings[0].seat_win_rates[1]
    assert set(frame.dtypes) == {np.dtype(np.int64), np.dtype(np.float64)}


def test_the_script_measures_each_learner_once(tmp_path, monkeypatch):
    script = runpy.run_path(str(ROOT / "benchmarks" / "baselines.py"))["run"].__globals__
    small = {"games": 8, "rollout": 16, "test_games": 2}
    learners = {
        name: partial(make, steps=400, **(small if isinstance(make, partial) else {}))
        for name, make in script["LEARNERS"].items()
    }
    script.update(LEARNERS=learners, SHARES=(0.5, 1))
    script["CONV"]["thrust"] = 400, {"games": 8}
    monkeypatch.setattr(sys.modules["sackson_envs.matches.baselines"], "CURVE_GAMES", 4)
    monkeypatch.setitem(LADDERS[2], "thrust", (Rung("random", 4, 4),))
    path, players = tmp_path / "results.csv", ["random", *learners]
    script["run"](path, ["thrust"], players[:2], [0], 1)
    first = script["stored"](path)
    script["run"](path, ["thrust"], players, [0], 1)
    rows = script["stored"](path)
    assert rows[: len(first)] == first and len(rows) == 3 + 5 * (2 * 2 + 3)
    seconds = [row["cpu_seconds"] for row in rows if row["player"] == "maskable-ppo"]
    assert seconds == sorted(seconds) and seconds[-1] > 0


def test_a_users_snapshots_are_drawn_beside_the_reference_curves():
    run = train.PPO("thrust", snapshots="snaps", games=8, rollout=16, test_games=2).train(
        256, False
    )
    reference = se.baselines("thrust")
    figure = reference.plot({"_a $run$": "snaps", "ppo-raw": {10: "random", 100: run.bot()}})
    figure.savefig("curves.png")
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names[-2:] == [r"_a \$run\$", "ppo-raw"] and "ppo-raw" in names[:-2]
    for panel, other in zip(figure.axes, ("random", "greedy"), strict=True):
        rate = se.arena("thrust", ["trained:snaps/256.npz", other], 1200, 1966).ratings[0].win_rate
        assert panel.lines[-2].get_xydata().tolist()[1] == [256, rate]
        assert (panel.get_xlabel(), panel.get_ylabel()) == ("Steps", f"Wins against {other}")
    for mine in ({"a": "nowhere"}, {"a": {0: "random"}}, {"a": ["random"]}, "snaps"):
        with pytest.raises(se.InvalidOptionError, match=r"has no player|must be a dict"):
            reference.plot(mine)


def test_the_ppo_on_a_batch_learns(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["batch_ppo", "4"])
    monkeypatch.setitem(LADDERS[2], "thrust", (Rung("random", 200, 200),))
    monkeypatch.setattr("builtins.print", (reports := []).append)
    runpy.run_path(str(ROOT / "examples" / "batch_ppo.py"))
    assert reports[0].score > 0.7
