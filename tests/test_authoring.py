"""Games from outside the package: `examples/own_game.py`, and one with mistakes."""

import json
import re

import numba
import numpy as np
import pytest
from helpers import ROOT, python

import sackson_envs as se
from sackson_envs import authoring

EXAMPLE = ROOT / "examples" / "own_game.py"
TRIAL = """
import json, pickle, runpy, sys
import sackson_envs as se

runpy.run_path(sys.argv[1])
state = se.game("connect_four").new(0)
for move in "abababa":
    state = pickle.loads(pickle.dumps(state))
    state.apply(move)
found = {"scores": state.scores(), "over": state.over, "picture": state._repr_svg_()}
asked = {
    "key": state.key,
    "draw": state.draw,
    "to_dict": state.to_dict,
    "expert": lambda: se.selfplay(state.game, "expert", 1),
    "alphabeta": lambda: se.selfplay(state.game, "alphabeta:10", 1),
    "again": lambda: runpy.run_path(sys.argv[1]),
}
for name, ask in asked.items():
    try:
        ask()
    except se.SacksonError as error:
        found[name] = str(error)
result = se.arena(state.game, ["mcts:100", "random"], 100, seed=0)
print(json.dumps(found | {"mcts": result.ratings[0].win_rate}))
"""


@pytest.mark.slow
def test_it_plays_and_names_each_piece_that_it_lacks():
    found = json.loads(python(TRIAL, EXAMPLE))
    assert (found["scores"], found["over"], found["picture"]) == ([1, 0], True, None)
    assert found["mcts"] > 0.9
    assert found["key"] == "This needs the hook key, which the game connect_four lacks."
    assert "drawing.py" in found["draw"] and "the method write" in found["to_dict"]
    assert "an expert" in found["expert"] and len(found["alphabeta"]) < 80
    assert "restart Python" in found["again"]


OPTIONS = """
import sys
import numpy as np
import sackson_envs as se

exec(open(sys.argv[1]).read().replace("ROWS, COLUMNS = 6, 7", sys.argv[2]), {"__name__": "own"})
(batch := se.game("connect_four").batch(50, seed=0)).reset()
for _ in range(7):
    every = batch.step(batch.random_actions()).observation
for names, columns in (("all", [0, 1]), (["opponent", "own"], [1, 0]), (["own"], [0])):
    for first in (False, True):
        seen = batch.positions().observe(planes=names, channels_first=first)
        print(np.array_equal(np.moveaxis(seen, 1, -1) if first else seen, every[..., columns]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("size", ["6, 7", "3, 3"])
def test_it_takes_the_observation_options_without_another_hook(size):
    """One plane of the small board is shorter than a vector register."""
    assert python(OPTIONS, EXAMPLE, f"ROWS, COLUMNS = {size}").split() == ["True"] * 6


FAULTY = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
MISTAKES = {
    "over": "deal .* only games that were over",
    "index": "deal .* IndexError.* most_legal",
    "action": "deal .* not from 0 to num_actions",
    "twice": "deal .* an action twice",
    "player": "play .* a player that the game does not have, after 1 of",
    "stuck": "play .* no legal action",
    "endless": "play .* within max_actions",
    "dice": "play .* without has_chance",
    "raises": "play .* raised KeyError",
    "score": "score .* above max_score",
    "nan": "standing .* not finite",
    "paint": "paint .* IndexError",
    "half": "score must always return an integer, not float64",
    "return": "play must always return True or False",
    "field": "deal does not compile.*cels",
    "arguments": "deal does not compile.*argument",
}


@pytest.mark.slow
def test_each_mistake_names_its_hook_and_a_warm_start_compiles_nothing(tmp_path):
    script, env = ROOT / "tests" / "faulty_game.py", {"NUMBA_CACHE_DIR": tmp_path}
    cold = json.loads(python(FAULTY, script, "types", env=env))
    for mistake, words in MISTAKES.items():
        assert re.match(f"The hook {words}", cold[mistake], re.S), cold[mistake]
    assert cold["none"] is None and cold["full"] == [1, 2, 3, 0, 1, 2, 3, 0, 1]
    assert len(cold["checked"]) == 2, "A kernel is compiled with bounds checks, and then without."
    warm = json.loads(python(FAULTY, script, env=env))
    assert warm["compiled"] == 0 and warm["paint"] == cold["paint"]


def test_more_than_64_legal_actions_are_refused():
    assert authoring.position_dtype(action=np.int64, most_legal=64)["legal"].shape == (65,)
    with pytest.raises(se.InvalidOptionError, match=r"most_legal must be .* to 64, not 81"):
        authoring.position_dtype(action=np.uint8, most_legal=81)


@pytest.mark.parametrize(
    ("hook", "words"),
    [({"standng": lambda: 0}, "not 'standng'"), ({"key": numba.njit(lambda: 0)}, "without @njit")],
)
def test_supply_refuses_what_is_no_hook(hook, words):
    needed = dict.fromkeys(("deal", "play", "score", "paint"), lambda: 0)
    with pytest.raises(se.InvalidOptionError, match=words):
        authoring.supply(authoring.board_dtype("refused"), **needed, **hook)


def test_it_is_short():
    assert len(EXAMPLE.read_text(encoding="utf-8").splitlines()) <= 150
