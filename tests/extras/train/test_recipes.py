import runpy
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from helpers import DATA, ROOT, every_game, short
from PIL import Image

import sackson_envs as se
from sackson_envs import train
from sackson_envs.base.docstrings import described_arguments
from sackson_envs.bots.networks import sparse
from sackson_envs.bots.networks.weights import read_weights
from sackson_envs.bots.search.guided import bot_settings
from sackson_envs.cli.main import main
from sackson_envs.engine.position import legal_slots
from sackson_envs.train import advantages
from sackson_envs.train.alphazero import value_targets
from sackson_envs.train.curve import Curves
from sackson_envs.train.fact_lists import fact_lists, sum_rows
from sackson_envs.train.rollouts import sample

TINY = {"width": 8, "games": 8, "rollout": 16, "minibatch": 64, "test_games": 2}
SEARCH = {"simulations": 4, "window": 200, "reuse": 1}
TEXT = {"capture_output": True, "text": True}
every_recipe = pytest.mark.parametrize("kind", [train.PPO, train.AlphaZero])

pytestmark = pytest.mark.filterwarnings("error::sackson_envs.IllegalActionWarning")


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


def test_the_default_bot_samples_where_that_is_clearly_better():
    point = train.CurvePoint
    for sampled, expected in (((0.78, 0.1), True), ((0.11, 0), False), ((0.02, 0), False)):
        curves = Curves().extended(point(9, 0.08, 0), point(9, *sampled), 240)
        assert curves.sample == expected and curves.best[0][1:] == (
            sampled if expected else (0.08, 0)
        )

    ppo, positions = tiny(train.PPO, checkpoint="run.npz"), se.game("thrust").deal(200, seed=0)
    for samples in (False, True):
        ppo.train(ppo.steps + 1, progress=False)
        ppo._training.curves = ppo._training.curves._replace(sample=samples)
        ppo.export("bot.npz")
        for bot in (ppo.bot(), se.bot("trained:bot.npz", seed=0)):
            assert (bot.act_batch(positions) != bot.act_batch(positions)).any() == samples
    assert train.PPO("thrust", checkpoint="run.npz").curves == ppo.curves
    assert [len(points) for points in ppo.curves.values()] == [len(ppo.curve)] * 2
    with pytest.raises(se.InvalidOptionError, match="searches does not sample"):
        tiny(train.AlphaZero).bot(8, sample=True)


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
    ("name", "options", "width", "planes"),
    [
        ("thrust", {}, 130, "all"),
        ("hex_thrust", {"players": 3}, 8, "all"),
        ("passage", {"players": 4, "variant": "skill", "board": "triangle"}, 64, "all"),
        ("thrust", {}, 130, "raw"),
        ("hex_thrust", {"players": 3}, 8, ["own", "opponent_5", "range", "red"]),
        ("passage", {"players": 3}, 64, "raw"),
    ],
)
def test_any_game_trains_and_compiled_code_computes_what_pytorch_does(
    kind, name, options, width, planes
):
    game = se.game(name, **short(name, options))
    recipe = tiny(kind, game, checkpoint="run.npz", learning_rate=0.01, width=width, planes=planes)
    before = parameters(recipe)
    recipe.train(200, progress=False)
    assert np.abs(parameters(recipe) - before).max() > 0.01

    batch = game.batch(40, seed=0, planes=planes)
    batch.reset()
    for _ in range(30):
        planes, masks, *_ = batch.step(batch.random_actions())
    positions = batch.positions().array
    found = sparse.outputs(game.rules, positions, read_weights("run.npz")[0].packed, 1)
    logits, values = (part.detach().numpy() for part in recipe.network(planes, masks))
    actions, used = legal_slots(positions)
    compiled = found["logits"][:, : used.shape[1]]
    assert np.allclose(compiled[used], np.take_along_axis(logits, actions, 1)[used], atol=1e-4)
    assert np.allclose(found["values"][:, : game.num_players], values, atol=1e-4)
    chosen = se.bot("trained:run.npz").act_batch(batch)
    assert np.allclose(logits[range(40), chosen], logits.max(axis=1), atol=1e-4)


def test_the_compiled_search_is_the_search_with_the_networks_function():
    zero = tiny(train.AlphaZero, learning_rate=0.01).train(500, progress=False)
    positions = zero.game.deal(60, seed=0)
    found = se.search(positions, zero.evaluate, 30, exploration=bot_settings(2, 30)[1])
    assert np.mean(found.actions == zero.bot(30).act_batch(positions)) > 0.95
    values = se.analyse(positions[0], zero.bot(30)).values
    assert values[found.actions[0]] == pytest.approx(found.action_values[0, found.actions[0]], 1e-4)


