import copy
import io
import json
import pickle
import random
import shutil
import subprocess
import sys
import zipfile

import gymnasium
import numpy as np
import pytest
from helpers import DATA, every_combination, every_game, random_game, short

import sackson_envs as se
from sackson_envs.base.limits import MAX_ARCHIVE_BYTES
from sackson_envs.bots.networks import sparse
from sackson_envs.bots.networks.weights import read_weights
from sackson_envs.bots.trained import NETWORKS
from sackson_envs.compat.patch_layers import features
from sackson_envs.engine.observations import positions_shown

SAMPLE = DATA / "checkpoint-format-1.npz"
SPARSE_SAMPLE = DATA / "trainings" / "thrust-format-2.npz"
THRUST = se.game("thrust")


def win_rate(game, bots, games):
    return se.arena(game, bots, games, seed=7).ratings[0].win_rate


@pytest.mark.parametrize(
    ("name", "games", "least"),
    [("thrust", 1000, 0.82), ("hex_thrust", 1800, 0.27), ("passage", 1000, 0.7)],
)
@pytest.mark.slow
def test_trained_beats_greedy(name, games, least):
    assert win_rate(name, ["trained", "greedy"], games) > least


@pytest.mark.parametrize(
    ("name", "games", "least"),
    [
        ("thrust", 200, 0.7),
        pytest.param("hex_thrust", 180, 0.2, marks=pytest.mark.slow),
        pytest.param("passage", 600, 0.5, marks=pytest.mark.slow),
    ],
)
def test_a_search_holds_its_own_against_the_network_alone(name, games, least):
    alone = f"trained:{NETWORKS / 'alphazero' / name}.npz"
    assert win_rate(name, ["alphazero:100", alone], games) > least


def test_each_file_of_weights_is_under_two_megabytes_and_holds_the_manuals_curve():
    assert len(paths := list(NETWORKS.glob("*/*.npz"))) == 6
    assert all(path.stat().st_size < 2_000_000 and read_weights(path)[1]["curve"] for path in paths)


def test_networks_play_whole_games_without_python_on_any_number_of_threads():
    bots, calls = [se.bot("alphazero:8"), se.bot("trained")], []
    for bot in bots:
        bot.act_in_positions = bot.act_in_state = lambda *arguments: calls.append(arguments)
    one, two = (se.selfplay(THRUST, bots, 70, seed=0, threads=threads) for threads in (1, 2))
    assert not calls and np.array_equal(one.scores, two.scores)

    (batch := THRUST.batch(70, seed=0)).reset()
    positions, bots = batch.positions(), [se.bot("alphazero:8"), se.bot("trained")]
    while not positions.over.all():
        actions = [bot.act_batch(positions) for bot in bots]
        positions = positions.step(np.choose(positions.player, actions))
    assert np.array_equal(positions.scores(), one.scores)


def test_two_networks_of_one_name_are_two_bots():
    bots = [se.bot("trained"), se.bot(f"trained:{SPARSE_SAMPLE}")]
    bots[1].name = bots[0].name
    first, second = se.arena(THRUST, bots, 100, seed=0).ratings
    assert first.win_rate > 0.6 > second.win_rate


@every_combination
def test_facts_stay_in_their_rows_and_need_no_more_than_the_planes(name, options):
    game = se.game(name, **short(name, options))
    rng, shapes = np.random.default_rng(0), sparse.array_shapes(game.rules, 70)
    table = sparse.packed({k: rng.standard_normal(s, np.float32) for k, s in shapes.items()})
    # A fact beyond the game's count would read these.
    table = np.concatenate([table, np.full((3000, 128), np.nan, np.float32).view(table.dtype)])
    states = (state.copy() for seed in range(4) for state in random_game(game, seed))
    positions = se.Positions.of(state for state in states if not state.over)
    planes = positions.observe(dtype=np.uint8)
    noise = rng.integers(256, size=(200, *planes.shape[1:]), dtype=np.uint8)
    noise[:100] *= rng.random(noise[:100].shape) < rng.random((100, 1, 1, 1))
    shown = positions_shown(game.rules, np.concatenate([planes, noise, 0 * noise[:1]]))
    played, read = (sparse.outputs(game.rules, each, table, 1) for each in (positions.array, shown))
    assert np.isfinite(read["logits"]).all() and np.isfinite(read["values"]).all()
    for part in ("values", "logits"):
        pair = (np.sort(found[part][: len(planes)]) for found in (played, read))
        assert np.allclose(*pair, rtol=1e-4, atol=0.1)


