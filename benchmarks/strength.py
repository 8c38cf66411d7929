"""How often `greedy` beats `random`, and `mcts:1000` beats `greedy`, with seats rotated."""

import numpy as np

import sackson_envs as se

SEED = 1000


def wins(game, bot, others, games):
    """The bot's share of each game, with the others in every other seat."""
    seats, shares = range(game.num_players), []
    for seat in seats:
        bots = [bot if player == seat else others for player in seats]
        result = se.selfplay(game, bots, -(-games // len(seats)), SEED + seat)
        shares.append(result.wins[:, seat])
    return np.concatenate(shares)


if __name__ == "__main__":
    for bot, others, games in (("greedy", "random", 12_000), ("mcts:1000", "greedy", 400)):
        for name in ("thrust", "hex_thrust", "passage"):
            shares = wins(se.game(name), bot, others, games)
            error = 1.96 * shares.std() / len(shares) ** 0.5
            result = f"{shares.mean():.1%} ± {error:.1%} of {len(shares):,} games"
            print(f"{name:11} {bot} against {others}: {result}", flush=True)
