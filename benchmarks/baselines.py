"""The reference results of docs/strength.md: the package's bots and four learners, on the suite.

    python benchmarks/baselines.py                                  # All that is still missing.
    python benchmarks/baselines.py --games thrust --players ppo-raw
    python benchmarks/baselines.py --show                           # Only the tables and curves.

Each result goes into baselines.csv at once, so stop it when you like and run it again. A recipe
then goes on from its checkpoint, and MaskablePPO begins that one run anew. To measure a player
again, delete its rows, and to train it again, its checkpoints too.
It needs the `train` and `sb3` extras.
"""

import argparse
import csv
import io
import runpy
import statistics
import sys
from functools import partial
from pathlib import Path

import sackson_envs as se
from sackson_envs.base.writing import atomic_write
from sackson_envs.matches import suite

SUITE = 1
LADDERS = suite.LADDERS[SUITE]
ROOT = Path(__file__).resolve().parent.parent
RESULTS, PICTURE = ROOT / "benchmarks" / "baselines.csv", ROOT / "docs" / "images" / "baselines.svg"
SEEDS = range(3)
SHARES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)  # Of the budget, where a curve has its points.
CURVE_GAMES, CURVE_SEED, YARDSTICKS = 1200, 1966, ("random", "greedy")
RESPONSE_STEPS = 1_000_000
FEWER_STEPS = {("hex_thrust", "mcts:30"): 200_000}  # Each of these steps takes five searches.
OTHER_BOTS = ("trained", "alphazero:200")
EXPLOITED = ("greedy", "trained", "mcts:30")

KEY = ("game", "player", "measure", "seed", "steps")
COLUMNS = (*KEY, "value", "low", "high", "suite", "release")


