"""Play a billion batch steps and a million AEC steps over all options, checking each one.

It stops at the first broken invariant, and fails if the process's memory has grown.
"""

import argparse
import time
from itertools import product

import numpy as np
import psutil
from numba import njit

import sackson_envs as se
from sackson_envs.cli.workloads import pettingzoo_loop
from sackson_envs.envs.aec import TurnEnv
from sackson_envs.jit.bitboards import count, each, load

GAMES = [
    se.game("thrust"),
    *(se.game("hex_thrust", players=players) for players in range(2, 7)),
    *(
        se.game("passage", players=players, variant=variant, board=board)
        for players, variant, board in product((2, 3, 4), ("dice", "skill"), ("square", "triangle"))
    ),
    se.game("thrust", range="ahead"),
    *(se.game("hex_thrust", players=players, range="ahead") for players in (3, 6)),
    *(
        se.game("passage", players=players, at_limit="truncate", masters="blocking")
        for players in (2, 3)
    ),
]
N = 512
PASSES = 10
MOST_GROWTH = 8 * 2**20


@njit
def check_thrust(boards, before, after, actions, rewards, ended):
    """A piece leaves the board just when the mover's bank grows, and no piece changes colour."""
    board = boards[0]
    for i in range(len(after)):
        old, new = before[i], after[i]
        red, green, blue = load(new.colours[0]), load(new.colours[1]), load(new.colours[2])
        pieces = red | green | blue
        assert count(pieces) == count(red) + count(green) + count(blue), "two colours on a cell"
        if ended[i]:
            assert count(pieces) == board.armies * board.army_size, "a deal lacks pieces"
            continue
        lost = 0
        for colour in range(3):
            fewer = count(load(old.colours[colour])) - count(load(new.colours[colour]))
            assert fewer >= 0, "a piece appeared"
            lost += fewer
        unowned = pieces
        for player in range(board.players):
            army, banked = load(new.armies[player]), new.banked[player] - old.banked[player]
            assert not army & ~unowned, "a piece has two owners or no colour"
            unowned &= ~army
            if player == old.player:
                assert lost == (banked > 0) and 0 <= banked <= 22, "a capture was not banked"
                assert count(army) == count(load(old.armies[player])), "the mover lost a piece"
                gain = 0
                for cell in each(army):
                    gain += board.views[player].worth[cell]
                for cell in each(load(old.armies[player])):
                    gain -= board.views[player].worth[cell]
                assert gain >= 0, "the mover's score fell"
            else:
                assert banked == 0 and not army & ~load(old.armies[player]), "another player moved"


@njit
def check_passage(boards, before, after, actions, rewards, ended):
    """Discs stay, each hole has one owner, and only a placed peg changes who holds what."""
    for i in range(len(after)):
        old, new = before[i], after[i]
        if ended[i]:
            winners = 0
            for player in range(boards[0].players):
                assert 0 <= rewards[i, player] <= 625, "a score is out of range"
                winners += rewards[i, player] > 0
            assert winners <= 1 or boards[0].scores_at_limit, "two players scored"
            continue
        for colour in range(7):
            for half in range(2):
                assert new.discs[colour, half] == old.discs[colour, half], "a disc moved"
        placed = 1 << actions[i] % 64 if actions[i] < 128 else 0
        for player in range(boards[0].players):
            pegs = old.pegs[player] | placed if player == old.player else old.pegs[player] & ~placed
            assert new.pegs[player] == pegs, "pegs changed without a placement"
            named = player == old.player and 64 <= actions[i] < 128
            master = placed if named else old.masters & old.pegs[player] & ~placed
            assert pegs & new.masters == master, "a Master came or went without cause"


@njit
def check_step(positions, masks, players, rewards, ended):
    for i in range(len(positions)):
        position, ones = positions[i], 0
        for action in range(masks.shape[1]):
            ones += masks[i, action]
        assert ones == position.num_legal > 0, "the mask does not count the legal actions"
        for index in range(position.num_legal):
            assert masks[i, position.legal[index]] == 1, "the mask lacks a legal action"
        assert players[i] == position.player
        for player in range(rewards.shape[1]):
            assert ended[i] or rewards[i, player] == 0, "a reward before the end"


def soak(batch, steps):
    """Returns the number of games that ended. Now and then one is scored again from its dict."""
    check = check_passage if batch.game.name == "passage" else check_thrust
    positions, games = batch.arrays.positions, 0
    for turn in range(-(-steps // N)):
        before, actions = (
            positions.view(np.uint8).copy().view(positions.dtype),
            batch.random_actions(),
        )
        dice = batch.arrays.dice.copy()
        step = batch.step(actions)
        ended = step.terminated | step.truncated
        check(batch.game.rules.board, before, positions, actions, step.rewards, ended)
        check_step(positions, step.action_mask, step.player, step.rewards, ended)
        if turn % 100 == 0:
            every = batch.positions().observe(dtype=np.uint8)
            shown = every[..., [batch.game.plane_names.index(name) for name in batch.plane_names]]
            assert np.array_equal(batch.arrays.layout.channels_last(step.observation), shown), (
                "planes differ"
            )
            assert np.array_equal(batch.ended().scores, step.rewards[ended]), "ended() differs"
        if turn % 100 == 0 and ended.any():
            i = ended.argmax()
            state = se.State(batch.game, before[i : i + 1], dice[i : i + 1])
            state = se.load_state(state.to_dict())
            state.dice = dice[i : i + 1]
            state.apply(actions[i])
            assert state.over and state.scores() == step.rewards[i].tolist(), "a score differs"
        games += int(ended.sum())
    return games


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=10**9)
    parser.add_argument("--aec-steps", type=int, default=10**6)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()

    payoff = {"dtype": np.uint8, "copy": False, "reward": "score", "illegal": "raise"}
    batches = [game.batch(N, seed, args.threads, **payoff) for seed, game in enumerate(GAMES)]
    for game in (GAMES[0], GAMES[5], GAMES[-2]):  # The observation options, and starts.
        options = {"planes": "raw", "channels_first": game is GAMES[0], "starts": game.deal(999, 0)}
        batches.append(game.batch(N, 0, args.threads, **payoff, **options))
    loops = [pettingzoo_loop(TurnEnv(g.name, illegal="raise", **g.options)) for g in GAMES]
    for batch in batches:
        batch.reset()
    each_part = -(-args.steps // (PASSES * len(batches) * N)) * N
    began, memory, games, aec_steps = time.perf_counter(), [], 0, 0
    for done in range(1, PASSES + 1):
        games += sum(soak(batch, each_part) for batch in batches)
        while aec_steps < args.aec_steps * done / PASSES:
            aec_steps += sum(loop() for loop in loops)
        memory.append(psutil.Process().memory_info().rss)
        print(
            f"{done * each_part * len(batches):,} batch steps in {games:,} games, "
            f"{aec_steps:,} AEC steps, {memory[-1] / 2**20:.1f} MiB, "
            f"{time.perf_counter() - began:.0f} s",
            flush=True,
        )
    if max(memory) - memory[0] > MOST_GROWTH:
        raise SystemExit("Memory grew.")


if __name__ == "__main__":
    main()
