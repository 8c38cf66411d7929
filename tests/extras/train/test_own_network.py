"""The recipes with a user's own module."""

import runpy
import shutil
import sys

import numpy as np
import pytest
import torch
from helpers import DATA, ROOT, every_game
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import sackson_envs as se
from sackson_envs import train
from sackson_envs.interop.pytorch import BoardNet

THRUST = se.game("thrust")
SMALL = {"games": 8, "rollout": 16, "minibatch": 64, "test_games": 2}
every_recipe = pytest.mark.parametrize("kind", [train.PPO, train.AlphaZero])


class Own(nn.Module):
    """It has what makes a module awkward to store and to play."""

    def __init__(self, width=4, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.body = nn.Sequential(
            nn.Flatten(), nn.LazyLinear(width), nn.BatchNorm1d(width), nn.Dropout(0.1), nn.Tanh()
        )
        self.policy, self.value = nn.Linear(width, THRUST.num_actions), nn.Linear(width, 2)
        self.temperature, self.tied = nn.Parameter(torch.tensor(1.0)), self.value
        self.frozen = nn.Parameter(torch.ones(3), requires_grad=False)
        self.register_buffer("floor", torch.tensor(-torch.inf))

    def forward(self, planes, masks):
        assert planes.dtype == torch.float32 and planes.max() <= 1 and masks.dtype == torch.bool
        hidden = self.body(planes)
        logits = torch.where(masks, self.policy(hidden) / self.temperature, self.floor)
        return logits, self.tied(hidden)


def small(kind, network, **settings):
    search = {"simulations": 4, "reuse": 1} if kind is train.AlphaZero else {}
    return kind(THRUST, network=network, **SMALL | search | settings)


def same_state(a, b):
    return all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


@every_recipe
def test_it_trains_in_place_and_resumes_exactly(kind):
    module = Own()
    first = small(kind, module, checkpoint="run.npz", opponents=["earlier"])
    first.train(200, progress=False)
    assert first.network is module and module.temperature != 1
    copy = shutil.copy("run.npz", "copy.npz")
    second = small(kind, Own(seed=1), checkpoint=copy, opponents=["earlier"])
    assert same_state(module, second.network) and second.curve == first.curve
    for recipe in (first, second):
        recipe.train(500, progress=False)
    assert same_state(module, second.network)
    with np.load("run.npz", allow_pickle=False) as arrays:
        assert arrays["module.body.2.num_batches_tracked"].dtype == np.int64


def test_its_bot_is_a_copy_that_plays_in_the_arena():
    zero, positions = small(train.AlphaZero, Own(), learning_rate=0.1), THRUST.deal(50, seed=0)
    bot = zero.bot()
    before = bot.act_batch(positions)
    zero.train(300, progress=False)
    assert np.array_equal(bot.act_batch(positions), before)
    assert not np.array_equal(zero.bot().act_batch(positions), before)
    assert len(se.arena(THRUST, [zero.bot(5), zero.bot(), bot], 6, seed=0).ratings) == 3
    with pytest.raises(se.InvalidOptionError, match="no network for"):
        bot.act(se.game("passage").new(0))


@pytest.mark.parametrize("make", [Own, lambda: train.Network(THRUST, 4, planes="raw")])
def test_sampled_play_follows_the_policy_on_any_number_of_threads(make):
    ppo, state = small(train.PPO, make(), learning_rate=0.05).train(500, False), THRUST.new(0)
    seen = {
        name: torch.tensor(part[None]) for name, part in state.observe(planes=ppo.planes).items()
    }
    logits = ppo.network.eval()(seen["observation"], seen["action_mask"] != 0)[0]
    chances = logits.softmax(dim=1)[0].detach().numpy()
    actions = ppo.bot(sample=True).act_batch(se.Positions.of([state] * 20_000))
    assert np.ptp(chances[state.legal_actions()]) > 0.05
    assert np.bincount(actions, minlength=122) / 20_000 == pytest.approx(chances, abs=0.012)
    one, two = (se.selfplay(THRUST, ppo.bot(sample=True), 300, 0, threads) for threads in (1, 2))
    assert np.array_equal(one.scores, two.scores)


def test_it_learns_through_the_symmetries():
    class ByGain(nn.Module):
        """Only if a symmetry maps planes and actions alike can it learn that gains are good."""

        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.zeros(()))

        def forward(self, planes, masks):
            gains = planes[..., 12:14].permute(0, 3, 1, 2).flatten(1)
            lead = 20 * planes[..., 11].amax(dim=(1, 2)) - 10
            logits = nn.functional.pad(10 * self.weight * gains, (0, masks.shape[1] - 80))
            return logits, torch.stack([lead, -lead], dim=1)

    zero, positions = small(train.AlphaZero, ByGain(), learning_rate=0.05), THRUST.deal(9, seed=0)
    assert zero.train(3000, progress=False).network.weight > 0.3
    plain = zero._training.model.outputs(positions.array)[0]
    for symmetry in THRUST.symmetries:
        assert torch.equal(zero._training.model.outputs(positions.array, symmetry)[0], plain)


