"""Whether each game stays a game between good players: the table of docs/strength.md.

    python benchmarks/soundness.py            # Every game, number of players, variant and board.
    python benchmarks/soundness.py --quick    # The default games, briefly. Fails if one is unsound.
    python benchmarks/soundness.py --network  # PPO's network in `skill`. It needs the train extra.

`greedy` and then `expert` take every seat, and one `expert` plays with `greedy` in the others.
"""

import argparse
import sys
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

import sackson_envs as se
from sackson_envs.engine.rewards import win_shares
from sackson_envs.matches.run import Run, on_threads

SEED = 1971
GREEDY_GAMES = 1000
# Each game, and how often `expert` plays it. That is less where a game takes it longer.
GAMES = [
    *((se.game("thrust", range=reading), 40) for reading in ("column", "ahead")),
    *((se.game("hex_thrust", players=players), 12) for players in range(2, 7)),
    *(
        (se.game("passage", players=players, variant=variant, board=board), 48)
        for players, variant, board in product((2, 3, 4), ("dice", "skill"), ("square", "triangle"))
    ),
]
QUICK = [(se.game("thrust"), 6), (se.game("hex_thrust"), 1), (se.game("passage"), 50)]
MOST_AT_LIMIT, MOST_SEAT_EDGE = 0.02, 0.06  # Of a sound game. The second is for `greedy`.


class Play(NamedTuple):
    """Of some games with one bot in every seat."""

    at_limit: float
    seat_wins: np.ndarray
    actions: float  # This and the next are medians.
    winning_score: float

    def cells(self, with_seats):
        seats = [" ".join(f"{100 * share:.0f}" for share in self.seat_wins)] * with_seats
        medians = f"{self.actions:.0f}", f"{self.winning_score:.0f}"
        return " | ".join([f"{self.at_limit:.0%}", *seats, *medians])


def play(game, bot, games, threads=None, seed=SEED):
    has_limit = "max_rounds" in game.options
    chunks = list(on_threads(replace(Run.of(game, games, seed, threads, bot), log=has_limit)))
    scores = np.concatenate([chunk.scores for chunk in chunks])
    lengths = np.concatenate([chunk.lengths for chunk in chunks])
    at_limit = sum(
        chunk.final_state(game, i).to_dict()["phase"] != "over"
        for chunk in (chunks if has_limit else ())
        for i in np.flatnonzero(chunk.lengths > game.num_players * game.options["max_rounds"])
    )
    wins = win_shares(scores).mean(axis=0)
    return Play(at_limit / games, wins, np.median(lengths), np.median(scores.max(axis=1)))


def name(game):
    """Its players, and the words in which its options differ from the defaults."""
    usual = {option.name: option.default for option in game.rules.known_options}
    words = [v for k, v in game.options.items() if isinstance(v, str) and v != usual[k]]
    return ", ".join([game.rules.title, str(game.num_players), *words])


def network_rows(threads, steps=1_000_000):
    """Train PPO in two-player `skill`, and let each way of playing it take both seats."""
    import torch

    from sackson_envs import train

    torch.set_num_threads(1)
    game = se.game("passage", variant="skill")
    ppo = train.PPO(game, decay_steps=steps).train(steps)
    for way, sample in (("likeliest", False), ("sampled", True)):
        own = play(game, bot := ppo.bot(sample=sample), GREEDY_GAMES, threads)
        rating = se.arena(game, [bot, "greedy"], GREEDY_GAMES, SEED, threads).ratings[0]
        wins = "{:.0%} ({:.0%} to {:.0%})".format(rating.win_rate, *rating.win_rate_interval)
        print(f"| {name(game)}, {way} | {own.at_limit:.1%} | {own.actions:.0f} | {wins} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--network", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="GAME")
    parser.add_argument("--times", type=int, default=1, help="multiplies the numbers of games")
    parser.add_argument("--threads", type=int)
    args, faults = parser.parse_args(), []
    if args.network:
        return network_rows(args.threads)
    for game, games in QUICK if args.quick else GAMES:
        if game.name not in (args.only or [game.name]):
            continue
        greedy = play(game, "greedy", args.times * GREEDY_GAMES, args.threads)
        expert = play(game, "expert", args.times * games, args.threads)
        rating = se.arena(
            game, ["expert", "greedy"], args.times * games, SEED, args.threads
        ).ratings[0]
        wins = "{:.0%} ({:.0%} to {:.0%})".format(rating.win_rate, *rating.win_rate_interval)
        cells = name(game), greedy.cells(True), args.times * games, expert.cells(False), wins
        print("", *cells, "", sep=" | ", flush=True)
        even = 1 / game.num_players
        checks = {
            "too many games reach the limit": max(greedy.at_limit, expert.at_limit) > MOST_AT_LIMIT,
            "one seat wins too often": greedy.seat_wins.max() > even + MOST_SEAT_EDGE,
            "expert is no better than greedy": rating.win_rate <= even,
        }
        faults += [f"{name(game)}: {fault}." for fault, found in checks.items() if found]
    print(*faults, sep="\n")
    sys.exit(bool(args.quick and faults))


if __name__ == "__main__":
    main()
