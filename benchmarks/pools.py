"""The speed of a vector environment against a pool, as a ratio to that against single opponents.

    python benchmarks/pools.py

The networks are the shipped one with a little noise, so that each has weights of its own. The
environments take turns, and a ratio is the median over the rounds.
"""

import argparse
from dataclasses import replace

import numpy as np

import sackson_envs as se
from sackson_envs.bots.networks.weights import read_weights
from sackson_envs.bots.trained import NETWORKS, TrainedBot
from sackson_envs.cli.bench import round_rates
from sackson_envs.envs.vector import SeatVectorEnv

GAMES, MEMBERS = 1024, 16


def networks(game):
    weights, rng = read_weights(NETWORKS / "ppo" / f"{game}.npz")[0], np.random.default_rng(0)
    for _ in range(MEMBERS):
        arrays = {k: a * rng.normal(1, 0.01, a.shape) for k, a in weights.arrays.items()}
        yield TrainedBot("network", replace(weights, arrays=arrays), 0, None, False)


def stepping(game, opponent, threads):
    """The learner takes its first legal action, on the cheapest planes."""
    options = {"planes": "raw", "dtype": np.uint8, "copy": False}
    envs = SeatVectorEnv(game, GAMES, opponent=opponent, threads=threads, **options)
    masks = envs.reset(seed=0)[0]["action_mask"]

    def step():
        envs.step(masks.argmax(axis=1))
        return GAMES

    for _ in range(200):  # The games spread over all their stages.
        step()
    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--games", nargs="+", default=["thrust", "hex_thrust", "passage"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    for game in args.games:
        bots = list(networks(game))
        opponents = {"network": bots[0], "networks": se.Pool(bots)}
        opponents |= {"random": "random", "greedy": "greedy", "both": se.Pool(["random", "greedy"])}
        works = {name: stepping(game, each, args.threads) for name, each in opponents.items()}
        times = {k: 1 / np.array(v) for k, v in round_rates(works, args.rounds, 0.1).items()}
        speed = np.median(times["network"] / times["networks"])
        time = np.median(2 * times["both"] / (times["random"] + times["greedy"]))
        print(
            f"{game}: {MEMBERS} networks have {speed:.2f} of one's speed. A pool of random and "
            f"greedy takes {time:.2f} times the mean of their times."
        )


if __name__ == "__main__":
    main()