def test_the_gradient_of_the_facts_is_pytorchs_own():
    game = se.game("thrust")
    rows, bounds, _ = fact_lists(game.rules, game.deal(20, seed=0).array)
    table, weights = torch.randn(game.rules.fact_count, 70), torch.randn(len(bounds) - 1, 70)
    gradients = []
    for each in (table.clone().requires_grad_(), table.double().requires_grad_()):
        (sum_rows(each, rows, bounds) * weights).sum().backward()
        gradients.append(each.grad.float())
    assert gradients[0].abs().max() > 1 and torch.allclose(*gradients, atol=1e-4)


@every_game
@pytest.mark.parametrize("planes", ["all", "raw"])
def test_the_network_takes_no_positions_and_those_without_actions(name, planes):
    network = train.Network(name, width=4, planes=planes)
    seen = network.game.new(0).observe(player=1, planes=planes)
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
    second = tiny(kind, checkpoint=shutil.copy("run.npz", "copy.npz"))
    assert (second.steps, second.curve) == (256, first.curve)
    for recipe in (first, second):
        recipe.train(512, progress=False)
    assert np.array_equal(parameters(first), parameters(second))
    assert [point.steps for point in second.curve] == [0, 128, 256, 384, 512]


@every_recipe
def test_only_the_networks_own_moves_count_against_opponents(kind):
    run = tiny(kind, "hex_thrust", opponents=["random"], rollout=60).train(1, progress=False)
    assert 4 * 60 + 20 < run.steps < 4 * 60 + 60  # Four games in all seats, and four in one of six.


@every_recipe
def test_opponents_may_be_functions_bots_and_earlier_copies(kind):
    shown = []

    def first_legal(planes, masks):
        shown.append(len(planes))
        return masks.argmax(axis=1)

    opponents = [first_legal, se.bot("greedy"), " Earlier", tiny(kind, seed=1).bot()]
    tiny(kind, opponents=opponents, games=10, checkpoint="run.npz").train(300, progress=False)
    names = read_weights("run.npz")[1]["settings"]["opponents"]
    assert names == ["first_legal", "greedy", "earlier", kind.name] and max(shown) >= 2


@pytest.mark.parametrize("settings", [{}, {"method": "gumbel"}, {"method": "puct"}])
def test_the_callback_gets_numbers_after_each_update(settings):
    seen, kind = [], train.AlphaZero if settings else train.PPO
    recipe = tiny(kind, callback=seen.append, **settings).train(128 * 40, progress=False)
    assert [stats["steps"] for stats in seen] == list(range(128, 128 * 41, 128))
    names = {"loss", "policy_loss", "value_loss", "entropy", "kl", "steps_per_second"}
    for stats in seen:
        assert names < stats.keys() and {type(value) for value in stats.values()} == {int, float}
        assert min(stats["kl"] + 1e-6, stats["entropy"], stats["steps_per_second"]) > 0
    points = [[s[key] for key in train.CurvePoint._fields] for s in seen if "against_greedy" in s]
    assert points == [list(point) for point in recipe.curve[1:]]


def test_a_checkpoint_in_use_is_refused(tmp_path):
    def meanwhile(stats):
        (tmp_path / "link.npz").symlink_to("run.npz")
        with pytest.raises(se.OrderError, match=r"Another run is writing to link\.npz"):
            tiny(train.PPO, checkpoint="link.npz").train(1000, progress=False)
        other = subprocess.run([sys.executable, "-m", "sackson_envs", *command(999)], **TEXT)
        assert other.returncode == 2 and "Another run is writing to run.npz" in other.stderr

    late = tiny(train.PPO, checkpoint="run.npz")
    tiny(train.PPO, checkpoint="run.npz", callback=meanwhile).train(1, progress=False)
    assert tiny(train.PPO, checkpoint="link.npz").train(129, progress=False).steps == 256
    with pytest.raises(se.OrderError, match=r"Another run wrote run\.npz"):
        late.train(1, progress=False)
    assert read_weights("run.npz")[1]["steps"] == 256


def test_advantages_take_whole_arrays_and_the_last_values():
    seats, ends = torch.tensor([[0], [-1], [1]]), np.zeros((3, 1))
    rewards, values = [[[1, 2]], [[4, 8]], [[16, 32]]], torch.tensor([[1.0], [9.0], [2.0]])
    found = advantages(seats, rewards, ends, values.requires_grad_(), 0.5, 1, [[100, 200]])
    assert np.array_equal(found, [[21 + 50 - 1], [np.nan], [32 + 100 - 2]], equal_nan=True)
    for change, words in (
        ({"seats": [[0], [2], [1]]}, "from -1 to 1"),
        ({"rewards": np.zeros((3, 1))}, "time × games × players"),
        ({"values": [1, 2, 3]}, r"values must be numbers of the shape time × games, \(3, 1\)"),
        ({"last_values": [1, 2]}, "games × players"),
        ({"discount": 2}, "discount must be"),
    ):
        with pytest.raises(se.InvalidOptionError, match=words):
            advantages(
                **{"seats": seats, "rewards": rewards, "ends": ends, "values": values} | change
            )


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
        (train.PPO, {"width": 9}, "width=2, not 9"),
    ],
)
def test_another_runs_checkpoint_is_left_alone(tmp_path, kind, changes, words):
    sample = (DATA / "checkpoint-format-1.npz").read_bytes()
    (path := tmp_path / "run.npz").write_bytes(sample)
    with pytest.raises(se.InvalidFileError, match=words):
        tiny(kind, checkpoint=path, **changes).train(10)
    assert path.read_bytes() == sample
    resumed = train.PPO("thrust", checkpoint=path)
    assert resumed.steps == resumed.curve[-1].steps > 0


