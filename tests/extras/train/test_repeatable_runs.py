"""A run is one thing, however it is cut up."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DATA
from torch import nn

import sackson_envs as se
from sackson_envs import train
from sackson_envs.base.archive import read_archive, write_archive
from sackson_envs.cli.main import main

THRUST = se.game("thrust")
TINY = {"width": 4, "games": 8, "rollout": 24, "minibatch": 64, "test_games": 2}
SEARCH = {"simulations": 4, "window": 300, "reuse": 1}
every_recipe = pytest.mark.parametrize("kind", [train.PPO, train.AlphaZero])


class Conv(nn.Module):
    """With all that carries a state from one update to the next."""

    def __init__(self, norm=lambda layer: layer, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        first = nn.Conv2d(len(THRUST.plane_names), 2, 3, padding=1)
        self.body = nn.Sequential(first, nn.BatchNorm2d(2), nn.Flatten(), nn.Dropout(0.1))
        self.head = norm(nn.Linear(80, THRUST.num_actions + 2))
        self.seldom = nn.Parameter(torch.ones(()))

    def forward(self, planes, masks):
        answer = self.head(self.body(planes.permute(0, 3, 1, 2)))
        return (answer * self.seldom if torch.rand(()) < 0.5 else answer).split([122, 2], dim=1)


def tiny(kind, game=THRUST, **settings):
    return kind(game, **TINY | (SEARCH if kind is train.AlphaZero else {}) | settings)


def same_weights(a, b):
    pairs = zip(a.network.state_dict().values(), b.network.state_dict().values(), strict=True)
    return a.steps == b.steps and all(torch.equal(*pair) for pair in pairs)


def played(game, count):
    (batch := game.batch(count, seed=0)).reset()
    for _ in range(9):
        batch.step(batch.random_actions())
    return batch.positions()


@every_recipe
@pytest.mark.parametrize("network", ["facts", "raw", "module", "dice"])
def test_a_run_in_pieces_is_the_unbroken_run(kind, network):
    game = se.game("passage", max_rounds=6) if network == "dice" else THRUST
    chosen = {"seed": 3, "learning_rate": 0.01, "decay_steps": 900}
    chosen |= {"opponents": ["earlier", "random"], "planes": "raw" if network == "raw" else "all"}
    chosen |= {"starts": played(game, 5) if network in ("raw", "dice") else None}

    def module(seed=0):
        return (
            Conv(seed=seed).to(memory_format=torch.channels_last) if network == "module" else None
        )

    whole = tiny(kind, game, network=module(), **chosen).train(1000, progress=False)
    tiny(kind, game, network=module(), checkpoint="run.npz", **chosen).train(100, progress=False)
    run = kind(game, network=module(1), checkpoint="run.npz").train(450, progress=False)
    run = pickle.loads(pickle.dumps(run)).train(600, progress=False).train(750, progress=False)
    run = kind(game, network=module(2), checkpoint="run.npz").train(1000, progress=False)
    assert same_weights(run, whole) and set(whole.curve) <= set(run.curve)


@every_recipe
def test_ctrl_c_keeps_every_whole_round(kind):
    whole, seen = tiny(kind, network=Conv()).train(900, progress=False), []
    run, step = tiny(kind, network=Conv(), checkpoint="run.npz", callback=seen.append), []

    def interrupt(*_):
        step.append(len(seen))
        if step.count(3) == 2:  # After the second gradient step of the fourth round.
            raise KeyboardInterrupt

    run._training.optimizer.register_step_post_hook(interrupt)
    with pytest.raises(KeyboardInterrupt):
        run.train(900, progress=False)
    resumed = kind(THRUST, network=Conv(), checkpoint=shutil.copy("run.npz", "copy.npz"))
    assert run.steps == resumed.steps == seen[-1]["steps"] == 3 * 8 * 24
    for each in (run, resumed):
        assert same_weights(each.train(900, progress=False), whole) and each.curve == whole.curve


def test_a_run_against_a_pool_in_pieces_is_the_unbroken_run():
    def run(**more):
        pool = se.Pool(["random", "greedy", "sampled"], [1, 2, 3])
        return tiny(train.PPO, opponents=pool, rollout=8, **more)

    for steps in (100, 300):
        part = run(checkpoint="run.npz").train(steps, progress=False)
    assert same_weights(part.train(600, progress=False), run().train(600, progress=False))


def test_the_schedules_follow_the_steps_alone():
    seen = []
    run = tiny(train.PPO, rollout=8, learning_rate=0.01, decay_steps=256, callback=seen.append)
    for steps in range(64, 385, 64):
        run.train(steps, progress=False)
    rates = [stats["learning_rate"] for stats in seen]
    assert rates == pytest.approx([0.01, 0.0075, 0.005, 0.0025, 0.0002, 0.0002])
    points = [point.steps // 64 for point in run.train(64 * 37, progress=False).curve]
    assert points == [*range(7), 8, 12, 16, 24, 32, 37]


def test_a_setting_that_differs_is_refused_even_if_it_is_the_default():
    chosen = {"learning_rate": 0.004, "opponents": ["greedy"], "starts": played(THRUST, 3)}
    run = tiny(train.PPO, checkpoint="run.npz", **chosen).train(1, progress=False)
    before = Path("run.npz").read_bytes()
    changes = {"seed": 1, "learning_rate": 0.001, "opponents": (), "starts": played(THRUST, 4)}
    for name, value in (changes | {"planes": "raw", "decay_steps": 5}).items():
        with pytest.raises(se.InvalidFileError, match=rf"a run with {name}=.*as start="):
            train.PPO(THRUST, checkpoint="run.npz", **{name: value})
    assert tiny(train.PPO, checkpoint="run.npz", **chosen).steps == run.steps
    run.games = 4
    with pytest.raises(se.OrderError, match=r"games was changed.*start="):
        run.train(1000, progress=False)
    assert Path("run.npz").read_bytes() == before


def test_an_opponent_that_is_no_spec_must_be_given_again():
    def greedy(planes, masks):
        return masks.argmax(axis=1)

    tiny(train.PPO, checkpoint="run.npz", opponents=[greedy]).train(1, progress=False)
    with pytest.raises(se.InvalidFileError, match="Give them again, as opponents="):
        train.PPO(THRUST, checkpoint="run.npz")
    assert train.PPO(THRUST, checkpoint="run.npz", opponents=[greedy]).games == 8


def test_an_opponent_that_has_changed_is_refused():
    def agent(seed):
        tiny(train.PPO, seed=seed).export("agent.npz")
        return "trained:agent.npz"

    def function(pick):
        return lambda planes, masks: pick(masks * (1 + np.arange(masks.shape[1])), masks)

    def response(player):
        return train.best_response(THRUST, player, 1, checkpoint="run.npz", rated_games=2, **TINY)

    first, last = function(lambda _, m: m.argmax(axis=1)), function(lambda m, _: m.argmax(axis=1))
    for same, other in (
        (lambda: agent(1), lambda: agent(2)),
        (lambda: first, lambda: last),
        (lambda: se.Pool(["greedy", agent(1)]), lambda: se.Pool(["greedy", agent(2)])),
    ):
        Path("run.npz").unlink(missing_ok=True)
        assert response(same()) == response(same())
        before = Path("run.npz").read_bytes()
        with pytest.raises(se.InvalidFileError, match="now play differently"):
            response(other())
        assert Path("run.npz").read_bytes() == before
    with pytest.raises(se.InvalidFileError, match="a run with opponents="):
        response(se.Pool(["greedy", agent(1)], [1, 2]))


def test_a_pickled_run_keeps_its_opponent_when_the_file_changes():
    tiny(train.PPO, seed=1).export("agent.npz")
    run = tiny(train.PPO, opponents=["trained:agent.npz"]).train(1, progress=False)
    data = pickle.dumps(run)
    tiny(train.PPO, seed=2).export("agent.npz")
    assert same_weights(pickle.loads(data).train(400, False), run.train(400, False))


def test_a_run_resumes_against_an_opponent_with_random_numbers_of_its_own():
    def sampler(planes, masks, rng=np.random.default_rng(0)):  # noqa: B008
        return (masks * (1 + rng.random(masks.shape))).argmax(axis=1)

    steps = tiny(train.PPO, checkpoint="run.npz", opponents=[sampler]).train(1, False).steps
    assert tiny(train.PPO, checkpoint="run.npz", opponents=[sampler]).steps == steps > 0


def test_a_run_resumes_only_with_its_own_start():
    for seed in (1, 2):
        tiny(train.PPO, seed=seed).export(f"{seed}.npz")
    run = tiny(train.PPO, checkpoint="run.npz", start="1.npz").train(1, progress=False)
    tiny(train.PPO, checkpoint="plain.npz").train(1, progress=False)
    run.export("own.npz")
    for start in ("1.npz", "own.npz", None):
        assert same_weights(tiny(train.PPO, checkpoint="run.npz", start=start), run)
    for path, start, words in (
        ("run.npz", "2.npz", "did not begin with"),
        ("plain.npz", "1.npz", "did not begin with"),
        ("run.npz", "nope.npz", "no file"),
    ):
        with pytest.raises(se.InvalidFileError, match=words):
            tiny(train.PPO, checkpoint=path, start=start)


def test_a_killed_run_knows_its_own_snapshots():
    def resumed():
        return tiny(train.PPO, checkpoint="run.npz", snapshots="snaps", rollout=8)

    resumed().train(64, progress=False)
    before = Path("run.npz").read_bytes()
    resumed().train(1024, progress=False)
    later = Path("snaps/512.npz").read_bytes()
    Path("run.npz").write_bytes(before)  # As after a kill.
    assert resumed().train(320, progress=False).train(1100, progress=False).steps == 1152
    assert np.array_equal(np.load("snaps/512.npz")["heads"], np.load(io.BytesIO(later))["heads"])


def test_an_earlier_copy_plays_its_game_to_the_end():
    run, seen = tiny(train.PPO, opponents=["earlier"], selfplay=False, rollout=8), {}

    def note(stats):
        games, copies = run._training._running_games(), run._training.play.copies
        for number, members in zip(
            games._numbers[~games._ended], games.members[~games._ended], strict=True
        ):
            seen.setdefault(number, set()).add(copies[members.max()]["heads"].sum().item())

    run.callback = note
    run.train(3000, progress=False)
    assert {len(met) for met in seen.values()} == {1} and len(set.union(*seen.values())) > 10


def test_more_opponents_than_games_all_play_from_both_seats():
    met = set()

    def opponent(number):
        def act(positions):
            met.update((number, seat) for seat in positions.player)
            return positions.action_mask().argmax(axis=1)

        return se.as_bot(act, takes="positions")

    tiny(train.PPO, opponents=list(map(opponent, range(10))), rollout=100).train(1400, False)
    assert len(met) == 20


def test_only_the_latest_copies_are_kept():
    run = tiny(train.PPO, checkpoint="run.npz", opponents=["earlier"], rollout=8)
    run.train(3000, progress=False)
    copies = read_archive("run.npz")[1]["earlier.heads"]
    assert len(run.curve) > 12 and len(np.unique(copies, axis=0)) == len(copies) == 10


def test_the_command_resumes_with_the_checkpoints_settings(capsys):
    Path("starts.json").write_text(json.dumps([state.to_dict() for state in played(THRUST, 3)]))
    chosen = "learning_rate=0.004 opponents=greedy games=8 test_games=2 width=4 planes=own,red "
    chosen += "reward=margin clip=0.1 decay_steps=700 starts=starts.json channels_first=true"

    def command(file, steps, *more):
        return main(["train", "ppo", "thrust", file, "--threads", "1", "--steps", steps, *more])

    assert command("whole.npz", "800", "--seed", "2", "--set", *chosen.split()) == 0
    assert command("run.npz", "1", "--seed", "2", "--set", *chosen.split()) == 0
    assert command("run.npz", "800", "--set", "snapshots=points") == 0
    assert Path("run.npz").read_bytes() == Path("whole.npz").read_bytes()
    assert read_archive("run.npz")[0]["settings"]["planes"] == ["own", "red"]
    assert list(Path("points").iterdir())
    assert command("run.npz", "9999", "--seed", "0") == 2
    assert "seed=2, not 0" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:.*weight_norm.*deprecated")
@pytest.mark.parametrize(
    "norm", [nn.utils.spectral_norm, nn.utils.weight_norm, nn.utils.parametrizations.spectral_norm]
)
def test_normalised_layers_train_and_resume(norm):
    whole = tiny(train.PPO, network=Conv(norm), opponents=["earlier"]).train(400, progress=False)
    tiny(train.PPO, network=Conv(norm), opponents=["earlier"], checkpoint="run.npz").train(1, False)
    resumed = train.PPO(THRUST, network=Conv(norm, seed=1), checkpoint="run.npz")
    assert same_weights(resumed.train(400, progress=False), whole)


def test_a_compiled_modules_checkpoint_fits_the_plain_one_and_the_reverse():
    with torch.compiler.set_stance("force_eager"):
        compiled = torch.compile(Conv(), backend="eager")
        first = tiny(train.PPO, network=compiled, checkpoint="run.npz").train(1, progress=False)
        plain = train.PPO(THRUST, network=Conv(seed=1), checkpoint="run.npz")
        assert same_weights(first, plain)
        plain.train(200, progress=False)
        assert same_weights(train.PPO(THRUST, network=compiled, checkpoint="run.npz"), plain)


def test_a_run_whose_checkpoint_would_not_fit_is_refused_at_once():
    with pytest.raises(se.InvalidOptionError, match="MiB of games, starts and window"):
        tiny(train.AlphaZero, window=3_000_000, checkpoint="run.npz")
    (large := Conv()).register_buffer("large", torch.empty(7_000_000))
    tiny(train.PPO, network=large, checkpoint="run.npz")
    with pytest.raises(se.InvalidOptionError, match="10 earlier copies"):
        tiny(train.PPO, network=large, checkpoint="run.npz", opponents=["earlier"])


def test_a_checkpoint_of_format_3_goes_on_with_its_games():
    path = shutil.copy(DATA / "trainings" / "raw-format-3.npz", "run.npz")
    run = train.AlphaZero(THRUST, checkpoint=path)
    assert (run.planes, run.opponents, len(run.starts)) == ("raw", ("earlier", "greedy"), 3)
    expected = json.loads((DATA / "trainings" / "results-format-3.json").read_text())
    assert run._training.play.window.positions.scores().sum() == expected["scores"]
    values = run.evaluate(run.starts.observe(), run.starts.action_mask())[1]
    assert values[:, 0] == pytest.approx(expected["values"], abs=1e-5)
    assert run.train(run.steps + 1, progress=False).steps > expected["steps"]


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("games.actions", lambda a: a[::-1], "Game .*, action"),
        ("games.actions", lambda a: a + 1000, "action"),
        ("games.actions", lambda a: a[:, 1:], "does not fit the run"),
        ("games.begins", lambda a: np.vstack([a[:-1], ~a[-1:]]), "begins where none has ended"),
        ("games.begins", np.zeros_like, "has no beginning"),
        ("games.dealt", lambda a: a - 10**6, "out of range"),
        ("window.policies", lambda a: a[1:], "does not fit the run"),
        ("window.chances", lambda a: a * np.nan, "not finite"),
        ("earlier.facts", lambda a: a * np.inf, "not finite"),
        ("exp_avg_sq.heads", lambda a: a - 1, "out of range"),
        ("adam_steps", lambda a: a / 2, "wrong kind of number"),
        ("starts", lambda a: a[:-1], "cut off"),
        ("settings", lambda found: found | {"games": -1}, "games must be a whole number"),
        ("settings", lambda found: found | {"opponents": ["os:getcwd"]}, "Give them again"),
        ("settings", lambda found: [], "settings must be a dict"),
    ],
)
def test_a_damaged_checkpoint_is_named(name, change, words):
    header, arrays = read_archive(DATA / "trainings" / "raw-format-3.npz")
    part = header if name in header else arrays
    part[name] = change(part[name])
    write_archive("run.npz", header, arrays)
    with pytest.raises(se.InvalidFileError, match=rf"run\.npz: .*{words}"):
        train.AlphaZero(THRUST, checkpoint="run.npz")


def test_an_earlier_releases_checkpoint_resumes_with_its_settings():
    path = shutil.copy(DATA / "trainings" / "alphazero-checkpoint.npz", "run.npz")
    run = train.AlphaZero(THRUST, checkpoint=path).train(200, progress=False)
    assert (run.method, run.window, run.minibatch, run.width) == ("puct", 500, 32, 2)
    again = train.AlphaZero(THRUST, checkpoint=shutil.copy(path, "copy.npz"))
    assert same_weights(run.train(400, progress=False), again.train(400, progress=False))
