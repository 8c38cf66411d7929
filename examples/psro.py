"""PSRO at THRUST: grow a population by best responses to its equilibrium.

It needs the `train` extra and SciPy. Its arguments are the rounds, and the steps of each response.
"""

import sys

import numpy as np
from scipy.optimize import linprog

import sackson_envs as se
from sackson_envs import train

rounds, steps = map(int, sys.argv[1:]) if sys.argv[1:] else (4, 300_000)
GAME, GAMES = "thrust", 1000  # The games for each entry of the table.


def equilibrium(wins):
    """The mixture of the rows that wins most against the column that suits it least."""
    count = len(wins)
    found = linprog(
        c=[0] * count + [-1],  # The unknowns are the mixture, and the win rate that it ensures.
        A_ub=np.column_stack([-wins.T, np.ones(count)]),
        b_ub=np.zeros(count),
        A_eq=[[1] * count + [0]],
        b_eq=[1],
    )
    return found.x[:count].clip(0)


players = {"random": "random"}
wins, mixture = np.array([[0.5]]), np.ones(1)
for number in range(1, rounds + 1):
    response = train.best_response(GAME, se.Pool(players, mixture), steps, seed=number)
    name = f"response {number}"
    print(f"{name} wins {response.win_rate:.1%} against the mixture before it")

    # Only the new player's pairings are played. It is the result's first row and column.
    new = se.arena(GAME, {name: response.bot}, GAMES * len(players), number, against=players)
    wins = np.pad(wins, (0, 1), constant_values=0.5)
    wins[-1, :-1], wins[:-1, -1] = new.matrix[0, 1:], new.matrix[1:, 0]
    players[name] = response.bot
    mixture = equilibrium(wins)

print(f"\n{'wins against':12}", *(f"{name:>11}" for name in players), f"{'mixture':>11}")
for name, row, share in zip(players, wins, mixture, strict=True):
    print(f"{name:12}", *(f"{rate:11.1%}" for rate in (*row, share)))