def test_a_checkpoint_of_format_2_answers_as_it_did():
    stored = json.loads((DATA / "trainings" / "results-format-2.json").read_text())
    for name, expected in stored.items():
        weights = read_weights(DATA / "trainings" / f"{name}-format-2.npz")[0]
        states = [state.copy() for state in random_game(weights.game, 0)][:90:15]
        found = sparse.outputs(weights.game.rules, se.Positions.of(states).array, weights.packed, 1)
        assert found["values"][:, 0] == pytest.approx(expected["values"], abs=1e-4)
        if name != "passage":
            assert found["logits"].sum(axis=1) == pytest.approx(expected["logits"], abs=1e-3)
            continue
        # The release put -50 in place of four logits, so the others are compared one by one.
        rows = json.loads((DATA / "trainings" / "passage-format-2-logits.json").read_text())
        logits = [ours[: len(row)] for ours, row in zip(found["logits"], rows, strict=True)]
        is_known = np.concatenate(rows) != -50
        assert (len(is_known), np.count_nonzero(is_known)) == (71, 67)
        assert np.concatenate(logits)[is_known] == pytest.approx(
            np.concatenate(rows)[is_known], abs=1e-4
        )


@every_game
def test_one_state_and_a_batch_get_the_same_actions_from_any_copy(name):
    batch, bot = se.game(name).batch(12, seed=0), se.bot(" Trained ")
    batch.reset()
    for _ in range(15):
        batch.step(batch.random_actions())
    actions = bot.act_batch(batch).tolist()
    for twin in (bot, pickle.loads(pickle.dumps(bot)), copy.deepcopy(bot)):
        assert [twin.act(batch.state(i)) for i in range(12)] == actions


def test_trained_is_an_opponent_in_a_vector_environment():
    envs = gymnasium.make_vec("sackson/Thrust-v0", 16, opponent="trained")
    seen, _ = envs.reset(seed=0)
    ends = []
    for _ in range(60):
        seen, rewards, terminated, *_ = envs.step(seen["action_mask"].argmax(axis=1))
        ends += rewards[terminated].tolist()
    assert len(ends) >= 16
    assert np.mean(ends) < -0.2


def test_playing_imports_no_pytorch():
    code = (
        "import sys, sackson_envs as se; se.bot('trained').act(se.game('thrust').new(0));"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("spec", "name", "options"),
    [
        ("trained", "hex_thrust", {"players": 5}),
        ("trained", "passage", {"edges": 2}),
        ("trained", "passage", {"variant": "skill"}),
        ("alphazero:10", "passage", {"players": 3}),
        (f"trained:{SAMPLE}", "hex_thrust", {}),
    ],
)
def test_options_without_a_network_are_named(spec, name, options):
    with pytest.raises(se.InvalidOptionError, match=rf"no network for game\('{name}'.*only for"):
        se.selfplay(se.game(name, **options), spec, games=1)


def test_the_length_of_passage_is_free():
    assert win_rate(se.game("passage", max_rounds=10**6), ["trained", "random"], 20) > 0.8


def test_a_checkpoint_of_format_1_plays_as_it_did(tmp_path):
    path = shutil.copy(SAMPLE, tmp_path / "My Run: 1.npz")
    state, bot = THRUST.new(0), se.bot(f"TRAINED:{path}")
    for _ in range(8):
        state.apply(bot.act(state))
    assert " ".join(move for move, _ in state.moves) == "c4R d7R b3R c8R b7R b4R c4R d3L"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("trained:", "no file ''"),
        (f"trained:{DATA}", "no file"),
        ("alphazero", "The N in alphazero:N"),
        (f"alphazero:{SAMPLE}", "The N in alphazero:N"),
        (f"alphazero:10:{SAMPLE}", "needs a network from AlphaZero"),
    ],
)
def test_bad_specs_are_named(spec, words):
    with pytest.raises(se.SacksonError, match=words):
        se.bot(spec)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def altered(path, members):
    """The sample with some members replaced, or left out for None, compressed."""
    with zipfile.ZipFile(SAMPLE) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in ({name: old.read(name) for name in old.namelist()} | members).items():
            if data is not None:
                new.writestr(name, data)
    return f"trained:{path}"


def header(**changes):
    with zipfile.ZipFile(SAMPLE) as archive:
        return {"header.json": json.dumps(json.loads(archive.read("header.json")) | changes)}


BIAS = "layers.value.bias.npy"


