"""Tianshou. Every environment raises on an illegal action."""

import pickle
from functools import partial

import numpy as np
import pytest
from helpers import every_game, short
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv

from sackson_envs.envs.aec import TurnEnv
from sackson_envs.interop.tianshou import MaskedSeatEnv, QNetwork


def collected(name, make_env):
    """The buffer and the statistics of two games, by a network that explores half the time."""
    envs = DummyVectorEnv([make_env] * 2)
    envs.seed(0)
    policy = DiscreteQLearningPolicy(
        model=QNetwork(name, channels=4), action_space=envs.action_space[0], eps_inference=0.5
    )
    buffer = VectorReplayBuffer(2000, 2)
    collector = Collector(policy, envs, buffer, exploration_noise=True)
    return buffer, collector.collect(n_episode=2, reset_before_collect=True)


@every_game
def test_a_collector_plays_legal_actions_against_a_bot(name):
    buffer, stats = collected(name, partial(MaskedSeatEnv, name, illegal="raise", **short(name)))
    steps, _ = buffer.sample(0)
    assert steps.obs.mask[np.arange(len(steps)), steps.act].all()
    assert steps.done.sum() == stats.n_collected_episodes == 2


def test_the_pettingzoo_wrapper_pays_every_seat_on_the_last_step():
    buffer, _ = collected("thrust", lambda: PettingZooEnv(TurnEnv("thrust", illegal="raise")))
    steps, _ = buffer.sample(0)
    last = steps[steps.done]
    assert last.rew == pytest.approx((last.info.scores - last.info.scores[:, ::-1]) / 100)
    assert last.rew.any()


@pytest.mark.parametrize(
    "make_env",
    [
        lambda: MaskedSeatEnv("passage", at_limit="truncate", max_rounds=2),
        lambda: PettingZooEnv(TurnEnv("passage", max_cycles=2)),
    ],
)
def test_dqn_bootstraps_after_a_truncation(make_env):
    buffer, _ = collected("passage", make_env)
    steps, indices = buffer.sample(0)
    policy = DiscreteQLearningPolicy(
        model=QNetwork("passage"), action_space=make_env().action_space
    )
    values = DQN(policy=policy, optim=AdamOptimizerFactory())._target_q(buffer, indices)
    assert steps.truncated.sum() == 2 and values[steps.truncated].all()


def test_the_env_keeps_to_its_space_and_survives_pickling():
    env = MaskedSeatEnv("thrust")
    seen, _ = env.reset(seed=0)
    assert seen in env.observation_space
    action, twin = seen["mask"].argmax(), pickle.loads(pickle.dumps(env))
    np.testing.assert_equal(twin.step(action), env.step(action))


def test_the_adapter_and_the_network_take_the_observation_options():
    options = {"planes": ["own", "range"], "channels_first": True}
    env = MaskedSeatEnv("thrust", dtype=np.uint8, **options)
    seen = env.reset(seed=0)[0]
    assert seen in env.observation_space and seen["obs"].shape == (2, 10, 4)
    assert QNetwork("thrust", **options)(seen["obs"][None])[0].shape == (1, 122)
