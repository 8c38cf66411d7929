"""PASSAGE with blocking Masters and shared dice, as a PettingZoo environment."""

from sackson_envs.envs.versions import TurnEnv, entry_points

env, parallel_env = entry_points(__name__, TurnEnv)
raw_env = env
