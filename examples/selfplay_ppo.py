"""Teach a network THRUST by self-play PPO, then rate it. Needs the `train` extra.

Stop it at any time and run it again: it goes on from its checkpoint.
"""

import sys

import sackson_envs as se
from sackson_envs import train

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
game = se.game("thrust")

ppo = train.PPO(game, seed=0, checkpoint="thrust-ppo.npz")
ppo.train(steps)
ppo.plot("thrust-ppo.png")

# The checkpoint is a bot, and playing it needs no PyTorch.
rating = se.arena(game, ["trained:thrust-ppo.npz", "greedy"], games=400, seed=1).ratings[0]
print(f"It wins {rating.win_rate:.0%} of its games against greedy.")
