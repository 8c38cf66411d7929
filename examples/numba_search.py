"""An alpha-beta search of your own for THRUST, compiled by Numba together with the rules."""

from numba import njit

import sackson_envs as se
from sackson_envs import kernels

DEPTH = 8  # In actions.


@njit
def search(tables, stack, ply, alpha, beta):
    """The lead that the player to move can force, and the action that begins it."""
    here = stack[ply]
    mover = kernels.player(here)
    if ply == len(stack) - 1 or kernels.over(here):
        return kernels.evaluate(tables, here, mover) - kernels.evaluate(tables, here, 1 - mover), -1
    best = -1
    for i in range(kernels.num_legal(here)):
        stack[ply + 1] = here
        kernels.play(tables, stack[ply + 1], kernels.legal(here, i))
        if kernels.player(stack[ply + 1]) == mover:  # The turn goes on.
            lead = search(tables, stack, ply + 1, alpha, beta)[0]
        else:
            lead = -search(tables, stack, ply + 1, -beta, -alpha)[0]
        if lead > alpha:
            alpha, best = lead, kernels.legal(here, i)
        if alpha >= beta:
            break
    return alpha, best


class AlphaBeta:
    def act(self, state):
        stack = se.Positions.of([state] * (DEPTH + 1)).array
        return search(state.game.tables, stack, 0, -1000.0, 1000.0)[1]


if __name__ == "__main__":
    rating = se.arena("thrust", [AlphaBeta(), "mcts:100"], games=200, seed=0).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against mcts:100.")
