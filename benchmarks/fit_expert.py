"""Fit the evaluation of two-player `expert` by self-play, from nothing.

    python benchmarks/fit_expert.py thrust sackson_envs/games/thrust/ai/thrust.npz
    python benchmarks/fit_expert.py hex_thrust sackson_envs/games/thrust/ai/hex_thrust.npz \\
        --turns 1 1 1 2 2 2 3

Each round plays games with a small search on the weights so far, and fits the network to the change
in the lead that followed each position. A match against the round before then shows what it gained.
The games come from seeds of their own, and hold none of the exam's.
"""

import argparse
import time

import numpy as np
from numba import njit

import sackson_envs as se
from sackson_envs.base.archive import write_archive
from sackson_envs.bots.experts import AlphaBetaBot
from sackson_envs.bots.search import alphabeta
from sackson_envs.bots.search.transpositions import INFINITY, new_table
from sackson_envs.engine import hooks
from sackson_envs.engine.position import PLAYING, random_action
from sackson_envs.engine.random_streams import FOR_BOTS, below, new_streams
from sackson_envs.games.thrust.ai import expert
from sackson_envs.games.thrust.ai.expert import HIDDEN, MOST_FACTS, ONE, OUTPUT, ROWS
from sackson_envs.jit.compiler import entry

FIRST_SEED = 7_000_000
LAMBDA = 0.7  # How far a target looks past the next search.
WANDERING = 12  # One action in so many is random, so that poor positions are learned too.
SCALE = 10.0  # Points for an output of 1, while fitting.


@entry
def describe(boards, positions, facts, leads):
    for i in range(len(positions)):
        leads[i] = hooks.score(boards[0], positions[i], 0) - hooks.score(boards[0], positions[i], 1)
        if positions[i].status == PLAYING:
            expert.list_facts(boards[0], positions[i], facts[i])


@entry
def wander(positions, streams, actions):
    for i in range(len(positions)):
        if below(streams[i], WANDERING) == 0:
            actions[i] = random_action(positions[i], streams[i])


@njit(nogil=True)
def search_all(boards, work, positions, depth, weights, halt, values, actions):
    """The value for player 0 and the best action of each position."""
    for i in range(len(positions)):
        task = (-INFINITY, INFINITY, alphabeta.TURN, depth)
        value, _, actions[i] = alphabeta.search(
            boards, work, positions[i : i + 1], task, weights, halt
        )
        values[i] = value / hooks.POINT


def play(game, weights, games, depth, seed):
    """The facts of all positions of some games, and the change in the mover's lead to expect."""
    rules, positions, numbers = game.rules, game.deal(games, seed, threads=1), np.arange(games)
    work, halt = alphabeta.new_workspace(rules, new_table(1, 2**14)), np.zeros(1, np.bool_)
    work.tallies["budget"], streams = 2**62, new_streams(seed, FOR_BOTS, games)
    steps, later = [], np.zeros(games)
    while len(positions):
        n, over = len(positions), positions.over
        facts, leads = np.full((n, MOST_FACTS), -1, np.int16), np.empty(n)
        describe(rules.board, positions.array, facts, leads)
        later[numbers[over]] = leads[over]
        positions, numbers, facts, leads = (a[~over] for a in (positions, numbers, facts, leads))
        values, best = np.empty(len(positions)), np.empty(len(positions), np.int64)
        search_all(rules.board, work, positions.array, depth, weights, halt, values, best)
        wander(positions.array, streams, actions := best.copy())
        steps.append((numbers, facts, leads, values, actions == best, 1 - 2 * positions.player))
        positions = positions.step(actions, threads=1)
    targets = []
    for numbers, _, leads, values, was_best, signs in reversed(steps):
        later[numbers] = values + LAMBDA * was_best * (later[numbers] - values)
        targets.append(signs * (later[numbers] - leads) / SCALE)
    return np.concatenate([step[1] for step in steps]), np.concatenate(targets[::-1])


@njit(fastmath=True, nogil=True)
def fit(net, facts, targets, order, first_rate, last_rate):
    """One pass of gradient descent. Returns the root of the mean squared error, in points."""
    sums, total = np.empty(HIDDEN, np.float32), 0.0
    for done, i in enumerate(order):
        sums[:] = 0
        for row in facts[i]:
            if row < 0:
                break
            for k in range(HIDDEN):
                sums[k] += net[row, k]
        error = -targets[i]
        for k in range(HIDDEN):
            error += max(sums[k], 0) * net[OUTPUT, k]
        total += error**2
        push = min(max(error, -2), 2) * (first_rate + (last_rate - first_rate) * done / len(order))
        for k in range(HIDDEN):
            active, slope = max(sums[k], 0), net[OUTPUT, k]
            net[OUTPUT, k] -= 0.05 * push * active
            sums[k] = push * slope * (active > 0)
        for row in facts[i]:
            if row < 0:
                break
            for k in range(HIDDEN):
                net[row, k] -= sums[k]
    return SCALE * np.sqrt(total / len(order))


def whole_numbers(net):
    """Float16, in which they are stored, holds whole numbers exactly up to 2,048."""
    scaled = net * ONE
    scaled[OUTPUT] *= SCALE
    return np.rint(scaled).astype(np.float16).astype(np.int16).ravel()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("game", choices=["thrust", "hex_thrust"])
    parser.add_argument("file")
    parser.add_argument(
        "--turns", nargs="+", type=int, default=[1, 1, 1, 2, 2, 2, 3, 3], help="a round's depth"
    )
    parser.add_argument("--games", type=int, default=15_000, help="in each round")
    args = parser.parse_args()
    game = se.game(args.game, **({"players": 2} if args.game == "hex_thrust" else {}))
    rng = np.random.default_rng(0)
    net = rng.normal(0, 0.03, (ROWS, HIDDEN)).astype(np.float32)
    net[OUTPUT] = np.resize([0.3, -0.3], HIDDEN)
    weights, recent = np.zeros(ROWS * HIDDEN, np.int16), []
    for number, turns in enumerate(args.turns):
        began, seed = time.perf_counter(), FIRST_SEED + number
        recent = [*recent[-2:], play(game, weights, args.games, turns * alphabeta.TURN, seed)]
        facts, targets = map(np.concatenate, zip(*recent, strict=True))
        for rates in ((0.006, 0.003), (0.003, 0.0001)):
            error = fit(net, facts, targets, rng.permutation(len(facts)), *rates)
        net[np.setdiff1d(np.arange(OUTPUT + 1, ROWS), facts[::3])] = 0
        before, weights = weights, whole_numbers(net)
        rivals = {"new": AlphaBetaBot(300, weights), "last": AlphaBetaBot(300, before)}
        rate = se.arena(game, rivals, 400, seed + 1000, threads=1).ratings[0].win_rate
        print(
            f"round {number}: {len(facts):,} positions, error {error:.1f} points, wins {rate:.0%} "
            f"against the last, {time.perf_counter() - began:.0f} s"
        )
        arrays = {"weights": weights.reshape(ROWS, HIDDEN).astype(np.float16)}
        write_archive(args.file, {"format": 1, "game": args.game}, arrays)


if __name__ == "__main__":
    main()
