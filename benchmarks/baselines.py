"""Measure the reference results that `se.baselines` gives and docs/strength.md shows.

    python benchmarks/baselines.py                                  # All that is still missing.
    python benchmarks/baselines.py --games thrust --players ppo-raw
    python benchmarks/baselines.py --show                           # Only the table and the curves.

The results go into the package's baselines.csv after each bot and each seed of a learner, so stop
it when you like and run it again. To measure a player again, delete its score's row.
It needs the `train` and `sb3` extras.
"""

import argparse
import csv
import io
import runpy
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import sackson_envs as se
from sackson_envs.base.writing import atomic_write
from sackson_envs.matches.baselines import SEARCHERS, curve_point, draw_curves, stored_rows
from sackson_envs.matches.suite import SUITE

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "sackson_envs" / "matches" / "baselines.csv"
PICTURE = ROOT / "docs" / "images" / "baselines.svg"
GAMES, SEEDS = ("thrust", "hex_thrust", "passage"), range(3)
BOTS = ("random", "greedy", "trained", "sampled", "mcts:100", "alphazero:200", "expert")
SHARES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)  # Of the budget, where a curve has its points.
KEY = ("game", "player", "measure", "seed", "steps", "suite")
COLUMNS = (*KEY[:-1], "value", "low", "high", "cpu_seconds", "suite", "release")

SHAPED = {"shaping": 10, "gae_lambda": 0.3}
CONV = {  # The steps and the settings of ppo-conv.
    "thrust": (300_000, SHAPED | {"games": 128}),
    "hex_thrust": (200_000, SHAPED | {"games": 96}),
    "passage": (600_000, {"games": 128}),
}


def maskable_ppo(game, seed, steps=500_000):
    """Like the other learners, it gives its budget and a function that trains up to some steps."""
    example = runpy.run_path(str(ROOT / "examples" / "sb3_ppo.py"))
    model = example["learner"](game, seed)

    def trained(mark):
        model.learn(max(mark - model.num_timesteps, 0), reset_num_timesteps=False)
        return example["bot_of"](model)

    return steps, trained


def recipe(kind, simulations, game, seed, steps, **settings):
    from sackson_envs import train

    run = getattr(train, kind)(game, seed=seed, decay_steps=steps, **settings)
    return steps, lambda mark: run.train(mark, progress=False).bot(simulations)


def ppo_conv(game, seed, steps=None):
    import torch

    from sackson_envs.interop.pytorch import BoardNet

    torch.manual_seed(seed)
    budget, settings = CONV[game]
    settings = settings | {"learning_rate": 0.004, "minibatch": 256, "rollout": 32}
    network, tests = BoardNet(game), 1 if steps else 120
    return recipe(
        "PPO", 0, game, seed, steps or budget, network=network, test_games=tests, **settings
    )


LEARNERS = {
    "ppo-conv": ppo_conv,
    "ppo-raw": partial(recipe, "PPO", 0, steps=3_000_000, planes="raw"),
    "ppo-facts": partial(recipe, "PPO", 0, steps=3_000_000),
    "alphazero-facts": partial(recipe, "AlphaZero", 32, steps=500_000),
    "maskable-ppo": maskable_ppo,
}


def save(path, rows):
    """Add rows to the file as it is now, each in place of any earlier one of the same figure."""
    rows = [dict.fromkeys(COLUMNS) | row | {"release": se.__version__} for row in rows]
    rows = [{k: round(v, 4) if isinstance(v, float) else v for k, v in r.items()} for r in rows]
    kept = {tuple(map(row.get, KEY)): row for row in [*stored(path), *rows]}
    writer = csv.DictWriter(text := io.StringIO(), COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(kept.values())
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())


def stored(path, **wanted):
    rows = stored_rows(path) if path.exists() else []
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def rated(game, bot, threads):
    """The rows of a player's report on the suite."""

    def row(measure, value, interval, suite=SUITE):
        return dict(measure=measure, value=value, low=interval[0], high=interval[1], suite=suite)  # noqa: C408

    report = se.evaluate(bot, game, threads=threads, progress=False)
    yield row("score", report.score, report.score_interval)
    for name, match in report.matches.items():
        yield row(f"rung {name}", match.win_rate, match.win_rate_interval)
    if exam := report.exam:
        yield row("exam", exam.points_lost, exam.points_lost_interval, None)


