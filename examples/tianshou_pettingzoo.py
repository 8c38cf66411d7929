"""Tianshou's DQN learns THRUST in both seats of the PettingZoo environment.

Needs the `tianshou` extra.
"""

import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams

import sackson_envs as se
from sackson_envs.interop.tianshou import QNetwork


def make_env():
    return PettingZooEnv(se.thrust_v0.env(shaping=True, illegal="raise"))


def train(steps=10_000, seed=0):
    """Returns a bot: a function from planes and masks to actions."""
    torch.manual_seed(seed)
    np.random.seed(seed)
    env, envs = make_env(), DummyVectorEnv([make_env] * 16)
    envs.seed(seed)
    policy = DiscreteQLearningPolicy(
        model=QNetwork("thrust"), action_space=env.action_space, eps_training=0.2
    )
    # Tianshou bootstraps from whoever moves next, and a one-step return misses what the opponent's
    # moves pay. A long return collects those rewards, and leaves the bootstrap little weight.
    dqn = DQN(
        policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0.7, n_step_return_horizon=12
    )
    players = MultiAgentOffPolicyAlgorithm(algorithms=[dqn, dqn], env=env)
    buffer = VectorReplayBuffer(steps, len(envs))
    players.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(players, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=512,
            update_step_num_gradient_steps_per_sample=1 / 64,
            batch_size=256,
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
