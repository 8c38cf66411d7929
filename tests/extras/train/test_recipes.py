import runpy
import signal
import subprocess
import sys
import time
from dataclasses import fields

import numpy as np
import pytest
import torch
from helpers import DATA, ROOT, every_game, short
from PIL import Image

import sackson_envs as se
from sackson_envs import train
from sackson_envs.bots.networks.weights import read_weights
from sackson_envs.cli.main import main
from sackson_envs.train.credit import advantages, value_targets
from sackson_envs.train.sampling import sample

TINY = {"width": 8, "radius": 1, "games": 8, "rollout": 16, "minibatch": 64, "test_games": 2}
SEARCH = {"simulations": 4, "window": 200, "reuse": 1}
every_recipe = pytest.mark.parametrize("kind", [train.PPO, train.AlphaZero])

pytestmark = pytest.mark.filterwarnings("error::sackson_envs.IllegalActionWarning")


@pytest.fixture(autouse=True)
def in_a_folder_on_one_thread(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def tiny(kind, game="thrust", **settings):
    return kind(game, **TINY | (SEARCH if kind is train.AlphaZero else {}) | settings)


def parameters(recipe):
    return torch.nn.utils.parameters_to_vector(recipe.network.parameters()).detach().numpy().copy()


def test_rewards_go_to_the_seat_through_turns_of_several_actions():
    # Seat 0 acts twice, a bot and seat 1 once. Seat 0 ends the game, and seat 1 opens the next.
    seats = np.array([[0], [0], [-1], [1], [0], [1]])
    rewards = np.float32([[1, 0], [2, 0], [4, 100], [8, 10], [16, 20], [0, 1000]])[:, None]
    ends = np.array([[False]] * 4 + [[True], [False]])
    values = np.float32([1, 2, 3, 4, 5])

    whole = advantages(seats, rewards, ends, values, discount=0.5, gae_lambda=1)
    assert (whole + values)[:4].tolist() == [1 + 14 + 16 / 2, 14 + 16 / 2, 30, 16]
    one_step = advantages(seats, rewards, ends, values, discount=0.5, gae_lambda=0)
    assert (one_step + values)[:4].tolist() == [1 + 2, 14 + 4 / 2, 30, 16]
    assert np.isnan(whole[4])


def test_value_targets_are_seen_from_the_mover():
    seats, ends = np.array([[1], [2], [0]]), np.array([[False], [True], [False]])
    values = np.float32([[1, 0, 0], [1, 0, 0], [0.5, 0.25, 0.25]])[:, None]
    rewards = np.float32([[0, 0, 0], [1, -0.5, -0.5], [0, 0, 0]])[:, None]
    results = value_targets(seats, values, rewards, ends, value_lambda=1)[:, 0]
    assert results.tolist() == [[0, 0, 1], [0, 1, 0], [0.5, 0.25, 0.25]]
    mixed = value_targets(seats, values, rewards, ends, value_lambda=0.5)[:, 0]
    assert mixed[:2].tolist() == [[0.5, 0.25, 0.25], [0.5, 0.5, 0]]


def test_sampling_follows_the_chances():
    actions = sample(np.tile([0, 0.6, 0, 0.1, 0.3, 0], (20_000, 1)), np.random.default_rng(0))
    assert set(actions) == {1, 3, 4}
    assert np.allclose(np.bincount(actions)[[1, 3, 4]] / 20_000, [0.6, 0.1, 0.3], atol=0.015)


def test_ppo_learns_to_beat_random():
    ppo = train.PPO("thrust", width=32, games=64, rollout=32, minibatch=128, test_games=2)
    before = se.arena("thrust", [ppo.bot(), "random"], 200, seed=0).ratings[0].win_rate
    ppo.train(25_000, progress=False)
    after = se.arena("thrust", [ppo.bot(), "random"], 200, seed=0).ratings[0].win_rate
    assert before < 0.7 < 0.85 < after


def test_alphazero_learns_who_is_winning():
    zero = train.AlphaZero("thrust", width=32, games=64, simulations=8, minibatch=128, test_games=2)
    batch = zero.game.batch(300, seed=0)
    batch.reset()
    for _ in range(55):
        step = batch.step(batch.random_actions())
    leads = [np.subtract(*batch.state(i).scores()) * (1 - 2 * step.player[i]) for i in range(300)]
    zero.train(10_000, progress=False)
    chances = zero.evaluate(step.observation, step.action_mask)[1][:, 0]
    assert np.corrcoef(leads, chances)[0, 1] > 0.6


@every_recipe
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("thrust", {}),
        ("hex_thrust", {"players": 3}),
        ("passage", {"players": 4, "variant": "skill", "board": "triangle"}),
    ],
)
def test_any_game_trains_and_numpy_computes_what_pytorch_does(kind, name, options):
    game = se.game(name, **short(name, options))
    recipe = tiny(kind, game, checkpoint="run.npz", learning_rate=0.03)
    before = parameters(recipe)
    recipe.train(200, progress=False)
    assert np.abs(parameters(recipe) - before).max() > 0.01

    batch = game.batch(40, seed=0)
    batch.reset()
    for _ in range(30):
        planes, masks, *_ = batch.step(batch.random_actions())
    ours = read_weights("run.npz")[0].predict(planes, masks)
    for mine, theirs in zip(ours, recipe.network(planes, masks), strict=True):
        assert np.allclose(mine, theirs.detach().numpy(), atol=1e-4)
    assert np.array_equal(se.bot("trained:run.npz").act_batch(batch), ours[0].argmax(axis=1))


