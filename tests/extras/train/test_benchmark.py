"""Best responses, and the script of the reference results."""

import json
import runpy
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
    assert f"after {found.steps:,} steps" in str(found)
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


def test_the_baselines_go_on_after_a_stop_to_the_same_results(tmp_path, monkeypatch):
    script = runpy.run_path(str(ROOT / "benchmarks" / "baselines.py"))["run"].__globals__
    small = {"games": 8, "rollout": 16}
    learners = {
        name: (partial(bots, **small) if isinstance(bots, partial) else bots, 400)
        for name, (bots, _) in script["LEARNERS"].items()
    }
    script.update(LEARNERS=learners, SHARES=(0.5, 1), CURVE_GAMES=4)
    monkeypatch.setitem(LADDERS[1], "thrust", (Rung("random", 4, 4),))

    def run(name, stop_after=None):
        results, added = script["Results"](tmp_path / f"{name}.csv"), []

        def add(*figures, **whose):
            if len(added) == stop_after:
                raise KeyboardInterrupt
            added.append(script["Results"].add(results, *figures, **whose))

        results.add = add
        script["run"](results, ["thrust"], ["random", *learners], [0], tmp_path / name, 1)
        return results, len(added)

    whole, count = run("whole")
    assert count == 2 + 4 * (2 * 2 + 2) and run("whole")[1] == 0
    for stop_after in (5, 6, 5, 7):
        with pytest.raises(KeyboardInterrupt):
            run("stopped", stop_after)
    assert run("stopped")[0].rows == whole.rows
    assert [len(panel.lines) for panel in script["curves"](whole).axes] == [4, 4]
