"""The rules in plain Numba functions, as users write them."""

import pickle
import re
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest
from helpers import ROOT, every_game, python, same, vectors
from numba import njit

import sackson_envs as se
from sackson_envs import kernels

THRUST = se.game("thrust")
TABLES = THRUST.tables


@njit(nogil=True)
def perft(tables, stack, ply, depth):
    if depth == 0:
        return 1
    leaves = 0
    for i in range(kernels.num_legal(stack[ply])):
        stack[ply + 1] = stack[ply]
        kernels.play(tables, stack[ply + 1], kernels.legal(stack[ply], i))
        leaves += perft(tables, stack, ply + 1, depth - 1)
    return leaves


@pytest.mark.parametrize("line", vectors("perft"), ids=lambda line: line["position"]["game"])
def test_perft(line):
    state, depths = se.load_state(line["position"]), range(1, len(line["leaves"]) + 1)
    stack = se.Positions.of([state] * (len(depths) + 1)).array
    assert [perft(state.game.tables, stack, 0, depth) for depth in depths] == line["leaves"]


PARALLEL = """
import numpy as np, sackson_envs as se
from numba import njit, prange
from sackson_envs import kernels

@njit(parallel=True)
def play_out(tables, positions):
    scores = np.empty(len(positions), np.int64)
    for i in prange(len(positions)):
        own = positions[i : i + 1].copy()
        while not kernels.over(own[0]):
            actions = [kernels.legal(own[0], k) for k in range(kernels.num_legal(own[0]))]
            kernels.play(tables, own[0], min(actions))
        scores[i] = kernels.score(tables, own[0], 0)
    return scores

game = se.game("thrust")
print(play_out(game.tables, game.deal(200, seed=0).array).tolist())
"""


@pytest.mark.slow
def test_they_run_in_a_parallel_loop_that_allocates():
    """In a process of its own, as Numba's threads do not survive other tests' forks."""
    first_legal = se.selfplay(THRUST, lambda _, masks: masks.argmax(axis=1), 200, seed=0)
    assert python(PARALLEL) == str(first_legal.scores[:, 0].tolist())


@every_game
def test_greedy_goes_by_evaluate(name):
    state, bot = se.game(name).new(0), se.bot("greedy", 0)
    game = state.game
    for _ in range(12):
        leads = {}
        for action in state.legal_actions():
            kernels.play(game.tables, p := se.Positions.of(state).array[0], action)
            values = [kernels.evaluate(game.tables, p, each) for each in range(game.num_players)]
            leads[action] = values[state.player] - np.mean(values)
        state.apply(action := bot.act(state))
        assert leads[action] == pytest.approx(max(leads.values()))


def test_tables_may_be_a_global_or_a_pickle():
    p = THRUST.deal(1, seed=0).array[0]
    assert njit(lambda p: kernels.score(TABLES, p, 1))(p) == 24
    assert kernels.key(pickle.loads(pickle.dumps(TABLES)), p) == THRUST.new(0).key()


def awaiting_a_throw():
    positions = se.game("passage").deal(1, seed=0)
    for hole in (27, 36):
        waits = kernels.play(positions.game.tables, positions.array[0], 64 + hole)
    assert waits and kernels.num_legal(positions.array[0]) == 0
    return positions