@every_game
def test_the_network_takes_no_positions_and_those_without_actions(name):
    network = train.Network(name, width=4)
    seen = network.game.new(0).observe(player=1)
    planes, masks = seen["observation"][None], seen["action_mask"][None]
    assert network(planes, masks)[1].isfinite().all()
    assert network(planes[:0], masks[:0])[0].shape == (0, network.game.num_actions)
    with pytest.raises(se.InvalidOptionError, match="planes and masks"):
        network(planes[0], masks[0])


@every_recipe
def test_the_seed_fixes_the_training(kind):
    state = torch.get_rng_state()
    runs = [parameters(tiny(kind, seed=seed).train(300, progress=False)) for seed in (1, 1, 2)]
    assert np.array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])
    assert torch.equal(state, torch.get_rng_state())


@every_recipe
def test_resuming_is_the_same_as_going_on(kind):
    first = tiny(kind, checkpoint="run.npz").train(256, progress=False)
    second = tiny(kind, checkpoint="run.npz")
    assert (second.steps, second.curve) == (256, first.curve)
    for recipe in (first, second):
        recipe.train(512, progress=False)
    assert np.array_equal(parameters(first), parameters(second))
    assert [point.steps for point in second.curve] == [0, 128, 256, 384, 512]


def test_only_the_networks_own_moves_count_against_opponents():
    ppo = tiny(train.PPO, "hex_thrust", opponents=["random"], rollout=60).train(1, progress=False)
    assert 4 * 60 + 20 < ppo.steps < 4 * 60 + 60  # Four games in all seats, and four in one of six.


