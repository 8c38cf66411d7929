"""Stable-Baselines3's MaskablePPO learns a game against a bot. Needs the `sb3` extra.

It plays THRUST, or the game that is its argument: `hex_thrust` or `passage`.
"""

import sys

import torch
from sb3_contrib import MaskablePPO

import sackson_envs as se
from sackson_envs.interop.sb3 import BoardPolicy, SeatVecEnv


def learner(game, seed):
    """Shaped rewards, and an opponent that a beginner sometimes beats, give it a quick start."""
    rewards = {"reward": "outcome", "shaping": True}
    env = SeatVecEnv(game, 64, opponent="greedy:0.4", illegal="raise", **rewards)
    settings = {"learning_rate": 3e-3, "batch_size": 256, "n_epochs": 1, "gae_lambda": 0.8}
    small = {"features_extractor_kwargs": {"channels": 16, "layers": 1}}
    return MaskablePPO(BoardPolicy, env, n_steps=32, policy_kwargs=small, seed=seed, **settings)


def bot_of(model):
    """A bot is a function from planes and masks to actions."""

    def ppo(planes, masks):
        seen = {"observation": planes, "action_mask": masks}
        return model.predict(seen, action_masks=masks, deterministic=True)[0]

    return ppo


def train(steps=100_000, seed=0, game="thrust"):
    return bot_of(learner(game, seed).learn(steps))


if __name__ == "__main__":
    torch.set_num_threads(1)  # The network is too small to gain from more.
    game = sys.argv[1] if sys.argv[1:] else "thrust"
    bot = train(game=game)
    for other in ("random", "greedy"):
        rating = se.arena(game, [bot, other], games=2000).ratings[0]
        print(f"Wins {rating.win_rate:.1%} of {rating.games} games against {other}.")