@pytest.mark.parametrize(
    ("members", "words"),
    [
        (lambda: header(format=5), "is 5, and this release reads formats 1 to 4. Upgrade"),
        (lambda: header(format=2), "network must be one of sparse, module"),
        (lambda: header(format=2, network="sparse"), "lacks the array facts"),
        (lambda: header(game="chess"), "The game must be one of"),
        (lambda: header(options=[]), "options must be a dict"),
        (lambda: header(width=10**9), "width must be"),
        (lambda: header(width=5), "has shape"),
        (lambda: header(recipe=None), "recipe must be"),
        (lambda: {"header.json": "[]"}, "is None, and this release reads formats 1 to 4"),
        (lambda: {"header.json": '{"format": 1'}, "cut off"),
        (lambda: {"header.json": None}, "no header.json"),
        (lambda: {BIAS: None}, "lacks the array layers.value.bias"),
        (lambda: {BIAS: npy(np.array([print, 0], object))}, "holds object"),
        (lambda: {BIAS: npy(np.float32([0, np.nan]))}, "not finite"),
        (lambda: {BIAS: npy(np.float32([0, 0]))[:-1]}, "does not fit its shape"),
        (lambda: {BIAS: b"0, 0"}, "damaged"),
        (lambda: {f"{k}.npy": b"" for k in range(1000)}, "more arrays than the limit"),
    ],
)
def test_a_bad_file_is_named(tmp_path, members, words):
    with pytest.raises(se.InvalidFileError, match=words):
        se.bot(altered(tmp_path / "bad.npz", members()))


def test_a_large_file_is_refused_unread(tmp_path):
    with open(path := tmp_path / "large.npz", "wb") as file:
        file.truncate(MAX_ARCHIVE_BYTES + 1)
    with pytest.raises(se.InvalidFileError, match="larger than the limit"):
        se.bot(f"trained:{path}")

    data = bytearray(SAMPLE.read_bytes())
    unpacked_size = data.rindex(b"PK\x01\x02") + 24
    data[unpacked_size : unpacked_size + 4] = (2**31).to_bytes(4, "little")
    path.write_bytes(data)
    with pytest.raises(se.InvalidFileError, match="larger than the limit"):
        se.bot(f"trained:{path}")


def test_a_damaged_file_is_refused_or_plays_the_same(tmp_path):
    rng, path, whole = random.Random(0), tmp_path / "damaged.npz", SAMPLE.read_bytes()
    states = [state.copy() for state in random_game(THRUST, 0)][:3]
    expected = [se.bot(f"trained:{SAMPLE}").act(state) for state in states]
    refused = 0
    for trial in range(200):
        data = bytearray(whole)
        if trial % 4 == 0:
            del data[rng.randrange(len(data)) :]
        else:  # Most often in the zip file's directory, which no checksum covers.
            data[-rng.randrange(1, len(data) if trial % 4 == 1 else 4000)] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        try:
            bot = se.bot(f"trained:{path}")
        except se.InvalidFileError:
            refused += 1
        else:
            assert [bot.act(state) for state in states] == expected
    assert refused > 100


def thrust_hints(state):
    """Each legal thrust's hints."""
    seen = state.observe()
    found = features(THRUST, 0, seen["observation"][None], seen["action_mask"][None])
    by_side = (found.hints > 0).reshape(len(found.cells), 2, found.hints.shape[1] // 2)
    spots = found.cells.tolist()
    return {a: by_side[spots.index(a % 40), a // 40] for a in state.legal_actions() if a < 80}


def pieces(state):
    return len(state.to_dict()["pieces"])


def captures(state, action):
    after = state.copy()
    after.apply(action)
    return pieces(after) < pieces(state), after


def test_thrust_hints_mostly_agree_with_what_then_happens():
    chains, exposures = [], []
    for seed in range(6):
        for state in random_game(THRUST, seed):
            for action, hints in thrust_hints(state).items():
                captured, after = captures(state, action)
                assert hints[12] == captured
                chains.append((hints[-1], after.to_dict()["phase"] == "chain"))
                if after.to_dict()["phase"] == "move":
                    replies = [captures(after, reply)[0] for reply in after.legal_actions()]
                    exposures.append((hints[-2], any(replies)))
    assert np.corrcoef(np.transpose(chains))[0, 1] > 0.9
    assert np.corrcoef(np.transpose(exposures))[0, 1] > 0.7


@pytest.mark.parametrize("board", ["square", "triangle"])
def test_passage_hints_count_the_passages_that_one_colour_opens(board):
    game = se.game("passage", board=board)
    total = 0
    for seed in range(10):
        state = game.new(seed)
        state.apply(random.Random(seed).choice(state.legal_actions()))
        hole, seen = state.to_dict()["masters"][0], state.observe(0)
        mask = np.zeros((1, game.num_actions), np.int8)
        mask[0, state.parse_action(f"peg {hole}")] = 1
        alike = features(game, 0, seen["observation"][None], mask).hints[0, 1] / 3
        opened = 0
        for colour in "YORVBG":
            trial = state.copy()
            trial.apply("master " + ("b1" if hole[1] > "4" else "b8"), dice=colour * 3)
            opened += sum(trial.action_name(a).startswith("peg") for a in trial.legal_actions())
        assert alike == opened
        total += opened
    assert total > 0
