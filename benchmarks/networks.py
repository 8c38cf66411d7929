"""Self-play with networks, the recipes and the first step, beside an earlier commit in one run.

    pip install ".[train]" && python benchmarks/networks.py --against 7946ab4

Each side is a process of its own. They take turns, and a ratio is the median over the rounds.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parent.parent
GAMES = ("thrust", "hex_thrust", "passage")
SEED, GOAL = 1966, 0.8


def rate(work, seconds=0.5):
    """`work` returns the number of steps that it made."""
    steps, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        steps += work()
    return steps / elapsed


def selfplay(game, threads, bot="trained"):
    import sackson_envs as se

    games = 256
    while (result := se.selfplay(game, bot, games, SEED, threads)).seconds < 0.5:
        games *= 2
    return result.steps / result.seconds


def raw_network(game, steps, path):
    """Train one with the defaults. Returns its win rates in 20,000 fresh games against each bot."""
    import sackson_envs as se
    from sackson_envs import train

    train.PPO(game, planes="raw").train(steps, progress=False).export(path)
    pairs = ([f"trained:{path}", other] for other in ("random", "greedy"))
    return [se.arena(game, bots, 20_000, SEED).ratings[0].win_rate for bots in pairs]


def search(count):
    """Moves a second, in the middle of games, where there is a choice."""
    import sackson_envs as se

    (batch := se.game("thrust").batch(1024, SEED)).reset()
    for _ in range(20):
        batch.step(batch.random_actions())
    states = [s for s in map(batch.state, range(1024)) if len(s.legal_actions()) > 1][:256]
    (batch := se.game("thrust").batch(256)).reset(positions=states)
    (bot := se.bot("alphazero:200")).act(states[0])
    if count == 1:
        return rate(lambda: len([bot.act(state) for state in states[:8]]))
    return rate(lambda: len(bot.act_batch(batch)))


def recipe(name, steps, settings=()):
    """With all defaults, so with the games of the learning curve too."""
    from sackson_envs import train

    training, began = getattr(train, name)("thrust", **dict(settings)), time.perf_counter()
    return training.train(steps, progress=False).steps / (time.perf_counter() - began)


def time_to_goal(seed, steps):
    """The default PPO run's seconds until it wins 80% of 2,000 fresh games, or to its end."""
    import sackson_envs as se
    from sackson_envs import train

    class Reached(Exception):
        pass

    aside, won = [], []  # The seconds of these tests, which are not part of the run.

    def test(_):
        began = time.perf_counter()
        won.append(se.arena("thrust", [training.bot(), "greedy"], 2000, SEED).ratings[0].win_rate)
        aside.append(time.perf_counter() - began)
        if won[-1] >= GOAL:
            raise Reached

    training, began = train.PPO("thrust", seed=seed, callback=test), time.perf_counter()
    with suppress(Reached):
        training.train(steps, progress=False)
    return time.perf_counter() - began - sum(aside), training.steps, won[-1]


class Side:
    """A process that runs the functions above with the package in some folder."""

    def __init__(self, folder):
        self.env = os.environ | {"PYTHONPATH": str(folder)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(
            [sys.executable, __file__, "--serve"], env=self.env, **pipes
        )

    def ask(self, *call):
        print(json.dumps(call), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def first_steps_a_second(self, game):
        code = f"import sackson_envs as se; b = se.game('{game}').batch(1024); b.reset(); "
        with tempfile.TemporaryDirectory() as empty:
            command = [sys.executable, "-c", code + "b.step(b.random_actions())"]
            began = time.perf_counter()
            subprocess.run(
                command, env=self.env | {"NUMBA_CACHE_DIR": empty}, cwd=empty, check=True
            )
            return 1 / (time.perf_counter() - began)


def compare(label, rounds, ours, theirs):
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    rates = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    print("{}: {:,.4g} and {:,.4g} a second, ratio {:.3g}".format(label, *rates, ratio), flush=True)


def run(new, old, parts, rounds, folder):
    def both(label, *call, rounds=rounds):
        compare(label, rounds, lambda: new.ask(*call), lambda: old.ask(*call))

    for game in GAMES if "selfplay" in parts else ():
        both(f"trained, {game}, one thread", "selfplay", game, 1)
        sides = (lambda n=n, game=game: new.ask("selfplay", game, n) for n in (2, 1))
        compare(f"trained, {game}, two threads and one", 3 * rounds, *sides)
    for count in (1, 256) if "search" in parts else ():
        both(f"alphazero:200, {count} at once", "search", count)
    for name, steps in (("PPO", 160_000), ("AlphaZero", 8000)) if "recipes" in parts else ():
        new.ask("recipe", name, 1), old.ask("recipe", name, 1)  # They compile.
        both(f"The {name} recipe", "recipe", name, steps)
    for seed in range(rounds) if "learning" in parts else ():
        for side, name in ((new, "now"), (old, "then")):
            side.ask("recipe", "PPO", 1)
            found = side.ask("time_to_goal", seed, 1_000_000)
            print("Default PPO {}: {:.1f} s and {:,} steps to {:.1%}".format(name, *found))
    for game in GAMES if "raw" in parts else ():
        path, steps = str(folder / "raw.npz"), 3_000_000 if game == "thrust" else 100_000
        rates = "{:.1%} and {:.1%}".format(*new.ask("raw_network", game, steps, path))
        print(f"Raw PPO, {game}, {steps:,} steps: wins {rates} against random and greedy")
        bots = (f"trained:{path}", "random")
        sides = (lambda bot=bot, game=game: new.ask("selfplay", game, 1, bot) for bot in bots)
        compare(f"Its self-play and random playouts, {game}, one thread", rounds, *sides)
    if "raw" in parts:
        old.ask("recipe", "PPO", 1)
        calls = (new, {"planes": "raw"}), (old, {})
        sides = (lambda s=s, more=more: s.ask("recipe", "PPO", 500_000, more) for s, more in calls)
        compare("Raw PPO now and the default PPO then", rounds, *sides)
    for game in GAMES if "start" in parts else ():
        sides = (lambda s=side, game=game: s.first_steps_a_second(game) for side in (new, old))
        compare(f"First batch step with an empty cache, {game}", rounds, *sides)


def main():
    parts = ["selfplay", "search", "recipes", "learning", "raw", "start"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--against", default="7946ab4", metavar="COMMIT")
    parser.add_argument("--part", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        for name, *arguments in map(json.loads, sys.stdin):
            print(json.dumps(globals()[name](*arguments)), flush=True)
        return
    packed = subprocess.check_output(["git", "archive", args.against, "sackson_envs"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        tar.extractall(folder, filter="data")
        new, old = Side(ROOT), Side(folder)
        with new.process, old.process:
            run(new, old, args.part, args.rounds, Path(folder))


if __name__ == "__main__":
    main()
