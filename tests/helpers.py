"""What several test files need."""

import json
import random
from itertools import product
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"

COMBINATIONS = [
    ("thrust", {}),
    *(("hex_thrust", {"players": players}) for players in range(2, 7)),
    *(
        ("passage", {"players": players, "variant": variant, "board": board})
        for players, variant, board in product((2, 3, 4), ("dice", "skill"), ("square", "triangle"))
    ),
]
GAMES = ["thrust", "hex_thrust", "passage"]

every_combination = pytest.mark.parametrize(
    ("name", "options"),
    COMBINATIONS,
    ids=["-".join(map(str, [name, *options.values()])) for name, options in COMBINATIONS],
)
every_game = pytest.mark.parametrize("name", GAMES)


def vectors(kind):
    return [json.loads(line) for line in (DATA / f"{kind}.jsonl").read_text().splitlines()]


def short(name, options=None):
    """Options under which random play ends soon, sometimes by a win and sometimes by truncation."""
    brief = {"edges": 2, "max_rounds": 12} if name == "passage" else {}
    return brief | (options or {})


def random_game(game, seed):
    """Yield the live state before each action of a random game, and once more at its end."""
    state, rng = game.new(seed), random.Random(seed)
    while not state.over:
        yield state
        state.apply(rng.choice(state.legal_actions()))
    yield state


def legal(state):
    return sorted(map(state.action_name, state.legal_actions()))
