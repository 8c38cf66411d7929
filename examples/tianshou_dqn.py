"""Tianshou's DQN learns THRUST against a bot. Needs the `tianshou` extra."""

import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams

import sackson_envs as se
from sackson_envs.interop.tianshou import MaskedSeatEnv, QNetwork


def make_env():
    return MaskedSeatEnv("thrust", opponent="random", shaping=True, illegal="raise")


def train(steps=10_000, seed=0):
    """Returns a bot: a function from planes and masks to actions."""
    torch.manual_seed(seed)
    np.random.seed(seed)
    envs = DummyVectorEnv([make_env] * 16)
    envs.seed(seed)
    policy = DiscreteQLearningPolicy(
        model=QNetwork("thrust"), action_space=envs.action_space[0], eps_training=0.2
    )
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0.8, target_update_freq=100)
    buffer = VectorReplayBuffer(steps, len(envs))
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(dqn, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=512,
            update_step_num_gradient_steps_per_sample=1 / 32,
            batch_size=128,
        )
    )

    @torch.no_grad()
    def best_action(planes, masks):
        return policy(Batch(obs=Batch(obs=planes, mask=masks), info=None)).act

    return best_action


if __name__ == "__main__":
    torch.set_num_threads(1)  # The network is too small to gain from more.
    rating = se.arena("thrust", [train(), "random"], games=2000).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against random.")
