"""What several test files need."""

import atexit
import functools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pettingzoo
import pytest

import sackson_envs as se
from sackson_envs.envs.versions import newest
from sackson_envs.matches.run import Run, on_threads

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"

COMBINATIONS = [
    ("thrust", {}),
    *(("hex_thrust", {"players": players}) for players in range(2, 7)),
    *(
        ("passage", {"players": players, "variant": variant, "board": board})
        for players, variant, board in product((2, 3, 4), ("dice", "skill"), ("square", "triangle"))
    ),
    ("thrust", {"range": "ahead"}),
    ("hex_thrust", {"players": 5, "range": "ahead"}),
    ("passage", {"players": 3, "at_limit": "truncate", "masters": "blocking"}),
    ("passage", {"variant": "skill", "skill_dice": "shared"}),
]
GAMES = ["thrust", "hex_thrust", "passage"]

every_combination = pytest.mark.parametrize(
    ("name", "options"),
    COMBINATIONS,
    ids=["-".join(map(str, [name, *options.values()])) for name, options in COMBINATIONS],
)
every_game = pytest.mark.parametrize("name", GAMES)
needs_registry = pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="It came with 1.27.")


def gymnasium_id(name):
    """That of the version which plays `se.game(name)`."""
    return newest(name).gymnasium_id


def vectors(kind):
    return [json.loads(line) for line in (DATA / f"{kind}.jsonl").read_text().splitlines()]


def as_written(position):
    """PASSAGE is written in format 2, which spells out what format 1 means."""
    if (position["game"], position["format"]) != ("passage", 1):
        return position
    meant = {"at_limit": "truncate", "masters": "blocking"}
    meant |= {"skill_dice": "shared"} if position["options"]["variant"] == "skill" else {}
    return position | {"format": 2, "options": meant | position["options"]}


def short(name, options=None):
    """Options under which random play ends soon, sometimes by a win and sometimes at the limit."""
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


def thrust(pieces, players=None, **rest):
    """A position from text such as "b4:0r b9:1r". With `players`, it is one of hex THRUST."""
    data = {
        "format": 1,
        "game": "hex_thrust" if players else "thrust",
        "options": {"players": players} if players else {},
        "pieces": dict(piece.split(":") for piece in pieces.split()),
        "banked": [0] * (players or 2),
        "player": 0,
        "phase": "move",
        "at": None,
    }
    return se.load_state(data | rest)


def same(a, b):
    """Whether two nests of dicts, tuples and arrays are equal."""
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, tuple | list) or getattr(a, "dtype", None) == np.dtype(object):
        return len(a) == len(b) and all(map(same, a, b))
    return np.array_equal(a, b)


def first_legal(observations, masks):
    """A policy that needs no random numbers."""
    return masks.argmax(axis=1)


def python(code, *args, env=None, **options):
    """Run code in a new process, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, args)],
        env=os.environ | {key: str(value) for key, value in (env or {}).items()},
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def pages(needs=None):
    """The pages with Python code that needs nothing, or "extras", or "ray"."""
    found = []
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        marked = re.search(r"<!-- needs: (\w+) -->", text)
        if "```python" in text and (marked and marked[1]) == needs:
            found.append(page)
    return found


@functools.cache
def installed():
    """Build the wheel and unpack it. Gives the variable that makes a process use only that copy."""
    home = Path(tempfile.mkdtemp(prefix="sackson-installed-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={home}"]
    subprocess.run(build, cwd=ROOT, check=True)
    shutil.unpack_archive(*home.glob("*.whl"), home, "zip")
    # An editable install would also let a page import the benchmarks and the examples.
    without_checkout = f"import sys; sys.path[:] = [p for p in sys.path if p != {str(ROOT)!r}]"
    (home / "sitecustomize.py").write_text(without_checkout, encoding="utf-8")
    return {"PYTHONPATH": str(home)}


def run_page(page, folder):
    """Run a page's Python blocks in order, as one script."""
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    assert blocks
    return run_script("\n".join(blocks), folder)


def run_script(code, folder):
    """Run code as a user would: against the installed package, in an empty folder."""
    (script := folder / "script.py").write_text(code, encoding="utf-8")
    (empty := folder / "empty").mkdir()
    env = os.environ | installed()
    done = subprocess.run(
        [sys.executable, script], cwd=empty, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def play_chunks(game, bots, games, seed=None, threads=None, *, first=0, log=False):
    """Play a seed's games from number `first` on, and yield them in chunks."""
    run = Run.of(game, games, seed, threads, bots)
    return on_threads(replace(run, games=range(first, first + games), log=log))
