"""Self-play with networks, the recipes and the first step, beside an earlier commit in one run.

    pip install ".[train]" && python benchmarks/networks.py --against 85cdaf8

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
SEED, GOAL = 1966, 0.7


def rate(work, seconds=0.5):
    """`work` returns the number of steps that it made."""
    steps, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        steps += work()
    return steps / elapsed


def selfplay(game, threads):
    import sackson_envs as se

    games = 256
    while (result := se.selfplay(game, "trained", games, SEED, threads)).seconds < 0.5:
        games *= 2
    return result.steps / result.seconds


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


def recipe(name, steps):
    """With all defaults, so with the games of the learning curve too."""
    from sackson_envs import train

    training, began = getattr(train, name)("thrust"), time.perf_counter()
    return training.train(steps, progress=False).steps / (time.perf_counter() - began)


def time_to_goal(seed, steps):
    """The default PPO run's seconds until it wins 70% of 2,000 fresh games, or to its end."""
    import sackson_envs as se
    from sackson_envs import train

    class Reached(Exception):
        pass

    class Watched(train.PPO):
        aside = 0.0  # The seconds of these tests, which are not part of the run.

        def _add_point(self):
            point, began = super()._add_point(), time.perf_counter()
            self.won = se.arena("thrust", [self.bot(), "greedy"], 2000, SEED).ratings[0].win_rate
            self.aside += time.perf_counter() - began
            if self.won >= GOAL:
                raise Reached
            return point

    training, began = Watched("thrust", seed=seed), time.perf_counter()
    with suppress(Reached):
        training.train(steps, progress=False)
    return time.perf_counter() - began - training.aside, training.steps, training.won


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
    print("{}: {:,.4g} and {:,.4g} a second, ratio {:.2f}".format(label, *rates, ratio), flush=True)


def run(new, old, parts, rounds):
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
    for side, name in ((new, "now"), (old, "then")) if "learning" in parts else ():
        side.ask("recipe", "PPO", 1)
        found = side.ask("time_to_goal", 0, 1_000_000)
        print("Default PPO {}: {:.1f} s and {:,} steps to {:.1%}".format(name, *found), flush=True)
    for game in GAMES if "start" in parts else ():
        sides = (lambda s=side, game=game: s.first_steps_a_second(game) for side in (new, old))
        compare(f"First batch step with an empty cache, {game}", rounds, *sides)


def main():
    parts = ["selfplay", "search", "recipes", "learning", "start"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--against", default="85cdaf8", metavar="COMMIT")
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
            run(new, old, args.part, args.rounds)


if __name__ == "__main__":
    main()