PASSAGE, BYTES = se.game("passage").tables, np.zeros(680, np.uint8)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        *(
            (lambda p, a=a: kernels.play(TABLES, p, a), se.IllegalActionError)
            for a in (121, -1, 2**40)
        ),
        (lambda p: kernels.play(TABLES, p, kernels.legal(p, 0) + 256), se.IllegalActionError),
        (lambda p: kernels.legal(p, kernels.num_legal(p)), se.InvalidOptionError),
        (lambda p: kernels.legal(p, -1), se.InvalidOptionError),
        (lambda p: kernels.score(TABLES, p, 2), se.InvalidOptionError),
        (lambda p: kernels.evaluate(TABLES, p, -1), se.InvalidOptionError),
        (lambda p: kernels.observe(TABLES, p, 2, BYTES), se.InvalidOptionError),
        (lambda p: kernels.observe(TABLES, p, 0, BYTES[:-1]), se.InvalidOptionError),
        (lambda p: kernels.throw(TABLES, p, 1), se.InvalidOptionError),
        (lambda p: kernels.throw(TABLES, p, 0), se.OrderError),
        (lambda p: kernels.score(PASSAGE, p, 0), se.InvalidPositionError),
        (lambda p: kernels.key(TABLES, np.zeros(1, p.dtype)[0]), se.InvalidPositionError),
        (lambda p: kernels.observe(TABLES, p, 0, np.zeros(1360, np.uint8)[::2]), numba.TypingError),
        (lambda p: kernels.play(TABLES, p, 1.0), numba.TypingError),
        (lambda p: kernels.key(THRUST.rules.board, p), numba.TypingError),
    ],
)
def test_a_bad_call_raises_and_changes_nothing(call, error):
    array = THRUST.deal(1, seed=0).array
    before = array.tobytes()
    with pytest.raises(error):
        call(array[0])
    assert array.tobytes() == before and not BYTES.any()


def test_an_error_reaches_the_caller_through_compiled_code():
    stack = se.game("hex_thrust", players=3).deal(3).array
    with pytest.raises(se.InvalidPositionError, match="not one of the game"):
        perft(se.game("hex_thrust").tables, stack, 0, 2)


def test_a_throw_must_follow_before_anything_else():
    positions = awaiting_a_throw()
    for call in (positions.observe, lambda: positions.state(0)):
        with pytest.raises(se.InvalidPositionError, match=r"waits for kernels\.throw"):
            call()
    for number in (-1, 216):
        with pytest.raises(se.InvalidOptionError):
            kernels.throw(PASSAGE, positions.array[0], number)
    kernels.throw(PASSAGE, positions.array[0], kernels.num_throws(PASSAGE) - 1)
    assert positions.state(0).to_dict()["dice"] == "GGG"


@every_game
def test_planes_are_written_to_the_start_of_a_buffer_and_nowhere_else(name):
    positions = se.game(name).deal(1, seed=0)
    planes = positions.observe(1, np.uint8).ravel()
    buffer = np.full(len(planes) + 200, 7, np.uint8)
    kernels.observe(positions.game.tables, positions.array[0], 1, buffer[99:])
    assert same(buffer, np.concatenate([[7] * 99, planes, [7] * 101]))


CACHED = """
import sackson_envs as se
from numba import njit
from sackson_envs import kernels

@njit(cache=True)
def score(tables, positions):
    return kernels.score(tables, positions[0], 0)

game = se.game("thrust")
print(score(game.tables, game.deal(1, seed=0).array), len(score.stats.cache_hits))
"""


@pytest.mark.slow
def test_a_cached_function_does_not_keep_old_rules(tmp_path):
    package = shutil.copytree(Path(se.__file__).parent, tmp_path / "sackson_envs")
    (tmp_path / "mine.py").write_text(CACHED)

    def run():
        return python("import mine", env={"NUMBA_CACHE_DIR": tmp_path / "cache"}, cwd=tmp_path)

    assert [run(), run()] == ["24 0", "24 1"]
    rules = package / "games/thrust/rules.py"
    rules.write_text(rules.read_text().replace("return position.b", "return 16 + position.b"))
    assert run() == "40 0"


@pytest.mark.slow
def test_the_manuals_code_runs_again_from_numbas_cache(tmp_path):
    page = (ROOT / "docs" / "kernels.md").read_text(encoding="utf-8")
    (tmp_path / "page.py").write_text("".join(re.findall(r"```python\n(.*?)```", page, re.S)))
    code = "import page; print(len(page.by_depth.stats.cache_hits))"
    assert [python(code, cwd=tmp_path)[-1] for _ in range(2)] == ["0", "1"]
