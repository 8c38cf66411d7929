"""The recipes' planes, starts, rewards and snapshots."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, python
from torch import nn

import sackson_envs as se
from sackson_envs import train
from sackson_envs.bots.networks.weights import read_weights

THRUST = se.game("thrust")
TINY = {"games": 8, "rollout": 16, "minibatch": 64, "test_games": 2}
every_recipe = pytest.mark.parametrize("kind", [train.PPO, train.AlphaZero])


class Linear(nn.Module):
    def __init__(self, shape, actions, values=2):
        super().__init__()
        self.shape, self.layer = shape, nn.Linear(np.prod(shape), actions + values)

    def forward(self, planes, masks):
        assert planes.shape[1:] == self.shape
        return self.layer(planes.flatten(1)).tensor_split([masks.shape[1]], dim=1)


def tiny(kind, game=THRUST, **settings):
    search = {"simulations": 4, "reuse": 1} if kind is train.AlphaZero else {}
    return kind(game, **TINY | search | settings)


@every_recipe
@pytest.mark.parametrize("planes", ["raw", ["gain_left", "own"]])
def test_a_module_and_its_bots_get_their_own_planes(kind, planes):
    views, positions = {"planes": planes, "channels_first": True}, THRUST.deal(30, seed=0)
    seen, masks = positions.observe(**views), positions.action_mask()
    run = tiny(kind, network=Linear(seen.shape[1:], 122), checkpoint="run.npz", **views)
    run.train(200, progress=False)
    logits = run.network(torch.tensor(seen), masks)[0].detach().numpy()
    bot = kind(THRUST, network=Linear(seen.shape[1:], 122), start="run.npz").bot()
    assert np.array_equal(bot.act_batch(positions), np.where(masks, logits, -99).argmax(axis=1))
    if kind is train.AlphaZero:
        found = se.search(positions, run.evaluate, 8, seed=0)
        assert np.array_equal(found.actions, run.bot(8).act_batch(positions))
        assert np.allclose(run.evaluate(seen, masks)[0][masks != 0], logits[masks != 0], atol=1e-5)


@pytest.mark.parametrize("is_module", [False, True])
def test_one_network_takes_any_number_of_players(is_module):
    six, start = se.game("hex_thrust"), None
    for players in (3, 6):
        module = Linear(six.observation_shape, six.num_actions, 6) if is_module else None
        game, chosen = se.game("hex_thrust", players=players), {"network": module, "width": 4}
        run = tiny(train.AlphaZero, game, planes=six.plane_names, start=start, **chosen)
        run.train(1, progress=False).export(start := "bot.npz")
    assert se.selfplay(se.game("hex_thrust", players=3), [run.bot(2), run.bot(), "random"], 1).steps
    if not is_module:
        positions = game.deal(20, seed=0)
        three = se.game("hex_thrust", players=3).deal(20, seed=0)
        for each in (positions, three):
            logits = run.network(each.observe(planes=six.plane_names), each.action_mask())[0]
            assert np.array_equal(run.bot().act_batch(each), logits.argmax(dim=1))


def test_a_raw_network_learns_and_plays_wherever_a_bot_does():
    run = tiny(train.PPO, planes="raw", games=128, rollout=32, minibatch=256, learning_rate=0.005)
    run.train(60_000, progress=False).export("raw.npz")
    assert se.arena(THRUST, ["trained:raw.npz", "random"], 600, seed=0).ratings[0].win_rate > 0.68
    zero = tiny(train.AlphaZero, start="raw.npz", opponents=["trained:raw.npz"])
    assert zero.train(1, progress=False).planes == "raw"
    assert se.selfplay(THRUST, [zero.bot(8), "trained"], 2, seed=0).steps > 20
    with pytest.raises(se.InvalidFileError, match="on the planes 'raw'"):
        tiny(train.PPO, start="raw.npz", planes="all")


def test_games_come_from_the_starts_and_pay_the_chosen_reward():
    state = THRUST.new(seed=0)
    while not state.over:
        last, state = state.copy(), state
        state.apply(se.bot("greedy", 0).act(state))
    view = last.observe()
    views, final = (view["observation"][None], view["action_mask"][None]), se.Positions.of(state)
    for reward in ("margin", "outcome"):
        run = tiny(train.PPO, starts=[last], reward=reward, learning_rate=0.003, shaping=0)
        value = run.train(4000, progress=False).network(*views)[1][0, 0].item()
        assert value == pytest.approx(final.rewards(reward)[0, last.player], abs=0.1)
    with pytest.raises(se.InvalidOptionError, match="its reward is outcome"):
        tiny(train.AlphaZero, reward="margin")


def test_a_tighter_clip_keeps_the_policy_nearer():
    def distance(clip):
        seen = []
        tiny(train.PPO, clip=clip, epochs=10, callback=seen.append).train(1, progress=False)
        return seen[0]["kl"]

    assert distance(0.01) < distance(10) / 2


def test_snapshots_are_exports_at_the_points_of_the_curve():
    run = tiny(train.PPO, width=4, snapshots="points").train(256, progress=False)
    files = {int(path.stem): path.read_bytes() for path in Path("points").iterdir()}
    assert sorted(files) == [point.steps for point in run.curve] == [0, 128, 256]
    assert read_weights("points/128.npz")[1]["steps"] == 128
    tiny(train.PPO, width=4, snapshots="points").train(256, progress=False)
    with pytest.raises(se.InvalidOptionError, match="is not from this run"):
        tiny(train.PPO, width=4, snapshots="points", seed=1).train(256, progress=False)
    assert files == {int(path.stem): path.read_bytes() for path in Path("points").iterdir()}


OWN_GAME = """
import runpy, sys
import torch
import sackson_envs as se
from sackson_envs import train

runpy.run_path(sys.argv[1])
torch.set_num_threads(1)
try:
    train.PPO("connect_four")
except se.InvalidOptionError as error:
    print(error)
train.PPO("connect_four", planes="raw", checkpoint="run.npz").train(50_000, progress=False)
train.PPO("connect_four", checkpoint="run.npz").train(200_000, progress=False)
print(se.arena("connect_four", ["trained:run.npz", "random"], 400, seed=0).ratings[0].win_rate)
"""


@pytest.mark.slow
def test_a_game_of_ones_own_trains_on_its_planes():
    refusal, rate = python(OWN_GAME, ROOT / "examples" / "own_game.py").splitlines()
    assert 'planes="raw"' in refusal and float(rate) > 0.8