@every_game
def test_board_net_is_a_convolution_on_the_cells_of_the_board(name):
    network, positions = BoardNet(name, channels=3, layers=1), se.game(name).deal(5, seed=0)
    planes, masks = positions.observe(planes="raw"), positions.action_mask()
    logits, values = network(planes, masks)
    assert logits.shape == masks.shape and values.shape == (5, positions.game.num_players)
    assert (logits[masks != 0] != 0).all()
    assert network.cells == {"thrust": 40, "hex_thrust": 121, "passage": 64}[name]
    cells, grid = torch.randn(5, network.cells, 3), torch.zeros(5, np.prod(network.grid), 3)
    grid[:, network.spots] = cells
    whole = network.trunks[0](grid.unflatten(1, network.grid)).view_as(grid)[:, network.spots]
    assert torch.allclose(network._convolved(network.trunks[0], cells), whole, atol=1e-5)


@every_recipe
def test_a_recipe_takes_its_planes_from_a_board_net(kind):
    first = small(kind, BoardNet(THRUST, ["own", "red"]), checkpoint="run.npz").train(100, False)
    again = kind(THRUST, network=BoardNet(THRUST, ["own", "red"]), checkpoint="run.npz")
    assert again.planes == ("own", "red") and same_state(first.network, again.network)
    with pytest.raises(se.InvalidOptionError, match="network is for the planes 'raw'"):
        small(kind, BoardNet(THRUST), planes="all")


def test_a_file_fits_only_its_own_module():
    ppo = small(train.PPO, Own(), checkpoint="run.npz").train(100, progress=False)
    ppo.export("bot.npz")
    assert torch.allclose(
        small(train.PPO, Own(), start="bot.npz").network.value.bias,
        ppo.network.value.bias,
        atol=1e-3,
    )
    with pytest.raises(se.InvalidFileError, match=r"shape of 'body.1.bias' is \(4,\) there"):
        small(train.PPO, Own(width=5), checkpoint="run.npz")
    with pytest.raises(se.InvalidFileError, match="Give that as network="):
        small(train.PPO, None, checkpoint="run.npz")
    with pytest.raises(se.InvalidOptionError, match=r"network=module, start=FILE"):
        se.bot("trained:run.npz")


def test_a_stored_checkpoint_of_a_module_trains_on():
    path = shutil.copy(DATA / "trainings" / "module-format-2.npz", "run.npz")
    resumed = small(train.PPO, Own(), checkpoint=path)
    assert resumed.steps == 128 and resumed.network.temperature != 1
    assert resumed.train(129, progress=False).steps == 256


class Answering(nn.Module):
    def __init__(self, answer, parameters=1):
        super().__init__()
        self.answer = answer
        self.unused = nn.ParameterList(torch.zeros(1) for _ in range(parameters))

    def forward(self, planes, masks):
        return self.answer(masks.float())


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (Own, "must be a torch.nn.Module"),
        (Answering(lambda masks: masks), r"It returned \[\(2, 122\)\]"),
        (Answering(lambda masks: (masks, masks[:, 0])), r"and \(2, 2\).*\(2,\)\]"),
        (Answering(lambda masks: (masks, masks[:, :2]), 0), "no parameter"),
        (Answering(lambda masks: (masks, masks[:, :2]), 400), "1,207 arrays"),
        (train.Network("passage"), "is for game..passage"),
    ],
)
def test_a_module_that_cannot_serve_is_refused_at_once(network, words):
    with pytest.raises(se.InvalidOptionError, match=words):
        small(train.PPO, network, checkpoint="run.npz")


def test_the_example_logs_to_tensorboard(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["own_network", "1"])
    runpy.run_path(str(ROOT / "examples" / "own_network.py"))
    assert "% of its games" in capsys.readouterr().out
    log = EventAccumulator("runs/thrust").Reload()
    assert log.Scalars("entropy")[0].value > 0 and log.Scalars("against_random")[0].step > 0
