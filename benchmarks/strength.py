"""The matches and the times of docs/strength.md, on deals that no tuning has seen.

    python benchmarks/strength.py            # All of it.
    python benchmarks/strength.py --only hex_thrust --part times

Time the moves on a machine that does nothing else.
"""

import argparse
import time

import sackson_envs as se

SEED = 1966
THRUST, HEX, PASSAGE = (se.game(name) for name in ("thrust", "hex_thrust", "passage"))
MATCHES = [
    (THRUST, "expert", "mcts:1000", 200),
    (THRUST, "expert", "alphabeta:50000", 1000),
    (THRUST, "alphabeta:50000", "mcts:1000", 200),
    (se.game("hex_thrust", players=2), "expert", "mcts:1000", 200),
    (HEX, "expert", "greedy", 1002),
    (PASSAGE, "expert", "greedy", 2000),
    (se.game("passage", variant="skill"), "expert", "greedy", 400),
    *((game, "greedy", "random", 12_000) for game in (THRUST, HEX, PASSAGE)),
]
# With its search, `alphazero:N` takes from half to all of `expert`'s time for a move.
NETWORKS = [
    *((game, "trained", "greedy", 6000) for game in (THRUST, HEX, PASSAGE)),
    *((game, "trained", "random", 3000) for game in (THRUST, HEX, PASSAGE)),
    *((game, "alphazero:1000", "mcts:1000", 402) for game in (THRUST, HEX)),
    (PASSAGE, "alphazero:1000", "mcts:1000", 100),
    (THRUST, "alphazero:1000", "expert", 400),
    (PASSAGE, "alphazero:50", "expert", 400),
    (HEX, "alphazero:2000", "expert", 120),
]
TIMED = [
    (THRUST, ["expert", "alphabeta:50000", "alphazero:200", "mcts:1000"]),
    *((game, ["expert", "alphazero:200", "mcts:1000"]) for game in (HEX, PASSAGE)),
]
WEAK = ["trained", "random", "greedy"]


def matches(game, bot, other, games, threads):
    rating = se.arena(game, [bot, other], games, SEED, threads).ratings[0]
    low, high = rating.win_rate_interval
    rate = f"{rating.win_rate:.1%} ({low:.1%} to {high:.1%})"
    yield f"{bot} against {other}: {rate} of {rating.games} games"


def times(game, bots, threads):
    """For one position at a time, from games of `greedy`, where there is a choice."""
    batch, states = game.batch(6, SEED), []
    batch.reset()
    for number in range(200):
        states += list(batch.positions()) if number % 20 == 10 else []
        batch.step(se.bot("greedy", number).act_batch(batch))
    states = [state for state in states if len(state.legal_actions()) > 1]
    for bot in map(se.bot, ["mcts:2000", "alphazero:1000", *bots, *WEAK]):
        bot.act(states[0])
        began = time.perf_counter()
        for state in states:
            bot.act(state)
        yield f"{bot.name}: {1000 * (time.perf_counter() - began) / len(states):.3g} ms"


def main():
    parts = {
        "matches": (matches, MATCHES),
        "networks": (matches, NETWORKS),
        "times": (times, TIMED),
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--only", nargs="+", metavar="GAME")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    for part in args.part:
        measure, cases = parts[part]
        for game, *rest in cases:
            if game.name in (args.only or [game.name]):
                for line in measure(game, *rest, args.threads):
                    print(f"{game} {line}", flush=True)


if __name__ == "__main__":
    main()
