"""Tune the weights of PASSAGE's `expert` by matches against itself.

    python benchmarks/tune_planner.py --rounds 260

Each round moves all weights a random step, and plays that against the opposite step (SPSA), with
dice. A last match of each variant on other deals tests the result.
"""

import argparse

import numpy as np
from fit_expert import FIRST_SEED

import sackson_envs as se
from sackson_envs.bots.experts import PlanBot

START = np.array([6.5, 10, 0.5, 0.6, 0.06, 0.04, 0.75, 1, 4, 0.8, 1, 0.3, 20])  # A guess.
# The second price only sets the scale, and the last two weights count only in `skill`.
STEPS = np.array([1.5, 0, 0.4, 0.2, 0.06, 0.06, 0.3, 0.3, 1.5, 0.4, 0.5, 0, 0])


def lead(weights, others, variant, games, seed, threads):
    """How many more of the games the first weights win."""
    game = se.game("passage", variant=variant)
    first, second = se.arena(
        game, {"first": PlanBot(weights), "second": PlanBot(others)}, games, seed, threads
    ).ratings
    return first.win_rate - second.win_rate


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=260)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    weights, rng = START, np.random.default_rng(0)
    for number in range(args.rounds):
        step = STEPS * rng.choice([-1, 1], len(STEPS))
        tried = np.maximum(weights + step, 0), np.maximum(weights - step, 0)
        gain = lead(*tried, "dice", 16, FIRST_SEED + number, args.threads)
        weights = np.maximum(weights + 0.4 * (1 - 0.7 * number / args.rounds) * gain * step, 0)
        if number % 20 == 19:
            print(number + 1, weights.round(2).tolist(), flush=True)
    for variant in ("dice", "skill"):
        print(f"{variant}: leads by {lead(weights, START, variant, 300, 1, args.threads):+.0%}")


if __name__ == "__main__":
    main()