class Results:
    """The file's rows of today's suite. Those of another no longer compare."""

    def __init__(self, path):
        self.path, self.rows = path, []
        if path.exists():
            rows = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
            self.rows = [row for row in rows if row["suite"] == str(SUITE)]

    def find(self, **wanted):
        return [row for row in self.rows if all(row[k] == str(v) for k, v in wanted.items())]

    def add(self, measure, value, interval, **whose):
        figures = dict(zip(("value", "low", "high"), (value, *interval), strict=True))
        row = dict.fromkeys(KEY, "") | {name: str(item) for name, item in whose.items()}
        row |= {"measure": measure, "suite": str(SUITE), "release": se.__version__}
        row |= {name: f"{figure:.4f}" for name, figure in figures.items()}
        self.rows = [old for old in self.rows if any(old[k] != row[k] for k in KEY)] + [row]
        writer = csv.DictWriter(text := io.StringIO(), COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        with atomic_write(self.path) as file:
            file.write(text.getvalue().encode())
        print(*row.values(), file=sys.stderr)


def maskable_ppo(game, seed, marks, checkpoint):
    """Like the other learners, it yields a bot after each mark's steps."""
    example = runpy.run_path(str(ROOT / "examples" / "sb3_ppo.py"))
    model = example["learner"](game, seed)
    for steps in marks:
        model.learn(max(steps - model.num_timesteps, 0), reset_num_timesteps=False)
        yield example["bot_of"](model)


def recipe(kind, spec, game, seed, marks, checkpoint, **settings):
    from sackson_envs import train

    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    settings |= {"seed": seed, "decay_steps": marks[-1], "test_games": 1}
    run = getattr(train, kind)(game, checkpoint=checkpoint, **settings)
    for steps in marks:
        # A run that is further on already still has the networks of its earlier marks.
        if not (export := checkpoint.with_suffix(f".{steps}.npz")).exists():
            run.train(steps, progress=False).export(export)
        yield se.bot(f"{spec}:{export}")


LEARNERS = {
    "maskable-ppo": (maskable_ppo, 500_000),
    "ppo-raw": (partial(recipe, "PPO", "trained", planes="raw"), 3_000_000),
    "ppo-facts": (partial(recipe, "PPO", "trained"), 3_000_000),
    "alphazero-facts": (partial(recipe, "AlphaZero", "alphazero:32"), 500_000),
}


def rate(results, bot, threads, **whose):
    report = se.evaluate(bot, whose["game"], suite=SUITE, threads=threads)
    if exam := report.exam:
        results.add("exam", exam.points_lost, exam.points_lost_interval, **whose)
    results.add("score", report.score, report.score_interval, **whose)


def learn(results, game, player, seed, folder, threads):
    bots, budget = LEARNERS[player]
    whose, marks = {"game": game, "player": player, "seed": seed}, [int(x * budget) for x in SHARES]
    if results.find(**whose, measure="score", steps=budget):
        return
    checkpoint = folder / f"{game}-{player}-{seed}.npz"
    for steps, bot in zip(marks, bots(game, seed, marks, checkpoint), strict=True):
        for other in YARDSTICKS:
            if not results.find(**whose, measure=other, steps=steps):
                own = se.arena(game, [bot, other], CURVE_GAMES, CURVE_SEED, threads).ratings[0]
                results.add(other, own.win_rate, own.win_rate_interval, **whose, steps=steps)
    rate(results, bot, threads, **whose, steps=budget)


def exploit(results, game, player):
    from sackson_envs import train

    steps = FEWER_STEPS.get((game, player), RESPONSE_STEPS)
    whose = {"game": game, "player": player, "seed": 0, "steps": steps}
    if not results.find(**whose, measure="best_response"):
        found = train.best_response(game, player, steps, 0, progress=sys.stderr.isatty())
        results.add("best_response", found.win_rate, found.win_rate_interval, **whose)


def run(results, games, players, seeds, folder, threads):
    """The bots first, and then the learners seed by seed, so that any part shows the most."""
    for game in games:
        for bot in (*(rung.opponent for rung in LADDERS[game]), *OTHER_BOTS):
            if bot in (players or [bot]) and not results.find(
                game=game, player=bot, measure="score"
            ):
                rate(results, bot, threads, game=game, player=bot)
        for bot in EXPLOITED if "best-response" in (players or ["best-response"]) else ():
            exploit(results, game, bot)
    for seed in seeds:
        for game in games:
            for player in LEARNERS:
                if player in (players or [player]):
                    learn(results, game, player, seed, folder, threads)


def cell(rows, decimals):
    """One result with its interval, or the mean of several seeds with their range."""
    values = [float(row["value"]) for row in rows]
    if len(rows) > 1:
        ends = f"[{min(values):.{decimals}f} to {max(values):.{decimals}f}, {len(rows)} seeds]"
    elif rows:
        ends = "({:.{n}f} to {:.{n}f})".format(
            float(rows[0]["low"]), float(rows[0]["high"]), n=decimals
        )
    return f"{statistics.mean(values):.{decimals}f} {ends}" if rows else ""


def table(results, measure):
    """In Markdown, with the players that have a result."""
    columns = {se.game(game).rules.title: {"game": game, "measure": measure} for game in LADDERS}
    columns |= {"Exam": {"measure": "exam"}} if measure == "score" else {}
    rungs = [rung.opponent for step in zip(*LADDERS.values(), strict=True) for rung in step]
    players = sorted(
        dict.fromkeys(rungs), key=lambda name: not name.startswith(("random", "greedy:"))
    )
    lines = [["Player", *columns], ["---"] * (len(columns) + 1)]
    for player in (*players, *OTHER_BOTS, *EXPLOITED[2:], *LEARNERS):
        found = {name: results.find(player=player, **wanted) for name, wanted in columns.items()}
        if any(results.find(player=player, measure=measure)):
            lines.append(
                [f"`{player}`", *(cell(x, 2 if k == "Exam" else 3) for k, x in found.items())]
            )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def curves(results):
    """A figure with a row for each yardstick and a column for each game that has curves."""
    from matplotlib.figure import Figure

    games = [game for game in LADDERS if results.find(game=game, measure=YARDSTICKS[0])]
    figure = Figure(figsize=(1 + 3 * len(games), 5), layout="constrained")
    grid = figure.subplots(len(YARDSTICKS), len(games), sharex=True, sharey=True, squeeze=False)
    lines = {}
    for other, panels in zip(YARDSTICKS, grid, strict=True):
        panels[0].set(ylabel=f"Wins against {other}", ylim=(0, 1), xscale="log")
        for game, panel in zip(games, panels, strict=True):
            panel.spines[["top", "right"]].set_visible(False)
            for number, player in enumerate(LEARNERS):
                rates = {}
                for row in results.find(game=game, player=player, measure=other):
                    rates.setdefault(int(row["steps"]), []).append(float(row["value"]))
                if steps := sorted(rates):
                    mean, *ends = (
                        [f(rates[s]) for s in steps] for f in (statistics.mean, min, max)
                    )
                    style = {"color": f"C{number}", "marker": "os^D"[number], "markersize": 3}
                    (lines[player],) = panel.plot(steps, mean, clip_on=False, **style)
                    panel.fill_between(steps, *ends, color=f"C{number}", alpha=0.25, linewidth=0)
    for game, top, bottom in zip(games, *grid, strict=True):
        top.set_title(se.game(game).rules.title)
        bottom.set_xlabel("Steps")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    bots = dict.fromkeys(rung.opponent for ladder in LADDERS.values() for rung in ladder)
    parser.add_argument("--games", nargs="+", choices=LADDERS, default=list(LADDERS))
    parser.add_argument(
        "--players", nargs="+", choices=[*bots, *OTHER_BOTS, "best-response", *LEARNERS]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS, help="of the learners")
    parser.add_argument("--checkpoints", type=Path, default=ROOT / "runs", help="default: runs")
    parser.add_argument("--threads", type=int, help="for rating; training takes one")
    parser.add_argument("--show", action="store_true", help="measure nothing")
    args, results = parser.parse_args(), Results(RESULTS)
    if not args.show:
        import torch

        torch.set_num_threads(1)  # A run's weights depend on the number.
        run(results, args.games, args.players, args.seeds, args.checkpoints, args.threads)
    print(table(results, "score"), table(results, "best_response"), sep="\n\n")
    if results.find(measure=YARDSTICKS[0]):
        curves(results).savefig(PICTURE, metadata={"Date": None})


if __name__ == "__main__":
    main()
