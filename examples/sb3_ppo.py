"""Stable-Baselines3's MaskablePPO learns a game against a bot. Needs the `sb3` extra.

It plays THRUST, or with the argument `passage` PASSAGE.
"""

import sys

import torch
from sb3_contrib import MaskablePPO

import sackson_envs as se
from sackson_envs.interop.sb3 import BoardPolicy, SeatVecEnv


def train(steps=40_000, seed=0):
    """THRUST, with shaped rewards."""
    env = SeatVecEnv("thrust", 64, opponent="random", shaping=True, illegal="raise")
    settings = {"learning_rate": 2e-3, "batch_size": 256, "n_epochs": 2, "gae_lambda": 0.8}
    return learn(env, steps, seed=seed, **settings)


def train_passage(steps=800_000, seed=0):
    """PASSAGE, from wins and losses alone. That takes many games, so the network is smaller."""
    env = SeatVecEnv("passage", 256, opponent="random", reward="outcome")
    settings = {"learning_rate": 3e-3, "batch_size": 512, "n_epochs": 1, "gae_lambda": 0.9}
    small = {"features_extractor_kwargs": {"channels": 16, "layers": 1}}
    return learn(env, steps, seed=seed, policy_kwargs=small, **settings)


def learn(env, steps, **settings):
    """Returns a bot: a function from planes and masks to actions."""
    model = MaskablePPO(BoardPolicy, env, n_steps=32, **settings).learn(steps)

    def ppo(planes, masks):
        seen = {"observation": planes, "action_mask": masks}
        return model.predict(seen, action_masks=masks, deterministic=True)[0]

    return ppo


if __name__ == "__main__":
    torch.set_num_threads(1)  # The networks are too small to gain from more.
    if sys.argv[1:] == ["passage"]:
        game, bot = se.game("passage"), train_passage()
    else:
        game, bot = se.game("thrust"), train()
    rating = se.arena(game, [bot, "random"], games=2000).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against random.")