def learned(game, player, seed, threads):
    """The rows of one seed of a learner. Its CPU time leaves out compiling and these tests."""
    LEARNERS[player](game, seed, steps=1)[1](1)
    (budget, trained), seconds = LEARNERS[player](game, seed), 0
    for steps in (int(share * budget) for share in SHARES):
        began = time.process_time()
        bot = trained(steps)
        seconds += time.process_time() - began
        whose = {"seed": seed, "steps": steps, "cpu_seconds": round(seconds, 1)}
        yield from (row | whose for row in curve_point(game, bot, threads, False))
    yield from (row | whose for row in rated(game, bot, threads))


def run(path, games, players, seeds, threads):
    """The bots first, and then the learners seed by seed, so that any part shows the most."""
    jobs = [(game, bot, None) for game in games for bot in players if bot not in LEARNERS]
    jobs += [
        (g, name, seed) for seed in seeds for g in games for name in players if name in LEARNERS
    ]
    for game, player, seed in jobs:
        whose = {"game": game, "player": player}
        if not stored(path, **whose, seed=seed, measure="score", suite=SUITE):
            rows = (
                rated(game, player, threads)
                if seed is None
                else learned(game, player, seed, threads)
            )
            save(path, [row | whose for row in rows])
            print(game, player, "" if seed is None else seed, file=sys.stderr)


def cell(rows, decimals):
    """One result with its interval, or the mean of several seeds with their range."""
    values = [row["value"] for row in rows]
    if len(rows) > 1:
        ends = f"[{min(values):.{decimals}f} to {max(values):.{decimals}f}, {len(rows)} seeds]"
    elif rows:
        ends = f"({rows[0]['low']:.{decimals}f} to {rows[0]['high']:.{decimals}f})"
    return f"{statistics.mean(values):.{decimals}f} {ends}" if rows else ""


def tables(path):
    """The newest suite's scores in Markdown, with the players that search apart from the others."""
    for searches in (False, True):
        scores = stored(path, measure="score", suite=SUITE)
        players = dict.fromkeys(row["player"] for row in scores)
        title = f"Suite {SUITE}, {'with' if searches else 'without'} search"
        lines = [[title, *(se.game(game).rules.title for game in GAMES), "Exam"], ["---"] * 5]
        for player in sorted(players, key=lambda name: name in LEARNERS):
            if player.startswith(SEARCHERS) == searches:
                own = [row for row in scores if row["player"] == player]
                cells = [cell([row for row in own if row["game"] == game], 3) for game in GAMES]
                exam = cell(stored(path, player=player, measure="exam"), 2)
                lines.append([f"`{player}`", *cells, exam])
        if lines[2:]:
            yield "\n".join(f"| {' | '.join(line)} |" for line in lines)


def curves(path):
    """A figure with a row for each yardstick and a column for each game."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 5), layout="constrained")
    grid = figure.subplots(2, len(GAMES), sharex=True, sharey=True)
    for game, panels in zip(GAMES, grid.T, strict=True):
        draw_curves(panels, stored(path, game=game))
        panels[0].set_title(se.game(game).rules.title)
        for panel in panels:
            panel.label_outer()
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--games", nargs="+", choices=GAMES, default=GAMES)
    parser.add_argument(
        "--players", nargs="+", choices=[*BOTS, *LEARNERS], default=[*BOTS, *LEARNERS]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS, help="of the learners")
    parser.add_argument("--threads", type=int, help="for rating; training takes one")
    parser.add_argument("--show", action="store_true", help="measure nothing")
    args = parser.parse_args()
    if not args.show:
        import torch

        torch.set_num_threads(1)  # A run's weights depend on the number.
        run(RESULTS, args.games, args.players, args.seeds, args.threads)
    print(*tables(RESULTS), sep="\n\n")
    curves(RESULTS).savefig(PICTURE, metadata={"Date": None})


if __name__ == "__main__":
    main()