@pytest.mark.parametrize(
    ("kind", "settings", "words"),
    [
        (train.PPO, {"discount": 1.5}, "discount must be a number from 0 to 1"),
        (train.PPO, {"games": 2.0}, "games must be a whole number"),
        (train.PPO, {"games": 10**10}, "GiB of memory"),
        (train.PPO, {"opponents": "greedy"}, "a list of bot specs"),
        (train.PPO, {"opponents": ["clever"]}, "A bot must be one of"),
        (train.PPO, {"device": "nowhere"}, "cannot use the device 'nowhere'"),
        (train.PPO, {"device": "meta"}, "cannot use the device 'meta'"),
        (train.PPO, {"callback": "print"}, "callback must be a function"),
        (train.AlphaZero, {"method": "uct"}, "method must be one of"),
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
    recipe.network.facts.data[:] = np.nan
    with pytest.raises(se.SacksonError, match="not finite"):
        recipe.train(1000, progress=False)
    assert (tmp_path / "run.npz").read_bytes() == good


@every_recipe
def test_the_docs_list_every_setting(kind):
    page = (ROOT / "docs" / "training.md").read_text()
    texts = described_arguments(kind)
    for name, default in kind.setting_defaults().items():
        assert f"| `{name}` | {default} | {texts[name]} |" in page


def command(steps, *more):
    settings = [f"{name}={value}" for name, value in TINY.items()]
    run = ["train", "PPO", "thrust", "run.npz", "--steps", str(steps), "--threads", "1"]
    return [*run, "--set", *settings, *more]


def test_an_export_replaces_only_its_own_runs_earlier_one(capsys, tmp_path):
    other = tiny(train.PPO, checkpoint="long.npz", seed=1).train(1, progress=False)
    other.export("weights.npz")
    (tmp_path / "game.json").write_text("{}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(se.InvalidOptionError, match="another run's checkpoint"):
        tiny(train.PPO).export("long.npz")
    for name in ("long.npz", "weights.npz", "game.json"):
        assert main(command(1, "--start", "long.npz", "--export", name)) == 2
        assert "--overwrite" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert main(command(1, "--export", "long.npz", "--overwrite")) == 0
    assert main(command(129, "--export", "long.npz")) == 0
    assert read_weights("long.npz")[1]["steps"] == 256


def test_the_command_trains_plots_and_exports(capsys):
    assert main(command(200, "opponents=random,greedy", "--export", "bot.npz")) == 0
    output = capsys.readouterr()
    assert not output.err  # A redirected log gets no bar.
    assert "against greedy" in output.out
    assert Image.open("run.png").size == (500, 320)
    assert read_weights("bot.npz")[1]["settings"]["opponents"] == ["random", "greedy"]
    for path in (".", "missing/run.npz"):
        assert main([*command(1)[:3], path, "--steps", "1"]) == 2
        assert main(command(400, "--export", path)) == 2
        assert (
            capsys.readouterr().err.count(path) >= 2 and read_weights("run.npz")[1]["steps"] < 400
        )
    for setting, words in (("speed=3", "learning_rate"), ("games=many", "needs a whole number")):
        assert main(command(400, setting)) == 2
        assert words in capsys.readouterr().err


def test_ctrl_c_leaves_a_whole_checkpoint(tmp_path):
    tiny(train.PPO).train(1, progress=False)  # Ctrl-C ends a process outright while it compiles.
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


def test_the_psro_example_prints_a_table_and_a_mixture(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["psro", "2", "20000"])
    found = runpy.run_path(str(ROOT / "examples" / "psro.py"))
    wins, mixture = found["wins"], found["mixture"]
    assert wins + wins.T == pytest.approx(np.ones((3, 3))) and wins[1, 0] > 0.7
    assert (mixture @ wins).min() == pytest.approx(0.5) and mixture[0] == pytest.approx(0)
    assert "response 2" in capsys.readouterr().out


@pytest.mark.parametrize("example", ["selfplay_ppo", "alphazero"])
def test_the_example_runs(example, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, "1"])
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"))
    assert "% of its games" in capsys.readouterr().out
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".npz", ".png"]
