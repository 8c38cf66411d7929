"""Teach a network THRUST by AlphaZero, then rate it with a search. Needs the `train` extra.

Stop it at any time and run it again: it goes on from its checkpoint.
"""

import sys

import sackson_envs as se
from sackson_envs import train

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
game = se.game("thrust")

alphazero = train.AlphaZero(game, seed=0, checkpoint="thrust-alphazero.npz")
alphazero.train(steps)
alphazero.plot("thrust-alphazero.png")

# Any function from planes and masks to logits and values can guide the search.
searcher = se.SearchBot(alphazero.evaluate, simulations=50)
rating = se.arena(game, [searcher, "mcts:50"], games=100, seed=1).ratings[0]
print(f"With 50 simulations it wins {rating.win_rate:.0%} of its games against mcts:50.")
