"""A game from outside the package, which `examples/own_game.py` defines."""

import json

import pytest
from helpers import ROOT, python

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


def test_it_is_short():
    assert len(EXAMPLE.read_text(encoding="utf-8").splitlines()) <= 150
