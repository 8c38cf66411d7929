"""A thousand games at once against a policy of your own, through Gymnasium's vector interface."""

import gymnasium
import numpy as np

import sackson_envs as se

rng = np.random.default_rng(0)
GAINS = [se.game("thrust").plane_names.index(name) for name in ("gain_left", "gain_right")]


def at_random(observations, masks):
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=1)


def best_gain(observations, masks):
    """Actions begin with a grid of left thrusts and one of right thrusts, like these two planes."""
    gains = observations[..., GAINS].transpose(0, 3, 1, 2).reshape(len(masks), -1)
    return (masks * (1 + np.pad(gains, ((0, 0), (0, masks.shape[1] - gains.shape[1]))))).argmax(1)


envs = gymnasium.make_vec("sackson/Thrust-v0", 1000, opponent=at_random)
seen, _ = envs.reset(seed=0)
finals = []
for _ in range(100):
    actions = best_gain(seen["observation"], seen["action_mask"])
    seen, rewards, terminated, truncated, _ = envs.step(actions)
    finals.extend(rewards[terminated])
print(f"{len(finals)} games, {np.mean(np.array(finals) > 0):.0%} won")
