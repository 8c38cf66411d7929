"""A bot that looks one action ahead in many games at once, in NumPy alone."""

import numpy as np

import sackson_envs as se


class Lookahead:
    def act_batch(self, positions):
        """In each position, the action after which the mover leads by most."""
        children, parents, actions = positions.expand()
        scores = children.scores()  # A value network would take children.observe() here.
        own = scores[np.arange(len(children)), positions.player[parents]]
        leads = own - scores.mean(axis=1)
        best_first = np.lexsort((-leads, parents))
        return actions[best_first[np.searchsorted(parents, np.arange(len(positions)))]]


if __name__ == "__main__":
    rating = se.arena("thrust", [Lookahead(), "random"], games=2000, seed=0).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against random.")
