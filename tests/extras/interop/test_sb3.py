"""Stable-Baselines3. Every environment raises on an illegal action."""

import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from helpers import every_game, gymnasium_id, short
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

import sackson_envs as se
from sackson_envs.interop.sb3 import BoardExtractor, BoardPolicy, SeatVecEnv

STRICT = {"opponent": "random", "illegal": "raise"}
torch.set_num_threads(1)


def trained(env, policy=BoardPolicy, **settings):
    """A model after two updates, which must have reached its first and its last layers."""
    model = MaskablePPO(policy, env, n_steps=32, batch_size=32, n_epochs=1, seed=0, **settings)
    before = copy.deepcopy(model.policy)
    model.learn(64 * model.n_envs)
    for part in ("features_extractor", "action_net", "value_net"):
        old, new = (next(getattr(net, part).parameters()) for net in (before, model.policy))
        assert 0 < (new - old).abs().max() < 1
    return model


@every_game
def test_the_native_env_plays_the_games_of_single_envs(name):
    options = STRICT | short(name) | {"shaping": True}
    native = SeatVecEnv(name, 3, **options)
    looped = DummyVecEnv([partial(gymnasium.make, gymnasium_id(name), **options)] * 3)
    assert native.seed(5) == looped.seed(5)
    np.testing.assert_equal(native.reset(), dict(looped.reset()))
    rng, ends = np.random.default_rng(0), 0
    while ends < 8:
        masks = get_action_masks(native)
        np.testing.assert_equal(masks, get_action_masks(looped))
        actions = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)
        ours, theirs = native.step(actions), looped.step(actions)
        np.testing.assert_equal(ours, theirs)
        np.testing.assert_equal(native.reset_infos, looped.reset_infos)
        ends += ours[2].sum()


def test_truncation_is_told_apart_from_the_end():
    env = SeatVecEnv("passage", 2, max_rounds=1, at_limit="truncate", **STRICT)
    env.reset()
    ended = [False]
    while not ended[0]:
        _, _, ended, infos = env.step(get_action_masks(env).argmax(axis=1))
    assert infos[0]["TimeLimit.truncated"] is True


@every_game
def test_it_trains_on_the_native_env(name):
    env = VecMonitor(SeatVecEnv(name, 2, **STRICT, **short(name)))
    assert trained(env).num_timesteps == 128


def test_it_trains_on_plain_make_and_a_saved_model_plays_the_same(tmp_path):
    model = trained(gymnasium.make("sackson/Thrust-v0", **STRICT))
    model.save(tmp_path / "model")
    returns = []
    for each in (model, MaskablePPO.load(tmp_path / "model")):
        env = VecMonitor(SeatVecEnv("thrust", 4, **STRICT))
        env.seed(0)
        returns.append(evaluate_policy(each, env, 4, return_episode_rewards=True))
    assert returns[0] == returns[1]


def test_it_trains_in_worker_processes_with_the_stock_policy():
    make = partial(gymnasium.make, "sackson_envs:sackson/Thrust-v0", **STRICT)
    env = make_vec_env(make, 2, vec_env_cls=SubprocVecEnv)
    try:
        extractor = {"features_extractor_class": BoardExtractor}
        assert trained(env, "MultiInputPolicy", policy_kwargs=extractor).ep_info_buffer
    finally:
        env.close()


def test_the_games_share_one_opponent():
    env = SeatVecEnv("thrust", 3, **STRICT)
    env.set_attr("opponent", "greedy")
    assert env.get_attr("opponent", [0, 2]) == ["greedy", "greedy"]
    with pytest.raises(se.InvalidOptionError, match="share set_opponent"):
        env.env_method("set_opponent", "random", indices=1)
    assert env.get_attr("opponent", 1) == ["greedy"]
    assert env.get_attr("action_space") == [env.action_space] * 3


def test_it_starts_from_a_position_and_draws_it():
    state = se.game("thrust").new(seed=1)
    env = SeatVecEnv("thrust", 2, render_mode="rgb_array")
    env.set_options({"position": state.to_dict()})
    np.testing.assert_equal(env.reset()["observation"][1], state.observe()["observation"])
    np.testing.assert_equal(env.get_images()[1], state.draw().pixels())
    assert env.render().ndim == 3


def test_a_pickled_env_goes_on_with_the_same_games():
    env = SeatVecEnv("thrust", 2, **STRICT)
    actions = env.reset()["action_mask"].argmax(axis=1)
    twin = pickle.loads(pickle.dumps(env))
    np.testing.assert_equal(twin.step(actions), env.step(actions))


def test_what_cannot_work_is_refused():
    with pytest.raises(se.InvalidOptionError, match="copy cannot be chosen"):
        SeatVecEnv("thrust", 2, copy=False)
    with pytest.raises(se.InvalidOptionError, match="net_arch"):
        MaskablePPO(BoardPolicy, SeatVecEnv("thrust"), policy_kwargs={"net_arch": [64]})
    with pytest.raises(se.OrderError, match="step_async"):
        SeatVecEnv("thrust").step_wait()


def test_the_policy_follows_the_observation_options_and_the_limit(tmp_path):
    options = {"planes": "raw", "channels_first": True, "max_episode_steps": 3}
    env = SeatVecEnv("hex_thrust", 2, players=2, opponent="random", **options)
    assert env.metadata["render_fps"] == 2
    MaskablePPO(BoardPolicy, env, n_steps=4, batch_size=8, n_epochs=1).learn(8).save(tmp_path / "m")
    trunk = MaskablePPO.load(tmp_path / "m").policy.features_extractor.trunk
    assert trunk.channels_first and trunk.cells == 17 * 17
    env.reset()
    for _ in range(3):
        infos = env.step(np.argmax(env.env_method("action_masks"), axis=1))[3]
    assert all(info["TimeLimit.truncated"] for info in infos)
    assert set(env.get_attr("seat")) <= {0, 1}


def test_a_module_with_act_is_asked_by_what_its_forward_takes():
    class WithoutForward(torch.nn.Module):
        def act(self, state):
            return state.legal_actions()[0]

    class OfPlanes(WithoutForward):
        def forward(self, planes):
            raise AssertionError

    class OfPlanesAndMasks(WithoutForward):
        def forward(self, planes, masks):
            return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

    state = se.game("thrust").new(0)
    first, *_, last = state.legal_actions()
    bots = (se.as_bot(kind()) for kind in (WithoutForward, OfPlanes, OfPlanesAndMasks))
    assert [bot.act(state) for bot in bots] == [first, first, last]


def test_the_info_of_a_game_that_ended_names_its_own_opponent():
    env, ended = SeatVecEnv("thrust", 16, opponent=se.Pool(["random", "greedy"])), []
    env.seed(0)
    env.reset()
    met = [info["opponents"].tolist() for info in env.reset_infos]
    for _ in range(80):
        _, _, dones, infos = env.step(np.argmax(env.env_method("action_masks"), axis=1))
        assert [info["opponents"].tolist() for info in infos] == met
        for i in np.flatnonzero(dones):
            ended.append(max(met[i]))
            met[i] = env.reset_infos[i]["opponents"].tolist()
    assert len(ended) > 16 and set(ended) == {0, 1}