def test_exported_weights_play_and_start_but_do_not_resume():
    ppo = tiny(train.PPO, checkpoint="run.npz").train(200, progress=False)
    ppo.export("bot.npz")
    assert np.allclose(
        parameters(tiny(train.AlphaZero, start="bot.npz")), parameters(ppo), atol=1e-3
    )
    assert se.selfplay(ppo.game, "trained:bot.npz", games=2, seed=0).steps > 20
    with pytest.raises(se.InvalidFileError, match=r"exported weights.*give it as start"):
        tiny(train.PPO, checkpoint="bot.npz")
    with pytest.raises(se.InvalidOptionError, match="is the checkpoint"):
        ppo.export("./run.npz")


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        (train.AlphaZero, {}, "not a checkpoint of alphazero"),
        (train.PPO, {"game": "passage"}, "not a checkpoint of ppo for game..passage"),
        (train.PPO, {"width": 9}, "with width 2 and radius 0, not for"),
    ],
)
def test_another_runs_checkpoint_is_left_alone(tmp_path, kind, changes, words):
    sample = (DATA / "checkpoint-format-1.npz").read_bytes()
    (path := tmp_path / "run.npz").write_bytes(sample)
    with pytest.raises(se.InvalidFileError, match=words):
        tiny(kind, checkpoint=path, **changes).train(10)
    assert path.read_bytes() == sample
    resumed = tiny(train.PPO, checkpoint=path, width=2, radius=0)
    assert resumed.steps == resumed.curve[-1].steps > 0


@pytest.mark.parametrize(
    ("kind", "settings", "words"),
    [
        (train.PPO, {"discount": 1.5}, "discount must be a number from 0 to 1"),
        (train.PPO, {"games": 2.0}, "games must be a whole number"),
        (train.PPO, {"games": 10**10}, "GiB of memory"),
        (train.PPO, {"opponents": "greedy"}, "a list of bot specs"),
        (train.PPO, {"opponents": ["clever"]}, "A bot must be one of"),
        (train.PPO, {"checkpoint": 3}, "path of a file"),
        (train.PPO, {"start": "missing.npz"}, "no file"),
        (train.AlphaZero, {"window": 10**11}, "GiB of memory"),
    ],
)
def test_bad_settings_are_named(kind, settings, words):
    with pytest.raises(se.SacksonError, match=words):
        tiny(kind, **settings)


@every_recipe
def test_a_network_that_is_not_finite_never_replaces_the_checkpoint(kind, tmp_path):
    recipe = tiny(kind, checkpoint="run.npz").train(100, progress=False)
    good = (tmp_path / "run.npz").read_bytes()
    recipe.network.places.data[:] = np.nan
    with pytest.raises(se.SacksonError, match="not finite"):
        recipe.train(1000, progress=False)
    assert (tmp_path / "run.npz").read_bytes() == good


@every_recipe
def test_the_docs_list_every_setting(kind):
    page = (ROOT / "docs" / "training.md").read_text()
    for each in fields(kind):
        if each.metadata:
            assert f"| `{each.name}` | {each.default} | {each.metadata['help']} |" in page


def command(steps, *more):
    settings = [f"{name}={value}" for name, value in TINY.items()]
    run = ["train", "PPO", "thrust", "run.npz", "--steps", str(steps), "--threads", "1"]
    return [*run, "--set", *settings, *more]


def test_the_command_trains_plots_and_exports(capsys):
    assert main(command(200, "opponents=random,greedy", "--export", "bot.npz")) == 0
    output = capsys.readouterr()
    assert "wins against random" in output.err
    assert "against greedy" in output.out
    assert Image.open("run.png").size == (500, 320)
    assert read_weights("bot.npz")[1]["settings"]["opponents"] == ["random", "greedy"]
    for setting, words in (("speed=3", "learning_rate"), ("games=many", "needs a whole number")):
        assert main(command(400, setting)) == 2
        assert words in capsys.readouterr().err


def test_ctrl_c_leaves_a_whole_checkpoint(tmp_path):
    process = subprocess.Popen(
        [sys.executable, "-m", "sackson_envs", *command(10**9)],
        # A job in the background inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not (tmp_path / "run.npz").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=20) == 130
    finally:
        process.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["run.npz"]
    assert len(tiny(train.PPO, checkpoint="run.npz").curve) == 1


@pytest.mark.parametrize("example", ["selfplay_ppo", "alphazero"])
def test_the_example_runs(example, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, "1"])
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"))
    assert "% of its games" in capsys.readouterr().out
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".npz", ".png"]
