"""Stable-Baselines3's MaskablePPO learns THRUST against a bot. Needs the `sb3` extra."""

import torch
from sb3_contrib import MaskablePPO

import sackson_envs as se
from sackson_envs.interop.sb3 import BoardPolicy, SeatVecEnv


def train(steps=40_000, seed=0):
    """Returns a bot: a function from planes and masks to actions."""
    env = SeatVecEnv("thrust", 64, opponent="random", shaping=True, illegal="raise")
    model = MaskablePPO(
        BoardPolicy,
        env,
        learning_rate=2e-3,
        n_steps=32,
        batch_size=256,
        n_epochs=2,
        gae_lambda=0.8,
        seed=seed,
    )
    model.learn(steps)

    def ppo(planes, masks):
        seen = {"observation": planes, "action_mask": masks}
        return model.predict(seen, action_masks=masks, deterministic=True)[0]

    return ppo


if __name__ == "__main__":
    torch.set_num_threads(1)  # The network is too small to gain from more.
    rating = se.arena("thrust", [train(), "random"], games=2000).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against random.")
